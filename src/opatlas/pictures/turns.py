"""The order in which a route is played, found from the route alone, and words for each beat."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from opatlas.pictures.motion import reading_turn
from opatlas.routing.ports import Port, name_of, port_of
from opatlas.routing.route import Route
from opatlas.routing.steering import Edge

MAX_STUDIED = 10_000  # edges; a longer route is played in reading order


def turns(route: Route, edges: Sequence[Edge]) -> list[Any]:
    """A turn for each edge. Edges with equal turns travel together, the least first."""
    if (np.diff(route.edge_targets) == 0).any():  # one sum at a time
        return [target for _, target in edges]
    ports = [port_of(route.outputs, target) for _, target in edges]
    places = [port.index(target) for port, (_, target) in zip(ports, edges)]
    if len(route.outputs) > 1:
        return [port.start for port in ports]
    starts = [port_of(route.inputs, source).start for source, _ in edges]
    if len(set(starts)) > 1:
        return starts
    if edges and len(route.edge_targets) <= MAX_STUDIED:
        if copies := _whole_copies(route):
            return [copies[target] for _, target in edges]
        if _has_a_window_in_each_column(route):
            return [(*place[:-2], place[-1]) for place in places]
    return [reading_turn(place, port.values.shape) for place, port in zip(places, ports)]


def _whole_copies(route: Route) -> dict[int, int]:
    """Which copy each target is in, if the result is the same block laid down several times."""
    laid: dict[int, list[int]] = {}
    for source, target in zip(route.edge_sources.tolist(), route.edge_targets.tolist()):
        laid.setdefault(source, []).append(target)
    counts = set(map(len, laid.values()))
    if len(counts) > 1 or counts == {1}:
        return {}
    copies = list(zip(*laid.values()))
    is_tiled = all(_box(route.outputs[0], copy) for copy in copies)
    return {target: k for k, copy in enumerate(copies) for target in copy} if is_tiled else {}


def _has_a_window_in_each_column(route: Route) -> bool:
    """Whether each column of the result is a patch of the input, as in im2col."""
    out = route.outputs[0]
    if out.values.ndim < 2 or len(route.inputs) > 1:
        return False
    columns: dict[tuple[int, ...], list[int]] = {}
    for source, target in zip(route.edge_sources.tolist(), route.edge_targets.tolist()):
        *batch, _, column = out.index(target)
        columns.setdefault((*batch, column), []).append(source)
    image, is_table = route.inputs[0], out.values.ndim <= 3  # and no image, as after a shuffle
    boxes = [_box(image, sources, has_gaps=is_table) for sources in columns.values()]
    if not all(boxes):
        return False
    if is_table and image.values.ndim == out.values.ndim + 1:  # two axes became one of windows
        return any(len(side) > 1 for box in boxes for side in box[-2:])
    return any(sum(len(side) > 1 for side in box) > 1 for box in boxes)


def _box(port: Port, numbers: Iterable[int], has_gaps: bool = False) -> list[range]:
    """The positions on each axis, if the elements fill a box, maybe evenly spaced. Or nothing."""
    places = set(map(port.index, numbers))
    sides = []
    for side in zip(*places):
        first = min(side)
        step = math.gcd(*(i - first for i in side)) if has_gaps else 1
        sides.append(range(first, max(side) + 1, step or 1))
    return sides if math.prod(map(len, sides)) == len(places) else []


def spell_region(ports: list[Port], numbers: Iterable[int]) -> str:
    """Some elements, in few words: x[0:2, 1], or 5 elements of x."""
    parts = []
    for _, within in groupby(sorted(set(numbers)), lambda number: port_of(ports, number).start):
        group = list(within)
        port = port_of(ports, group[0])
        if len(group) == port.values.size:
            parts.append(port.name)
        elif box := _box(port, group, has_gaps=len(group) > 2):
            parts.append(f"{port.name}[{', '.join(map(_spell_side, box, port.values.shape))}]")
        elif len(group) == 2:
            parts += [name_of(ports, number) for number in group]
        else:
            parts.append(f"{len(group)} elements of {port.name}")
    return " and ".join(parts)


def _spell_side(side: range, size: int) -> str:
    if len(side) == 1:
        return str(side.start)
    if side.step > 1:
        return f"{side.start}:{side.stop}:{side.step}"
    return ":" if len(side) == size else f"{side.start}:{side.stop}"
