"""A picture: one still SVG, which the player takes apart and brings to life where scripts run."""

from __future__ import annotations

import base64
import json
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from opatlas.markup import Html, join, page, safe, style_sheet, tag
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.motion import Motion
from opatlas.pictures.naming import Axes
from opatlas.pictures.player import script
from opatlas.pictures.svg import CHAR, INK, Drawing, column, row, text, width_of
from opatlas.stored import find, storable

_FONT = "ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace"
_DEFAULTS = f'font-family="{_FONT}" font-size="13" text-anchor="middle" fill="currentColor"'
_KEY = re.compile(r'(?<=<g class="c" data-k=")[^"]*')


@storable
@dataclass(frozen=True, repr=False)
class Picture:
    """What :func:`show` returns. A notebook displays it, and :meth:`save` writes it to a file.

    Point at a cell, or reach it with Tab and the arrow keys, to see its partners. **Play** and
    **Step** send the elements on their way, and **Back** undoes a step. **Save** downloads the
    present step as an SVG or a PNG, or a page that plays by itself.
    """

    summary: str  # the text alternative
    parts: Sequence[Drawing | Arrow]
    notes: Sequence[str] = ()
    captions: Mapping[str, str] = field(default_factory=dict)  # shown while a key is pointed at
    example: str = ""  # shown while none is
    redraw_with_values: Callable[[], Picture] | None = None
    redraw_with_axes: Callable[[Axes], Picture] | None = None
    motion: Motion = field(default_factory=Motion)

    def with_values(self) -> Picture:
        """The same picture with the real values in the cells, in place of letters."""
        return self.redraw_with_values() if self.redraw_with_values else self

    def with_axes(
        self,
        names: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None = None,
        *,
        down: str | int | None = None,
        across: str | int | None = None,
    ) -> Picture:
        """The same picture with its axes named, and two of them chosen to run down and across.

        ``names`` are those of the first tensor, and follow its elements to the others. An axis that
        is merged or split loses its name; to name any tensor's, give a dict from its title.
        ``down`` and ``across`` are names or numbers, and apply to every tensor that has them.

        >>> image = np.zeros((1, 2, 4, 3))
        >>> oa.show(oa.flip, image, 2).with_axes("n h w c", down="h", across="w")
        <Picture: flip(x, 2): x (1, 2, 4, 3) to out (1, 2, 4, 3)>
        """
        if not self.redraw_with_axes:
            raise TypeError(f"with_axes: this picture has a layout of its own ({self.summary})")
        return self.redraw_with_axes(Axes(names, down, across))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a still ``.svg``, or a live ``.html`` page that needs nothing else."""
        path = Path(path)
        if path.suffix.lower() not in (".svg", ".html"):
            raise ValueError(f"save: path must end in .svg or .html, got {str(path)!r}")
        is_still = path.suffix.lower() == ".svg"
        content = self.still() if is_still else page(self.summary, tag("main", self._repr_html_()))
        path.write_text(content, encoding="utf-8")

    def __getstate__(self) -> dict[str, Any]:
        """A function would be pickled by its path, so the one that redraws is stored by name."""
        state = {name: value for name, value in vars(self).items() if not callable(value)}
        if isinstance(self.redraw_with_axes, partial):
            draw, view = self.redraw_with_axes.args
            state["recipe"] = draw.func.__name__, draw.args, view
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "recipe" in state:
            name, args, view = state.pop("recipe")
            state |= _redrawers(partial(find(name), *args), view)
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"<Picture: {self.summary}>"

    def _repr_html_(self) -> Html:
        return join(self.live(), script())

    def live(self) -> Html:
        """The still, and what the player needs to know. Only the still survives a sanitiser."""
        numbers = self._numbers()
        captions = [self.captions.get(key, "") for key in numbers]
        scene = {"notes": self.notes, "example": self.example, "captions": captions}
        data = json.dumps(scene | self.motion.scene(numbers), separators=(",", ":"))
        # DOMPurify drops an attribute that looks like the end of a tag or a comment.
        data = data.replace("<", r"\u003c").replace(">", r"\u003e")
        address = f"data:image/svg+xml;base64,{base64.b64encode(self.still().encode()).decode()}"
        return tag(
            "div",
            tag("img", alt=self.summary, style="max-width:100%", src=address),
            tag("opatlas-player", data_scene=data),
            class_="opatlas",
            data_lm_suppress_shortcuts=True,  # or JupyterLab would take the arrow keys
        )

    def still(self) -> str:
        stage, numbers = row(list(map(_nested, self.parts)), 14), self._numbers()
        lines = [
            Drawing(width_of(line), 18, text(0, 13, line, "start"))
            for note in [*self.notes, self.example]
            for line in textwrap.wrap(note, max(60, int(stage.width / CHAR)))
        ]
        whole = column([stage, column(lines, 2)], 12)
        markup = _KEY.sub(lambda key: str(numbers[key[0]]), whole.at(8, 8))
        width, height = whole.width + 16, whole.height + 16
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
            f'viewBox="0 0 {width:.0f} {height:.0f}" color="{INK}" {_DEFAULTS} role="img">'
            f"<title>{safe(self.summary)}</title>{self._lit_at_rest(numbers)}"
            f'<rect width="100%" height="100%" fill="#fff"/>{markup}</svg>'
        )

    def _numbers(self) -> dict[str, int]:
        """The cells that have keys, numbered in the order in which they are drawn."""
        markup = "".join(part.markup for part in self.parts if isinstance(part, Drawing))
        return {key: number for number, key in enumerate(_KEY.findall(markup))}

    def _lit_at_rest(self, numbers: dict[str, int]) -> str:
        moves = [move for move in self.motion.moves if move.target == self.motion.rest]
        keys = [key for move in moves for key in (move.target, *move.sources) if key in numbers]
        cells = ",".join(f'[data-k="{numbers[key]}"]>rect' for key in dict.fromkeys(keys))
        return style_sheet(f"{cells}{{stroke:{INK};stroke-width:2.5}}") if cells else ""


def _nested(part: Drawing | Arrow) -> Drawing:
    """Each part is an SVG of its own, so that the player can stack them on a narrow screen."""
    if isinstance(part, Drawing):
        return _svg(part, 'class="panel"')
    across, down = _svg(part.across(), 'class="across"'), _svg(part.down(), 'class="down"')
    return replace(across, markup=f"{across.markup}<defs>{down.markup}</defs>")


def _svg(drawing: Drawing, kind: str) -> Drawing:
    width, height = round(drawing.width + 6), round(drawing.height + 6)  # room for outlines
    size = f'width="{width}" height="{height}" viewBox="-3 -3 {width} {height}"'
    return Drawing(width, height, f"<svg {kind} {size}>{drawing.markup}</svg>")


@storable
class View(NamedTuple):
    """The choices that a user can make about a picture after it is drawn."""

    values: bool = False
    axes: Axes = Axes()


def viewable(draw: partial[Picture], view: View = View()) -> Picture:  # noqa: B008
    """What `draw` gives for this view, able to redraw itself for another."""
    return replace(draw(view), **_redrawers(draw, view))


def _redrawers(draw: partial[Picture], view: View) -> dict[str, Any]:
    return {
        "redraw_with_values": partial(viewable, draw, view._replace(values=True)),
        "redraw_with_axes": partial(_with_axes, draw, view),
    }


def _with_axes(draw: partial[Picture], view: View, axes: Axes) -> Picture:
    return viewable(draw, view._replace(axes=axes))
