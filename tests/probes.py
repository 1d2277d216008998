"""Calls written as text, run in any framework, with the result as text. The book quotes both."""

import functools
import math
import re
import warnings
from pathlib import Path

import numpy as np

from opatlas.checks.kernel import reference
from opatlas.core.registry import OPERATORS
from opatlas.frameworks import BACKENDS
from opatlas.frameworks.spellings import SPELLINGS
from opatlas.values.dtypes import DTYPES, INEXACT
from opatlas.values.nesting import leaves

COLUMNS = {"Paddle": ("paddle", False), "Paddle static": ("paddle", True)}
COLUMNS |= {backend.title: (name, False) for name, backend in BACKENDS.items()}
GRADIENT = "gradient of "  # before a call, it asks for the gradient of the sum of the result
MAKE_IMAGES = ("fold", "pixel_shuffle", "pixel_unshuffle")  # their four axes are written out


def x(*shape, dtype="float32"):
    return np.arange(1, math.prod(shape) + 1).reshape(shape).astype(dtype)


NAMES = {"x": x, "tensor": np.array, "nan": math.nan, **DTYPES}


@functools.cache
def backend(column):
    name, compiled = COLUMNS[column]
    return BACKENDS[name](compiled=compiled)


def operator_of(call):
    return call.removeprefix(GRADIENT).partition("(")[0]


def result(column, call, spelling=None):
    """What `call` gives in opatlas or in one of the COLUMNS: dtype and values, or "error"."""
    name = operator_of(call)
    args = eval(f"({call.partition('(')[2][:-1]},)", dict(NAMES))
    if column == "opatlas":
        kernel, vjp = OPERATORS[name].function, functools.partial(_our_vjp, name)
    else:
        spelling = spelling or SPELLINGS[name][backend(column).name]
        vjp = functools.partial(backend(column).call, name, spelling)
        kernel = functools.partial(vjp, None)
    try:
        with warnings.catch_warnings(action="ignore"):
            out = kernel(*args)
            if call.startswith(GRADIENT):
                return _gradients(name, args, vjp(_ones_like(out), *args))
    except (NameError, ImportError, SyntaxError):
        raise  # a mistake in the spelling, not the framework's answer
    except Exception:
        return "error"
    if isinstance(out, list):
        return str([np.asarray(part).tolist() for part in out])
    [out] = leaves(np.asarray(out))
    is_short = 0 < out.size <= 12 and (out.ndim < 4 or name in MAKE_IMAGES)
    return f"{out.dtype} {out.tolist() if is_short else f'of shape {out.shape}'}"


def _ones_like(out):
    return [*map(_ones_like, out)] if isinstance(out, list) else np.ones_like(np.asarray(out))


def _our_vjp(name, g, *args):
    return reference.backward(OPERATORS[name], args, g)


def _gradients(name, args, gradients):
    named = zip(OPERATORS[name].parameters, args)
    names = [key for key, arg in named for array in leaves(arg) if array.dtype in INEXACT]
    return ", ".join(f"{key} {dx.tolist()}" for key, dx in zip(names, gradients, strict=True))


def listed_differences():
    """(call, column, result) for each cell of the tables of calls in book/differences.md."""
    page = (Path(__file__).parents[1] / "book" / "differences.md").read_text(encoding="utf-8")
    found = []
    for table in re.findall(r"^\| Call .*?\n\n", page, re.M | re.S):
        header, _, *rows = [line.strip("| ").split(" | ") for line in table.strip().splitlines()]
        for call, *results in rows:
            found += [(call.strip("`"), *pair) for pair in zip(header[1:], results, strict=True)]
    return found
