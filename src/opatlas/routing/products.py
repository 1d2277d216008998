"""Finding the terms of a product, such as a·p + b·r, by experiment.

With one element set to 1 and the rest of its array to 0, the function is linear in the other
arrays. Ones there show each term's weight, and numbered elements show its second factor.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opatlas.routing.ports import Port
from opatlas.routing.route import NO_PARTNER, Edges, Refusal, Route, edges, rounded_within, route_of
from opatlas.routing.sampling import Sampler

MAX_PAIRED = 5_000  # calls, for elements that meet several others in one output
ULPS = 64


def product_route(f: Sampler) -> Route | None:
    """The route, if each term is an element, or the product of two from different arrays."""
    if len(f.call.inputs) < 2 or not f.point.size:
        return None
    try:
        route = _Reader(f).read()
    except Refusal:
        return None
    return route if np.any(route.edge_partners != NO_PARTNER) else None


class _Reader:
    def __init__(self, f: Sampler) -> None:
        self.f, self.size = f, f.point.size
        self.rng = np.random.default_rng(0)
        self.constants = f(np.zeros(self.size))
        self.is_live = np.isfinite(self.constants)  # under a mask of -inf nothing arrives
        self.calls_left = MAX_PAIRED

    def read(self) -> Route:
        ports = self.f.call.inputs
        for port in ports:
            self._require_straight(port)
        found = [part for port in ports for part in self._edges_of(port)]
        route = route_of(ports, self.f.outputs, found, offsets=self.constants)
        trials = [self.rng.normal(size=self.size) * scale for scale in (0.01, 1, 1, 100)]
        trials += [-trial for trial in trials]
        for elements in [*trials, np.nan_to_num(self.f.point, posinf=0, neginf=0)]:
            # A product is an edge from each of its factors, so each edge counts for half.
            factors = np.append(elements / 2, 1)[route.edge_partners]
            terms = route.edge_weights * elements[route.edge_sources] * factors
            gaps = np.abs(self._response(elements) - route.total(terms))
            if not (gaps <= self._doubt(route.total(abs(terms)))).all():
                raise Refusal
        return route

    def _response(self, elements: np.ndarray) -> np.ndarray:
        got = self.f(elements)
        if not np.array_equal(got[~self.is_live], self.constants[~self.is_live]):
            raise Refusal
        response = np.where(self.is_live, got - self.constants, 0)
        if not np.isfinite(response).all():
            raise Refusal
        return response

    def _doubt(self, *responses: np.ndarray) -> np.ndarray:
        """A transform such as the FFT spreads the rounding of its largest output over all."""
        largest = max(np.abs(response).max(initial=0) for response in responses)
        return self.f.eps * (ULPS * largest + 4 * np.where(self.is_live, abs(self.constants), 0))

    def _require_straight(self, port: Port) -> None:
        """A few calls turn most functions away, before thousands are spent on them."""
        base, step = self.rng.normal(size=self.size), np.zeros(self.size)
        step[port.numbers] = 3 * self.rng.normal(size=port.values.size)
        back, here, ahead = (self._response(base + k * step) for k in (-1, 0, 1))
        if (np.abs(back - 2 * here + ahead) > 4 * self._doubt(back, here, ahead)).any():
            raise Refusal

    def _edges_of(self, port: Port) -> Iterator[Edges]:
        """The terms that start with an element of this array. Their partners are in later ones."""
        numbers = np.arange(self.size)
        is_later = numbers >= port.numbers.stop
        values = 1.0, numbers, self.rng.uniform(1, 2, self.size)
        probes = [np.where(is_later, value, 0.0) for value in values]
        baselines = [self._response(probe) for probe in probes]
        for source in range(port.start, port.numbers.stop):
            alone = self._response(self.f.only(source))
            yield edges(source, rounded_within(alone, self._doubt(alone)), edge_partners=NO_PARTNER)
            if is_later.any():
                yield from self._products(source, alone, probes, baselines)

    def _products(
        self, source: int, alone: np.ndarray, probes: list[np.ndarray], baselines: list[np.ndarray]
    ) -> Iterator[Edges]:
        def joint(probe: np.ndarray, baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """What the source and the probe add only together, and the doubt in that."""
            both = self._response(probe + self.f.only(source))
            return both - baseline - alone, self._doubt(both, baseline, alone)

        by_ones, (by_numbers, _), (by_chance, doubt) = map(joint, probes, baselines)
        weights = rounded_within(*by_ones)
        partners = np.nan_to_num(np.rint(by_numbers / weights)).clip(0, self.size - 1).astype(int)
        if (np.abs(by_chance - weights * probes[-1][partners]) <= 4 * doubt).all():
            yield from _from_both(source, partners, weights)
            return
        later = np.flatnonzero(probes[0]).tolist()
        self.calls_left -= 2 * len(later)
        if self.calls_left < 0:
            raise Refusal
        for partner in later:
            probe = self.f.only(partner)
            weights = rounded_within(*joint(probe, self._response(probe)))
            yield from _from_both(source, partner, weights)


def _from_both(first: Any, second: Any, weights: np.ndarray) -> list[Edges]:
    return [edges(a, weights, edge_partners=b) for a, b in [(first, second), (second, first)]]
