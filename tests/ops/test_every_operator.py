"""Tests that read the operator records, so that a new operator gets them by being declared."""

import gc

import numpy as np
import pytest

import opatlas as oa
import opatlas.cases
from inner import INNER
from loops import assert_same
from opatlas.core.operator import Primitive
from opatlas.core.registry import OPERATORS
from opatlas.values.dtypes import BOOL, DTYPES, FLOAT32, INEXACT, INT64
from rare import calls_of

EVERY = [*OPERATORS.values(), *INNER.values()]
# While tests are collected, the only primitives are the package's own.
DECLARED = {found for found in gc.get_objects() if issubclass(type(found), Primitive)}


def for_each(operators):
    return pytest.mark.parametrize("operator", operators, ids=lambda operator: operator.name)


every_operator = for_each(EVERY)


def cases_of(operator, dtype):
    """A tensor of integers has no mean, and a mask has no negative."""
    dtype = FLOAT32 if operator.name == "mean" and dtype not in INEXACT else dtype
    dtype = INT64 if operator.name == "negative" and dtype == BOOL else dtype
    return calls_of(operator, dtype)


def call(operator, case, wrap):
    """Call with each array wrapped. Gives the outputs, and the inputs that carry a gradient."""
    inputs = []

    def convert(arg):
        if isinstance(arg, list):
            return [convert(entry) for entry in arg]
        if not isinstance(arg, np.ndarray):
            return arg
        tensor = wrap(arg)
        if arg.dtype in INEXACT:
            tensor.stop_gradient = False
            inputs.append(tensor)
        return tensor

    result = operator.function(*map(convert, case))
    return result if isinstance(result, list) else [result], inputs


def with_gradients(outputs, inputs, differentiate):
    """The outputs, then three orders of gradient of a function that is not linear in them."""
    results, latest = list(outputs), [out for out in outputs if not out.stop_gradient]
    for _ in range(3 if latest else 0):
        latest = differentiate([oa.sin(out) for out in latest], inputs)
        results += latest
    return results


def is_sized_by_values(name, case):
    return (
        name in ("split_ids", "shard_positions", "unique", "masked_select", "nonzero", "pick")
        or (name == "repeat_interleave" and isinstance(case[1], np.ndarray))
        or (name == "one_hot" and case[1] == -1)
    )


def deciding_axes(name, case, array):
    """Those whose sizes decide a result's rank, or how many results there are."""
    if name in ("gather_nd", "scatter_nd_add") and array is case[1]:
        return [-1]
    if name == "squeeze":
        return [k for k, n in enumerate(array.shape) if (n == 1) != (k in (case[1] or ()))]
    return [case[1]] if name in ("unstack", "unbind") else []


def in_a_program(operator, case, unknown):
    """The variables of the outputs and their gradients, and what a run gives for them."""
    feed = {}

    def placeholder(array):
        feed[name := f"x{len(feed)}"] = array
        known = deciding_axes(operator.name, case, array) if unknown else range(array.ndim)
        shape = [n if {k, k - array.ndim} & {*known} else -1 for k, n in enumerate(array.shape)]
        return oa.static.data(name, shape, array.dtype)

    with oa.static.program_guard(oa.static.Program()) as program:
        fetch = with_gradients(*call(operator, case, placeholder), oa.static.gradients)
    return fetch, oa.static.Executor().run(program, feed, fetch)


OTHERS = [pytest.param(d, marks=pytest.mark.slow) for d in ("float16", "bfloat16", "complex64")]


