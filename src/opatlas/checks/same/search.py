"""The search for a difference in one dtype: each example's trials, and what they add up to."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from opatlas.checks.examples.given import Given
from opatlas.checks.failure import Failure
from opatlas.checks.same.earning import note_never_passed, out_of_our_hands, too_few_sizes
from opatlas.checks.same.excuses import copied_parts, is_by_chance, is_excused
from opatlas.checks.same.explaining import explain
from opatlas.checks.same.gate import Gate
from opatlas.checks.same.judge import advice, judge
from opatlas.checks.same.plan import Plan
from opatlas.checks.same.report import SameReport
from opatlas.checks.same.shrink import PortShrinker
from opatlas.checks.same.sides import Refused
from opatlas.checks.same.sizes import Admitted, every_size
from opatlas.checks.same.snippet import PortCase
from opatlas.checks.search import Search
from opatlas.values.dtypes import FLOATS

NO_FLOATS = (
    "check_same: dtypes casts arrays of floats, and inputs has none; cast the modules yourself"
)
BLUNT = 1 / 8  # of the largest value: to put so much down to rounding is to see nothing
FRESH = (
    "Parameters and buffers that held one value, such as all ones, were given other values, the "
    "same on both sides. Without that the two agree. Values of your own that vary are left alone."
)
RANDOM = (
    "They differ, but the reference draws random numbers, and a right port may draw others. Pass "
    "them in as an argument, or call eval() on a module to check all but its dropout."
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
        self.plan = Plan(gate, self.rng)
        self.tally: Counter[tuple[bool, bool]] = Counter()  # by (for gradients, too noisy)

    def complete(self) -> None:
        report = self.report
        self.run(self._cases())
        if not self.failures:
            report.refused = max(report.refused, len(self.gate.refusals))
            report.incomplete = report.incomplete or self._shortfall()
            return
        failure = self.failures[0]
        trial = failure.case.trial
        if failure.kind == "unsupported" and not self.tally[trial.gradient, False]:
            report.incomplete = f"A kernel is missing: {failure.message}"
        elif is_by_chance(self.sides, failure):
            report.incomplete = RANDOM
        else:
            self._report(failure)

    def _report(self, failure: Failure) -> None:
        smallest = PortShrinker(failure, self.gate, self.sized).shrink()
        trial = smallest.case.trial
        if not self.sides.reference.moved(trial):
            self.report.failure, self.report.hint = smallest, advice(self.sides, failure)
        elif copied := copied_parts(self.sides, trial):
            self.sides.doubt_fresh(copied)
            self.report.incomplete = self.sides.doubt
        else:
            self.report.failure, self.report.hint = smallest, FRESH
        if self.report.failure:
            self.report.explanation = explain(self.sides, smallest)

    def is_over(self) -> bool:
        return bool(self.failures)

    def _cases(self) -> Iterator[PortCase]:
        for found in self._arguments():
            arrays = found.trial.given.arrays.values()
            if self.gate.dtype is not None and not any(a.dtype in FLOATS for a in arrays):
                raise ValueError(NO_FLOATS)
            self.admitted.append(found)
            self.sides.anchor = self.admitted[0].trial
            trials = self.plan.trials(found, self.admitted[0])
            yield from (PortCase(trial, self.sides) for trial in trials)

    def _arguments(self) -> Iterator[Admitted]:
        if callable(self.inputs):
            yield from every_size(len(self.names), self.sized, self.rng)
            return
        listed = [Given(a, {}, f"inputs[{k}]", self.gate.names) for k, a in enumerate(self.inputs)]
        for given in listed:
            given.read(self.gate.known)
        for given in sorted(listed, key=lambda given: given.size):
            if found := self.gate.admit(given):
                yield found
            else:
                self.sides.note(f"Skipped: {self.gate.refusals[-1]}.")

    def examine(self, case: PortCase) -> Failure | None:
        trial = case.trial
        try:
            failure, _, gap = judge(self.sides, trial)
        except Refused as refusal:
            is_plain = not (trial.variant or trial.earlier or trial.given.variation)
            if is_plain and (trial.gradient or not trial.given.is_placeholder):
                what = "Gradients" if trial.gradient else "Your own values"
                self.sides.note(f"{what} were not compared where {refusal}.", topic=what)
            return None
        if failure and is_excused(self.sides, failure):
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
        if too_few := too_few_sizes(self.sides, givens, self.names, self.gate.refusals):
            return too_few
        if doubt := out_of_our_hands(self.sides, givens[0]) or self.sides.doubt:
            return doubt
        for gradient, what in enumerate(["results", "gradients"]):
            if self.tally[bool(gradient), True] > self.tally[bool(gradient), False]:
                return (
                    f"In most cases the reference's own {what} are too noisy to judge by. Fix its "
                    "random numbers if it draws any, or else try a wider dtype."
                )
        note_never_passed(self.sides, givens[0])
        return ""
