"""eye: out[i, j] is 1 if i == j, and otherwise 0."""

from typing import Any

import numpy as np

from opatlas.core.dtypes import FLOAT32, read_dtype
from opatlas.core.int_array import read_size
from opatlas.core.operator import Operator
from opatlas.core.shapes import Shape, Spec
from opatlas.core.tensor import Tensor

_SHAPES = [
    *[(0, 0), (0, 3), (3, 0), (1, 1), (2, 2), (2, 3), (3, 2), (5, 2)],
    *[(67, 67), (99, 101), (100, 100), (100, 1000), (1000, 100)],
]


def _forward(rows: Shape, columns: Shape, dtype: np.dtype) -> np.ndarray:
    out = np.zeros(rows + columns, dtype)
    diagonal = np.arange(min(out.shape))
    out[diagonal, diagonal] = 1
    return out


EYE = Operator(
    "eye",
    forward=_forward,
    infer=lambda rows, columns, dtype: Spec(rows + columns, dtype),
    cases=lambda dtype: [(rows, columns, dtype) for rows, columns in _SHAPES],
    rejected=[
        (ValueError, (-1, 2, FLOAT32)),
        (ValueError, (2, -1, FLOAT32)),
        (TypeError, (2.5, 2, FLOAT32)),
        (TypeError, (True, 2, FLOAT32)),
    ],
    equation=lambda *args: "out[i, j] = 1 if i == j else 0",
)


@EYE.entry
def eye(num_rows: Any, num_columns: Any = None, dtype: Any = None) -> Tensor:
    """Ones on the diagonal that starts at the top left, and zeros elsewhere.

    It is square unless ``num_columns`` is given, and float32 unless ``dtype`` is.

    >>> oa.eye(2, 3)
    Tensor([[1., 0., 0.],
            [0., 1., 0.]], dtype=float32)
    """
    rows = read_size(num_rows, "eye: num_rows")
    columns = rows if num_columns is None else read_size(num_columns, "eye: num_columns")
    return EYE(rows, columns, read_dtype(dtype, "eye: dtype", FLOAT32))
