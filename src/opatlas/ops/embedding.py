"""Two ways to turn an id into a row: look it up in a table, or mark it with a single 1."""

from typing import Annotated, Any

import numpy as np

from opatlas.core.int_array import IntArray, read_single, read_size
from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Flag, Index, Int, Kind, operator, primitive
from opatlas.ops.casting import converted
from opatlas.ops.primitives import add_rows, sizes, take_rows
from opatlas.ops.reshape import reshape
from opatlas.ops.selected_rows import SelectedRows
from opatlas.values.dtypes import FLOAT32, INT64
from opatlas.values.places import positions, take
from opatlas.values.shapes import Spec


def _shape(ids: Spec, weight: Spec, padding: int | None, sparse: bool) -> Spec:
    if len(weight.shape) != 2:
        raise ValueError(f"embedding: weight must have 2 axes, got shape {weight.shape}")
    height, width = weight.shape
    if padding is not None and (padding >= height or padding + height < 0):
        rule = f"must be a row of weight, which has {height}"
        raise IndexError(f"embedding: padding_idx {rule}, got {padding}")
    return Spec((*ids.shape, width), weight.dtype)


def _vjp(g: Tensor, ids: Tensor, weight: Tensor, padding: Any, sparse: bool, out: Tensor) -> Any:
    (height, width), rows = sizes(weight), converted(reshape(ids, [-1]), INT64)
    g = reshape(g, [*sizes(rows), width])
    if padding is not None:  # its ids become -1, which stands for no row
        padded_row = padding if padding >= 0 else height + padding
        rows = (rows + 1) * (rows != padded_row) - 1
    if not sparse or out.program is not None:  # a program's results are arrays
        return add_rows(g, rows, height)
    kept = np.flatnonzero(rows.numpy() >= 0)
    return SelectedRows(take_rows(rows, kept), take_rows(g, kept), height)


@operator(shape=_shape, vjp=_vjp, equation="out[i] = weight[x[i]]")
def embedding(
    x: Index, weight: Data, padding_idx: Int | None = None, *, sparse: Flag = False
) -> np.ndarray:
    """Replace each id in ``x`` by that row of the table ``weight``. An id is never negative.

    The id ``padding_idx``, which may count from the end, gives zeros and sends back no gradient.
    With ``sparse=True`` the gradient of ``weight`` is a :class:`SelectedRows`, with a row for each
    id that was looked up. In a static program it is always dense.

    >>> oa.embedding([2, 0], [[1, 2], [3, 4], [5, 6]], padding_idx=0).tolist()
    [[5, 6], [0, 0]]
    """
    rows = positions(x, len(weight), "embedding: x", from_end=False)
    out = take(weight, rows, 0)
    if padding_idx is not None:
        out[rows == padding_idx % len(weight)] = 0
    return out


@primitive(shape=lambda ids: Spec((), INT64))
def count_classes(ids: Index) -> np.int64:
    if not ids.size:
        raise ValueError("one_hot: num_classes must be given if x is empty, got -1")
    return positions(ids, 2**63 - 1, "one_hot: x", from_end=False).max() + 1


def _read_classes(value: Any, name: str, before: list[Any]) -> IntArray:
    [ids] = before
    return read_size(count_classes(ids) if read_single(value, name) == [-1] else value, name)


Classes = Annotated[Any, Kind("int", _read_classes)]


@operator(
    shape=lambda ids, classes: Spec((*ids.shape, *classes), FLOAT32),
    selects=True,
    equation="out[i, k] = 1 if x[i] == k else 0",
)
def one_hot(x: Index, num_classes: Classes = -1) -> np.ndarray:
    """Replace each id in ``x`` by a float32 row of ``num_classes`` zeros, with a 1 at that place.

    An id must be from 0 to ``num_classes - 1``. By default the largest id is the last class.

    >>> oa.one_hot([2, 0]).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    columns = positions(x.ravel(), num_classes[0], "one_hot: x", from_end=False)
    out = np.zeros((x.size, *num_classes), FLOAT32)
    out[np.arange(x.size), columns] = 1
    return out.reshape(x.shape + num_classes)
