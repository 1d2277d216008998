"""A product drawn with letters, forward and backward."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.blackboard import Matrix, blackboard, is_matmul
from opatlas.pictures.labels import (
    MAX_TEXT,
    Content,
    Labels,
    alphabet_of_products,
    names_of,
    spell_sum,
    spell_total,
    value_of,
)
from opatlas.pictures.layout import RouteLayout
from opatlas.pictures.motion import MAX_BEATS, Motion, Move, beats_of
from opatlas.pictures.naming import Axes
from opatlas.pictures.picture import View
from opatlas.pictures.svg import Cell, Drawing
from opatlas.pictures.turns import spell_region
from opatlas.routing.ports import Port, name_of
from opatlas.routing.route import NO_PARTNER, Route
from opatlas.routing.steering import Steering

FEW_TERMS = 12  # with more, as in a convolution, it is the windows that should be seen to move
MAX_SPELLED = 9  # terms in a caption, which is enough for a 3 by 3 kernel


class Term(NamedTuple):
    source: int
    partner: int
    target: int
    weight: float

    @property
    def factors(self) -> list[int]:
        return [number for number in (self.source, self.partner) if number != NO_PARTNER]


class _Sums(RouteLayout):
    """The sums that a picture fills in: those of the result, or those of the gradients."""

    def __init__(self, route: Route, steering: Steering, view: View) -> None:
        super().__init__(route, steering, view)
        is_plain = view.axes == Axes() and not steering.indices and not super().notes()
        self.is_on_board = is_plain and is_matmul(route)
        self.labels = Labels(route.inputs, view.values, alphabet_of_products(route.inputs))
        self.terms: dict[int, list[Term]] = {}  # by the cell that they are added in
        if self.backward:
            self.terms = {source: self._terms(e) for source, e in self.edges_from.items()}
            return
        for target in self.arriving:  # a product is an edge from each factor, and is written once
            terms = self._terms(route.edges_to(target))
            self.terms[target] = [term for term in terms if term.source == min(term.factors)]

    def _terms(self, edges: Any) -> list[Term]:
        route = self.route
        assert route.edge_partners is not None
        columns = route.edge_sources, route.edge_partners, route.edge_targets
        ends = [column[edges].tolist() for column in columns]
        return [Term(*term) for term in zip(*ends, route.weights_of(edges))]

    def notes(self) -> list[str]:
        return super().notes() + self.labels.note()

    def example(self) -> str:
        filled = [home for home, terms in self.terms.items() if terms]
        longest = max(filled, key=lambda home: len(self.terms[home]), default=None)
        return "" if longest is None else f"{'s' if self.backward else 't'}{longest}"

    def factor(self, number: int) -> str:
        if self.labels.values:
            text = svg.number(value_of(self.route.inputs, number))
            return f"({text})" if text.startswith("-") else text
        if self.labels.are_letters:
            return self.labels.letter(number)
        return name_of(self.route.inputs, number)

    def spell(self, terms: list[Term], times: str = "·", names_g: bool = False) -> str:
        """Forward, a·p + b·r. Backward, the number or the name of g takes the source's place."""
        products = []
        most = MAX_SPELLED if self.labels.are_letters else 3
        for term in terms[:most]:
            first = self.factor(term.source)
            if self.backward:
                first = name_of(self.targets, term.target) if names_g else str(term.target + 1)
            products.append(times.join([first, *map(self.factor, term.factors[1:])]))
        weights = [term.weight for term in terms]
        if len(terms) > 1 and len(set(weights)) == 1 and weights[0] != 1:  # one serves for all
            products, weights = [f"({spell_sum(products, [1] * len(terms))})"], weights[:1]
        return spell_sum(products, weights, times="·" if self.backward else times)

    def total(self, terms: list[Term]) -> str:
        values = []
        for term in terms:
            factors = [float(value_of(self.route.inputs, number)) for number in term.factors]
            first = term.target + 1 if self.backward else factors[0]
            values.append(term.weight * first * float(np.prod(factors[1:])))
        return spell_total(values, 2**-48 * sum(map(abs, values)))

    def is_numeric(self, terms: list[Term]) -> bool:
        is_bare = all(term.partner == NO_PARTNER for term in terms)  # as a bias's gradient is
        return self.labels.values or (self.backward and is_bare)

    def text(self, terms: list[Term], offset: float = 0) -> str:
        """What fits in a cell: the sum if it is short, and otherwise how many terms it has."""
        if self.is_numeric(terms):
            return self.total(terms)
        text = spell_sum([self.spell(terms, times="")], [1], offset).replace(" ", "")
        fits = self.labels.are_letters and len(text) <= MAX_TEXT
        return text if fits else f"Σ{len(terms)}"

    @abstractmethod
    def move(self, beat: int, home: int, terms: list[Term], text: str) -> Move: ...

    def motion(self) -> Motion:
        """Term by term if they are few, and otherwise sum by sum."""
        ports = self.sources if self.backward else self.targets
        filled = {home: terms for home, terms in self.terms.items() if terms}
        moves: list[Move] = []
        told: list[str] = []
        if sum(map(len, filled.values())) <= (MAX_BEATS if self.is_on_board else FEW_TERMS):
            for home, terms in filled.items():
                for k, term in enumerate(terms):
                    moves.append(self.move(len(told), home, [term], self.text(terms[: k + 1])))
                    verb = "adds" if k else "gets"
                    told.append(f"{name_of(ports, home)} {verb} {self.spell([term], names_g=True)}")
        else:
            beats: dict[int, list[int]] = {}
            for beat, home in zip(beats_of([*filled]), filled):
                moves.append(self.move(beat, home, filled[home], ""))
                beats.setdefault(beat, []).append(home)
            told = [self._told(ports, homes) for homes in beats.values()]
        start = "0" if self.backward else None
        # Threads would run through the very sums that are to be read.
        return Motion(moves, told, self.example(), start, has_own_threads=True)

    def _told(self, ports: list[Port], homes: list[int]) -> str:
        if len(homes) > 1:
            return f"the sums of {spell_region(ports, homes)}"
        return f"{name_of(ports, homes[0])} gets {self.spell(self.terms[homes[0]], names_g=True)}"


