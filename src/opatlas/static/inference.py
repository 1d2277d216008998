"""Asking a shape rule about sizes that are not known yet.

An unknown size spreads through arithmetic, but `max(0, n - k)` and `len(range(n))` lose it. So the
rule is asked again with real sizes in its place, and a size that then changes is unknown too.
"""

import itertools
from collections.abc import Iterator
from typing import Any

from opatlas.core.int_array import IntArray
from opatlas.core.tensor import Step
from opatlas.static.variable import Variable
from opatlas.values.shapes import UNKNOWN, Spec

LARGE = 720_720  # every number up to 16 divides it, so few rules refuse it


def infer(step: Step) -> Spec | list[Spec]:
    args = [_declared(arg) for arg in step.args]
    declared = step.operator.result_spec(*args)
    specs = _listed(declared)
    for trial in _trials(args):
        try:
            tried = _listed(step.operator.infer(*trial))
        except Exception:
            continue  # no valid feed has these sizes
        specs = [_agreed(*pair) for pair in zip(specs, tried)] + specs[len(tried) :]
    return specs if isinstance(declared, list) else specs[0]


def _declared(arg: Any) -> Any:
    if isinstance(arg, Variable):
        return arg.spec
    return arg.declared() if isinstance(arg, IntArray) else arg


def _trials(args: list[Any]) -> Iterator[list[Any]]:
    """The arguments with their unknown sizes all tiny, all large, rising and falling."""
    count = sum(size is UNKNOWN for arg in args for size in _sizes_in(arg))
    if not count:
        return
    rising = [LARGE * k for k in range(1, count + 1)]
    for sizes in [[0], [1], [LARGE], rising, rising[::-1]]:
        yield _with_sizes(args, itertools.cycle(sizes))


def _sizes_in(arg: Any) -> Any:
    return arg.shape if isinstance(arg, Spec) else arg if type(arg) is tuple else ()


def _with_sizes(args: list[Any], sizes: Iterator[int]) -> list[Any]:
    trial = []
    for arg in args:
        known = tuple(next(sizes) if size is UNKNOWN else size for size in _sizes_in(arg))
        trial.append(Spec(known, arg.dtype) if isinstance(arg, Spec) else known or arg)
    return trial


def _agreed(spec: Spec, tried: Spec) -> Spec:
    if len(spec.shape) != len(tried.shape):
        return spec  # a rank cannot be unknown, so the run will refuse such a feed
    return Spec(
        tuple(m if m == n else UNKNOWN for m, n in zip(spec.shape, tried.shape)), spec.dtype
    )


def _listed(specs: Spec | list[Spec]) -> list[Spec]:
    return specs if isinstance(specs, list) else [specs]
