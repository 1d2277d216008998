"""A pass means something: it is never given where a gross fault would have got one too."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import opatlas as oa
from checks.gradient.compositions import composition
from checks.gradient.zoo import softmax, softmax_vjp


def rms_norm(x):
    return x / np.sqrt(np.mean(x * x))


def rms_norm_vjp(g, x, projection=1):
    unit = rms_norm(x)
    return (g - projection * unit * np.mean(g * unit)) / np.sqrt(np.mean(x * x))


FUNCTIONS = {
    "copy": (np.flip, lambda g, x: np.flip(g)),
    "tanh": (np.tanh, lambda g, x: g / np.cosh(x) ** 2),
    "square": (np.square, lambda g, x: 2 * g * x),
    "sum": (np.sum, lambda g, x: g + 0 * x),
    "mean of squares": (lambda x: np.mean(x * x), lambda g, x: 2 * g * x / x.size),
    "softmax": (softmax, softmax_vjp),
    "norm": (rms_norm, rms_norm_vjp),
}
DTYPES = [np.float64, np.float32, np.float16, bfloat16]


def kernel(function, dtype=None):
    """It works in float64 and rounds once. Given a dtype, it knows no other."""

    def rounded(*arrays):
        to = dtype or arrays[-1].dtype
        return np.asarray(function(*[a.astype(to).astype(float) for a in arrays])).astype(to)

    return rounded


powers = st.sampled_from([0, 0, -1, 1, -2, 2, -4, 4, -8, 8, -20, 20]).map(lambda n: 10.0**n)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(FUNCTIONS)),
    st.sampled_from(DTYPES),
    st.booleans(),
    st.sampled_from([2, 7, 60, 400]),
    st.tuples(powers, powers, st.just(0.0) | powers),
    st.sampled_from([0, -1]),
    st.integers(0, 1000),
)
def test_a_gradient_of_zero_or_of_the_wrong_sign_never_passes(
    name, dtype, is_fixed, size, scales, slip, seed
):
    (function, vjp), (spread, gain, offset) = FUNCTIONS[name], scales
    rng, only = np.random.default_rng(seed), dtype if is_fixed else None
    f = kernel(lambda x: offset + gain * function(x), only)
    right = kernel(lambda g, x: gain * vjp(g, x), only)
    with np.errstate(all="ignore"):
        x = (spread * rng.standard_normal(size)).astype(dtype)
        y = f(x)
        assume(right(rng.uniform(1, 2, y.shape).astype(dtype), x).any())  # or zero would be right
        # No difference can tell a flat tail from a stair, or 1 + x / 1e20 from a constant.
        assume(name not in ("tanh", "softmax") or spread <= 1)
        assume(np.abs(gain * function(x.astype(float))).max() > 1e-15 * offset)
    wrong = kernel(lambda g, x: slip * gain * vjp(g, x), only)
    assert not oa.check_grad(f, x, vjp=wrong, seed=seed)
    assert oa.check_grad(f, x, vjp=right, seed=seed).status != "fail"


def test_a_zero_gradient_of_a_long_bfloat16_mean_points_to_check_same():
    x = np.random.default_rng(0).standard_normal(20_000).astype(bfloat16)
    report = oa.check_grad(lambda x: np.mean(x * x), x, vjp=lambda g, x: 0 * x)
    assert report.status == "inconclusive"
    assert "check_same" in report.message
    assert "kink" not in report.message


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_a_norm_of_one_dtype_without_its_projection_is_found(dtype):
    x = np.random.default_rng(0).standard_normal(768).astype(dtype)
    wrong = kernel(lambda g, x: rms_norm_vjp(g, x, projection=0), dtype)
    report = oa.check_grad(kernel(rms_norm, dtype), x, vjp=wrong)
    assert report.status == "fail" or (dtype is bfloat16 and not report)


def test_a_kink_is_not_blamed_when_most_outputs_disagree():
    # The backward is that of a smooth curve through the stairs, which longer steps bear out.
    x = np.array([0.31, -1.19, 0.91])
    report = oa.check_grad(lambda x: 0.3 * np.round(x, 1), x, vjp=lambda g, x: 0.3 * g)
    assert (report.status, "kink" in report.message) == ("inconclusive", False)
    assert "most of the outputs" in report.message


@pytest.mark.parametrize(
    ("dtype", "seed"),
    [
        (np.float16, 20054),  # equal cotangents overflow
        (np.float16, 20082),  # these lose most of their digits before a norm
        (np.float16, 20637),
        (bfloat16, 20390),
        (np.float32, 21162),  # the sum of a centred row is nothing but rounding
    ],
)
def test_a_right_chain_that_rounding_ruins_does_not_fail(dtype, seed):
    f, vjp, x = composition(seed, dtype)
    assert oa.check_grad(f, x, vjp=vjp, seed=seed).status != "fail"


def test_nor_does_one_that_knows_no_wider_dtype():
    f, vjp, x = composition(20082, np.float16)
    report = oa.check_grad(lambda x: f(x.astype(np.float16)), x, vjp=vjp, seed=20082)
    assert report.status == "inconclusive"


def test_among_many_arrays_one_forgotten_link_still_shows():
    xs, calls = list(np.random.default_rng(0).standard_normal((24, 3), np.float32)), []

    def f(xs, leak=0.0):
        calls.append(1)
        return [np.sin(x) + leak * xs[20] if k == 3 else np.sin(x) for k, x in enumerate(xs)]

    def vjp(gs, xs):
        return [g * np.cos(x) for g, x in zip(gs, xs)]

    oa.assert_grad(f, xs, vjp=vjp)
    assert len(calls) < 30 * len(xs)
    assert not oa.check_grad(lambda xs: f(xs, leak=1e-7), xs, vjp=vjp)


def weighted_sines(count, is_summed, dtype, faint=1.0, slips=(1, 1)):
    """Many arrays and one weight. Array 3 is `faint`, and its two gradients get the `slips`."""
    rng, calls = np.random.default_rng(0), []
    gains = [faint if k == 3 else 1.0 for k in range(count)]

    def f(xs, w):
        calls.append(1)
        ys = [gain * np.sin((x * w).astype(dtype)) for gain, x in zip(gains, xs)]
        return sum(y.sum() for y in ys) if is_summed else ys

    def vjp(g, xs, w):
        calls.append(1)
        gs = [g] * count if is_summed else g
        inner = [g * gain * np.cos(x * w) for g, gain, x in zip(gs, gains, xs)]
        dxs, dws = [d * w for d in inner], [d * x for d, x in zip(inner, xs)]
        dxs[3], dws[3] = slips[0] * dxs[3], slips[1] * dws[3]
        return dxs, sum(dws)

    w, *xs = rng.standard_normal((count + 1, 2), np.float32)
    return oa.check_grad(f, xs, w, vjp=vjp), len(calls)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("is_summed", [True, False])
def test_ten_times_the_float32_arrays_take_few_more_calls(is_summed, dtype):
    (small, few), (large, more) = (weighted_sines(n, is_summed, dtype) for n in (20, 200))
    assert small and large and more < 2.5 * few


@pytest.mark.parametrize("faint", [1, 1e-3, 1e-6])
@pytest.mark.parametrize("slip", [0, -1, 1.1])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_among_many_arrays_each_pair_must_earn_its_pass(dtype, slip, faint):
    assert not weighted_sines(12, True, dtype, faint, (slip, 1))[0]
    assert not weighted_sines(12, False, dtype, faint, (slip, 1))[0]
    assert not weighted_sines(12, False, dtype, faint, (1, slip))[0]
