"""The marks that every picture is made of: text, cells, and boxes placed in rows and columns."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from opatlas.markup import safe
from opatlas.stored import storable

CELL = 34  # a cell's height, and its least width
CHAR = 7.9  # the width of a character at the font size of 13
INK, RED = "#1f2937", "#e0323c"
# Lightened from Okabe and Ito's colours, which most colour-blind readers can tell apart.
PALETTE = ("#f3b94d", "#8ccbf0", "#5ccba8", "#f5ec7a", "#e3a6c8", "#f29b6b", "#b5aef0", "#c2dc82")
_DASHED = ' stroke="#7b8491" stroke-dasharray="3 3"'
_STROKES = {
    "": "",
    "constant": _DASHED,
    "dropped": _DASHED,
    "wrong": f' stroke="{RED}" stroke-width="2.5"',
    "kink": ' stroke="currentColor" stroke-width="3" stroke-dasharray="0 5" stroke-linecap="round"',
    "followed": ' stroke="currentColor" stroke-width="3"',
}


@storable
@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    markup: str

    def at(self, x: float, y: float) -> str:
        return f'<g transform="translate({x:g} {y:g})">{self.markup}</g>'


@dataclass(frozen=True)
class Cell:
    """One element. With a `key` it can be pointed at, and take part in the picture's motion."""

    text: str
    fill: str = ""  # with none, it is a faint shade of the page's text, in any theme
    key: str = ""
    outline: str = ""  # "constant", "dropped", "wrong", "kink" or "followed"
    stripes: Sequence[str] = ()  # the colours that meet in a sum

    def draw(self, x: float, y: float, width: float) -> str:
        return group(self.marks(x, y, width), self.key)

    def marks(self, x: float, y: float, width: float) -> str:
        shade = "0" if self.outline == "dropped" else ".1"
        fill = f'class="f" fill="{self.fill}"' if self.fill else f'fill-opacity="{shade}"'
        marks = [
            f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{CELL}" rx="5" '
            f"{fill}{_STROKES[self.outline]}/>",
            text(x + width / 2, y + 21.5, self.text, fill=INK if self.fill else ""),
        ]
        for k, colour in enumerate(self.stripes):
            step = (width - 8) / len(self.stripes)
            start = f"M{x + 4 + k * step:.1f} {y + CELL - 5:g}"
            marks.append(f'<path d="{start}h{step:.1f}" stroke="{colour}" stroke-width="5"/>')
        if self.outline == "wrong":
            cross = f"M{x + width - 9:g} {y + 4:g}l5 5m0-5l-5 5"
            colour = "#8b0a14" if self.fill else RED
            marks.append(f'<path d="{cross}" stroke="{colour}" stroke-width="1.6"/>')
        return "".join(marks)


def group(markup: str, key: str = "") -> str:
    """Marks that light up, fade and travel as one."""
    return f'<g class="c" data-k="{key}">{markup}</g>' if key else f'<g class="c">{markup}</g>'


def width_of(words: str) -> float:
    """A Chinese or Japanese character takes the room of two."""
    return CHAR * sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in words)


def text(x: float, y: float, words: str, anchor: str = "", size: int = 0, fill: str = "") -> str:
    """Centred, of size 13 and in the page's own colour, unless told otherwise."""
    given = {"text-anchor": anchor, "font-size": size, "fill": fill}
    extras = "".join(f' {name}="{value}"' for name, value in given.items() if value)
    return f'<text x="{x:g}" y="{y:g}"{extras}>{safe(words)}</text>'


def muted(markup: str) -> str:
    return f'<g opacity=".7">{markup}</g>'


def heading(name: str, shape: Any = "") -> Drawing:
    name = name if len(name) <= 40 else f"{name[:39]}…"
    after = muted(text(width_of(name) + CHAR, 13, str(shape), "start"))
    return Drawing(width_of(f"{name} {shape}"), 17, text(0, 13, name, "start") + after)


def small_print(words: str) -> Drawing:
    return Drawing(width_of(words) * 11 / 13, 12, muted(text(0, 10, words, "start", 11)))


def line(path: str, width: float, colour: str = "currentColor") -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def frame(width: float, height: float, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="5 4"' if dashed else ""
    size = f'width="{width:g}" height="{height:g}" rx="8"'
    return f'<rect {size} fill="none" stroke="currentColor" stroke-opacity=".4"{dashes}/>'


def framed(inner: Drawing) -> Drawing:
    size = inner.width + 14, inner.height + 13
    return Drawing(*size, frame(*size) + inner.at(7, 6))


def empty_box() -> Drawing:
    label = muted(text(36, CELL / 2 + 4, "empty"))
    return Drawing(72, CELL, frame(72, CELL, dashed=True) + label)


def column(parts: Sequence[Drawing], gap: float) -> Drawing:
    markup, y = [], 0.0
    for part in parts:
        markup.append(part.at(0, y))
        y += part.height + gap
    return Drawing(max((p.width for p in parts), default=0), max(y - gap, 0), "".join(markup))


def row(parts: Sequence[Drawing], gap: float, middle: bool = True) -> Drawing:
    markup, x, height = [], 0.0, max((part.height for part in parts), default=0)
    for part in parts:
        markup.append(part.at(x, (height - part.height) / 2 if middle else 0))
        x += part.width + gap
    return Drawing(max(x - gap, 0), height, "".join(markup))


def flow(parts: Sequence[Drawing], width: float, gap: float) -> Drawing:
    """Side by side, level at the top, and on a new line where `width` would be passed."""
    lines: list[list[Drawing]] = []
    for part in parts:
        if not lines or row([*lines[-1], part], gap).width > width:
            lines.append([])
        lines[-1].append(part)
    return column([row(line, gap, middle=False) for line in lines], gap)


def cell_width(texts: Iterable[str]) -> int:
    return max(CELL, round(max(map(width_of, texts), default=0) + 9))


def number(value: Any) -> str:
    """A value, short enough for a cell. Whole numbers are never rounded."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value:.4g}" if isinstance(value, float | complex) else str(value)


def element(name: str, index: Sequence[int]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def listed(items: Sequence[str], total: int, joint: str) -> str:
    """The first items of a list of `total`, joined."""
    rest = [f"… ({total:,} in all)"] if total > len(items) else []
    return joint.join([*items, *rest])
