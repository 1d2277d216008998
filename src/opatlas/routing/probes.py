"""Finding a route by experiment: feed the function labelled elements and read them off.

1. Zeros show the constants.
2. Ones show each output's weight, and its element's number then arrives a digit at a time.
3. That route must predict the result for quite different values.
4. If it does not, some output may be a sum, so each element is sent through alone.
5. If that route fails too, the function is refused.
"""

import math
from dataclasses import replace
from typing import NoReturn

import numpy as np

from opatlas.routing.call import MAX_ELEMENTS, Call
from opatlas.routing.ports import Port, count, elements_of, name_of, rounding_of, shapes_of
from opatlas.routing.route import IS_RANDOM, Refusal, Route, edges, rounded_within, route_of
from opatlas.values.dtypes import INEXACT, float_limits

DIGIT_BITS = 7  # even bfloat16 holds every such digit exactly
WEIGHTED_DIGIT_BITS = 4  # and these can still be read after a weight has rounded them
MAX_SUMMED = 2**14  # sums cost one call for each element
MAX_NAMED = 8  # arguments that are tried one by one, to find why a function is refused
FEW_TERMS = 4  # the rounding of so short a sum cannot hide a fault, even in bfloat16
OWN_SLACK = 2**-7  # the user's values, unlike the trials', may be rounded by a cast on the way
NOISE_ULPS = 64  # of the largest output: what a transform such as the FFT spreads over all of them


class ShapeChanges(Refusal):
    pass


