"""Gives book/theme what its templates need, and prepares each page's markup for its styles."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

from docutils import nodes
from pygments.formatters import HtmlFormatter
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.highlighting import PygmentsBridge

from opatlas.pictures.svg import PALETTE

THEME = Path(__file__).parents[1] / "theme"
# For the parts in turn. The first chapters get the first colour, and yellow makes too faint a line.
COLOURS = [PALETTE[k] for k in (7, 0, 1, 2, 4, 5, 6)]
# What Sphinx and MyST-NB add to every page, for a look and a search that this book does not use.
UNUSED = ("pygments.css", "mystnb.", "doctools.js", "sphinx_highlight.js")
# The chapters that the front page gives to learners.
PATH = ["tile", "reshape", "gather", "how_backward_works", "lookalikes", "bias", "matmul", "max"]
PATH += ["softmax", "layer_norm", "convolution", "attention"]
NEXT_ON_PATH = dict(pairwise(f"notebooks/{name}" for name in PATH))


@dataclass
class Page:
    name: str
    short: str
    children: list["Page"]
    is_current: bool  # it is the page that is shown, or holds it


@dataclass
class Part:
    caption: str
    colour: str
    pages: list[Page]

    @property
    def is_current(self) -> bool:
        return any(page.is_current for page in self.pages)


def parts(env: BuildEnvironment, shown: str) -> list[Part]:
    def page(name: str) -> Page:
        children = [page(child) for child in env.toctree_includes.get(name, [])]
        short = env.titles[name].astext().partition(": ")[0]
        return Page(name, short, children, name == shown or any(c.is_current for c in children))

    trees = env.tocs[env.config.root_doc].findall(addnodes.toctree)
    return [
        Part(tree["caption"], colour, [page(name) for name in tree["includefiles"]])
        for tree, colour in zip(trees, cycle(COLOURS))
    ]


class Lines(HtmlFormatter):
    """Each line of code is an element that knows its indentation, so that it can wrap under it."""

    def wrap(self, source: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        return super().wrap((is_code, self._line(markup)) for is_code, markup in source)

    @staticmethod
    def _line(markup: str) -> str:
        if not markup.strip():
            return f'<span class="line blank">{markup}</span>'
        text = markup.removeprefix('<span class="w">')
        indent = len(text) - len(text.lstrip(" "))
        style = f' style="--indent:{min(indent, 16)}"' if indent else ""
        # A chain of calls may break before a dot, and so need not break inside a name.
        markup = markup.replace(')</span><span class="o">.', ')</span><wbr><span class="o">.')
        return f'<span class="line"{style}>{markup}</span>'


def _configure(app: Sphinx, config: Config) -> None:
    config.html_theme_options = {}  # Jupyter Book fills these in for its own theme
    config.html_context = config.html_context | {"author": config.author}


def _prepare(app: Sphinx, doctree: nodes.document, name: str) -> None:
    if app.builder.format != "html":
        return
    title = doctree.next_node(nodes.title)
    head, colon, gloss = title.astext().partition(": ")
    if gloss:
        title[:] = [
            nodes.Text(head),
            nodes.inline(text=colon, classes=["colon"]),
            nodes.inline(text=gloss, classes=["gloss"]),
        ]
    for cell in list(doctree.findall(nodes.container)):
        if "cell" in cell["classes"] and "imshow(" in cell.astext():
            cell["classes"].append("photograph")
        if "tag_opening" in cell["classes"]:
            cell.children.sort(key=lambda child: "cell_output" not in child["classes"])


def _add_to_page(
    app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    context["parts"] = parts(app.env, name)
    context["part"] = part = next((part for part in context["parts"] if part.is_current), None)
    context["colour"] = part.colour if part else PALETTE[0]
    pages = {page.name: page for each in context["parts"] for page in each.pages}
    following = pages.get(NEXT_ON_PATH.get(name))
    is_next_anyway = following and app.builder.relations[name][2] == following.name
    context["next_on_path"] = None if is_next_anyway else following
    below = doctree.next_node(nodes.section).children if doctree else []
    context["sections"] = [
        (node["ids"][0], node[0].astext()) for node in below if isinstance(node, nodes.section)
    ]
    for files in (context["css_files"], context["script_files"]):
        files[:] = [f for f in files if not Path(f.filename or "").name.startswith(UNUSED)]
    if "body" in context:  # a fold's own words, such as "Show the solution", name it better
        context["body"] = context["body"].replace(' aria-label="Toggle hidden content"', "")


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_html_theme("opatlas", str(THEME))
    PygmentsBridge.html_formatter = Lines
    os.environ["MATPLOTLIBRC"] = str(THEME / "matplotlibrc")  # the kernels inherit it
    app.connect("config-inited", _configure, priority=600)  # after package.py has read them
    app.connect("doctree-resolved", _prepare)
    app.connect("html-page-context", _add_to_page, priority=900)
    return {"parallel_read_safe": True}
