"""The route of any function at one set of values: its weights are the derivatives there."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from opatlas.calls.state import guarded
from opatlas.routing.call import Call
from opatlas.routing.fixed import NoRoute, route_call
from opatlas.routing.gauge import Gauge, Sounding
from opatlas.routing.masks import leave_out_masks
from opatlas.routing.ports import count, elements_of, name_of
from opatlas.routing.products import product_route
from opatlas.routing.route import Kink, Refusal, Route, edges, rounded_within, route_of
from opatlas.routing.sampling import NotReal, Sampler

Kinks = dict[tuple[int, int], Kink]
MAX_ASKED = 300  # outputs, for each of which the library's own backward pass is run


def slopes(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Route:
    """Find the derivatives of ``f(*args, **kwargs)`` at these values, as a :class:`Route`.

    Its ``sources`` are the inputs whose derivative is not zero, and its ``weights`` are those
    derivatives. At a tie or a kink there is no one derivative, and the weight is NaN. ``f`` may be
    any function of real NumPy, PyTorch, JAX, Paddle or opatlas arrays. It is called many times, at
    values close to these.

    >>> found = oa.slopes(lambda x: x.max() ** 2, np.array([1.0, 3.0, 2.0]))
    >>> found.sources(()), found.weights(())
    ([(0, (1,))], [6.0])
    """
    return guarded(_slopes_of, Call("slopes", f, args, kwargs))


@np.errstate(all="ignore")
def _slopes_of(call: Call) -> Route:
    leave_out_masks(call)
    try:
        if not call.choices[0]:
            raise Refusal("it is given no array")
        return _measure(_sampler(call))
    except Refusal as refusal:
        raise _no_slopes(call, refusal) from None


def route_to_draw(call: Call) -> Route:
    """The fixed route if there is one. If not, that of a product, or else the slopes."""
    try:
        return route_call(call)
    except NoRoute:
        pass  # outside the handler, an error of f is not chained to this one
    return guarded(_next_best, call)


@np.errstate(all="ignore")
def _next_best(call: Call) -> Route:
    try:
        f = _sampler(call)
        return product_route(f) or _measure(f)
    except NotReal:  # then they are indices, as in table[ids]
        call.choices = [[]]
        return route_call(call)
    except Refusal as refusal:
        raise _no_slopes(call, refusal) from None


def _no_slopes(call: Call, refusal: Refusal) -> ValueError:
    return ValueError(f"{call.caller}: f must have slopes that can be measured, but {refusal}")


def _sampler(call: Call) -> Sampler:
    """For the first of the call's choices of arrays that can be taken as real numbers."""
    *preferred, last = [paths for paths in call.choices if paths] or [[]]
    for paths in preferred:
        call.follow(paths)
        try:
            return Sampler(call)
        except NotReal:
            continue
    call.follow(last)
    return Sampler(call)


def _measure(f: Sampler) -> Route:
    if not f.outputs:
        raise Refusal("its out has no array")
    gauge, own = Gauge(f, f.point, f.eps), _own_jacobian(f)
    gauge.is_live &= np.isfinite(elements_of(f.outputs))  # the user's dtype may have overflowed
    found = [edges(0, np.empty(0), edge_errors=0.0)]
    kinks: Kinks = {}
    disputed = np.zeros(count(f.outputs), bool)
    for source in np.flatnonzero(np.isfinite(f.point)).tolist():
        sounding, has_none = gauge.along(f.only(source), abs(f.point[source]))
        weights = _tidied(sounding)
        if own is not None:
            theirs = own[:, source]
            agrees = np.abs(theirs - sounding.slope) <= 2 * sounding.error
            disputed |= ~agrees & ~has_none & gauge.is_live
            weights = np.where(agrees & (np.abs(theirs) > sounding.blur / 256), theirs, weights)
        weights[has_none] = np.nan
        for target in np.flatnonzero(has_none).tolist():
            kinks[source, target] = _kink(sounding, target)
        found.append(edges(source, weights, edge_errors=sounding.error))
    route = route_of(f.call.inputs, f.outputs, found, kinks=_with_rivals(kinks, f, gauge))
    _require_no_hidden_tie(route, gauge)
    if disputed.any():
        name = name_of(f.outputs, int(disputed.argmax()))
        remark = f"These are the true slopes. {f.call.library}'s own backward pass gives others"
        return replace(route, remarks=[f"{remark} for {name}."])
    return route


def _tidied(sounding: Sounding) -> np.ndarray:
    weights = rounded_within(sounding.slope, sounding.blur)
    return np.where(np.abs(weights) <= sounding.error, 0, weights)


def _kink(sounding: Sounding, target: int) -> Kink:
    """A side that has not settled is one with a jump, or an upright slope, or no value."""
    falling, rising, bend, blur = (column[target] for column in sounding[1:])
    if not bend <= 1e-3 * abs(rising - falling) + 4 * blur:
        return Kink(np.nan, np.nan)
    doubt = blur + 1e-6 * abs(rising - falling)
    return Kink(*rounded_within(np.array([falling, rising]), doubt).tolist())


def _with_rivals(kinks: Kinks, f: Sampler, gauge: Gauge) -> Kinks:
    """Equal inputs tie if their kink is gone when they move together. Two ReLUs keep theirs."""

    @cache
    def keeps_kink(group: tuple[int, ...]) -> np.ndarray:
        return gauge.along(f.only(*group), abs(gauge.point[group[0]]))[1]

    equals: dict[tuple[int, float], list[int]] = {}
    for source, target in kinks:
        equals.setdefault((target, gauge.point[source]), []).append(source)
    found = dict(kinks)
    for (target, _), group in equals.items():
        if len(group) > 1 and not keeps_kink(tuple(group))[target]:
            for source, rival in zip(group, [*group[1:], group[0]]):
                found[source, target] = kinks[source, target]._replace(rival=rival)
    return found


def _own_jacobian(f: Sampler) -> np.ndarray | None:
    """What the library's backward pass says. It is exact, where a measurement bears it out."""
    if not 0 < count(f.outputs) <= MAX_ASKED or f.call.updated:
        return None
    try:
        return f.call.jacobian(f.point, f.is_wide)
    except Exception:  # a function need not have a backward pass at all
        return None


def _require_no_hidden_tie(route: Route, gauge: Gauge) -> None:
    """The median of three equal numbers moves with no one of them, and yet is no constant."""
    assert route.edge_weights is not None and route.edge_errors is not None
    if len(np.unique(gauge.point)) == gauge.point.size:
        return
    rng = np.random.default_rng(0)
    for _ in range(2):
        direction = gauge.scales * rng.uniform(0.5, 1, gauge.point.size)
        sounding, has_none = gauge.along(direction, 1)
        moves = direction[route.edge_sources]
        terms = route.edge_weights * moves
        expected = route.total(terms)
        doubt = route.total(1e-3 * abs(terms) + route.edge_errors * moves)
        unseen = gauge.noise / gauge.first_step * direction.sum()  # slopes that were taken for 0
        misses = np.abs(sounding.slope - expected) > 4 * (doubt + unseen + sounding.error)
        misses |= has_none & ~np.isnan(expected) & (sounding.gap > 1e-6 * direction.max())
        if misses.any():
            name = name_of(route.outputs, int(misses.argmax()))
            raise Refusal(f"{name} has none at these values, where inputs tie; let them differ")
