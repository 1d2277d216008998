"""repeat_interleave: each element is repeated where it stands."""

from typing import Any

import numpy as np

from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import and_sized, ints, sample
from opatlas.core.shapes import UNKNOWN, Spec
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.arguments import read_axis, read_ids, with_size
from opatlas.ops.copies import sizes
from opatlas.ops.full import zeros_like
from opatlas.ops.gather import add_along
from opatlas.ops.origins import numbered
from opatlas.ops.reshape import reshape

_REPEATS = "repeat_interleave: repeats"


def _infer(x: Spec | np.ndarray, repeats: Any, axis: int) -> Spec:
    size, given = x.shape[axis], (*repeats.shape, 1)[0]
    if len(repeats.shape) > 1 or (given != 1 and given != size):
        rule = f"must be one count, or one for each of the {size} places on axis {axis}"
        raise ValueError(f"{_REPEATS} {rule}, got shape {repeats.shape}")
    total = UNKNOWN
    if not isinstance(repeats, Spec):
        if (lowest := (counts := np.asarray(repeats)).min(initial=0)) < 0:
            raise ValueError(f"{_REPEATS} must not be negative, got {lowest}")
        is_exact = (rough := counts.sum(dtype=float)) < 2**53  # floats cannot wrap
        total = int(rough if is_exact else counts.sum(dtype=object)) * (size if given == 1 else 1)
    return Spec(with_size(x.shape, axis, total), x.dtype)


def _forward(x: np.ndarray, repeats: np.ndarray, axis: int) -> np.ndarray:
    if not x.size:  # NumPy would count its way through the copies of nothing
        return np.empty(*_infer(x, repeats, axis))
    return x.repeat(repeats.astype(np.int64), axis)


def _gradient(g: Tensor, out: Tensor, x: Tensor, repeats: Tensor, axis: int) -> Gradients:
    if 0 in x.shape:  # its axis may be too long to number
        return [zeros_like(x)]
    size = sizes(x)[axis]
    return [add_along(g, REPEAT_INTERLEAVE(numbered([size]), repeats, 0), axis, size)]


def _cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), repeats, axis)
        for shape, repeats, axis in [
            *[((), 2, None), ((2,), 2, 0), ((2, 2), 2, -1), ((2, 3), 3, 0), ((2, 3), 2, None)],
            *[((2, 3), 1, 1), ((2, 3), 0, 0), ((0, 3), 2, 1), ((2, 3, 2), 2, -2)],
            *[((3,), ints([1, 0, 2]), 0), ((2, 3), ints([2, 1, 3], "int32"), -1)],
        ]
    ]


def _sized(n: int, dtype: np.dtype, rng: np.random.Generator) -> list[Case]:
    return [(sample((n, 2), dtype), rng.integers(0, 4, n), 0), (sample((2,), dtype), n, 0)]


REPEAT_INTERLEAVE = Operator(
    "repeat_interleave",
    forward=_forward,
    infer=_infer,
    gradient=_gradient,
    cases=_cases,
    rejected=[
        (ValueError, (np.ones(3), -1, 0)),
        (ValueError, (np.ones(3), ints([1, -1, 2]), 0)),
        (ValueError, (np.ones(3), ints([1, 2]), 0)),
        (TypeError, (np.ones(3), 2.5, 0)),
        (IndexError, (np.ones(3), 2, 1)),
    ],
    kernel_cases=and_sized(_cases, _sized),
    lookalikes={
        "repeats the whole block (tile); each element is repeated where it stands": (
            lambda x, repeats, axis: np.concatenate([x] * repeats, axis)
        ),
        "treats 0 copies as 1": lambda x, repeats, axis: x.repeat(np.maximum(repeats, 1), axis),
    },
    moves=("x",),
)


@REPEAT_INTERLEAVE.entry
def repeat_interleave(x: Any, repeats: Any, axis: Any = None) -> Tensor:
    """Repeat each element along ``axis``, keeping its copies together. NumPy calls it ``repeat``.

    ``repeats`` is one count, or a count for each place on the axis; 0 drops an element. With no
    ``axis``, ``x`` is flattened first.

    >>> oa.repeat_interleave([1, 2, 3], [2, 0, 3]).tolist()
    [1, 1, 3, 3, 3]
    """
    x = as_tensor(x, "repeat_interleave: x")
    if axis is None:
        x, axis = reshape(x, [-1]), 0
    axis = read_axis(axis, x.ndim, "repeat_interleave: axis")
    return REPEAT_INTERLEAVE(x, read_ids(repeats, _REPEATS), axis)
