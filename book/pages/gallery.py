"""index.md: a card for each chapter of operators, with a thumbnail drawn from a real route."""

from itertools import chain, starmap

import numpy as np
from IPython.display import HTML

import opatlas as oa
from opatlas.cases import CASES
from opatlas.core.registry import OPERATORS
from opatlas.markup import Html, tag
from opatlas.pictures import svg
from opatlas.pictures.labels import Labels
from pages.examples import chapter_of, example_of
from pages.lists import by_part

STEP, WIDTH, HEIGHT = 16, 168, 70


def grid(port, look):
    """An array as rows of small cells. `look(number)` is a cell's text and fill."""
    rows, columns = port.values.reshape(-1, (1, *port.values.shape)[-1]).shape
    marks = ""
    for k, (i, j) in enumerate(np.ndindex(rows, columns)):
        text, fill = look(port.start + k, port.values.flat[k])
        paint = f'fill="{fill}"' if fill else 'fill-opacity=".12"'
        marks += f'<rect x="{j * STEP}" y="{i * STEP}" width="14" height="14" rx="3" {paint}/>'
        marks += svg.text(j * STEP + 7, i * STEP + 10.5, text, fill=svg.INK if fill else "")
    return svg.Drawing(columns * STEP - 2, rows * STEP - 2, marks)


def thumbnail(name):
    operator = OPERATORS[name]
    route = oa.route(operator.function, *example_of(name))
    labels = Labels(route.inputs)

    def element(number, value):
        # Where the values decide the route, letters would hide the point.
        text = svg.number(value) if operator.origins else labels.letter(number)
        return text, labels.colour(number)

    def constant(number, value):
        return svg.number(value), ""

    def result(number, value):
        sources = route.arriving(number)
        if sources:
            return element(sources[0], value)
        is_marked = value == 1 and operator.selects
        return svg.number(value), svg.PALETTE[1] if is_marked else ""

    before = [grid(port, element) for port in route.inputs]
    before = before or [grid(port, constant) for port in route.indices]
    after = svg.column([grid(port, result) for port in route.outputs], 6)
    path = '<path d="M0 4h13m-4-4l4 4l-4 4" fill="none" stroke="currentColor"/>'
    parts = [svg.column(before, 6), svg.Drawing(13, 8, path)] * bool(before)
    whole = svg.row([*parts, after], 6)
    centred = whole.at((WIDTH - whole.width) / 2, (HEIGHT - whole.height) / 2)
    return Html(
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" font-size="10" text-anchor="middle" '
        f'fill="currentColor" aria-hidden="true">{centred}</svg>'
    )


def card(chapter, names):
    first = chapter if chapter in names else names[0]
    others = tag("small", ", ".join(name for name in names if name != first))
    return tag("a", thumbnail(first), first, " ", others, href=f"../notebooks/{chapter}.html")


def gallery():
    chapters = {}
    for name in chain.from_iterable(by_part().values()):
        if CASES[name].is_checkable:
            chapters.setdefault(chapter_of(name), []).append(name)
    cards = list(starmap(card, chapters.items()))
    return HTML(tag("nav", cards, class_="gallery", aria_label="The operators"))
