"""A letter and a colour for each input element, which it keeps wherever it goes."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.svg import PALETTE, Cell
from opatlas.routing.ports import Port, count, name_of, port_of
from opatlas.routing.route import Route

MAX_TERMS = 12  # spelled out in a caption
MAX_TEXT = 14  # characters of a sum in a cell


class Content(NamedTuple):
    """What one element of a result is made of."""

    sources: list[int]
    weights: list[Any]
    offset: Any  # the constant that is added to them
    value: np.generic

    @classmethod
    def of(cls, route: Route, target: int) -> "Content":
        port, edges = port_of(route.outputs, target), route.edges_to(target)
        offset = 0 if route.offsets is None else route.offsets[target]
        sources, weights = route.edge_sources[edges].tolist(), route.weights_of(edges)
        return cls(sources, weights, offset, port.values[port.index(target)])

    def spelled(self, inputs: list[Port], most: int) -> str:
        """The sum, with the elements by name. A constant has none, and gives ""."""
        names = [name_of(inputs, source) for source in self.sources[:most]]
        return spell_sum(names, self.weights, self.offset) if names else ""


def spell_sum(names: list[str], weights: list[Any], offset: Any = 0, times: str = "·") -> str:
    """The first terms of a sum with these weights: 0.5·a - b + 3."""

    def term(weight: Any, name: str) -> str:
        if complex(weight).imag:
            return f"({svg.number(weight)}){times}{name}"
        factor = svg.number(complex(weight).real)
        return {"1": name, "-1": f"-{name}"}.get(factor, f"{factor}{times}{name}")

    terms = svg.listed(list(map(term, weights, names)), len(weights), " + ")
    return (terms + f" + {svg.number(offset)}" * bool(offset)).replace("+ -", "- ")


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

    def letter_or_value(self, number: int, values: bool) -> str:
        return svg.number(value_of(self.inputs, number)) if values else self.letter(number)

    def cell(self, content: Content, key: str = "", values: bool = False) -> Cell:
        """The look of an element of a result: a constant, a copy or a sum."""
        sources = content.sources
        look: dict = {"text": svg.number(content.value), "outline": "constant"}
        if len(sources) == 1:
            look = {"text": self._text(content), "fill": self.colour(sources[0])}
        elif sources:
            stripes = [self.colour(number) for number in sources[: 4 if self.are_letters else 0]]
            look = {"text": self._text(content), "stripes": stripes}
        return Cell(**look | ({"text": svg.number(content.value)} if values else {}), key=key)

    def _text(self, content: Content) -> str:
        """The whole sum if it fits, and otherwise how many terms it has. The caption has it all."""
        sources, weights, offset, _ = content
        letters = [self.letter(source) for source in sources[:4]]
        is_short = len(sources) == 1 or (len(sources) <= 4 and self.are_letters)
        if len(sources) > 1 and len(set(weights)) == 1:  # one weight serves for all
            inside = "+".join(letters) if is_short else f"Σ{len(sources)}"
            is_bare = weights[0] == 1 or not is_short
            letters, weights = [inside if is_bare else f"({inside})"], weights[:1]
        text = spell_sum(letters, weights, offset, times="").replace(" ", "")
        if len(text) > MAX_TEXT and len(letters) > 1 and not np.iscomplexobj(weights):
            rounded = [float(f"{weight:.2g}") for weight in weights]
            text = "≈" + spell_sum(letters, rounded, offset, times="").replace(" ", "")
        fits = len(letters) == 1 or (is_short and len(text) <= MAX_TEXT)
        return text if fits else f"Σ{len(sources)}"


def value_of(ports: list[Port], number: int) -> np.generic:
    port = port_of(ports, number)
    return port.values[port.index(number)]


def origins(route: Route, port: Port) -> np.ndarray:
    """For each element of an output, the number of a source. Constants all differ."""
    found = -1 - np.arange(count(route.outputs))
    found[route.edge_targets] = route.edge_sources
    return found[port.numbers].reshape(port.values.shape)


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
