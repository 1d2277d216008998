"""Operators declared from outside, as a contributor or a reader would write them."""

import inspect
from typing import Annotated, ClassVar

import numpy as np
import pytest

import opatlas as oa
from loops import assert_same
from opatlas.cases.base import Cases, x
from opatlas.core.operator import Operator
from opatlas.core.registry import OPERATORS
from opatlas.declare import Alias, Axis, Data, Int, Mask, Parts, Updates, composite, operator
from opatlas.ops.origins import send_back
from opatlas.static import Executor, Program, data, gradients, program_guard
from opatlas.values.shapes import Spec, same_spec


@pytest.fixture(autouse=True)
def _leave_the_atlas_as_it_was():
    from opatlas.cases import CASES

    ours = set(OPERATORS)
    yield
    for name in set(OPERATORS) - ours:
        del OPERATORS[name]
        CASES.pop(name, None)


@pytest.fixture
def to_space():
    @composite
    def to_space(x: Data, r: Annotated[Int, Alias("upscale_factor")]):
        n, c, h, w = x.sizes
        blocks = oa.reshape(x, [n, c // r**2, r, r, h, w])
        return oa.reshape(blocks.transpose([0, 1, 4, 2, 5, 3]), [n, c // r**2, h * r, w * r])

    return to_space


def shuffled_by_loop(x, r):
    n, c, h, w = x.shape
    out = np.empty((n, c // r**2, h * r, w * r), x.dtype)
    for b, k, i, j in np.ndindex(out.shape):
        out[b, k, i, j] = x[b, k * r * r + i % r * r + j % r, i // r, j // r]
    return out


def test_a_composite_needs_no_rules(to_space):
    images = x(2, 8, 3, 2)
    assert_same(to_space(images, upscale_factor=2), shuffled_by_loop(images, 2))
    assert oa.check_grad(lambda x: oa.sin(to_space(x, 2)), x(1, 4, 1, 2), order=3)
    route = oa.route(to_space, images.astype(int).tolist(), 2)
    assert route.sources((1, 1, 3, 2)) == [(0, (1, 6, 1, 1))]


@pytest.mark.parametrize("shape", [[-1, 8, -1, 2], [-1] * 4, [2, 8, 3, 2]], ids=str)
def test_a_composite_joins_a_program_with_unknown_sizes(to_space, shape):
    with program_guard(Program()) as program:
        variable = data("x", shape, "float64")
        variable.stop_gradient = False
        out = to_space(variable, 2)
        [back] = gradients(out * out / 2, variable)
    assert out.shape == tuple(-1 if m == -1 else n for m, n in zip(shape, (2, 2, 6, 4)))
    images = x(2, 8, 3, 2)
    got, gradient = Executor().run(program, {"x": images}, [out, back])
    assert_same(got, shuffled_by_loop(images, 2))
    assert_same(gradient, images)


def test_an_error_at_the_run_names_the_composite(to_space):
    with program_guard(Program()) as program:
        out = to_space(data("x", [1, -1, 1, 1], "float64"), 2)
    with pytest.raises(ValueError, match=r"^to_space: a step .*: reshape: .*reads 'x'"):
        Executor().run(program, {"x": x(1, 6, 1, 1)}, out)


def test_a_mask_before_the_data_has_no_say_in_dtype_or_rank():
    @composite
    def pick(mask: Mask, x: Data, y: Updates, axis: Axis):
        return oa.flip(x * mask + y * (mask == 0), axis)

    assert pick([True, False], [[1.5, 2.5]], [3.5, 4.5], axis=1).tolist() == [[4.5, 1.5]]


def test_a_composite_gets_a_kernel_check_from_its_cases(to_space):
    class ToSpace(Cases, of=to_space):
        def valid(self, x):
            yield x(1, 8, 2, 3), 2

    def vjp(g, x, r):
        places = shuffled_by_loop(np.arange(x.size).reshape(x.shape), r)
        return g.ravel()[places.ravel().argsort()].reshape(x.shape)

    assert oa.check_op("to_space", shuffled_by_loop, vjp)
    assert not oa.check_op("to_space", shuffled_by_loop, lambda g, x, r: g.reshape(x.shape))


@pytest.mark.parametrize(
    ("error", "message", "args", "kwargs"),
    [
        (ValueError, "to_space: a step .*: reshape: shape must hold", (x(1, 6, 1, 1), 2), {}),
        (TypeError, "to_space: r must hold integers", (x(1, 4, 1, 1), 2.0), {}),
        (TypeError, "to_space: r must be given once.*both", (0, 2), {"upscale_factor": 2}),
        (TypeError, "to_space: r must be given once.*None", (0,), {}),
        (TypeError, "to_space: .*'x'", (), {"r": 2}),
        (TypeError, "to_space: .*'factor'", (0, 2), {"factor": 2}),
        (TypeError, "to_space: too many", (0, 2, 2), {}),
    ],
)
def test_an_error_starts_with_the_function_that_was_called(to_space, error, message, args, kwargs):
    with pytest.raises(error, match=f"^{message}"):
        to_space(*args, **kwargs)


def test_a_mask_steers_and_each_tensor_has_its_own_rule():
    asked = []

    def rule(name, keep):
        def vjp(g, x, mask, y):
            asked.append(name)
            return choose(g, mask == keep, oa.zeros_like(g))

        return vjp

    @operator(shape=same_spec, vjp={"x": rule("x", True), "y": rule("y", False)})
    def choose(x: Data, mask: Mask, y: Updates):
        return np.where(mask, x, y)

    a, mask = oa.to_tensor([1.0, 2.0], stop_gradient=False), [True, False]
    choose(a, mask, [10, 20]).backward([5, 7])
    assert (a.grad.tolist(), asked) == ([5, 0], ["x"])
    assert oa.check_grad(lambda a, b: oa.sin(choose(a, mask, b)), x(2), x(2) + 1, order=2)
    route = oa.route(choose, [1, 2], mask, [3, 4])
    assert [route.sources(0), route.sources(1)] == [[(0, (0,))], [(2, (1,))]]
    assert [port.name for port in route.indices] == ["mask"]
    with pytest.raises(TypeError, match="choose: mask must hold True and False"):
        choose(a, [1, 0], a)


def declare_sort(origins):
    def order(x):
        return np.argsort(x.numpy())

    @composite(origins=lambda x: origins(order(x)))
    def sort(x: Data):
        return oa.gather(x, order(x))

    return sort


def test_an_operator_that_is_steered_by_its_values_declares_its_route():
    sort = declare_sort(lambda order: order)
    assert [oa.route(sort, [30, 10, 20]).sources(k)[0][1] for k in range(3)] == [(1,), (2,), (0,)]
    assert "x[0] goes to out[2]" in oa.show(sort, [30.0, 10.0, 20.0])._repr_html_()


@pytest.mark.parametrize("wrong", [np.argsort, lambda order: order[:2], lambda order: order + 1])
def test_a_declared_route_is_not_taken_on_trust(wrong):
    with pytest.raises(ValueError, match="show: the origins that f declares must"):
        oa.show(declare_sort(wrong), [30, 10, 20])


def test_callers_see_the_parameters_without_their_kinds():
    @composite
    def joined(x: Parts, axis: Axis | None = None, *, times: Int = 1):
        """Its docstring."""
        return oa.concat(x * times, axis or 0)

    assert str(inspect.signature(joined)) == "(x, axis=None, *, times=1)"
    assert joined.__doc__ == "Its docstring."
    assert joined([[1], [2]], times=2).tolist() == [1, 2, 1, 2]


def test_mistakes_in_a_declaration_are_refused_there():
    with pytest.raises(TypeError, match="scaled: factor must be one parameter, annotated with"):

        @composite
        def scaled(x: Data, factor: float): ...

    with pytest.raises(TypeError, match=r"mixed: vjp must have a rule for each .*'x', 'y'"):

        @operator(shape=same_spec, vjp=lambda g, x, y: g)
        def mixed(x: Data, y: Data): ...

    with pytest.raises(ValueError, match="name must not be that of one of opatlas's own"):
        Operator("flip", np.flipud, same_spec)
    assert not {"scaled", "mixed"} & set(OPERATORS)
    assert OPERATORS["flip"].function is oa.flip is oa.Tensor.flip


def test_a_new_operator_has_its_mistakes_named_from_its_cases():
    @operator(shape=same_spec, vjp=lambda g, x: mirror(g))
    def mirror(x: Data):
        return x[::-1]

    class Mirror(Cases, of=mirror):
        mistakes: ClassVar = {"flips every axis": np.flip}

        def valid(self, x):
            yield (x(3),)
            yield (x(2, 3),)

    assert oa.check_op("mirror", np.flipud, lambda g, x: g[::-1], dtypes="float32")
    assert oa.check_op("mirror", np.flip, dtypes="float32").failures[0].cause == "flips every axis"
    assert not oa.check_op("mirror", np.flipud, lambda g, x: g, dtypes="float32")


def test_a_record_with_no_function_is_a_step_and_harms_nothing_else():
    mirror = Operator("mirror", np.flipud, same_spec)
    assert mirror(oa.to_tensor([1, 2])).tolist() == [2, 1]
    assert oa.route(mirror, oa.to_tensor([1.0, 2.0])).sources(0) == [(0, (1,))]
    assert "roll" in repr(oa.show(np.roll, np.zeros(3), 1))
    assert oa.check_op("ones", np.ones, dtypes="int8")


def test_an_integer_among_several_results_carries_no_gradient():
    record = Operator(
        "ranked",
        lambda x: [np.sort(x), np.argsort(x)],
        lambda x: [Spec(x.shape, x.dtype), Spec(x.shape, np.dtype("int64"))],
        lambda g, out, x: [oa.gather(g[0], np.argsort(np.argsort(x.numpy())))],
    )
    values, order = record(leaf := oa.to_tensor([3.0, 1.0], stop_gradient=False))
    values.backward([10, 20])
    assert order.stop_gradient and leaf.grad.tolist() == [20, 10]


LOSING_THE_UNKNOWN = {
    "max": lambda n, k: max(0, n - k),
    "max of min": lambda n, k: max(min(n - k, 1000), 0),
    "range": lambda n, k: len(range(n)[k:]),
    "a branch": lambda n, k: n - k if n > k else 0,
    "a rule that raises": lambda n, k: {}["no such size"] if n < k else n - k,
    "int": lambda n, k: int(np.maximum(int(n) - k, 0)),
}


def declare_drop(length):
    @operator(
        shape=lambda x, k: Spec((length(x.shape[0], k), *x.shape[1:]), x.dtype),
        vjp=lambda g, x, k: send_back(g, x, lambda x: drop(x, k)),
    )
    def drop(x: Data, k: Int):
        return x[k:]

    return drop


@pytest.mark.parametrize("length", LOSING_THE_UNKNOWN.values(), ids=LOSING_THE_UNKNOWN)
def test_an_unknown_size_stays_unknown_whatever_a_shape_rule_does_with_it(length):
    drop = declare_drop(length)
    with program_guard(Program()) as program:
        out, known = drop(data("x", [-1, 2]), 3), drop(data("y", [5, -1]), 3)
    assert (out.shape, known.shape) == ((-1, 2), (2, -1))
    assert Executor().run(program, {"x": np.ones((5, 2), "f4")}, out)[0].shape == (2, 2)


def test_a_shape_rule_that_is_wrong_is_caught_at_the_run():
    with program_guard(Program()) as program:
        out = declare_drop(lambda n, k: 0)(data("x", [-1]), 3)
    with pytest.raises(ValueError, match=r"drop: the result must .* declared, \(0,\), got \(2,\)"):
        Executor().run(program, {"x": np.ones(5, "f4")}, out)
