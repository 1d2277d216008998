"""A route: for each element of a result, the elements of the arguments that it is made of."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opatlas.core.int_array import IntArray
from opatlas.routing.call import Call, Port, count, flatten
from opatlas.routing.probes import Edges, find_edges
from opatlas.values.messages import brief


@dataclass(frozen=True, repr=False, eq=False)
class Route:
    """Which element went where. Get one from :func:`route`."""

    inputs: list[Port]
    outputs: list[Port]
    edge_sources: np.ndarray  # element numbers; both are in order of target
    edge_targets: np.ndarray
    indices: Sequence[Port] = ()  # the integer arrays that steered it, to be drawn

    def sources(self, output_index: Any) -> list[tuple[int, tuple[int, ...]]]:
        """The elements that make up one output element, as (argument position, index).

        A constant has none. Where the result or an argument is a list of arrays, an index starts
        with the position in that list, just as in ``out[1][0, 2]``.
        """
        index = tuple(IntArray(output_index, name="sources: output_index"))
        for port in self.outputs:
            shape, depth = port.values.shape, len(port.path)
            inside = index[depth:]
            fits = len(inside) == len(shape) and all(-n <= i < n for i, n in zip(inside, shape))
            if fits and index[:depth] == port.path:
                numbers = self.arriving(port.number(tuple(i % n for i, n in zip(inside, shape))))
                found = [(port_of(self.inputs, number), number) for number in numbers]
                return [(p.position, p.path + p.index(number)) for p, number in found]
        raise IndexError(
            f"sources: output_index must be within {_shapes(self.outputs)}, got {brief(index)}"
        )

    def arriving(self, target: int) -> list[int]:
        first, last = np.searchsorted(self.edge_targets, [target, target + 1])
        return self.edge_sources[first:last].tolist()

    def __repr__(self) -> str:
        return f"<Route from {_shapes(self.inputs)} to {_shapes(self.outputs)}>"


def _shapes(ports: list[Port]) -> str:
    return ", ".join(f"{port.name} {port.values.shape}" for port in ports[:8]) or "nothing"


def port_of(ports: list[Port], number: int) -> Port:
    return ports[bisect_right(ports, number, key=lambda port: port.start) - 1]


def route(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Route:
    """Find where ``f(*args, **kwargs)`` takes each element of its result from.

    ``f`` is an operator, or any function of NumPy, PyTorch, JAX, Paddle or opatlas arrays that
    only copies, drops and adds elements, or fills in constants. Its floating-point arrays are
    followed, and other arguments pass through. It is called many times, with other values.

    >>> oa.route(oa.tile, np.zeros((2, 3)), [2, 2]).sources((3, 4))
    [(0, (1, 1))]
    """
    return route_call(Call("route", f, args, kwargs))


def route_call(call: Call) -> Route:
    outputs = call.run()
    if not count(call.inputs):
        edges = np.empty(0, int), np.empty(0, int)
    elif call.operator and call.operator.origins:
        edges = _declared_edges(call, call.apply(call.operator.origins, call.args), outputs)
    else:
        edges = find_edges(call, outputs)
    return Route(call.inputs, outputs, *edges, call.indices)


def _declared_edges(call: Call, origins: Any, outputs: list[Port]) -> Edges:
    """What an operator says of its own route, once its result bears that out."""
    parts = origins if isinstance(origins, list) else [origins]
    numbers = np.concatenate([np.empty(0, int), *(np.ravel(part) for part in parts)])
    targets = np.flatnonzero(numbers >= 0)
    sources = numbers[targets]
    is_in_range = len(numbers) == count(outputs) and sources.max(initial=0) < count(call.inputs)
    if not is_in_range or not np.array_equal(
        flatten(call.inputs)[sources], flatten(outputs)[targets], equal_nan=True
    ):
        rule = "must number the element that each one of its result copies"
        raise ValueError(f"{call.caller}: the origins that f declares {rule}, but they do not")
    return sources, targets
