"""A function drawn at the reader's own values, with its slopes there as the weights."""

import math
from dataclasses import replace

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.labels import Content, spell_sum, spell_total, value_of
from opatlas.pictures.layout import RouteLayout, packed
from opatlas.pictures.motion import Motion
from opatlas.pictures.picture import View
from opatlas.pictures.svg import Cell, Drawing
from opatlas.routing.ports import Port, elements_of, name_of
from opatlas.routing.route import Kink, Route
from opatlas.routing.steering import Steering

HOLDS = "This holds at these values only."
NO_ONE_VALUE = "?"  # a gradient that has a term with no one slope
STACKS_WIDTH = 450  # three narrow inputs side by side, which a phone can still shrink to fit
MAX_SPELLED = 4  # slopes in a caption


class SlopesForward(RouteLayout):
    def __init__(self, route: Route, steering: Steering, view: View) -> None:
        super().__init__(route, steering, view._replace(values=True))
        self.kinks = route.kinks or {}
        # The first edge of each source, and of each target, that has no one slope.
        self.kink_from = {source: (source, target) for source, target in reversed([*self.kinks])}
        self.kink_to = {target: (source, target) for source, target in reversed([*self.kinks])}

    def source_caption(self, source: int) -> str:
        if source in self.kink_from:
            return self.spell_kink(*self.kink_from[source])
        inputs, targets = self.route.inputs, self.leaving[source]
        head = f"{name_of(inputs, source)} = {svg.number(value_of(inputs, source))}"
        if not targets:
            return f"{head}, and it moves no result here"
        slopes = _slopes(self.weights[source], "to", self.route.outputs, targets)
        return f"{head}, with the slope {slopes}"

    def target_caption(self, target: int) -> str:
        sources, weights, _, value = Content.of(self.route, target)
        head = f"{name_of(self.targets, target)} = {svg.number(value)}"
        if target in self.kink_to:
            return f"{head}. {self.spell_kink(*self.kink_to[target])}"
        if not sources:
            return f"{head}, and no input moves it here"
        return f"{head}, with the slope {_slopes(weights, 'from', self.sources, sources)}"

    def source_cell(self, source: int) -> Cell:
        cell = super().source_cell(source)
        return replace(cell, outline="kink") if source in self.kink_from else cell

    def target_cell(self, target: int) -> Cell:
        cell = super().target_cell(target)
        is_marked = target in self.kink_to and not self.backward
        return replace(cell, outline="kink") if is_marked else cell

    def motion(self) -> Motion:
        return self.arrivals(lambda target, arrived: "…")

    def summary(self, label: str) -> str:
        words = f"{super().summary(label)}, at these values"
        return f"{words}, with a {_word(next(iter(self.kinks.values())))}" if self.kinks else words

    def notes(self) -> list[str]:
        notes = [HOLDS, *self.route.remarks]
        if self.kinks:
            first = self.spell_kink(*next(iter(self.kinks)))
            notes.append(f"Dotted cells have no one slope. {first}.")
        values = elements_of(self.route.outputs)
        is_lost = np.isnan(values) | np.isposinf(values)  # -inf is what a mask leaves on purpose
        if is_lost.any():
            target = int(is_lost.argmax())
            what = f"{name_of(self.route.outputs, target)} is {svg.number(values[target])}"
            notes.append(f"{what}, so it has no slopes, and is left out of the gradient.")
        return notes + super().notes()

    def spell_kink(self, source: int, target: int) -> str:
        name, out = name_of(self.route.inputs, source), name_of(self.route.outputs, target)
        falling, rising, rival = kink = self.kinks[source, target]
        head = f"{name} is at a {_word(kink)}"
        if rival is not None:
            head = f"{name} is in a tie with {name_of(self.route.inputs, rival)}"
        if math.isnan(rising):
            return f"{head}: {out} has no slope there"
        up, down = svg.number(rising), svg.number(falling)
        return f"{head}: {out} has the slope {up} as {name} rises, and {down} as it falls"


class SlopesBackward(SlopesForward):
    """The inputs' values stand above their gradients, since they decide where g goes."""

    backward, copies = True, 2

    def source_caption(self, source: int) -> str:
        name, targets = name_of(self.sources, source), self.leaving[source]
        if source in self.kink_from:
            return f"{name} has no one value. {self.spell_kink(*self.kink_from[source])}"
        if not targets:
            return f"{name} = 0: it moves no result here, so nothing comes back"
        names = [name_of(self.targets, target) for target in targets[:MAX_SPELLED]]
        return f"{name} = {spell_sum(names, self.weights[source])} = {self._total(source, targets)}"

    def target_caption(self, target: int) -> str:
        name = name_of(self.targets, target)
        sources, weights, _, _ = Content.of(self.route, target)
        if target in self.kink_to:
            return f"{name} has no one way back. {self.spell_kink(*self.kink_to[target])}"
        if not sources:
            return f"{name} stops here: no input moves {name_of(self.route.outputs, target)}"
        return f"{name} goes back, times {_slopes(weights, 'to', self.route.inputs, sources)}"

    def captions(self) -> dict[str, str]:
        of_value = super().source_caption
        return super().captions() | {f"v{source}": of_value(source) for source in self.leaving}

    def example(self) -> str:
        return "" if self.kinks else super().example()

    def source_cell(self, source: int) -> Cell:
        return replace(super().source_cell(source), text=self._total(source, self.leaving[source]))

    def before(self) -> Drawing:
        def value_cell(source: int) -> Cell:
            return Cell(svg.number(value_of(self.route.inputs, source)), key=f"v{source}")

        values = self.panels(self.inputs, self.inputs, value_cell)
        gradients = self.panels(self.inputs, self.sources, self.source_cell)
        stacks = [svg.column(pair, 14) for pair in zip(values, gradients)]
        return packed(stacks + self.index_panels(), STACKS_WIDTH)

    def parts(self, label: str) -> list[Drawing | Arrow]:
        return super().parts("sent back, times the slopes")

    def motion(self) -> Motion:
        motion = self.arrivals(self._total)
        moves = [move._replace(guides=[move.target.replace("s", "v")]) for move in motion.moves]
        return replace(motion, moves=moves)

    def _total(self, source: int, targets: list[int]) -> str:
        assert self.route.edge_weights is not None and self.route.edge_errors is not None
        edges = self.edges_from[source][np.searchsorted(self.leaving[source], targets)]
        terms = np.add(targets, 1) * self.route.edge_weights[edges]
        doubts = np.add(targets, 1) * self.route.edge_errors[edges]
        return NO_ONE_VALUE if np.isnan(terms).any() else spell_total(terms.tolist(), doubts.sum())


def _word(kink: Kink) -> str:
    if kink.rival is not None:
        return "tie"
    return "jump or an edge" if math.isnan(kink.rising) else "kink"


def _slopes(weights: list[float], way: str, ports: list[Port], numbers: list[int]) -> str:
    names = [name_of(ports, number) for number in numbers[:MAX_SPELLED]]
    spelled = [f"{svg.number(weight)} {way} {name}" for weight, name in zip(weights, names)]
    return svg.listed(spelled, len(weights), ", ")
