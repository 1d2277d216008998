"""The reference and the candidate on one set of values: their results, or their gradients."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from opatlas.calls.compare import distance
from opatlas.checks.examples.given import Values
from opatlas.checks.failure import Failure, compare
from opatlas.checks.same.answers import Answers
from opatlas.checks.same.rounding import Rounding, eps_of, is_far_closer
from opatlas.checks.same.sides import Pool
from opatlas.checks.same.snippet import PortCase
from opatlas.checks.same.trial import FILLS, nudged
from opatlas.values.dtypes import FLOAT32

NUDGES = 12  # one in four breaks a tie the other way, and 16 bits tie often
CANCELLED = 1e-5  # of the largest gradient
COARSE_RUNS = 4
LEAST_REACH, WIDEST = 128, 1024  # the most positions, and terms, in an axis that no argument has
SKEW = 64  # beside a small weight, a backward that undoes the forward loses so much more
PARTING, NEARER = 1e-4, 8  # a tie is parted by that share, and the gap must fall so many times
GROSS, FEW = 100, 1000  # so gross an excess, among so few 32-bit numbers, is no near-tie


class Finding(NamedTuple):
    failure: Failure[PortCase] | None
    is_certain: bool = True  # that the failure is not the luck of these values
    gap: float = 0.0  # the largest difference, as a share of the largest value


class Comparison(Answers):
    """Once there is a `finding`, `wrong` has the places at which each result differs."""

    def finding(self) -> Finding:
        if failure := self._run_candidate() or self._align():
            return Finding(failure)
        roundings = {
            name: self._rounding(name)
            for name, a in self.expected.items()
            if (a.shape, a.dtype) == (self.got[name].shape, self.got[name].dtype)
            if not np.array_equal(a, self.got[name])
        }
        is_meant = self.trial.lone_tie or (self.trial.is_users_own and not self.g)
        jumps = self._jumps(roundings) if is_meant and not self.sides.leeway.precision else {}
        excess = jumps or self._excess(roundings)

        self.wrong = {name: np.asarray(times > 1) for name, times in excess.items()}

        def find_wrong(name: str) -> np.ndarray:
            return self.wrong.get(name, np.asarray(False))

        if failure := compare(self.case, self.expected, self.got, find_wrong):
            worst = max((e.max() for e in excess.values()), default=0)
            return Finding(failure, failure.kind != "values" or self._is_beyond_doubt(worst))
        # A gradient that should be zero is all noise, so it is measured against the others.
        gaps = [rounding.relative_gap(self._largest_gradient) for rounding in roundings.values()]
        return Finding(None, gap=max(gaps, default=0))

    def _jumps(self, roundings: dict[str, Rounding]) -> Values:
        """Where values are meant exactly, a tie or a step that falls otherwise is not rounding."""
        largest = max(
            float(np.nan_to_num(np.abs(self.values[path])).max(initial=0))
            for path in self.trial.given.floats
        )
        least = {name: rounding.least_jump(min(largest, 1)) for name, rounding in roundings.items()}
        found = {name: r.gaps > least[name] for name, r in roundings.items()}
        if not any(where.any() for where in found.values()):
            return {}
        sides = self.sides.both
        again = self._run(sides[0], self.values, None)
        if _farthest(self.expected, again) > _farthest(self.expected, self.got) / NEARER:
            return {}  # the reference does not even agree with itself
        first, second = (self._run(side, self.values, None, wide=True) for side in sides)
        jumps = {}
        for name, where in found.items():
            if (
                name in first.keys() & second.keys()
                and first[name].shape == second[name].shape == where.shape
            ):
                where = where & (distance(first[name], second[name]) > least[name])
            if where.any():
                jumps[name] = np.where(where, np.inf, 0)
        return jumps

    def is_a_fair_choice(self) -> bool:
        """At a lone tie, whether the candidate gives what the reference does on one side of it."""
        for winner in range(2):
            values = dict(self.values)
            for path in self.trial.targets & self.trial.given.floats.keys():
                values[path] = array = values[path].copy()
                place = self.trial.tied_places(array)[winner]
                array[place] += abs(array[place]) * max(4 * eps_of(array.dtype), PARTING)
            parted = self._run(self.sides.reference, values, None)
            if _farthest(self.got, parted) < _farthest(self.got, self.expected) / NEARER:
                return True
        return False

    def _excess(self, roundings: dict[str, Rounding]) -> Values:
        """The allowances only grow, so each measurement is made only while it could matter."""
        measurements = self.measurements()
        excess = {name: rounding.excess() for name, rounding in roundings.items()}
        while any(((e > 1) & (e < np.inf)).any() for e in excess.values()):
            if (measured := next(measurements, None)) is None:
                break
            first, second, step = measured
            for name in roundings.keys() & second.keys():
                roundings[name].observe(first[name], second[name], step)
                excess[name] = roundings[name].excess()
        # Through x - x.max(), two large terms cancel in one gradient of each row.
        over = [roundings[name] for name, e in excess.items() if (e > 1).any()]
        if over and all(map(Rounding.is_nearly_within, over)) and self.agree_when_wider():
            self.sides.note(
                "Some of the candidate's elements are less precise, but right in float64."
            )
            return {}
        return excess

    def agree_when_wider(self) -> bool:
        sides = self.sides.both
        first, second = (self._run(side, self.values, self.g, wide=True) for side in sides)
        return all(
            name in first.keys() & second.keys()
            and first[name].shape == second[name].shape
            and is_far_closer(first[name], second[name], than=narrow.dtype)
            for name, narrow in self.expected.items()
        )

    @cached_property
    def _largest_gradient(self) -> float:
        gradients = self.expected.values() if self.g else ()
        return max((float(np.nan_to_num(np.abs(a)).max(initial=0)) for a in gradients), default=0)

    @cached_property
    def _moved(self) -> set[str]:
        return self.sides.moved(self.trial)

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self.g or self.values)

    def _rounding(self, name: str) -> Rounding:
        expected, trial, own = self.expected[name], self.trial, self.trial.given.origin
        gaps = distance(expected, self.got[name])
        are_ours = not trial.as_given or trial.given.is_placeholder
        if are_ours and gaps[is_nan := expected != expected].any():
            self.sides.note("Where the reference gives NaN, the candidate may give a number.")
            gaps = np.where(is_nan, 0, gaps)
        # On values of our own, the reference may be the one that overflows.
        if trial.variant in ("huge", "low", "high", "zeros") or trial.given.size > own.size:
            gaps = np.where(np.isinf(expected), 0, gaps)
        if trial.variant == "zeros":  # they are ties too, so only a division by zero counts
            gaps = np.where(np.isinf(gaps), gaps, 0)
        counts = [leaf for leaf in trial.given.leaves.values() if type(leaf) is int]
        reach = max(LEAST_REACH, trial.given.longest_axis, *counts)
        widest = min(max((1, *expected.shape)), max(reach, WIDEST))
        terms = max(widest, trial.given.longest_axis, trial.given.size / expected.size)
        coarse = self.sides.leeway.eps
        rounding = Rounding(expected, gaps, terms, trial.is_degenerate, coarse, reach)
        if trial.variant in FILLS:
            rounding.floor *= SKEW
        # The gradient of a bias before a softmax or a norm is only what rounding leaves of others.
        if (
            name.startswith("parameter")
            and np.max(rounding.scale) < CANCELLED * self._largest_gradient
        ):
            rounding.floor += max(eps_of(expected.dtype), coarse) * self._largest_gradient
        if name in self._moved:
            rounding.exact = self._pool.holds(expected)
        return rounding

    def measurements(self) -> Iterator[tuple[Values, Values, float | None]]:
        """Pairs of runs that differ only by rounding, and the step by which inputs were nudged."""
        reference, trial = self.sides.reference, self.trial
        # In another dtype it may draw other random numbers.
        wide = {} if self.sides.draws_at_anchor else self._run(reference, self.values, self.g, True)
        yield self.expected, wide, None
        yield from self._coarse_runs()
        # Run wider, the reference may still round inside; and an input may be near a jump.
        step = max(map(eps_of, (array.dtype for array in self.values.values())), default=0)
        rng = np.random.default_rng([trial.seed, 2])
        for _ in range(NUDGES if step else 0):
            values = nudged(self.values, rng, trial.as_given and trial.given.is_placeholder)
            g = self.g and nudged(self.g, rng)
            yield self.expected, self._run(reference, values, g), step * bool(wide)
            if trial.is_degenerate:
                yield self.got, self._run(self.sides.candidate, values, g), step * bool(wide)

    def _coarse_runs(self) -> Iterator[tuple[Values, Values, None]]:
        """The reference, with its arguments and its weights as coarse as the user has allowed."""
        reference, leeway = self.sides.reference, self.sides.leeway
        rng = np.random.default_rng([self.trial.seed, 3])
        for _ in range(COARSE_RUNS if leeway.precision else 0):
            weights = {part.path: part.values for part in reference.all_parts[self.trial.given]}
            values = leeway.coarsened(weights | reference.moved(self.trial) | self.values, rng)
            g = self.g and leeway.coarsened(self.g, rng)
            yield self.expected, self._run(reference, values, g), None

    def _is_beyond_doubt(self, excess: float) -> bool:
        arrays = [*self.values.values(), *self.expected.values()]
        is_fine = all(eps_of(array.dtype) <= eps_of(FLOAT32) for array in arrays)
        is_gross = excess > GROSS and is_fine and sum(array.size for array in arrays) <= FEW
        return self.trial.variant not in FILLS and (is_gross or excess == np.inf)


def _farthest(got: Values, other: Values) -> float:
    """The largest distance between two sets of results."""
    if any(name not in other or other[name].shape != array.shape for name, array in got.items()):
        return np.inf
    return max(
        (distance(array, other[name]).max(initial=0) for name, array in got.items()), default=0
    )
