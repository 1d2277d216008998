"""Kernels that are written to PyTorch's contract pass with the waivers that the report names."""

import pytest
import torch
import torch.nn.functional as F

import opatlas as oa
from opatlas.checks.kernel import assert_case, find_case

BESIDE_SCATTER = ["negative-indices", "broadcast-indices", "adding-writes", "more-reductions"]


def check(name, kernel, waive=()):
    return oa.check_op(name, oa.using("torch", kernel), dtypes="int8", waive=waive)


def gather(arr, indices, axis, broadcast):
    assert indices.dtype == torch.int64  # as most kernels do
    return torch.gather(arr, axis, indices)


def scatter(arr, indices, values, axis, reduce):
    return torch.scatter(arr, axis, indices, values)


def constant_pad(x, pad, mode, value):
    return F.pad(x, pad, value=value)


@pytest.mark.parametrize(
    ("name", "kernel", "rules"),
    [
        ("take_along_axis", gather, ["negative-indices", "broadcast-indices", "int32-indices"]),
        ("put_along_axis", scatter, BESIDE_SCATTER),
        ("pad", constant_pad, ["pad-modes", "pad-order"]),
    ],
)
def test_pytorchs_own_functions_pass_as_advised(name, kernel, rules):
    assert {*check(name, kernel).rules} == {*rules}
    report = check(name, kernel, rules)
    assert report, report
    if name == "put_along_axis":
        assert {c.args[0].ndim for c in report.passed if "smaller" in c.id} == {2, 3, 4, 5}


def folded_to_rank_4(arr, indices, values, axis, reduce):
    """Each array merges its own first two axes, so a row's number differs between them."""
    if arr.ndim <= 4 or axis % arr.ndim < 2:
        return scatter(arr, indices, values, axis, reduce)
    merged = [array.flatten(0, 1) for array in (arr, indices, values)]
    return scatter(*merged, axis % arr.ndim - 1, reduce).reshape(arr.shape)


def told_not_to_broadcast(arr, indices, values, axis, reduce, include_self=True, broadcast=True):
    if broadcast:
        shape = [*arr.shape]
        shape[axis] = indices.shape[axis]
        indices, values = indices.expand(shape), values.expand(shape)
    return folded_to_rank_4(arr, indices, values, axis, reduce)


def test_a_scatter_that_is_wrong_above_rank_4_for_a_smaller_index_fails():
    report = check("put_along_axis", folded_to_rank_4, BESIDE_SCATTER[1:])
    assert report.status == "fail" and not report.rules
    assert "at rank 5 and above, with an index that is smaller than arr" in repr(report)


def test_and_so_it_does_if_it_must_be_told_not_to_broadcast():
    case = find_case("put_along_axis", "int8-mixed(2,2,2,3,5)@4-form-flagged")
    with pytest.raises(AssertionError, match="should be"):
        assert_case(case, oa.using("torch", told_not_to_broadcast))


def test_a_mode_may_be_lacking_in_one_dtype():
    def pad(x, pad, mode, value):
        return F.pad(x, pad, mode, value)

    report = oa.check_op("pad", oa.using("torch", pad), waive=["pad-order", "cut-wraps"])
    assert report, report
    assert "bool with mode='reflect'" in report.unsupported and "bool" not in report.unsupported


def test_a_device_with_no_float64():
    def flip(x, axes):
        if x.dtype in (torch.float64, torch.complex128):
            raise TypeError(
                "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't "
                "support float64. Please use float32 instead."
            )
        return x.flip(axes)

    report = oa.check_op("flip", oa.using("torch", flip))
    assert report, report
    assert {"float64", "complex128"} <= {*report.unsupported}
