"""The functions that users call to get a picture."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from opatlas.core.int_array import IntArray
from opatlas.core.registry import entry_of
from opatlas.pictures.chain import draw_chain
from opatlas.pictures.difference import draw_routes
from opatlas.pictures.lanes import draw_lanes
from opatlas.pictures.picture import Picture
from opatlas.pictures.routes import draw_backward, draw_forward
from opatlas.pictures.selection import draw_selection
from opatlas.routing.call import Call
from opatlas.routing.route import Route, route_call
from opatlas.values.messages import brief, describe

Function = Callable[..., Any]
MAX_STEPS = 12


def show(f: Function, /, *args: Any, **kwargs: Any) -> Picture:
    """Draw where ``f(*args, **kwargs)`` puts each element. ``f`` is as for :func:`route`.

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
    if (entry := entry_of(f)) and entry.lanes:
        f(*args, **kwargs)  # it refuses what is invalid
        return draw_lanes(entry.lanes(*args, **kwargs), entry.name, backward)
    call = Call("show_grad" if backward else "show", f, args, kwargs)
    route = route_call(call)
    equation = call.operator and call.operator.equation
    notes = [equation(*args, **kwargs) if callable(equation) else equation] if equation else []
    if call.operator and call.operator.selects:
        matrix = route.outputs[0].values
        matrix = matrix.reshape(math.prod(matrix.shape[:-1]), matrix.shape[-1])
        return draw_selection(matrix, call.operator.name, call.spelled(), notes, backward)
    if backward:
        return draw_backward(route, call.spelled())
    return draw_forward(route, call.spelled(), notes)


def _named(functions: Any, name: str) -> list[tuple[str, Function]]:
    listed = functions.values() if isinstance(functions, Mapping) else functions
    if not isinstance(functions, Mapping | list | tuple) or not all(map(callable, listed)):
        raise TypeError(f"{name} must be a list or a dict of functions, got {describe(functions)}")
    if isinstance(functions, Mapping):
        return [(str(label), f) for label, f in functions.items()]
    names = [getattr(f, "__name__", "<lambda>") for f in functions]
    return [
        (n.replace("<lambda>", f"f{k}"), f) for k, (n, f) in enumerate(zip(names, functions), 1)
    ]


def _route_one(caller: str, name: str, f: Function, args: Any, kwargs: dict[str, Any]) -> Route:
    route = route_call(Call(caller, f, args, kwargs))
    if len(route.outputs) != 1:
        raise ValueError(f"{name} must each return one array, got {len(route.outputs)}")
    return route


def show_difference(
    functions: Sequence[Function] | Mapping[str, Function], /, *args: Any, **kwargs: Any
) -> Picture:
    """Draw functions' results for the same arguments side by side; for two, mark what differs.

    ``functions`` is a list of from 2 to 12, or a dict from their labels to them.

    >>> oa.show_difference([np.tile, np.repeat], np.zeros(3), 2)
    <Picture: tile (6,) beside repeat (6,). 4 of 6 elements differ (marked ×).>
    """
    name = "show_difference: functions"
    if not 2 <= len(named := _named(functions, name)) <= MAX_STEPS:
        raise ValueError(f"{name} must be from 2 to the limit of {MAX_STEPS}, got {len(named)}")
    routes = [_route_one("show_difference", name, f, args, kwargs) for _, f in named]
    return draw_routes(routes, [label for label, _ in named])


def show_steps(
    steps: Sequence[Function] | Mapping[str, Function], x: Any, follow: Any = None
) -> Picture:
    """Draw ``x`` after each of ``steps``, with the element at index ``follow`` marked throughout.

    ``steps`` is a list of functions of one array, or a dict from their labels to them.

    >>> oa.show_steps([np.transpose, np.ravel], np.zeros((2, 3)), follow=(0, 1))
    <Picture: x (2, 3) through transpose, then ravel>
    """
    name = "show_steps: steps"
    named = _named(steps, name)
    if not 1 <= len(named) <= MAX_STEPS:
        raise ValueError(f"{name} must be from 1 to the limit of {MAX_STEPS}, got {len(named)}")

    def through(count: int, x: Any) -> Any:
        return reduce(lambda value, step: step[1](value), named[:count], x)

    routes = [
        _route_one("show_steps", name, partial(through, k), (x,), {}) for k in range(len(named) + 1)
    ]
    if len(routes[0].inputs) != 1:
        raise TypeError(f"show_steps: x must be a floating-point array, got {describe(x)}")
    if follow is not None:
        follow, shape = (
            IntArray(follow, name="show_steps: follow"),
            routes[0].inputs[0].values.shape,
        )
        if len(follow) != len(shape) or not all(-n <= i < n for i, n in zip(follow, shape)):
            raise IndexError(
                f"show_steps: follow must be an index of {shape}, got {brief([*follow])}"
            )
        follow = tuple(i % n for i, n in zip(follow, shape))
    return draw_chain(routes, [label for label, _ in named], follow)
