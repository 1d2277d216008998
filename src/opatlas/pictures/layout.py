"""What all pictures of a route share: the cells, and the beat on which each edge is crossed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.grid import draw_grid, elision_note, indices, shares
from opatlas.pictures.labels import Content, Labels, copy_blocks, origins, value_of
from opatlas.pictures.motion import MAX_BEATS, Motion, Move, beats_of
from opatlas.pictures.picture import Picture, View
from opatlas.pictures.svg import Cell, Drawing
from opatlas.pictures.turns import spell_region, turns
from opatlas.routing.ports import Port, count, name_of, spell_shapes
from opatlas.routing.route import Route
from opatlas.routing.steering import CONSTANT, Edge, Steering

MAX_PANELS = 8  # on each side
SIDE_WIDTH = 300  # about what a phone shows
_COUNTED = 5_000  # edges; with more, a beat tells only of those that are drawn
_DENSE = 2_000  # edges; with more, fewer beats keep the picture small


class RouteLayout(ABC):
    """A route laid out. Each kind of route has a subclass for each way, which gives the words.

    A cell's key is its number, after s for a source, t for a target, i for an index entry, or v
    for an input's value that is drawn beside its gradient.
    """

    backward = False
    copies = 1  # how many times each input is drawn, all of which take room

    def __init__(self, route: Route, steering: Steering, view: View) -> None:
        self.route, self.steering = route, steering
        self.labels = Labels(route.inputs, view.values)
        # The inputs and the outputs as they are titled: going backward, as gradients.
        self.sources, self.targets = route.inputs, route.outputs
        if self.backward:
            self.sources = [replace(port, name=f"{port.name}.grad") for port in route.inputs]
            self.targets = [replace(port, name=_g_name(port.name)) for port in route.outputs]
        self.inputs, self.outputs = route.inputs[:MAX_PANELS], route.outputs[:MAX_PANELS]
        self.indices = steering.indices[:MAX_PANELS]
        ports = [*self.inputs, *self.outputs, *self.indices]
        shapes = [port.values.shape for port in self.inputs * (self.copies - 1) + ports]
        self.axes = dict(zip(map(id, ports), shares(shapes)[len(shapes) - len(ports) :]))
        self.origins = {id(port): origins(route, port) for port in self.outputs}
        tensors = [(port.name, self.origins.get(id(port), self._own(port))) for port in ports]
        self.namings = dict(zip(map(id, ports), view.axes.namings(tensors)))

        self.arriving = {target: route.arriving(target) for target in self._drawn(self.outputs)}
        drawn = self._drawn(self.inputs)
        near = np.flatnonzero(np.isin(route.edge_sources, drawn))  # a large route has few of these
        self.edges_from = {n: near[route.edge_sources[near] == n] for n in drawn}
        self.leaving = {n: route.edge_targets[e].tolist() for n, e in self.edges_from.items()}
        self.weights = {n: route.weights_of(edges) for n, edges in self.edges_from.items()}

    @abstractmethod
    def source_caption(self, source: int) -> str: ...

    @abstractmethod
    def target_caption(self, target: int) -> str: ...

    @abstractmethod
    def motion(self) -> Motion: ...

    def draw(self, label: str, notes: Sequence[str]) -> Picture:
        summary = self.summary(f"the gradient of {label}" if self.backward else label)
        captions, notes = self.captions(), [*notes, *self.notes()]
        example = captions.get(self.example(), "")
        return Picture(summary, self.parts(label), notes, captions, example, motion=self.motion())

    def example(self) -> str:
        """The key of the cell whose caption is shown at rest: the longest sum nearest to g."""
        if not self.backward or not self.leaving:
            return ""
        return f"s{max(reversed(self.leaving), key=lambda source: len(self.leaving[source]))}"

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
        beats = dict(zip(order, beats_of(order[:seen], most)))
        return {edge: beats[turn] for edge, turn in zip(edges, order) if turn in beats}

    @cached_property
    def _late(self) -> dict[int, list[int]]:
        """For each gradient, the terms that no beat brings. They come on one more, at the end."""
        late = {
            source: [target for target in targets if (source, target) not in self.beats]
            for source, targets in self.leaving.items()
        }
        return {source: targets for source, targets in late.items() if targets}

    def arrivals(self, so_far: Callable[[int, list[int]], str | None]) -> Motion:
        """Edge by edge. `so_far` gives a cell's text, from its number and all that have come."""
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
        moves, origins = [], self.arriving if self.backward else self.leaving
        for (beat, target, guides), group in sorted(groups.items()):
            arrived[target] = [*arrived.get(target, []), *group]
            sources = [f"{start}{n}" for n in group if n in origins]
            text = so_far(target, arrived[target])
            moves.append(Move(beat, f"{to}{target}", sources, [f"i{n}" for n in guides], text))
        rest = self.example() if moves else ""
        return Motion(moves, self._narration(), rest, "0" if self.backward else None)

    def _narration(self) -> list[str]:
        """Words for each beat."""
        beats: dict[int, list[Edge]] = {}
        for edge, beat in self.beats.items():
            beats.setdefault(beat, []).append(edge)
        is_partial = len(self.route.edge_sources) > max(_COUNTED, len(self.beats))
        told = []
        for _, edges in sorted(beats.items()):
            words = self._spell_edges(edges)
            hidden = len(edges) - sum(map(self._is_drawn, edges))
            if is_partial:
                words += ", counting only what is drawn"
            elif hidden:
                words += f" ({hidden:,} not drawn)"
            told.append(words)
        if self.backward and self._late:
            terms, sums = sum(map(len, self._late.values())), spell_region(self.sources, self._late)
            told.append(f"the terms that are not drawn, {terms:,} in all → {sums}")
        return told

    def _spell_edges(self, edges: list[Edge]) -> str:
        numbers = (source for source, _ in edges if source != CONSTANT)
        sources = spell_region(self.sources, numbers) or "a constant"
        targets = spell_region(self.targets, (target for _, target in edges))
        return f"{targets} → {sources}" if self.backward else f"{sources} → {targets}"

    def source_cell(self, source: int) -> Cell:
        cell = self.labels.input_cell(source)
        return cell if self.leaving[source] else replace(cell, fill="", outline="dropped")

    def target_cell(self, target: int) -> Cell:
        """Going backward, g counts 1, 2, 3, ... so that every term of a sum can be told apart."""
        cell = self.labels.cell(Content.of(self.route, target), f"t{target}")
        return replace(cell, text=str(target + 1)) if self.backward else cell

    def parts(self, label: str) -> list[Drawing | Arrow]:
        after: list[Drawing | Arrow] = [Arrow(label, self.backward), packed(self.target_panels())]
        has_before = self.inputs or (self.indices and not self.backward)
        return [self.before(), *after] if has_before else after

    def before(self) -> Drawing:
        inputs = self.panels(self.inputs, self.sources, self.source_cell)
        return packed(inputs + self.index_panels())

    def target_panels(self) -> list[Drawing]:
        return self.panels(self.outputs, self.targets, self.target_cell)

    def index_panels(self) -> list[Drawing]:
        """One, or none. The indices are read together, so they stand together."""
        panels = self.panels(self.indices, self.indices, self._index_cell)
        return [packed(panels)] if panels else []

    def panels(
        self, ports: list[Port], titled: list[Port], cell: Callable[[int], Cell]
    ) -> list[Drawing]:
        return [self._panel(port, title.name, cell) for port, title in zip(ports, titled)]

    def _panel(self, port: Port, title: str, cell: Callable[[int], Cell]) -> Drawing:
        blocks = copy_blocks(self.origins[id(port)]) if id(port) in self.origins else ()
        shape, axes, naming = port.values.shape, self.axes[id(port)], self.namings[id(port)]
        return draw_grid(title, shape, axes, lambda i: cell(port.number(i)), blocks, naming)

    def _index_cell(self, entry: int) -> Cell:
        text = svg.number(value_of(self.indices, entry))
        return Cell({"True": "T", "False": "F"}.get(text, text), key=f"i{entry}")

    def captions(self) -> dict[str, str]:
        captions = {f"s{source}": self.source_caption(source) for source in self.leaving}
        captions |= {f"t{target}": self.target_caption(target) for target in self.arriving}
        for entry in self._drawn(self.indices):
            edges = [edge for edge, entries in self.steering.entries.items() if entry in entries]
            does = self._spell_edges(edges)
            says = f"{name_of(self.indices, entry)} is {svg.number(value_of(self.indices, entry))}"
            captions[f"i{entry}"] = f"{says}: {does}" if edges else says
        return captions

    def notes(self) -> list[str]:
        hidden = len(self.route.inputs) + len(self.route.outputs) - len(self.inputs + self.outputs)
        left_out = [f"{hidden:,} more tensors are left out."] if hidden else []
        return elision_note(list(self.axes.values())) + left_out

    def summary(self, label: str) -> str:
        sides = spell_shapes(self.inputs), spell_shapes(self.outputs)
        return f"{label}: {' to '.join(filter(None, sides))}"


def packed(panels: list[Drawing], width: int = SIDE_WIDTH) -> Drawing:
    return svg.flow(panels, width, 18)


def _g_name(output: str) -> str:
    return f"g{output.removeprefix('out')}" if output.startswith("out") else f"g of {output}"
