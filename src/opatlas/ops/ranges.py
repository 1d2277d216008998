"""arange and linspace: evenly spaced constants. One is told the step, the other how many."""

import math
from typing import Annotated, Any

import numpy as np

from opatlas.declare import Kind, Size, operator
from opatlas.ops.full import Fill
from opatlas.values.dtypes import FLOAT32, FLOAT64, INT64, cast, exact_scalar, read_dtype
from opatlas.values.messages import brief, describe
from opatlas.values.shapes import UNKNOWN, Shape, Spec, require_places


def _number(value: Any, dtype: np.dtype, name: str) -> Any:
    """A bound as a Python number, which for an integer dtype has lost its fraction."""
    if math.prod(getattr(value, "shape", ())) != 1:
        raise ValueError(f"{name} must be one number, got {describe(value)}")
    if isinstance(value, Spec):  # a program will be fed it
        return UNKNOWN
    value = value.item() if hasattr(value, "shape") else value
    if isinstance(value, complex) or not abs(value) <= np.finfo(FLOAT64).max.item():
        raise ValueError(f"{name} must be real and finite, got {brief(value)}")
    return int(value) if dtype.kind in "iu" else value


def _read_range_dtype(value: Any, name: str, before: list[Any]) -> np.dtype:
    kinds = [getattr(n, "dtype", np.dtype(type(n))).kind for n in before if n is not None]
    return read_dtype(value, name, INT64 if set(kinds) <= set("biu") else FLOAT32)


Counted = Annotated[Any, Kind("dtype", _read_range_dtype)]
Spaced = Annotated[Any, Kind("dtype", lambda value, name, _: read_dtype(value, name, FLOAT32))]


def _range(start: Any, end: Any, step: Any, dtype: np.dtype) -> tuple[Any, Any, Any]:
    """The first number, the step, and how many numbers there are."""
    given = {"start": start, "end": end} if end is not None else {"end": start}
    given = {"start": 0} | given | {"step": step}
    start, end, step = bounds = [_number(n, dtype, f"arange: {key}") for key, n in given.items()]
    if step == 0:
        raise ValueError(f"arange: step must not be 0 in {dtype}, got {describe(given['step'])}")
    if any(n is UNKNOWN for n in bounds):
        return start, step, UNKNOWN
    if all(n == int(n) for n in bounds):
        return start, step, max(-((int(start) - int(end)) // int(step)), 0)
    with np.errstate(all="ignore"):  # rounding decides if the end is reached, so it is Paddle's
        low, high, stride = np.array(bounds, FLOAT64 if dtype.name == "float64" else FLOAT32)
        return start, step, math.ceil(max(np.nan_to_num((high - low) / stride), 0))


@operator(shape=lambda *ns: Spec(_range(*ns)[2:], ns[-1]), equation="out[i] = start + i * step")
def arange(
    start: Fill = 0, end: Fill | None = None, step: Fill = 1, dtype: Counted = None
) -> np.ndarray:
    """Count from ``start`` in steps of ``step``, and stop before ``end``. One number is the end.

    The dtype is int64 by default, or float32 if any of the three is a float.

    >>> oa.arange(3).tolist(), oa.arange(1, 0, -0.25).tolist()
    ([0, 1, 2], [1.0, 0.75, 0.5, 0.25])
    """
    start, step, count = _range(start, end, step, dtype)
    require_places(count, "arange")
    if dtype.kind not in "iu":
        return cast(float(start) + np.arange(count) * float(step), dtype)
    if count:
        for extreme in (start, start + (count - 1) * step):
            exact_scalar(extreme, dtype, "arange: each number of the result")
    # Both ends fit, so what wraps round on the way comes back.
    return (start % 2**64 + np.arange(count, dtype=np.uint64) * (step % 2**64)).astype(dtype)


def _spaced(start: Any, stop: Any, num: Shape, dtype: np.dtype) -> Spec:
    _number(start, dtype, "linspace: start")
    _number(stop, dtype, "linspace: stop")
    return Spec(tuple(num), dtype)


@operator(shape=_spaced, equation="out[i] = start + i * (stop - start) / (num - 1)")
def linspace(start: Fill, stop: Fill, num: Size, dtype: Spaced = None) -> np.ndarray:
    """``num`` numbers from ``start`` to ``stop``, both included. An integer dtype drops fractions.

    >>> oa.linspace(0, 1, 5).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    start, stop, [count] = _number(start, dtype, "start"), _number(stop, dtype, "stop"), num
    require_places(count, "linspace")
    gone = np.arange(count) * ((float(stop) - float(start)) / max(count - 1, 1))
    # Each half is measured from its own end, so that the halves round alike.
    out = cast(np.r_[start + gone[: count // 2], stop - gone[::-1][count // 2 :]], dtype)
    out[-1:] = exact_scalar(stop, dtype, "linspace: stop")
    out[:1] = exact_scalar(start, dtype, "linspace: start")
    return out
