"""A tall matrix that is mostly zeros, stored as the few rows that are not."""

from typing import Any

import numpy as np

from opatlas.core.int_array import read_size, require_known
from opatlas.core.tensor import Sparse, Tensor, as_tensor
from opatlas.declare import Index, Sizes, primitive
from opatlas.declare.readers import read_ids
from opatlas.ops.gather import count_ids
from opatlas.ops.joining import concat
from opatlas.ops.primitives import add_rows, sizes
from opatlas.stored import storable
from opatlas.values.dtypes import INT64
from opatlas.values.shapes import UNKNOWN, ListLikeShape, Shape, Spec, require_within_limits


def _rows_shape(rows: Spec, count: Shape, height: Shape) -> Spec:
    if count_ids(rows, "SelectedRows: rows") != count[0]:
        rule = f"must have one row for each of the {rows.shape[0]} entries of rows"
        raise ValueError(f"SelectedRows: values {rule}, got {count[0]}")
    return Spec(rows.shape[:1], INT64)


@primitive(shape=_rows_shape)
def check_rows(rows: Index, count: Sizes, height: Sizes) -> np.ndarray:
    """Row numbers as int64, once there are `count` of them and all are below `height`."""
    outside = rows[(rows < 0) | (rows >= height[0])]
    if outside.size:
        rule = f"must be at least 0 and below the height, {height[0]}"
        raise IndexError(f"SelectedRows: rows {rule}, got {outside[0]}")
    return rows.astype(np.int64).ravel()


@primitive(shape=lambda rows: [Spec((UNKNOWN,), rows.dtype), Spec(rows.shape, INT64)])
def unique(rows: Index) -> list[np.ndarray]:
    """The distinct rows in order, and where each row is among them."""
    distinct, places = np.unique(rows, return_inverse=True)
    return [distinct, places.astype(INT64, copy=False)]


@storable
class SelectedRows(Sparse):
    """A tensor of ``height`` rows, all zero except that ``values[k]`` is added to ``rows[k]``.

    Rows may come in any order, and more than once. Times a number it stays sparse;
    any other operator reads it as the dense tensor.

    >>> sparse = oa.SelectedRows([2, 0, 2], [[1.0], [5.0], [3.0]], height=3)
    >>> sparse.to_dense().tolist()
    [[5.0], [0.0], [4.0]]
    """

    def __init__(self, rows: Any, values: Any, height: Any) -> None:
        name = "SelectedRows: height"
        (self._height,) = require_known(read_size(height, name), name)
        self._values = as_tensor(values, "SelectedRows: values")
        if not self._values.ndim:
            raise ValueError("SelectedRows: values must have an axis of rows, got shape ()")
        rows = read_ids(rows, "SelectedRows: rows")
        self._rows = check_rows(rows, sizes(self._values)[0], self._height)

    @property
    def rows(self) -> Tensor:
        """Which row each entry of ``values`` belongs to, as int64."""
        return self._rows

    @property
    def values(self) -> Tensor:
        """The stored rows."""
        return self._values

    @property
    def height(self) -> int:
        """How many rows the dense tensor has."""
        return self._height

    @property
    def shape(self) -> Shape:
        """The shape of the dense tensor."""
        return ListLikeShape((self.height, *self.values.shape[1:]))

    @property
    def dtype(self) -> np.dtype:
        """The type of the elements."""
        return self.values.dtype

    @property
    def spec(self) -> Spec:
        return Spec((self.height, *self.values.spec.shape[1:]), self.dtype)

    def merged(self) -> "SelectedRows":
        """The same tensor with each row stored once, in ascending order."""
        rows, places = unique(self.rows)
        return SelectedRows(rows, add_rows(self.values, places, sizes(rows)[0]), self.height)

    def to_dense(self) -> Tensor:
        """The whole tensor, zeros and all."""
        require_within_limits(*self.spec, "SelectedRows: the result")
        return add_rows(self.values, self.rows, self.height)

    def joined(self, others: list["SelectedRows"]) -> "SelectedRows":
        """The sum of this and others of its shape, with all their rows in one list."""
        rows, values = zip(*[(part.rows, part.values) for part in (self, *others)])
        return SelectedRows(concat(rows), concat(values), self.height)

    def __mul__(self, factor: Any) -> Any:
        if np.ndim(factor):
            return self.to_dense() * factor
        return SelectedRows(self.rows, self.values * factor, self.height)

    __rmul__ = __mul__

    def numpy(self) -> np.ndarray:
        """The whole tensor as an array. ``np.asarray`` gives the same."""
        return self.to_dense().numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.to_dense().__array__(dtype, copy)

    def __repr__(self) -> str:
        parts = [f"rows={self.rows!r}", f"values={self.values!r}".replace("\n", "\n       ")]
        lines = ",\n".join([*parts, f"height={self.height},"]).replace("\n", "\n    ")
        return f"SelectedRows(\n    {lines}\n)"
