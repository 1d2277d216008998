"""A route: for each element of a result, the elements of the arguments that it is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opatlas.core.int_array import IntArray
from opatlas.routing.ports import Port, count, port_of, spell_shapes
from opatlas.stored import storable
from opatlas.values.messages import brief

NO_PARTNER = -1  # in a product, the second factor of a term that has only one
IS_RANDOM = "the same values give another result each time; fix its random numbers"
Edges = dict[str, np.ndarray]  # some of a route's edges, under the names of its fields


class Refusal(Exception):
    """The function has no route of the kind that was looked for. The message is the evidence."""


@storable
class Kink(NamedTuple):
    """The slopes on the two sides of a place that has no one slope. At a jump both are NaN."""

    falling: float
    rising: float
    rival: int | None = None  # in a tie, an equal input


@storable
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

    def total(self, terms: np.ndarray) -> np.ndarray:
        """For each output, the sum of one term for each of its edges."""
        if terms.dtype.kind == "c":
            return self.total(terms.real) + 1j * self.total(terms.imag)
        return np.bincount(self.edge_targets, terms, minlength=count(self.outputs))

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
    return spell_shapes(ports) or "nothing"


def edges(sources: Any, weights: np.ndarray, **more: Any) -> Edges:
    """An edge to each output whose weight is not 0. Each argument is one for all, or one each."""
    targets = np.flatnonzero(weights)
    given = {"edge_sources": sources, "edge_weights": weights, **more}
    kept = {name: np.broadcast_to(value, weights.shape)[targets] for name, value in given.items()}
    return kept | {"edge_targets": targets}


def route_of(inputs: list[Port], outputs: list[Port], found: list[Edges], **rest: Any) -> Route:
    """The route that has all these edges."""
    joined = {name: np.concatenate([part[name] for part in found]) for name in found[0]}
    keys = ("edge_partners", "edge_sources", "edge_targets")  # the last decides first
    order = np.lexsort([joined[name] for name in keys if name in joined])
    ordered: dict[str, Any] = {name: column[order] for name, column in joined.items()}
    return Route(inputs, outputs, **ordered, **rest)


def rounded_within(weights: np.ndarray, doubt: np.ndarray | float) -> np.ndarray:
    """Take a weight for a round number if it is one as nearly as it could be measured."""
    rounded = np.round(weights * 16) / 16
    return np.where(np.abs(weights - rounded) <= doubt, rounded, weights)
