"""The backward is called as a model calls it."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import opatlas as oa

X = np.random.default_rng(0).standard_normal((2, 3, 4, 2))


def in_memory_order(g):
    return g.ravel("K").reshape(g.shape)


def axes_in_memory(g):
    return np.argsort(g.strides)[::-1].tolist() if all(g.strides) else None


def start_of_buffer(g):
    return g if g.base is None else g.base.ravel("K")[: g.size].reshape(g.shape)


def as_if_contiguous(g):
    return np.lib.stride_tricks.as_strided(g, g.shape, g.copy().strides)


def rows_are_apart(g):
    return g.strides[-1] == g.itemsize and g.strides[-2] == 2 * g.shape[-1] * g.itemsize


# For each form, the cotangents that a kernel misreads, and what it reads then.
MISREADINGS = {
    "offset": (lambda g: g.flags.c_contiguous, start_of_buffer),
    "transposed.": (lambda g: g.flags.f_contiguous, in_memory_order),
    "heads": (lambda g: axes_in_memory(g) == [0, 2, 1, 3], in_memory_order),
    "channels last": (lambda g: axes_in_memory(g) == [0, 2, 3, 1], in_memory_order),
    "strided": (lambda g: min(g.strides) == 2 * g.itemsize, as_if_contiguous),
    "wider rows": (rows_are_apart, as_if_contiguous),
    "stride 0.": (lambda g: not any(g.strides), as_if_contiguous),
    "first axis": (lambda g: not g.strides[0] and g.strides[1], as_if_contiguous),
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32, bfloat16])
@pytest.mark.parametrize("name", MISREADINGS)
def test_a_misread_layout_is_named(name, dtype):
    is_misread, misread = MISREADINGS[name]

    def vjp(g, x):
        return (misread(g) if is_misread(g) else g) * np.cos(x)

    report = oa.check_grad(np.sin, X.astype(dtype), vjp=vjp)
    assert report.status == "fail"
    assert name in report.message


def test_a_long_vector_is_still_tried_for_ignored_strides():
    x = np.linspace(0, 1, 100_000)
    report = oa.check_grad(np.sin, x, vjp=lambda g, x: as_if_contiguous(g) * np.cos(x))
    assert (report.status, "strided" in report.message) == ("fail", True)


def test_a_numpy_vjp_that_refuses_a_layout_is_noted():
    def vjp(g, x):
        assert g.flags.c_contiguous
        return g * np.cos(x)

    report = oa.assert_grad(np.sin, X, vjp=vjp)
    assert "vjp raised for a cotangent that is transposed" in report.message
    assert oa.check_grad(np.cos, X, vjp=vjp).status == "fail"


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_a_backward_that_clips_large_cotangents_fails(dtype):
    report = oa.check_grad(np.sin, X.astype(dtype), vjp=lambda g, x: g.clip(-50, 50) * np.cos(x))
    assert (report.status, "times as large" in report.message) == ("fail", True)


def test_an_overflow_in_a_half_precision_backward_is_no_fault():
    assert oa.check_grad(lambda x: 300 * x, np.float16([0.5, 1]), vjp=lambda g, x: 300 * g)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_write_to_the_cotangent_or_to_a_saved_constant_is_reported(dtype):
    x, ids = X.astype(dtype), np.array([1, 0])
    report = oa.check_grad(np.sin, x, vjp=lambda g, x: np.multiply(g, np.cos(x), out=g))
    assert (report.status, "writes to g" in report.message) == ("inconclusive", True)

    def vjp(g, x, ids):
        ids.sort()
        return g[::-1]

    report = oa.check_grad(lambda x, ids: x[ids], x, ids, vjp=vjp)
    assert (report.status, report.argument) == ("inconclusive", 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_sums_in_any_order_are_no_fault(dtype):
    rng = np.random.default_rng(0)

    def vjp(g, x):
        gradient, order = np.zeros_like(x), rng.permutation(len(g))
        np.add.at(gradient, order % 2, g[order] / dtype(3))
        return gradient

    x = np.array([0.5, 1], dtype)
    assert oa.check_grad(lambda x: np.tile(x / 3, 3000), x, vjp=vjp).status != "fail"


def test_outputs_of_minus_infinity_are_masks():
    mask = np.triu(np.full((3, 3), -np.inf), 1)

    def check(slip):
        def vjp(g, s, mask):
            return slip * g * np.cos(s), g

        return oa.check_grad(lambda s, mask: np.sin(s) + mask, X[0, :, :3, 0], mask, vjp=vjp)

    assert check(1)
    assert "masked" in check(1).message
    assert (check(0.8).status, check(0.8).argument) == ("fail", 0)


def test_a_misread_layout_is_found_where_differences_are_too_coarse():
    def f(x):
        return (x.astype(bfloat16) / 64 + 1).astype(bfloat16)

    x = X.astype(bfloat16)
    assert oa.check_grad(f, x, vjp=lambda g, x: g / 64).status == "inconclusive"
    report = oa.check_grad(f, x, vjp=lambda g, x: in_memory_order(g) / 64)
    assert (report.status, "transposed" in report.message) == ("fail", True)
