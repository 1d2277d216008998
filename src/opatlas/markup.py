"""All of the package's HTML is built here. Text is escaped unless it is marked as `Html`."""

import re
from collections.abc import Iterable
from html import escape
from typing import Any

STATUS_COLOURS = {"pass": "#2e9e5b", "fail": "#e0483e", "inconclusive": "#d9930d"}
_NEVER_CLOSED = ("br", "img", "input", "meta", "wbr")


class Html(str):
    """Markup, where any other string is text."""


def safe(words: str) -> str:
    """Text for HTML or SVG: escaped, and without the characters that XML forbids."""
    return escape(re.sub("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", words))


def join(*children: Any) -> Html:
    """Text, markup, and lists of either, one after another."""
    return Html("".join(map(_as_markup, children)))


def _as_markup(child: Any) -> str:
    if isinstance(child, str):
        return child if isinstance(child, Html) else safe(child)
    return join(*child)


def tag(element: str, /, *children: Any, **attributes: Any) -> Html:
    """An element. ``class_`` and ``aria_label`` stand for class and aria-label.

    >>> print(tag("p", "1 < 2", tag("br"), class_="note", hidden=True, id=None))
    <p class="note" hidden>1 &lt; 2<br></p>
    """
    start = element
    for key, value in attributes.items():
        if value is not None and value is not False:
            start += f" {key.rstrip('_').replace('_', '-')}"
            start += "" if value is True else f'="{safe(str(value))}"'
    end = "" if element in _NEVER_CLOSED else f"</{element}>"
    return Html(f"<{start}>{join(children)}{end}")


def lines(texts: Iterable[Any]) -> Html:
    return Html(tag("br").join(map(join, texts)))


def style_sheet(css: str) -> Html:
    return tag("style", Html(css))


def details(summary: Any, *children: Any, **attributes: Any) -> Html:
    return tag("details", tag("summary", summary), children, **attributes)


def card(status: str, *children: Any) -> Html:
    """A verdict. Its text keeps the page's own colours, so it suits any theme."""
    border = f"border-left:4px solid {STATUS_COLOURS[status]}"
    style = f"{border};padding:.3em .8em;margin:.3em 0;overflow-wrap:anywhere"
    return tag("div", children, style=style)


def page(title: str, *children: Any) -> Html:
    """A whole file, which needs nothing else."""
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width,initial-scale=1"),
        tag("title", title),
    ]
    return join(Html("<!doctype html>"), tag("html", head, children, lang="en"))
