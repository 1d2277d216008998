"""Fills book/api.md with an index of the pages under it."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

INDEX = "book/api"


def _link(app: Sphinx, page: str, anchor: str, words: str) -> nodes.reference:
    address = f"{app.builder.get_relative_uri(INDEX, page)}#{anchor}"
    return nodes.reference(text=words, refuri=address, internal=True)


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
        link = _link(app, page, top["ids"][0], top[0].astext())
        link["classes"].append("index-title")
        title = nodes.title("", "", link)
        section = nodes.section("", title, entries, ids=[f"index-of-{top['ids'][0]}"])
        doctree.next_node(nodes.section).append(section)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-resolved", _fill_index)
    return {"parallel_read_safe": True}
