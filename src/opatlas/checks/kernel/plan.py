"""Planning an operator's mixed cases, so that every two features meet in some case.

Each kind of size is crossed with every rank and axis. Each later choice then goes to the word that
has met the earlier ones least. A call is kept if it holds a pair that no other does. A word that
stands apart is never chosen freely: it gets calls of its own, once the others are planned.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from opatlas.cases.base import Cases
from opatlas.cases.mixing import Mix
from opatlas.checks.kernel.mixed import REFUSALS, Mixed, make, recorded
from opatlas.values.shapes import Shape, with_size


class KindOfSize(NamedTuple):
    """Sizes at which kernels change path.

    It gives the last two, with a last axis that is round or odd, and those of the other axes.
    """

    round: list[Shape]
    odd: list[Shape]
    batches: tuple[int, ...] = (3, 2)  # the first that fits is taken, or else 1
    least_rank: int = 1


MOST = 280_000  # elements
TINY = ("tiny", "thin")
SIZES = {
    "tiny": KindOfSize([(3, 4)], [(3, 5), (2, 3)], batches=(2,)),
    "thin": KindOfSize([(3, 4)], [(2, 3)], batches=(2,)),
    "block edges": KindOfSize(
        [(16, 32), (8, 128), (32, 16), (128, 8)], [(17, 33), (9, 129), (31, 15), (127, 9)]
    ),
    "blocks": KindOfSize([(64, 64)], [(63, 65)], batches=(4, 2), least_rank=3),
    "long rows": KindOfSize([(5, 4096)], [(5, 4099)], batches=(2,), least_rank=3),
    "wide rows": KindOfSize([(2, 8256)], [(2, 8195)], batches=(2,)),
    "long axis": KindOfSize([(3, 32)], [(2, 17)], batches=(2,)),
    "large frames": KindOfSize([(256, 272)], [(257, 259)], batches=(2,), least_rank=2),
    "large": KindOfSize([(8, 8)], [(9, 9)]),
    "tall": KindOfSize([(1, 4)], [(1, 3)], batches=(), least_rank=2),
}


def shape_of(size: str, rank: int, axis: int, is_round: bool, random: Random) -> Shape:
    kind = SIZES[size]
    tails = kind.round if is_round else kind.odd
    shape = ((1,) * rank + tails[int(random.random() * len(tails))])[-rank:]
    if size == "large":  # every axis is long, and together they hold more than 65,536
        side = math.ceil(65_600 ** (1 / rank))
        return (*[side] * (rank - 1), math.ceil(side / 8) * 8 + (not is_round))
    if size == "tall":  # more rows than a GPU's grid has
        return with_size(shape, 0, 65_540)
    if size == "long axis":
        shape = with_size(shape, axis, 1088 if is_round else 1031)
    for place in dict.fromkeys([axis, 0, *reversed(range(rank))]):
        # Only the first two batch axes may make it large, so that the check stays quick.
        most = MOST if place in (axis, 0) else MOST // 4
        fits = [n for n in kind.batches if n * math.prod(shape) <= most]
        if shape[place] == 1 and fits:
            shape = with_size(shape, place, fits[0])
    if size == "thin":  # the axis is 1, or all the others are
        return with_size(shape, axis, 1) if is_round else with_size((1,) * rank, axis, 3)
    return shape


Level = tuple[str, str]  # a choice's name, and a word
Meeting = frozenset[Level]
# Planned last, or they would change the earlier cases, whose ids stand in users' known failures.
NEWER = ("smaller", "flagged")
PATIENCE = 15  # calls in a row that add nothing, after which a kind of size is done


@functools.cache
def plan(table: Cases, dtype: np.dtype) -> list[tuple[str, Mixed]]:
    """Cases, each after its kind of size. If the operator has a gradient, they are for its vjp."""
    planner = _Planner(table, dtype)
    for size in SIZES:
        planner.cover(size, ())
    done: list[Level] = []
    for is_newer in (False, True):
        levels = [level for level in planner.apart if (level[1] in NEWER) == is_newer]
        for level, size in itertools.product(levels, SIZES):
            planner.cover(size, (level,))
        done += levels
        for first, second in itertools.combinations(done, 2):
            if first[0] != second[0] and (second[1] in NEWER) == is_newer:
                planner.cover(TINY[0], (first, second))
    return planner.cases


class _Planner:
    def __init__(self, table: Cases, dtype: np.dtype) -> None:
        self.table, self.dtype = table, dtype
        self.random = Random(0)
        self.cases: list[tuple[str, Mixed]] = []
        self.covered: set[Meeting] = set()
        self.tried = Counter[Meeting]()
        self.apart: dict[Level, None] = {}  # in the order of their discovery

    def cover(self, size: str, wanted: tuple[Level, ...]) -> None:
        places = [(rank, axis) for rank in self.table.ranks for axis in range(rank)]
        places = [(rank, axis) for rank, axis in places if rank >= SIZES[size].least_rank]
        idle, patience = 0, PATIENCE * (1 + (size in TINY) + len(wanted))
        if any(word in NEWER for _, word in wanted):
            patience = PATIENCE
        for rank, axis in itertools.cycle(sorted(places, key=lambda _: self.random.random())):
            idle = 0 if self._adds_a_pair(size, rank, axis, wanted) else idle + 1
            # The tiny calls have already paired what is wanted with the other choices.
            is_done = len(wanted) > (size in TINY) and not idle
            if is_done or idle > patience:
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
