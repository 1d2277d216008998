"""Which entry of an index steered which element: change the entry, and see what goes elsewhere."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from opatlas.calls.compare import differ
from opatlas.routing.call import Call
from opatlas.routing.fixed import route_call
from opatlas.routing.ports import Port, count, elements_of, port_of, shapes_of
from opatlas.routing.route import Route
from opatlas.stored import storable

# Each entry costs a route of its own, so only a small call is studied.
MAX_ENTRIES, MAX_ELEMENTS = 64, 2_000
MAX_CHOICES = 8  # of the values in an index, those that each of its entries is given in turn
CONSTANT = -1  # the source of a target that has none
Edge = tuple[int, int]  # a source and a target


@storable
@dataclass(frozen=True)
class Steering:
    indices: list[Port]
    entries: dict[Edge, list[int]] = field(default_factory=dict)  # by their numbers in `indices`


def find_steering(call: Call, route: Route) -> Steering:
    indices = call.indices if call.operator else call.unfollowed(MAX_ENTRIES)
    if route.edge_partners is not None or route.kinks is not None:  # too dear to find again
        return Steering(indices)
    if count(indices) > MAX_ENTRIES or count(route.inputs) + count(route.outputs) > MAX_ELEMENTS:
        return Steering(call.indices)
    entries: dict[Edge, list[int]] = {}
    study = _steered_by if route.inputs or call.operator else _chosen_by
    for port in indices:
        for entry, edges in enumerate(study(port, call, route), port.start):
            for edge in edges:
                entries.setdefault(edge, []).append(entry)
    return Steering(indices if entries else call.indices, entries)


def _steered_by(port: Port, call: Call, route: Route) -> list[set[Edge]]:
    """The edges that are lost when each entry of an index is changed."""
    edges, lost, sent = _edges(route), [], set()
    for index in np.ndindex(port.values.shape):
        other = next(_routes_with(port, index, call, _neighbours(port, index, call)), route)
        theirs = _edges(other)
        if shapes_of(other.outputs) != shapes_of(route.outputs):  # the entry is a count of copies
            ours, changed = (Counter(source for source, _ in e) for e in (edges, theirs))
            lost.append({edge for edge in edges if ours[edge[0]] != changed[edge[0]]})
            continue
        lost.append(edges - theirs)
        sent |= {source for source, _ in lost[-1]} & {source for source, _ in theirs - edges}
    sent.discard(CONSTANT)
    if not sent:
        return lost
    # This index sends elements. What they land on is lost too, but was not steered by it.
    senders = [port_of(route.inputs, source).numbers for source in sent]
    return [{e for e in edges if any(s.start <= e[0] < s.stop for s in senders)} for edges in lost]


def _chosen_by(port: Port, call: Call, route: Route) -> list[set[Edge]]:
    """Where all is constant, as in table[ids]: the constants that each entry can change."""
    chosen, values = [], elements_of(route.outputs)
    known = np.unique(port.values).tolist()[:MAX_CHOICES]
    for index in np.ndindex(port.values.shape):
        changed = np.zeros(len(values), bool)
        for other in _routes_with(port, index, call, [*_neighbours(port, index, call), *known]):
            if shapes_of(other.outputs) == shapes_of(route.outputs):
                changed |= differ(elements_of(other.outputs), values)
        chosen.append({(CONSTANT, target) for target in np.flatnonzero(changed).tolist()})
    return chosen


def _neighbours(port: Port, index: tuple[int, ...], call: Call) -> list[int]:
    value = port.values[index].item()
    if isinstance(value, bool):
        return [not value]
    # The user's own kernel may not check its bounds, so stay between 0 and a known entry.
    others = [value - 1] if value > 0 else []
    if call.operator or value < max(port.values.max(), 0):
        others.append(value + 1)
    return others


def _routes_with(
    port: Port, index: tuple[int, ...], call: Call, others: list[int]
) -> Iterator[Route]:
    for other in others:
        values = port.values.copy()
        try:
            values[index] = other
            found = route_call(call.with_array(port, values))
        except Exception:  # f may refuse the new value in any way
            continue
        yield found


def _edges(route: Route) -> set[Edge]:
    targets = route.edge_targets.tolist()
    constants = set(range(count(route.outputs))).difference(targets)
    return {*zip(route.edge_sources.tolist(), targets), *((CONSTANT, t) for t in constants)}
