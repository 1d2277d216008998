"""A letter and a colour for each input element, which it keeps wherever it goes."""

import math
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
        edges = route.edges_to(target)
        offset = 0 if route.offsets is None else route.offsets[target]
        sources, weights = route.edge_sources[edges].tolist(), route.weights_of(edges)
        return cls(sources, weights, offset, value_of(route.outputs, target))

    def spelled(self, inputs: list[Port], most: int) -> str:
        """The sum, with the elements by name. A constant has none, and gives ""."""
        names = [name_of(inputs, source) for source in self.sources[:most]]
        return spell_sum(names, self.weights, self.offset) if names else ""

    def equation(self, name: str, inputs: list[Port], most: int) -> str:
        constant = f"{svg.number(self.value)}, a constant"
        return f"{name} = {self.spelled(inputs, most) or constant}"


def spell_sum(names: list[str], weights: list[Any], offset: Any = 0, times: str = "·") -> str:
    """The first terms of a sum with these weights: 0.5·a - b + 3."""

    def term(weight: Any, name: str) -> str:
        if complex(weight).imag:
            return f"({svg.number(weight)}){times}{name}"
        factor = svg.number(complex(weight).real)
        return {"1": name, "-1": f"-{name}"}.get(factor, f"{factor}{times}{name}")

    terms = svg.listed(list(map(term, weights, names)), len(weights), " + ")
    if offset:
        terms += f" + {svg.number(offset)}"
    return terms.replace("+ -", "- ")


@dataclass(frozen=True)
class Labels:
    inputs: list[Port]
    values: bool = False  # whether cells show their values, in place of letters
    alphabet: str = string.ascii_letters

    @property
    def are_letters(self) -> bool:
        return count(self.inputs) <= len(string.ascii_letters)

    def note(self) -> list[str]:
        is_plain = self.values or self.are_letters
        return [] if is_plain else ["#k is element k of the input, in reading order."]

    def letter(self, number: int) -> str:
        return self.alphabet[number] if self.are_letters else f"#{number}"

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

    def input_cell(self, number: int) -> Cell:
        text = svg.number(value_of(self.inputs, number)) if self.values else self.letter(number)
        return Cell(text, self.colour(number), f"s{number}")

    def cell(self, content: Content, key: str = "") -> Cell:
        """The look of an element of a result: a constant, a copy or a sum."""
        sources = content.sources
        text = svg.number(content.value) if self.values or not sources else self._text(content)
        if not sources:
            return Cell(text, key=key, outline="constant")
        if len(sources) == 1:
            return Cell(text, self.colour(sources[0]), key)
        stripes = [self.colour(number) for number in sources[:4]] if self.are_letters else []
        return Cell(text, key=key, stripes=stripes)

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


def alphabet_of_products(inputs: list[Port]) -> str:
    """The second factor starts at p, as on a blackboard, if that leaves enough letters."""
    letters, first = string.ascii_letters, inputs[0].values.size
    start = max(first, letters.index("p"))
    apart = letters[:first] + letters[start:]
    return apart if len(apart) >= count(inputs) else letters


def spell_total(terms: Sequence[Any], doubt: float) -> str:
    """A sum. If its terms cancel to within `doubt`, what is left of them is only rounding."""
    whole = complex(sum(terms))
    nearest = round(whole.real) if abs(whole) < math.inf else math.nan
    if abs(whole - nearest) <= (doubt if nearest == 0 else 0):
        return str(nearest)
    return svg.number(sum(terms))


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
    return [_period(np.moveaxis(sources, axis, 0)) for axis in range(sources.ndim)]


def _period(lines: np.ndarray) -> int:
    for period in range(1, min(len(lines) // 2, 16) + 1):
        if len(lines) % period == 0 and np.array_equal(lines[period:], lines[:-period]):
            return period if period > 1 else 0
    return 0
