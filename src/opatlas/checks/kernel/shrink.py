"""The simpler neighbours of a mixed case: fewer choices, fewer axes and smaller numbers."""

from dataclasses import replace
from functools import partial
from typing import Any

from opatlas.checks.failure import Failure
from opatlas.checks.kernel.mixed import Mixed
from opatlas.checks.search import Shrinker
from opatlas.values.shapes import with_size


class MixedShrinker(Shrinker[Mixed]):
    def simplify(self) -> None:
        for choice in self.case.choices:
            others = tuple(other for other in self.case.choices if other != choice)
            self.fails(self._with(choices=others))
        for axis in reversed(range(len(self.case.shape))):
            self._remove(axis)
        for name, value in self.case.made().mix.numbers.items():
            self.lower(value, partial(self._with_number, name))
        for axis, size in sorted(enumerate(self.case.shape), key=lambda item: item[1]):
            self.lower(size, partial(self._with_size, axis))

    def is_alike(self, found: Failure) -> bool:
        cause = self.smallest.cause
        return found.kind == self.smallest.kind and (not cause or found.evidence.get(cause, False))

    def is_no_larger(self, case: Mixed) -> bool:
        return case.size <= self.case.size

    def _remove(self, axis: int) -> None:
        """Drop an axis, or else merge it into the one before."""
        shape, acted = self.case.shape, max(self.case.axis - (axis <= self.case.axis), 0)
        dropped = with_size(shape, axis)
        if not self.fails(self._with(shape=dropped, axis=acted)) and axis:
            merged = with_size(dropped, axis - 1, shape[axis - 1] * shape[axis])
            self.fails(self._with(shape=merged, axis=acted))

    def _with_number(self, name: str, n: int) -> Mixed | None:
        choices = dict(self.case.choices) | {name: str(n)}
        return self._with(choices=tuple(choices.items()))

    def _with_size(self, axis: int, n: int) -> Mixed | None:
        return self._with(shape=with_size(self.case.shape, axis, n))

    def _with(self, **changes: Any) -> Mixed | None:
        """The changed case, unless it is invalid or rests on a further rule."""
        case = None if self.is_exhausted else replace(self.case, **changes).settled()
        return case if case and {*case.rules} <= {*self.case.rules} else None
