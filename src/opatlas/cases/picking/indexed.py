"""What the cases of the operators that take an index have in common."""

import math
from typing import Any

import numpy as np

from opatlas.cases.base import Cases
from opatlas.cases.mixing import Mix


class Indexed(Cases):
    """An operator whose second argument is an index."""

    def rests_on(self, *args: Any) -> dict[str, bool]:
        return {"negative-indices": bool((args[1] < 0).any())}


def has_duplicates(index: np.ndarray, size: int, axis: int) -> bool:
    return not np.diff(np.sort(index % max(size, 1), axis), axis=axis).all()


def slice_size(m: Mix) -> int:
    return math.prod(m.shape) // m.length
