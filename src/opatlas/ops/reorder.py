"""flip and roll: every element moves along its axis, and none is lost or copied."""

from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axes, Data, Kind, Sizes, operator
from opatlas.declare.readers import read_axis, read_ints
from opatlas.values.shapes import Shape, same_spec


@operator(
    shape=same_spec,
    vjp=lambda g, x, axis: flip(g, axis),
    equation="on each flipped axis, of size n: out[i] = x[n - 1 - i]",
)
def flip(x: Data, axis: Axes) -> np.ndarray:
    """Reverse the order of the elements along ``axis``, which may be a list.

    >>> oa.flip([[1, 2, 3], [4, 5, 6]], axis=1).tolist()
    [[3, 2, 1], [6, 5, 4]]
    """
    return np.flip(x, axis)


def _read_rolled_axes(value: Any, name: str, before: list[Any]) -> Shape | None:
    """One for each shift, or none. An axis may come twice."""
    x, shifts = before
    given = () if value is None else read_ints(value, name)
    axes = tuple(read_axis(axis, x.ndim, name) for axis in given)
    if len(shifts) != max(len(given), 1):
        rule = f"must have one entry for each of the axes {list(given)}" if given else "must be one"
        raise ValueError(f"roll: shifts {rule}, got {list(shifts)}")
    return axes or None


RolledAxes = Annotated[Any, Kind("ints", _read_rolled_axes)]


def _roll_vjp(g: Tensor, x: Tensor, shifts: Shape, axis: Shape | None) -> Tensor:
    # Seen in a mirror, a roll goes the other way. So shifts need not be known, to be negated.
    every = range(x.ndim)
    return flip(roll(flip(g, every), shifts, axis), every)


@operator(
    shape=same_spec,
    vjp=_roll_vjp,
    equation="on each rolled axis, of size n: out[i] = x[(i - shift) % n]",
)
def roll(x: Data, shifts: Sizes, axis: RolledAxes = None) -> np.ndarray:
    """Move the elements ``shifts`` places on. Those that fall off one end come in at the other.

    Give one shift for each ``axis``. With no axis, ``x`` is rolled as one line, in reading order.

    >>> oa.roll([1, 2, 3, 4], 1).tolist()
    [4, 1, 2, 3]
    """
    out, axes = (x.ravel(), (0,)) if axis is None else (x, axis)
    shifts = [shift % (out.shape[k] or 1) for shift, k in zip(shifts, axes)]
    for k in range(0, len(axes), 4):  # a few at a time, since NumPy copies 2 ** len(axes) pieces
        out = np.roll(out, shifts[k : k + 4], axes[k : k + 4])
    return out.reshape(x.shape)
