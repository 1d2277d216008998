"""scatter: rows of x are replaced by updates."""

from typing import Any

import numpy as np

from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import and_sized, ints, samples
from opatlas.core.shapes import Spec, clash
from opatlas.core.summation import sum_rows
from opatlas.core.tensor import Tensor, as_tensor, read_flag
from opatlas.ops.arguments import positions, read_ids, read_like
from opatlas.ops.copies import sizes
from opatlas.ops.full import full, zeros_like
from opatlas.ops.gather import as_rows, index_shape
from opatlas.ops.origins import numbered
from opatlas.ops.reshape import expand
from opatlas.ops.rows import add_rows, take_rows


def _infer(x: Spec, index: Spec, updates: Spec, overwrite: bool) -> Spec:
    if not x.shape:
        raise ValueError("scatter: x must have an axis of rows, got shape ()")
    if clash(updates.shape, shape := index_shape(index, "scatter: index") + x.shape[1:]):
        rule = f"must have one row of x for each index, so shape {shape}"
        raise ValueError(f"scatter: updates {rule}, got {updates.shape}")
    return Spec(x.shape, x.dtype)


def _forward(x: np.ndarray, index: np.ndarray, updates: np.ndarray, overwrite: bool) -> np.ndarray:
    rows = positions(index.ravel(), len(x), "scatter: index")
    if not x.size:  # it may have more rows than could be marked
        return x
    updates = updates.reshape(len(rows), *x.shape[1:])
    if overwrite:
        out = x.copy()
        out[rows] = updates  # NumPy writes in order, so the last of several stays
        return out
    out, untouched = sum_rows(updates, rows, len(x)), np.ones(len(x), bool)
    untouched[rows] = False
    kept = np.flatnonzero(untouched)  # quicker than indexing by the mask
    out[kept] = x[kept]
    return out


def _gradient(
    g: Tensor, out: Tensor, x: Tensor, index: Tensor, updates: Tensor, overwrite: bool
) -> Gradients:
    def of_updates() -> Tensor:
        if 0 in updates.shape:  # x may have too many rows to number
            return zeros_like(updates)
        rows = as_rows(index, height := sizes(x)[0])
        if overwrite:  # scatter the updates' own numbers, to see which one is left in each row
            last = SCATTER(full([height], -1, "int64"), rows, numbered(sizes(rows)), True)
        part = add_rows(g, last, sizes(rows)[0]) if overwrite else take_rows(g, rows)
        return part if index.ndim else part[0]

    def of_x() -> Tensor:
        return SCATTER(g, index, expand(full([], 0, g.dtype), sizes(updates)), True)

    return [of_x, None, of_updates]


def _case(shape: tuple[int, ...], index: np.ndarray, overwrite: bool, dtype: np.dtype) -> Case:
    """Updates that are to be added are small, so that their sums are exact in any order."""
    shapes = [shape, index.shape[:1] + shape[1:]]
    x, updates = samples(shapes, dtype, most=120 if overwrite else 15)
    return x, index, updates, overwrite


def _cases(dtype: np.dtype) -> list[Case]:
    return [
        _case(shape, index, overwrite, dtype)
        for shape, index in [
            *[((3,), ints([2, 0])), ((3,), ints([1, 1])), ((3,), ints([-1, 0, 2]))],
            *[((3, 2), ints([2, 0, 2], "int32")), ((2, 2), ints([])), ((3, 1, 2), ints([1]))],
            ((0, 2), ints([])),
        ]
        for overwrite in (True, False)
    ]


def _sized(n: int, dtype: np.dtype, rng: np.random.Generator) -> list[Case]:
    one_row = (np.ones((2, 1), dtype), np.ones(4096, np.int64), np.ones((4096, 1), dtype), False)
    cases = [_case((n, 2), rng.integers(0, n, n), overwrite, dtype) for overwrite in (True, False)]
    return cases + [one_row] * (n == 4097)


def _onto(x: np.ndarray, index: np.ndarray, updates: np.ndarray, overwrite: bool) -> np.ndarray:
    rows = index % len(x)
    return _forward(x, rows, updates, True) if overwrite else x + sum_rows(updates, rows, len(x))


SCATTER = Operator(
    "scatter",
    forward=_forward,
    infer=_infer,
    gradient=_gradient,
    cases=lambda dtype: [
        *_cases(dtype),
        *[_case((3, 2), index, True, dtype) for index in (ints(1), ints([[1], [1]]))],
    ],
    rejected=[
        (IndexError, (np.ones(3), ints([3, 0]), np.ones(2), True)),
        (ValueError, (np.ones(3), ints([0]), np.ones(2), True)),
        (ValueError, (np.ones((3, 2)), ints([0]), np.ones((1, 1)), True)),
        (TypeError, (np.ones(3), ints([0]), np.ones(1, np.float32), True)),
    ],
    kernel_cases=and_sized(_cases, _sized),
    lookalikes={
        "adds onto the row of x; with overwrite=False the row is cleared first": _onto,
        "keeps the first of several updates to a row; the last one wins": (
            lambda x, index, updates, overwrite: _forward(x, index[::-1], updates[::-1], overwrite)
        ),
        "lets duplicates overwrite each other; with overwrite=False they are added": (
            lambda x, index, updates, overwrite: _forward(x, index, updates, True)
        ),
    },
    wrong_gradients={
        "gives a gradient to an update that was overwritten; it gets 0": (
            lambda g, x, index, updates, overwrite: [
                _forward(g, index, 0 * updates, True),
                g[index],
            ]
        ),
    },
    moves=("x", "updates"),
    adds=lambda x, index, updates, overwrite: not overwrite,
)


@SCATTER.entry
def scatter(x: Any, index: Any, updates: Any, overwrite: bool = True) -> Tensor:
    """A copy of ``x`` in which row ``index[i]`` is replaced by ``updates[i]``.

    Of several updates to one row the last wins, and the others get a gradient of zero. With
    ``overwrite=False`` the row becomes their sum; its old value is still lost. ``index`` follows
    the rules of :func:`gather`.

    >>> oa.scatter([1, 2, 3], [1, 1], [10, 20], overwrite=False).tolist()
    [1, 30, 3]
    """
    x, index = as_tensor(x, "scatter: x"), read_ids(index, "scatter: index")
    updates = read_like(updates, x, "scatter: updates")
    return SCATTER(x, index, updates, read_flag(overwrite, "scatter: overwrite"))
