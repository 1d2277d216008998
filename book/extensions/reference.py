"""Fills book/api.md with an index of the pages under it.

Each link there has the anchor of its entry, so that api.html#opatlas.tile leads to the entry.
"""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

INDEX = "book/api"


def _link(app: Sphinx, page: str, anchor: str, words: str) -> nodes.reference:
    address = f"{app.builder.get_relative_uri(INDEX, page)}#{anchor}"
    return nodes.reference(
        text=words, refuri=address, internal=True, ids=[anchor], classes=["forwards"]
    )


def _fill_index(app: Sphinx, doctree: nodes.document, name: str) -> None:
    if name != INDEX or app.builder.name != "html":
        return
    objects = app.env.domains["py"].objects
    for page in app.env.toctree_includes.get(INDEX, []):
        top = app.env.get_doctree(page).next_node(nodes.section)
        entries = nodes.paragraph(classes=["entries"])
        for full_name, entry in objects.items():
            if entry.docname == page and not entry.aliased:
                is_member = entry.objtype not in ("function", "class")
                short = ".".join(full_name.split(".")[-1 - is_member :])
                entries += [_link(app, page, entry.node_id, short), nodes.Text(" ")]
        title = nodes.title("", "", _link(app, page, top["ids"][0], top[0].astext()))
        section = nodes.section("", title, entries, ids=[f"index-of-{top['ids'][0]}"])
        doctree.next_node(nodes.section).append(section)


def _add_to_page(app: Sphinx, name: str, *_: Any) -> None:
    if name == INDEX:
        app.add_js_file("forward.js")


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-resolved", _fill_index)
    app.connect("html-page-context", _add_to_page)
    return {"parallel_read_safe": True}
