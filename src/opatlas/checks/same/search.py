"""The search for a difference in one dtype: which trials are made, and what they add up to."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np

from opatlas.calls.layouts import EVERYDAY, LAYOUTS, OF_A_SUM
from opatlas.calls.tree import Path
from opatlas.checks.failure import Failure
from opatlas.checks.same.earning import note_never_passed, out_of_our_hands, too_few_sizes
from opatlas.checks.same.gate import Gate
from opatlas.checks.same.given import Given
from opatlas.checks.same.judge import advice, judge
from opatlas.checks.same.parts import Part
from opatlas.checks.same.report import SameReport
from opatlas.checks.same.sides import Refused
from opatlas.checks.same.sizes import LADDER, Admit, Admitted, TooLarge, every_size, with_one
from opatlas.checks.same.snippet import PortCase
from opatlas.checks.same.trial import COTANGENT, FILLS, FORWARD_ONLY, Trial, in_groups
from opatlas.checks.same.variations import enlargements_of, may_leave_its_range, variations_of
from opatlas.checks.search import Search, Shrinker
from opatlas.values.dtypes import FLOATS

NO_FLOATS = (
    "check_same: dtypes casts arrays of floats, and inputs has none; cast the modules yourself"
)
VARIED_AT = (LADDER[1], LADDER[3])
ON_A_DEVICE = (
    "Ids that are all zero say nothing, and others are not guessed on a device. Vary them."
)
BLUNT = 1 / 8  # of the largest value: to put so much down to rounding is to see nothing
FRESH = (
    "Parameters and buffers that held one value, such as all ones, were given other values, the "
    "same on both sides. Without that the two agree. Values of your own that vary are left alone."
)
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
        self.other_readings: list[Given] = []  # of the variation that is being tried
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
        elif self._is_by_chance(failure):
            report.incomplete = RANDOM
        else:
            self._report(failure)

    def _report(self, failure: Failure) -> None:
        smallest = _PortShrinker(failure, self.gate, self.sized).shrink()
        trial = smallest.case.trial
        if not self.sides.reference.moved(trial):
            self.report.failure, self.report.hint = smallest, advice(self.sides, failure)
        elif copied := self._copied_parts(trial):
            self.sides.doubt_fresh(copied)
            self.report.incomplete = self.sides.doubt
        else:
            self.report.failure, self.report.hint = smallest, FRESH

    def _is_by_chance(self, failure: Failure) -> bool:
        return failure.message.startswith("out") and self.sides.is_random(failure.case.trial)

    def _copied_parts(self, trial: Trial) -> list[Part]:
        """The reference's own fresh parts, if the candidate reaches them and works from copies."""
        reference, candidate = self.sides.reference, self.sides.candidate
        ours = {part.path: part for part in reference.all_parts[trial.given]}
        shared = [
            part for part in candidate.all_parts[trial.given] if part.path in reference.moved(trial)
        ]
        unread = [part for part in shared if not self.sides.is_read(trial, trial.values(), part)]
        return [ours[part.path] for part in unread]

    def is_over(self) -> bool:
        return bool(self.failures)

    def _cases(self) -> Iterator[PortCase]:
        for found in self._arguments():
            arrays = found.trial.given.arrays.values()
            if self.gate.dtype is not None and not any(a.dtype in FLOATS for a in arrays):
                raise ValueError(NO_FLOATS)
            self.admitted.append(found)
            self.sides.anchor = self.admitted[0].trial
            trials = chain(self._trials(found), self._varied_trials(found))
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
        is_refilled = given.floats and not plain.as_given
        if (is_refilled or self.sides.reference.moved(plain)) and not (
            is_large and given.is_placeholder
        ):
            yield replace(plain, as_given=True, moves_parts=False)
        if not is_large and self._may_remember(given):
            first = self.admitted[0].trial
            earlier = replace(first, seed=first.seed + 1, moves_parts=False)
            yield replace(plain, earlier=earlier, moves_parts=False)

    def _varied_trials(self, found: Admitted) -> Iterator[Trial]:
        """For the first sizes, for two of the large ones, and for each listed example."""
        large = [size for size in found.sizes if size >= LADDER[0]]
        is_rung = len(large) == 1 and large[0] in VARIED_AT
        if self.names and len(self.admitted) > 1 and not is_rung:
            return
        examples, self.other_readings = {"": found}, []
        for variation in () if self.names else enlargements_of(found.trial.given):
            if variation.words not in examples and (
                larger := self.gate.varied(found.trial, variation)
            ):
                examples[variation.words] = larger[0]
                yield from self._results_and_gradients(larger)
        for example in examples.values():
            given = example.trial.given
            tables = [
                *given.floats.values(),
                *(p.values for p in self.sides.reference.all_parts[given]),
            ]
            for variation in variations_of(given):
                if may_leave_its_range(given, variation, tables):
                    self.sides.doubt = self.sides.doubt or ON_A_DEVICE
                    continue
                readings = self.gate.varied(example.trial, variation)
                self.other_readings = [reading.trial.given for reading in readings[1:]]
                yield from self._results_and_gradients(readings[:1])

    def _results_and_gradients(self, admitted: list[Admitted]) -> Iterator[Trial]:
        for found in admitted:
            yield found.trial
            if (
                found.has_floats
                and not found.has_nan
                and self._can_differentiate(found.trial.given)
            ):
                yield replace(found.trial, gradient=True)

    def _variants(self, found: Admitted, is_large: bool) -> list[Trial]:
        """The first sizes get every variant, other small ones get one, and a rung the layouts."""
        plain, given = found.trial, found.trial.given
        variants = []
        for targets in in_groups(given.arrays):
            names: list[str] = []
            if any(given.arrays[path].ndim for path in targets):
                names += EVERYDAY
            if not plain.as_given and any(_is_free(given, path) for path in targets):
                names += FILLS
            free = frozenset(path for path in targets if _is_free(given, path))
            for name in names:
                variants.append(
                    replace(plain, variant=name, targets=free if name in FILLS else targets)
                )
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
            is_plain = not (trial.variant or trial.earlier or trial.given.variation)
            if is_plain and (trial.gradient or not trial.given.is_placeholder):
                what = "Gradients" if trial.gradient else "Your own values"
                self.sides.note(f"{what} were not compared where {refusal}.", topic=what)
            return None
        if failure and _is_refused_aloud(failure):
            self._note_refusal(failure)
            return None
        if failure and trial.given.variation and self._is_excused(failure):
            return None
        # Zeros as given, or equal cotangents, may leave nothing but rounding to compare.
        may_be_blunt = trial.repeats_cotangent or (trial.as_given and trial.given.is_placeholder)
        if not failure and not (may_be_blunt and gap > BLUNT):
            self.tally[trial.gradient, gap > BLUNT] += 1
            self.report.count(trial, gap, is_blunt=gap > BLUNT)
        return failure

    def _note_refusal(self, failure: Failure) -> None:
        trial, said = failure.case.trial, failure.message.rstrip(".")
        if variation := trial.given.variation:
            self.sides.note(f"With {variation.words}, {said}.", topic=variation.words)
        elif trial.variant in LAYOUTS:
            self.sides.note(f"With an array {trial.variant} in memory, {said}.", topic="layout")
        else:
            self.sides.note(f"With {FILLS[trial.variant]}, {said}.", topic=trial.variant)

    def _is_excused(self, failure: Failure) -> bool:
        """Whether the example may have been meant in a way that our variation does not keep."""
        trial = failure.case.trial
        if self._is_by_chance(failure):
            self.sides.note(f"With {trial.given.variation.words}, they draw other random numbers.")
            return True
        for given in self.other_readings:
            with suppress(Refused):
                if not judge(self.sides, replace(trial, given=given)).failure:
                    return True
        return False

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
        note_never_passed(self.sides, givens)
        return ""


