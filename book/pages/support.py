"""support.md: what the kernel check finds in the frameworks."""

import json
from pathlib import Path

from IPython.display import HTML

from opatlas.checks.kernel.rules import RULES
from opatlas.frameworks.recorded import load
from opatlas.markup import Html, details, join, safe, table, tag

RECORD = load()
OPERATORS = RECORD["operators"]
COLUMNS = list(OPERATORS["tile"]["support"])
GPU = json.loads((Path(__file__).parents[1] / "gpu.json").read_text(encoding="utf-8"))
MARKS = {"wrong": "✗", "differs": "≈", "no kernel": "○"}  # the gravest first
REASONS = RULES | {"zero-copies": "a count may be 0", "complex-fills": "a fill may be complex"}


def _lacks(column, support):
    """The dtypes without a kernel, and those that have a kernel but no gradient."""
    found = set(support["unsupported"].split(", ")) - {""}
    found -= {f"{dtype} vjp" for dtype in found} | ({"complex64"} if "ONNX" in column else set())
    return ", ".join(sorted(found)).replace("vjp", "gradient")


def _mark(name, column, support):
    if support is None:
        return "–"
    verdicts = [finding["verdict"] for finding in support["findings"]]
    verdicts += ["no kernel"] * bool(_lacks(column, support))
    if not verdicts:
        return "✓"
    verdict = min(verdicts, key=[*MARKS].index)
    mark = tag("b", MARKS[verdict]) if verdict == "wrong" else MARKS[verdict]
    return tag("a", mark, href=f"#support-{name}", title=f"{column}: {verdict}")


def _note(finding):
    where, reason = finding["in"].replace("vjp", "gradient"), finding["reason"]
    if finding["verdict"] == "wrong":
        said = [tag("b", "✗ wrong"), f" in {where}: ", tag("a", reason, href=finding["link"]), "."]
    elif finding["verdict"] == "differs":
        said = [f"≈ differs in {where}. Our rule is that {REASONS[reason]}."]
    else:
        said = [f"○ no kernel for some calls in {where}."]
    return join(said, tag("br"), tag("small", finding["example"]))


def rules():
    rows = [[tag("code", rule), meaning] for rule, meaning in RULES.items()]
    return HTML(table(["Rule", "Says that"], rows, "Rules that may be waived"))


def _wrapping(parts):
    return HTML(tag("div", parts, style="overflow-wrap:anywhere"))


def matrix():
    rows = []
    for name, entry in OPERATORS.items():
        marks = [_mark(name, column, entry["support"].get(column)) for column in COLUMNS]
        label = Html(safe(name).replace("_", "_" + tag("wbr")))
        rows.append([label, *marks])
    header = ["Operator", *(column.removesuffix(" Runtime") for column in COLUMNS)]
    tried = OPERATORS["tile"]["support"]["NumPy"]["right"]
    versions = ", ".join(f"{who} {version}" for who, version in RECORD["versions"].items())
    note = tag("p", f"The dtypes are {tried}. The versions are {versions}.")
    return HTML(join(table(header, rows, "Support matrix", class_="matrix"), note))


def findings():
    parts = []
    for name, entry in OPERATORS.items():
        notes = {}  # frameworks that do the same share a line
        for column, support in entry["support"].items():
            if missing := _lacks(column, support):
                notes.setdefault(join(f"○ no kernel for {missing}."), []).append(column)
            for finding in support["findings"]:
                notes.setdefault(_note(finding), []).append(column)
        if notes:
            items = [tag("li", f"{', '.join(who)}: ", note) for note, who in notes.items()]
            parts += [tag("h3", name, id=f"support-{name}"), tag("ul", items)]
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
