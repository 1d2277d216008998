"""The kinds of size at which kernels change path, and a shape of each kind at any rank."""

import math
from random import Random
from typing import NamedTuple

from opatlas.values.shapes import Shape, with_size


class KindOfSize(NamedTuple):
    """The last two sizes, with a last axis that is round or odd, and the sizes of the others."""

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
