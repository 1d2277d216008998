"""What a kernel may lack, and what it may not get wrong."""

import numpy as np
import pytest

import opatlas as oa
from opatlas.checks.kernel import assert_case, find_case, pytest_cases
from opatlas.frameworks import BACKENDS

RIGHT = BACKENDS["numpy"]().kernel
PAD, PUT = RIGHT("pad"), RIGHT("put_along_axis")


def pad_without(modes, error=NotImplementedError):
    def kernel(x, pad, mode, value):
        if mode in modes:
            raise error(mode)
        return PAD(x, pad, mode, value)

    return kernel


def test_a_mode_is_declined_and_no_dtype_with_it():
    report = oa.check_op("pad", pad_without(["reflect", "circular"]), dtypes="int8")
    assert report and report.unsupported == ["mode='circular'", "mode='reflect'"]
    assert "Declined, so not checked: mode='circular'" in repr(report).splitlines()[0]


def test_another_error_is_told_how_to_decline():
    report = oa.check_op("pad", pad_without(["circular"], ValueError), dtypes="int8")
    assert not report and not report.rules
    assert "To decline mode='circular', raise NotImplementedError." in repr(report)


@pytest.mark.parametrize("waive", [[], ["pad-modes"]], ids=["declined", "waived"])
def test_the_cases_of_a_missing_mode_are_run_in_another(waive):
    def meetings(report):
        return {(c.shape, c.axis) for c in report.passed if "mixed" in c.id and not c.may_refuse}

    constant = pad_without(["reflect", "replicate", "circular"])
    whole = meetings(oa.assert_op("pad", PAD, dtypes="int8"))
    assert whole <= meetings(oa.assert_op("pad", constant, dtypes="int8", waive=waive))


def test_no_waiver_is_advised_for_a_mode_that_is_only_sometimes_wrong():
    def kernel(x, pad, mode, value):
        return PAD(x, pad, "circular" if mode == "reflect" and x.ndim == 4 else mode, value)

    report = oa.check_op("pad", kernel, dtypes="int8")
    assert not report and not report.rules


def test_nor_for_a_mode_that_is_heeded_and_always_wrong():
    def kernel(x, pad, mode, value):
        out = PAD(x, pad, mode, value)
        return out if mode == "constant" else out + np.int8(1)

    report = oa.check_op("pad", kernel, dtypes="int8")
    assert not report and "waive" not in repr(report)


def test_declining_most_inputs_is_not_declining_a_dtype():
    def flip(x, axes):
        if not x.flags.c_contiguous:
            raise NotImplementedError
        return np.flip(x, axes)

    report = oa.check_op("flip", flip)
    assert not report and not report.unsupported


def test_the_small_cases_of_a_rare_dtype_earn_no_pass():
    def ones(shape, dtype):
        if dtype != np.int8:
            raise NotImplementedError
        return np.ones(shape, dtype)

    report = oa.check_op("ones", ones)
    assert not report and "Name the kernel's dtypes" in report.incomplete
    assert oa.check_op("ones", ones, dtypes="int8")


def test_taking_mul_for_assign_fails():
    def put(arr, indices, values, axis, reduce):
        return PUT(arr, indices, values, axis, "add" if reduce == "add" else "assign")

    with pytest.raises(AssertionError, match="should be"):
        assert_case(find_case("put_along_axis", "int8-mixed(3,4)@1-reduce-mul"), put)


def summed_to(g, x):
    g = g.astype(np.float64).sum(tuple(range(g.ndim - x.ndim)))
    return g.sum(tuple(k for k, n in enumerate(x.shape) if n == 1), keepdims=True).astype(x.dtype)


def test_the_vjp_of_where_may_not_multiply_by_the_mask():
    def selecting(g, mask, x, y):
        return summed_to(np.where(mask, g, 0), x), summed_to(np.where(mask, 0, g), y)

    def multiplying(g, mask, x, y):
        return summed_to(g * mask, x), summed_to(g * ~mask, y)

    report = oa.check_op("where", np.where, multiplying, "float32")
    assert report.rules == ["infinite-gradients"]
    assert "multiplies g by 0" in report.failures[0].cause
    for failure in report.failures:
        assert_case(failure.case, np.where, selecting)


@pytest.mark.parametrize("name", ["softmax", "sum", np.sort])
def test_an_operator_that_is_not_here_is_pointed_to_check_same(name):
    with pytest.raises((ValueError, TypeError), match=r"oa\.check_same\(reference, kernel, lambda"):
        oa.check_op(name, np.sort)


def test_a_known_failure_may_name_a_mixed_case_that_is_in_no_list():
    assert pytest_cases("flip", "int8", known_failures={"int8-mixed(7,11)@1": "an old one"})
