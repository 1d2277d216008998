"""A route drawn forward, and its gradient drawn backward on the same layout."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opatlas.pictures.arrow import Arrow
from opatlas.pictures.labels import MAX_TERMS, Content, names_of, spell_sum, spell_total
from opatlas.pictures.layout import RouteLayout
from opatlas.pictures.motion import Motion
from opatlas.pictures.picture import Picture, View
from opatlas.pictures.svg import Cell
from opatlas.routing.ports import name_of
from opatlas.routing.route import Route
from opatlas.routing.steering import Steering
from opatlas.values.dtypes import INEXACT, float_limits


def draw_forward(
    route: Route, steering: Steering, label: str, notes: Sequence[str], view: View
) -> Picture:
    layout = RouteLayout(route, steering, view)
    labels, most = layout.labels, 6 if layout.labels.are_letters else 2

    def goes(source: int) -> str:
        where = names_of(route.outputs, layout.leaving[source], ", ", most)
        name = name_of(route.inputs, source)
        return f"{name} goes to {where}" if where else f"{name} goes nowhere"

    def comes(target: int) -> str:
        name = name_of(route.outputs, target)
        return Content.of(route, target).equation(name, route.inputs, most)

    def so_far(target: int, arrived: list[int]) -> str | None:
        whole = Content.of(route, target)
        if len(arrived) == len(whole.sources):
            return None
        weights = dict(zip(whole.sources, whole.weights))
        part = whole._replace(sources=arrived, weights=[weights[source] for source in arrived])
        return "…" if view.values else labels.cell(part).text

    def output_cell(target: int) -> Cell:
        return labels.cell(Content.of(route, target), f"t{target}")

    words = route.inputs, route.outputs, "{0} → {1}"
    captions = {f"s{source}": goes(source) for source in layout.leaving}
    captions |= {f"t{target}": comes(target) for target in layout.arriving}
    moves = [
        move._replace(text=so_far(target, arrived)) for move, target, arrived in layout.arrivals()
    ]
    has_before = layout.inputs or layout.indices
    before = [layout.side(layout.inputs, route.inputs, layout.input_cell)] if has_before else []
    return Picture(
        layout.summary(label),
        [*before, Arrow(label), layout.side(layout.outputs, route.outputs, output_cell)],
        [*notes, *layout.notes(), *labels.note()],
        captions | layout.index_captions(*words),
        motion=Motion(moves, layout.narration(*words)),
    )


def draw_backward(
    route: Route, steering: Steering, label: str, notes: Sequence[str], view: View
) -> Picture:
    """The cotangent g counts 1, 2, 3, ... so that every term of a sum can be told apart."""
    layout = RouteLayout(route, steering, view, backward=True)
    most = MAX_TERMS if layout.labels.are_letters else 4
    grads, gs = layout.gradients()

    dtypes = [port.values.dtype for port in route.outputs if port.values.dtype in INEXACT]
    eps = max([2**-48, *(float(float_limits(dtype).eps) for dtype in dtypes)])

    # For each source, the weight of each target. A complex gradient goes back times the conjugate.
    weights = {
        source: {target: w.conjugate() for target, w in zip(targets, layout.weights[source])}
        for source, targets in layout.leaving.items()
    }

    def total(source: int, targets: Sequence[int]) -> str:
        own = np.array([weights[source][target] for target in targets])
        terms = np.add(targets, 1) * own
        is_rounded = 16 * own != np.round(16 * own)  # as a third was, when it was measured
        return spell_total(terms.tolist(), eps * np.abs(terms[is_rounded]).sum())

    def gathers(source: int) -> str:
        name, targets = name_of(grads, source), layout.leaving[source]
        if not targets:
            return f"{name} = 0: it went nowhere, so nothing comes back"
        terms = [str(t + 1) if len(targets) > 1 else name_of(gs, t) for t in targets[:most]]
        spelled = spell_sum(terms, [*weights[source].values()])
        return f"{name} = {spelled} = {total(source, targets)}"

    def returns(target: int) -> str:
        where = names_of(route.inputs, layout.arriving[target], ", ", most=most // 2)
        name = name_of(gs, target)
        return f"{name} goes back to {where}" if where else f"{name} stops at a constant"

    def gradient_cell(source: int) -> Cell:
        return replace(layout.input_cell(source), text=total(source, layout.leaving[source]))

    def g_cell(target: int) -> Cell:
        cell = layout.labels.cell(Content.of(route, target), f"t{target}")
        return replace(cell, text=str(target + 1))

    words = grads, gs, "{1} → {0}"
    captions = {f"s{source}": gathers(source) for source in layout.leaving}
    captions |= {f"t{target}": returns(target) for target in layout.arriving}
    moves = [
        move._replace(text=total(source, arrived)) for move, source, arrived in layout.arrivals()
    ]
    fans = {f"s{source}": len(targets) for source, targets in layout.leaving.items()}
    longest = max(reversed(fans), key=fans.__getitem__, default="")  # the nearest of them to g
    rule = ["no gradient", "sent back", "sum of copies"][min(fans.get(longest, 0), 2)]
    rule = rule if route.edge_weights is None else "sent back, times the same weights"
    before = [layout.side(layout.inputs, grads, gradient_cell)] if layout.inputs else []
    return Picture(
        layout.summary(f"the gradient of {label}"),
        [*before, Arrow(rule, backward=True), layout.side(layout.outputs, gs, g_cell)],
        [*notes, *layout.notes()],
        captions | layout.index_captions(*words),
        example=captions.get(longest, ""),
        motion=Motion(moves, layout.narration(*words), longest if moves else "", start="0"),
    )
