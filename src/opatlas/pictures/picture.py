"""A picture as HTML that responds to the pointer with CSS alone, and as a still SVG."""

from __future__ import annotations

import base64
import hashlib
import itertools
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from opatlas.markup import Html, join, page, safe, style_sheet, tag
from opatlas.pictures.svg import CHAR, INK, Drawing, column, row, text

MAX_TAB_STOPS = 12
_GAP = 14
_FONT = "ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace"
_DEFAULTS = f'font-family="{_FONT}" font-size="13" text-anchor="middle" fill="currentColor"'

# "&" stands for the picture's own class. A lit cell has --on, and while any is lit the rest fade.
_STYLE = f"""
&{{container-type:inline-size;width:100%;margin:4px 0}}
& .stage{{display:flex;align-items:center;gap:{_GAP}px;overflow-x:auto}}
& svg{{flex:none;max-width:100%;height:auto}}
& .down{{display:none}}
& .c{{opacity:var(--on,var(--rest,1));transition:opacity .1s;outline:none}}
& .t{{cursor:pointer}}
& .c>rect:not(.o){{stroke:currentColor;stroke-width:2.5;stroke-opacity:var(--on,0)}}
& .t:focus-visible>rect{{stroke-width:4}}
&:has(.t:hover,.t:focus){{--rest:.3;--hint:hidden}}
& .note,& .says{{font:13px/1.5 {_FONT};margin-top:6px;overflow-wrap:anywhere}}
& .says{{display:grid}}
& i{{font:12px sans-serif;opacity:.75}}
& .says>*{{grid-area:1/1;visibility:var(--say,hidden)}}
& .says>.hint{{visibility:var(--hint,visible)}}
""".replace("\n", "")
_STACKED = (
    "& .stage{flex-direction:column;align-items:start}& .across{display:none}& .down{display:block}"
)
_WRAPPED = "& .stage{flex-wrap:wrap;column-gap:24px}"


@dataclass(frozen=True)
class Arrow:
    """What joins two drawings. It points down or up when they are stacked on a narrow screen."""

    label: str
    backward: bool = False
    bare: bool = False  # a sign such as "=", with no arrow

    def across(self) -> Drawing:
        if self.bare:
            return Drawing(14, 20, text(7, 16, self.label, size=18))
        lines = textwrap.wrap(self.label, 26)[:4]
        width, y = max(56, max(map(len, lines), default=0) * CHAR + 8), 16 * len(lines) + 6
        tail, tip, back = (width, 0, 9) if self.backward else (0, width, -9)
        words = "".join(text(width / 2, 13 + 16 * k, line) for k, line in enumerate(lines))
        path = f"M{tail:g} {y}H{tip:g}m{back} -5l{-back} 5l{back} 5"
        return Drawing(width, y + 8, words + _line(path))

    def down(self) -> Drawing:
        if self.bare:
            return Drawing(44, 20, text(36, 16, self.label, size=18))
        tail, tip, back = (34, 0, 9) if self.backward else (0, 34, -9)
        path = f"M36 {tail}V{tip}m-5 {back}l5 {-back}l5 {back}"
        label = text(52, 21, self.label, "start")
        return Drawing(52 + len(self.label) * CHAR, 34, label + _line(path))


def _line(path: str) -> str:
    return f'<path d="{path}" fill="none" stroke="currentColor" stroke-width="1.5" opacity=".7"/>'


