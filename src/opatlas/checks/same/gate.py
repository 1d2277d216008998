"""Finding out whether the reference takes some sizes, and which values it needs there."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from opatlas.calls.subject import parameter_names
from opatlas.calls.tree import Path
from opatlas.checks.examples.character import Character
from opatlas.checks.examples.given import Given, Values
from opatlas.checks.examples.ids import directions_of, ids_and_masks_of, later_positions_of
from opatlas.checks.examples.settings import settings_of
from opatlas.checks.examples.variations import IN_EVAL, Changes, Variation
from opatlas.checks.failure import spell_error
from opatlas.checks.same.defaults import defaults_of, shared_defaults
from opatlas.checks.same.sides import Refused, Sides
from opatlas.checks.same.sizes import MAX_ELEMENTS, MAX_SECONDS, Admitted, Choice, TooLarge
from opatlas.checks.same.trial import Trial, in_groups
from opatlas.values.dtypes import INEXACT


class Gate:
    """`refusals` has a reason for each choice of sizes that was turned away."""

    def __init__(self, sides: Sides, dtype: np.dtype | None, seed: int) -> None:
        self.sides, self.dtype, self.seeds = sides, dtype, itertools.count(seed * 10_000)
        self.names = parameter_names(sides.reference.f)
        self.positive: frozenset[Path] = frozenset()
        self.refusals: list[str] = []
        self.known: dict[Path, Character] = {}

    def sized(self, inputs: Callable[..., Any], names: list[str], sizes: Choice) -> Admitted | None:
        named = dict(zip(names, sizes))
        label = ", ".join(f"{name}={size}" for name, size in named.items()) or "inputs()"
        try:
            given = Given(inputs(**named), named, label, self.names)
        except Exception as error:
            self.refusals.append(f"at {label}, inputs {spell_error(error)}")
            return None
        found = None if given.size > MAX_ELEMENTS else self.admit(given)
        if (found.elements if found else given.size) > MAX_ELEMENTS:
            self.refusals.append(f"at {label}, it is past the limit of {MAX_ELEMENTS:,} elements")
            raise TooLarge
        return found

    def admit(self, given: Given) -> Admitted | None:
        given.read(self.known)
        self.sides.meet(given)
        trial = Trial(given, self.dtype, next(self.seeds), positive=self.positive | given.positive)
        results, seconds = self._try(trial)
        if not _is_clean(results) and given.floats:
            trial = self._within_the_domain(trial)
            results, seconds = self._try(trial)
        if isinstance(results, str):
            self.refusals.append(f"at {given.label}, {results}")
            return None
        self.sides.move_fresh_parts(trial)
        if given.sizes and seconds > MAX_SECONDS / 64:  # the first call may have compiled
            seconds = min(seconds, self._try(trial)[1])
        return _admitted(trial, results, seconds)

    def variations(self, given: Given) -> list[Variation]:
        """All that leave the example's shapes as they are."""
        settings = settings_of(given, shared_defaults(self.sides, given))
        found = [variation for variations in settings for variation in variations]
        found += ids_and_masks_of(given, defaults_of(self.sides.reference, given))
        found += directions_of(given)
        if self.sides.reference.adapter.checks_bounds:
            found += later_positions_of(given)
        # A module is in training when it is made. One in eval may be ported for that alone.
        modules = [side.subjects[given].state.modules for side in self.sides.both]
        if all(any(module.training for module, _ in each) for each in modules):
            found.append(IN_EVAL)
        return found

    def varied(self, trial: Trial, variation: Variation) -> Admitted | None:
        """The first reading of a variation that the reference takes. It knows the others."""

        def admit(changes: Changes) -> Admitted | None:
            given = trial.given.varied(variation, changes)
            self.sides.meet(given)
            other = replace(trial, given=given)
            results, seconds = self._try(other)
            if not isinstance(results, str) and not _is_clean(results) and given.floats:
                other = self._within_the_domain(other)  # other ids may meet other rows of a table
                results, seconds = self._try(other)
            return None if isinstance(results, str) else _admitted(other, results, seconds)

        if variation.if_refused and admit(variation.if_refused):
            return None
        if not (found := list(filter(None, map(admit, variation.readings)))):
            return None
        found[0].trial.given.other_readings = [other.trial.given for other in found[1:]]
        return found[0]

    def _try(self, trial: Trial) -> tuple[Values | str, float]:
        """The reference's results, or why it has none; and the seconds that it took."""
        values = trial.values()
        clock, processor = time.perf_counter(), time.process_time()
        try:
            results = self.sides.expected(trial, values)
        except Refused as refusal:
            return str(refusal), 0
        # The first counts other programs' work, and the second all threads.
        seconds = min(time.perf_counter() - clock, time.process_time() - processor)
        if all((array != array).all() for array in results.values()):
            return "the reference gave no number to compare", seconds
        return results, seconds

    def _within_the_domain(self, trial: Trial) -> Trial:
        """Keep as few arrays positive as a log or a root needs. Failing that, use the user's."""

        def works(**changes: Any) -> bool:
            return _is_clean(self._try(replace(trial, **changes))[0])

        given = trial.given
        if works(positive=(positive := frozenset(given.floats))):
            for paths in in_groups(path for path in given.floats if path not in trial.positive):
                if works(positive=positive - paths):
                    positive -= paths
            self.positive |= (needed := positive - given.origin.positive)
            for name in (given.names[path] for path in given.floats if path in needed):
                self.sides.note(f"The reference needs {name} positive, so it was refilled so.")
            return replace(trial, positive=positive)
        if given.is_placeholder or not works(as_given=True):
            return trial
        self.sides.note("Where the reference refuses other values, only yours were tried.")
        return replace(trial, as_given=True)


def _admitted(trial: Trial, results: Values, seconds: float) -> Admitted:
    elements = trial.given.size + sum(array.size for array in results.values())
    has_floats = any(array.dtype in INEXACT and array.size for array in results.values())
    return Admitted(trial, elements, seconds, has_floats, not _is_clean(results))


def _is_clean(results: Values | str) -> bool:
    return not isinstance(results, str) and not any((a != a).any() for a in results.values())
