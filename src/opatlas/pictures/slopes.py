"""A function drawn at the reader's own values, with its slopes there as the weights.

Going backward, the key of an input's value is its number after v.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.labels import Content, spell_sum, spell_total, value_of
from opatlas.pictures.layout import RouteLayout
from opatlas.pictures.motion import Motion
from opatlas.pictures.picture import Picture, View
from opatlas.pictures.svg import Cell
from opatlas.routing.ports import flatten, name_of
from opatlas.routing.route import Kink, Route
from opatlas.routing.steering import Steering

HOLDS = "This holds at these values only."
UNKNOWN = "?"  # a gradient that has a term with no one slope
STACKS_WIDTH = 450  # three narrow inputs side by side, which a phone can still shrink to fit
MAX_SPELLED = 4  # slopes in a caption


def draw_forward(
    route: Route, steering: Steering, label: str, notes: Sequence[str], view: View
) -> Picture:
    layout = RouteLayout(route, steering, view._replace(values=True))
    kinks = _Kinks(route)

    def comes(target: int) -> str:
        content = Content.of(route, target)
        head = f"{name_of(route.outputs, target)} = {svg.number(content.value)}"
        if target in kinks.by_target:
            return f"{head}. {kinks.spell(kinks.by_target[target], target)}"
        if not content.sources:
            return f"{head}, and no input moves it here"
        names = [name_of(route.inputs, source) for source in content.sources[:MAX_SPELLED]]
        return f"{head}, with the slope {_slopes(content.weights, 'from', names)}"

    def output_cell(target: int) -> Cell:
        cell = layout.labels.cell(Content.of(route, target), f"t{target}")
        return replace(cell, outline="kink") if target in kinks.by_target else cell

    words = route.inputs, route.outputs, "{0} → {1}"
    captions = {f"s{source}": _moves(layout, kinks, source) for source in layout.leaving}
    captions |= {f"t{target}": comes(target) for target in layout.arriving}
    moves = [move._replace(text="…") for move, _, _ in layout.arrivals()]
    before = layout.side(layout.inputs, route.inputs, lambda source: _input(layout, kinks, source))
    return Picture(
        f"{layout.summary(label)}, at these values{kinks.summary()}",
        [before, Arrow(label), layout.side(layout.outputs, route.outputs, output_cell)],
        [*notes, *_remarks(route, kinks), *layout.notes()],
        captions | layout.index_captions(*words),
        motion=Motion(moves, layout.narration(*words)),
    )


def draw_backward(
    route: Route, steering: Steering, label: str, notes: Sequence[str], view: View
) -> Picture:
    """The inputs' values stand above their gradients, since they decide where g goes."""
    layout = RouteLayout(route, steering, view._replace(values=True), backward=True, copies=2)
    kinks, (grads, gs) = _Kinks(route), layout.gradients()
    assert route.edge_weights is not None and route.edge_errors is not None
    edges = {source: np.flatnonzero(route.edge_sources == source) for source in layout.leaving}
    terms = (route.edge_targets + 1) * route.edge_weights
    doubts = (route.edge_targets + 1) * route.edge_errors

    def total(source: int, targets: Sequence[int]) -> str:
        arrived = edges[source][np.searchsorted(route.edge_targets[edges[source]], targets)]
        if np.isnan(terms[arrived]).any():
            return UNKNOWN
        return spell_total(terms[arrived].tolist(), doubts[arrived].sum())

    def gathers(source: int) -> str:
        name, targets = name_of(grads, source), layout.leaving[source]
        if source in kinks.by_source:
            return f"{name} has no one value. {kinks.spell(source, kinks.by_source[source])}"
        if not targets:
            return f"{name} = 0: it moves no result here, so nothing comes back"
        names = [name_of(gs, target) for target in targets[:MAX_SPELLED]]
        return f"{name} = {spell_sum(names, layout.weights[source])} = {total(source, targets)}"

    def returns(target: int) -> str:
        name, content = name_of(gs, target), Content.of(route, target)
        if target in kinks.by_target:
            return f"{name} has no one way back. {kinks.spell(kinks.by_target[target], target)}"
        if not content.sources:
            return f"{name} stops here: no input moves {name_of(route.outputs, target)}"
        names = [name_of(route.inputs, source) for source in content.sources[:MAX_SPELLED]]
        return f"{name} goes back, times {_slopes(content.weights, 'to', names)}"

    def gradient_cell(source: int) -> Cell:
        return replace(_input(layout, kinks, source), text=total(source, layout.leaving[source]))

    def value_cell(source: int) -> Cell:
        return Cell(svg.number(value_of(route.inputs, source)), key=f"v{source}")

    def g_cell(target: int) -> Cell:
        cell = layout.labels.cell(Content.of(route, target), f"t{target}")
        return replace(cell, text=str(target + 1))

    words = grads, gs, "{1} → {0}"
    captions = {f"s{source}": gathers(source) for source in layout.leaving}
    captions |= {f"v{source}": _moves(layout, kinks, source) for source in layout.leaving}
    captions |= {f"t{target}": returns(target) for target in layout.arriving}
    moves = [
        move._replace(text=total(source, arrived), guides=[f"v{source}"])
        for move, source, arrived in layout.arrivals()
    ]
    fans = {f"s{source}": len(targets) for source, targets in layout.leaving.items()}
    longest = max(reversed(fans), key=fans.__getitem__, default="")
    stacks = []
    for port, grad in zip(layout.inputs, grads):
        values = layout.panel(port, port.name, value_cell)
        stacks.append(svg.column([values, layout.panel(port, grad.name, gradient_cell)], 14))
    before = svg.flow(stacks + layout.index_panels(), STACKS_WIDTH, 18)
    arrow = Arrow("sent back, times the slopes", backward=True)
    return Picture(
        f"{layout.summary(f'the gradient of {label}')}, at these values{kinks.summary()}",
        [before, arrow, layout.side(layout.outputs, gs, g_cell)],
        [*notes, *_remarks(route, kinks), *layout.notes()],
        captions | layout.index_captions(*words),
        example=captions.get(longest, "") if not route.kinks else "",
        motion=Motion(
            moves, layout.narration(*words), longest if moves and not route.kinks else "", "0"
        ),
    )


