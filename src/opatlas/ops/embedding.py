"""Two ways to turn an id into a row: look it up in a table, or mark it with a single 1."""

from typing import Any

import numpy as np

from opatlas.core.dtypes import FLOAT32, INT64
from opatlas.core.int_array import read_single, read_size
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import and_sized, ints, sample
from opatlas.core.shapes import Shape, Spec
from opatlas.core.tensor import Tensor, as_tensor, read_flag
from opatlas.ops.arguments import positions, read_ids, read_int, take
from opatlas.ops.casting import converted
from opatlas.ops.copies import sizes
from opatlas.ops.reshape import reshape
from opatlas.ops.rows import add_rows, take_rows
from opatlas.ops.selected_rows import SelectedRows


def _infer(ids: Spec, weight: Spec, padding: int | None, sparse: bool) -> Spec:
    if len(weight.shape) != 2:
        raise ValueError(f"embedding: weight must have 2 axes, got shape {weight.shape}")
    height, width = weight.shape
    if padding is not None and (padding >= height or padding + height < 0):
        rule = f"must be a row of weight, which has {height}"
        raise IndexError(f"embedding: padding_idx {rule}, got {padding}")
    return Spec((*ids.shape, width), weight.dtype)


def _look_up(ids: np.ndarray, weight: np.ndarray, padding: int | None, sparse: bool) -> np.ndarray:
    rows = positions(ids, len(weight), "embedding: x", from_end=False)
    out = take(weight, rows, 0)
    if padding is not None:
        out[rows == padding % len(weight)] = 0
    return out


def _gradient(
    g: Tensor, out: Tensor, ids: Tensor, weight: Tensor, padding: int | None, sparse: bool
) -> list[Any]:
    (height, width), rows = sizes(weight), converted(reshape(ids, [-1]), INT64)
    g = reshape(g, [*sizes(rows), width])
    if padding is not None:
        rows = (rows + 1) * (rows != (padding if padding >= 0 else height + padding)) - 1
    if not sparse or out.program is not None:  # a program's results are arrays
        return [None, add_rows(g, rows, height)]
    kept = Tensor(np.flatnonzero(rows._array >= 0))
    return [None, SelectedRows(take_rows(rows, kept), take_rows(g, kept), height)]


def _cases(dtype: np.dtype) -> list[Case]:
    return [
        (ids, sample((4, 2), dtype), padding)
        for ids, padding in [
            *[(ints([3, 0]), None), (ints([1, 1, 2], "int32"), None), (ints([[3], [0]]), None)],
            *[(ints([[2, 0], [0, 2]]), 0), (ints([3, 1]), -1), (ints(2), None), (ints([]), None)],
        ]
    ]


def _sized(n: int, dtype: np.dtype, rng: np.random.Generator) -> list[Case]:
    one_row = [(np.ones(4096, np.int64), sample((2, 1), dtype), None)] * (n == 4097)
    wide = [(ints([2, 0, 2]), sample((3, n), dtype), None)] * (n in (33, 1025))
    return [(rng.integers(0, n, n + 1), sample((n, 2), dtype), None), *one_row, *wide]


EMBEDDING = Operator(
    "embedding",
    forward=_look_up,
    infer=_infer,
    gradient=_gradient,
    cases=_cases,
    rejected=[
        (IndexError, (ints([3]), np.ones((3, 2)), None)),
        (IndexError, (ints([-1]), np.ones((3, 2)), None)),
        (IndexError, (ints([0]), np.ones((3, 2)), -4)),
        (ValueError, (ints([0]), np.ones(3), None)),
        (TypeError, (np.ones(1), np.ones((3, 2)), None)),
    ],
    kernel_cases=and_sized(_cases, _sized),
    lookalikes={
        "returns the stored row for padding_idx, as PyTorch does; it gives zeros": (
            lambda ids, weight, padding: weight[ids]
        ),
    },
    moves=("weight",),
    equation="out[i] = weight[x[i]]",
)


