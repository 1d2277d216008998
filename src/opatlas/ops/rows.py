"""Picking rows by id, and adding rows by id. Each is the other's gradient.

An id of -1 stands for no row: it picks zeros, and what is added to it is dropped.
"""

from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.int_array import IntArray
from opatlas.core.operator import Operator
from opatlas.core.samples import sample
from opatlas.core.shapes import UNKNOWN, Shape, Spec, clash
from opatlas.core.summation import sum_rows
from opatlas.core.tensor import Tensor
from opatlas.ops.arguments import take
from opatlas.ops.copies import sizes


def count_ids(ids: Spec, name: str) -> int:
    """How many ids there are. They stand in a line or in a column."""
    if len(ids.shape) != 1 and clash(ids.shape[1:], (1,)):
        raise ValueError(f"{name} must have shape (N,) or (N, 1), got {ids.shape}")
    return ids.shape[0]


def _check_rows(rows: np.ndarray, count: Shape, height: Shape) -> np.ndarray:
    outside = rows[(rows < 0) | (rows >= height[0])]
    if outside.size:
        rule = f"must be at least 0 and below the height, {height[0]}"
        raise IndexError(f"SelectedRows: rows {rule}, got {outside[0]}")
    return rows.astype(np.int64).ravel()


def _infer_check_rows(rows: Spec, count: Shape, height: Shape) -> Spec:
    if count_ids(rows, "SelectedRows: rows") != count[0]:
        rule = f"must have one row for each of the {rows.shape[0]} entries of rows"
        raise ValueError(f"SelectedRows: values {rule}, got {count[0]}")
    return Spec(rows.shape[:1], dtypes.INT64)


def _take(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if not len(x):
        return np.zeros(rows.shape + x.shape[1:], x.dtype)
    out = take(x, rows, 0)
    out[rows < 0] = 0
    return out


_ROWS = np.array([3, 0, 3, 1])

TAKE_ROWS = Operator(
    "take_rows",
    forward=_take,
    infer=lambda x, rows: Spec(rows.shape + x.shape[1:], x.dtype),
    gradient=lambda g, out, x, rows: [add_rows(g, rows, sizes(x)[0])],
    cases=lambda dtype: [(sample((5, 2), dtype), rows) for rows in (_ROWS, _ROWS - 1, _ROWS[:0])],
)
take_rows = TAKE_ROWS.entry(TAKE_ROWS)

ADD_ROWS = Operator(
    "add_rows",
    forward=lambda values, rows, height: sum_rows(values, rows, height[0]),
    infer=lambda values, rows, height: Spec(height + values.shape[1:], values.dtype),
    gradient=lambda g, out, values, rows, height: [take_rows(g, rows)],
    cases=lambda dtype: [(sample((n, 2), dtype), _ROWS[:n] - 1, 5) for n in (4, 0)],
)

UNIQUE = Operator(
    "unique",
    forward=lambda rows: list(np.unique(rows, return_inverse=True)),
    infer=lambda rows: [Spec((UNKNOWN,), rows.dtype), Spec(rows.shape, dtypes.INT64)],
    cases=lambda dtype: [(_ROWS,)],
)
unique = UNIQUE.entry(UNIQUE)  # -> the distinct rows in order, and where each row is among them

CHECK_ROWS = Operator(
    "check_rows", _check_rows, _infer_check_rows, cases=lambda dtype: [(_ROWS, 4, 5)]
)


@ADD_ROWS.entry
def add_rows(values: Tensor, rows: Tensor, height: Any) -> Tensor:
    return ADD_ROWS(values, rows, IntArray(height))


@CHECK_ROWS.entry
def check_rows(rows: Tensor, count: Any, height: int) -> Tensor:
    """Row numbers as int64, once there are `count` of them and all are below `height`."""
    return CHECK_ROWS(rows, IntArray(count), IntArray(height))
