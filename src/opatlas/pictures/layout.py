"""The cells of a route's picture, and the beat on which each of its edges is crossed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.grid import draw_grid, elision_note, indices, shares
from opatlas.pictures.labels import Labels, copy_blocks, origins, value_of
from opatlas.pictures.motion import MAX_BEATS, Move, numbered
from opatlas.pictures.picture import View
from opatlas.pictures.svg import Cell, Drawing
from opatlas.pictures.turns import spell_region, turns
from opatlas.routing.ports import Port, count, name_of
from opatlas.routing.route import Route
from opatlas.routing.steering import CONSTANT, Edge, Steering

MAX_PANELS = 8  # on each side
SIDE_WIDTH = 300  # about what a phone shows
_COUNTED = 5_000  # edges; with more, a beat tells only of those that are drawn
_DENSE = 2_000  # edges; with more, fewer beats keep the picture small


class RouteLayout:
    """What the forward and the backward picture share.

    A cell's key is its number, after s for a source, t for a target, or i for an index entry.
    """

    def __init__(
        self, route: Route, steering: Steering, view: View, backward: bool = False, copies: int = 1
    ) -> None:
        """`copies` is how many times each input is drawn, all of which take room."""
        self.route, self.steering, self.backward = route, steering, backward
        self.labels = Labels(route.inputs, view.values)
        self.inputs, self.outputs = route.inputs[:MAX_PANELS], route.outputs[:MAX_PANELS]
        self.indices = steering.indices[:MAX_PANELS]
        ports = [*self.inputs, *self.outputs, *self.indices]
        shapes = [port.values.shape for port in self.inputs * (copies - 1) + ports]
        self.axes = dict(zip(map(id, ports), shares(shapes)[len(shapes) - len(ports) :]))
        self.origins = {id(port): origins(route, port) for port in self.outputs}
        tensors = [(port.name, self.origins.get(id(port), self._own(port))) for port in ports]
        self.namings = dict(zip(map(id, ports), view.axes.namings(tensors)))

        self.arriving = {target: route.arriving(target) for target in self._drawn(self.outputs)}
        self.leaving: dict[int, list[int]] = {source: [] for source in self._drawn(self.inputs)}
        self.weights: dict[int, list[Any]] = {source: [] for source in self.leaving}
        wanted = np.isin(route.edge_sources, list(self.leaving))
        ends = route.edge_sources[wanted].tolist(), route.edge_targets[wanted].tolist()
        for source, target, weight in zip(*ends, route.weights_of(wanted)):
            self.leaving[source].append(target)
            self.weights[source].append(weight)

    def gradients(self) -> tuple[list[Port], list[Port]]:
        """The inputs and the outputs, under the names of their gradients."""
        grads = [replace(port, name=f"{port.name}.grad") for port in self.route.inputs]
        return grads, [replace(port, name=_g_name(port.name)) for port in self.route.outputs]

    def _own(self, port: Port) -> np.ndarray:
        is_first = any(port is first for first in self.inputs[:1])
        return port.numbering() if is_first else np.broadcast_to(-1, port.values.shape)

    def _drawn(self, ports: list[Port]) -> list[int]:
        return [port.number(index) for port in ports for index in indices(self.axes[id(port)])]

    def _is_drawn(self, edge: Edge) -> bool:
        return edge[1] in self.arriving and (edge[0] in self.leaving or edge[0] == CONSTANT)

    @cached_property
    def beats(self) -> dict[Edge, int]:
        """Steered elements go in the order of the index, after those that it leaves alone.

        An edge that is not drawn goes with those that share its turn, so that counts are true.
        """
        edges = [
            (source, target)
            for target, sources in self.arriving.items()
            for source in [s for s in sources if s in self.leaving] or sources[:1]
        ]
        entries, route = self.steering.entries, self.route
        edges += [edge for edge in entries if edge[0] == CONSTANT and edge[1] in self.arriving]
        seen = len(edges)
        if len(route.edge_sources) <= _COUNTED:
            every = zip(route.edge_sources.tolist(), route.edge_targets.tolist())
            edges = [*dict.fromkeys([*edges, *every])]
        order: list[Any] = [tuple(entries.get(edge, ())) for edge in edges]
        order = order if entries else turns(route, edges)
        most = MAX_BEATS if seen < _DENSE else 4
        if self.backward and len(self.arriving) < count(route.outputs):
            most -= 1  # for the terms that are not drawn
        beats = dict(zip(order, numbered(order[:seen], most)))
        return {edge: beats[turn] for edge, turn in zip(edges, order) if turn in beats}

    @cached_property
    def _late(self) -> dict[int, list[int]]:
        """For each gradient, the terms that no beat brings. They come on one more, at the end."""
        late = {
            source: [target for target in targets if (source, target) not in self.beats]
            for source, targets in self.leaving.items()
        }
        return {source: targets for source, targets in late.items() if targets}

    def arrivals(self) -> Iterator[tuple[Move, int, list[int]]]:
        """Each move, with the number of its target and of all that have reached it by then."""
        to, start = ("s", "t") if self.backward else ("t", "s")
        drawn = self.leaving if self.backward else self.arriving
        groups: dict[tuple[int, int, tuple[int, ...]], list[int]] = {}
        for edge, beat in self.beats.items():
            origin, target = edge[::-1] if self.backward else edge
            if target not in drawn:
                continue
            guides = tuple(self.steering.entries.get(edge, ()))
            group = groups.setdefault((beat, target, guides), [])
            if origin != CONSTANT:
                group.append(origin)
        if self.backward:
            last = max(self.beats.values(), default=-1) + 1
            groups |= {(last, source, ()): targets for source, targets in self._late.items()}
        arrived: dict[int, list[int]] = {}
        origins = self.arriving if self.backward else self.leaving
        for (beat, target, guides), group in sorted(groups.items()):
            arrived[target] = [*arrived.get(target, []), *group]
            sources = [f"{start}{n}" for n in group if n in origins]
            move = Move(beat, f"{to}{target}", sources, [f"i{n}" for n in guides])
            yield move, target, arrived[target]

    def narration(self, inputs: list[Port], outputs: list[Port], form: str) -> list[str]:
        """Words for each beat."""
        beats: dict[int, list[Edge]] = {}
        for edge, beat in self.beats.items():
            beats.setdefault(beat, []).append(edge)
        is_partial = len(self.route.edge_sources) > max(_COUNTED, len(self.beats))
        told = []
        for _, edges in sorted(beats.items()):
            words = _spell_edges(edges, inputs, outputs, form)
            hidden = len(edges) - sum(map(self._is_drawn, edges))
            if is_partial:
                words += ", counting only what is drawn"
            elif hidden:
                words += f" ({hidden:,} not drawn)"
            told.append(words)
        if self.backward and self._late:
            terms, sums = sum(map(len, self._late.values())), spell_region(inputs, self._late)
            told.append(f"the terms that are not drawn, {terms:,} in all → {sums}")
        return told

    def input_cell(self, source: int) -> Cell:
        cell = self.labels.input_cell(source)
        return cell if self.leaving[source] else replace(cell, fill="", outline="dropped")

    def side(self, ports: list[Port], titled: list[Port], cell: Callable[[int], Cell]) -> Drawing:
        """The ports, under the names of `titled`, and with the inputs their indices."""
        panels = [self.panel(port, title.name, cell) for port, title in zip(ports, titled)]
        if ports is self.inputs:
            panels += self.index_panels()
        return svg.flow(panels, SIDE_WIDTH, 18)

    def index_panels(self) -> list[Drawing]:
        """One, or none. The indices are read together, so they stand together."""
        panels = [self.panel(port, port.name, self._index_cell) for port in self.indices]
        return [svg.flow(panels, SIDE_WIDTH, 18)] if panels else []

    def panel(self, port: Port, title: str, cell: Callable[[int], Cell]) -> Drawing:
        blocks = copy_blocks(self.origins[id(port)]) if id(port) in self.origins else ()
        shape, axes, naming = port.values.shape, self.axes[id(port)], self.namings[id(port)]
        return draw_grid(title, shape, axes, lambda i: cell(port.number(i)), blocks, naming)

    def _index_cell(self, entry: int) -> Cell:
        text = svg.number(value_of(self.indices, entry))
        return Cell({"True": "T", "False": "F"}.get(text, text), key=f"i{entry}")

    def index_captions(self, inputs: list[Port], outputs: list[Port], form: str) -> dict[str, str]:
        captions = {}
        for entry in self._drawn(self.indices):
            edges = [edge for edge, entries in self.steering.entries.items() if entry in entries]
            does = _spell_edges(edges, inputs, outputs, form)
            says = f"{name_of(self.indices, entry)} is {svg.number(value_of(self.indices, entry))}"
            captions[f"i{entry}"] = f"{says}: {does}" if edges else says
        return captions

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


def _spell_edges(edges: list[Edge], inputs: list[Port], outputs: list[Port], form: str) -> str:
    """In `form`, {0} stands for the edges' sources and {1} for their targets."""
    sources = spell_region(inputs, (source for source, _ in edges if source != CONSTANT))
    targets = spell_region(outputs, (target for _, target in edges))
    return form.format(sources or "a constant", targets)


def _g_name(output: str) -> str:
    return f"g{output.removeprefix('out')}" if output.startswith("out") else f"g of {output}"
