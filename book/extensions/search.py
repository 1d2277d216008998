"""Writes the index that _static/search.js reads: the operators' names, and the book's prose.

Sphinx's own search cuts np.repeat in two, and takes its excerpts from pictures and code.
"""

import hashlib
import inspect
import json
import re
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

import opatlas as oa
from opatlas.cases import CASES
from opatlas.frameworks.spellings import NAMES
from pages.aliases import aliases
from pages.examples import chapter_of


def operators(app: Sphinx) -> Iterator[dict[str, Any]]:
    documented = app.env.domains["py"].objects
    for name in dict.fromkeys([*CASES, *NAMES]):
        own = "slice" if name == "x[key]" else name
        chapter = f"notebooks/{chapter_of(own)}"
        entry = documented.get(f"opatlas.{own}")
        reference = entry and f"{app.builder.get_target_uri(entry.docname)}#{entry.node_id}"
        has_chapter = chapter in app.env.titles
        if has_chapter or entry:
            summary = (inspect.getdoc(getattr(oa, own, None)) or "").partition("\n\n")[0]
            yield aliases(name) | {
                "url": app.builder.get_target_uri(chapter) if has_chapter else reference,
                "title": app.env.titles[chapter].astext() if has_chapter else name,
                "summary": " ".join(re.sub(r":\w+:(?=`)|`", "", summary).split()),
            }


def _words(node: nodes.Node) -> str:
    """As a reader would see them. Only the simplest formulas can be read as they are typed."""
    if isinstance(node, nodes.math):
        return "…" if "\\" in node.astext() else node.astext()
    if isinstance(node, nodes.raw):
        return ""
    if isinstance(node, nodes.Text):
        return node.astext()
    return (" · " if isinstance(node, nodes.row) else "").join(map(_words, node.children))


def _collect(node: nodes.Element, place: dict[str, Any], places: list[dict[str, Any]]) -> None:
    """A place is a section, an entry of the API reference, or a term of the glossary."""
    is_place = isinstance(node, nodes.section | addnodes.desc | nodes.definition_list_item)
    if is_place and (anchors := node["ids"] or node[0]["ids"]):
        heading = anchors[0] if isinstance(node, addnodes.desc) else _words(node[0])
        heading = re.sub(r"^opatlas\.([a-z_]+\.)*(?=\w)", "", heading)
        place = {"anchor": anchors[0], "heading": heading, "prose": [], "code": set()}
        places.append(place)
    if isinstance(node, nodes.paragraph | nodes.row):
        if "admonition-title" not in node["classes"]:
            place["prose"].append(" ".join(_words(node).split()))
    elif isinstance(node, nodes.literal_block | nodes.doctest_block | nodes.raw):
        # Words of code and of generated tables can be found, but make no excerpt.
        if 'class="opatlas' not in (text := node.astext()):
            text = re.sub(r"(?s)<(style|script|svg).*?</\1>|<[a-z/][^>]*>", " ", text)
            place["code"].update(re.findall(r"[a-z_]\w{2,}", text.lower()))
    elif node.get("mime_type") != "text/plain" or len(node.parent) == 1:  # not a picture's stand-in
        for child in node.children:
            if isinstance(child, nodes.Element):
                _collect(child, place, places)


def page(app: Sphinx, name: str) -> dict[str, Any]:
    places: list[dict[str, Any]] = []
    _collect(app.env.get_doctree(name).next_node(nodes.section), {}, places)
    places = [place | {"code": " ".join(sorted(place["code"]))} for place in places]
    return {"url": app.builder.get_target_uri(name), "places": places}


def _write(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    pages = [page(app, name) for name in app.env.collect_relations()]
    index = json.dumps({"operators": list(operators(app)), "pages": pages}, separators=(",", ":"))
    # A script, since a page that is opened as a file may not fetch.
    (app.outdir / "searchindex.js").write_text(f"const INDEX = {index};\n", encoding="utf-8")
    yield (
        "search",
        {"search_version": hashlib.sha256(index.encode()).hexdigest()[:8]},
        "search.html",
    )


def _switch_off_sphinx_search(app: Sphinx) -> None:
    app.builder.search = False


def _add_to_page(app: Sphinx, name: str, *_: Any) -> None:
    if name == "search":
        app.add_js_file("search.js")


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("builder-inited", _switch_off_sphinx_search)
    app.connect("html-collect-pages", _write)
    app.connect("html-page-context", _add_to_page)
    return {"parallel_read_safe": True}
