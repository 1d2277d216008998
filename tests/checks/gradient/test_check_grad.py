import random
import subprocess
import sys
import tracemalloc
from html.parser import HTMLParser

import numpy as np
import pytest
from ml_dtypes import bfloat16

import opatlas as oa
from checks.gradient.zoo import relu, scaled_at, sin_vjp, softmax, softmax_vjp, sort_vjp
from opatlas.checks.gradient.locate import narrow

DTYPES = [np.float64, np.float32, np.float16, bfloat16]
X = np.array([0.3, -1.2, 0.9])


def sample(shape, dtype=np.float64):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def counted(calls, function):
    def counting(*args):
        calls.append(function)
        return function(*args)

    return counting


@pytest.mark.parametrize("f", [np.sin, lambda x: np.sin(x).sum()], ids=["elementwise", "scalar"])
def test_one_entry_in_a_million_takes_60_calls_and_300_mb(f):
    x, calls = sample((1000, 1000)), []
    wrong = scaled_at((617, 283), 1.01, sin_vjp)
    tracemalloc.start()
    try:
        report = oa.check_grad(counted(calls, f), x, vjp=counted(calls, wrong))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert report.input_index == (617, 283)
    assert report.expected == pytest.approx(np.cos(x[617, 283]))
    assert len(calls) <= 60
    assert peak < 300e6


@pytest.mark.parametrize(("size", "forms"), [(1000, 3), (200_000, 2)])
def test_a_smooth_pass_takes_two_calls_of_f_and_a_vjp_for_each_form(size, forms):
    calls = []
    assert oa.check_grad(counted(calls, np.sin), sample(size), vjp=counted(calls, sin_vjp))
    assert calls == [np.sin] * 2 + [sin_vjp] * forms


@pytest.mark.parametrize("culprits", [[0], [999], [3, 700], [499, 500], range(0, 1000, 7)])
def test_narrowing_ends_on_a_culprit(culprits):
    terms = 1e-6 * sample(1000)
    terms[list(culprits)] = 1
    assert narrow(lambda weights: weights @ terms, 1000, terms.sum()) in culprits


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("fixed", [False, True], ids=["any dtype", "one dtype"])
def test_two_swapped_elements_among_16000_are_seen_in_every_dtype(dtype, fixed):
    def f(x):
        return np.tile(x, (2, 1, 4)).astype(dtype if fixed else x.dtype)

    def vjp(g, x):
        return g.reshape(2, 100, 4, 4, 5).sum((0, 3))

    def swapped(g, x):
        g[7, 0, 0], g[8, 0, 0] = g[8, 0, 0], g[7, 0, 0]
        return vjp(g, x)

    x = sample((100, 4, 5), dtype)
    assert oa.check_grad(f, x, vjp=vjp)
    assert oa.check_grad(f, x, vjp=swapped).output_index in [(7, 0, 0), (8, 0, 0)]


def test_other_arguments_and_outputs_pass_through():
    def f(name, a, ids, scale, b):
        assert (name, scale, ids.tolist()) == ("rows", 2.5, [2, 0])
        return ids, scale * a[ids], a @ b

    def vjp(g, name, a, ids, scale, b, slip=1):
        ga = g[2] * b
        ga[ids] += scale * g[1]
        return ga, g[2] * a * [1, slip, 1]

    inputs = ("rows", X, np.array([2, 0]), 2.5, 2 * X)
    assert "This covers arguments 1, 4." in oa.check_grad(f, *inputs, vjp=vjp).message
    report = oa.check_grad(f, *inputs, vjp=lambda *args: vjp(*args, slip=2))
    assert (report.argument, report.input_index) == (4, (1,))
    assert (report.output, report.output_index) == (2, ())
    assert (report.expected, report.got) == pytest.approx((-1.2, -2.4))


def test_a_vjp_may_return_none_for_each_other_argument():
    assert oa.check_grad(lambda n, x: n * x, 3, X, vjp=lambda g, n, x: (None, n * g))


@pytest.mark.parametrize(
    "x",
    [np.array(0.5), 0.5, [0.5, 1.0], sample(9)[::-2], sample((3, 4)).T, np.broadcast_to(X, (2, 3))],
    ids=["0-d", "float", "list", "strided", "transposed", "broadcast"],
)
def test_unusual_inputs_are_really_checked(x):
    assert oa.check_grad(np.sin, x, vjp=sin_vjp)
    assert oa.check_grad(np.sin, x, vjp=lambda g, x: 0 * g).status == "fail"


