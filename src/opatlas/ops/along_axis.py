"""take_along_axis and put_along_axis: each element has an index of its own, along one axis."""

from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import and_sized, ints, sample, samples
from opatlas.core.shapes import Shape, Spec, broadcast, pad_left, require_within_limits
from opatlas.core.summation import accumulator, sum_rows
from opatlas.core.tensor import Tensor, as_tensor, read_flag
from opatlas.ops.arguments import (
    positions,
    read_axis,
    read_ids,
    read_like,
    read_word,
    require_places,
    with_size,
)
from opatlas.ops.copies import sum_like
from opatlas.ops.full import zeros_like
from opatlas.ops.origins import send_back


def _read_arguments(name: str, arr: Any, indices: Any, axis: Any) -> tuple[Tensor, Tensor, int]:
    arr, indices = as_tensor(arr, f"{name}: arr"), read_ids(indices, f"{name}: indices")
    if arr.ndim != indices.ndim:
        rule = f"must have as many axes as arr, which has shape {arr.shape}"
        raise ValueError(f"{name}: indices {rule}, got shape {indices.shape}")
    return arr, indices, read_axis(axis, arr.ndim, f"{name}: axis")


def _infer_take(arr: Spec, indices: Spec, axis: int, stretch: bool) -> Spec:
    others = with_size(arr.shape, axis, indices.shape[axis])
    if stretch:
        name = f"take_along_axis: arr and indices, apart from axis {axis},"
        return Spec(broadcast(others, indices.shape, name), arr.dtype)
    if any(m > n for m, n in zip(indices.shape, others)):
        rule = f"must be no larger than arr, {arr.shape}, apart from axis {axis}"
        raise ValueError(f"take_along_axis: indices {rule}, got shape {indices.shape}")
    return Spec(indices.shape, arr.dtype)


def _take(arr: np.ndarray, indices: np.ndarray, axis: int, stretch: bool) -> np.ndarray:
    places = positions(indices, arr.shape[axis], "take_along_axis: indices")
    if not stretch:
        arr = arr[tuple(map(slice, with_size(indices.shape, axis, None)))]
    if not (arr.size and places.size):  # NumPy would still list the places of the other axes
        return np.empty(broadcast(with_size(arr.shape, axis, 1), places.shape, ""), arr.dtype)
    require_places(max(with_size(arr.shape, axis, 1)), "take_along_axis")
    return np.take_along_axis(arr, places, axis)


def _stretches(shape: Shape, to: Shape) -> bool:
    pairs = zip(pad_left(shape, len(to)), to)
    return len(shape) <= len(to) and not any(m != 1 and m != n for m, n in pairs)


def _infer_put(arr: Spec, indices: Spec, values: Spec, axis: int, reduce: str) -> Spec:
    writes = with_size(arr.shape, axis, indices.shape[axis])
    for name, shape in [("indices", indices.shape), ("values", values.shape)]:
        if not _stretches(shape, writes):
            raise ValueError(
                f"put_along_axis: {name} must broadcast to {writes}, got shape {shape}"
            )
    require_within_limits(writes, dtypes.INT64, "put_along_axis: indices, once broadcast,")
    return Spec(arr.shape, arr.dtype)


def _put(
    arr: np.ndarray, indices: np.ndarray, values: np.ndarray, axis: int, reduce: str
) -> np.ndarray:
    along = positions(indices, arr.shape[axis], "put_along_axis: indices")
    if not arr.size:
        return arr
    require_places(arr.size, "put_along_axis")
    places = np.take_along_axis(np.arange(arr.size).reshape(arr.shape), along, axis)
    out, places, values = (
        arr.flatten(),
        places.ravel(),
        np.broadcast_to(values, places.shape).ravel(),
    )
    if reduce == "add":
        wide = accumulator(arr.dtype)
        totals = sum_rows(dtypes.cast(values, wide), places, arr.size)
        values = dtypes.cast(dtypes.cast(out[places], wide) + totals[places], arr.dtype)
    out[places] = values  # NumPy writes in order, so the last of several stays
    return out.reshape(arr.shape)


def _put_gradient(
    g: Tensor, out: Tensor, arr: Tensor, indices: Tensor, values: Tensor, axis: int, reduce: str
) -> Gradients:
    if reduce == "add":
        return [g, None, lambda: sum_like(TAKE_ALONG_AXIS(g, indices, axis, True), values)]

    def put(arr: Tensor, values: Tensor) -> Tensor:
        return PUT_ALONG_AXIS(arr, indices, values, axis, "assign")

    return [
        lambda: put(g, zeros_like(values)),
        None,
        lambda: send_back(g, values, lambda values: put(zeros_like(arr, "int64"), values)),
    ]


_PICKS = [
    *[((3,), ints([2, 0]), 0), ((2, 3), ints([[2], [0]]), 1), ((2, 3), ints([[1, 0, 1]]), 0)],
    *[((2, 3), ints([[1, 1], [-1, 0]]), -1), ((2, 3), ints([[2, 0]], "int32"), 1)],
    *[((2, 3), ints([[], []]), 1), ((2, 3, 2), ints([[[2, 0], [2, 1]], [[0, 0], [1, 2]]]), 1)],
    ((0, 3), np.zeros((0, 1), np.int64), 1),
]


