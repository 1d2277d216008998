"""support.md: what the kernel check finds in the frameworks."""

import json
from pathlib import Path

from IPython.display import HTML

from opatlas.frameworks.recorded import load
from opatlas.markup import Html, details, join, safe, table, tag

RECORD = load()
OPERATORS = RECORD["operators"]
COLUMNS = list(OPERATORS["tile"]["support"])
GPU = json.loads((Path(__file__).parents[1] / "gpu.json").read_text(encoding="utf-8"))


def _lacks(column, verdicts):
    """The dtypes without a kernel, and those that have a kernel but no gradient."""
    found = set(verdicts.get("unsupported", "").split(", ")) - {""}
    found -= {f"{dtype} vjp" for dtype in found} | ({"complex64"} if "ONNX" in column else set())
    return ", ".join(sorted(found)).replace("vjp", "gradient")


def _mark(column, verdicts):
    if verdicts is None:
        return "–"
    return tag("b", "✗") if "wrong" in verdicts else "○" if _lacks(column, verdicts) else "✓"


def _wrapping(parts):
    return HTML(tag("div", parts, style="overflow-wrap:anywhere"))


def matrix():
    rows = []
    for name, entry in OPERATORS.items():
        marks = [_mark(column, entry["support"].get(column)) for column in COLUMNS]
        label = Html(safe(name).replace("_", "_" + tag("wbr")))
        is_all_right = set(marks) <= {"✓", "–"}
        rows.append([label if is_all_right else tag("a", label, href=f"#support-{name}"), *marks])
    header = ["Operator", *(column.removesuffix(" Runtime") for column in COLUMNS)]
    tried = OPERATORS["tile"]["support"]["NumPy"]["right"]
    versions = ", ".join(f"{who} {version}" for who, version in RECORD["versions"].items())
    note = tag("p", f"The dtypes are {tried}. The versions are {versions}.")
    return HTML(join(table(header, rows, "Support matrix", class_="matrix"), note))


def missing_or_wrong():
    parts = []
    for name, entry in OPERATORS.items():
        notes = {}  # frameworks that do the same share a line
        for column, verdicts in entry["support"].items():
            if missing := _lacks(column, verdicts):
                notes.setdefault(join(f"no kernel for {missing}."), []).append(column)
            if wrong := verdicts.get("wrong", "").replace("vjp", "gradient"):
                faults = [[tag("br"), tag("small", fault)] for fault in entry["faults"][column]]
                note = join(tag("b", "wrong"), f" in {wrong}.", faults)
                notes.setdefault(note, []).append(column)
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
