"""The search for a difference in one dtype: which trials are made, and what they add up to."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opatlas.checks.failure import Failure
from opatlas.checks.same.gate import Gate
from opatlas.checks.same.judge import advice, judge
from opatlas.checks.same.pair import Pair, Refused
from opatlas.checks.same.report import SameReport
from opatlas.checks.same.sizes import LADDER, Admitted, Sizes, TooLarge, every_size, shrink
from opatlas.checks.same.trial import COTANGENT, FILLS, FORWARD_ONLY, Given, Trial, is_constant
from opatlas.checks.variants import LAYOUTS
from opatlas.routing.following import hidden_arrays

FEWEST = 5  # choices of sizes that must be left
BLUNT = 1 / 8  # of the largest value: to put so much down to rounding is to see nothing


class Search:
    """It adds what it finds to `report`. `names` are the sizes, if `inputs` is a function."""

    def __init__(
        self, pair: Pair, inputs: Any, names: list[str], dtype: np.dtype | None, seed: int
    ) -> None:
        self.pair, self.inputs, self.names = pair, inputs, names
        self.gate, self.rng = Gate(pair, dtype, seed), np.random.default_rng(seed)
        self.sized = partial(self.gate.sized, inputs, names)
        self.admitted: list[Admitted] = []
        self.tally: Counter[tuple[bool, bool]] = Counter()  # by (for gradients, too noisy)

    def run(self, report: SameReport) -> None:
        for found in self._arguments():
            self.admitted.append(found)
            self.pair.anchor = self.admitted[0].trial
            for trial in self._trials(found):
                if not (failure := self._try(trial, report)):
                    continue
                if failure.kind == "unsupported" and not self.tally[trial.gradient, False]:
                    report.incomplete = f"A kernel is missing: {failure.message}"
                else:
                    report.failure = self._smallest(failure)
                    report.hint = advice(self.pair, failure)
                return
        report.refused = max(report.refused, len(self.gate.refusals))
        report.incomplete = report.incomplete or self._shortfall()
        self._note_what_was_passed_over()

    def _arguments(self) -> Iterator[Admitted]:
        if callable(self.inputs):
            yield from every_size(len(self.names), self.sized, self.rng)
            return
        listed = [Given(a, {}, f"inputs[{k}]", self.gate.names) for k, a in enumerate(self.inputs)]
        for given in sorted(listed, key=lambda given: given.size):
            if found := self.gate.admit(given):
                yield found
            else:
                self.pair.note(f"Skipped: {self.gate.refusals[-1]}.")

    def _trials(self, found: Admitted) -> Iterator[Trial]:
        """The first sizes get every variant, other small ones get one, and a rung the layouts."""
        plain, given = found.trial, found.trial.given
        variants = [
            replace(plain, variant=variant, target=path)
            for path, array in given.arrays.items()
            for variant in [*LAYOUTS] * bool(array.ndim)
            + [*FILLS] * (path in given.floats and not plain.as_given)
        ]
        variants += [replace(plain, variant=layout, target=COTANGENT) for layout in LAYOUTS]
        is_large = max(found.sizes, default=0) >= LADDER[0]
        if self.names and len(self.admitted) > 1:
            others = [trial for trial in variants if trial.variant not in FORWARD_ONLY]
            layouts = [trial for trial in variants if trial.variant in LAYOUTS]
            one = others[self.rng.integers(len(others))]
            variants = layouts * (LADDER[1] in found.sizes) if is_large else [one]
        has_gradients = found.has_floats and self._can_differentiate(given)
        if has_gradients and found.has_nan:
            self.pair.note("Gradients were not compared where the reference gives NaN.")
            has_gradients = False
        for trial in [plain, *variants]:
            if trial.target != COTANGENT:
                yield trial
            if has_gradients and trial.variant not in FORWARD_ONLY:
                yield replace(trial, gradient=True)
        if given.floats and not plain.as_given and not (is_large and given.is_placeholder):
            yield replace(plain, as_given=True)

    def _can_differentiate(self, given: Given) -> bool:
        adapters = [side.adapter for side in (self.pair.reference, self.pair.candidate)]
        lacking = [adapter.title for adapter in adapters if not adapter.has_gradients]
        is_complex = any(array.dtype.kind == "c" for array in given.arrays.values())
        if given.floats and lacking:
            self.pair.note(f"Gradients were not compared, since {lacking[0]} has none.")
        elif is_complex and adapters[0].name != adapters[1].name:
            self.pair.note("Complex gradients were not compared across libraries.")
            return False
        return bool(given.floats) and not lacking

    def _try(self, trial: Trial, report: SameReport) -> Failure | None:
        try:
            failure, _, gap = judge(self.pair, trial)
        except Refused as refusal:
            if not trial.variant and (trial.gradient or not trial.given.is_placeholder):
                what = "Gradients" if trial.gradient else "Your own values"
                self.pair.note(f"{what} were not compared where {refusal}.", topic=what)
            return None
        if failure and failure.kind == "raised" and trial.variant in LAYOUTS:
            words = f"With an array {trial.variant} in memory, {failure.message.rstrip('.')}."
            self.pair.note(words, topic="layout")
        elif failure:
            return failure
        elif not (trial.as_given and trial.given.is_placeholder and gap > BLUNT):
            self.tally[trial.gradient, gap > BLUNT] += 1
            report.count(trial, gap, is_blunt=gap > BLUNT)
        return None

    def _smallest(self, failure: Failure) -> Failure:
        trial = failure.case.trial
        failures = {tuple(trial.given.sizes.values()): failure}

        def fails(sizes: Sizes) -> bool:
            with suppress(Refused, TooLarge):
                if found := self.sized(sizes):
                    changed = replace(trial, given=found.trial.given)
                    smaller = judge(self.pair, changed).failure
                    if smaller and _is_like(smaller, failure):
                        failures[sizes] = smaller
            return sizes in failures

        return failures[shrink(next(iter(failures)), fails)]

    def _shortfall(self) -> str:
        """Why agreement so far does not make a pass, or ""."""
        givens = [found.trial.given for found in self.admitted]
        refusal = "".join(f" For example, {why.rstrip('.')}." for why in self.gate.refusals[:1])
        if not givens and re.search("numpy|ndarray", refusal):
            refusal += f" {self.pair.reference.advice('reference')}".rstrip()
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
        if not has_floats and _hides_arrays(givens[0]):
            return "Arrays inside objects are not refilled. Pass them in lists, tuples or dicts."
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
                self.pair.note(f"Every {name} that you gave {pattern}, {risk}.")
        for given in givens[:1]:
            things = [self.pair.reference.function, self.pair.candidate.function, *given.args]
            if _hides_arrays(given) or any(hasattr(thing, "named_parameters") for thing in things):
                self.pair.note("Arrays inside modules and other objects were taken as constants.")


def _pattern(arrays: list[np.ndarray], given: Given) -> str:
    """How a port could know these indices or masks without reading them, or ""."""
    arrays = [array for array in arrays if array.size > 1]
    if arrays and all(map(is_constant, arrays)):
        return "holds one value"
    counts = [(array == np.arange(array.shape[-1])).all() for array in arrays]
    # With no floats beside it, such an array is the data, and counting serves well.
    return "counts 0, 1, 2 and so on" if given.floats and counts and all(counts) else ""


def _hides_arrays(given: Given) -> bool:
    return bool(hidden_arrays({f"argument {k}": arg for k, arg in enumerate(given.args)}))


def _is_like(smaller: Failure, failure: Failure) -> bool:
    """A layout that is refused aloud is no failure, at any size."""
    return smaller.kind != "raised" or failure.case.trial.variant not in LAYOUTS