def _take_cases(dtype: np.dtype) -> list[Case]:
    return [
        *[(sample(shape, dtype), indices, axis, True) for shape, indices, axis in _PICKS],
        (sample((1, 3), dtype), ints([[2], [0], [2]]), 1, True),
        (sample((2, 3), dtype), ints([[2, 0]]), 1, False),
    ]


def _put_case(shape: Shape, indices: np.ndarray, axis: int, reduce: str, dtype: np.dtype) -> Case:
    """Values that are to be added are small, so that their sums are exact in any order."""
    arr, values = samples([shape, indices.shape], dtype, most=15 if reduce == "add" else 120)
    return arr, indices, values, axis, reduce


def _put_cases(dtype: np.dtype) -> list[Case]:
    cases = [_put_case(*pick, reduce, dtype) for pick in _PICKS for reduce in ("assign", "add")]
    arr, value = samples([(2, 3), ()], dtype)
    return [*cases, (arr, ints([[2], [0]]), value, 1, "assign")]


TAKE_ALONG_AXIS = Operator(
    "take_along_axis",
    forward=_take,
    infer=_infer_take,
    gradient=lambda g, out, arr, *how: [send_back(g, arr, lambda arr: TAKE_ALONG_AXIS(arr, *how))],
    cases=_take_cases,
    rejected=[
        (IndexError, (np.ones((2, 3)), ints([[3], [0]]), 1, True)),
        (ValueError, (np.ones((2, 3)), ints([0, 1]), 1, True)),
        (ValueError, (np.ones((3, 3)), ints([[0], [1]]), 1, True)),
        (ValueError, (np.ones((1, 3)), ints([[0], [1]]), 1, False)),
    ],
    kernel_cases=and_sized(
        _take_cases,
        lambda n, dtype, rng: [(sample((2, n), dtype), rng.integers(0, n, (2, n)), 1, True)],
    ),
    lookalikes={
        "does not broadcast the indices, like torch.gather": (
            lambda arr, indices, axis, _: _take(arr, indices, axis % arr.ndim, False)
        ),
        "picks whole slices, as gather does": (
            lambda arr, indices, axis, _: arr.take(indices.ravel(), axis)
        ),
    },
    moves=("arr",),
)

PUT_ALONG_AXIS = Operator(
    "put_along_axis",
    forward=_put,
    infer=_infer_put,
    gradient=_put_gradient,
    cases=_put_cases,
    rejected=[
        (IndexError, (np.ones((2, 3)), ints([[3], [0]]), np.ones(()), 1, "assign")),
        (ValueError, (np.ones((1, 3)), ints([[2], [0]]), np.ones(()), 1, "assign")),
        (ValueError, (np.ones((2, 3)), ints([[2], [0]]), np.ones(2), 1, "assign")),
        (ValueError, (np.ones((2, 3)), ints([[2], [0]]), np.ones(()), 1, "subtract")),
    ],
    kernel_cases=and_sized(
        _put_cases,
        lambda n, dtype, rng: [
            _put_case((2, n), rng.integers(0, n, (2, n)), 1, reduce, dtype)
            for reduce in ("assign", "add")
        ],
    ),
    lookalikes={
        "lets duplicates overwrite each other; with 'add' they are added": (
            lambda arr, indices, values, axis, reduce: _put(
                arr, indices, values + _take(arr, indices, axis, True) * (reduce == "add"), axis, ""
            )
        ),
    },
    wrong_gradients={
        "gives a gradient to a value that was overwritten; it gets 0": (
            lambda g, arr, indices, values, axis, reduce: [
                _put(g, indices, 0 * values, axis, reduce),
                _take(g, indices, axis, True),
            ]
        ),
    },
    moves=("arr", "values"),
    adds=lambda arr, indices, values, axis, reduce: reduce == "add",
)


@TAKE_ALONG_AXIS.entry
def take_along_axis(arr: Any, indices: Any, axis: Any, broadcast: bool = True) -> Tensor:
    """Pick elements, each by its own index. Along axis 1, ``out[i, j] = arr[i, indices[i, j]]``.

    ``indices`` has the rank of ``arr``, and its entries follow the rules of :func:`gather`. On the
    other axes the two are broadcast; with ``broadcast=False`` the result has the shape of
    ``indices``, as in ``torch.gather``.

    >>> oa.take_along_axis([[1, 2, 3], [4, 5, 6]], [[2], [0]], axis=1).tolist()
    [[3], [4]]
    """
    arr, indices, axis = _read_arguments("take_along_axis", arr, indices, axis)
    return TAKE_ALONG_AXIS(arr, indices, axis, read_flag(broadcast, "take_along_axis: broadcast"))


@PUT_ALONG_AXIS.entry
def put_along_axis(
    arr: Any, indices: Any, values: Any, axis: Any, reduce: str = "assign"
) -> Tensor:
    """A copy of ``arr`` with ``values`` written where :func:`take_along_axis` would read.

    Of several writes to one place the last wins, and the others get a gradient of zero. With
    ``reduce="add"`` all are added to what was there. ``indices`` and ``values`` are broadcast.

    >>> oa.put_along_axis([[1, 2, 3], [4, 5, 6]], [[2], [0]], 0, axis=1).tolist()
    [[1, 2, 0], [0, 5, 6]]
    """
    arr, indices, axis = _read_arguments("put_along_axis", arr, indices, axis)
    values = read_like(values, arr, "put_along_axis: values")
    reduce = read_word(reduce, ["assign", "add"], "put_along_axis: reduce")
    return PUT_ALONG_AXIS(arr, indices, values, axis, reduce)