def test_empty_inputs_and_outputs():
    assert oa.check_grad(np.sin, np.ones((2, 0)), vjp=sin_vjp).resolution == 0
    assert oa.check_grad(np.sum, np.ones(0, np.float32), vjp=lambda g, x: x)
    assert oa.check_grad(np.add, np.ones(0), np.ones(1), vjp=lambda g, a, b: (a, 0 * b))
    assert oa.check_grad(lambda x: x[:0], X, vjp=lambda g, x: np.zeros(3))
    assert oa.check_grad(lambda x: x[:0], X, vjp=lambda g, x: np.ones(3)).got == 1
    assert "wrong shape" in oa.check_grad(lambda x: x[:0], X, vjp=lambda g, x: g).message


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_layer_may_remember_its_forward_and_reuse_its_buffers(dtype):
    saved = {}

    def forward(x):
        saved["y"] = np.exp(x, out=saved.setdefault(x.dtype, np.empty_like(x)))
        return saved["y"]

    assert oa.check_grad(forward, X.astype(dtype), vjp=lambda g, x: g * saved["y"])
    assert oa.check_grad(forward, X.astype(dtype), vjp=lambda g, x: g / saved["y"]).got


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("mangle", [np.abs, relu, np.sign, lambda g: np.clip(g, -1, 1)])
def test_a_backward_that_is_right_only_for_a_cotangent_of_one(mangle, seed):
    report = oa.check_grad(np.sum, X, vjp=lambda g, x: mangle(g) + 0 * x, seed=seed)
    assert report.status == "fail"
    assert "but not of 1" in report.message


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_forgotten_mask_is_found_in_a_kernel_of_one_dtype(dtype):
    x = np.linspace(-5, 5, 8).astype(dtype)
    assert oa.check_grad(lambda x: relu(x).astype(dtype), x, vjp=lambda g, x: g).got == 1


def test_a_fault_in_the_narrow_backward_alone_is_found():
    def vjp(g, x):
        return sin_vjp(g, x) * (1 if x.dtype == np.float64 else 2)

    assert oa.check_grad(np.sin, X.astype(np.float32), vjp=vjp).status == "fail"


def doubled_in_place(x):
    x *= 2
    return x


def raises(g, x):
    raise RuntimeError("no <kernel>")


noise = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("f", "vjp", "x", "status", "words"),
    [
        (np.sin, lambda g, x: g[None], X, "fail", "wrong shape: (1, 3), not (3,)"),
        (np.sin, lambda g, x: (g, g), X, "fail", "returned 2 gradients"),
        (np.sin, lambda g, x: "g", X, "fail", "must hold real numbers"),
        (np.sin, raises, X, "fail", "raised RuntimeError: no <kernel>"),
        (np.sin, scaled_at(1, np.nan, sin_vjp), X, "fail", "is NaN where f is finite"),
        (np.linalg.norm, lambda g, x: g * x / np.linalg.norm(x), 0 * X, "fail", "is NaN"),
        (
            np.sqrt,
            lambda g, x: g / 2 / np.sqrt(x),
            np.arange(2.0),
            "inconclusive",
            "no finite slope",
        ),
        (np.log, lambda g, x: g / x, X, "inconclusive", "f is NaN at this input"),
        (lambda x: x * noise.random(3), lambda g, x: g, X, "fail", "A derivative is wrong"),
        (
            lambda x: x * np.random.default_rng().random(3),
            lambda g, x: g,
            X,
            "inconclusive",
            "random",
        ),
        (doubled_in_place, lambda g, x: 2 * g, X, "inconclusive", "f writes to its input"),
        (doubled_in_place, lambda g, x: 2 * g, np.ones(10**5), "inconclusive", "f writes"),
        (np.square, lambda g, x: g * doubled_in_place(x), X, "inconclusive", "vjp writes"),
        (relu, lambda g, x: g * (x > 0), np.arange(2.0), "inconclusive", "kink"),
        (np.sort, sort_vjp, np.ones(5), "inconclusive", "tie"),
        (lambda x: x + 1e20, lambda g, x: 0 * g, X, "inconclusive", "rounding may swamp"),
    ],
)
def test_each_kind_of_trouble_has_its_own_message(f, vjp, x, status, words):
    before = x.copy()
    report = oa.check_grad(f, x, vjp=vjp)
    assert (report.status, bool(report)) == (status, False)
    assert words in str(report)
    assert np.array_equal(x, before)


def test_a_backward_that_adds_wrongly_only_when_both_copies_are_used():
    def vjp(g, x):
        return np.where(g[:3] != 0, g[:3], g[3:])

    assert "not linear" in oa.check_grad(lambda x: np.tile(x, 2), X, vjp=vjp).message


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("f", "vjp", "x"),
    [
        (np.median, lambda g, x: g * np.array([0, 1, 0]), np.ones(3)),
        (lambda x: np.logaddexp(0, x), lambda g, x: g * (1 - 1 / (1 + np.exp(x))), -40 + X),
        (lambda x: np.sin(x) / x, lambda g, x: g * (np.cos(x) / x - np.sin(x) / x**2), 1e-6 * X),
        (lambda x: 0.3 * np.round(x, 1), lambda g, x: 0.3 * g, X + 1e-2),
        (lambda x: x + 1e-7 * np.sin(1e7 * x), lambda g, x: g * (1 + np.cos(1e7 * x)), X),
        (lambda x: np.clip(x, -0.1, 0.1), lambda g, x: g * (abs(x) <= 0.1), np.float16([0.1001])),
    ],
    ids=["tie", "tail", "cancellation", "staircase", "ripple", "rounded threshold"],
)
def test_an_innocent_disagreement_is_no_failure(f, vjp, x, seed):
    assert oa.check_grad(f, x, vjp=vjp, seed=seed).status != "fail"