@pytest.mark.parametrize("dtype", ["float64", "int32", *OTHERS])
@every_operator
def test_static_agrees_with_eager(operator, dtype):
    cases = cases_of(operator, DTYPES[dtype])
    assert cases
    for case in cases:
        eager = with_gradients(
            *call(operator, case, oa.to_tensor), lambda y, x: oa.grad(y, x, create_graph=True)
        )
        for unknown in (False, True):
            fetch, results = in_a_program(operator, case, unknown)
            for variable, got, expected in zip(fetch, results, eager, strict=True):
                assert_same(got, expected)
                assert variable.dtype == got.dtype
                sizes = zip(variable.shape, got.shape, strict=True)
                assert all(n in (-1, size) for n, size in sizes)
            if not unknown and not is_sized_by_values(operator.name, case):
                assert fetch[0].shape == results[0].shape


def nudged(operator, case, directions, step):
    """The outputs, once each input that carries a gradient has moved along its direction."""
    rest = iter(directions)

    def wrap(array):
        return oa.to_tensor(array + step * next(rest) if array.dtype in INEXACT else array)

    return [out.numpy() for out in call(operator, case, wrap)[0]]


def random_like(rng, x):
    real, imaginary = rng.normal(size=(2, *x.shape))
    return np.asarray(real + 1j * imaginary if x.dtype.kind == "c" else real)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@for_each([operator for operator in EVERY if operator.has_gradient])
def test_gradient_agrees_with_central_differences(operator, dtype):
    rng, largest = np.random.default_rng(0), 0
    for case in calls_of(operator, DTYPES[dtype]):
        outputs, inputs = call(operator, case, oa.to_tensor)
        gs, directions = ([random_like(rng, t) for t in side] for side in (outputs, inputs))
        ahead, behind = (nudged(operator, case, directions, step) for step in (1e-6, -1e-6))
        # Each result alone, so that the others go unused; then all of them together.
        for used in [[k] for k in range(len(outputs))] + [range(len(outputs))]:
            expected = sum(np.vdot(gs[k], ahead[k] - behind[k]).real for k in used) / 2e-6
            gradients = oa.grad([outputs[k] for k in used], inputs, [gs[k] for k in used])
            assert [d.spec for d in gradients] == [x.spec for x in inputs]
            got = sum(np.vdot(dx.numpy(), d).real for dx, d in zip(gradients, directions))
            assert got == pytest.approx(expected, rel=1e-6, abs=1e-7)
            largest = max(largest, abs(expected))
    assert largest > 0.01, "no case has a gradient that a rule could get wrong"


@for_each([op for op in EVERY if not op.has_gradient and op.name != "detach"])
def test_an_operator_without_a_gradient_has_no_slope(operator):
    rng = np.random.default_rng(0)
    for case in calls_of(operator, DTYPES["float64"]):
        outputs, inputs = call(operator, case, oa.to_tensor)
        moved = nudged(operator, case, [random_like(rng, x) for x in inputs], 1e-6)
        for out, after in zip(outputs, moved, strict=True):
            assert out.stop_gradient
            assert_same(out, after)


def test_every_shape_rule_tells_the_truth(monkeypatch):
    compute, seen = Primitive.compute, set()

    def watched(self, *args):
        results = compute(self, *args)
        specs = self.infer(*args)
        pairs = zip(specs, results, strict=True) if isinstance(specs, list) else [(specs, results)]
        for spec, result in pairs:
            assert result.dtype == spec.dtype, self
            assert not any(m != n for m, n in zip(spec.shape, result.shape, strict=True)), self
        seen.add(self)
        return results

    monkeypatch.setattr(Primitive, "compute", watched)
    for operator in EVERY:
        for dtype in DTYPES.values():
            for case in cases_of(operator, dtype):
                call(operator, case, oa.to_tensor)
    assert len(DECLARED) > 60 and seen == DECLARED, "give the others cases, in tests/inner.py"


@pytest.mark.parametrize(
    ("operator", "error", "case"),
    [(op, error, case) for op in EVERY for error, case in op.rejected],
    ids=lambda value: getattr(value, "name", ""),
)
def test_rejected_cases_name_the_operator(operator, error, case):
    with pytest.raises(error, match=f"^{operator.name}: "):
        call(operator, case, oa.to_tensor)