class _PortShrinker(Shrinker[PortCase]):
    every_size_to = 8

    def __init__(self, failure: Failure, gate: Gate, sized: Admit) -> None:
        super().__init__(failure, self._judge)
        self.gate, self.sides, self.sized = gate, gate.sides, cache(sized)

    def simplify(self) -> None:
        if self.sides.reference.moved(self.case.trial):
            self.fails(self._with(moves_parts=False))
        targets = self.case.trial.targets
        for path in sorted(targets, key=str) if len(targets) > 1 else ():
            if self.fails(self._with(targets=frozenset([path]))):
                break
        sizes = tuple(self.case.trial.given.sizes.values())
        for axis in sorted(range(len(sizes)), key=sizes.__getitem__):
            self.lower(sizes[axis], partial(self._with_size, axis))

    def is_alike(self, found: Failure) -> bool:
        return not _is_refused_aloud(found)

    def _with(self, **changes: Any) -> PortCase:
        return PortCase(replace(self.case.trial, **changes), self.sides)

    def _with_size(self, axis: int, size: int) -> PortCase | None:
        given = self.case.trial.given
        try:
            found = self.sized(with_one(tuple(given.sizes.values()), axis, size))
        except TooLarge:
            return None
        if found and given.variation:
            alike = [
                v for v in variations_of(found.trial.given) if v.words == given.variation.words
            ]
            found = next(iter(self.gate.varied(found.trial, alike[0])), None) if alike else None
        return self._with(given=found.trial.given) if found else None

    def _judge(self, case: PortCase) -> Failure | None:
        with suppress(Refused):
            return judge(self.sides, case.trial).failure
        return None


def _is_free(given: Given, path: Path) -> bool:
    """Whether it may hold any values."""
    return path in given.floats and path not in given.characters


def _is_refused_aloud(failure: Failure) -> bool:
    """What is of our own making, the candidate may refuse with an error."""
    trial, variation = failure.case.trial, failure.case.trial.given.variation
    if variation:
        may_reshape = variation.may_reshape and failure.kind == "shape"
        return failure.kind in ("raised", "unsupported") or may_reshape
    return failure.kind == "raised" and trial.variant in (*LAYOUTS, "zeros", "ties")
