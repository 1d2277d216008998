"""What a release promises, as plain data. At a release, run this file to write `surface.json`."""

import hashlib
import importlib
import inspect
import json
from pathlib import Path

import numpy as np

import opatlas as oa
from opatlas.checks.kernel.cases import listed_cases
from opatlas.core.registry import OPERATORS
from opatlas.frameworks import BACKENDS

PINNED = Path(__file__).with_name("surface.json")

EXPORTING = ["", ".static", ".checks.kernel", ".checks.gradient", ".frameworks"]
# The book shows these, though no `__all__` lists them.
DOCUMENTED = [
    "opatlas.cli.main",
    "opatlas.core.operator.Operator",
    "opatlas.core.samples.and_sized",
    "opatlas.core.samples.sample",
    "opatlas.core.shapes.Spec",
    "opatlas.core.tensor.as_tensor",
    "opatlas.exercises.check",
    "opatlas.explorer.Explorer",
    "opatlas.frameworks.recorded.load",
    "opatlas.ops.arguments.read_int",
    "opatlas.ops.copies.sizes",
    "opatlas.ops.origins.send_back",
    "opatlas.pictures.picture.Picture",
    "opatlas.routing.route.Route",
]
MEMBERS = {
    "opatlas.Tensor": [name for name in dir(oa.Tensor) if not name.startswith("_")],
    "opatlas.SelectedRows": [
        *["rows", "values", "height", "shape", "dtype"],
        *["merged", "to_dense", "numpy"],
    ],
    "opatlas.static.Executor": ["run"],
    "opatlas.checks.kernel.OpReport": ["status", "groups", "to_dict"],
    "opatlas.checks.kernel.Failure": ["snippet"],
    "opatlas.core.operator.Operator": ["entry", "parameters"],
    "opatlas.pictures.picture.Picture": ["save", "with_values"],
    "opatlas.routing.route.Route": ["sources"],
}


def paths():
    modules = [importlib.import_module(f"opatlas{name}") for name in EXPORTING]
    exported = [f"{module.__name__}.{name}" for module in modules for name in module.__all__]
    members = [f"{owner}:{name}" for owner, names in MEMBERS.items() for name in names]
    return sorted(exported + DOCUMENTED + members)


def find(path):
    path, _, member = path.partition(":")
    module, _, name = path.rpartition(".")
    found = getattr(importlib.import_module(module), name)
    return getattr(found, member) if member else found


def signature(value):
    """Each parameter as its name, its kind and its default, if that is a plain value."""
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return []
    found = []
    for p in inspect.signature(value).parameters.values():
        is_plain = isinstance(p.default, bool | int | float | str | None)
        default = "" if p.default is p.empty else f" = {p.default!r}" if is_plain else " = ..."
        found.append(f"{p.name} {p.kind.name.lower()}{default}")
    return found


def spelled(value):
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{value.strides}".encode() + value.tobytes()
    if isinstance(value, list | tuple):
        return type(value).__name__.encode() + b"(%b)" % b",".join(map(spelled, value))
    return repr(value).encode()


def cases_digest(name):
    """How many listed cases there are by default, and a hash of their ids and arguments."""
    cases = listed_cases(OPERATORS[name], None, OPERATORS[name].has_gradient)
    digest = hashlib.sha256()
    for case in sorted(cases, key=lambda case: case.id):
        args = list(case.arguments())
        if case.gradient and case.variant == "hard":  # its last bit may depend on the processor
            args[0] = np.concatenate(args[0], axis=None) if type(args[0]) is list else args[0]
            args[0] = args[0].astype(np.complex64)
        digest.update(case.id.encode() + spelled(args))
    return f"{len(cases)} {digest.hexdigest()[:16]}"


if __name__ == "__main__":
    surface = {
        "signatures": {path: signature(find(path)) for path in paths()},
        "cases": {name: cases_digest(name) for name in sorted(BACKENDS["numpy"].spellings)},
    }
    parts = [
        f'"{part}": {{\n' + ",\n".join(f'  "{k}": {json.dumps(v)}' for k, v in rows.items()) + "\n}"
        for part, rows in surface.items()
    ]
    PINNED.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")
