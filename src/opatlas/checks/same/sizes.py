"""Choosing the sizes: small ones, then one or two large, and smaller again after a failure."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from opatlas.checks.same.trial import Trial

Choice = tuple[int, ...]
Positions = tuple[int, ...]  # positions among the sizes

DISTINCT = (7, 5, 4, 6, 9, 8, 3, 2, 10, 11)  # the first to try, so also the limit on their number
POOLS = (range(4, 13), range(2, 10), range(1, 5), (1, 2, 3, 4, 8, 16, 24, 32, 48, 64, 96, 128))
DRAWS, WANTED = 60, 8  # from one pool at most so many are drawn, until so many are accepted
LADDER = (16, 33, 128, 259, 1024, 2053, 4099)  # whole blocks, and blocks with a tail
LADDER_FOR_TWO = LADDER[:4]  # under a causal mask, only a late query sees a second block of keys
ALWAYS = LADDER[3]  # each size goes this far, however long that takes
MAX_ELEMENTS = 2**25  # in the arguments and the results together
CLIMB_TO = 2**20  # elements
MAX_SECONDS = 0.25  # for one call: the only sign of what a function builds inside


class Admitted(NamedTuple):
    """Sizes that the reference takes, and what they cost."""

    trial: Trial
    elements: int
    seconds: float
    has_floats: bool  # among its results
    has_nan: bool

    @property
    def sizes(self) -> Choice:
        return tuple(self.trial.given.sizes.values())


class TooLarge(Exception):
    pass


Admit = Callable[[Choice], Admitted | None]  # None if they are refused


def every_size(count: int, admit: Admit, rng: np.random.Generator) -> Iterator[Admitted]:
    """The first has sizes that all differ, if any such are accepted."""
    small = []
    for found in _small(count, admit, rng):
        small.append(found)
        yield found
    # The other sizes give way, as the large one needs the room.
    by_cost = sorted(small, key=lambda found: found.elements)
    starts = small[:1] + [found for found in by_cost if 1 not in found.sizes][:1] + by_cost[:1]
    for axis in range(count):
        yield from _climb((axis,), LADDER, starts, admit)
    for axes in itertools.combinations(range(count), 2):
        yield from [*_climb(axes, LADDER_FOR_TWO, starts[1:], admit)][-1:]


def _small(count: int, admit: Admit, rng: np.random.Generator) -> Iterator[Admitted]:
    seen: set[Choice] = set()

    def accepted(choices: list[Choice], wanted: int) -> Iterator[Admitted]:
        for sizes in choices:
            if wanted and sizes not in seen:
                seen.add(sizes)
                if found := _unless_too_large(admit, sizes):
                    wanted -= 1
                    yield found

    def draws(pool: range | Choice, distinct: bool = False) -> list[Choice]:
        may_repeat = not distinct or count > len(pool)
        return [tuple(rng.choice(pool, count, may_repeat).tolist()) for _ in range(DRAWS)]

    choices = [sizes for distinct in (True, False) for p in POOLS for sizes in draws(p, distinct)]
    for first in accepted([DISTINCT[:count], *choices], 1):
        yield first
        base = first.sizes
        near = [with_one(base, axis, n) for axis in range(count) for n in (1, 2, base[axis] + 1)]
        yield from accepted([*near, (1,) * count, (2,) * count], len(near) + 2)
        yield from accepted(draws(range(1, 13 if count <= 4 else 8)) + draws(POOLS[-1]), WANTED)


def _climb(
    axes: Positions, ladder: Choice, starts: list[Admitted], admit: Admit
) -> Iterator[Admitted]:
    """Raise some sizes for as long as the cost, foreseen from the last rung, stays in bounds."""
    starts, last, power = list(starts), starts[0] if starts else None, 1.0
    for rung in ladder:
        found = None
        while starts and last and not found and rung > min(last.sizes[axis] for axis in axes):
            try:
                for sizes in _near_a_rung(starts[0].sizes, axes, rung):
                    elements, seconds = _foreseen(last, sizes, axes, power)
                    is_owed = len(axes) == 1 and rung <= ALWAYS
                    room = MAX_ELEMENTS if is_owed and len(starts) == 1 else CLIMB_TO
                    if elements > room or (seconds > MAX_SECONDS and not is_owed):
                        raise TooLarge
                    if found := admit(sizes):
                        break
                else:
                    return
            except TooLarge:
                del starts[0]
        if found and last:
            longer, others = _growth(last.sizes, found.sizes, axes)
            if others == 1 < longer:
                power = max(power, math.log(max(found.elements, 1) / max(last.elements, 1), longer))
            yield (last := found)


def _near_a_rung(start: Choice, axes: Positions, rung: int) -> Iterator[Choice]:
    """In case the rung is refused: its neighbour, a multiple of the old size, a power of two."""

    def near(axis: int, size: int) -> list[int]:
        sizes = [rung, rung + 1, -(-rung // size) * size, 1 << (rung - 1).bit_length()]
        return [*dict.fromkeys(sizes)] if axis in axes else [size]

    return itertools.product(*itertools.starmap(near, enumerate(start)))


def _growth(old: Choice, new: Choice, axes: Positions) -> tuple[float, float]:
    """By what factor the climbing sizes have grown, and by what factor the others have."""
    factors = [n / o for o, n in zip(old, new)]
    others = [factor for axis, factor in enumerate(factors) if axis not in axes]
    return math.prod(factors[axis] for axis in axes), math.prod(others)


def _foreseen(last: Admitted, sizes: Choice, axes: Positions, power: float) -> tuple[float, float]:
    """The elements and the seconds of a call."""
    longer, others = _growth(last.sizes, sizes, axes)
    seconds = last.seconds * longer ** max(power, 2 / len(axes))
    return last.elements * longer**power * others, seconds * others


def _unless_too_large(admit: Admit, sizes: Choice) -> Admitted | None:
    try:
        return admit(sizes)
    except TooLarge:
        return None


def with_one(sizes: Choice, axis: int, size: int) -> Choice:
    return (*sizes[:axis], size, *sizes[axis + 1 :])
