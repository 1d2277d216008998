"""The route of a function that has one for all values."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from opatlas.calls.arguments import apply
from opatlas.calls.state import guarded
from opatlas.routing.call import Call
from opatlas.routing.masks import leave_out_masks
from opatlas.routing.ports import Port, count, elements_of
from opatlas.routing.probes import Prober, ShapeChanges
from opatlas.routing.route import Refusal, Route


class NoRoute(ValueError):
    """No one route holds for all values."""


def route(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Route:
    """Find where ``f(*args, **kwargs)`` takes each element of its result from.

    ``f`` is an operator, or any function of NumPy, PyTorch, JAX, Paddle or opatlas arrays that is
    linear apart from constants: it copies, drops and adds elements, and multiplies them by fixed
    weights. Its floating-point arrays are followed, or its integer ones if it has no others, and
    other arguments pass through. An argument that it writes to counts as a result. It is called
    many times, with other values.

    >>> oa.route(oa.tile, np.zeros((2, 3)), [2, 2]).sources((3, 4))
    [(0, (1, 1))]
    """
    return fixed_route(Call("route", f, args, kwargs))


def fixed_route(call: Call) -> Route:
    """`route_call`, for a caller that has nothing else to try. Users get plain errors."""
    try:
        return route_call(call)
    except NoRoute as error:
        raise ValueError(*error.args) from error.__cause__


def route_call(call: Call) -> Route:
    """Follow the first of the call's choices of arrays that has a route."""
    return _first_route(call) if call.operator else guarded(_first_route, call)


@np.errstate(all="ignore")
def _first_route(call: Call) -> Route:
    refusal = None
    for paths in call.choices:
        call.follow(paths)
        outputs = call.run()
        try:
            found = _route(call, outputs)
        except Refusal as error:
            if refusal is None and leave_out_masks(call):
                return _first_route(call)
            refusal = refusal or error
            continue
        # Having failed as data, the rest must really be indices or a shape, and not weights.
        only_moves = found.edge_weights is None and found.offsets is None
        if refusal is None or (only_moves if paths else isinstance(refusal, ShapeChanges)):
            return found
    rule = "must only move elements and add them, with fixed weights"
    assert refusal
    raise NoRoute(f"{call.caller}: f {rule}, but {refusal}") from refusal.__cause__


def _route(call: Call, outputs: list[Port]) -> Route:
    if not count(call.inputs):
        found = Route(call.inputs, outputs, np.empty(0, int), np.empty(0, int))
    elif call.operator and call.operator.origins:
        found = _declared(call, apply(call.operator.origins, call.keywords, *call.args), outputs)
    else:
        found = Prober(call, outputs).find_route()
    if not found.outputs and not call.operator:
        rule = "must return an array, or write to one of its arguments"
        raise TypeError(f"{call.caller}: f {rule}, but its out has none")
    return replace(found, indices=call.indices)


def _declared(call: Call, origins: Any, outputs: list[Port]) -> Route:
    """What an operator says of its own route, once its result bears that out."""
    parts = origins if isinstance(origins, list) else [origins]
    numbers = np.concatenate([np.empty(0, int), *(np.ravel(part) for part in parts)])
    targets = np.flatnonzero(numbers >= 0)
    sources = numbers[targets]
    is_in_range = len(numbers) == count(outputs) and sources.max(initial=0) < count(call.inputs)
    if not is_in_range or not np.array_equal(
        elements_of(call.inputs)[sources], elements_of(outputs)[targets], equal_nan=True
    ):
        rule = "must number the element that each one of its result copies"
        raise ValueError(f"{call.caller}: the origins that f declares {rule}, but they do not")
    return Route(call.inputs, outputs, sources, targets)
