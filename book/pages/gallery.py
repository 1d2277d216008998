"""index.md: a thumbnail of each operator's example, drawn from its real route."""

import numpy as np
from IPython.display import HTML

import opatlas as oa
from opatlas.cases import CASES
from opatlas.core.registry import OPERATORS
from opatlas.markup import Html, tag
from opatlas.pictures import svg
from opatlas.pictures.labels import Labels
from pages.lists import by_part

STEP, WIDTH, HEIGHT = 16, 168, 70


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


def thumbnail(name):
    operator = OPERATORS[name]
    route = oa.route(operator.function, *CASES[name].example)
    labels = Labels(route.inputs)

    def element(number, value):
        # Where the values decide the route, letters would hide the point.
        text = svg.number(value) if operator.origins else labels.letter(number)
        return text, labels.colour(number)

    def constant(number, value):
        return svg.number(value), svg.GREY

    def result(number, value):
        sources = route.arriving(number)
        if sources:
            return element(sources[0], value)
        is_marked = value == 1 and operator.selects
        return svg.number(value), svg.PALETTE[1] if is_marked else svg.GREY

    before = [grid(port, element) for port in route.inputs]
    before = before or [grid(port, constant) for port in route.indices]
    after = svg.column([grid(port, result) for port in route.outputs], 6)
    path = '<path d="M0 4h13m-4-4l4 4l-4 4" fill="none" stroke="currentColor"/>'
    parts = [svg.column(before, 6), svg.Drawing(13, 8, path)] * bool(before)
    whole = svg.row([*parts, after], 6)
    centred = whole.at((WIDTH - whole.width) / 2, (HEIGHT - whole.height) / 2)
    return Html(
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" font-size="10" text-anchor="middle" '
        f'aria-hidden="true">{centred}</svg>'
    )


def gallery():
    cards = [
        tag("a", thumbnail(name), name, href=f"../notebooks/{CASES[name].chapter}.html")
        for names in by_part().values()
        for name in names
        if CASES[name].is_checkable
    ]
    return HTML(tag("nav", cards, class_="gallery", aria_label="The operators"))
