"""What travels where in a picture, and when. Pointing at a cell follows the same moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opatlas.stored import storable

MAX_BEATS = 24
MAX_SOURCES = 64  # that travel to one cell, in a picture of several results


@storable
class Move(NamedTuple):
    """On one beat, the cells with the keys `sources` travel to the cell `target`."""

    beat: int
    target: str
    sources: Sequence[str] = ()
    guides: Sequence[str] = ()  # cells that light up with it, such as an index entry
    text: str | None = None  # what the target then holds, if more is still to come


@storable
@dataclass(frozen=True)
class Motion:
    moves: Sequence[Move] = ()
    beats: Sequence[str] = ()  # what each is said to do; with none, nothing can be played
    rest: str = ""  # the cell that is lit while no other is pointed at
    start: str | None = None  # what a target holds before anything arrives; None is an empty place
    has_own_threads: bool = False

    def scene(self, numbers: Mapping[str, int]) -> dict[str, Any]:
        """For the player, which knows cells by these numbers. Other cells are not drawn."""

        def drawn(keys: Sequence[str]) -> list[int]:
            return [numbers[key] for key in keys if key in numbers]

        moves = [
            [beat, numbers[target], drawn(sources), drawn(guides), *filter(None, [text])]
            for beat, target, sources, guides, text in sorted(self.moves, key=lambda m: m.beat)
            if target in numbers
        ]
        return {
            "moves": moves,
            "beats": self.beats if moves else [],
            "rest": numbers.get(self.rest),
            "start": self.start,
            "threads": not self.has_own_threads,
        }


def beats_of(turns: Sequence[Any], most: int = MAX_BEATS) -> list[int]:
    """The beat of each of `turns`, in their sorted order. Past `most`, neighbours share one."""
    order = sorted(set(turns))
    beats = {turn: k * min(most, len(order)) // len(order) for k, turn in enumerate(order)}
    return [beats[turn] for turn in turns]


def reading_turn(index: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    """A line is filled element by element, a matrix row by row, and a stack matrix by matrix."""
    places = tuple(i for i, size in zip(index, shape) if size > 1)
    return places[: max(len(places) - 2, 1)]