class Prober:
    """The experiments on one call. `outputs` is the result for the user's own values."""

    def __init__(self, call: Call, outputs: list[Port]) -> None:
        self.call, self.outputs, self.size = call, outputs, count(call.inputs)
        self.rng = np.random.default_rng(0)
        self.dtypes = [call.dtype_for(port) for port in call.inputs]
        self.whole = [dtype for dtype in self.dtypes if dtype not in INEXACT]
        # How many bits of a whole number every input can hold.
        widths = [1 if d.kind == "b" else 8 * d.itemsize - (d.kind == "i") for d in self.whole]
        self.room = min([15, *widths])
        first = self._values(-6, -5)
        self.trials = [(first, self._run(first, watch=True))]
        self.constants = self._run(np.zeros(self.size))
        self.lever = self._choose_lever()
        self.has_tidied = False  # a weight was measured with noise, and then made round

    def find_route(self) -> Route:
        self._try(self._negated(self.trials[0][0]))
        self._try_both_signs(self._values(-14, 8))
        if self.size <= 1000:  # by chance a few elements may all stay short of a far kink
            for _ in range(3):
                self._try_both_signs(self._values(-6, -5), self._values(-14, 8))
            self._try_both_signs(self._values(7, 8))
        route, is_noisy = self._read_singles(), False
        if self._first_miss(route, is_noisy):
            self._require_straight()
            route, is_noisy = self._read_sums(), self.has_tidied
            longest, share = np.bincount(route.edge_targets).max(initial=0), 1.0
            while longest * share > FEW_TERMS:
                share /= 4
                self._try_both_signs(self._values(-14, 8) * (self.rng.random(self.size) < share))
        if miss := self._first_miss(route, is_noisy, with_own=True):
            self._refuse(miss)
        if not self.constants[route.edge_targets].any():
            route = replace(route, offsets=None)
        return replace(route, edge_weights=None) if np.all(route.edge_weights == 1) else route

    def _run(self, elements: np.ndarray, watch: bool = False) -> np.ndarray:
        try:
            ports = self.call.run(elements, watch)
            if watch and self.call.updated:
                self.outputs = self.call.run()
        except Exception as error:
            raise Refusal(f"on other values it raises {error!r:.300}") from error
        if shapes_of(ports) != shapes_of(self.outputs):
            raise ShapeChanges("the shape of its result depends on the values")
        return elements_of(ports)

    def _values(self, low: int, high: int) -> np.ndarray:
        """Seven random bits each, times a power of two. Neighbours differ, so a write shows."""
        bits = min(DIGIT_BITS, self.room)
        pool = np.arange(0 if self.whole else 1 - 2**bits, 2**bits)
        if self.whole:
            spare_bits = self.room - bits if high > 0 else 0
            low, high = 0, 1 + spare_bits
        digits = np.resize(self.rng.permutation(pool), self.size)
        digits = self.rng.permutation(digits) if self.size > pool.size else digits
        values = np.ldexp(digits, self.rng.integers(low, high, self.size))
        is_complex = [np.full(p.values.size, p.values.dtype.kind == "c") for p in self.call.inputs]
        if any(dtype.kind == "c" for dtype in self.dtypes):
            return values + 1j * values[::-1] * np.concatenate(is_complex)
        return values

    def _negated(self, elements: np.ndarray) -> np.ndarray:
        return elements[::-1] if any(dtype.kind != "i" for dtype in self.whole) else -elements

    def _try(self, elements: np.ndarray) -> None:
        self.trials.append((elements, self._run(elements)))

    def _try_both_signs(self, *trials: np.ndarray) -> None:
        for elements in trials:
            self._try(elements)
            self._try(self._negated(elements))

    def _response(self, elements: np.ndarray, top: int = 1) -> np.ndarray:
        """What `elements`, which are at most `top`, add to each output."""
        response = self._run(elements) - self.constants
        if abs(self.lever) > top:  # a large constant would round them away
            raised = self._run(elements * (self.lever / top)) - self.constants
            response = np.where(self.constants == 0, response, raised / (self.lever / top))
        return np.where(np.isfinite(self.constants), response, 0)

    def _choose_lever(self) -> float:
        """A power of two well past every constant and of the other sign, but short of overflow."""
        constants = self.constants[np.isfinite(self.constants)]
        if self.whole or not constants.any():
            return 1.0
        largest = constants[np.abs(constants).argmax()]
        highest = min(float_limits(dtype).maxexp for dtype in self.dtypes) - 1
        least = min(math.frexp(abs(largest))[1], highest)
        exponent = max(least, min(least + DIGIT_BITS, highest - DIGIT_BITS))
        return math.ldexp(-1 if largest.real > 0 else 1, exponent)

    def _tidied(self, weights: np.ndarray) -> np.ndarray:
        eps = rounding_of(self.outputs)
        noise = 4 * eps * np.abs(weights).max(initial=0) if eps < 1e-6 else 0
        doubt = np.fmax(noise, 2 * eps * np.abs(self.constants / self.lever))
        tidied = rounded_within(weights, doubt)
        self.has_tidied |= bool((tidied != weights)[self.constants == 0].any())
        return tidied

    def _read_singles(self) -> Route:
        """The route on the guess that no output has more than one source."""
        weights = self._tidied(self._response(np.ones(self.size)))
        targets = np.flatnonzero(weights)
        weights = weights[targets]
        are_copies = (np.abs(weights) == 1).all() and not self.constants[targets].any()
        bits = min(DIGIT_BITS if are_copies else WEIGHTED_DIGIT_BITS, self.room)
        numbers, sources = np.arange(self.size), np.zeros_like(targets)
        for shift in range(0, (self.size - 1).bit_length(), bits):
            digits = self._response(numbers >> shift & (2**bits - 1), 2**bits)[targets] / weights
            sources |= np.rint(digits.real).astype(np.int64) << shift
        sources = sources.clip(0, self.size - 1)
        return Route(self.call.inputs, self.outputs, sources, targets, (), weights, self.constants)

    def _read_sums(self) -> Route:
        if self.size > MAX_SUMMED:
            raise ValueError(
                f"{self.call.caller}: f does more than copy and scale, and sums are followed only "
                f"up to the limit of {MAX_SUMMED:,} input elements, got {self.size:,}"
            )
        found, total = [], 0
        for number in range(self.size):
            weights = self._tidied(self._response(np.arange(self.size) == number))
            found.append(edges(number, weights))
            total += int(np.count_nonzero(weights))
            if total > MAX_ELEMENTS:
                limit = f"the limit of {MAX_ELEMENTS:,} terms"
                raise ValueError(f"{self.call.caller}: f adds more than {limit}")
        return route_of(self.call.inputs, self.outputs, found, offsets=self.constants)

    def _first_miss(self, route: Route, is_noisy: bool, with_own: bool = False) -> str:
        """The name of an output that the route does not predict, or "" if it holds."""
        assert route.edge_weights is not None
        is_finite = np.isfinite(route.edge_weights)
        if not is_finite.all():
            return name_of(self.outputs, route.edge_targets[is_finite.argmin()])
        checks = [(elements, got, 0.0) for elements, got in self.trials]
        if with_own and self.dtypes == [port.values.dtype for port in self.call.inputs]:
            own = elements_of(self.call.inputs)
            if np.isfinite(own).all():
                checks.append((own, elements_of(self.outputs), OWN_SLACK))
        misses = (_misses(route, *check, is_noisy) for check in checks)
        return next((name_of(self.outputs, int(m.argmax())) for m in misses if m.any()), "")

    def _bend(self, base: np.ndarray, step: np.ndarray) -> str:
        """The name of an output that is plainly no straight line along `step`, or ""."""
        at_base = self._run(base)
        back, once, twice = (self._run(base + k * step) - at_base for k in (-1, 1, 2))
        gap = np.abs(back + once) + np.abs(twice - 2 * once)
        sizes = np.nan_to_num(np.abs(back) + np.abs(twice), posinf=0)
        is_bent = gap > (sizes.max(initial=0) + np.abs(at_base)) / 8
        return name_of(self.outputs, is_bent.argmax()) if is_bent.any() else ""

    def _require_straight(self) -> None:
        """Four calls can show what is wrong with a function, before thousands are spent on it."""
        if not self.whole and (name := self._bend(np.zeros(self.size), self.trials[0][0])):
            self._refuse(name)

    def _refuse(self, output: str) -> NoReturn:
        (elements, got), inputs = self.trials[0], self.call.inputs
        if not np.array_equal(self._run(elements), got, equal_nan=True):
            raise Refusal(IS_RANDOM)
        if len(inputs) > 1 and not self.whole and self._bend(0 * elements, elements):
            steps = np.zeros((min(len(inputs), MAX_NAMED), self.size), elements.dtype)
            for step, port in zip(steps, inputs):
                step[port.numbers] = elements[port.numbers]
            if not any(self._bend(elements - step, step) for step in steps):  # each is linear alone
                raise Refusal(
                    "it multiplies its arguments together. Draw it with show, or leave the weights "
                    "out of them, as in lambda x: f(x, w)"
                )
        if all((np.isin(out, x) | (out == self.constants)).all() for x, out in self.trials):
            raise Refusal(f"which element goes to {output} depends on their values, as in a sort")
        raise Refusal(f"{output} is not linear in them: what it does depends on their values")