class ProductForward(_Sums):
    def source_caption(self, source: int) -> str:
        where = names_of(self.targets, [*dict.fromkeys(self.leaving[source])], ", ", 4)
        return f"{name_of(self.sources, source)} goes to {where or 'no result'}"

    def target_caption(self, target: int) -> str:
        name, terms = name_of(self.targets, target), self.terms[target]
        _, _, offset, value = Content.of(self.route, target)
        if not terms:
            return f"{name} = {svg.number(value)}, a constant"
        words = f"{name} = {spell_sum([self.spell(terms)], [1], offset)}"
        return f"{words} = {svg.number(value)}" if self.labels.values else words

    def target_cell(self, target: int) -> Cell:
        terms, (_, _, offset, value) = self.terms[target], Content.of(self.route, target)
        if not terms:
            return super().target_cell(target)
        text = svg.number(value) if self.labels.values else self.text(terms, offset)
        return Cell(text, key=f"t{target}")

    def parts(self, label: str) -> list[Drawing | Arrow]:
        if not self.is_on_board:
            return super().parts(label)
        a, b = (Matrix(port.name, port.numbering(), self.source_cell) for port in self.inputs)
        [out] = self.outputs
        return [blackboard(a, b, Matrix(out.name, out.numbering(), self.target_cell))]

    def move(self, beat: int, home: int, terms: list[Term], text: str) -> Move:
        sources = [*dict.fromkeys(f"s{term.source}" for term in terms)]
        partners = [*dict.fromkeys(f"s{n}" for term in terms for n in term.factors[1:])]
        if self.is_on_board:
            return Move(beat, f"t{home}", sources + partners, text=text)
        return Move(beat, f"t{home}", sources, partners, text)  # a filter stays where it is


class ProductBackward(_Sums):
    """Each element of g goes back to one factor, times the other.

    On a blackboard g is drawn twice, and the second has u in its keys in place of t.
    """

    backward, copies = True, 2

    def source_caption(self, source: int) -> str:
        name, terms = name_of(self.sources, source), self.terms[source]
        if not terms:
            return f"{name} = 0: it went nowhere, so nothing comes back"
        words = f"{name} = {self.spell(terms, names_g=True)}"
        return f"{words} = {self.total(terms)}" if self.is_numeric(terms) else words

    def target_caption(self, target: int, only: Port | None = None) -> str:
        sources = self.arriving[target]
        if only:
            sources = [source for source in sources if only.start <= source < only.numbers.stop]
        where, name = spell_region(self.sources, sources), name_of(self.targets, target)
        return f"{name} goes back to {where}" if where else f"{name} stops at a constant"

    def captions(self) -> dict[str, str]:
        captions = super().captions()
        for number, terms in self.terms.items():
            partners = spell_region(self.sources, (n for term in terms for n in term.factors[1:]))
            way = f"multiplies g on its way to {partners}" if partners else "multiplies nothing"
            captions[f"v{number}"] = f"{name_of(self.route.inputs, number)} {way}"
        if self.is_on_board:
            for kind, port in zip("tu", self.inputs):
                captions |= {f"{kind}{t}": self.target_caption(t, port) for t in self.arriving}
        return captions

    def source_cell(self, source: int) -> Cell:
        return Cell(self.text(self.terms[source]), key=f"s{source}")

    def target_cell(self, target: int, kind: str = "t") -> Cell:
        return Cell(str(target + 1), key=f"{kind}{target}")

    def _factor_cell(self, number: int) -> Cell:
        return replace(self.labels.input_cell(number), key=f"v{number}")

    def target_panels(self) -> list[Drawing]:
        partners = np.asarray(self.route.edge_partners)
        factors = [port for port in self.inputs if np.isin(partners, port.numbering()).any()]
        return super().target_panels() + self.panels(factors, factors, self._factor_cell)

    def parts(self, label: str) -> list[Drawing | Arrow]:
        if not self.is_on_board:
            return super().parts("times the other factor")
        a_t, b_t = (Matrix(f"{p.name}.T", p.numbering().T, self._factor_cell) for p in self.inputs)
        a_grad, b_grad = (Matrix(p.name, p.numbering(), self.source_cell) for p in self.sources)
        [g] = self.targets
        first = Matrix(g.name, g.numbering(), self.target_cell)
        second = first._replace(cell=lambda target: self.target_cell(target, "u"))
        boards = blackboard(first, b_t, a_grad), blackboard(a_t, second, b_grad)
        return [svg.framed(board) for board in boards]

    def move(self, beat: int, home: int, terms: list[Term], text: str) -> Move:
        is_second = self.is_on_board and home >= self.inputs[1].start
        gs = [f"{'u' if is_second else 't'}{term.target}" for term in terms]
        partners = [f"v{number}" for term in terms for number in term.factors[1:]]
        return Move(beat, f"s{home}", [*dict.fromkeys(gs)], [*dict.fromkeys(partners)], text)