class _Kinks:
    """The edges that have no one slope, and words for them."""

    def __init__(self, route: Route) -> None:
        self.route, self.sides = route, route.kinks or {}
        self.by_source = dict(reversed([*self.sides]))  # the first target of each
        self.by_target = {target: source for source, target in reversed([*self.sides])}

    def spell(self, source: int, target: int) -> str:
        name, out = name_of(self.route.inputs, source), name_of(self.route.outputs, target)
        falling, rising, rival = kink = self.sides[source, target]
        head = f"{name} is at a {_word(kink)}"
        if rival is not None:
            head = f"{name} is in a tie with {name_of(self.route.inputs, rival)}"
        if math.isnan(rising):
            return f"{head}: {out} has no slope there"
        up, down = svg.number(rising), svg.number(falling)
        return f"{head}: {out} has the slope {up} as {name} rises, and {down} as it falls"

    def summary(self) -> str:
        return f", with a {_word(next(iter(self.sides.values())))}" if self.sides else ""


def _word(kink: Kink) -> str:
    if kink.rival is not None:
        return "tie"
    return "jump or an edge" if math.isnan(kink.rising) else "kink"


def _slopes(weights: list[float], way: str, names: list[str]) -> str:
    spelled = [f"{svg.number(weight)} {way} {name}" for weight, name in zip(weights, names)]
    return svg.listed(spelled, len(weights), ", ")


def _input(layout: RouteLayout, kinks: _Kinks, source: int) -> Cell:
    cell = layout.input_cell(source)
    return replace(cell, outline="kink") if source in kinks.by_source else cell


def _moves(layout: RouteLayout, kinks: _Kinks, source: int) -> str:
    route, targets = layout.route, layout.leaving[source]
    if source in kinks.by_source:
        return kinks.spell(source, kinks.by_source[source])
    head = f"{name_of(route.inputs, source)} = {svg.number(value_of(route.inputs, source))}"
    if not targets:
        return f"{head}, and it moves no result here"
    names = [name_of(route.outputs, target) for target in targets[:MAX_SPELLED]]
    return f"{head}, with the slope {_slopes(layout.weights[source], 'to', names)}"


def _remarks(route: Route, kinks: _Kinks) -> list[str]:
    remarks = [HOLDS, *route.remarks]
    if kinks.sides:
        remarks.append(f"Dotted cells have no one slope. {kinks.spell(*next(iter(kinks.sides)))}.")
    outputs = flatten(route.outputs)
    is_lost = np.isnan(outputs) | np.isposinf(outputs)  # -inf is what a mask leaves on purpose
    if is_lost.any():
        target = int(is_lost.argmax())
        name, value = name_of(route.outputs, target), svg.number(outputs[target])
        remarks.append(f"{name} is {value}, so it has no slopes, and is left out of the gradient.")
    return remarks
