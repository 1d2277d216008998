"""Where two routes of the same arguments differ."""

import numpy as np

from opatlas.calls.compare import differ
from opatlas.routing.ports import Port, elements_of, rounding_of
from opatlas.routing.route import Route
from opatlas.values.dtypes import INEXACT

Beside = tuple[Port, Port, np.ndarray | None]  # two results and, if they are alike, the differences
WEIGHT_ULPS = 4  # two ways to apply one weight may round it differently


def differences(first: Route, second: Route, names: list[str]) -> tuple[list[Beside], list[str]]:
    """Each result beside its counterpart, and the verdict in sentences."""
    mine, theirs = ({port.path: port for port in route.outputs} for route in (first, second))
    lone = [
        (name, port)
        for name, ports, others in [(names[0], mine, theirs), (names[1], theirs, mine)]
        for path, port in ports.items()
        if path not in others
    ]
    if not all(port.is_update for _, port in lone):
        listed = [", ".join(port.name for port in route.outputs[:8]) for route in (first, second)]
        return [], [f"The results are nested differently: {listed[0]} against {listed[1]}."]

    pairs: list[Beside] = []
    notes, wrong_count, rounded_count, size = [], 0, 0, 0
    for a, b in [(port, theirs[path]) for path, port in mine.items() if path in theirs]:
        if a.values.shape != b.values.shape:
            notes.append(f"The shapes differ: {a.values.shape} and {b.values.shape}.")
            pairs.append((a, b, None))
            continue
        wrong, rounded = _compare(first, a, second, b)
        pairs.append((a, b, wrong))
        wrong_count, rounded_count = wrong_count + wrong.sum(), rounded_count + rounded.sum()
        size += wrong.size
    tally = f"{wrong_count:,} of {size:,} elements differ"
    if wrong_count:
        tally += " (marked ×)"
    if rounded_count:
        tally += f", apart from the rounding of {rounded_count:,}"
    notes = notes[:1] or [f"{tally}."]
    dtypes = [(a.values.dtype, b.values.dtype) for a, b, _ in pairs]
    notes += [f"The dtypes differ: {a} and {b}." for a, b in dtypes if a != b][:1]
    return pairs, notes + [f"Only {name} writes to {port.path[0]}." for name, port in lone[:4]]


@np.errstate(all="ignore")
def _compare(first: Route, a: Port, second: Route, b: Port) -> tuple[np.ndarray, np.ndarray]:
    """The elements that differ, and those whose values differ only as two sums may."""
    size, eps = a.values.size, rounding_of([a, b])
    keys, weights, offsets = _terms(first, a)
    others, other_weights, other_offsets = _terms(second, b)

    wrong = np.abs(offsets - other_offsets) > WEIGHT_ULPS * eps * np.abs(offsets)
    wrong[np.setxor1d(keys, others) % max(size, 1)] = True
    shared, here, there = np.intersect1d(keys, others, assume_unique=True, return_indices=True)
    gaps = np.abs(weights[here] - other_weights[there])
    wrong[shared[gaps > WEIGHT_ULPS * eps * np.abs(weights[here])] % max(size, 1)] = True

    sources, targets = np.divmod(keys, max(size, 1))
    per_term = np.where(np.abs(weights) == 1, 1, 1 + WEIGHT_ULPS)
    roundings = np.bincount(targets, per_term, size) - (offsets == 0)
    scale = np.bincount(targets, np.abs(elements_of(first.inputs)[sources] * weights), size)
    allowed = roundings.clip(0) * eps * (scale + np.abs(offsets))
    if a.values.dtype not in INEXACT and b.values.dtype not in INEXACT:
        allowed = np.zeros(size)
    unequal = differ(a.values, b.values).ravel()
    distances = np.abs(elements_of([a]) - elements_of([b]))
    is_close = (allowed > 0) & (distances <= allowed) & (scale < np.inf)
    wrong |= unequal & ~is_close
    return wrong.reshape(a.values.shape), unequal & ~wrong


def _terms(route: Route, port: Port) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A key and a weight for each term of one result, and the constant added to each element."""
    size = port.values.size
    edges = slice(*np.searchsorted(route.edge_targets, [port.start, port.start + size]))
    targets = route.edge_targets[edges] - port.start
    weights = np.ones(len(targets)) if route.edge_weights is None else route.edge_weights[edges]
    offsets = np.zeros(size, weights.dtype if route.offsets is None else route.offsets.dtype)
    if route.offsets is not None:  # a constant on its own is compared by its value
        offsets[targets] = route.offsets[port.numbers][targets]
    return route.edge_sources[edges] * size + targets, weights, offsets
