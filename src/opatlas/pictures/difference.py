"""Results side by side. Where there are two, the cells in which they differ are marked."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.compare import differ
from opatlas.pictures import svg
from opatlas.pictures.grid import Place, Positions, draw_grid, elision_note, shares
from opatlas.pictures.labels import Content, Labels, origins
from opatlas.pictures.motion import MAX_SOURCES, Motion, Move, beats_of, reading_turn
from opatlas.pictures.picture import Picture, View
from opatlas.pictures.svg import Cell, Drawing
from opatlas.pictures.turns import spell_region
from opatlas.routing.comparison import differences
from opatlas.routing.ports import Port, name_of
from opatlas.routing.route import Route

MAX_RESULTS = 4  # of each function


class Turn(NamedTuple):
    """When one cell of a result is filled."""

    order: Place
    move: Move
    panel: int
    place: Place


class Compared(NamedTuple):
    """One result of one function."""

    name: str
    shape: tuple[int, ...]
    content: Callable[[Place], Content]
    origins: np.ndarray | int = -1  # the number of each element's source, where that is known


# The results that stand side by side, and where the second differs from the first.
Group = tuple[list[Compared], np.ndarray | None]


def draw_difference(
    expected: np.ndarray,
    got: np.ndarray,
    *,
    x: np.ndarray | None = None,
    names: tuple[str, str] = ("expected", "your kernel"),
    notes: Sequence[str] = (),
    wrong: np.ndarray | None = None,
) -> Picture:
    """Compare by value. Given an x with distinct values, cells are lettered by their place in it.

    `wrong` marks the cells to flag, if exact equality is not the test.
    """
    numbers = {} if x is None else {value: n for n, value in enumerate(x.ravel().tolist())}
    inputs = [Port("x", x, 0)] if x is not None and len(numbers) == x.size else []

    def side(name: str, array: np.ndarray) -> Compared:
        def at(index: Place) -> Content:
            number = numbers.get(array[index].item()) if inputs else None
            sources = [] if number is None else [number]
            return Content(sources, [1] * len(sources), 0, array[index])

        return Compared(name, array.shape, at)

    if wrong is None and expected.shape == got.shape:
        wrong = differ(expected, got)
    return _draw(inputs, [(list(map(side, names, (expected, got))), wrong)], list(notes), View())


def draw_routes(routes: list[Route], names: list[str], remarks: list[str], view: View) -> Picture:
    """Compare by route, so that two elements which happen to be equal are still told apart."""

    def side(name: str, route: Route, port: Port) -> Compared:
        title = f"{name}: {port.name}" if len(route.outputs) > 1 else name

        def at(index: Place) -> Content:
            return Content.of(route, port.number(index))

        return Compared(title, port.values.shape, at, origins(route, port))

    def every_result(name: str, route: Route) -> list[Compared]:
        return [side(name, route, port) for port in route.outputs[:MAX_RESULTS]]

    pairs, verdict = differences(routes[0], routes[1], names) if len(routes) == 2 else ([], [])
    groups: list[Group] = [
        (list(map(side, names, routes, ports)), wrong) for *ports, wrong in pairs[:MAX_RESULTS]
    ]
    groups = groups or [(sides, None) for sides in map(every_result, names, routes)]
    return _draw(routes[0].inputs, groups, [" ".join(verdict + remarks)], view)


def _draw(inputs: list[Port], groups: list[Group], notes: list[str], view: View) -> Picture:
    labels, shown = Labels(inputs, view.values), inputs[:4]
    sides = [side for group, _ in groups for side in group]
    tensors = [(port.name, port.numbering()) for port in shown]
    tensors += [(side.name, np.broadcast_to(side.origins, side.shape)) for side in sides]
    axes, namings = shares([sources.shape for _, sources in tensors]), view.axes.namings(tensors)
    captions: dict[str, str] = {}
    turns: list[Turn] = []

    def account(side: Compared, index: Place) -> str:
        content = side.content(index)
        return f"{side.name} has {content.spelled(inputs, 3) or content.value.item()}"

    def result_panel(k: int, peers: dict[int, Compared], wrong: Any) -> Drawing:
        side = peers[k]

        def cell(index: Place) -> Cell:
            key, content = f"{k}{index}", side.content(index)
            accounts = [account(peer, index) for peer in peers.values()]
            captions[key] = f"at {list(index)}, {' and '.join(accounts)}"
            beside = [f"{other}{index}" for other in peers if other != k]
            move = Move(0, key, [f"s{source}" for source in content.sources[:MAX_SOURCES]], beside)
            turns.append(Turn(reading_turn(index, side.shape), move, k, index))
            drawn = labels.cell(content, key)
            if k != min(peers) and wrong[index]:
                return replace(drawn, outline="wrong")
            return drawn if inputs else replace(drawn, outline="")

        return draw_grid(side.name, side.shape, axes[k], cell, naming=namings[k])

    def input_panel(k: int, port: Port) -> Drawing:
        def cell(index: Place) -> Cell:
            number = port.number(index)
            captions[f"s{number}"] = name_of(inputs, number)
            return labels.input_cell(number)

        return draw_grid(port.name, port.values.shape, axes[k], cell, naming=namings[k])

    results: list[Drawing] = []
    for group, wrong in groups:
        first = len(shown) + len(results)
        if wrong is not None:  # one layout for both, which shows the first difference
            layout = _including(axes[first], np.argwhere(wrong)[:1].ravel().tolist())
            axes[first : first + 2] = layout, layout
            namings[first + 1] = replace(namings[first + 1], order=namings[first].order)
        placed = dict(enumerate(group, first))
        for k, side in placed.items():
            results.append(result_panel(k, {k: side} if wrong is None else placed, wrong))
    before = [svg.flow([*map(input_panel, range(4), shown)], 300, 18)] if inputs else []
    summary = " beside ".join(f"{side.name} {side.shape}" for side in sides)
    notes = notes + elision_note(axes) + labels.note()
    summary, motion = ". ".join([summary, *notes[:1]]), _side_by_side(turns, sides, len(shown))
    return Picture(summary, before + results, notes, captions, motion=motion)


def _side_by_side(turns: list[Turn], sides: list[Compared], first: int) -> Motion:
    """All the results are filled at once, so that they can be watched parting ways."""
    beats = beats_of([turn.order for turn in turns])
    moves = [turn.move._replace(beat=beat) for beat, turn in zip(beats, turns)]
    if not any(move.sources for move in moves):
        return Motion(moves)
    filled: dict[int, dict[int, list[Place]]] = {}
    for beat, turn in zip(beats, turns):
        filled.setdefault(beat, {}).setdefault(turn.panel - first, []).append(turn.place)

    def region(side: Compared, places: list[Place]) -> str:
        port = Port(side.name, np.broadcast_to(0, side.shape), 0)
        return spell_region([port], map(port.number, places))

    told = [
        "filling " + " and ".join(region(sides[k], places) for k, places in filled[beat].items())
        for beat in sorted(filled)
    ]
    return Motion(moves, told)


def _including(axes: list[Positions], index: list[int]) -> list[Positions]:
    """Put a position that was left out in the place of the last one drawn before it."""
    axes = [list(axis) for axis in axes]
    for axis, i in zip(axes, index):
        if i not in axis:
            gap = axis.index(None)
            axis[gap - 1 : gap] = [None, i]
    return axes
