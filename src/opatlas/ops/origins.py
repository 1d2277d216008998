"""One gradient rule for every operator that only copies.

Run the operator on the numbers 1, 2, 3, ... and each element of the result says where it came from.
The gradient adds each element of g to that place.
"""

import math
from collections.abc import Callable

from opatlas.core.tensor import Tensor
from opatlas.ops.primitives import add_rows, numbered, sizes
from opatlas.ops.reshape import reshape


def send_back(g: Tensor, x: Tensor, move: Callable[[Tensor], Tensor]) -> Tensor:
    """The gradient of x in `move(x)`. Whatever does not come from x, `move` must fill with 0."""
    shape = sizes(x)
    origins = reshape(move(numbered(shape, 1)), [-1]) - 1
    return reshape(add_rows(reshape(g, [-1]), origins, math.prod(shape)), shape)
