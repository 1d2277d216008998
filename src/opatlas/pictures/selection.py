"""A matrix of 0s and 1s, such as eye, beside what it does in a product: each 1 picks a row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.grid import Index, draw_grid, elision_note, indices, visible
from opatlas.pictures.picture import Arrow, Picture
from opatlas.pictures.svg import PALETTE, Cell, Drawing

_WIDTH = 2  # of the matrix that is multiplied


def draw_selection(
    ones: np.ndarray, stem: str, label: str, notes: list[str], backward: bool
) -> Picture:
    """Forward, `ones @ x`. Backward, `ones.T @ g = x.grad`, since `ones` is a constant."""
    matrix, table = (ones.T if backward else ones), "x" if stem == "eye" else "w"
    name, given, result = (
        (f"{stem}.T", "g", f"{table}.grad") if backward else (stem, table, f"{stem} @ {table}")
    )
    axes = visible(matrix.shape, 100)
    picks = {i: np.flatnonzero(matrix[i]) for (i,) in indices(axes[:1])}

    def caption(i: int) -> str:
        rows = svg.listed([f"{given}[{j}]" for j in picks[i][:6]], len(picks[i]), " + ")
        if len(picks[i]) == 1:
            return f"row {i} has its 1 in column {picks[i][0]}, so it picks {rows}"
        return f"row {i} gives {rows}" if rows else f"row {i} has no 1, so it gives zeros"

    # Row i of the result has key 2i, and a row j that is never picked has key 2j + 1.
    captions = {2 * i: caption(i) for i in picks}

    def carried(j: int, k: int, key: int) -> Cell:
        number = j * _WIDTH + k
        text = chr(ord("a") + number) if number < 26 else f"#{number}"
        text = str(number + 1) if backward else text
        return Cell(text, PALETTE[j % len(PALETTE)], captions[key], key, [key])

    def matrix_cell(index: Index) -> Cell:
        i, j = index
        fill = PALETTE[j % len(PALETTE)] if matrix[index] else svg.GREY
        text = svg.number(matrix[index].real.astype(int))
        return Cell(text, fill, captions[2 * i], 2 * i, [2 * i])

    def given_cell(index: Index) -> Cell:
        j, k = index
        if (pickers := np.flatnonzero(matrix[:, j])).size:
            key = 2 * int(pickers[0])
            captions.setdefault(key, f"row {pickers[0]} picks {given}[{j}]")
            lit_by = sorted({key, *(2 * i for i in picks if matrix[i, j])})
            return replace(carried(j, k, key), lit_by=lit_by)
        captions[2 * j + 1] = f"column {j} has no 1, so {given}[{j}] is dropped"
        cell = carried(j, k, 2 * j + 1)
        return Cell(cell.text, svg.WHITE, cell.title, cell.key, cell.lit_by, "dashed")

    def result_cell(index: Index) -> Cell:
        i, k = index
        if len(picks[i]) == 1:
            return carried(picks[i][0], k, 2 * i)
        if len(picks[i]):  # only backward, where g counts 1, 2, 3, ...
            total = str((picks[i] * _WIDTH + k + 1).sum())
            stripes = [PALETTE[j % len(PALETTE)] for j in picks[i][:4]]
            return Cell(total, svg.GREY, captions[2 * i], 2 * i, [2 * i], stripes=stripes)
        return Cell("0", svg.GREY, captions[2 * i], 2 * i, [2 * i], "dashed")

    def beside(name: str, axis: int, cell: Callable[[Index], Cell]) -> Drawing:
        return draw_grid(name, (matrix.shape[axis], _WIDTH), [axes[axis], [*range(_WIDTH)]], cell)

    product = [
        draw_grid(name, matrix.shape, axes, matrix_cell),
        Arrow("@", bare=True).across(),
        beside(given, 1, given_cell),
    ]
    parts: list[Drawing | Arrow] = [svg.row(product, 12), Arrow("=", bare=True)]
    if backward:
        notes = [
            f"{stem} is a constant and gets no gradient. "
            f"This is the gradient of {table} in {stem} @ {table}."
        ]
    return Picture(
        f"{'the gradient through ' * backward}{label}, picking rows of {given}",
        [*parts, beside(result, 0, result_cell)],
        notes + elision_note([axes]),
        captions,
    )
