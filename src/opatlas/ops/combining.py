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
from opatlas.values.shapes import Spec, same_spec
from opatlas.values.sums import accumulator, sum_rows

COMBINE = {"mul": np.multiply, "amin": np.minimum, "amax": np.maximum}


def last_writes(g: Tensor, at: Tensor) -> Tensor:
    """The rows of g, each for the write that was left there. Writing their numbers shows which."""
    last = combine(full(g.sizes[:1], -1, INT64), at, numbered(at.sizes), "assign", False)
    return add_rows(g, last, at.sizes)


def _x_vjp(g: Tensor, x: Tensor, at: Tensor, values: Tensor, how: str, keeps: bool) -> Tensor:
    if how == "assign" or not keeps:
        return combine(g, at, zeros_like(values), "assign", False)
    if how == "mul":
        return g * conjugate(combine(ones_like(x), at, values, how, True))
    return g if how == "add" else _among_winners(g, x, at, values, how, keeps)[0]


def _values_vjp(g: Tensor, x: Tensor, at: Tensor, values: Tensor, how: str, keeps: bool) -> Tensor:
    if how == "assign":
        return last_writes(g, at)
    if how == "mul":  # the product of all the others, since dividing by a value fails at 0
        before, after = neighbours(at)
        others = _product_along(values, before, after) * _product_along(values, after, before)
        return take_rows(g * conjugate(x) if keeps else g, at) * conjugate(others)
    return take_rows(g, at) if how == "add" else _among_winners(g, x, at, values, how, keeps)[1]


@primitive(shape=same_spec, vjp={"x": _x_vjp, "values": _values_vjp})
def combine(x: Data, at: Index, values: Data, how: str, keeps: bool) -> np.ndarray:
    """Write values[k] to x[at[k]]. If x `keeps` a say, what was there is combined with them."""
    out = x.copy() if how == "assign" else x.astype(accumulator(x.dtype))
    if how == "assign" or not keeps:  # NumPy writes in order, so the last of several stays
        out[at] = {"add": 0, "mul": 1}.get(how, values)
    if how == "add":
        out[at] += sum_rows(cast(values, out.dtype), at, len(x))[at]
    elif how != "assign":
        COMBINE[how].at(out, at, cast(values, out.dtype))
    return cast(out, x.dtype)


def _among_winners(g: Tensor, x: Tensor, at: Tensor, values: Tensor, *how: Any) -> list[Tensor]:
    """Those that equal the result share its gradient evenly. A NaN beats every number."""
    out = combine(x, at, values, *how)
    pairs: Any = [(x, out), (values, take_rows(out, at))]
    old, new = ((term == result) | (term != term) for term, result in pairs)
    share = g / combine(converted(old, INT64), at, converted(new, INT64), "add", how[1])
    return [where(old, share, 0), where(new, take_rows(share, at), 0)]


@primitive(shape=lambda at: [Spec(at.shape, INT64)] * 2)
def neighbours(at: Index) -> list[np.ndarray]:
    """For each write, the one before it and the one after it at the same place, or -1."""
    order = np.argsort(at, kind="stable")
    pairs = np.flatnonzero(np.diff(at[order]) == 0)
    before, after = np.full((2, len(at)), -1, INT64)
    before[order[pairs + 1]], after[order[pairs]] = order[pairs], order[pairs + 1]
    return [before, after]


def _product_along(values: Tensor, back: Tensor, on: Tensor) -> Tensor:
    return chain(take_rows(values, back), converted(back < 0, values.dtype), back, on)


def _b_vjp(g: Tensor, a: Tensor, b: Tensor, back: Tensor, on: Tensor) -> Tensor:
    return chain(conjugate(take_rows(a, on)), g, on, back)


def _a_vjp(g: Tensor, a: Tensor, b: Tensor, back: Tensor, on: Tensor, out: Tensor) -> Tensor:
    return _b_vjp(g, a, b, back, on) * conjugate(take_rows(out, back))


@primitive(shape=same_spec, vjp={"a": _a_vjp, "b": _b_vjp})
def chain(a: Data, b: Data, back: Index, on: Index) -> np.ndarray:
    """out[k] = a[k] * out[back[k]] + b[k]. Its gradient is the same chain, run the other way."""
    a, out, back = a.copy(), b.copy(), back.copy()
    while (k := np.flatnonzero(back >= 0)).size:  # each round reaches twice as far back
        j = back[k]
        out[k], a[k], back[k] = out[k] + a[k] * out[j], a[k] * a[j], back[j]
    return out
