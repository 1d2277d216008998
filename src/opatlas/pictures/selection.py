"""A matrix of 0s and 1s, such as eye, beside what it does in a product: each 1 picks a row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.grid import Place, draw_grid, elision_note, indices, visible
from opatlas.pictures.motion import Motion, Move
from opatlas.pictures.picture import Picture
from opatlas.pictures.svg import PALETTE, Cell, Drawing

_WIDTH = 2  # of the matrix that is multiplied


def draw_selection(
    ones: np.ndarray, stem: str, label: str, notes: list[str], backward: bool
) -> Picture:
    """Forward, `ones @ x`. Backward, `ones.T @ g = x.grad`, since `ones` is a constant."""
    table = "x" if stem == "eye" else "w"
    matrix, name, given, result = ones, stem, table, f"{stem} @ {table}"
    if backward:
        remark = f"This is the gradient of {table} in {result}."
        notes = [f"{stem} is a constant and gets no gradient. {remark}"]
        label = f"the gradient through {label}"
        matrix, name, given, result = ones.T, f"{stem}.T", "g", f"{table}.grad"
    axes = visible(matrix.shape, 100)
    picks = {i: np.flatnonzero(matrix[i]) for (i,) in indices(axes[:1])}

    def caption(i: int) -> str:
        rows = svg.listed([f"{given}[{j}]" for j in picks[i][:6]], len(picks[i]), " + ")
        if len(picks[i]) == 1:
            return f"row {i} has its 1 in column {picks[i][0]}, so it picks {rows}"
        return f"row {i} gives {rows}" if rows else f"row {i} has no 1, so it gives zeros"

    told = {i: caption(i) for i in picks}
    captions: dict[str, str] = {}

    def carried(j: int, k: int) -> Cell:
        number = j * _WIDTH + k
        letter = chr(ord("a") + number) if number < 26 else f"#{number}"
        return Cell(str(number + 1) if backward else letter, PALETTE[j % len(PALETTE)])

    def keyed(cell: Cell, key: str, words: str) -> Cell:
        captions[key] = words
        return replace(cell, key=key)

    def matrix_cell(index: Place) -> Cell:
        i, j = index
        fill = PALETTE[j % len(PALETTE)] if matrix[index] else ""
        return keyed(Cell(svg.number(matrix[index].real.astype(int)), fill), f"m{i}.{j}", told[i])

    def given_cell(index: Place) -> Cell:
        j, k = index
        pickers = np.flatnonzero(matrix[:, j])
        if pickers.size:
            rows = svg.listed([str(i) for i in pickers[:6]], len(pickers), " and ")
            return keyed(carried(j, k), f"s{j}.{k}", f"{given}[{j}] is picked by row {rows}")
        dropped = replace(carried(j, k), fill="", outline="dropped")
        return keyed(dropped, f"s{j}.{k}", f"column {j} has no 1, so {given}[{j}] is dropped")

    def result_cell(index: Place) -> Cell:
        i, k = index
        cell = Cell("0", outline="constant")
        if len(picks[i]) == 1:
            cell = carried(picks[i][0], k)
        elif len(picks[i]):  # only backward, where g counts 1, 2, 3, ...
            stripes = [PALETTE[j % len(PALETTE)] for j in picks[i][:4]]
            cell = Cell(str((picks[i] * _WIDTH + k + 1).sum()), stripes=stripes)
        return keyed(cell, f"t{i}.{k}", told[i])

    def beside(name: str, axis: int, cell: Callable[[Place], Cell]) -> Drawing:
        return draw_grid(name, (matrix.shape[axis], _WIDTH), [axes[axis], [*range(_WIDTH)]], cell)

    product = [
        draw_grid(name, matrix.shape, axes, matrix_cell),
        Arrow("@", bare=True).across(),
        beside(given, 1, given_cell),
    ]
    parts: list[Drawing | Arrow] = [svg.row(product, 12), Arrow("=", bare=True)]
    moves = [
        Move(beat, f"t{i}.{k}", [f"s{j}.{k}" for j in row], [f"m{i}.{j}" for j in row])
        for beat, (i, row) in enumerate(picks.items())
        for k in range(_WIDTH)
    ]
    longest = max(picks, key=lambda i: len(picks[i])) if backward and picks else None
    return Picture(
        f"{label}, picking rows of {given}",
        [*parts, beside(result, 0, result_cell)],
        notes + elision_note([axes]),
        captions,
        "" if longest is None else told[longest],
        motion=Motion(moves, list(told.values()), "" if longest is None else f"t{longest}.0"),
    )
