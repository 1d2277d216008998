"""Slopes at the user's own values, against derivatives worked out by hand."""

import pickle

import numpy as np
import pytest

import opatlas as oa
from scenes import texts


def jacobian(route):
    [x], [out] = route.inputs, route.outputs
    matrix = np.zeros((out.values.size, x.values.size))
    for row, index in enumerate(np.ndindex(out.values.shape)):
        for (_, source), weight in zip(route.sources(index), route.weights(index), strict=True):
            matrix[row, x.number(source)] = weight
    return matrix


def softmax(x):
    powers = np.exp(x - x.max())
    return powers / powers.sum()


def of_softmax(x):
    p = softmax(x)
    return np.diag(p) - np.outer(p, p)


def relu(x):
    return np.maximum(x, 0)


def each(slope):
    return lambda x: np.diag(slope(x))


SMOOTH = {
    "softmax": (softmax, [1, 2, 3], of_softmax),
    "softmax of a tie, whose kinks cancel": (softmax, [0, 0, 0], of_softmax),
    "softmax of large scores": (softmax, [1e6, 1e6 + 1], of_softmax),
    "softmax of small scores": (softmax, [1e-12, -1e-12], of_softmax),
    "softmax under a mask": (softmax, [1, -np.inf, 2, -1e9], of_softmax),
    "an operator": (oa.softmax, [1, 2, 3], of_softmax),
    "log near its pole": (np.log, [1e-9, 1, 1e9], each(lambda x: 1 / x)),
    "a reciprocal": (np.reciprocal, [-1e-7, 300], each(lambda x: -(x**-2))),
    "a fast wave": (lambda x: np.sin(1e4 * x), [0.3], each(lambda x: 1e4 * np.cos(1e4 * x))),
    "exp": (np.exp, [-50, 0, 50], each(np.exp)),
    "beside a kink": (relu, [-1e-9, 1e-9, 1e-15, -1e-5], each(lambda x: 1.0 * (x > 0))),
    "beside a tie": (np.max, [1, 1 + 1e-9], lambda x: [[0, 1]]),
    "beside a jump": (np.floor, [1 - 1e-8, 1 + 1e-8], each(np.zeros_like)),
    "flat at 0": (lambda x: x ** np.arange(2, 6), [0, 0, 0, 0], each(np.zeros_like)),
    "a kink of the second order": (lambda x: x * abs(x), [0, -2], each(lambda x: 2 * abs(x))),
    "a tie among losers": (np.max, [1, 1, 2], lambda x: [[0, 0, 1]]),
    "a sum that is constant": (lambda x: softmax(x).sum(), [1, 2, 3], lambda x: [[0, 0, 0]]),
    "a sort": (np.sort, [3, 1, 2], lambda x: np.eye(3)[[1, 2, 0]]),
    "a shape that depends on them": (lambda x: x[x > 0], [-1, 2], lambda x: [[0, 1]]),
}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", SMOOTH)
def test_the_weights_are_the_derivatives(name, dtype):
    f, values, derivatives = SMOOTH[name]
    x = np.array(values, dtype)
    if name in ("beside a tie", "beside a jump"):  # float32 cannot hold these
        x = np.array(values)
    expected = derivatives(x.astype(float))
    np.testing.assert_allclose(jacobian(oa.slopes(f, x)), expected, rtol=1e-7, atol=0)


def test_float32_inside_costs_digits_but_makes_no_kink():
    for x in np.random.default_rng(0).normal(size=(30, 4)):
        found = oa.slopes(lambda x: softmax(x.astype("float32")).astype(float), x)
        np.testing.assert_allclose(jacobian(found), of_softmax(x), atol=2e-4)


