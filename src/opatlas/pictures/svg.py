"""The marks that every picture is made of: text, cells, and boxes placed in rows and columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from opatlas.markup import safe

CELL = 34  # a cell's height, and its least width
CHAR = 7.9  # the width of a character at the font size of 13
INK, GREY, WHITE, RED = "#1f2937", "#e9ebee", "#ffffff", "#d1242f"
# Lightened from Okabe and Ito's colours, which most colour-blind readers can tell apart.
PALETTE = ("#f3b94d", "#8ccbf0", "#5ccba8", "#f5ec7a", "#e3a6c8", "#f29b6b", "#b5aef0", "#c2dc82")


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    markup: str

    def at(self, x: float, y: float) -> str:
        return f'<g transform="translate({x:g} {y:g})">{self.markup}</g>'


@dataclass(frozen=True)
class Cell:
    """One element. Pointing at it lights every cell that has its `key` among its `lit_by`."""

    text: str
    fill: str = GREY
    title: str = ""
    key: int | None = None
    lit_by: Sequence[int] = ()
    outline: str = ""  # "dashed" for a constant or a dropped element, "wrong" or "followed"
    stripes: Sequence[str] = ()  # the colours that meet in a sum

    def draw(self, x: float, y: float, width: float) -> str:
        stroke = {
            "": "",
            "dashed": ' stroke="#7b8491" stroke-dasharray="3 3" class="o"',
            "wrong": f' stroke="{RED}" stroke-width="2.5" class="o"',
            "followed": ' stroke="currentColor" stroke-width="3" class="o"',
        }[self.outline]
        marks = [
            f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{CELL}" rx="5" '
            f'fill="{self.fill}"{stroke}/>',
            text(x + width / 2, y + 21.5, self.text, fill=INK),
        ]
        for k, colour in enumerate(self.stripes):
            step = (width - 8) / len(self.stripes)
            start = f"M{x + 4 + k * step:.1f} {y + CELL - 5:g}"
            marks.append(f'<path d="{start}h{step:.1f}" stroke="{colour}" stroke-width="5"/>')
        if self.outline == "wrong":
            cross = f"M{x + width - 9:g} {y + 4:g}l5 5m0-5l-5 5"
            marks.append(f'<path d="{cross}" stroke="#8b0a14" stroke-width="1.6"/>')
        return lightable("".join(marks), self.lit_by, self.key, self.title)


def lightable(markup: str, lit_by: Iterable[int], key: int | None = None, title: str = "") -> str:
    classes = "c" + "".join(f" l{k}" for k in lit_by)
    if key is None:
        return f'<g class="{classes}">{markup}</g>'
    return (
        f'<g class="{classes} t t{key}" tabindex="-1" role="img">'
        f"<title>{safe(title)}</title>{markup}</g>"
    )


def text(x: float, y: float, words: str, anchor: str = "", size: int = 0, fill: str = "") -> str:
    """Centred, of size 13 and in the page's own colour, unless told otherwise."""
    given = {"text-anchor": anchor, "font-size": size, "fill": fill}
    extras = "".join(f' {name}="{value}"' for name, value in given.items() if value)
    return f'<text x="{x:g}" y="{y:g}"{extras}>{safe(words)}</text>'


def muted(markup: str) -> str:
    return f'<g opacity=".7">{markup}</g>'


def heading(name: str, shape: Any = "") -> Drawing:
    name = name if len(name) <= 40 else f"{name[:39]}…"
    markup = text(0, 13, name, "start") + muted(
        text((len(name) + 1) * CHAR, 13, str(shape), "start")
    )
    return Drawing(len(f"{name} {shape}") * CHAR, 17, markup)


def frame(width: float, height: float, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="5 4"' * dashed
    return (
        f'<rect width="{width:g}" height="{height:g}" rx="8" fill="none" stroke="currentColor" '
        f'stroke-opacity=".4"{dashes}/>'
    )


def empty_box(width: float = 72, height: float = CELL) -> Drawing:
    label = muted(text(width / 2, height / 2 + 4, "empty"))
    return Drawing(width, height, frame(width, height, dashed=True) + label)


def column(parts: Sequence[Drawing], gap: float) -> Drawing:
    markup, y = [], 0.0
    for part in parts:
        markup.append(part.at(0, y))
        y += part.height + gap
    return Drawing(max((p.width for p in parts), default=0), max(y - gap, 0), "".join(markup))


def row(parts: Sequence[Drawing], gap: float, middle: bool = True) -> Drawing:
    markup, x, height = [], 0.0, max((part.height for part in parts), default=0)
    for part in parts:
        markup.append(part.at(x, (height - part.height) / 2 * middle))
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
    return max(CELL, round(max(map(len, texts), default=0) * CHAR + 9))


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