def _mark(ids: np.ndarray, classes: Shape) -> np.ndarray:
    columns = positions(ids.ravel(), classes[0], "one_hot: x", from_end=False)
    out = np.zeros((ids.size, *classes), FLOAT32)
    out[np.arange(ids.size), columns] = 1
    return out.reshape(ids.shape + classes)


def _count_classes(ids: np.ndarray) -> np.int64:
    if not ids.size:
        raise ValueError("one_hot: num_classes must be given if x is empty, got -1")
    return positions(ids, 2**63 - 1, "one_hot: x", from_end=False).max() + 1


def _one_hot_cases(dtype: np.dtype) -> list[Case]:
    kind = dtype.name if dtype.kind in "iu" else "int64"
    cases = [([0, 2], 3), ([1, 1, 0], 4), (1, 2), ([[1], [0]], 2), ([[0, 2], [1, 2]], 3), ([], 2)]
    return [(ints(ids, kind), classes) for ids, classes in cases]


def _one_hot_sized(n: int, dtype: np.dtype, rng: np.random.Generator) -> list[Case]:
    if dtype.kind not in "iu" or n > np.iinfo(dtype).max:
        return []
    return [(ints([n - 1, 0, n - 2], dtype.name), n), (rng.integers(0, 3, n, dtype), 3)]


ONE_HOT = Operator(
    "one_hot",
    forward=_mark,
    infer=lambda ids, classes: Spec(ids.shape + classes, FLOAT32),
    cases=lambda dtype: [*_one_hot_cases(dtype), (ints([0, 2]), -1)],
    rejected=[
        (IndexError, (ints([3]), 3)),
        (IndexError, (ints([-1]), 3)),
        (ValueError, (ints([0]), -2)),
        (TypeError, (np.ones(1), 3)),
    ],
    kernel_cases=and_sized(_one_hot_cases, _one_hot_sized),
    lookalikes={
        "counts the classes itself, and ignores num_classes": (
            lambda ids, classes: _mark(ids, (ids.max() + 1,))
        ),
    },
    selects=True,
    equation="out[i, k] = 1 if x[i] == k else 0",
)

COUNT_CLASSES = Operator(
    "count_classes", _count_classes, lambda ids: Spec((), INT64), cases=lambda _: [(ints([0, 2]),)]
)
count_classes = COUNT_CLASSES.entry(COUNT_CLASSES)


@EMBEDDING.entry
def embedding(x: Any, weight: Any, padding_idx: Any = None, *, sparse: bool = False) -> Tensor:
    """Replace each id in ``x`` by that row of the table ``weight``. An id is never negative.

    The id ``padding_idx``, which may count from the end, gives zeros and sends back no gradient.
    With ``sparse=True`` the gradient of ``weight`` is a :class:`SelectedRows`, with a row for each
    id that was looked up. In a static program it is always dense.

    >>> oa.embedding([2, 0], [[1, 2], [3, 4], [5, 6]], padding_idx=0).tolist()
    [[5, 6], [0, 0]]
    """
    ids, weight = read_ids(x, "embedding: x"), as_tensor(weight, "embedding: weight")
    padding = None if padding_idx is None else read_int(padding_idx, "embedding: padding_idx")
    return EMBEDDING(ids, weight, padding, read_flag(sparse, "embedding: sparse"))


@ONE_HOT.entry
def one_hot(x: Any, num_classes: Any = -1) -> Tensor:
    """Replace each id in ``x`` by a float32 row of ``num_classes`` zeros, with a 1 at that place.

    An id must be from 0 to ``num_classes - 1``. By default the largest id is the last class.

    >>> oa.one_hot([2, 0]).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    ids, name = read_ids(x, "one_hot: x"), "one_hot: num_classes"
    if read_single(num_classes, name) == [-1]:
        num_classes = count_classes(ids)
    return ONE_HOT(ids, read_size(num_classes, name))
