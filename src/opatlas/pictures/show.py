"""The functions that users call to get a picture."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from opatlas.calls.marked import Marked, unmarked
from opatlas.core.int_array import IntArray
from opatlas.core.registry import entry_of
from opatlas.pictures.chain import draw_chain
from opatlas.pictures.difference import draw_routes
from opatlas.pictures.lanes import draw_lanes
from opatlas.pictures.picture import Picture, viewable
from opatlas.pictures.routes import draw_backward, draw_forward
from opatlas.pictures.selection import draw_selection
from opatlas.routing.call import Call
from opatlas.routing.fixed import fixed_route
from opatlas.routing.ports import elements_of
from opatlas.routing.route import Route
from opatlas.routing.slopes import route_to_draw
from opatlas.routing.steering import find_steering
from opatlas.values.messages import brief, describe

Function = Callable[..., Any]
MAX_STEPS = 12


def show(f: Function, /, *args: Any, **kwargs: Any) -> Picture:
    """Draw where ``f(*args, **kwargs)`` puts each element.

    What has a :func:`route` is drawn with letters, and so is a product of two arrays. Any other
    function is drawn with its numbers, from its :func:`slopes` at these values.

    >>> oa.show(oa.tile, np.zeros((2, 3)), [2, 3])
    <Picture: tile(x, [2, 3]): x (2, 3) to out (4, 9)>
    """
    return _draw(f, args, kwargs, backward=False)


def show_grad(f: Function, /, *args: Any, **kwargs: Any) -> Picture:
    """Draw the backward pass on the same layout, for an output gradient g of 1, 2, 3, ...

    It is worked out from the route, so it shows the true gradient, whatever ``f``'s own is.

    >>> oa.show_grad(np.roll, np.zeros(3), 1)
    <Picture: the gradient of roll(a, 1): a (3,) to out (3,)>
    """
    return _draw(f, args, kwargs, backward=True)


def _draw(f: Function, args: tuple[Any, ...], kwargs: dict[str, Any], backward: bool) -> Picture:
    if (entry := entry_of(unmarked(f))) and entry.lanes:
        f(*args, **kwargs)  # it refuses what is invalid
        return draw_lanes(entry.lanes(*args, **kwargs), entry.name, backward)
    call = Call("show_grad" if backward else "show", f, args, kwargs)
    route = route_to_draw(call)
    equation = call.operator and call.operator.equation
    notes = [equation(*args, **kwargs) if callable(equation) else equation] if equation else []
    if call.operator and call.operator.selects:
        matrix = route.outputs[0].values
        matrix = matrix.reshape(math.prod(matrix.shape[:-1]), matrix.shape[-1])
        return draw_selection(matrix, call.operator.name, call.spelled(), notes, backward)
    draw = draw_backward if backward else draw_forward
    notes = _unfollowed(call) if backward else notes + _unfollowed(call)
    return viewable(partial(draw, route, find_steering(call, route), call.spelled(), notes))


def _named(functions: Any, name: str, least: int) -> list[tuple[str, Function]]:
    listed = functions.values() if isinstance(functions, Mapping) else functions
    if not isinstance(functions, Mapping | list | tuple) or not all(map(callable, listed)):
        raise TypeError(f"{name} must be a list or a dict of functions, got {describe(functions)}")
    if not least <= len(functions) <= MAX_STEPS:
        rule = f"must be from {least} to the limit of {MAX_STEPS}"
        raise ValueError(f"{name} {rule}, got {len(functions)}")
    if isinstance(functions, Mapping):
        return [(str(label), f) for label, f in functions.items()]
    names = [getattr(f, "__name__", "<lambda>") for f in functions]
    return [
        (n.replace("<lambda>", f"f{k}"), f) for k, (n, f) in enumerate(zip(names, functions), 1)
    ]


def _remarks(names: list[str], calls: list[Call]) -> list[str]:
    """What each function ran on, and what of the arguments the picture does not cover."""
    libraries = [call.library for call in calls]
    if not calls[0].inputs and not any(isinstance(call.f, Marked) for call in calls):
        return _unfollowed(calls[0])
    if len(set(libraries)) == 1:
        ran = f"{'Both' if len(calls) == 2 else 'All'} ran on {libraries[0]}."
    else:
        ran = ", ".join(f"{name} ran on {library}" for name, library in zip(names, libraries)) + "."
    return [ran, *_unfollowed(calls[0])]


def _unfollowed(call: Call) -> list[str]:
    names = ", ".join(dict.fromkeys(call.hidden))
    return [f"The arrays inside {names} are not followed, and count as constants."] if names else []


def show_difference(
    functions: Sequence[Function] | Mapping[str, Function], /, *args: Any, **kwargs: Any
) -> Picture:
    """Draw functions' results for the same arguments side by side; for two, mark what differs.

    An element differs if it comes from elsewhere, with another weight, or has another value on
    your own arguments. Mark each function with :func:`using` to give it its own library's arrays.
    ``functions`` is a list of from 2 to 12, or a dict from their labels to them.

    >>> oa.show_difference([np.tile, np.repeat], np.zeros(3), 2)
    <Picture: tile (6,) beside repeat (6,). 4 of 6 elements differ (marked ×). Both ran on NumPy.>
    """
    name = "show_difference: functions"
    named = _named(functions, name, least=2)
    calls = [Call("show_difference", f, args, kwargs) for _, f in named]
    routes = list(map(fixed_route, calls))
    first, *others = (elements_of(route.inputs) for route in routes)
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        rule = "must all take the same arguments as data"
        raise ValueError(f"{name} {rule}, but they do not; pass the data as floating-point arrays")
    labels = [label for label, _ in named]
    return viewable(partial(draw_routes, routes, labels, _remarks(labels, calls)))


def show_steps(
    steps: Sequence[Function] | Mapping[str, Function], x: Any, follow: Any = None
) -> Picture:
    """Draw ``x`` after each of ``steps``, with the element at index ``follow`` marked throughout.

    ``steps`` is a list of functions of one array, or a dict from their labels to them.

    >>> oa.show_steps([np.transpose, np.ravel], np.zeros((2, 3)), follow=(0, 1))
    <Picture: x (2, 3) through transpose, then ravel>
    """
    name = "show_steps: steps"
    named = _named(steps, name, least=1)

    # After each number of steps, an array that the next can take.
    results: list[Any] = [None] * (len(named) + 1)

    def through(count: int, x: Any) -> Any:
        results[count] = reduce(lambda value, step: step[1](value), named[:count], x)
        return results[count]

    calls = [Call("show_steps", partial(through, k), (x,), {}) for k in range(len(named) + 1)]
    routes = list(map(fixed_route, calls))
    if any(sum(not port.is_update for port in route.outputs) != 1 for route in routes):
        raise ValueError(f"{name} must each return one array, got several from one of them")
    if len(routes[0].inputs) != 1:
        raise TypeError(f"show_steps: x must be one array, got {describe(x)}")
    if follow is not None:
        follow = IntArray(follow, name="show_steps: follow")
        shape = routes[0].inputs[0].values.shape
        if len(follow) != len(shape) or not all(-n <= i < n for i, n in zip(follow, shape)):
            rule = f"must be an index of {shape}"
            raise IndexError(f"show_steps: follow {rule}, got {brief([*follow])}")
        follow = tuple(i % n for i, n in zip(follow, shape))
    hops = [_hop(step, results[k]) for k, (_, step) in enumerate(named)]
    return viewable(partial(draw_chain, routes, hops, [label for label, _ in named], follow))


def _hop(step: Function, x: Any) -> Route | None:
    """One step's own route. It has none if it is linear only on what the steps before it give."""
    try:
        return fixed_route(Call("show_steps", lambda x: step(x), (x,), {}))
    except (ValueError, TypeError):
        return None
