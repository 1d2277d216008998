"""Finding a route by experiment: feed the function labelled elements and read them off.

1. Zeros show the constants.
2. Ones show each output's weight, and its element's number then arrives a digit at a time.
3. That route must predict the result for quite different values.
4. If it does not, some output may be a sum, so each element is sent through alone.
5. If that route fails too, the function is refused.
"""

import math
from typing import Any, NoReturn

import numpy as np

from opatlas.routing.call import MAX_ELEMENTS, Call
from opatlas.routing.ports import Port, count, flatten, name_of
from opatlas.routing.terms import Terms
from opatlas.values.dtypes import FLOAT64, INEXACT, float_limits

DIGIT_BITS = 7  # even bfloat16 holds every such digit exactly
WEIGHTED_DIGIT_BITS = 4  # and these can still be read after a weight has rounded them
MAX_SUMMED = 2**14  # sums cost one call for each element
MAX_NAMED = 8  # arguments that are tried one by one, to find why a function is refused
FEW_TERMS = 4  # the rounding of so short a sum cannot hide a fault, even in bfloat16
OWN_SLACK = 2**-7  # the user's values, unlike the trials', may be rounded by a cast on the way


class Refusal(Exception):
    """The function has no route. The message is the evidence."""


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
        self.lever, self.has_tidied = self._choose_lever(), False

    def find_terms(self) -> Terms:
        self._try(self._negated(self.trials[0][0]))
        self._try_both_signs(self._values(-14, 8))
        for _ in range(3 * (self.size <= 1000)):
            self._try_both_signs(self._values(-6, -5), self._values(-14, 8))
        if self.size <= 1000:  # by chance a few elements may all stay short of a far kink
            self._try_both_signs(self._values(7, 8))
        terms = self._read_singles()
        if self._first_miss(terms):
            self._require_straight()
            terms = self._read_sums()
            longest, share = np.bincount(terms.targets).max(initial=0), 1.0
            while longest * share > FEW_TERMS:
                share /= 4
                self._try_both_signs(self._values(-14, 8) * (self.rng.random(self.size) < share))
        own = flatten(self.call.inputs)
        is_as_probed = self.dtypes == [port.values.dtype for port in self.call.inputs]
        if miss := self._first_miss(
            terms, own if is_as_probed and np.isfinite(own).all() else None
        ):
            self._refuse(miss)
        return terms

    def _run(self, elements: np.ndarray, watch: bool = False) -> np.ndarray:
        try:
            ports = self.call.run(elements, watch)
            if watch and self.call.updated:
                self.outputs = self.call.run()
        except Exception as error:
            raise Refusal(f"on other values it raises {error!r:.300}") from error
        if [port.values.shape for port in ports] != [port.values.shape for port in self.outputs]:
            raise ShapeChanges("the shape of its result depends on the values")
        return flatten(ports)

    def _values(self, low: int, high: int) -> np.ndarray:
        """Seven random bits each, times a power of two. Neighbours differ, so a write shows."""
        bits = min(DIGIT_BITS, self.room)
        pool = np.arange(0 if self.whole else 1 - 2**bits, 2**bits)
        if self.whole:
            low, high = 0, 1 + (high > 0) * (self.room - bits)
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
        """Take a weight for a round number if it is one as nearly as it could be measured."""
        found = [port.values.dtype for port in self.outputs if port.values.dtype in INEXACT]
        eps = max(float(float_limits(dtype).eps) for dtype in [FLOAT64, *found])
        noise = 4 * eps * np.abs(weights).max(initial=0) if eps < 1e-6 else 0
        rounded = np.round(weights * 16) / 16
        doubt = np.fmax(noise, 2 * eps * np.abs(self.constants / self.lever))
        tidied = np.where(np.abs(weights - rounded) <= doubt, rounded, weights)
        self.has_tidied |= bool((tidied != weights)[self.constants == 0].any())
        return tidied

    def _read_singles(self) -> Terms:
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
        return Terms(sources.clip(0, self.size - 1), targets, weights, self.constants)

    def _read_sums(self) -> Terms:
        if self.size > MAX_SUMMED:
            raise ValueError(
                f"{self.call.caller}: f does more than copy and scale, and sums are followed only "
                f"up to the limit of {MAX_SUMMED:,} input elements, got {self.size:,}"
            )
        reached, weights, total = [], [], 0
        for number in range(self.size):
            column = self._tidied(self._response(np.arange(self.size) == number))
            reached.append(np.flatnonzero(column))
            weights.append(column[reached[-1]])
            if (total := total + len(reached[-1])) > MAX_ELEMENTS:
                limit = f"the limit of {MAX_ELEMENTS:,} terms"
                raise ValueError(f"{self.call.caller}: f adds more than {limit}")
        sources = np.repeat(np.arange(self.size), [len(targets) for targets in reached])
        order = np.argsort(targets := np.concatenate(reached), kind="stable")
        edges = sources[order], targets[order], np.concatenate(weights)[order]
        return Terms(*edges, self.constants, self.has_tidied)

    def _first_miss(self, terms: Terms, own: np.ndarray | None = None) -> str:
        """The name of an output that the terms do not predict, or "" if they hold."""
        if not np.isfinite(terms.weights).all():
            return name_of(self.outputs, terms.targets[np.isfinite(terms.weights).argmin()])
        checks: list[Any] = [(*trial, self.outputs) for trial in self.trials]
        checks += [] if own is None else [(own, flatten(self.outputs), self.outputs, OWN_SLACK)]
        misses = (np.flatnonzero(terms.misses(*check)) for check in checks)
        return next((name_of(self.outputs, miss[0]) for miss in misses if miss.size), "")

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
            raise Refusal("the same values give another result each time; fix its random numbers")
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
