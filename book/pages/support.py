"""support.md: what the kernel check finds in the frameworks."""

import json
from collections import defaultdict
from pathlib import Path

from IPython.display import HTML

from opatlas.checks.kernel.rules import RULES
from opatlas.frameworks.spellings import SAME_AS
from opatlas.markup import Html, details, join, safe, tag
from pages.comparison import listed
from pages.recorded import load
from pages.tables import table

RECORD = load()
OPERATORS = RECORD["operators"]
COLUMNS = list(OPERATORS["tile"]["support"])
GPU = json.loads((Path(__file__).parents[1] / "gpu.json").read_text(encoding="utf-8"))
# The gravest come first.
MARKS = {"wrong": "✗", "differs": "≈", "no kernel": "○", "right": "✓", "no spelling": "–"}
MEANINGS = {
    "right": "Right in every dtype.",
    "no kernel": "It lacks a dtype or some kind of call, and raises an error.",
    "differs": "It differs from opatlas, but breaks no promise of its own.",
    "wrong": "Wrong, by its own documentation.",
    "no spelling": "Not checked, since there is no code for it that takes every call.",
}
# What a framework does, when it does not follow a rule of ours.
DEPARTURES = {
    "duplicate-writes": "A value that a later one overwrote still gets a gradient.",
    "wide-totals": "A long sum is added up in 16 bits, and stops growing too soon.",
    "signed-zeros": "−0.0 comes back as 0.0.",
    "zero-copies": "A count of 0 is refused.",
    "complex-fills": "A complex fill, which is not documented, is not kept exactly.",
}


def _split(features):
    """The dtypes that are named for the result, and those that are named for the gradient."""
    names = [name for name in features.split(", ") if name]
    gradients = [name.removesuffix(" vjp") for name in names if name.endswith(" vjp")]
    return [name for name in names if not name.endswith(" vjp")], gradients


def _lacks(column, support):
    results, gradients = _split(support["unsupported"])
    gradients = [dtype for dtype in gradients if dtype not in results]
    results = [dtype for dtype in results if dtype != "complex64" or "ONNX" not in column]
    lacking = {"kernel": results, "gradient": gradients}
    return " ".join(f"There is no {what} for {_either(d)}." for what, d in lacking.items() if d)


def _either(words):
    return listed(words).replace(" and ", " or ")


def _verdict(column, support):
    if support is None:
        return "no spelling"
    verdicts = [finding["verdict"] for finding in support["findings"]]
    verdicts += ["no kernel" if _lacks(column, support) else "right"]
    return min(verdicts, key=[*MARKS].index)


def _mark(verdict, href=None, label=None):
    """Colour repeats what the mark says. A screen reader is given the words."""
    return tag(
        "a" if href else "span",
        MARKS[verdict],
        href=href,
        role=None if href else "img",
        aria_label=label or verdict,
        title=label,
        class_=f"verdict {verdict.replace(' ', '-')}",
    )


def _cell(name, column):
    measured = name if column in OPERATORS[name]["support"] else SAME_AS.get(name, name)
    verdict = _verdict(column, OPERATORS[measured]["support"].get(column))
    href = None if verdict in ("right", "no spelling") else f"#support-{measured}"
    return tag("td", _mark(verdict, href, href and f"{name} in {column}: {verdict}"))


def _note(finding):
    results, gradients = _split(finding["in"])
    where = f"in {listed(results)}" if results else f"in the gradient in {listed(gradients)}"
    if finding["verdict"] == "wrong":
        promise = tag("a", finding["reason"], href=finding["link"])
        return join(f"The answer is wrong {where}: ", promise, ".")
    if finding["verdict"] == "differs":
        return f"{DEPARTURES[finding['reason']]} This shows {where}."
    return finding["reason"] or f"Some calls have no kernel {where}."


def rules():
    rows = [[tag("code", rule), meaning] for rule, meaning in RULES.items()]
    return HTML(table(["Rule", "Says that"], rows, "Rules that may be waived"))


def _wrapping(parts):
    return HTML(tag("div", parts, style="overflow-wrap:anywhere"))


def key():
    rows = [tag("li", _mark(verdict), tag("div", text)) for verdict, text in MEANINGS.items()]
    return HTML(tag("ul", rows, class_="verdicts"))


def matrix():
    rows = []
    for name in OPERATORS:
        label = Html(safe(name).replace("_", "_" + tag("wbr")))
        same = tag("small", f"= {SAME_AS[name]}") if name in SAME_AS else ()
        link = tag("th", tag("a", label, href=f"translation.html#op-{name}"), same, scope="row")
        rows.append(tag("tr", link, [_cell(name, column) for column in COLUMNS]))
    titles = ["Operator", *(column.removesuffix(" Runtime") for column in COLUMNS)]
    head = tag("thead", tag("tr", [tag("th", title, scope="col") for title in titles]))
    # It has no scrolling box of its own, in which its header could not stay in sight.
    whole = tag("table", head, tag("tbody", rows), class_="support", aria_label="Support matrix")
    tried, _ = _split(OPERATORS["tile"]["support"]["NumPy"]["right"])
    versions = [f"{who} {version}" for who, version in RECORD["versions"].items()]
    note = tag("p", f"The dtypes are {listed(tried)}. The versions are {listed(versions)}.")
    return HTML(join(whole, note))


def _notes(entry):
    """An operator's findings, the gravest first. Frameworks that do the same share one."""
    columns, examples = defaultdict(list), {}
    for column, support in entry["support"].items():
        if lacks := _lacks(column, support):
            columns["no kernel", lacks].append(column)
        for finding in support["findings"]:
            columns[finding["verdict"], note := _note(finding)].append(column)
            example = tag("samp", finding["example"])
            examples.setdefault(note, details("The smallest such call", example))
    for verdict, note in sorted(columns, key=lambda pair: [*MARKS].index(pair[0])):
        who = tag("b", listed(columns[verdict, note]), ". ")
        yield tag("li", _mark(verdict), tag("div", who, note, examples.get(note, "")))


def findings():
    parts = []
    for name, entry in OPERATORS.items():
        if notes := list(_notes(entry)):
            parts += [tag("h3", name, id=f"support-{name}"), tag("ul", notes, class_="verdicts")]
    return _wrapping(parts)


def _gpu_summary(run):
    found = run["operators"]
    cases = sum(e["passed"] + sum(fault["cases"] for fault in e["faults"]) for e in found.values())
    passing = sum(not entry["faults"] for entry in found.values())
    lacking = [
        f" {name} has no kernel for {', '.join(entry['unsupported'])}."
        for name, entry in found.items()
        if entry["unsupported"]
    ]
    where = f"On an {GPU['device']}, {cases:,} cases in {', '.join(run['dtypes'])}."
    return tag("p", f"{where} {passing} of {len(found)} operators pass.", lacking)


def _gpu_faults(name, faults):
    items = [
        tag("li", tag("small", f["message"], f" Likely cause: it {f['cause']}." * bool(f["cause"])))
        for f in faults
    ]
    return details(f"{name} fails {sum(f['cases'] for f in faults)} cases", tag("ul", items))


def on_a_gpu():
    parts = []
    for title, run in GPU["frameworks"].items():
        found = run["operators"]
        # The page says that the first of two updates won.
        assert "should be updates[1] but is updates[0]" in found["scatter"]["faults"][0]["message"]
        parts += [tag("h3", f"{title} {run['version']}"), _gpu_summary(run)]
        parts += [_gpu_faults(name, e["faults"]) for name, e in found.items() if e["faults"]]
    return _wrapping(parts)
