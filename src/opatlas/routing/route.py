"""A route: for each element of a result, the elements of the arguments that it is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.state import guarded
from opatlas.core.int_array import IntArray
from opatlas.routing.call import Call
from opatlas.routing.masks import leave_out_masks
from opatlas.routing.ports import Port, count, flatten, port_of
from opatlas.routing.probes import Prober, Refusal, ShapeChanges
from opatlas.routing.terms import Terms
from opatlas.values.messages import brief


class NoRoute(ValueError):
    """No one route holds for all values."""


class Kink(NamedTuple):
    """The slopes on the two sides of a place that has no one slope. At a jump both are NaN."""

    falling: float
    rising: float
    rival: int | None = None  # in a tie, an equal input


@dataclass(frozen=True, repr=False, eq=False)
class Route:
    """Which element went where. Get one from :func:`route` or :func:`slopes`."""

    inputs: list[Port]
    outputs: list[Port]
    edge_sources: np.ndarray  # element numbers; all that belongs to an edge is in order of target
    edge_targets: np.ndarray
    indices: Sequence[Port] = ()  # the integer arrays that steered it, to be drawn
    edge_weights: np.ndarray | None = None  # None if all are 1
    offsets: np.ndarray | None = None  # the constant added to each output; None if all are 0
    edge_partners: np.ndarray | None = None  # in a product, the element that multiplies each source
    # A route that holds only at the inputs' own values has these too.
    edge_errors: np.ndarray | None = None  # how far off each weight may be
    kinks: Mapping[tuple[int, int], Kink] | None = None  # by source and target; the weight is NaN
    remarks: Sequence[str] = ()

    def sources(self, output_index: Any) -> list[tuple[int, tuple[Any, ...]]]:
        """The elements that make up one output element, as (argument position, index).

        A constant has none. Where the result or an argument is a list or a dict of arrays, an index
        starts with the position or the key, just as in ``out[1][0, 2]``.
        """
        numbers = self.arriving(self._target(output_index, "sources"))
        found = [(port_of(self.inputs, number), number) for number in numbers]
        return [(port.position, port.path + port.index(number)) for port, number in found]

    def weights(self, output_index: Any) -> list[Any]:
        """What each of :meth:`sources` is multiplied by. A copy has the weight 1.

        >>> oa.route(np.diff, np.zeros(3)).weights(0)
        [-1.0, 1.0]
        """
        return self.weights_of(self.edges_to(self._target(output_index, "weights")))

    def edges_to(self, target: int) -> slice:
        return slice(*np.searchsorted(self.edge_targets, [target, target + 1]))

    def arriving(self, target: int) -> list[int]:
        return self.edge_sources[self.edges_to(target)].tolist()

    def weights_of(self, edges: Any) -> list[Any]:
        if self.edge_weights is None:
            return [1.0] * len(self.edge_sources[edges])
        return self.edge_weights[edges].tolist()

    def _target(self, output_index: Any, caller: str) -> int:
        name = f"{caller}: output_index"
        is_keyed = _has_keys(output_index)
        index = tuple(output_index if is_keyed else IntArray(output_index, name=name))
        for port in self.outputs:
            shape, depth = port.values.shape, len(port.path)
            is_here = all(isinstance(b, type(a)) and a == b for a, b in zip(index, port.path))
            if is_here and len(index) == depth + len(shape) and not _has_keys(index[depth:]):
                inside = IntArray(index[depth:], name=name)
                if all(-n <= i < n for i, n in zip(inside, shape)):
                    return port.number(tuple(i % n for i, n in zip(inside, shape)))
        raise IndexError(f"{name} must be within {_shapes(self.outputs)}, got {brief(index)}")

    def __repr__(self) -> str:
        return f"<Route from {_shapes(self.inputs)} to {_shapes(self.outputs)}>"


def _has_keys(index: Any) -> bool:
    return isinstance(index, tuple | list) and any(isinstance(part, str) for part in index[:64])


def _shapes(ports: list[Port]) -> str:
    return ", ".join(f"{port.name} {port.values.shape}" for port in ports[:8]) or "nothing"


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
        none = np.empty(0, int)
        terms = Terms(none, none, none, flatten(outputs))
    elif call.operator and call.operator.origins:
        terms = _declared_terms(call, call.apply(call.operator.origins, call.args), outputs)
    else:
        prober = Prober(call, outputs)
        terms, outputs = prober.find_terms(), prober.outputs
    if not outputs and not call.operator:
        rule = "must return an array, or write to one of its arguments"
        raise TypeError(f"{call.caller}: f {rule}, but its out has none")
    weights = None if (terms.weights == 1).all() else terms.weights
    offsets = terms.constants if terms.constants[terms.targets].any() else None
    return Route(call.inputs, outputs, terms.sources, terms.targets, call.indices, weights, offsets)


def _declared_terms(call: Call, origins: Any, outputs: list[Port]) -> Terms:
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
    return Terms(sources, targets, np.ones(len(sources)), np.zeros(len(numbers)))
