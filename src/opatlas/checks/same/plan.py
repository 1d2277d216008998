"""Which trials are made of one example that the reference has taken."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opatlas.calls.layouts import EVERYDAY, LAYOUTS, OF_A_SUM
from opatlas.checks.examples.given import Given
from opatlas.checks.examples.ids import may_leave_its_range
from opatlas.checks.examples.resizing import enlargements_of, other_lengths_of, untyings_of
from opatlas.checks.examples.settings import UNIT_STEP
from opatlas.checks.same.gate import Gate
from opatlas.checks.same.sizes import LADDER, Admitted
from opatlas.checks.same.trial import COTANGENT, FILLS, FORWARD_ONLY, Trial, in_groups

VARIED_AT = (LADDER[1], LADDER[3])  # the large sizes at which flags and masks are varied again
HEAVY = 2**20  # parameters, beyond which fewer layouts and gradients are tried
ROOM = 2**18  # elements, up to which a listed example is made long
MOST_RESIZED = 2**22  # elements, past which its sizes are left alone
ON_A_DEVICE = (
    "Ids that are all zero say nothing, and others are not guessed on a device. Vary them."
)


class Plan:
    def __init__(self, gate: Gate, rng: np.random.Generator) -> None:
        self.gate, self.sides, self.rng = gate, gate.sides, rng

    def trials(self, found: Admitted, first: Admitted) -> Iterator[Trial]:
        plain, given = found.trial, found.trial.given
        large = [size for size in found.sizes if size >= LADDER[0]]
        has_gradients = self._has_gradients(found)
        for trial in [plain, *self._chosen_variants(found, first, large)]:
            if COTANGENT not in trial.targets:
                yield trial
            if has_gradients and trial.variant not in FORWARD_ONLY:
                yield replace(trial, gradient=True)
        is_refilled = given.floats and not plain.as_given
        is_only_a_shape = large and given.is_placeholder
        if (is_refilled or self.sides.reference.moved(plain)) and not is_only_a_shape:
            yield (own := replace(plain, as_given=True, moves_parts=False))
            if has_gradients and given.is_saved:
                yield replace(own, gradient=True)
        if not large and any(side.subjects[given].state.has_memory for side in self.sides.both):
            earlier = replace(first.trial, seed=first.trial.seed + 1, moves_parts=False)
            yield replace(plain, earlier=earlier, moves_parts=False)
        if found is first or not found.sizes or (len(large) == 1 and large[0] in VARIED_AT):
            for varied in self._varied(found):
                yield varied.trial
                if self._has_gradients(varied):
                    yield replace(varied.trial, gradient=True)
                if found is first:
                    yield from _at_the_new_bounds(varied.trial)
        if found is first and not found.sizes:
            for resized in self._resized(found):
                yield resized.trial
                if not self._is_heavy(given) and self._has_gradients(resized):
                    yield replace(resized.trial, gradient=True)

    def _is_heavy(self, given: Given) -> bool:
        return sum(part.values.size for part in self.sides.reference.parts[given]) > HEAVY

    def _chosen_variants(self, found: Admitted, first: Admitted, large: list[int]) -> list[Trial]:
        """The first sizes get every variant, other small ones get one, and a rung the layouts."""
        variants = self._variants(found.trial)
        if found is first or not found.sizes:
            return variants
        if not large:
            others = [trial for trial in variants if trial.variant not in FORWARD_ONLY]
            return [others[self.rng.integers(len(others))]]
        return (
            [trial for trial in variants if trial.variant in LAYOUTS] if LADDER[1] in large else []
        )

    def _variants(self, plain: Trial) -> list[Trial]:
        given, variants = plain.given, []
        is_heavy = self._is_heavy(given)
        layouts = EVERYDAY[:1] if is_heavy else EVERYDAY
        fills = ["large", "zeros"] if self.sides.leeway.precision else FILLS
        for targets in in_groups(given.arrays):
            if any(given.arrays[path].ndim for path in targets):
                variants += [replace(plain, variant=name, targets=targets) for name in layouts]
            free = targets & given.free
            if free and not plain.as_given:
                variants += [replace(plain, variant=name, targets=free) for name in fills]
        for path, character in given.characters.items():
            if character.words == "probabilities" and not plain.as_given:
                variants.append(replace(plain, variant="zeros", targets=frozenset([path])))
        if len(given.free) > 1 and "small" in fills and not plain.as_given:  # as a joint norm needs
            variants.append(replace(plain, variant="small", targets=given.free))
        for layout in layouts + (OF_A_SUM[:1] if is_heavy else OF_A_SUM):
            variants.append(replace(plain, variant=layout, targets=frozenset([COTANGENT])))
        return variants

    def _varied(self, found: Admitted) -> Iterator[Admitted]:
        """A larger batch comes first, so that its rows can then be given masks that differ."""
        example = found
        tried = set()
        for variation in () if found.sizes else enlargements_of(found.trial.given):
            if variation.words not in tried and (
                larger := self.gate.varied(found.trial, variation)
            ):
                tried.add(variation.words)
                example = larger if example is found else example
                yield larger
        given = example.trial.given
        tables = [
            *given.floats.values(),
            *(p.values for p in self.sides.reference.all_parts[given]),
        ]
        for variation in self.gate.variations(given):
            if may_leave_its_range(given, variation, tables):
                self.sides.doubt = self.sides.doubt or ON_A_DEVICE
            elif varied := self.gate.varied(example.trial, variation):
                yield varied

    def _resized(self, found: Admitted) -> Iterator[Admitted]:
        """Only on a CPU, since a longer row may outrun a table of positions."""
        given = found.trial.given
        if given.is_on_cpu and found.elements <= MOST_RESIZED:
            room = ROOM / max(found.elements, 1)
            for variation in [*other_lengths_of(given, room), *untyings_of(given)]:
                if resized := self.gate.varied(found.trial, variation):
                    yield resized

    def _has_gradients(self, found: Admitted) -> bool:
        if not (found.has_floats and self._can_differentiate(found.trial.given)):
            return False
        if found.has_nan and not found.trial.given.variation:
            self.sides.note("Gradients were not compared where the reference gives NaN.")
        return not found.has_nan

    def _can_differentiate(self, given: Given) -> bool:
        sides = self.sides
        if not sides.leeway.gradients:
            return False
        ours, theirs = ([p for p in side.parts[given] if p.is_trainable] for side in sides.both)
        if lacking := [side.adapter.title for side in sides.both if not side.adapter.has_gradients]:
            if given.floats or ours or theirs:
                sides.note(f"Gradients were not compared, since {lacking[0]} has none.")
            return False
        for whose, parts in [("reference", ours), ("candidate", theirs)]:
            if lone := [part.name for part in parts if not part.is_differentiated]:
                sides.note_lone(whose, lone, is_trainable=True)
        return bool(given.floats) or any(part.is_differentiated for part in ours)


def _at_the_new_bounds(trial: Trial) -> Iterator[Trial]:
    """Another setting may only move a bound or a step, which the data must then meet."""
    given = trial.given
    data = frozenset([*given.floats][:1]) & given.free
    changed = given.variation.readings[0] if given.variation else {}
    if data and changed.keys().isdisjoint(given.arrays) and not trial.as_given:
        yield replace(trial, variant="large", targets=data)
        if UNIT_STEP in (new for new in changed.values() if type(new) is float):
            yield replace(trial, variant="round", targets=data)
