"""Run the frameworks and write book/recorded.json. Use `make record`.

With operators named on the command line, only their entries are made again.
"""

import functools
import hashlib
import json
import re
import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import torch

import probes
from frameworks import contracts
from frameworks.disagreements import ALLIES, CALLS, NAMESAKES, NOT_ONNX
from frameworks.wording import example, owner
from opatlas.calls.layouts import EVERYDAY
from opatlas.checks.kernel.attempt import attempt
from opatlas.checks.kernel.cases import in_order, listed_cases, make_cases
from opatlas.checks.kernel.mixed import INFINITE, Mixed
from opatlas.checks.kernel.reading import checkable
from opatlas.checks.kernel.rules import FEATURES
from opatlas.checks.kernel.run import run
from opatlas.checks.reading import read_dtypes
from opatlas.frameworks import BACKENDS
from opatlas.frameworks.spellings import SAME_AS
from opatlas.values.nesting import leaves
from pages.recorded import RECORD, load
from stored.case_ids import spelled

PACKAGES = {"paddle": "paddlepaddle", "onnx": "onnxruntime"}
DTYPES = read_dtypes("bool,uint8,int32,int64,float16,bfloat16,float32,float64,complex64", "DTYPES")

# For each column: the size up to which cases run in every dtype, then the steps by which it goes
# through the other small and large sizes. Static Paddle and JAX compile each shape, JAX slowly.
EFFORT = defaultdict(lambda: (24, 1, 1), {"Paddle static": (6, 1, 5), "JAX": (0, 3, 20)})
# jax.jit compiles once for a case, not once for each step, but cannot size a result by its data.
NO_JIT = ("split_ids", "masked_select")
OF_IDS = ("one_hot", "shard_index", "split_ids")  # these take no floats
MIXED_STEP = 7  # the columns that compile nothing run one mixed case in so many

# On several threads, which of two writes to one place stays is a race.
torch.set_num_threads(1)


def feature(case):
    return f"{case.dtype} vjp" if case.gradient else case.dtype.name


def departures(case):
    """Its rules, without those of the features that every spelling offers."""
    offered = {*FEATURES, "cut-wraps"} - {"channels-last"}
    return tuple(rule for rule in case.rules if rule not in offered)


def versions():
    packages = {b.title: PACKAGES.get(name, name) for name, b in BACKENDS.items()}
    return {title: version(package).partition("+")[0] for title, package in packages.items()}


def columns(name):
    return [c for c, (backend, _) in probes.COLUMNS.items() if name in BACKENDS[backend].spellings]


def disagreements(name):
    found = {}
    for call in CALLS:
        if probes.operator_of(call) == name:
            asked = ["opatlas", *columns(name)]
            if NOT_ONNX.search(call):
                asked.remove("ONNX Runtime")
            if call.startswith(probes.GRADIENT):
                asked = [c for c in asked if c == "opatlas" or probes.backend(c).has_gradients]
            results = {column: probes.result(column, call) for column in asked}
            if CALLS[call] or len(set(results.values())) > 1:
                found[call] = results
    return found


def result_of(code, call):
    return probes.result(owner(code), call, code.partition(" in ")[0])


def namesakes(name):
    return {
        call: {"opatlas": probes.result("opatlas", call)}
        | {code: result_of(code, call) for code in codes}
        for call, (_, *codes) in NAMESAKES.items()
        if probes.operator_of(call) == name
    }


def allies(call, ours):
    """Paddle, and the lines of other frameworks that give our result."""
    found = {"Paddle": probes.result("Paddle", call)}
    for line in ALLIES.get(call, []):
        for code in (line.replace("xp.", module) for module in ("numpy.", "jax.numpy.")):
            found[code] = result_of(code, call)
    if set(found.values()) != {ours}:
        raise ValueError(f"{call}: not all of {found} give {ours}")
    return list(found)


def told(name):
    """The disagreements, and how the book words each."""
    calls, others = disagreements(name), namesakes(name)
    examples = {call: example(call, NAMESAKES[call][0], found) for call, found in others.items()}
    for call, found in others.items():
        if found["opatlas"] != "error" and len({*found.values()} - {"error"}) > 1:
            examples[call]["allies"] = allies(call, found["opatlas"])
    examples |= {call: example(call, CALLS[call], found) for call, found in calls.items()}
    return {"calls": calls, "namesakes": others, "examples": examples}


