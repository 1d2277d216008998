"""The two functions together, and the questions that are put to the reference alone."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from opatlas.calls.compare import has_changed
from opatlas.calls.libraries import adapter_of
from opatlas.calls.tree import Path
from opatlas.checks.examples.given import Given, Values, is_on_cpu
from opatlas.checks.failure import spell_error
from opatlas.checks.same.counterparts import Counterparts
from opatlas.checks.same.leeway import Leeway, Misfit
from opatlas.checks.same.moving import move_fresh
from opatlas.checks.same.parts import Part
from opatlas.checks.same.side import Side
from opatlas.checks.same.trial import Trial
from opatlas.values.dtypes import FLOATS, INEXACT, cast, widest
from opatlas.values.messages import some_of

REDRAWS = 4  # a small mask of dropout may come out the same by chance
Outline = list[tuple[str, tuple[int, ...], np.dtype]]  # the results that take a cotangent


class Refused(Exception):
    """The reference does not take these arguments."""


@dataclass
class Sides:
    """`notes` gathers what could not be compared. The `anchor` is a trial with distinct sizes."""

    reference: Side
    candidate: Side
    notes: dict[str, str]
    anchor: Trial | None = None
    counterparts: dict[Given, Counterparts] = field(default_factory=dict)
    doubt: str = ""  # why there can be no pass
    outlines: dict[Trial, Outline] = field(default_factory=dict)  # of the results seen so far
    _parts_seen: set[Path] = field(default_factory=set)
    _copies_at_anchor: dict[bool, set[str]] = field(default_factory=dict)

    @property
    def leeway(self) -> Leeway:
        return self.reference.leeway

    @property
    def both(self) -> tuple[Side, Side]:
        return self.reference, self.candidate

    def meet(self, given: Given) -> None:
        self.reference.meet(given)
        self.candidate.meet(given)
        parts = self.reference.parts[given], self.candidate.parts[given]
        self.counterparts[given] = Counterparts(*parts)
        coarse = self.leeway.dtype
        ours, theirs = ({p.values.dtype for p in each} & {*FLOATS} for each in parts)
        if coarse is not None and coarse in theirs - ours:
            self.candidate.works_in = coarse
        libraries = list(map(adapter_of, given.tensors.values()))
        for side in self.both:
            libraries += [
                side.adapter,
                *(held.library for held in side.subjects[given].state.held.values()),
            ]
        given.is_on_cpu = all(map(is_on_cpu, libraries))

    def move_fresh_parts(self, trial: Trial) -> None:
        ours, theirs = (side.all_parts[trial.given] for side in self.both)
        if self._parts_seen.issuperset(part.path for part in ours):
            return
        self._parts_seen.update(part.path for part in ours)
        moves = self.reference.moves, self.candidate.moves
        is_read = partial(self.is_read, trial, trial.values())
        if stuck := move_fresh((ours, theirs), moves, is_read):
            self.doubt_fresh(stuck)

    def doubt_fresh(self, parts: list[Part]) -> None:
        self.doubt = self.doubt or (
            f"All zeros or all ones in the reference's {some_of([part.name for part in parts])}: a "
            "port that left that out would pass, and no counterpart was found to change with it. "
            "Fill it with random numbers before you copy the weights."
        )

    def note(self, words: str, topic: str = "") -> None:
        self.notes.setdefault(topic or words, words)

    def note_lone(self, whose: str, names: list[str], is_trainable: bool) -> None:
        what = "the gradients of" if is_trainable else "what is written to"
        words = f"Not compared, for want of a counterpart: {what} the {whose}'s {some_of(names)}."
        self.note(words, topic=f"{what} {whose}")

    def expected(self, trial: Trial, values: Values, g: Values | None = None) -> Values:
        try:
            return self.reference.run(trial, values, g)
        except Misfit:
            if trial.given.variation or trial.variant:
                raise Refused("where does not fit") from None
            raise
        except Exception as error:
            raise Refused(f"the reference {spell_error(error)}") from error

    def cotangents(self, trial: Trial, values: Values) -> Values | None:
        if not trial.gradient:
            return None
        rng = np.random.default_rng([trial.seed, 1])
        known = self.outlines.get(replace(trial, gradient=False))
        outline = known or outline_of(self.expected(trial, values))
        return {name: cast(rng.standard_normal(shape), dtype) for name, shape, dtype in outline}

    def is_random(self, trial: Trial) -> bool:
        """Whether the reference's results depend on a generator, and on nothing else by chance."""
        if not self.reference.subjects[trial.given].state.draws:
            return False
        trial, values = replace(trial, gradient=False), trial.values()
        with suppress(Refused):
            usual = self.expected(trial, values)
            others = (
                self.expected(replace(trial, redraw=k), values) for k in range(1, REDRAWS + 1)
            )
            if any(are_unlike(usual, other) for other in others):
                return not are_unlike(usual, self.expected(trial, values))
        return False

    @cached_property
    def draws_at_anchor(self) -> bool:
        return self.anchor is not None and self.is_random(self.anchor)

    def is_read(self, trial: Trial, values: Values, part: Part) -> bool:
        """Whether its side's results change when a parameter does."""
        is_ours = part in self.reference.all_parts[trial.given]
        side, trial = self.reference if is_ours else self.candidate, replace(trial, gradient=False)
        shift = np.random.default_rng(0).uniform(0.5, 1, part.values.shape)
        other = cast(np.asarray(part.values + shift), part.values.dtype)
        try:
            usual, changed = side.run(trial, values), side.run(trial, values | {part.path: other})
        except Exception:  # it has refused the new values, so it reads them
            return True
        return are_unlike(usual, changed)

    def moved(self, trial: Trial) -> set[str]:
        """The results that are only moved. At some sizes even a mean is a copy, so ask twice."""
        if self.leeway.precision:
            return set()
        if trial.gradient not in self._copies_at_anchor:
            anchor = replace(self.anchor or trial, gradient=trial.gradient)
            self._copies_at_anchor[trial.gradient] = self._copies(anchor)
        at_anchor = self._copies_at_anchor[trial.gradient]
        return at_anchor and at_anchor & self._copies(trial)

    def _copies(self, trial: Trial) -> set[str]:
        """Given only a few different numbers, these results hold those, zeros and constants."""
        rng, values = np.random.default_rng(0), trial.values()

        def few(array: np.ndarray) -> np.ndarray:
            drawn = np.asarray(rng.choice(rng.uniform(0.1, 0.9, 7), array.shape))
            return cast(drawn, array.dtype) if array.dtype in INEXACT else array

        copies = set()
        with suppress(Refused):
            g = self.cotangents(trial, values)
            usual = self.expected(trial, values, g)
            values = {path: few(array) for path, array in values.items()}
            g = g and {name: few(array) for name, array in g.items()}
            pool = Pool(g or values)
            for name, array in self.expected(trial, values, g).items():
                if name in usual and array.shape == usual[name].shape:
                    is_copy = pool.holds(array)
                    if is_copy.any() and (is_copy | (array == 0) | (array == usual[name])).all():
                        copies.add(name)
        return copies


def outline_of(results: Values) -> Outline:
    return [
        (name, array.shape, array.dtype)
        for name, array in results.items()
        if name.startswith("out") and array.dtype in INEXACT and array.size
    ]


class Pool:
    """The floats in some arrays, give or take a sign."""

    def __init__(self, values: Values) -> None:
        sizes = [_sizes(array).ravel() for array in values.values() if array.dtype in INEXACT]
        sizes.append(np.array([np.nan]))  # it comes last, and is unlike all
        self.sorted = np.sort(np.concatenate(sizes))

    def holds(self, array: np.ndarray) -> np.ndarray:
        sizes = _sizes(array)
        return np.asarray(self.sorted[np.searchsorted(self.sorted, sizes)] == sizes)


def _sizes(array: np.ndarray) -> np.ndarray:
    return np.abs(cast(array, widest(array.dtype)))


def are_unlike(first: Values, second: Values) -> bool:
    names = [name for name in first if name.startswith("out")]
    return any(name not in second or has_changed(first[name], second[name]) for name in names)
