"""The search for a difference in one dtype: which trials are made, and what they add up to."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from opatlas.calls.layouts import EVERYDAY, LAYOUTS, OF_A_SUM
from opatlas.calls.reach import hides_arrays
from opatlas.checks.failure import Failure
from opatlas.checks.same.gate import Gate
from opatlas.checks.same.judge import advice, judge
from opatlas.checks.same.report import SameReport
from opatlas.checks.same.sides import Refused, Sides
from opatlas.checks.same.sizes import LADDER, Admit, Admitted, TooLarge, every_size, with_one
from opatlas.checks.same.snippet import PortCase
from opatlas.checks.same.trial import (
    COTANGENT,
    FILLS,
    FORWARD_ONLY,
    Given,
    Trial,
    in_groups,
    is_constant,
)
from opatlas.checks.search import Search, Shrinker

FEWEST = 5  # choices of sizes that must be left
BLUNT = 1 / 8  # of the largest value: to put so much down to rounding is to see nothing
RANDOM = (
    "They differ, but the reference draws random numbers, and a right port may draw others. Call "
    "eval() on a module, or pass the random numbers in as an argument."
)


class PortSearch(Search[PortCase]):
    """It adds what it finds to `report`. `names` are the sizes, if `inputs` is a function."""

    def __init__(
        self, report: SameReport, gate: Gate, inputs: Any, names: list[str], seed: int
    ) -> None:
        super().__init__()
        self.report, self.gate, self.sides = report, gate, gate.sides
        self.inputs, self.names, self.rng = inputs, names, np.random.default_rng(seed)
        self.sized = partial(gate.sized, inputs, names)
        self.admitted: list[Admitted] = []
        self.tally: Counter[tuple[bool, bool]] = Counter()  # by (for gradients, too noisy)

    def complete(self) -> None:
        report = self.report
        self.run(self._cases())
        if not self.failures:
            report.refused = max(report.refused, len(self.gate.refusals))
            report.incomplete = report.incomplete or self._shortfall()
            self._note_what_was_passed_over()
            return
        failure = self.failures[0]
        trial = failure.case.trial
        if failure.kind == "unsupported" and not self.tally[trial.gradient, False]:
            report.incomplete = f"A kernel is missing: {failure.message}"
        elif failure.message.startswith("out") and self.sides.is_random(trial):
            report.incomplete = RANDOM
        else:
            report.failure = _SizeShrinker(failure, self.sides, self.sized).shrink()
            report.hint = advice(self.sides, failure)

    def is_over(self) -> bool:
        return bool(self.failures)

    def _cases(self) -> Iterator[PortCase]:
        for found in self._arguments():
            self.admitted.append(found)
            self.sides.anchor = self.admitted[0].trial
            yield from (PortCase(trial, self.sides) for trial in self._trials(found))

    def _arguments(self) -> Iterator[Admitted]:
        if callable(self.inputs):
            yield from every_size(len(self.names), self.sized, self.rng)
            return
        listed = [Given(a, {}, f"inputs[{k}]", self.gate.names) for k, a in enumerate(self.inputs)]
        for given in sorted(listed, key=lambda given: given.size):
            if found := self.gate.admit(given):
                yield found
            else:
                self.sides.note(f"Skipped: {self.gate.refusals[-1]}.")

    def _trials(self, found: Admitted) -> Iterator[Trial]:
        plain, given = found.trial, found.trial.given
        is_large = max(found.sizes, default=0) >= LADDER[0]
        has_gradients = found.has_floats and self._can_differentiate(given)
        if has_gradients and found.has_nan:
            self.sides.note("Gradients were not compared where the reference gives NaN.")
            has_gradients = False
        for trial in [plain, *self._variants(found, is_large)]:
            if COTANGENT not in trial.targets:
                yield trial
            if has_gradients and trial.variant not in FORWARD_ONLY:
                yield replace(trial, gradient=True)
        if given.floats and not plain.as_given and not (is_large and given.is_placeholder):
            yield replace(plain, as_given=True)
        if not is_large and self._may_remember(given):
            first = self.admitted[0].trial
            yield replace(plain, earlier=replace(first, seed=first.seed + 1))

    def _variants(self, found: Admitted, is_large: bool) -> list[Trial]:
        """The first sizes get every variant, other small ones get one, and a rung the layouts."""
        plain, given = found.trial, found.trial.given
        variants = []
        for targets in in_groups(given.arrays):
            names: list[str] = []
            if any(given.arrays[path].ndim for path in targets):
                names += EVERYDAY
            if not plain.as_given and not targets.isdisjoint(given.floats):
                names += FILLS
            variants += [replace(plain, variant=name, targets=targets) for name in names]
        for layout in EVERYDAY + OF_A_SUM:
            variants.append(replace(plain, variant=layout, targets=frozenset([COTANGENT])))
        if not self.names or len(self.admitted) == 1:
            return variants
        if not is_large:
            others = [trial for trial in variants if trial.variant not in FORWARD_ONLY]
            return [others[self.rng.integers(len(others))]]
        if LADDER[1] in found.sizes:
            return [trial for trial in variants if trial.variant in LAYOUTS]
        return []

    def _may_remember(self, given: Given) -> bool:
        sides = self.sides.reference, self.sides.candidate
        return any(side.subjects[given].state.has_memory for side in sides)

    def _can_differentiate(self, given: Given) -> bool:
        sides = {"reference": self.sides.reference, "candidate": self.sides.candidate}
        trainable = {
            whose: [part for part in side.parts[given] if part.is_trainable]
            for whose, side in sides.items()
        }
        lacking = [side.adapter.title for side in sides.values() if not side.adapter.has_gradients]
        if lacking:
            if given.floats or any(trainable.values()):
                self.sides.note(f"Gradients were not compared, since {lacking[0]} has none.")
            return False
        for whose, parts in trainable.items():
            if lone := [part.name for part in parts if not part.is_differentiated]:
                self.sides.note_lone(whose, lone, is_trainable=True)
        return bool(given.floats) or any(part.is_differentiated for part in trainable["reference"])

    def examine(self, case: PortCase) -> Failure | None:
        trial = case.trial
        try:
            failure, _, gap = judge(self.sides, trial)
        except Refused as refusal:
            is_plain = not (trial.variant or trial.earlier)
            if is_plain and (trial.gradient or not trial.given.is_placeholder):
                what = "Gradients" if trial.gradient else "Your own values"
                self.sides.note(f"{what} were not compared where {refusal}.", topic=what)
            return None
        if failure and _is_refused_aloud(failure):
            words = f"With an array {trial.variant} in memory, {failure.message.rstrip('.')}."
            self.sides.note(words, topic="layout")
            return None
        # Zeros as given, or equal cotangents, may leave nothing but rounding to compare.
        may_be_blunt = trial.repeats_cotangent or (trial.as_given and trial.given.is_placeholder)
        if not failure and not (may_be_blunt and gap > BLUNT):
            self.tally[trial.gradient, gap > BLUNT] += 1
            self.report.count(trial, gap, is_blunt=gap > BLUNT)
        return failure

    def _shortfall(self) -> str:
        """Why agreement so far does not make a pass, or ""."""
        givens = [found.trial.given for found in self.admitted]
        refusals = self.gate.refusals
        refusal = f" For example, {refusals[0].rstrip('.')}." if refusals else ""
        if not givens and re.search("numpy|ndarray", refusal):
            refusal += f" {self.sides.reference.advice('reference')}".rstrip()
        if len(givens) < (FEWEST if self.names else 1):
            count = f"Only {len(givens)}" if givens else "None"
            return f"{count} of the choices of arguments could be used.{refusal}"
        for name in self.names:
            if len(seen := {given.sizes[name] for given in givens}) == 1:
                rule = "If it is fixed, write it into inputs as a number."
                return f"Only {name}={min(seen)} was accepted. {rule}{refusal}"
        arrays = [array for given in givens for array in given.arrays.values()]
        is_blind = any(array.size > 1 for array in arrays) and all(map(is_constant, arrays))
        has_floats = any(given.floats for given in givens)
        if not has_floats and any(map(hides_arrays, givens[0].leaves.values())):
            return "Arrays inside objects are not refilled. Pass them in dicts or dataclasses."
        if is_blind and not has_floats:
            return "Only floats are refilled, and each array here holds one value. Make them vary."
        for gradient, what in enumerate(["results", "gradients"]):
            if self.tally[bool(gradient), True] > self.tally[bool(gradient), False]:
                return (
                    f"In most cases the reference's own {what} are too noisy to judge by. Fix its "
                    "random numbers if it draws any, or else try a wider dtype."
                )
        return ""

    def _note_what_was_passed_over(self) -> None:
        givens = [found.trial.given for found in self.admitted]
        for path, name in givens[0].names.items() if givens else ():
            arrays = [given.arrays[path] for given in givens if path in given.arrays]
            if path not in givens[0].floats and (pattern := _pattern(arrays, givens[0])):
                risk = "so a port that ignores it could pass"
                self.sides.note(f"Every {name} that you gave {pattern}, {risk}.")
        if givens and any(map(hides_arrays, givens[0].leaves.values())):
            self.sides.note("Arrays inside objects other than dataclasses were taken as constants.")


class _SizeShrinker(Shrinker[PortCase]):
    every_size_to = 8

    def __init__(self, failure: Failure, sides: Sides, sized: Admit) -> None:
        super().__init__(failure, self._judge)
        self.sides, self.sized = sides, cache(sized)

    def simplify(self) -> None:
        trial = self.case.trial
        for path in sorted(trial.targets, key=str) if len(trial.targets) > 1 else ():
            if self.fails(PortCase(replace(trial, targets=frozenset([path])), self.sides)):
                break
        sizes = tuple(trial.given.sizes.values())
        for axis in sorted(range(len(sizes)), key=sizes.__getitem__):
            self.lower(sizes[axis], partial(self._with_size, axis))

    def is_alike(self, found: Failure) -> bool:
        return not _is_refused_aloud(found)

    def _with_size(self, axis: int, size: int) -> PortCase | None:
        trial = self.case.trial
        with suppress(TooLarge):
            if found := self.sized(with_one(tuple(trial.given.sizes.values()), axis, size)):
                return PortCase(replace(trial, given=found.trial.given), self.sides)
        return None

    def _judge(self, case: PortCase) -> Failure | None:
        with suppress(Refused):
            return judge(self.sides, case.trial).failure
        return None


def _pattern(arrays: list[np.ndarray], given: Given) -> str:
    """How a port could know these indices or masks without reading them, or ""."""
    arrays = [array for array in arrays if array.size > 1]
    if arrays and all(map(is_constant, arrays)):
        return "holds one value"
    counts = [(array == np.arange(array.shape[-1])).all() for array in arrays]
    # With no floats beside it, such an array is the data, and counting serves well.
    return "counts 0, 1, 2 and so on" if given.floats and counts and all(counts) else ""


def _is_refused_aloud(failure: Failure) -> bool:
    """A layout that the candidate refuses with an error is no failure."""
    return failure.kind == "raised" and failure.case.trial.variant in LAYOUTS
