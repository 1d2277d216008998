"""The simpler neighbours of a failing trial: less varied, and with smaller sizes."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from opatlas.checks.failure import Failure
from opatlas.checks.same.excuses import is_refused_aloud
from opatlas.checks.same.gate import Gate
from opatlas.checks.same.judge import judge
from opatlas.checks.same.sides import Refused
from opatlas.checks.same.sizes import Admit, TooLarge, with_one
from opatlas.checks.same.snippet import PortCase
from opatlas.checks.search import Shrinker


class PortShrinker(Shrinker[PortCase]):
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
        return not is_refused_aloud(found)

    def _with(self, **changes: Any) -> PortCase:
        return PortCase(replace(self.case.trial, **changes), self.sides)

    def _with_size(self, axis: int, size: int) -> PortCase | None:
        given = self.case.trial.given
        try:
            found = self.sized(with_one(tuple(given.sizes.values()), axis, size))
        except TooLarge:
            return None
        if found and given.variation:
            variations = self.gate.variations(found.trial.given)
            alike = [each for each in variations if each.words == given.variation.words]
            found = self.gate.varied(found.trial, alike[0]) if alike else found
        return self._with(given=found.trial.given) if found else None

    def _judge(self, case: PortCase) -> Failure | None:
        with suppress(Refused):
            return judge(self.sides, case.trial).failure
        return None
