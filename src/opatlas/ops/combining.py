"""Several writes to one place: the last stays, or all make a sum, a product, a least or a most."""

from typing import Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Index, primitive
from opatlas.ops.casting import conjugate, converted
from opatlas.ops.full import full, ones_like, zeros_like
from opatlas.ops.primitives import add_rows, numbered, take_rows
from opatlas.ops.where import where
from opatlas.values.dtypes import INT64, cast
from opatlas.values.shapes import same_spec
from opatlas.values.sums import accumulator, sum_rows

COMBINE = {"mul": np.multiply, "amin": np.minimum, "amax": np.maximum}


def _x_vjp(g: Tensor, x: Tensor, at: Tensor, values: Tensor, how: str, keeps: bool) -> Tensor:
    if how == "assign" or not keeps:
        return combine(g, at, zeros_like(values), "assign", False)
    if how == "mul":
        return g * conjugate(combine(ones_like(x), at, values, how, True))
    return g if how == "add" else _among_winners(g, x, at, values, how, keeps)[0]


def _values_vjp(g: Tensor, x: Tensor, at: Tensor, values: Tensor, how: str, keeps: bool) -> Tensor:
    if how == "assign" and values.size:  # write the values' numbers, to see which ones are left
        last = combine(full(x.sizes[:1], -1, INT64), at, numbered(at.sizes), how, keeps)
        return add_rows(g, last, at.sizes)
    if how == "mul":  # the product of all the others, since dividing by a value fails at 0
        before, after = (chain(values, zeros_like(values), at, step, 1) for step in (1, -1))
        return take_rows(g * conjugate(x) if keeps else g, at) * conjugate(before * after)
    return _among_winners(g, x, at, values, how, keeps)[1] if how in COMBINE else take_rows(g, at)


@primitive(shape=same_spec, vjp={"x": _x_vjp, "values": _values_vjp})
def combine(x: Data, at: Index, values: Data, how: str, keeps: bool) -> np.ndarray:
    """Write values[k] to the row x[at[k]]. If it `keeps` what was there, that is combined too."""
    if not values.size:  # x may have more rows than could be marked
        return x
    wide = x.dtype if how == "assign" else accumulator(x.dtype)
    if how == "add":
        out, untouched = sum_rows(cast(values, wide), at, len(x)), np.ones(len(x), bool)
        untouched[at] = False
        out = cast(out + cast(x, wide) if keeps else out, x.dtype)
        kept = np.flatnonzero(untouched)
        out[kept] = x[kept]
        return out
    out = x.astype(wide)
    if how == "assign" or not keeps:
        out[at] = 1 if how == "mul" else values  # NumPy writes in order, so the last one stays
    if how in COMBINE:
        COMBINE[how].at(out, at, cast(values, wide))
    return cast(out, x.dtype)


def _among_winners(g: Tensor, x: Tensor, at: Tensor, values: Tensor, *how: Any) -> list[Tensor]:
    """Those that equal the result share its gradient evenly. A NaN beats every number."""
    out = combine(x, at, values, *how)
    pairs: Any = [(x, out), (values, take_rows(out, at))]
    old, new = ((term == result) | (term != term) for term, result in pairs)
    share = g / combine(converted(old, INT64), at, converted(new, INT64), "add", how[1])
    return [where(old, share, 0), where(new, take_rows(share, at), 0)]


def _b_vjp(g: Tensor, a: Tensor, b: Tensor, at: Tensor, step: int, start: int) -> Tensor:
    return chain(conjugate(a), g, at, -step, 0)  # the same chain, run the other way


@primitive(
    shape=same_spec, vjp={"a": lambda g, *args, out: _b_vjp(g, *args) * conjugate(out), "b": _b_vjp}
)
def chain(a: Data, b: Data, at: Index, step: int, start: int) -> np.ndarray:
    """The first write to a place gets `start`, and each passes a * out + b on to the next."""
    order = np.argsort(at, kind="stable")[::step]
    a, out, at, reach = np.roll(a[order], 1), np.roll(b[order], 1), at[order], 1
    out[np.diff(at, prepend=-1) != 0] = start
    while (j := np.flatnonzero(at[reach:] == at[:-reach])).size:  # twice as far back each time
        k, reach = j + reach, 2 * reach
        out[k], a[k] = out[k] + a[k] * out[j], a[k] * a[j]
    return out[np.argsort(order)]