@dataclass(frozen=True, repr=False)
class Picture:
    """What :func:`show` returns. A notebook displays it, and :meth:`save` writes it to a file."""

    summary: str  # the text alternative
    parts: Sequence[Drawing | Arrow]
    notes: Sequence[str] = ()
    captions: Mapping[int, str] = field(default_factory=dict)  # shown while a key is pointed at
    example: str = ""  # shown while none is
    redraw_with_values: Callable[[], Picture] | None = None

    def with_values(self) -> Picture:
        """The same picture with the real values in the cells, in place of letters."""
        return self.redraw_with_values() if self.redraw_with_values else self

    def save(self, path: str | PathLike[str]) -> None:
        """Write a still ``.svg``, or a live ``.html`` page that needs nothing else."""
        path = Path(path)
        if path.suffix.lower() not in (".svg", ".html"):
            raise ValueError(f"save: path must end in .svg or .html, got {str(path)!r}")
        is_still = path.suffix.lower() == ".svg"
        content = self.still() if is_still else page(self.summary, tag("main", self.live()))
        path.write_text(content, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Picture: {self.summary}>"

    def _repr_html_(self) -> Html:
        return live_or_still(self.live(), [self])

    def _across(self) -> list[Drawing]:
        return [part.across() if isinstance(part, Arrow) else part for part in self.parts]

    def still(self) -> str:
        stage = row(self._across(), _GAP + 6)
        lines = [
            Drawing(len(line) * CHAR, 18, text(0, 13, line, "start"))
            for note in [*self.notes, self.example]
            for line in textwrap.wrap(note, max(60, int(stage.width / CHAR)))
        ]
        whole = column([stage, column(lines, 2)], 12)
        markup = re.sub(r' (class|tabindex|role)="[^"]*"|<title>.*?</title>', "", whole.at(8, 8))
        width, height = whole.width + 16, whole.height + 16
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
            f'viewBox="0 0 {width:.0f} {height:.0f}" color="{INK}" {_DEFAULTS} role="img">'
            f'<title>{safe(self.summary)}</title><rect width="100%" height="100%" fill="#fff"/>'
            f"{markup}</svg>"
        )

    def live(self) -> Html:
        stage = "".join(
            _svg(part.across(), "across") + _svg(part.down(), "down")
            if isinstance(part, Arrow)
            else _svg(part, "panel")
            for part in self.parts
        )
        invitation = tag("i", "Point at a cell, or tap it.") if self.captions else ""
        says = [tag("div", words, class_=f"l{k}") for k, words in self.captions.items()]
        body = join(
            tag("div", Html(_with_tab_stops(stage)), class_="stage"),
            [tag("div", note, class_="note") for note in self.notes],
            tag("div", tag("div", self.example or invitation, class_="hint"), says, class_="says"),
        )
        # The pointer wins over the keyboard, so that only one caption shows at a time.
        lights = "".join(
            f"&:has(.t{k}:hover) .l{k},&:not(:has(.t:hover)):has(.t{k}:focus) .l{k}"
            "{--on:1;--say:visible}"
            for k in self.captions
        )
        narrow = row([_padded(part) for part in self._across()], _GAP).width
        has_arrows = any(isinstance(part, Arrow) for part in self.parts)
        layout = f"@container (max-width:{narrow:.0f}px){{{_STACKED}}}" if has_arrows else _WRAPPED
        name = class_name(body)
        css = style_sheet((_STYLE + lights + layout).replace("&", f".{name}"))
        return tag(
            "div", css, body, class_=f"opatlas {name}", role="group", aria_label=self.summary
        )


def class_name(content: str) -> str:
    """Styles reach the whole page, so each picture has a class of its own, the same each run."""
    return "oa" + hashlib.sha256(content.encode()).hexdigest()[:7]


def live_or_still(live: Html, stills: Sequence[Picture]) -> Html:
    """An untrusted notebook strips styles and inline SVG. So the style is what hides the still."""
    name = class_name(live)
    images = [
        tag("img", alt=picture.summary, style="max-width:100%", src=_data_url(picture.still()))
        for picture in stills
    ]
    return tag(
        "div",
        style_sheet(f".{name}>.live{{display:block!important}}.{name}>.still{{display:none}}"),
        tag("div", live, class_="live", style="display:none"),
        tag("div", images, class_="still"),
        class_=name,
        style="width:100%",
    )


def _data_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _padded(drawing: Drawing) -> Drawing:
    return Drawing(drawing.width + 6, drawing.height + 6, drawing.at(3, 3))  # room for outlines


def _svg(drawing: Drawing, kind: str) -> str:
    drawing = _padded(drawing)
    width, height = round(drawing.width), round(drawing.height)
    # Below two thirds of its size a drawing cannot be read, so from there it scrolls.
    return (
        f'<svg class="{kind}" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'style="min-width:{width * 2 // 3}px" {_DEFAULTS}>{drawing.markup}</svg>'
    )


def _with_tab_stops(markup: str) -> str:
    """Let Tab reach one cell for each of the first few keys. Every cell can still be tapped."""
    cells = re.finditer(r' t(\d+)" tabindex="-1"', markup)
    for key in itertools.islice(dict.fromkeys(cell[1] for cell in cells), MAX_TAB_STOPS):
        markup = markup.replace(f' t{key}" tabindex="-1"', f' t{key}" tabindex="0"', 1)
    return markup
