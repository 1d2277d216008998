"""translation.md: a table of every operator's everyday calls. _static/porting.js filters it."""

import json

from IPython.display import HTML

from opatlas.frameworks.spellings import NAMES, SAME_AS, TITLES
from opatlas.markup import Html, safe, tag
from pages.aliases import aliases
from pages.comparison import SILENT, code_block, comparison
from pages.everyday import uses
from pages.lists import link
from pages.recorded import load

RECORDED = load()["operators"]
COLUMNS = {library: title.removesuffix(" Runtime") for library, title in TITLES.items()}


def _page(name):
    return link(name).rpartition(".")[0] + ".html"


def _opener(name, found):
    silent = sum(disagreement.kind == SILENT for disagreement in found)
    count = f"{len(found) or 'no'} difference{'s' * (len(found) != 1)}"
    words = [count, ", ", tag("b", f"{silent}\N{NO-BREAK SPACE}silent")] if silent else count
    return tag("button", words, type="button", aria_expanded="false", aria_controls=f"more-{name}")


def _row(use, title=(), opener=()):
    about = tag("div", use.about, class_="about") if use.about else ()
    cells = [
        tag("td", code_block(use.lines[library]), data_library=library, data_title=column)
        for library, column in COLUMNS.items()
    ]
    heading = tag("th", title, tag("div", class_="found-as"), about, opener, scope="row")
    return tag("tr", heading, cells)


def _operator(name):
    label = Html(safe(name).replace("_", "_" + tag("wbr")))
    title = [tag("a", label, href=_page(name))]
    opener, more = [], []
    if name in SAME_AS:
        original = tag("a", SAME_AS[name], href=f"#op-{SAME_AS[name]}")
        title.append(tag("div", "another name for ", original, class_="about"))
    if name in RECORDED and (name not in SAME_AS or RECORDED[name]["examples"]):
        compared = comparison(name)
        opener = _opener(name, compared.disagreements())
        discussion = tag("td", tag("div", compared.discussion()), colspan=len(COLUMNS) + 1)
        more = tag("tr", discussion, id=f"more-{name}", class_="more", hidden=True)
    first, *others = uses(name)
    rows = [_row(first, title, opener), *map(_row, others)]
    return tag("tbody", rows, more, id=f"op-{name}", data_aliases=json.dumps(aliases(name)))


def _filters():
    words = tag(
        "input",
        type="search",
        placeholder="torch.gather, x.repeat(2, 1), …",
        autocapitalize="off",
        autocomplete="off",
        spellcheck="false",
    )
    boxes = [
        tag(
            "label",
            tag("input", type="checkbox", value=library, checked=True, autocomplete="off"),
            title,
        )
        for library, title in COLUMNS.items()
    ]
    return tag(
        "div",
        tag("label", "Find by any name", words, class_="words"),
        tag("fieldset", tag("legend", "Show"), boxes),
        tag("p", role="status"),
        tag("p", class_="elsewhere"),
        class_="filters needs-script",
    )


def show():
    titles = [tag("th", title, scope="col", data_library=key) for key, title in COLUMNS.items()]
    head = tag("thead", tag("tr", tag("th", "opatlas", scope="col"), titles))
    in_order = sorted(NAMES, key=lambda name: (_page(name).startswith("api"), name))
    table = tag("table", head, map(_operator, in_order), aria_label="Translation table")
    return HTML(tag("div", _filters(), table, id="operators", class_="translation wide"))
