"""flip and roll: every element moves along its axis, and none is lost or copied."""

from typing import Any

import numpy as np

from opatlas.core.int_array import IntArray, read_shape
from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import and_sized, sample
from opatlas.core.shapes import Shape
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.arguments import read_axes, read_axis, read_ints
from opatlas.ops.casting import same_spec


def _roll(x: np.ndarray, shifts: Shape, axes: Shape | None) -> np.ndarray:
    if axes is None:
        return _roll(x.ravel(), shifts, (0,)).reshape(x.shape)
    if len(axes) > 4:  # NumPy copies 2 ** len(axes) pieces, one by one
        return _roll(_roll(x, shifts[:4], axes[:4]), shifts[4:], axes[4:])
    return np.roll(x, [n % (x.shape[axis] or 1) for n, axis in zip(shifts, axes)], axes)


def _roll_gradient(g: Tensor, out: Tensor, x: Tensor, shifts: IntArray, axes: Any) -> Gradients:
    # Seen in a mirror, a roll goes the other way. So shifts need not be known, to be negated.
    every = tuple(range(x.ndim))
    return [FLIP(ROLL(FLIP(g, every), shifts, axes), every)]


def _flip_cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), axes)
        for shape, axes in [
            *[((1,), (0,)), ((3,), (0,)), ((2, 3), (0,)), ((2, 3), (-1,)), ((2, 3), (1, 0))],
            *[((2, 3, 4), (0, -1)), ((2, 0), (0, 1))],
        ]
    ]


def _roll_cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), shifts, axes)
        for shape, shifts, axes in [
            *[((3,), (n,), (0,)) for n in (1, -1, 0, 7, -7)],
            *[((), (1,), None), ((2, 3), (1,), None), ((2, 3), (1,), (-1,)), ((0, 3), (1,), (0,))],
            *[((3, 4), (1, -1), (1, 0)), ((2, 3, 4), (2, 1), (-2, 2))],
        ]
    ]


FLIP = Operator(
    "flip",
    forward=np.flip,
    infer=same_spec,
    gradient=lambda g, out, x, axes: [FLIP(g, axes)],
    cases=_flip_cases,
    rejected=[(IndexError, (np.ones(()), (0,))), (ValueError, (np.ones((2, 3)), (0, -2)))],
    kernel_cases=and_sized(_flip_cases, lambda n, dtype, rng: [(sample((2, n), dtype), (1,))]),
    lookalikes={
        "reverses every axis": lambda x, axes: np.flip(x),
        "reads place n - i; the mirror of i is n - 1 - i": (
            lambda x, axes: np.roll(np.flip(x, axes), 1, axes)
        ),
    },
    moves=("x",),
    equation="on each flipped axis, of size n: out[i] = x[n - 1 - i]",
)

ROLL = Operator(
    "roll",
    forward=_roll,
    infer=same_spec,
    gradient=_roll_gradient,
    cases=lambda dtype: [*_roll_cases(dtype), (sample((2, 3), dtype), (1, 1), (1, 1))],
    rejected=[
        (ValueError, (np.ones((2, 2)), (1,), (0, 1))),
        (ValueError, (np.ones((2, 2)), (1, 1), None)),
        (IndexError, (np.ones(2), (1,), (1,))),
        (TypeError, (np.ones(2), (1.5,), (0,))),
    ],
    kernel_cases=and_sized(
        _roll_cases,
        lambda n, dtype, rng: [(sample((2, n), dtype), (int(rng.integers(1, n)),), (1,))],
    ),
    lookalikes={
        "rolls the other way; a positive shift moves elements to higher places": (
            lambda x, shifts, axes: _roll(x, tuple(-n for n in shifts), axes)
        ),
        "rolls the flattened tensor, whatever the axis": lambda x, shifts, axes: np.roll(x, shifts),
    },
    moves=("x",),
    equation="on each rolled axis, of size n: out[i] = x[(i - shift) % n]",
)


@FLIP.entry
def flip(x: Any, axis: Any) -> Tensor:
    """Reverse the order of the elements along ``axis``, which may be a list.

    >>> oa.flip([[1, 2, 3], [4, 5, 6]], axis=1).tolist()
    [[3, 2, 1], [6, 5, 4]]
    """
    x = as_tensor(x, "flip: x")
    return FLIP(x, read_axes(axis, x.ndim, "flip: axis"))


@ROLL.entry
def roll(x: Any, shifts: Any, axis: Any = None) -> Tensor:
    """Move the elements ``shifts`` places on. Those that fall off one end come in at the other.

    Give one shift for each ``axis``. With no axis, ``x`` is rolled as one line, in reading order.

    >>> oa.roll([1, 2, 3, 4], 1).tolist()
    [4, 1, 2, 3]
    """
    x, shifts = as_tensor(x, "roll: x"), read_shape(shifts, "roll: shifts")
    given = () if axis is None else read_ints(axis, "roll: axis")
    axes = tuple(read_axis(a, x.ndim, "roll: axis") for a in given) or None
    if len(shifts) != max(len(given), 1):
        rule = f"must have one entry for each of the axes {list(given)}" if given else "must be one"
        raise ValueError(f"roll: shifts {rule}, got {list(shifts)}")
    return ROLL(x, shifts, axes)
