"""Making a failing case as plain and as small as it can be, and still fail in the same way."""

from collections.abc import Callable
from dataclasses import replace

from opatlas.checks.failure import Failure
from opatlas.checks.kernel.case import Case
from opatlas.checks.kernel.mixed import Mixed
from opatlas.values.shapes import with_size

MOST_TRIALS = 150


class Shrinker:
    """`examine` runs a case and gives its failure, if any. What it finds on the way is evidence."""

    def __init__(self, failure: Failure, examine: Callable[[Case], Failure | None]) -> None:
        self.smallest, self.examine = failure, examine
        self.passed: list[Case] = []
        self.failed: list[Case] = []
        self.tried: set[Mixed] = {failure.case}

    @property
    def case(self) -> Mixed:
        return self.smallest.case

    def shrink(self) -> Failure:
        before = None
        while before is not self.smallest:
            before = self.smallest
            for choice in self.case.choices:
                self._fails(choices=tuple(other for other in self.case.choices if other != choice))
            for axis in reversed(range(len(self.case.shape))):
                self._remove(axis)
            for name, value in self.case.made().mix.numbers.items():
                self._lower(value, lambda n, name=name: self._with_number(name, n))
            for axis, size in sorted(enumerate(self.case.shape), key=lambda item: item[1]):
                self._lower(size, lambda n, axis=axis: self._with_size(axis, n))
        return self.smallest

    def _remove(self, axis: int) -> None:
        """Drop an axis, or else merge it into the one before."""
        shape, acted = self.case.shape, max(self.case.axis - (axis <= self.case.axis), 0)
        dropped = with_size(shape, axis)
        if not self._fails(shape=dropped, axis=acted) and axis:
            merged = with_size(dropped, axis - 1, shape[axis - 1] * shape[axis])
            self._fails(shape=merged, axis=acted)

    def _with_number(self, name: str, n: int) -> bool:
        return self._fails(choices=(*(dict(self.case.choices) | {name: str(n)}).items(),))

    def _with_size(self, axis: int, n: int) -> bool:
        return self._fails(shape=with_size(self.case.shape, axis, n))

    def _lower(self, value: int, fails: Callable[..., bool]) -> None:
        """Try powers of two from below, since a path may need a round size, and then bisect."""
        low, high = 0, 1
        while high < value and not fails(high):
            low, high = high, 2 * high
        high = min(high, value)
        # Most thresholds lie at a power of two or just after it.
        for middle in [low + 1, high - 1, *[0] * value.bit_length()]:
            if low < (middle := middle or (low + high) // 2) < high:
                low, high = (low, middle) if fails(middle) else (middle, high)

    def _fails(self, **changes: object) -> bool:
        """Try a neighbour, which takes the place of the smallest if it fails in the same way."""
        if len(self.tried) > MOST_TRIALS:
            return False
        case = replace(self.case, **changes).settled()  # type: ignore[arg-type]
        if case is None or case in self.tried or {*case.rules} - {*self.case.rules}:
            return False
        self.tried.add(case)
        found, cause = self.examine(case), self.smallest.cause
        if found is None:
            self.passed.append(case)
            return False
        if found.kind != self.smallest.kind or (cause and not found.evidence.get(cause)):
            return False
        self.failed.append(case)
        if case.size > self.case.size:
            return False
        found.cause, self.smallest = cause, found
        return True
