"""Calls written as text, run in any framework, with the result as text. The book quotes both."""

import functools
import math
import warnings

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