def test_outputs_that_underflow():
    assert oa.check_grad(np.exp, np.array([0, -720, -740, -800.0]), vjp=lambda g, x: g * np.exp(x))
    assert oa.check_grad(np.exp, np.array([-740, -800.0]), vjp=lambda g, x: g * np.exp(x))


def test_a_masked_logit_does_not_get_in_the_way():
    x = np.array([1, -np.inf, 0.5])
    assert oa.check_grad(softmax, x, vjp=softmax_vjp)
    assert oa.check_grad(softmax, x, vjp=lambda g, x: g * softmax(x)).status == "fail"


def test_a_seed_reproduces_the_report_and_no_global_state_moves():
    state = np.random.get_state()[1].copy(), np.random.get_state()[2], random.getstate()
    reports = [
        oa.check_grad(np.sin, sample(100), vjp=lambda g, x: g, seed=seed) for seed in (1, 1, 2)
    ]
    assert reports[0] == reports[1] != reports[2]
    assert np.array_equal(state[0], np.random.get_state()[1])
    assert state[1:] == (np.random.get_state()[2], random.getstate())


def test_the_html_says_what_the_text_says_and_escapes_it():
    class Reader(HTMLParser):
        text = ""

        def handle_data(self, data):
            self.text += data

    for vjp in (raises, sin_vjp, lambda g, x: g):
        report, reader = oa.check_grad(np.sin, X, vjp=vjp), Reader()
        reader.feed(report._repr_html_())
        assert "".join(reader.text.split()) == "".join(str(report).split())


def test_expected_and_got_are_printed_with_enough_digits_to_differ():
    report = oa.check_grad(lambda x: x, X, vjp=lambda g, x: 1.00001 * g)
    assert str(report).endswith("expected 1\n  got      1.00001")


def test_assert_grad_raises_unless_it_passes():
    assert oa.assert_grad(np.sin, X, vjp=sin_vjp).status == "pass"
    with pytest.raises(AssertionError, match="Fail at order 1"):
        oa.assert_grad(np.sin, X, vjp=lambda g, x: g)
    with pytest.raises(AssertionError, match="Inconclusive"):
        oa.assert_grad(np.abs, 0 * X, vjp=lambda g, x: g)


@pytest.mark.parametrize(
    ("error", "words", "args", "options"),
    [
        (TypeError, "f must be a function, got int 3", (3, X), {}),
        (TypeError, "vjp must be a function", (np.sin, X), {"vjp": X}),
        (TypeError, "order must be an integer", (oa.sin, X), {"order": True}),
        (ValueError, "order must be at least 1, got 0", (oa.sin, X), {"order": 0}),
        (TypeError, "seed must be an integer", (oa.sin, X), {"seed": None}),
        (ValueError, "order must be 1 with a vjp", (np.sin, X), {"vjp": sin_vjp, "order": 2}),
        (TypeError, "must include a floating-point array", (oa.sin, np.arange(3)), {}),
        (TypeError, "argument 0 must be float64.* got", (oa.sin, X.astype(">f8")), {}),
        (TypeError, "real numbers.*None", (lambda x: None, X), {}),
        (ValueError, "must return a floating-point", (np.argmax, X), {"vjp": sin_vjp}),
        (
            TypeError,
            "f must return opatlas tensors.*pass vjp",
            (lambda x: np.sin(x.numpy()), X),
            {},
        ),
    ],
)
def test_bad_arguments_are_refused(error, words, args, options):
    with pytest.raises(error, match=f"check_grad: .*{words}"):
        oa.check_grad(*args, **options)


def test_an_error_in_f_itself_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        oa.check_grad(lambda x: 1 / 0, X, vjp=sin_vjp)


def test_checking_loads_no_framework():
    code = (
        "import sys, opatlas as oa; oa.assert_grad(oa.sin, 1.0);"
        "assert not {'torch', 'jax', 'paddle'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_well_measured_output_is_heard_among_noisy_ones():
    quiet = np.arange(1000) == 500
    report = oa.check_grad(
        lambda x: np.sin(x) + np.where(quiet, 0, 1e7),
        np.linspace(0.1, 1, 1000),
        vjp=lambda g, x: g * np.cos(x) * (1 + 1e-5 * quiet),
    )
    assert (report.status, report.input_index) == ("fail", (500,))