def _misses(
    route: Route, elements: np.ndarray, got: np.ndarray, slack: float, is_noisy: bool
) -> np.ndarray:
    """The outputs that are not what the route makes of `elements`, as far as rounding goes."""
    weights, constants = route.edge_weights, route.offsets
    assert weights is not None and constants is not None
    arrived = elements[route.edge_sources] * weights
    expected = constants + route.total(arrived)
    wrong = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
    if not wrong.any():
        return wrong
    # A copy is exact, but each addition and each weight may round, and a sum may overflow.
    is_weighted = route.total(np.abs(weights) != 1) > 0
    roundings = route.total(arrived != 0) - (constants == 0) + np.where(is_weighted, 3, 0)
    moving = route.total(np.abs(arrived))
    scale = moving + np.abs(np.nan_to_num(constants, posinf=0, neginf=0))
    for port in route.outputs:
        part, dtype = port.numbers, port.values.dtype
        gap = np.abs(got[part] - expected[part])
        if dtype in INEXACT:
            info = float_limits(dtype)
            allowed = (roundings[part].clip(0) * float(info.eps) + slack) * scale[part]
            allowed += (is_weighted[part] + slack) * float(info.tiny)
            if (is_noisy or is_weighted.any()) and info.bits > 16:
                allowed += NOISE_ULPS * float(info.eps) * np.abs(arrived).max()
            reach = np.maximum(moving[part], np.abs(expected[part]) * (moving[part] > 0))
            wrong[part] &= ~(gap <= allowed) & ~(reach > float(info.max))
        elif dtype.kind in "iu":
            wrong[part] &= gap % 2.0 ** (8 * dtype.itemsize) != 0  # integers wrap round
    return wrong