@pytest.mark.parametrize(
    ("f", "values", "words"),
    [
        (relu, [0], "x[0] is at a kink: out[0] has the slope 1 as x[0] rises, and 0 as it falls"),
        (lambda x: 1e6 + abs(x - 3), [3], "has the slope 1 as x[0] rises, and -1 as it falls"),
        (lambda x: 1e-12 * relu(x), [0], "has the slope 1e-12 as x[0] rises, and 0 as it falls"),
        (lambda x: relu(x.astype("float32") - 1), [1], "is at a kink"),
        (lambda x: relu(x).sum(), [0, 0], "x[0] is at a kink"),
        (lambda x: np.linalg.norm(x), [0, 0], "x[0] is at a kink"),
        (lambda x: x.max(), [0, 0, 0], "x[0] is in a tie with x[1]"),
        (
            lambda x: x.min(),
            [7, 2, 2],
            "x[2]: out has the slope 0 as x[1] rises, and 1 as it falls",
        ),
        (lambda x: x.argmax(), [2, 2], "x[0] is in a tie with x[1]: out has no slope"),
        (np.sign, [0], "at a jump or an edge"),
        (np.sqrt, [0], "at a jump or an edge"),
        (np.cbrt, [0], "at a jump or an edge"),
    ],
)
def test_a_place_with_no_one_slope_is_named(f, values, words):
    x = np.array(values, float)
    assert np.isnan(jacobian(oa.slopes(f, x))).any()
    backward = oa.show_grad(f, x)
    assert words in oa.show(f, x).notes[1] and words in backward.notes[1]
    assert "?" in texts(backward)


@pytest.mark.parametrize(
    ("words", "f", "x"),
    [
        ("where inputs tie", np.median, np.ones(3)),
        ("where inputs tie", lambda x: np.median(x).clip(max=1), np.ones(3)),
        ("another result each time", lambda x: x * np.random.rand(3), np.ones(3)),
        ("wrap round", np.square, np.uint8([200, 3])),
        ("complex", np.exp, np.ones(2, complex)),
        ("16 bits", lambda x: np.exp(x).astype("float16"), np.ones(2)),
        ("past the limit", np.tanh, np.ones(50_000)),
    ],
)
def test_what_cannot_be_measured_is_refused(words, f, x):
    for function in (oa.slopes, oa.show):
        with pytest.raises(ValueError, match=f"^{function.__name__}: f must .*{words}"):
            function(f, x)


def test_the_winner_is_lit_and_a_dead_relu_gets_nothing():
    x = np.array([[1.0, 5.0], [7.0, 2.0]])
    forward = oa.show(oa.max, x, 1)
    assert texts(forward) == ["1", "5", "7", "2", "5", "7"]
    assert forward.captions["t0"] == "out[0] = 5, with the slope 1 from x[0, 1]"
    assert forward.notes == ["This holds at these values only."]
    backward = oa.show_grad(relu, np.array([-1, 2]))
    assert texts(backward) == ["-1", "2", "0", "2", "1", "2"]
    assert backward.captions["s0"].endswith("nothing comes back")
    assert pickle.loads(pickle.dumps(backward)).with_values().still() == backward.still()


def test_the_backward_picture_is_g_times_the_jacobian():
    x = np.array([0.5, -1.0, 2.0])
    shown = [float(text) for text in texts(oa.show_grad(softmax, x))[3:6]]
    assert shown == pytest.approx([1, 2, 3] @ of_softmax(x), rel=1e-3)
    # Here g is a multiple of x plus a constant, and a norm sends nothing of that back.
    normed = oa.show_grad(lambda x: (x - x.mean()) / x.std(), np.array([2.0, 4.0, 6.0]))
    assert texts(normed)[3:6] == ["0", "0", "0"]


def test_a_plain_number_is_followed():
    assert oa.slopes(lambda x, y: x * y**2, 2.0, 3.0).weights(()) == [9, 12]


def test_a_backward_pass_that_says_otherwise_is_named():
    picture = oa.show_grad(lambda x: x * x.detach(), oa.to_tensor([3.0]))
    assert texts(picture)[1] == "6" and "own backward pass gives others" in picture.notes[1]


def test_a_result_of_nan_is_named():
    with np.errstate(all="ignore"):
        assert "out[0] is nan" in oa.show(np.log, np.array([-1.0, 1.0])).notes[1]


def test_equal_slopes_are_never_taken_for_sameness():
    with pytest.raises(ValueError, match="must only move"):
        oa.show_difference([relu, abs], np.ones(2))
