"""Results side by side. Where there are two, the cells in which they differ are marked."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.grid import Axis, Index, draw_grid, elision_note, shares
from opatlas.pictures.labels import Labels, name_of, names_of
from opatlas.pictures.picture import Picture
from opatlas.pictures.svg import Cell, Drawing
from opatlas.routing.call import Port
from opatlas.routing.route import Route
from opatlas.values.dtypes import BFLOAT16

# What an element is made of: the numbers of input elements, and its value.
Content = Callable[[Index], tuple[list[int], np.generic]]


def differs(expected: np.ndarray, got: np.ndarray) -> np.ndarray:
    """Where two arrays of one shape differ. NaN matches NaN."""
    a, b = (v.astype(np.float32) if v.dtype == BFLOAT16 else v for v in (expected, got))
    return np.asarray((a != b) & ~((a != a) & (b != b)))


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

    def content(array: np.ndarray) -> Content:
        def at(index: Index) -> tuple[list[int], np.generic]:
            number = numbers.get(array[index].item()) if inputs else None
            return [] if number is None else [number], array[index]

        return at

    if wrong is None and expected.shape == got.shape:
        wrong = differs(expected, got)
    sides = [(name, array.shape, content(array)) for name, array in zip(names, (expected, got))]
    return _draw(inputs, sides, wrong, list(notes))


def draw_routes(routes: list[Route], names: list[str]) -> Picture:
    """Compare by route, so that two elements which happen to be equal are still told apart."""

    def content(route: Route) -> Content:
        port = route.outputs[0]
        return lambda index: (route.arriving(port.number(index)), port.values[index])

    sides = [(name, r.outputs[0].values.shape, content(r)) for name, r in zip(names, routes)]
    if len(routes) > 2:
        return _draw(routes[0].inputs, sides, None, [])
    first, second = routes
    a, b = first.outputs[0].values, second.outputs[0].values
    wrong, note = None, f"The shapes differ: {a.shape} and {b.shape}."
    if a.shape == b.shape:
        edges = [r.edge_sources * a.size + r.edge_targets for r in (first, second)]
        wrong = differs(a, b)
        wrong.flat[first.edge_targets] = False  # values decide only between constants
        wrong.flat[np.setxor1d(*edges) % max(a.size, 1)] = True
        note = f"{wrong.sum():,} of {a.size:,} elements differ{' (marked ×)' * bool(wrong.any())}."
    return _draw(first.inputs, sides, wrong, [note])


def _draw(
    inputs: list[Port],
    sides: list[tuple[str, tuple[int, ...], Content]],
    wrong: np.ndarray | None,
    notes: list[str],
) -> Picture:
    labels, captions, shown = Labels(inputs), {}, inputs[:4]
    axes = shares([port.values.shape for port in shown] + [shape for _, shape, _ in sides])
    if wrong is not None:  # one layout for both, which shows the first difference
        axes[-2:] = [_including(axes[-2], np.argwhere(wrong)[:1].ravel().tolist())] * 2
    keys: dict[object, int] = {}
    lit_by_source: dict[int, list[int]] = {}

    def account(side: int, index: Index) -> str:
        name, _, content = sides[side]
        sources, value = content(index)
        return f"{name} has {names_of(inputs, sources, ' + ', 3) or value.item()}"

    def result_cell(side: int, index: Index) -> Cell:
        both = (0, 1) if wrong is not None else (side,)
        key = keys.setdefault((both, index), len(keys))
        captions[key] = f"at {list(index)}, " + " and ".join(account(s, index) for s in both)
        sources, value = sides[side][2](index)
        for source in sources:
            lit_by_source.setdefault(source, []).append(key)
        cell = labels.cell(sources, value, title=str(list(index)), key=key, lit_by=[key])
        if side and wrong is not None and wrong[index]:
            return replace(cell, outline="wrong")
        return cell if inputs else replace(cell, outline="")

    def input_cell(number: int) -> Cell:
        lit_by = lit_by_source.get(number, [])
        return Cell(
            labels.letter(number), labels.colour(number), name_of(inputs, number), None, lit_by
        )

    def result_panel(side: int) -> Drawing:
        return draw_grid(
            *sides[side][:2], axes[len(shown) + side], lambda index: result_cell(side, index)
        )

    def input_panel(port: Port, axes: list[Axis]) -> Drawing:
        shape = port.values.shape
        return draw_grid(port.name, shape, axes, lambda index: input_cell(port.number(index)))

    results = [result_panel(side) for side in range(len(sides))]
    before = [svg.flow([*map(input_panel, shown, axes)], 300, 18)] if inputs else []
    summary = " beside ".join(f"{name} {shape}" for name, shape, _ in sides)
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
