"""Loads the pictures' player once for the site, where each output would bring its own copy."""

from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from opatlas.pictures import player


def _publish(app: Sphinx) -> None:
    if app.builder.format == "html":
        path = Path(app.outdir, "_static", "player.js")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(player.source(), encoding="utf-8")


def _drop_copies(app: Sphinx, name: str, template: str, context: dict[str, Any], *_: Any) -> None:
    if "body" in context:
        context["body"] = context["body"].replace(player.script(), "")


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_js_file("player.js")
    app.connect("builder-inited", _publish)
    app.connect("html-page-context", _drop_copies)
    return {"parallel_read_safe": True}