def shared_out(cases, small_step, large_step):
    """The cases of some of the sizes, each size in one dtype."""
    groups = defaultdict(lambda: defaultdict(list))
    for case in cases:
        groups[case.size, case.gradient][case.dtype].append(case)
    sizes = sorted({size for size, _ in groups})
    small, large = [n for n in sizes if n <= 24], [n for n in sizes if n > 24]
    sizes = small[::-small_step] + large[large_step // 2 :: large_step]
    return [
        case
        for (size, _), by_dtype in groups.items()
        if size in sizes
        for case in list(by_dtype.values())[sizes.index(size) % len(by_dtype)]
    ]


def first_in_each_dtype(cases):
    """In each mode, the smallest call that is not trivial or that adds, with its gradient."""
    first = {}
    for case in cases:
        if case.size > 2 and all(array.size for array in leaves([*case.args])):
            first.setdefault((case.dtype, case.mode, case.adds), case.id)
    ids = {start + end for start in first.values() for end in ("", "-hard", "-vjp", "-hard-vjp")}
    return [case for case in cases if case.id in ids]


def support(name, column, cases, mixed, suspect):
    """Run some of the listed `cases`, and the `mixed` ones, and give the `verdicts`.

    `suspect` holds the sizes of case that have shown a fault, here or in an earlier column. Those
    are run in every dtype.
    """
    backend, operator = probes.backend(column), checkable()[name]
    cases = [c for c in cases if not c.gradient or (backend.has_gradients and c.dtype.kind != "c")]
    if column not in ("NumPy", "PyTorch"):  # the others copy an input, so never see its layout
        cases = [case for case in cases if case.variant not in EVERYDAY]
    (small, *steps), is_jax = EFFORT[column], column == "JAX"
    first = {*first_in_each_dtype(cases), *(case for case in cases if case.size <= small)}
    later = BACKENDS["jax"](compiled=True) if is_jax and name not in NO_JIT else backend

    @functools.cache
    def outcome(case):
        used = backend if case in first else later
        return attempt(case, used.kernel(name), used.vjp(name))

    working = {feature(c) for c in cases if c in first and outcome(c).kind != "unsupported"}
    left = [case for case in cases if feature(case) in working]
    shared = shared_out([case for case in left if case not in first], *steps)
    if is_jax:  # one case of each size, since even a variant would be compiled all over again
        shared = {(c.size, c.gradient): c for c in shared if not c.variant}.values()
        suspect = set()
    chosen = {*first, *shared, *filter(is_long_sum, left)}
    while True:
        chosen |= {case for case in left if case.size in suspect}
        report = run(operator, [case for case in cases if case in chosen], outcome)
        if (found := {group[0].case.size for group in report.groups}) <= suspect:
            break
        suspect |= found

    if column not in ("Paddle static", "JAX"):
        mixed = [case for case in mixed if not case.gradient or backend.has_gradients]
        alone = run(operator, mixed, outcome)
        if alone.failures or alone.unsupported:  # or they would change no verdict
            report = run(operator, [case for case in cases if case in chosen] + mixed, outcome)
    return verdicts(column, report)


def verdicts(column, report):
    """The dtypes that are right or lacking, and the smallest case of each other verdict."""
    groups = defaultdict(list)
    for failure in report.failures:
        groups[contracts.finding(column, failure)].append(failure)
    findings = [
        {
            "verdict": verdict,
            "reason": reason,
            "link": link,
            "in": ", ".join(sorted({feature(failure.case) for failure in group})),
            "example": re.sub(r" \(at /.*?\)", "", group[0].lines()[0]),
        }
        for (verdict, reason, link), group in groups.items()
    ]
    right = {feature(case) for case in report.passed} - {feature(f.case) for f in report.failures}
    return {
        "right": ", ".join(sorted(right)),
        "unsupported": ", ".join(report.unsupported),
        "findings": findings,
    }


def is_long_sum(case):
    """Whether thousands of terms meet in one element, which a 16-bit total cannot count."""
    sizes = [array.size for array in leaves([*case.args])]
    is_sum = case.variant == "ones" or (not case.gradient and case.adds)
    return is_sum and case.dtype.itemsize == 2 and case.size > 4096 and min(sizes) <= 2


def chosen_cases(name):
    """The listed cases of which each column runs a share, and the mixed ones."""
    operator = checkable()[name]
    cases = sorted(listed_cases(operator, DTYPES, operator.has_gradient), key=in_order)
    lead = read_dtypes("int64" if name in OF_IDS else "float32", "lead")
    mixed = [c for c in make_cases(operator, lead, operator.has_gradient) if isinstance(c, Mixed)]
    mixed = [c for c in mixed if INFINITE not in c.choices and "smaller-indices" not in c.rules]
    # The listed cases try the rules. With a negative index, Paddle's put_along_axis can hang.
    reductions = [case for case in mixed if departures(case) == ("more-reductions",)]
    mixed = [case for case in mixed[::MIXED_STEP] if departures(case) in ((), ("channels-last",))]
    return cases, mixed + reductions[::3]


def measured(name):
    """Each column's verdicts. Another name runs only in Paddle: the rest is the very same code."""
    cases, mixed = chosen_cases(name)
    suspect = set()
    own = [c for c in columns(name) if c.startswith("Paddle") or name not in SAME_AS]
    return {column: support(name, column, cases, mixed, suspect) for column in own}


def entry(name):
    return told(name) | {"support": measured(name)}


def digest(name):
    """A hash of what an entry is made from: versions, spellings, calls, promises and cases."""
    made_from = [
        versions(),
        [version("jaxlib"), version("onnx"), version("ml_dtypes")],
        [backend.spellings.get(name) for backend in BACKENDS.values()],
        Path(contracts.__file__).read_text(encoding="utf-8"),
        NOT_ONNX.pattern,
    ]
    for table in (CALLS, NAMESAKES, ALLIES):
        made_from.append([item for item in table.items() if probes.operator_of(item[0]) == name])
    found = hashlib.sha256(json.dumps(made_from).encode())
    cases, mixed = chosen_cases(name)
    for case in cases + mixed:
        found.update(spelled([case.id, departures(case), case.args]))
    return found.hexdigest()[:16]


if __name__ == "__main__":
    record = load() if sys.argv[1:] else {"operators": {}, "digests": {}}
    for name in sys.argv[1:] or checkable():
        record["operators"][name] = entry(name)
        record["digests"][name] = digest(name)
    parts = {part: dict(sorted(record[part].items())) for part in ("operators", "digests")}
    text = json.dumps({"versions": versions(), **parts}, indent=1, ensure_ascii=False)
    RECORD.write_text(text + "\n", encoding="utf-8")
