"""The script that turns a still into a picture that can be pointed at and played."""

import json
import re
from functools import cache
from importlib.resources import files

from opatlas.markup import Html, tag

_PARTS = ("board.js", "pointing.js", "motion.js", "saving.js", "element.js")


@cache
def source() -> str:
    """Every output carries it, since any one may be the first that a page shows."""
    style = json.dumps(_read("look.css").replace("\n", ""))
    body = f"const STYLE = {style};\n" + "".join(map(_read, _PARTS))
    # As a function it can write itself into a page that the reader saves.
    return f'if (!customElements.get("opatlas-player")) (function definePlayer() {{\n{body}}})();'


def script() -> Html:
    return tag("script", Html(source()), data_for="opatlas-player")


def _read(name: str) -> str:
    """Without comments, indents or blank lines."""
    text = files(__name__).joinpath(name).read_text(encoding="utf-8")
    return re.sub(r"^\s*(//.*\n|/\*.*\*/\n)?", "", text, flags=re.MULTILINE)
