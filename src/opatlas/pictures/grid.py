"""A tensor as a grid of cells: nested for higher ranks, and with its middle left out if large."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opatlas.pictures import svg
from opatlas.pictures.naming import Naming
from opatlas.pictures.svg import CELL, Cell, Drawing
from opatlas.values.shapes import Shape

MAX_CELLS = 300  # in one picture, which keeps it under 300 kB
ELIDED = "Large tensors are drawn with their middle left out (…)."
_SPACE, _BLOCK_GAP, _ROW_WIDTH = 3, 9, 380

Place = tuple[int, ...]
Positions = list[int | None]  # the positions drawn, with None for those left out


def visible(shape: Shape, budget: int) -> list[Positions]:
    """The positions to draw on each axis: all of them if they fit, and otherwise both ends."""
    kept = [n if n <= 16 else 8 for n in shape]
    while math.prod(kept) > budget:
        axis = kept.index(max(kept))
        kept[axis] = kept[axis] - 2 if kept[axis] > 3 else kept[axis] - 1
    return [
        [*range(n)] if k == n else [*range(k - k // 2), None, *range(n - k // 2, n)]
        for k, n in zip(kept, shape)
    ]


def indices(axes: Sequence[Positions]) -> list[Place]:
    return list(itertools.product(*([i for i in axis if i is not None] for axis in axes)))


def shares(shapes: Sequence[Shape]) -> list[list[Positions]]:
    """`visible` for each tensor of a picture. The small ones leave more room for the large."""
    # A higher rank has longer indices and more frames, so fewer cells fit the same bytes.
    room, axes = MAX_CELLS * 4 // max(4, *map(len, shapes), 0), {}
    for done, k in enumerate(sorted(range(len(shapes)), key=lambda k: math.prod(shapes[k]))):
        axes[k] = visible(shapes[k], max(room // (len(shapes) - done), 1))
        room -= len(indices(axes[k]))
    return [axes[k] for k in range(len(shapes))]


def elision_note(all_axes: Sequence[Sequence[Positions]]) -> list[str]:
    return [ELIDED] if any(None in axis for axes in all_axes for axis in axes) else []


def draw_grid(
    name: str,
    shape: Shape,
    axes: Sequence[Positions],
    cell_at: Callable[[Place], Cell],
    blocks: Sequence[int] = (),
    naming: Naming | None = None,
    least_width: int = 0,
) -> Drawing:
    """A titled tensor. `blocks` gives, for each axis, the spacing of wider gaps, or 0."""
    naming = naming or Naming.plain(shape)
    top = [svg.heading(name, naming.spell_shape(shape))]
    if 0 in shape:
        return svg.column([*top, svg.empty_box()], 5)
    if naming.compass():
        top.append(svg.small_print(naming.compass()))

    def in_drawn_order(items: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(items[axis] for axis in naming.order)

    cells = {in_drawn_order(index): cell_at(index) for index in indices(axes)}
    width = max(svg.cell_width(cell.text for cell in cells.values()), least_width)
    gaps = in_drawn_order(blocks or [0] * len(shape))
    return svg.column([*top, _nest((), in_drawn_order(axes), cells, width, gaps, naming)], 4)


def _nest(
    prefix: Place,
    axes: Sequence[Positions],
    cells: Mapping[Place, Cell],
    width: int,
    blocks: Sequence[int],
    naming: Naming,
) -> Drawing:
    depth = len(prefix)
    if len(axes) - depth <= 2:
        return _matrix(prefix, axes[depth:], cells, width, blocks[depth:])
    if axes[depth] == [0] and len(axes) - depth > 3:  # one frame around all would say nothing
        return _nest((*prefix, 0), axes, cells, width, blocks, naming)
    boxes = []
    for i in axes[depth]:
        if i is None:
            boxes.append(Drawing(20, 16, svg.text(10, 12, "…")))
            continue
        path = (*prefix, i)
        while len(axes) - len(path) > 2 and axes[len(path)] == [0]:  # needs no frame of its own
            path += (0,)
        title = svg.small_print(naming.spell_frame(path))
        inner = svg.column([title, _nest(path, axes, cells, width, blocks, naming)], 2)
        boxes.append(svg.framed(inner))
    per_row = max(1, int(_ROW_WIDTH // (boxes[0].width + 8)))
    rows = [svg.row(boxes[k : k + per_row], 8) for k in range(0, len(boxes), per_row)]
    return svg.column(rows, 8)


def _matrix(
    prefix: Place,
    axes: Sequence[Positions],
    cells: Mapping[Place, Cell],
    width: int,
    blocks: Sequence[int],
) -> Drawing:
    rank = len(axes)
    single: Positions = [0]
    rows, columns = [single, single, *axes][-2:]
    row_block, column_block = [0, 0, *blocks][-2:]
    left = 6 + 6 * max(len(str(i)) for i in rows if i is not None) if rank == 2 else 0
    width = max(width, 6 * max(len(str(j)) for j in columns if j is not None) + 2)
    xs, right = _offsets(columns, left, width, column_block)
    ys, bottom = _offsets(rows, 15 if rank else 0, CELL, row_block)

    rulers, marks = [], []
    for j, x in zip(columns, xs):
        if rank and j is not None:
            rulers.append(svg.text(x + width / 2, 10, str(j), size=10))
    for i, y in zip(rows, ys):
        if rank == 2 and i is not None:
            rulers.append(svg.text(left - 5, y + 21, str(i), "end", 10))
        for j, x in zip(columns, xs):
            if i is not None and j is not None:
                marks.append(cells[prefix + (i, j)[2 - rank :]].draw(x, y, width))
            elif i is not None:
                rulers.append(svg.text(x + 8, y + 19, "…"))
            elif j is not None:
                rulers.append(svg.text(x + width / 2, y + 13, "⋮"))
    return Drawing(right, bottom, svg.muted("".join(rulers)) + "".join(marks))


def _offsets(axis: Positions, start: float, size: float, block: int) -> tuple[list[float], float]:
    offsets = []
    for i in axis:
        if block and i and i % block == 0:
            start += _BLOCK_GAP
        offsets.append(start)
        start += (16 if i is None else size) + _SPACE
    return offsets, start - _SPACE
