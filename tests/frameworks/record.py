"""Run the frameworks and write src/opatlas/frameworks/recorded.json. Use `make record`."""

import json
import re
from importlib.metadata import version

import probes
from opatlas.checks.kernel.attempt import attempt
from opatlas.checks.kernel.cases import LAYOUTS, checkable, make_cases, read_dtypes
from opatlas.checks.kernel.check import feature, run
from opatlas.frameworks import BACKENDS
from opatlas.frameworks.recorded import RECORD

PACKAGES = {"paddle": "paddlepaddle", "onnx": "onnxruntime"}
DTYPES = read_dtypes("bool,uint8,int32,int64,float16,bfloat16,float32,float64,complex64", "DTYPES")

# Calls on which the frameworks may part ways; the record keeps those on which they do. None may
# crash a framework, or turn a float that is out of range into an integer, which varies by CPU.
CALLS = [
    "tile(x(2), 2)",
    "tile(x(2), (2.0,))",
    "tile(x(2), (True,))",
    "tile(x(0), (-1,))",
    "tile(x(2), (1, 1, 1, 1, 1, 1, 1, 2))",
    "eye(1, 2, None)",
    "eye(1, 2, bool)",
    "eye(True, 2, float32)",
    "eye(2.5, 2, float32)",
    "full((1,), 1, None)",
    "full((1,), 1.5, None)",
    "full((1,), 300, uint8)",
    "full((1,), 2**53 + 1, int64)",
    "full((1,), 1e40, float32)",
    "full((2,), x(2), float32)",
    "full_like(x(1), 300, uint8)",
    "full_like(x(1), 2**53 + 1, int64)",
    "full_like(x(1), 0.1, float64)",
    "full_like(x(1, dtype=int64), 2.5, None)",
    "ones((2,), None)",
    "ones(2, float32)",
    "ones((1,) * 10, float32)",
    "ones_like(x(2, dtype=int32), None)",
    "zeros((2,), None)",
    "zeros(2, float32)",
    "zeros_like(x(2, dtype=int32), None)",
    "reshape(x(2, 3), (0, -1))",
    "reshape(x(2, 0), (0, -1))",
    "reshape(x(2, 3), (-2, 3))",
    "expand(x(1, 3), (2, -1))",
    "expand(x(2, 3), (1, 3))",
    "expand(x(1, 3), (-2, 3))",
    "split_ids(tensor([-1, 4]), 3)",
    "split_ids(tensor([1.5, 4.0]), 2)",
    "merge_ids(tensor([1, 0]), [x(1), x(1, dtype=float64)])",
]


def spellings(name):
    return {b.title: b.spellings[name] for b in BACKENDS.values() if name in b.spellings}


def versions():
    packages = {b.title: PACKAGES.get(name, name) for name, b in BACKENDS.items()}
    return {title: version(package).partition("+")[0] for title, package in packages.items()}


def columns(name):
    return [c for c, (backend, _) in probes.COLUMNS.items() if name in BACKENDS[backend].spellings]


def disagreements(name):
    found = {}
    for call in CALLS:
        if call.startswith(f"{name}("):
            asked = ["opatlas", *columns(name)]
            # ONNX has no default dtype, and it is NumPy that converts a bool or a fill for it.
            if "None" in call or "True" in call or name.startswith("full"):
                asked.remove("ONNX Runtime")
            results = {column: probes.result(column, call) for column in asked}
            if len(set(results.values())) > 1:
                found[call] = results
    return found


def support(name, column):
    """The verdict for each dtype and gradient, and the smallest case of each kind of fault."""
    backend, operator = probes.backend(column), checkable()[name]
    kernel, vjp = backend.kernel(name), backend.vjp(name)
    cases = make_cases(operator, DTYPES, gradients=vjp is not None)
    cases = [case for case in cases if not (case.gradient and case.dtype.kind == "c")]
    if column not in ("NumPy", "PyTorch"):  # the others copy an input, so never see its layout
        cases = [case for case in cases if case.variant not in LAYOUTS]
    if column in ("JAX", "Paddle static"):  # each shape is compiled, so the dtypes share them out
        cases = [c for c in cases if c.size <= 6 or DTYPES[c.size % len(DTYPES)] == c.dtype]
    if column == "JAX":  # the slowest to compile by far
        cases = [case for case in cases if case.size <= 64 or case.size % 4 == 0]
    report = run(operator, cases, lambda case: attempt(case, kernel, vjp))
    verdicts = {feature(case): "right" for case in report.passed}
    verdicts |= dict.fromkeys(report.unsupported, "unsupported")
    verdicts |= {feature(failure.case): "wrong" for failure in report.failures}
    faults = [re.sub(r" \(at /.*?\)", "", " ".join(group[0].lines())) for group in report.groups]
    by_verdict = {
        verdict: ", ".join(sorted(f for f in verdicts if verdicts[f] == verdict))
        for verdict in sorted(set(verdicts.values()))
    }
    return by_verdict, faults


def entry(name):
    found = {column: support(name, column) for column in columns(name)}
    return {
        "spellings": spellings(name),
        "calls": disagreements(name),
        "support": {column: verdicts for column, (verdicts, _) in found.items()},
        "faults": {column: faults for column, (_, faults) in found.items() if faults},
    }


if __name__ == "__main__":
    record = {"versions": versions(), "operators": {name: entry(name) for name in checkable()}}
    RECORD.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
