"""Digests of the kernel check's listed cases. At a release, run this file to store them."""

import hashlib
import json
from pathlib import Path

import numpy as np

import opatlas as oa
from opatlas.checks.kernel.cases import listed_cases
from opatlas.core.registry import OPERATORS
from opatlas.frameworks import BACKENDS

HERE = Path(__file__).parent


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
    folder = HERE / oa.__version__
    folder.mkdir(exist_ok=True)
    digests = {name: cases_digest(name) for name in sorted(BACKENDS["numpy"].spellings)}
    (folder / "case_ids.json").write_text(json.dumps(digests, indent=1) + "\n", encoding="utf-8")
