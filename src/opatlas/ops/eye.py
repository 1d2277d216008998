"""eye: out[i, j] is 1 if i == j, and otherwise 0."""

from typing import Annotated, Any

import numpy as np

from opatlas.core.int_array import IntArray, read_size
from opatlas.declare import DType, Kind, Size, operator
from opatlas.values.shapes import Spec


def _read_columns(value: Any, name: str, before: list[Any]) -> IntArray:
    [rows] = before
    return rows if value is None else read_size(value, name)


Columns = Annotated[Any, Kind("int", _read_columns)]


@operator(
    shape=lambda rows, columns, dtype: Spec((*rows, *columns), dtype),
    selects=True,
    equation="out[i, j] = 1 if i == j else 0",
)
def eye(num_rows: Size, num_columns: Columns = None, dtype: DType = None) -> np.ndarray:
    """Ones on the diagonal that starts at the top left, and zeros elsewhere.

    It is square unless ``num_columns`` is given, and float32 unless ``dtype`` is.

    >>> oa.eye(2, 3)
    Tensor([[1., 0., 0.],
            [0., 1., 0.]], dtype=float32)
    """
    out = np.zeros((*num_rows, *num_columns), dtype)
    np.fill_diagonal(out, 1)
    return out
