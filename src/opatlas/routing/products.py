"""Finding the terms of a product, such as a·p + b·r, by experiment.

With one element set to 1 and the rest of its array to 0, the function is linear in the other
arrays. Ones there show each term's weight, and numbered elements show its second factor.
"""

from collections.abc import Iterator

import numpy as np

from opatlas.routing.ports import Port
from opatlas.routing.route import Route
from opatlas.routing.sampling import Sampler, rounded_within
from opatlas.routing.terms import NO_PARTNER

MAX_PAIRED = 5_000  # calls, for elements that meet several others in one output
ULPS = 64
Found = tuple[int, np.ndarray, np.ndarray, np.ndarray]  # a source; partners, targets and weights


class _NoProduct(Exception):
    pass


def product_route(f: Sampler) -> Route | None:
    """The route, if each term is an element, or the product of two from different arrays."""
    inputs = f.call.inputs
    if len(inputs) < 2 or not f.point.size:
        return None
    try:
        sources, partners, targets, weights, constants = _Reader(f).read()
    except _NoProduct:
        return None
    is_product = partners != NO_PARTNER
    if not is_product.any():
        return None
    # A product is an edge from each of its factors.
    sources, partners = (
        np.append(sources, partners[is_product]),
        np.append(partners, sources[is_product]),
    )
    targets, weights = (np.append(column, column[is_product]) for column in (targets, weights))
    order = np.lexsort((partners, sources, targets))
    return Route(
        inputs,
        f.outputs,
        sources[order],
        targets[order],
        edge_weights=weights[order],
        offsets=constants,
        edge_partners=partners[order],
    )


class _Reader:
    def __init__(self, f: Sampler) -> None:
        self.f, self.size = f, f.point.size
        self.rng = np.random.default_rng(0)
        self.constants = f(np.zeros(self.size))
        self.is_live = np.isfinite(self.constants)  # under a mask of -inf nothing arrives
        self.calls_left = MAX_PAIRED

    def read(self) -> tuple[np.ndarray, ...]:
        """The source, partner, target and weight of each term, and each output's constant."""
        ports = self.f.call.inputs
        for port in ports:
            self._require_straight(port)
        found = [terms for port in ports for terms in self._terms_of(port)]
        sources = np.concatenate([np.full(len(terms[2]), terms[0]) for terms in found])
        partners, targets, weights = map(np.concatenate, [*zip(*found)][1:])
        trials = [self.rng.normal(size=self.size) * scale for scale in (0.01, 1, 1, 100)]
        trials += [-trial for trial in trials]
        for elements in [*trials, np.nan_to_num(self.f.point, posinf=0, neginf=0)]:
            terms = weights * elements[sources] * np.append(elements, 1)[partners]
            total, scale = (
                np.bincount(targets, t, len(self.constants)) for t in (terms, abs(terms))
            )
            if not (np.abs(self._response(elements) - total) <= self._doubt(scale)).all():
                raise _NoProduct
        return sources, partners, targets, weights, self.constants

    def _response(self, elements: np.ndarray) -> np.ndarray:
        got = self.f(elements)
        if not np.array_equal(got[~self.is_live], self.constants[~self.is_live]):
            raise _NoProduct
        response = np.where(self.is_live, got - self.constants, 0)
        if not np.isfinite(response).all():
            raise _NoProduct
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
            raise _NoProduct

    def _terms_of(self, port: Port) -> Iterator[Found]:
        """The terms that start with an element of this array. Their partners are in later ones."""
        numbers = np.arange(self.size)
        is_later = numbers >= port.numbers.stop
        probes = [is_later * v for v in (1.0, numbers, self.rng.uniform(1, 2, self.size))]
        baselines = [self._response(probe) for probe in probes]
        for source in range(port.start, port.numbers.stop):
            alone = self._response(1.0 * (numbers == source))
            weights = rounded_within(alone, self._doubt(alone))
            targets = np.flatnonzero(weights)
            yield source, np.full(len(targets), NO_PARTNER), targets, weights[targets]
            if is_later.any():
                yield from self._products(source, alone, probes, baselines)

    def _products(
        self, source: int, alone: np.ndarray, probes: list[np.ndarray], baselines: list[np.ndarray]
    ) -> Iterator[Found]:
        def joint(probe: np.ndarray, baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """What the source and the probe add only together, and the doubt in that."""
            both = self._response(probe + (np.arange(self.size) == source))
            return both - baseline - alone, self._doubt(both, baseline, alone)

        by_ones, (by_numbers, _), (by_chance, doubt) = map(joint, probes, baselines)
        weights = rounded_within(*by_ones)
        partners = np.nan_to_num(np.rint(by_numbers / weights)).clip(0, self.size - 1).astype(int)
        if (np.abs(by_chance - weights * probes[-1][partners]) <= 4 * doubt).all():
            targets = np.flatnonzero(weights)
            yield source, partners[targets], targets, weights[targets]
            return
        later = np.flatnonzero(probes[0])
        self.calls_left -= 2 * len(later)
        if self.calls_left < 0:
            raise _NoProduct
        for partner in later:
            probe = 1.0 * (np.arange(self.size) == partner)
            weights = rounded_within(*joint(probe, self._response(probe)))
            targets = np.flatnonzero(weights)
            yield source, np.full(len(targets), partner), targets, weights[targets]
