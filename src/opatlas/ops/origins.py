"""One gradient rule for every operator that only copies.

Run the operator on the numbers 1, 2, 3, ... and each element of the result says where it came from.
The gradient adds each element of g to that place.
"""

import math
from collections.abc import Callable

import numpy as np

from opatlas.core.dtypes import INT64
from opatlas.core.int_array import IntArray
from opatlas.core.operator import Operator
from opatlas.core.shapes import Spec
from opatlas.core.tensor import Tensor
from opatlas.ops.copies import Sizes, sizes
from opatlas.ops.reshape import reshape
from opatlas.ops.rows import add_rows

NUMBERED = Operator(
    "numbered",
    forward=lambda shape, first: np.arange(first, first + math.prod(shape)).reshape(shape),
    infer=lambda shape, first: Spec(tuple(shape), INT64),
    cases=lambda dtype: [((2, 3), 1), ((), 0), ((0, 2), 0)],
)


@NUMBERED.entry
def numbered(shape: Sizes, first: int = 0) -> Tensor:
    return NUMBERED(IntArray(shape), first)


def send_back(g: Tensor, x: Tensor, move: Callable[[Tensor], Tensor]) -> Tensor:
    """The gradient of x in `move(x)`. Whatever does not come from x, `move` must fill with 0."""
    shape = sizes(x)
    origins = reshape(move(numbered(shape, first=1)), [-1]) - 1
    return reshape(add_rows(reshape(g, [-1]), origins, math.prod(shape)), shape)
