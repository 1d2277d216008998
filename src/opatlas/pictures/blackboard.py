"""A matrix product as on a blackboard: each result stands where its row and its column cross."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.grid import draw_grid
from opatlas.pictures.svg import Cell, Drawing
from opatlas.routing.route import Route

MAX_SIDE = 8  # rows or columns
_GAP = 14


class Matrix(NamedTuple):
    title: str
    numbers: np.ndarray  # of its elements, as they are to be laid out
    cell: Callable[[int], Cell]

    def cell_width(self) -> int:
        return svg.cell_width(self.cell(number).text for number in self.numbers.ravel().tolist())

    def draw(self, least_width: int = 0) -> Drawing:
        shape = self.numbers.shape
        cells = {index: self.cell(int(self.numbers[index])) for index in np.ndindex(shape)}
        axes = [[*range(size)] for size in shape]
        return draw_grid(self.title, shape, axes, cells.__getitem__, least_width=least_width)


def is_matmul(route: Route) -> bool:
    """Whether the result is the first input times the second, and all three are small matrices."""
    shapes = [port.values.shape for port in [*route.inputs, *route.outputs]]
    if len(route.inputs) != 2 or [*map(len, shapes)] != [2, 2, 2] or route.edge_partners is None:
        return False
    (m, k), (rows, n), out = shapes
    if (rows, out) != (k, (m, n)) or max(m, k, n) > MAX_SIDE:
        return False
    a, b = (port.numbering().tolist() for port in route.inputs)
    wanted = {(a[i][p], b[p][j], i * n + j) for i, p, j in np.ndindex(m, k, n)}
    columns = route.edge_sources, route.edge_partners, route.edge_targets
    found = {(min(s, p), max(s, p), t) for s, p, t in zip(*(c.tolist() for c in columns))}
    return found == wanted and set(route.weights_of(slice(None))) == {1}


def blackboard(left: Matrix, top: Matrix, result: Matrix) -> Drawing:
    width = max(top.cell_width(), result.cell_width())  # so that the columns line up
    row, column, crossing = left.draw(), top.draw(width), result.draw(width)
    x, y = row.width + _GAP, column.height + _GAP
    corner = svg.small_print(f"{left.title} @ {top.title}")
    label = corner.at(0, y / 2) if corner.width < x else ""
    markup = label + row.at(0, y) + column.at(x, 0) + crossing.at(x, y)
    return Drawing(x + max(column.width, crossing.width), y + crossing.height, markup)
