"""Basic indexing, `x[1:, ::2]`: reading the key for the primitive `index`."""

import operator
from typing import Any

from opatlas.core.tensor import Tensor
from opatlas.ops.primitives import index
from opatlas.values.messages import brief, describe
from opatlas.values.shapes import require_not_derived


def subscript(x: Tensor, key: Any) -> Tensor:
    parts = [_read_part(part) for part in (key if isinstance(key, tuple) else (key,))]
    spare = x.ndim - sum(part is not None and part is not ... for part in parts)
    if spare < 0 or parts.count(...) > 1:
        rule = f"must name each axis of shape {x.shape} at most once"
        raise IndexError(f"index: the key {rule}, got {brief(key)}")
    gap = parts.index(...) if ... in parts else len(parts)
    return index(x, (*parts[:gap], *[slice(None)] * spare, *parts[gap + 1 :]))


def _read_part(part: Any) -> Any:
    if isinstance(part, slice):
        bounds = [n if n is None else _read_position(n) for n in (part.start, part.stop, part.step)]
        if bounds[2] == 0:
            raise ValueError(f"index: a slice's step must not be 0, got {brief(part)}")
        return slice(*bounds)
    return part if part is None or part is ... else _read_position(part)


def _read_position(value: Any) -> int:
    require_not_derived(value, "index: the key")
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise TypeError(
        f"index: the key must hold integers, slices, None or ..., got {describe(value)}"
    )
