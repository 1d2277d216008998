"""The entry points, and the order in which the stages run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from opatlas.checks.gradient import diagnose, ladder
from opatlas.checks.gradient.confirm import confirm
from opatlas.checks.gradient.locate import locate
from opatlas.checks.gradient.pairs import Arrays, Automatic, Call, HandWritten, automatic
from opatlas.checks.gradient.problem import EPS, EPS64, Problem
from opatlas.checks.gradient.report import GradReport, Verdict
from opatlas.checks.gradient.screen import screen
from opatlas.frameworks.libraries import LIBRARIES, owner_of
from opatlas.frameworks.marked import Marked
from opatlas.values.arrays import read_array, view_array
from opatlas.values.dtypes import FLOAT64
from opatlas.values.messages import brief, describe
from opatlas.values.shapes import require_within_limits

MAX_ORDER = 8  # each order costs several times the last


def check_grad(
    f: Callable, *inputs: Any, vjp: Callable | None = None, order: int = 1, seed: int = 0
) -> GradReport:
    """Compare the gradient of ``f(*inputs)`` with finite differences, and name a wrong entry.

    With ``vjp``, both functions get NumPy arrays, and ``vjp(g, *inputs)`` returns the gradient of
    each floating-point array argument. Without it, the gradient is that of the inputs' own
    library: PyTorch, JAX, Paddle, or opatlas for its tensors and for plain arrays. Then
    ``order=k`` checks every order up to k. The report is truthy only if it is a pass.

    >>> x = np.array([1.0, 2.0, 3.0])
    >>> oa.check_grad(np.square, x, vjp=lambda g, x: 2 * g * np.minimum(x, 2))
    Fail at order 1: A derivative is wrong.
      argument 0, index (2,)
      output   0, index (2,)
      expected 6
      got      4
    """
    return _check("check_grad", f, inputs, vjp, order, seed)


def assert_grad(
    f: Callable, *inputs: Any, vjp: Callable | None = None, order: int = 1, seed: int = 0
) -> GradReport:
    """:func:`check_grad` for a test suite: raise AssertionError unless the verdict is a pass.

    >>> oa.assert_grad(lambda x: oa.tile(x, [2]) ** 3, np.array([1.0, 2.0]), order=3).status
    'pass'
    """
    __tracebackhide__ = True  # pytest then points at the caller
    if not (report := _check("assert_grad", f, inputs, vjp, order, seed)):
        raise AssertionError(report)
    return report


def _check(
    caller: str, f: Callable, inputs: tuple[Any, ...], vjp: Callable | None, order: int, seed: int
) -> GradReport:
    _require_valid(caller, f, vjp, order, seed)
    pair, xs = _read_inputs(caller, f, inputs, vjp)
    bits, resolution = np.random.SFC64(seed), 0.0
    count = len(inputs)
    with np.errstate(all="ignore"):  # a step may well leave the domain of f
        for k in range(1, order + 1):
            problem = Problem(pair, xs, bits)
            try:
                resolution = max(resolution, _run_stages(problem))
            except Verdict as verdict:
                return _at_order(verdict.report, k, len(inputs))
            if k < order and isinstance(pair, Automatic):
                gs = problem.outputs.split(problem.probe(problem.outputs.size))
                pair, xs = pair.next_order([*range(count, count + len(gs))]), xs + gs
                count += len(gs)
    if resolution:
        resolution = float(f"{1.5 * max(resolution, ladder.NEGLIGIBLE):.0e}")  # rounded up
    checked = [position for position in pair.positions if position < len(inputs)]
    which = f"argument{'s' * (len(checked) > 1)} {', '.join(map(str, checked))}"
    by = "" if len(inputs) == 1 else f" This covers {which}."
    seen = f"An error of about {resolution:.0e} in any one derivative would have been seen."
    message = seen if resolution else "The input or the output is empty, and the shapes are right."
    return GradReport("pass", message + by, order, resolution=resolution)


def _run_stages(problem: Problem) -> float:
    """The resolution of a pass. Any other verdict is raised."""
    narrow = problem.inputs.eps > EPS64
    if narrow:
        problem.start()
    screened = None
    with suppress(Exception):  # whatever went wrong, the later stages will say it better
        screened = screen(problem)
    if isinstance(screened, float):
        return screened
    if not narrow:
        problem.start()
    if not problem.x.size or not problem.y.size:
        return _check_empty(problem)
    diagnose.require_repeatable(problem)
    if screened:
        confirm(problem, *locate(problem, screened))
    findings = ladder.climb(problem)
    left = ladder.unsettled(problem, findings)
    if left.size or findings.acquitted:
        diagnose.require_repeatable(problem, tries=4)
        diagnose.require_linear_backward(problem)
    diagnose.require_finite_outputs(problem)
    if left.size:
        why = (
            "There is a disagreement, but no one derivative is wrong beyond doubt,"
            if findings.doubted[left[0]]
            else "No step gave a steady slope"
        )
        more = f" and {left.size - 1} more" if left.size > 1 else ""
        raise Verdict(
            "inconclusive",
            f"{why} for the output element below{more}. "
            "The input may be on a kink, a tie or a jump, or rounding may swamp the slope. Try "
            f"a slightly different input{', fewer elements, or float64' if narrow else ''}.",
            **problem.place(j=int(left[0])),
        )
    return ladder.resolution(problem, findings)


def _check_empty(problem: Problem) -> float:
    gradient = problem.vjp(problem.probe(problem.y.size))
    for i in map(int, np.flatnonzero(gradient)[:1]):
        message = "The output is empty, so the gradient must be zero."
        raise Verdict("fail", message, expected=0.0, got=float(gradient[i]), **problem.place(i))
    return 0.0


def _at_order(report: GradReport, order: int, count: int) -> GradReport:
    message = report.message
    if order > 1:
        if report.got == 0:
            message += " The backward may be detached from the graph."
        if report.output is not None:
            message += f" The outputs here are the gradients of order {order - 1}."
        if report.argument is not None and report.argument >= count:
            message += f" Argument {report.argument} is a cotangent."
    return replace(report, order=order, message=message)


def _require_valid(caller: str, f: Any, vjp: Any, order: Any, seed: Any) -> None:
    if not callable(f):
        raise TypeError(f"{caller}: f must be a function, got {describe(f)}")
    if vjp is not None and not callable(vjp):
        raise TypeError(f"{caller}: vjp must be a function or None, got {describe(vjp)}")
    for name, value, least in (("order", order, 1), ("seed", seed, 0)):
        if isinstance(value, bool | np.timedelta64) or not isinstance(value, int | np.integer):
            raise TypeError(f"{caller}: {name} must be an integer, got {describe(value)}")
        if value < least:
            raise ValueError(f"{caller}: {name} must be at least {least}, got {brief(value)}")
    if order > MAX_ORDER:
        raise ValueError(f"{caller}: order is above the limit of {MAX_ORDER}, got {brief(order)}")
    if vjp is not None and order > 1:
        raise ValueError(
            f"{caller}: order must be 1 with a vjp, got {order}. A NumPy vjp has no backward of "
            "its own; to check one that you wrote, pass the vjp as f and that backward as vjp"
        )


def _read_inputs(
    caller: str, f: Callable, inputs: tuple[Any, ...], vjp: Callable | None
) -> tuple[HandWritten | Automatic, Arrays]:
    """Decide which arguments are differentiated, and by whom."""
    owners = {k: owner for k, value in enumerate(inputs) if (owner := owner_of(value))}
    arrays = {k: view_array(inputs[k], f"{caller}: argument {k}") for k in owners}
    floats = {k: x for k, x in arrays.items() if _is_float(x, f"{caller}: argument {k}")}
    if not floats:  # with no array to differentiate, Python's floats and lists of them will do
        for k, value in enumerate(inputs):
            if isinstance(value, float | complex | list | np.generic):
                with suppress(TypeError, ValueError):
                    read_array(value, "")  # NumPy would not come back from a list that holds itself
                    arrays[k], owners[k] = np.array(value), "numpy"
        floats = {k: x for k, x in arrays.items() if _is_float(x, f"{caller}: argument {k}")}
    if not floats:
        got = ", ".join(map(describe, inputs[:4])) or "none"
        raise TypeError(f"{caller}: inputs must include a floating-point array, got {got}")
    if vjp is not None:
        plain = tuple(
            arrays[k] if owners.get(k, "numpy") != "numpy" else x for k, x in enumerate(inputs)
        )
        return HandWritten(f, vjp, Call(caller, plain, list(floats))), list(floats.values())

    if isinstance(f, Marked) and f.adapter.has_gradients:
        return automatic(f, f.adapter, Call(caller, inputs, list(floats))), list(floats.values())
    names = sorted({owners[k] for k in floats} - {"numpy"}) or ["opatlas"]
    if len(names) > 1:
        raise TypeError(f"{caller}: inputs must come from one library, got {' and '.join(names)}")
    positions = [k for k in floats if names[0] in ("opatlas", owners[k])]
    library = LIBRARIES[names[0]](None, like=inputs[positions[0]])
    # If some ask for a gradient, the rest are meant as constants.
    if any(library.is_tracked(inputs[k]) for k in positions):
        positions = [k for k in positions if owners[k] == "numpy" or library.is_tracked(inputs[k])]
    return automatic(f, library, Call(caller, inputs, positions)), [floats[k] for k in positions]


def _is_float(array: np.ndarray, name: str) -> bool:
    if array.dtype in EPS:
        require_within_limits(array.shape, FLOAT64, name)
        return True
    if array.dtype.kind in "fc":
        raise TypeError(
            f"{name} must be float64, float32, float16 or bfloat16, got "
            f"{array.dtype}. To check a complex function, pass the real and imaginary parts apart"
        )
    return False
