"""Trying cases, and making one that fails as plain and as small as it can be."""

from collections.abc import Callable, Iterable
from typing import Generic

from opatlas.calls import undo
from opatlas.checks.failure import C, Failure
from opatlas.checks.progress import Progress

MOST_TRIALS = 150  # in shrinking one failure


class Search(Generic[C]):
    """A check says how to `examine` a case, and when it has seen enough."""

    def __init__(self) -> None:
        self.failures: list[Failure] = []

    def examine(self, case: C) -> Failure | None:
        raise NotImplementedError

    def is_over(self) -> bool:
        raise NotImplementedError

    def run(self, cases: Iterable[C]) -> None:
        undo.undoing(self._run, cases)

    def _run(self, cases: Iterable[C]) -> None:
        progress = Progress()
        for case in cases:
            progress.step("case")
            if failure := self.examine(case):
                self.failures.append(failure)
            if self.is_over():
                return


class Shrinker(Generic[C]):
    """`examine` gives a case's failure, if any. What passes and fails on the way is evidence."""

    every_size_to = 0  # below this, sizes are tried one by one

    def __init__(self, failure: Failure, examine: Callable[[C], Failure | None]) -> None:
        self.smallest, self.examine = failure, examine
        self.passed: list[C] = []
        self.failed: list[C] = []
        self.tried: set[C] = {failure.case}

    @property
    def case(self) -> C:
        return self.smallest.case

    def simplify(self) -> None:
        """Offer each simpler neighbour of the case to `fails`, or its numbers to `lower`."""
        raise NotImplementedError

    def is_alike(self, found: Failure) -> bool:
        """Whether a neighbour fails in the same way."""
        raise NotImplementedError

    def is_no_larger(self, case: C) -> bool:
        return True

    def shrink(self) -> Failure:
        before = None
        while before is not self.smallest:
            before = self.smallest
            self.simplify()
        return self.smallest

    @property
    def is_exhausted(self) -> bool:
        return len(self.tried) > MOST_TRIALS

    def fails(self, case: C | None) -> bool:
        """Try a neighbour, which takes the place of the smallest if it fails in the same way."""
        if case is None or case in self.tried or self.is_exhausted:
            return False
        self.tried.add(case)
        found = self.examine(case)
        if found is None:
            self.passed.append(case)
            return False
        if not self.is_alike(found):
            return False
        self.failed.append(case)
        if not self.is_no_larger(case):
            return False
        found.cause, self.smallest = self.smallest.cause, found
        return True

    def lower(self, value: int, neighbour: Callable[[int], C | None]) -> None:
        """Try powers of two from below, since a path may need a round size, and then bisect."""
        low, high = 0, 1
        while high < value and not self.fails(neighbour(high)):
            low, high = high, high + 1 if high < self.every_size_to else 2 * high
        high = min(high, value)
        edges = [low + 1, high - 1]  # most thresholds lie at a power of two, or just after it
        while high - low > 1:
            middle = edges.pop(0) if edges else (low + high) // 2
            if not low < middle < high:
                continue
            if self.fails(neighbour(middle)):
                high = middle
            else:
                low = middle
