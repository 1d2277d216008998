"""A product drawn with letters, forward and backward.

The key of a factor that is drawn beside the gradients is its number after v. On a blackboard g is
drawn twice, and the second has u in place of t.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.blackboard import Matrix, blackboard, is_matmul
from opatlas.pictures.labels import (
    MAX_TEXT,
    Labels,
    alphabet_of_products,
    names_of,
    spell_sum,
    spell_total,
    value_of,
)
from opatlas.pictures.layout import SIDE_WIDTH, RouteLayout
from opatlas.pictures.motion import MAX_BEATS, Motion, Move, numbered
from opatlas.pictures.naming import Axes
from opatlas.pictures.picture import Picture, View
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


class _Sums:
    """The sums that a picture fills in: those of the result, or those of the gradients."""

    def __init__(self, route: Route, steering: Steering, view: View, backward: bool) -> None:
        assert route.edge_partners is not None
        self.route, self.backward = route, backward
        self.is_on_board = is_matmul(route) and view.axes == Axes() and not steering.indices
        self.layout = RouteLayout(route, steering, view, copies=2 if backward else 1)
        self.is_on_board &= not self.layout.notes()
        self.labels = Labels(route.inputs, view.values, alphabet_of_products(route.inputs))
        self.layout.labels = self.labels
        self.grads, self.gs = self.layout.gradients()
        drawn = self.layout.leaving if backward else self.layout.arriving
        homes = route.edge_sources if backward else route.edge_targets
        wanted = np.isin(homes, [*drawn])
        if not backward:  # a product is an edge from each factor, and is written once
            wanted &= (route.edge_sources < route.edge_partners) | (
                route.edge_partners == NO_PARTNER
            )
        columns = homes, route.edge_sources, route.edge_partners, route.edge_targets
        self.terms: dict[int, list[Term]] = {home: [] for home in drawn}
        for home, *term in zip(*(c[wanted].tolist() for c in columns), route.weights_of(wanted)):
            self.terms[home].append(Term(*term))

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
        for term in terms[: MAX_SPELLED if self.labels.are_letters else 3]:
            first = self.factor(term.source)
            if self.backward:
                first = name_of(self.gs, term.target) if names_g else str(term.target + 1)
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

    def move(self, beat: int, home: int, terms: list[Term], text: str) -> Move:
        if not self.backward:
            sources = [*dict.fromkeys(f"s{term.source}" for term in terms)]
            partners = [*dict.fromkeys(f"s{n}" for term in terms for n in term.factors[1:])]
            if self.is_on_board:
                return Move(beat, f"t{home}", sources + partners, text=text)
            return Move(beat, f"t{home}", sources, partners, text)  # a filter stays where it is
        is_second = self.is_on_board and home >= self.route.inputs[1].start
        gs = [f"{'u' if is_second else 't'}{term.target}" for term in terms]
        partners = [f"v{number}" for term in terms for number in term.factors[1:]]
        return Move(beat, f"s{home}", [*dict.fromkeys(gs)], [*dict.fromkeys(partners)], text)

    def motion(self, ports: list[Port]) -> Motion:
        """Term by term if they are few, and otherwise sum by sum."""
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
            for beat, home in zip(numbered([*filled]), filled):
                moves.append(self.move(beat, home, filled[home], ""))
                beats.setdefault(beat, []).append(home)
            told = [self._told(ports, homes) for homes in beats.values()]
        rest = max(filled, key=lambda home: len(filled[home]), default=None)
        key = "" if rest is None else f"{'s' if self.backward else 't'}{rest}"
        start = "0" if self.backward else None
        # Threads would run through the very sums that are to be read.
        return Motion(moves, told, key, start, has_own_threads=True)

    def _told(self, ports: list[Port], homes: list[int]) -> str:
        if len(homes) > 1:
            return f"the sums of {spell_region(ports, homes)}"
        return f"{name_of(ports, homes[0])} gets {self.spell(self.terms[homes[0]], names_g=True)}"


def draw_forward(
    route: Route, steering: Steering, label: str, notes: Sequence[str], view: View
) -> Picture:
    sums = _Sums(route, steering, view, backward=False)
    layout, offsets = sums.layout, route.offsets
    assert offsets is not None

    def comes(target: int) -> str:
        name, terms = name_of(route.outputs, target), sums.terms[target]
        value = svg.number(value_of(route.outputs, target))
        if not terms:
            return f"{name} = {value}, a constant"
        words = f"{name} = {spell_sum([sums.spell(terms)], [1], offsets[target])}"
        return f"{words} = {value}" if view.values else words

    def goes(source: int) -> str:
        where = names_of(route.outputs, [*dict.fromkeys(layout.leaving[source])], ", ", 4)
        return f"{name_of(route.inputs, source)} goes to {where or 'no result'}"

    def output_cell(target: int) -> Cell:
        terms, value = sums.terms[target], svg.number(value_of(route.outputs, target))
        if not terms:
            return Cell(value, key=f"t{target}", outline="constant")
        return Cell(value if view.values else sums.text(terms, offsets[target]), key=f"t{target}")

    parts: list[Drawing | Arrow]
    if sums.is_on_board:
        a, b = (Matrix(port.name, port.numbering(), layout.input_cell) for port in route.inputs)
        [out] = route.outputs
        parts = [blackboard(a, b, Matrix(out.name, out.numbering(), output_cell))]
    else:
        before = layout.side(layout.inputs, route.inputs, layout.input_cell)
        parts = [before, Arrow(label), layout.side(layout.outputs, route.outputs, output_cell)]
    captions = {f"s{source}": goes(source) for source in layout.leaving}
    captions |= {f"t{target}": comes(target) for target in layout.arriving}
    captions |= layout.index_captions(route.inputs, route.outputs, "")
    motion = sums.motion(route.outputs)
    remarks = [*notes, *layout.notes(), *sums.labels.note()]
    example = captions.get(motion.rest, "")
    return Picture(layout.summary(label), parts, remarks, captions, example, motion=motion)


def draw_backward(
    route: Route, steering: Steering, label: str, notes: Sequence[str], view: View
) -> Picture:
    """Each element of g goes back to one factor, times the other."""
    sums = _Sums(route, steering, view, backward=True)
    layout, grads, gs = sums.layout, sums.grads, sums.gs

    def gathers(source: int) -> str:
        name, terms = name_of(grads, source), sums.terms[source]
        if not terms:
            return f"{name} = 0: it went nowhere, so nothing comes back"
        words = f"{name} = {sums.spell(terms, names_g=True)}"
        return f"{words} = {sums.total(terms)}" if sums.is_numeric(terms) else words

    def returns(target: int, among: slice = slice(0, None)) -> str:
        sources = np.unique(layout.arriving[target])
        sources = sources[(sources >= among.start) & (sources < (among.stop or np.inf))]
        where, name = spell_region(grads, sources.tolist()), name_of(gs, target)
        return f"{name} goes back to {where}" if where else f"{name} stops at a constant"

    def gradient_cell(source: int) -> Cell:
        return Cell(sums.text(sums.terms[source]), key=f"s{source}")

    def factor_cell(number: int) -> Cell:
        return replace(sums.labels.input_cell(number), key=f"v{number}")

    def g_cell(target: int, kind: str = "t") -> Cell:
        return Cell(str(target + 1), key=f"{kind}{target}")

    captions = {f"s{source}": gathers(source) for source in layout.leaving}
    captions |= {f"t{target}": returns(target) for target in layout.arriving}
    for number, terms in sums.terms.items():
        partners = spell_region(grads, (n for term in terms for n in term.factors[1:]))
        way = f"multiplies g on its way to {partners}" if partners else "multiplies nothing"
        captions[f"v{number}"] = f"{name_of(route.inputs, number)} {way}"
    captions |= layout.index_captions(grads, gs, "")

    parts: list[Drawing | Arrow]
    if sums.is_on_board:
        (a, b), [g] = route.inputs, gs
        for kind, port in (("t", a), ("u", b)):
            captions |= {f"{kind}{t}": returns(t, port.numbers) for t in layout.arriving}
        a_turned, b_turned = (Matrix(f"{p.name}.T", p.numbering().T, factor_cell) for p in (a, b))
        a_grad, b_grad = (Matrix(p.name, p.numbering(), gradient_cell) for p in grads)
        first = Matrix(g.name, g.numbering(), g_cell)
        second = first._replace(cell=lambda target: g_cell(target, "u"))
        boards = blackboard(first, b_turned, a_grad), blackboard(a_turned, second, b_grad)
        parts = [svg.framed(board) for board in boards]
    else:
        factors = [port for port in layout.inputs if _multiplies(route, port)]
        given = [layout.panel(port, g.name, g_cell) for port, g in zip(layout.outputs, gs)]
        given += [layout.panel(port, port.name, factor_cell) for port in factors]
        arrow = Arrow("times the other factor", backward=True)
        parts = [
            layout.side(layout.inputs, grads, gradient_cell),
            arrow,
            svg.flow(given, SIDE_WIDTH, 18),
        ]
    motion = sums.motion(grads)
    summary = layout.summary(f"the gradient of {label}")
    remarks = [*notes, *layout.notes(), *sums.labels.note()]
    return Picture(summary, parts, remarks, captions, captions.get(motion.rest, ""), motion=motion)


def _multiplies(route: Route, port: Port) -> bool:
    assert route.edge_partners is not None
    return bool(np.isin(route.edge_partners, port.numbering()).any())
