"""Calls written as text, run in any framework, with the result as text. The book quotes both."""

import functools
import math
import re
import warnings
from pathlib import Path

import numpy as np

from opatlas.core.arrays import leaves
from opatlas.core.dtypes import DTYPES
from opatlas.core.registry import OPERATORS
from opatlas.frameworks import BACKENDS

COLUMNS = {"Paddle": ("paddle", False), "Paddle static": ("paddle", True)}
COLUMNS |= {backend.title: (name, False) for name, backend in BACKENDS.items()}


def x(*shape, dtype="float32"):
    return np.arange(1, math.prod(shape) + 1).reshape(shape).astype(dtype)


NAMES = {"x": x, "tensor": np.array, "nan": math.nan, **DTYPES}


@functools.cache
def backend(column):
    name, compiled = COLUMNS[column]
    return BACKENDS[name](compiled=compiled)


def result(column, call):
    """What `call` gives in opatlas or in one of the COLUMNS: dtype and values, or "error"."""
    name, _, rest = call.partition("(")
    args = eval(f"({rest[:-1]},)", dict(NAMES))
    kernel = OPERATORS[name].function if column == "opatlas" else backend(column).kernel(name)
    try:
        with warnings.catch_warnings(action="ignore"):
            out = kernel(*args)
    except (NameError, ImportError):
        raise  # a mistake in the spelling, not the framework's answer
    except Exception:
        return "error"
    if isinstance(out, list):
        return str([np.asarray(part).tolist() for part in out])
    [out] = leaves(np.asarray(out))
    return (
        f"{out.dtype} {out.tolist() if 0 < out.size <= 4 > out.ndim else f'of shape {out.shape}'}"
    )


def listed_differences():
    """(call, column, result) for each cell of the tables of calls in book/differences.md."""
    page = (Path(__file__).parents[1] / "book" / "differences.md").read_text(encoding="utf-8")
    found = []
    for table in re.findall(r"^\| Call .*?\n\n", page, re.M | re.S):
        header, _, *rows = [line.strip("| ").split(" | ") for line in table.strip().splitlines()]
        for call, *results in rows:
            found += [(call.strip("`"), *pair) for pair in zip(header[1:], results, strict=True)]
    return found
