"""A route drawn forward, and its gradient drawn backward on the same layout."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.grid import Index, draw_grid, elision_note, indices, shares
from opatlas.pictures.labels import MAX_TERMS, Content, Labels, copy_blocks, names_of, spell_sum
from opatlas.pictures.picture import Arrow, Picture
from opatlas.pictures.svg import Cell, Drawing
from opatlas.routing.ports import Port, count, name_of, port_of
from opatlas.routing.route import Route

MAX_PANELS = 8  # on each side
_SIDE_WIDTH = 300  # about what a phone shows


class _Layout:
    """What both directions share: which cells are drawn, and which of them light each other."""

    def __init__(self, route: Route) -> None:
        self.route, self.labels = route, Labels(route.inputs)
        self.inputs, self.outputs = route.inputs[:MAX_PANELS], route.outputs[:MAX_PANELS]
        ports = [*self.inputs, *self.outputs, *route.indices]
        self.axes = dict(zip(map(id, ports), shares([port.values.shape for port in ports])))
        self.arriving = {target: route.arriving(target) for target in self._drawn(self.outputs)}
        copied = [sources[0] for sources in self.arriving.values() if len(sources) == 1]
        self.leaving: dict[int, list[int]] = {s: [] for s in self._drawn(self.inputs) + copied}
        wanted = np.isin(route.edge_sources, list(self.leaving))
        self.weights: dict[int, list[Any]] = {source: [] for source in self.leaving}
        ends = route.edge_sources[wanted].tolist(), route.edge_targets[wanted].tolist()
        for source, target, weight in zip(*ends, route.weights_of(wanted)):
            self.leaving[source].append(target)
            self.weights[source].append(weight)

        # An input element shares a key with its copies. Any other output has a key of its own.
        self.source_keys = {source: key for key, source in enumerate(self.leaving)}
        others = [target for target in self.arriving if not self._is_copy(target)]
        self.target_keys = {target: key for key, target in enumerate(others, len(self.leaving))}

    def _is_copy(self, target: int) -> bool:
        route = self.route
        has_offset = route.offsets is not None and route.offsets[target] != 0
        return route.weights_of(route.edges_to(target)) == [1] and not has_offset

    def _drawn(self, ports: list[Port]) -> list[int]:
        return [port.number(index) for port in ports for index in indices(self.axes[id(port)])]

    def input_cell(self, source: int, text: str, title: str) -> Cell:
        key = self.source_keys[source]
        sums = [self.target_keys[t] for t in self.leaving[source] if t in self.target_keys]
        cell = Cell(text, self.labels.colour(source), title, key, [key, *sums])
        return cell if self.leaving[source] else replace(cell, fill=svg.WHITE, outline="dashed")

    def output_cell(self, target: int, title: str, text: str | None) -> Cell:
        sources = self.arriving[target]
        lit_by = [self.source_keys[s] for s in sources if s in self.source_keys]
        lit_by += [self.target_keys[target]] if target in self.target_keys else []
        cell = self.labels.cell(
            Content.of(self.route, target), title=title, key=lit_by[-1], lit_by=lit_by
        )
        return cell if text is None else replace(cell, text=text)

    def side(self, ports: list[Port], name: str, cell: Callable[[int], Cell]) -> Drawing:
        """The ports, and with the inputs their indices. In `name`, {} is each port's own."""

        def panel(port: Port) -> Drawing:
            title = name.format(port.name) if "{}" in name else _g_name(port.name)
            shape, axes = port.values.shape, self.axes[id(port)]
            blocks = () if ports is self.inputs else copy_blocks(origins(self.route, port))
            return draw_grid(title, shape, axes, lambda index: cell(port.number(index)), blocks)

        steering = self.route.indices if ports is self.inputs else ()
        return svg.flow([*map(panel, ports), *map(self._index_panel, steering)], _SIDE_WIDTH, 18)

    def _index_panel(self, port: Port) -> Drawing:
        def cell(index: Index) -> Cell:
            return Cell(svg.number(port.values[index]))

        return draw_grid(port.name, port.values.shape, self.axes[id(port)], cell)

    def notes(self) -> list[str]:
        hidden = len(self.route.inputs) + len(self.route.outputs) - len(self.inputs + self.outputs)
        left_out = [f"{hidden:,} more tensors are left out."] if hidden else []
        return elision_note(list(self.axes.values())) + left_out

    def summary(self, label: str) -> str:
        sides = [
            ", ".join(f"{port.name} {port.values.shape}" for port in ports)
            for ports in (self.inputs, self.outputs)
        ]
        return f"{label}: {' to '.join(filter(None, sides))}"


