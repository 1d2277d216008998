"""Planning an operator's mixed cases, so that every two features meet in some case.

Each kind of size is crossed with every rank and axis. Each later choice then goes to the word that
has met the earlier ones least. A call is kept if it holds a pair that no other does. A word that
stands apart is never chosen freely: it gets calls of its own, once the others are planned.
"""

import functools
import itertools
import math
import random
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from opatlas.cases.base import Cases
from opatlas.cases.mixing import Mix
from opatlas.checks.kernel.mixed import REFUSALS, Mixed, make, recorded
from opatlas.checks.kernel.sizes import SIZES, TINY, shape_of

Level = tuple[str, str]  # a choice's name, and a word
Meeting = frozenset[Level]
PATIENCE = 15  # calls in a row that add nothing, after which a kind of size is done


@functools.cache
def plan(table: Cases, dtype: np.dtype) -> list[tuple[str, Mixed]]:
    """Cases, each after its kind of size. If the operator has a gradient, they are for its vjp."""
    planner = _Planner(table, dtype)
    for size in SIZES:
        planner.cover(size, ())
    for level in [*planner.apart]:
        for size in SIZES:
            planner.cover(size, (level,))
    for first, second in itertools.combinations([*planner.apart], 2):
        if first[0] != second[0]:
            planner.cover(TINY[0], (first, second))
    return planner.cases


class _Planner:
    def __init__(self, table: Cases, dtype: np.dtype) -> None:
        self.table, self.dtype = table, dtype
        self.random = random.Random(0)
        self.cases: list[tuple[str, Mixed]] = []
        self.covered: set[Meeting] = set()
        self.tried = Counter[Meeting]()
        self.apart: dict[Level, None] = {}  # in the order of their discovery

    def cover(self, size: str, wanted: tuple[Level, ...]) -> None:
        places = [(rank, axis) for rank in self.table.ranks for axis in range(rank)]
        places = [(rank, axis) for rank, axis in places if rank >= SIZES[size].least_rank]
        idle = 0
        for rank, axis in itertools.cycle(sorted(places, key=lambda _: self.random.random())):
            idle = 0 if self._adds_a_pair(size, rank, axis, wanted) else idle + 1
            # The tiny calls have already paired what is wanted with the other choices.
            is_done = len(wanted) > (size in TINY) and not idle
            if is_done or idle > PATIENCE * (1 + (size in TINY) + len(wanted)):
                return

    def _adds_a_pair(self, size: str, rank: int, axis: int, wanted: tuple[Level, ...]) -> bool:
        levels = [("size", size), ("rank", str(rank)), ("place", f"{axis} of {rank}")]
        standing_apart: set[Level] = set()

        def decide(name: str, words: Sequence[str], apart: Collection[str]) -> str:
            special = [word for word in words if word in apart]
            self.apart |= dict.fromkeys((name, word) for word in special)
            asked = [word for word in special if (name, word) in wanted]
            allowed = asked or [word for word in words if word not in apart] or words
            word = max(allowed, key=lambda word: self._worth((name, word), [*levels, *wanted]))
            self.tried.update(frozenset([(name, word), other]) for other in {*levels, *wanted})
            levels.append((name, word))
            if word in apart:
                standing_apart.add((name, word))
            return word

        # A tiny row has no whole blocks, so it cannot stand for one that has a tail after them.
        ends = ["round", "odd"] if size in TINY else ["in blocks", "with a tail"]
        is_round = decide("last axis", ends, ()) == ends[0]
        shape = shape_of(size, rank, axis, is_round, self.random)
        entry = self.table.entry
        gradient = entry.has_gradient and self.dtype.kind == "f"
        try:
            made = make(entry.name, Mix(shape, axis, self.dtype, decide, is_outline=True), gradient)
        except REFUSALS:
            return False
        pairs = {frozenset(pair) for pair in itertools.combinations(levels, 2)}
        new = pairs - self.covered
        if not new or standing_apart != {*wanted}:
            return False
        self.covered |= new
        self.cases.append((size, recorded(entry.name, shape, made, gradient)))
        return True

    def _worth(self, level: Level, others: list[Level]) -> float:
        """A pair that is often tried and never made cannot be made, so its worth fades."""
        pairs = [frozenset((level, other)) for other in others]
        covered, tried = self.covered, self.tried
        worths = [1 / (1 + tried[p]) if p in covered else 30 * 0.7 ** tried[p] for p in pairs]
        return math.fsum(worths) + self.random.random() / 10
