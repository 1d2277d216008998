"""Other numbers, options and lengths than the example's: faults that they show, and right ports."""

import numpy as np
import pytest

import opatlas as oa

rng = np.random.default_rng(0)


def R(*shape):
    return rng.standard_normal(shape).astype("float32")


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def decayed(x, step, total_steps):
    return x * max(1 - step / total_steps, 0)


def windowed_sum(x, window):
    return np.stack([x[max(0, k + 1 - window) : k + 1].sum() for k in range(len(x))])


def sgd(p, g, decay=0.0, nesterov=False, *, forgets=False):
    v = g + decay * p
    return p - ((g if forgets else v) + v / 2 if nesterov else v)


def quantised(x, scale, zero, shift):
    return np.clip(x / scale, -128 - zero * shift, 127 - zero * shift)


def in_blocks(x):
    return sum(x[:, k : k + 8].sum(-1) for k in range(0, x.shape[1] - 7, 8))


def grouped(q, k, spread):
    return q * spread(k, q.shape[1] // k.shape[1])


def first_cross(a, b):
    return np.cross(a, b, axis=a.shape.index(3))


def smoothed(x, kernel_size):
    return np.convolve(x, np.ones(kernel_size, "f"), "same")


def centred_window(x, kernel_size):
    half = kernel_size // 2
    return np.stack([x[max(0, k - half) : k + half + 1].sum() for k in range(len(x))])


def rotate_half(x, split):
    first, second = np.split(x, [split(x.shape[-1])], -1)
    return np.concatenate([-second, first], -1)


def appended(cache, new, start_pos):
    return np.concatenate([cache[:start_pos], new]).sum(0)


def overwritten(cache, new, start_pos):
    places = np.arange(len(cache))[:, None]
    return (np.where(places == start_pos, new, cache) * (places <= start_pos)).sum(0)


WRONG = {
    "a half": (lambda x, p: x / (1 - p), lambda x, p: x / p, (R(3), 0.5), "p=0.375"),
    "a square": (lambda x, k: x * k * k, lambda x, k: x * (k + k), (R(3), 2), "k=3"),
    "a wide window": (windowed_sum, lambda x, w: np.cumsum(x), (R(7), 64), "window=2"),
    "past the end": (
        decayed,
        lambda x, step, total: x * (1 - step / total),
        (R(3), 10, 100),
        "step=150",
    ),
    "an axis": (softmax, lambda x, axis: softmax(x), (R(3, 5), -1), "axis=0"),
    "an option": (
        lambda x, scale=1.0: x / scale,
        lambda x, scale=1.0: x * scale,
        (R(3),),
        "scale=0.75",
    ),
    "a reduction": (
        lambda x, reduction="mean": getattr(x, reduction)(),
        lambda x, reduction="mean": x.mean(),
        (R(3),),
        "reduction='sum'",
    ),
    "two options": (
        lambda p, g, decay=0.0, nesterov=False: sgd(p, g, decay, nesterov),
        lambda p, g, decay=0.0, nesterov=False: sgd(p, g, decay, nesterov, forgets=True),
        (R(3), R(3)),
        "decay=0.25, nesterov=True",
    ),
    "a bound that moves": (
        lambda x, scale, zero: quantised(x, scale, zero, 1),
        lambda x, scale, zero: quantised(x, scale, zero, 0),
        (R(3, 9), 0.05, 0),
        "large values",
    ),
    "small together": (
        lambda a, b: a / max(np.hypot(np.linalg.norm(a), np.linalg.norm(b)), 1),
        lambda a, b: a / np.hypot(np.linalg.norm(a), np.linalg.norm(b)),
        (R(3, 9), R(3, 9)),
        "small values in a, b",
    ),
    "a tail": (lambda x: x.sum(-1), in_blocks, (R(2, 16),), "a length of 130"),
    "an odd length": (
        lambda x: np.fft.irfft(np.fft.rfft(x), x.shape[-1]),
        lambda x: np.fft.irfft(np.fft.rfft(x)),
        (R(2, 16),),
        "a length of 17",
    ),
    "an even count": (np.median, lambda x: np.sort(x)[len(x) // 2], (R(7),), "a length of 8"),
    "a square image": (
        lambda x: x.argmax() // x.shape[1],
        lambda x: x.argmax() // x.shape[0],
        (R(6, 6),),
        "no longer square",
    ),
    "a bare squeeze": (lambda x: x[:, 0], lambda x: x.squeeze(), (R(5, 1),), "a length of 1"),
    "three points": (np.cross, first_cross, (R(5, 3), R(5, 3)), "a length of 3"),
    "as many keys": (
        lambda q, k: grouped(q, k, lambda k, n: np.repeat(k, n, 1)),
        lambda q, k: grouped(q, k, lambda k, n: np.tile(k, (1, n, 1))),
        (R(2, 3, 5), R(2, 3, 5)),
        "twice as long in q alone",
    ),
}
RIGHT = {
    "a size in a number": (lambda x, d: x / d, lambda x, d: x / x.shape[-1], (R(2, 8), 8)),
    "a last index": (
        lambda x, top_max: x.reshape(-1, top_max + 1).sum(-1),
        lambda x, top_max: x.reshape(len(x) * 4, -1).sum(-1),
        (R(5, 32), 7),
    ),
    "an odd kernel": (smoothed, centred_window, (R(12), 5)),
    "bounds in order": (
        lambda x, low, high: np.minimum(np.maximum(x, low), high),
        lambda x, low, high: np.maximum(np.minimum(x, high), low),
        (R(9), 0.0, 0.1),
    ),
    "bounds that would cross": (
        lambda x, low, high: np.minimum(np.maximum(x, low), high),
        lambda x, low, high: np.maximum(np.minimum(x, high), low),
        (R(9), 0.0, 0.3),
    ),
    "floats in order": (
        lambda x, a, b: x * (b - a),
        lambda x, a, b: x * abs(b - a),
        (R(3), 0.5, 0.6),
    ),
    "an option of its own": (lambda x, scale=1.0: x * scale, lambda x, fast=True: x, (R(3),)),
    "one size": (lambda x: x.mean(-1), lambda x: x.sum(-1) / 16, (R(2, 16),)),
    "pairs of features": (
        lambda x: rotate_half(x, lambda d: d // 2),
        lambda x: rotate_half(x, lambda d: (d + 1) // 2),
        (R(2, 8),),
    ),
    "a reference that squeezes": (lambda x: x.squeeze(), lambda x: x[:, 0], (R(5, 1),)),
    "a line through points": (
        lambda x, y: np.polyfit(x, y, 1)[0],
        lambda x, y: np.cov(x, y)[0, 1] / x.var(ddof=1),
        (np.float64(R(9)), np.float64(R(9))),
    ),
    "an odd number of samples": (
        lambda y: sum(y[k] + 4 * y[k + 1] + y[k + 2] for k in range(0, len(y) - 2, 2)),
        lambda y: y[0] + y[-1] + 4 * y[1:-1:2].sum() + 2 * y[2:-1:2].sum(),
        (R(5),),
    ),
    "a place in a cache": (appended, overwritten, (R(10, 3), R(1, 3), 6)),
    "lengths": (
        lambda x, n: np.stack([row[:k].mean() for row, k in zip(x, n)]),
        lambda x, n: (x * (np.arange(x.shape[1]) < n[:, None])).sum(1) / n.astype("f"),
        (R(3, 6), np.array([6, 2, 5])),
    ),
    "a permutation": (
        lambda x, p: x[np.argsort(p)],
        lambda x, p: np.bincount(p, x).astype("f"),
        (R(6), np.array([2, 0, 5, 1, 3, 4])),
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_fault_that_the_example_hides_is_found_and_its_variation_named(name):
    reference, candidate, args, words = WRONG[name]
    np.testing.assert_allclose(candidate(*args), reference(*args), rtol=1e-4, atol=1e-6)
    report = oa.check_same(reference, candidate, [args])
    assert report.status == "fail" and words in report.failure.lines()[0], report
    oa.assert_same(reference, reference, [args])


@pytest.mark.parametrize("name", RIGHT)
def test_a_port_that_depends_on_what_its_example_is_passes(name):
    reference, candidate, args = RIGHT[name]
    oa.assert_same(reference, candidate, [args])
    assert not oa.check_same(reference, lambda *a: candidate(*a) * 2, [args])


def test_a_port_for_one_size_is_told_so():
    reference, candidate, args = RIGHT["one size"]
    assert "keep to yours" in repr(oa.assert_same(reference, candidate, [args]))


def test_a_failure_under_an_option_is_shrunk():
    reference, candidate, *_ = WRONG["an option"]
    report = oa.check_same(reference, candidate, lambda n: np.zeros(n))
    assert report.sizes == {"n": 1} and "To hold scale fixed" in report.hint


def test_the_gradient_check_tries_another_number():
    x = np.array([0.5, 1.5, 2.0])
    oa.assert_grad(lambda x, p: x**p, x, 2.0, vjp=lambda g, x, p: g * p * x ** (p - 1))
    report = oa.check_grad(lambda x, p: x**p, x, 2.0, vjp=lambda g, x, p: g * p * x)
    assert report.status == "fail" and "p=1.75" in report.message


def test_the_gradient_check_leaves_a_number_that_repeats_a_shape():
    oa.assert_grad(lambda x, n: x / n, np.arange(5.0), 5, vjp=lambda g, x, n: g / len(x))


def test_the_options_that_two_library_functions_share_are_left_alone():
    """With `where=False`, a ufunc returns whatever was in memory."""
    report = oa.assert_same(np.abs, np.fabs, [(R(3, 4),)])
    assert report.agreed == oa.assert_same(np.abs, lambda x: np.fabs(x), [(R(3, 4),)]).agreed
