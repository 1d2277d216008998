"""The labelled arrow between two drawings."""

import re
import textwrap
from dataclasses import dataclass

from opatlas.pictures.svg import Drawing, text, width_of
from opatlas.stored import storable


@storable
@dataclass(frozen=True)
class Arrow:
    """What joins two drawings. It points down or up when they are stacked on a narrow screen."""

    label: str
    backward: bool = False
    bare: bool = False  # a sign such as "=", with no arrow

    def across(self) -> Drawing:
        if self.bare:
            return Drawing(14, 20, text(7, 16, self.label, size=18))
        lines = _wrapped(self.label, 18)
        widest = max(map(width_of, lines), default=0)
        width = max(56, widest + 8) if lines else 32
        y = 16 * len(lines) + 6
        tail, tip, back = (width, 0, 9) if self.backward else (0, width, -9)
        words = "".join(text(width / 2, 13 + 16 * k, line) for k, line in enumerate(lines))
        path = f"M{tail:g} {y}H{tip:g}m{back} -5l{-back} 5l{back} 5"
        return Drawing(width, y + 8, words + _line(path))

    def down(self) -> Drawing:
        if self.bare:
            return Drawing(44, 20, text(36, 16, self.label, size=18))
        tail, tip, back = (34, 0, 9) if self.backward else (0, 34, -9)
        path = f"M36 {tail}V{tip}m-5 {back}l5 {-back}l5 {back}"
        lines = _wrapped(self.label, 30)
        words = "".join(text(52, 21 + 16 * k, line, "start") for k, line in enumerate(lines))
        width = 52 + max(map(width_of, lines), default=0)
        return Drawing(width, 18 + 16 * max(len(lines), 1), words + _line(path))


def _wrapped(label: str, width: int) -> list[str]:
    """A short list among a call's arguments stays on one line, and so does a name."""
    kept = re.sub(r"(?<!\w)[(\[][^()\[\]]{,16}[)\]]", lambda m: m[0].replace(" ", "\xa0"), label)
    longest = min(max(map(len, kept.split(" "))), 30)
    lines = textwrap.wrap(kept, max(width, longest), max_lines=6, placeholder="…")
    return [line.replace("\xa0", " ") for line in lines]


def _line(path: str) -> str:
    return f'<path d="{path}" fill="none" stroke="currentColor" stroke-width="1.5" opacity=".7"/>'