def origins(route: Route, port: Port) -> np.ndarray:
    """For each element of an output, the number of a source. Constants all differ."""
    found = -1 - np.arange(count(route.outputs))
    found[route.edge_targets] = route.edge_sources
    return found[port.start : port.start + port.values.size].reshape(port.values.shape)


def _g_name(output: str) -> str:
    return f"g{output.removeprefix('out')}" if output.startswith("out") else f"g of {output}"


def _value(ports: list[Port], number: int) -> np.generic:
    port = port_of(ports, number)
    return port.values[port.index(number)]


def draw_forward(route: Route, label: str, notes: Sequence[str], values: bool = False) -> Picture:
    layout = _Layout(route)

    def goes(source: int) -> str:
        where = names_of(route.outputs, layout.leaving[source], ", ", most=6 if small else 2)
        return f"{name_of(route.inputs, source)} {f'goes to {where}' if where else 'goes nowhere'}"

    def comes(target: int) -> str:
        terms = Content.of(route, target).spelled(route.inputs, most=6 if small else 2)
        constant = f"{svg.number(_value(route.outputs, target))}, a constant"
        return f"{name_of(route.outputs, target)} = {terms or constant}"

    def input_cell(source: int) -> Cell:
        text = svg.number(_value(route.inputs, source)) if values else layout.labels.letter(source)
        return layout.input_cell(source, text, name_of(route.inputs, source))

    def output_cell(target: int) -> Cell:
        text = svg.number(_value(route.outputs, target)) if values else None
        return layout.output_cell(target, comes(target), text)

    small = layout.labels.are_letters
    captions = {key: goes(source) for source, key in layout.source_keys.items()}
    captions |= {key: comes(target) for target, key in layout.target_keys.items()}
    before = [layout.side(layout.inputs, "{}", input_cell)] if layout.inputs else []
    return Picture(
        layout.summary(label),
        [*before, Arrow(label), layout.side(layout.outputs, "{}", output_cell)],
        [*notes, *layout.notes(), *([] if values else layout.labels.note())],
        captions,
        redraw_with_values=partial(draw_forward, route, label, notes, values=True),
    )


def draw_backward(route: Route, label: str, notes: Sequence[str]) -> Picture:
    """The cotangent g counts 1, 2, 3, ... so that every term of a sum can be told apart."""
    layout = _Layout(route)

    def g_name(target: int) -> str:
        return _g_name(name_of(route.outputs, target))

    def weights(source: int) -> list[Any]:
        """A complex gradient goes back times the conjugate."""
        return [w.conjugate() for w in layout.weights[source]]

    def total(source: int) -> str:
        shares = [(t + 1) * w for t, w in zip(layout.leaving[source], weights(source))]
        whole = complex(sum(shares))
        return str(int(whole.real)) if whole == int(whole.real) else svg.number(sum(shares))

    def gathers(source: int) -> str:
        name, targets = name_of(route.inputs, source, ".grad"), layout.leaving[source]
        if not targets:
            return f"{name} = 0: it went nowhere, so nothing comes back"
        terms = [str(t + 1) for t in targets[:most]] if len(targets) > 1 else [g_name(targets[0])]
        return f"{name} = {spell_sum(terms, weights(source))} = {total(source)}"

    def returns(target: int) -> str:
        where = names_of(route.inputs, layout.arriving[target], ", ", most=most // 2)
        return f"{g_name(target)} " + (f"goes back to {where}" if where else "stops at a constant")

    most = MAX_TERMS if layout.labels.are_letters else 4
    captions = {key: gathers(source) for source, key in layout.source_keys.items()}
    captions |= {key: returns(target) for target, key in layout.target_keys.items()}
    fans = [len(targets) for targets in layout.leaving.values()]
    rule = ["no gradient", "sent back", "sum of copies"][min(max(fans, default=0), 2)]
    rule = rule if route.edge_weights is None else "sent back, times the same weights"
    gradients = layout.side(
        layout.inputs,
        "{}.grad",
        lambda s: layout.input_cell(s, total(s), name_of(route.inputs, s, ".grad")),
    )
    g = layout.side(layout.outputs, "g", lambda t: layout.output_cell(t, g_name(t), str(t + 1)))
    return Picture(
        layout.summary(f"the gradient of {label}"),
        [*([gradients] if layout.inputs else []), Arrow(rule, backward=True), g],
        [*notes, *layout.notes()],
        captions,
        example=captions.get(fans.index(max(fans)) if fans else 0, ""),  # the longest sum
    )
