"""eye: out[i, j] is 1 if i == j, and otherwise 0."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from opatlas.core.dtypes import FLOAT32, read_dtype
from opatlas.core.int_array import read_size
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import BLOCK_EDGES
from opatlas.core.shapes import Shape, Spec
from opatlas.core.tensor import Tensor

_SHAPES = [
    *[(0, 0), (0, 3), (3, 0), (1, 1), (2, 2), (2, 3), (3, 2), (5, 2)],
    *[(67, 67), (99, 101), (100, 100), (100, 1000), (1000, 100)],
]


def _forward(rows: Shape, columns: Shape, dtype: np.dtype) -> np.ndarray:
    out = np.zeros(rows + columns, dtype)
    np.fill_diagonal(out, 1)
    return out


def _kernel_cases(dtype: np.dtype, rng: np.random.Generator) -> Iterator[Case]:
    thin = [(1, 3), (3, 1), (2, 1025), (1025, 2), (3, 65537), (1025, 1026)]
    squares = [(size, size) for size in BLOCK_EDGES]
    for rows, columns in [*_SHAPES, *thin, *squares, *rng.integers(1, 50, (6, 2)).tolist()]:
        yield rows, columns, dtype


def _strided_ones(rows: int, columns: int, dtype: np.dtype, step: int, count: int) -> np.ndarray:
    out = np.zeros(rows * columns, dtype)
    out[::step][:count] = 1
    return out.reshape(rows, columns)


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
    kernel_cases=_kernel_cases,
    lookalikes={
        "ignores num_columns": lambda rows, columns, dtype: np.eye(rows, dtype=dtype),
        "steps along the diagonal by num_rows + 1; a row is num_columns long": (
            lambda rows, columns, dtype: _strided_ones(
                rows, columns, dtype, rows + 1, min(rows, columns)
            )
        ),
        "lets the diagonal wrap round when there are more rows than columns": (
            lambda rows, columns, dtype: _strided_ones(rows, columns, dtype, columns + 1, rows)
        ),
    },
    selects=True,
    equation="out[i, j] = 1 if i == j else 0",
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
