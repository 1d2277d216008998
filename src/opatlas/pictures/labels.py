"""A letter and a colour for each input element, which it keeps wherever it goes."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.svg import PALETTE, Cell
from opatlas.routing.call import Port, count
from opatlas.routing.route import port_of

MAX_TERMS = 12  # spelled out in a caption


@dataclass(frozen=True)
class Labels:
    inputs: list[Port]

    @property
    def are_letters(self) -> bool:
        return count(self.inputs) <= len(string.ascii_letters)

    def note(self) -> list[str]:
        return [] if self.are_letters else ["#k is element k of the input, in reading order."]

    def letter(self, number: int) -> str:
        return string.ascii_letters[number] if self.are_letters else f"#{number}"

    def colour(self, number: int) -> str:
        """A colour each while they last. Beyond that a row shares one, paler to the right."""
        port = port_of(self.inputs, number)
        if count(self.inputs) <= len(PALETTE) or port.values.ndim < 2:
            return PALETTE[number % len(PALETTE)]
        width = port.values.shape[-1]
        row, place = divmod(number, width)
        paleness = 0.6 * place / width
        channels = bytes.fromhex(PALETTE[row % len(PALETTE)][1:])
        return "#" + bytes(round(c + (255 - c) * paleness) for c in channels).hex()

    def cell(self, sources: Sequence[int], value: np.generic, **fields: Any) -> Cell:
        """The look of an element made of `sources`: a constant, a copy or a sum."""
        look: dict = {"text": svg.number(value), "outline": "dashed"}
        if len(sources) == 1:
            look = {"text": self.letter(sources[0]), "fill": self.colour(sources[0])}
        elif sources:
            is_short = len(sources) <= 4 and self.are_letters
            text = "+".join(map(self.letter, sources)) if is_short else f"Σ{len(sources)}"
            stripes = [self.colour(number) for number in sources[: 4 if self.are_letters else 0]]
            look = {"text": text, "fill": svg.GREY, "stripes": stripes}
        return Cell(**look | fields)


def name_of(ports: list[Port], number: int, suffix: str = "") -> str:
    port = port_of(ports, number)
    return svg.element(port.name + suffix, port.index(number))


def names_of(ports: list[Port], numbers: Sequence[int], joint: str, most: int = 6) -> str:
    return svg.listed([name_of(ports, number) for number in numbers[:most]], len(numbers), joint)


def copy_blocks(sources: np.ndarray) -> list[int]:
    """For each axis, the length after which the same elements come round again, or 0."""
    blocks = []
    for axis, size in enumerate(sources.shape):
        lines = np.moveaxis(sources, axis, 0)
        periods = (
            period
            for period in range(1, min(size // 2, 16) + 1)
            if size % period == 0 and np.array_equal(lines[period:], lines[:-period])
        )
        period = next(periods, 0)
        blocks.append(period if period > 1 else 0)
    return blocks
