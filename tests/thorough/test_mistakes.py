"""Each mistake that an operator's cases list is made on purpose, and must be named."""

from functools import partial

import numpy as np
import pytest

import opatlas as oa
from opatlas.cases import CASES
from opatlas.checks.kernel import assert_case, pytest_cases, reference
from opatlas.checks.kernel.reading import checkable
from opatlas.values.dtypes import FLOAT64
from opatlas.values.nesting import each_array


def where_it_runs(wrong, right):
    """A mistake that is made on every case that it can be made on."""

    def kernel(*args):
        try:
            return out if (out := wrong(*args)) is not None else right(*args)
        except Exception:
            return right(*args)

    return kernel


def our_vjp(operator):
    def vjp(g, *args):
        return reference.backward(operator, args, g)

    return vjp


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (name, cause)
        for name in checkable()
        for cause in [*CASES[name].mistakes, *CASES[name].wrong_gradients]
    ],
    ids=lambda text: text[:30],
)
def test_every_mistake_in_a_record_is_caught_and_named(name, cause):
    operator = checkable()[name]
    dtype = "int64" if name in ("split_ids", "one_hot", "shard_index") else FLOAT64
    if cause in CASES[name].mistakes:
        functions = [where_it_runs(CASES[name].mistakes[cause], operator.function)]
    else:
        functions = [
            operator.function,
            where_it_runs(CASES[name].wrong_gradients[cause], our_vjp(operator)),
        ]
    report = oa.check_op(name, *functions, dtypes=[dtype])
    assert cause in [failure.cause for failure in report.failures]


def putting(wrong=""):
    def put(arr, indices, values, axis, reduce):
        if wrong == "refused" and reduce not in ("assign", "add"):
            raise NotImplementedError
        return oa.put_along_axis(arr, indices, values, axis, reduce, reduce != wrong).numpy()

    return put


def knowing(words, otherwise):
    """A kernel that takes every other word for `otherwise`."""

    def put(arr, indices, values, axis, reduce):
        word = reduce if reduce in words else otherwise
        return oa.put_along_axis(arr, indices, values, axis, word)

    return oa.using("opatlas", put)


def test_a_kernel_written_for_assign_and_add_alone_fails_and_is_told_how_to_pass():
    kernel = knowing(["add"], "assign")
    report = oa.check_op("put_along_axis", kernel, dtypes="int8")
    assert (report.status, report.rules) == ("fail", ["more-reductions"])
    report = oa.assert_op("put_along_axis", kernel, dtypes="int8", waive=["more-reductions"])
    assert "Waived, so not checked: more-reductions" in repr(report).splitlines()[0]


@pytest.mark.parametrize("gradient", [False, True])
def test_and_so_it_does_case_by_case_with_its_gradients(gradient):
    cases = [p.values[0] for p in pytest_cases("put_along_axis", ["float64"], gradients=True)]
    case = next(c for c in cases if c.gradient == gradient and c.args[4] == "mul" and c.size > 20)
    with pytest.raises(AssertionError):
        assert_case(case, knowing(["assign"], "add"))
    assert_case(case, knowing(["assign"], "add"), waive=["more-reductions"])


def test_a_pixel_shuffle_for_channels_first_alone_is_told_how_to_pass():
    kernel = oa.using("opatlas", lambda x, r, data_format: oa.pixel_shuffle(x, r))
    assert oa.check_op("pixel_shuffle", kernel, dtypes="int8").rules == ["channels-last"]
    report = oa.assert_op("pixel_shuffle", kernel, dtypes="int8", waive=["channels-last"])
    assert "Gradients were not checked" in repr(report).splitlines()[0]


def test_a_fill_that_is_a_constant_may_be_waived_but_a_leak_may_not():
    cases = [p.values[0] for p in pytest_cases("masked_fill", ["float64"], gradients=True)]
    case = next(c for c in cases if c.gradient and c.g.size and len({*c.args[1].flat}) == 2)

    def constant(g, x, mask, value):
        return np.where(mask, 0, g), None

    assert_case(case, oa.masked_fill, constant, waive=["fill-gradient"])
    for vjp, waive in [(constant, []), (lambda g, *_: (g, None), ["fill-gradient"])]:
        with pytest.raises(AssertionError):
            assert_case(case, oa.masked_fill, vjp, waive=waive)


def test_a_kernel_may_refuse_the_reductions_but_not_get_them_wrong():
    assert oa.check_op("put_along_axis", putting("refused"), dtypes="int8")
    report = oa.check_op("put_along_axis", putting("amax"), dtypes="int8")
    assert report.status == "fail" and "more-reductions" in repr(report)


def fill_vjp(g, x, mask, value):
    return reference.backward(checkable()["masked_fill"], (x, mask, value), g)[0]


@pytest.mark.parametrize("rest", [(), (None,), (np.float64(0),)], ids=["alone", "None", "zero"])
def test_the_waiver_that_a_report_advises_gives_a_pass_for_the_vjp(rest):
    check = partial(oa.check_op, "masked_fill", oa.masked_fill, dtypes="float64")
    assert check(lambda *args: (fill_vjp(*args), *rest)).rules == ["fill-gradient"]
    report = check(lambda *args: (fill_vjp(*args), *rest), waive=["fill-gradient"])
    assert report.status == "pass" and not report.left_out


def test_a_waived_gradient_is_not_blamed_for_a_fault_in_the_other():
    def stops_early(*args):
        dx = fill_vjp(*args).copy()
        dx.reshape(-1)[4096:] = 0
        return dx, np.zeros(())

    report = oa.check_op(
        "masked_fill", oa.masked_fill, stops_early, dtypes="float64", waive=["fill-gradient"]
    )
    assert report.failures and all(f.message.startswith("x.grad") for f in report.failures)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize("name", ["scatter", "scatter_nd_add", "put_along_axis", "fold"])
def test_a_sum_may_not_skip_its_tiny_terms(name, dtype):
    operator = checkable()[name]

    def flushed(array):
        return np.where(abs(array) < 1e-12, 0, array).astype(array.dtype)

    def kernel(*args):
        return operator.function(*(each_array(flushed, args) if CASES[name].adds(*args) else args))

    report = oa.check_op(name, kernel, dtypes=dtype)
    assert report.status == "fail"
    assert "passes the values through bfloat16" not in repr(report)


def test_an_id_may_not_find_its_shard_through_a_float():
    def kernel(ids, total, n, k, other):
        size = -(-total // n)
        return np.where(np.floor(ids / size) == k, ids % size, other)

    assert oa.check_op("shard_index", kernel, dtypes="int64").status == "fail"


def test_plus_equals_is_named_as_people_write_it():
    def kernel(x, index, updates):
        out = x.copy()
        out[tuple(np.moveaxis(index, -1, 0))] += updates
        return out

    assert "duplicates" in oa.check_op("scatter_nd_add", kernel, dtypes="float32").failures[0].cause


def test_a_running_total_in_float16_is_not_put_down_to_bfloat16():
    def kernel(x, index, updates):
        out = x.copy()
        np.add.at(out, tuple(np.moveaxis(index, -1, 0)), updates)
        return out

    report = oa.check_op("scatter_nd_add", kernel, dtypes="float16")
    assert report.rules == ["wide-totals"] and "bfloat16" not in repr(report)
