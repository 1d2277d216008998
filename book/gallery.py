"""The front page's gallery: a thumbnail of each operator, drawn from its real route."""

from html import escape

import numpy as np

import opatlas as oa
from opatlas.pictures import svg
from opatlas.pictures.labels import Labels

STEP, WIDTH, HEIGHT = 16, 168, 70


def x(*shape):
    return np.zeros(shape)


# For each operator: its chapter, and the arguments to draw.
EXAMPLES = {
    "tile": ("tile", x(2, 2), [2, 2]),
    "reshape": ("reshape", x(2, 3), [3, 2]),
    "transpose": ("transpose", x(2, 3), [1, 0]),
    "expand": ("expand", x(3), [3, 3]),
    "repeat_interleave": ("repeat_interleave", x(2, 2), 2, 1),
    "concat": ("concat", [x(2), x(3)]),
    "stack": ("concat", [x(3), x(3)], 1),
    "split": ("concat", x(4), [1, 3]),
    "slice": ("slice", x(2, 4), [1], [1], [3]),
    "pad": ("pad", x(2, 2), [1, 1, 1, 1]),
    "flip": ("flip", x(2, 3), 1),
    "roll": ("roll", x(2, 4), 1, 1),
    "tril": ("tril", x(3, 3)),
    "triu": ("tril", x(3, 3)),
    "diag": ("tril", x(3)),
    "unfold": ("unfold", x(1, 1, 2, 4), 2),
    "gather": ("gather", x(3, 2), [2, 0, 2]),
    "gather_nd": ("gather_nd", x(2, 3), [[1, 2], [0, 0]]),
    "take_along_axis": ("take_along_axis", x(2, 3), [[2], [0]], 1),
    "put_along_axis": ("put_along_axis", x(2, 3), [[2], [0]], x(2, 1), 1),
    "scatter": ("scatter", x(3, 2), [1], x(1, 2)),
    "eye": ("eye", 3, 4),
    "ones": ("ones_like", [2, 3]),
    "ones_like": ("ones_like", x(2, 3)),
    "zeros": ("ones_like", [2, 3]),
    "zeros_like": ("ones_like", x(2, 3)),
    "full": ("full", [2, 3], 7),
    "full_like": ("full", x(2, 3), 7),
    "one_hot": ("one_hot", [2, 0, 1]),
    "embedding": ("embedding", [1, 2, 0, 1], x(3, 2), 0),
    "split_ids": ("split_ids", [4, 7, 2, 5, 8], 2),
    "merge_ids": ("split_ids", [1, 0, 3, 2], [x(2), x(2)]),
}


def grid(port, look):
    """The last two axes of an array, as small cells. `look(number)` is a cell's text and fill."""
    rows, columns = (1, 1, *port.values.shape)[-2:]
    marks = ""
    for k, (i, j) in enumerate(np.ndindex(rows, columns)):
        text, fill = look(port.start + k, port.values.flat[k])
        marks += (
            f'<rect x="{j * STEP}" y="{i * STEP}" width="14" height="14" rx="3" fill="{fill}"/>'
        )
        marks += svg.text(j * STEP + 7, i * STEP + 10.5, text, fill=svg.INK)
    return svg.Drawing(columns * STEP - 2, rows * STEP - 2, marks)


def thumbnail(name, *args):
    route = oa.route(getattr(oa, name), *args)
    labels, ids = Labels(route.inputs), name == "split_ids"

    def element(number, value):
        return str(value) if ids else labels.letter(number), labels.colour(number)

    def constant(number, value):
        return svg.number(value), svg.GREY

    def result(number, value):
        sources = route.arriving(number)
        if sources:
            return element(sources[0], value)
        is_marked = value == 1 and name in ("eye", "one_hot")
        return svg.number(value), svg.PALETTE[1] if is_marked else svg.GREY

    before = [grid(port, element) for port in route.inputs]
    before = before or [grid(port, constant) for port in route.indices]
    after = svg.column([grid(port, result) for port in route.outputs], 6)
    path = '<path d="M0 4h13m-4-4l4 4l-4 4" fill="none" stroke="currentColor"/>'
    parts = [svg.column(before, 6), svg.Drawing(13, 8, path)] * bool(before)
    whole = svg.row([*parts, after], 6)
    centred = whole.at((WIDTH - whole.width) / 2, (HEIGHT - whole.height) / 2)
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" font-size="10" text-anchor="middle" '
        f'aria-hidden="true">{centred}</svg>'
    )


def gallery():
    cards = [
        f'<a href="../notebooks/{chapter}.html">{thumbnail(name, *args)}{escape(name)}</a>'
        for name, (chapter, *args) in EXAMPLES.items()
    ]
    return f'<nav class="gallery" aria-label="The operators">{"".join(cards)}</nav>'
