"""translation.md: a table of every operator's everyday calls. _static/porting.js filters it."""

from IPython.display import HTML

from opatlas.frameworks.spellings import NAMES, SAME_AS, TITLES
from opatlas.markup import Html, safe, tag
from pages.comparison import SILENT, code_block, comparison
from pages.everyday import uses
from pages.lists import link
from pages.recorded import load

RECORDED = load()["operators"]
COLUMNS = {library: title.removesuffix(" Runtime") for library, title in TITLES.items()}
IN_FULL = {"np": "numpy", "F": "torch.nn.functional"}


def _names(name):
    """All that the operator is called, with full module names."""
    others = [other.partition(".") for other in NAMES[name].split()]
    names = [f"{IN_FULL.get(module, module)}.{rest}" for module, _, rest in others]
    in_jax = [f"jax.{n}" for n in names if n.startswith("numpy.") and ".lib." not in n]
    return [name, f"paddle.{name}", *names, *in_jax]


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
    return tag("tbody", rows, more, id=f"op-{name}", data_names=" ".join(_names(name)))


def _filters():
    words = tag(
        "input",
        type="search",
        placeholder="torch.gather, x.repeat(2, 1), …",
        autocapitalize="off",
        spellcheck="false",
    )
    chapter = tag("a", "the chapter on SAME padding", href="../notebooks/same_padding.html")
    boxes = [
        tag("label", tag("input", type="checkbox", value=library, checked=True), title)
        for library, title in COLUMNS.items()
    ]
    return tag(
        "div",
        tag("label", "Find by any name", words, class_="words"),
        tag("fieldset", tag("legend", "Show"), boxes),
        tag("p", role="status"),
        tag(
            "p", "For TensorFlow’s padding of a convolution, see ", chapter, ".", class_="elsewhere"
        ),
        class_="filters needs-script",
    )


def show():
    titles = [tag("th", title, scope="col", data_library=key) for key, title in COLUMNS.items()]
    head = tag("thead", tag("tr", tag("th", "opatlas", scope="col"), titles))
    in_order = sorted(NAMES, key=lambda name: (_page(name).startswith("api"), name))
    table = tag("table", head, map(_operator, in_order), aria_label="Translation table")
    return HTML(tag("div", _filters(), table, id="operators", class_="translation wide"))
