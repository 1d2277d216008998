"""Results side by side. Where there are two, the cells in which they differ are marked."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.grid import Axis, Index, draw_grid, elision_note, shares
from opatlas.pictures.labels import Content, Labels
from opatlas.pictures.picture import Picture
from opatlas.pictures.svg import Cell, Drawing
from opatlas.routing.comparison import differences, differs
from opatlas.routing.ports import Port, name_of
from opatlas.routing.route import Route

MAX_RESULTS = 4  # of each function


class Side(NamedTuple):
    """One result of one function."""

    name: str
    shape: tuple[int, ...]
    content: Callable[[Index], Content]


# The results that stand side by side, and where the second differs from the first.
Group = tuple[list[Side], np.ndarray | None]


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

    def side(name: str, array: np.ndarray) -> Side:
        def at(index: Index) -> Content:
            number = numbers.get(array[index].item()) if inputs else None
            sources = [] if number is None else [number]
            return Content(sources, [1] * len(sources), 0, array[index])

        return Side(name, array.shape, at)

    if wrong is None and expected.shape == got.shape:
        wrong = differs(expected, got)
    return _draw(inputs, [(list(map(side, names, (expected, got))), wrong)], list(notes))


def draw_routes(routes: list[Route], names: list[str], remarks: list[str]) -> Picture:
    """Compare by route, so that two elements which happen to be equal are still told apart."""

    def side(name: str, route: Route, port: Port) -> Side:
        title = f"{name}: {port.name}" if len(route.outputs) > 1 else name
        return Side(title, port.values.shape, lambda index: Content.of(route, port.number(index)))

    def every_result(name: str, route: Route) -> list[Side]:
        return [side(name, route, port) for port in route.outputs[:MAX_RESULTS]]

    pairs, verdict = differences(routes[0], routes[1], names) if len(routes) == 2 else ([], [])
    groups: list[Group] = [
        (list(map(side, names, routes, ports)), wrong) for *ports, wrong in pairs[:MAX_RESULTS]
    ]
    groups = groups or [(sides, None) for sides in map(every_result, names, routes)]
    return _draw(routes[0].inputs, groups, [" ".join(verdict + remarks)])


def _draw(inputs: list[Port], groups: list[Group], notes: list[str]) -> Picture:
    labels, captions, shown = Labels(inputs), {}, inputs[:4]
    every_side = [side for sides, _ in groups for side in sides]
    axes = shares([port.values.shape for port in shown] + [side.shape for side in every_side])
    keys: dict[object, int] = {}
    lit_by_source: dict[int, list[int]] = {}

    def account(side: Side, index: Index) -> str:
        content = side.content(index)
        return f"{side.name} has {content.spelled(inputs, 3) or content.value.item()}"

    def result_panel(side: Side, axes: list[Axis], peers: list[Side], wrong: Any) -> Drawing:
        def cell(index: Index) -> Cell:
            key = keys.setdefault((id(peers[0]), index), len(keys))
            captions[key] = f"at {list(index)}, " + " and ".join(account(s, index) for s in peers)
            for source in (content := side.content(index)).sources:
                lit_by_source.setdefault(source, []).append(key)
            drawn = labels.cell(content, title=str(list(index)), key=key, lit_by=[key])
            if side is not peers[0] and wrong[index]:
                return replace(drawn, outline="wrong")
            return drawn if inputs else replace(drawn, outline="")

        return draw_grid(side.name, side.shape, axes, cell)

    def input_cell(number: int) -> Cell:
        lit_by = lit_by_source.get(number, [])
        return Cell(
            labels.letter(number), labels.colour(number), name_of(inputs, number), None, lit_by
        )

    def input_panel(port: Port, axes: list[Axis]) -> Drawing:
        shape = port.values.shape
        return draw_grid(port.name, shape, axes, lambda index: input_cell(port.number(index)))

    results: list[Drawing] = []
    for sides, wrong in groups:
        first = len(shown) + len(results)
        if wrong is not None:  # one layout for both, which shows the first difference
            layout = _including(axes[first], np.argwhere(wrong)[:1].ravel().tolist())
            axes[first : first + 2] = layout, layout
        for k, side in enumerate(sides, first):
            results.append(result_panel(side, axes[k], [side] if wrong is None else sides, wrong))
    before = [svg.flow([*map(input_panel, shown, axes)], 300, 18)] if inputs else []
    summary = " beside ".join(f"{side.name} {side.shape}" for side in every_side)
    notes = notes + elision_note(axes) + labels.note()
    return Picture(". ".join([summary, *notes[:1]]), before + results, notes, captions)


def _including(axes: list[Axis], index: list[int]) -> list[Axis]:
    """Put a position that was left out in the place of the last one drawn before it."""
    axes = [list(axis) for axis in axes]
    for axis, i in zip(axes, index):
        if i not in axis:
            gap = axis.index(None)
            axis[gap - 1 : gap] = [None, i]
    return axes
