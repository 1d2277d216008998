"""Tests that read the operator records, so that a new operator gets them by being declared."""

import numpy as np
import pytest

import opatlas as oa
from loops import assert_same
from opatlas.core.dtypes import DTYPES, INEXACT
from opatlas.core.registry import OPERATORS

every_operator = pytest.mark.parametrize("operator", OPERATORS.values(), ids=list(OPERATORS))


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
        name in ("split_ids", "shard_positions", "unique")
        or (name == "repeat_interleave" and isinstance(case[1], np.ndarray))
        or (name == "one_hot" and case[1] == -1)
    )


@pytest.mark.parametrize("unknown", [False, True], ids=["known", "unknown"])
@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16", "complex64", "int32"])
@every_operator
def test_static_agrees_with_eager(operator, dtype, unknown):
    cases = list(operator.cases(DTYPES[dtype]))
    assert cases
    for case in cases:
        eager = with_gradients(
            *call(operator, case, oa.to_tensor), lambda y, x: oa.grad(y, x, create_graph=True)
        )
        feed = {}

        def placeholder(array, feed=feed):
            name = f"x{len(feed)}"
            feed[name] = array
            shape = [-1] * array.ndim if unknown else [*array.shape]
            if operator.name == "gather_nd" and name == "x1":  # this size decides the result's rank
                shape[-1] = array.shape[-1]
            return oa.static.data(name, shape, array.dtype)

        with oa.static.program_guard(oa.static.Program()) as program:
            fetch = with_gradients(*call(operator, case, placeholder), oa.static.gradients)
        results = oa.static.Executor().run(program, feed, fetch)
        for variable, got, expected in zip(fetch, results, eager, strict=True):
            assert_same(got, expected)
            assert variable.dtype == got.dtype
            assert all(n in (-1, size) for n, size in zip(variable.shape, got.shape, strict=True))
        if not unknown and not is_sized_by_values(operator.name, case):
            assert fetch[0].shape == results[0].shape


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@every_operator
def test_gradient_agrees_with_central_differences(operator, dtype):
    rng = np.random.default_rng(0)

    def random_like(x):
        real, imaginary = rng.normal(size=(2, *x.shape))
        return np.asarray(real + 1j * imaginary if x.dtype.kind == "c" else real)

    for case in operator.cases(DTYPES[dtype]):
        (out, *_), inputs = call(operator, case, oa.to_tensor)
        if out.stop_gradient:
            assert operator.gradient is None or out.dtype not in INEXACT
            continue
        g, directions = random_like(out), [random_like(x) for x in inputs]

        def moved(step, case=case, directions=directions):
            rest = iter(directions)

            def wrap(array):
                return oa.to_tensor(array + step * next(rest) if array.dtype in INEXACT else array)

            return call(operator, case, wrap)[0][0].numpy()

        expected = np.vdot(g, moved(1e-6) - moved(-1e-6)).real / 2e-6
        gradients = oa.grad(out, inputs, g)
        assert [(d.shape, d.dtype) for d in gradients] == [(x.shape, x.dtype) for x in inputs]
        got = sum(np.vdot(dx.numpy(), d).real for dx, d in zip(gradients, directions))
        assert got == pytest.approx(expected, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=str)
@every_operator
def test_the_shape_rule_tells_the_truth(operator, dtype, monkeypatch):
    forward, seen = operator.forward, []

    def watched(*args):
        seen.append((operator.infer(*args), forward(*args)))
        return seen[-1][1]

    monkeypatch.setattr(operator, "forward", watched)
    for case in operator.cases(dtype):
        call(operator, case, oa.to_tensor)
    assert seen or operator.name in ("conjugate", "same_shape")  # these may have nothing to do
    for specs, results in seen:
        pairs = zip(specs, results, strict=True) if isinstance(specs, list) else [(specs, results)]
        for spec, result in pairs:
            assert result.dtype == spec.dtype
            assert not any(m != n for m, n in zip(spec.shape, result.shape, strict=True))


@pytest.mark.parametrize(
    ("operator", "error", "case"),
    [(op, error, case) for op in OPERATORS.values() for error, case in op.rejected],
    ids=lambda value: getattr(value, "name", ""),
)
def test_rejected_cases_name_the_operator(operator, error, case):
    with pytest.raises(error, match=f"^{operator.name}: "):
        call(operator, case, oa.to_tensor)
