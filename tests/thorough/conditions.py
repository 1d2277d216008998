"""Conditions under which a kernel may take another path, read from nothing but its arguments."""

import math

import numpy as np

from opatlas.values.nesting import leaves

LAYOUTS = {
    "column-major": lambda a: a.flags.f_contiguous and not a.flags.c_contiguous,
    "not contiguous": lambda a: not a.flags.c_contiguous,
    "strided": lambda a: a.shape[-1] > 1 and a.strides[-1] == 2 * a.itemsize,
    "reversed": lambda a: any(n > 1 and step < 0 for n, step in zip(a.shape, a.strides)),
    "stride 0": lambda a: any(n > 1 and step == 0 for n, step in zip(a.shape, a.strides)),
    "offset": lambda a: a.flags.c_contiguous and a.ctypes.data != a.base.ctypes.data,
}


def conditions(operator, args, is_vjp=False):
    """The names of those that hold. The first argument of a vjp is the cotangent."""
    named = dict(zip(["g"] * is_vjp + operator.parameters, args))
    arrays = {name: leaves(arg)[0] for name, arg in named.items() if leaves(arg)}
    given = [a for name, a in arrays.items() if name != "g"]
    shape = ([a for a in given if a.dtype.kind == "f"] or given or [operator.function(*args)])[
        0
    ].shape
    found = of_shape(shape) | of_axes(named.get("axis", named.get("axes")), len(shape))
    for name, arg in named.items():
        found |= of_array(name, arrays[name]) if name in arrays else of_setting(name, arg)
    return frozenset(name for name, holds in found.items() if holds)


def of_shape(shape):
    *_, rows, last = (1, 1, *shape)
    return {
        f"rank {len(shape)}": True,
        "tiny": math.prod(shape) <= 128,
        "an axis of 8": max(shape, default=0) >= 8,
        "rows in whole blocks": last % 8 == 0,
        "rows with a tail": last > 8 and last % 8,
        "a batch of blocks": min(rows, last) >= 32 and math.prod(shape) > rows * last,
        "a batch of long rows": last >= 2048 and math.prod(shape) > last,
        "rows past 8,192": last > 8192,
        "past 65,536 elements": math.prod(shape) > 65536,
    }


def of_axes(axes, rank):
    axes = [axes] if type(axes) is int else [*(axes or ())]
    return {
        "the first axis": {0, -rank} & {*axes},
        "the last axis": {rank - 1, -1} & {*axes},
        "a middle axis": any(0 < axis % rank < rank - 1 for axis in axes if rank),
        "a negative axis": any(axis < 0 for axis in axes),
        "several axes": len(axes) > 1,
        "a repeated axis": len({*axes}) < len(axes),
    }


def of_array(name, array):
    found = {f"{name} {word}": array.size > 1 and holds(array) for word, holds in LAYOUTS.items()}
    if array.dtype.kind == "f":
        return found | {f"{name} holds hard values": not np.array_equal(array * 32 % 1, array * 0)}
    return found | {
        f"{name} in {array.dtype}": True,
        f"thousands of {name}": array.size > 2000,
        f"negative {name}": (array < 0).any(),
    }


def of_setting(name, value):
    if value is None or isinstance(value, str | bool):
        return {f"{name}={value}": True}
    numbers = [n for n in np.ravel(np.array(value, object)) if isinstance(n, int | float)]
    return {
        f"{name} far out": any(2**31 <= abs(n) < math.inf for n in numbers),
        f"{name} not finite": not all(map(math.isfinite, numbers)),
        f"{name} below zero": name not in ("axis", "axes") and any(n < 0 for n in numbers),
    }
