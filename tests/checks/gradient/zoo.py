"""Believable wrong gradients, and correct ones that are awkward to check. All derived by hand."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16


class Wrong(NamedTuple):
    f: Callable
    right: Callable
    wrong: Callable
    inputs: tuple


class Awkward(NamedTuple):
    f: Callable
    vjp: Callable
    inputs: tuple


class Edge(NamedTuple):
    status: str
    f: Callable
    vjp: Callable
    inputs: tuple


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def softmax_vjp(g, x, axis=-1):
    y = softmax(x)
    return y * (g - (g * y).sum(axis, keepdims=True))


def log_softmax(x):
    z = x - x.max(-1, keepdims=True)
    return z - np.log(np.exp(z).sum(-1, keepdims=True))


def normalise(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def normalise_vjp(g, x, through_variance=1):
    y = normalise(x)
    centred = g - g.mean(-1, keepdims=True) - through_variance * y * (g * y).mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def scatter(g, x, ids, add=True):
    out = np.zeros_like(x)
    if add:
        np.add.at(out, ids, g)
    else:
        out[ids] = g
    return out


def sort_vjp(g, x):
    return scatter(g, x, np.argsort(x))


def sin_vjp(g, x):
    return g * np.cos(x)


def relu(x):
    return np.maximum(x, 0)


def scaled_at(index, factor, vjp):
    def wrong(g, x):
        out = vjp(g, x)
        out[index] *= factor
        return out

    return wrong


def wrong_gradients(seed):
    rng = np.random.default_rng(seed)
    n, positive = rng.standard_normal, lambda size: rng.uniform(0.5, 2, size)
    w, ids, scales = n((5, 5)), np.array([0, 2, 2, 1]), np.array([1e6, 1, 1, 1e-12])
    zoo = {}

    def add(name, f, right, wrong, *inputs):
        zoo[name] = Wrong(f, right, wrong, inputs)

    def elementwise(name, f, right, wrong, x):
        add(name, f, lambda g, x: g * right(x), lambda g, x: g * wrong(x), x)

    def tile(name, wrong, x):
        add(name, lambda x: np.tile(x, 2), lambda g, x: g.reshape(2, -1).sum(0), wrong, x)

    def product(name, wrong):
        add(name, np.matmul, lambda g, a, b: (g @ b.T, a.T @ g), wrong, n((3, 3)), n((3, 3)))

    for dtype in (np.float64, np.float32, np.float16, bfloat16):
        x, name = n(50).astype(dtype), np.dtype(dtype).name
        tile(f"tile with repeat's backward, {name}", lambda g, x: g.reshape(-1, 2).sum(1), x)
        elementwise(
            f"tanh unsquared, {name}",
            np.tanh,
            lambda x: np.cosh(x) ** -2,
            lambda x: 1 - np.tanh(x),
            x,
        )
    tile("mean for sum", lambda g, x: g.reshape(2, -1).mean(0), n(6))
    tile("only the first copy", lambda g, x: g[: x.size], n(6))
    tile("the first copy twice", lambda g, x: 2 * g[: x.size], n(6))
    tile("the cotangent's mean", lambda g, x: np.full_like(x, 2 * g.mean()), n(6))
    add(
        "tile's repeats on the first axis",
        lambda x: np.tile(x, 2),
        lambda g, x: g[:, :2] + g[:, 2:],
        lambda g, x: g.reshape(2, 2, 2).sum(0),
        n((2, 2)),
    )
    add(
        "duplicates overwritten",
        lambda x, ids: x[ids],
        scatter,
        lambda *a: scatter(*a, add=False),
        n((4, 3)),
        ids,
    )
    add("transposed", lambda x: w @ x, lambda g, x: w.T @ g, lambda g, x: w @ g, n(5))
    add(
        "transpose not undone",
        np.transpose,
        lambda g, x: g.T,
        lambda g, x: g.reshape(x.shape),
        n((3, 4)),
    )
    add(
        "rolled the same way",
        lambda x: np.roll(x, 1),
        lambda g, x: np.roll(g, -1),
        lambda g, x: np.roll(g, 1),
        n(7),
    )
    add(
        "cumsum not reversed",
        np.cumsum,
        lambda g, x: np.cumsum(g[::-1])[::-1],
        lambda g, x: np.cumsum(g),
        n(9),
    )
    add("sort's permutation not inverted", np.sort, sort_vjp, lambda g, x: g[np.argsort(x)], n(12))
    add(
        "memory order for index order",
        np.ravel,
        lambda g, x: g.reshape(x.shape),
        lambda g, x: g.reshape(x.shape, order="F" if x.flags.f_contiguous else "C"),
        n((3, 4)).T,
    )
    product("second factor untransposed", lambda g, a, b: (g @ b.T, a @ g))
    product("gradients swapped", lambda g, a, b: (a.T @ g, g @ b.T))
    product("a gradient of None", lambda g, a, b: (g @ b.T, None))
    add(
        "second output forgotten",
        lambda x: (np.sin(x), x.sum()),
        lambda g, x: g[0] * np.cos(x) + g[1],
        lambda g, x: g[0] * np.cos(x),
        n(5),
    )
    add("cotangent ignored", np.sin, sin_vjp, lambda g, x: np.cos(x), n(8))
    add(
        "softmax over the other axis",
        softmax,
        softmax_vjp,
        lambda g, x: softmax_vjp(g, x, 0),
        n((4, 4)),
    )
    add(
        "softmax's diagonal alone",
        softmax,
        softmax_vjp,
        lambda g, x: g * softmax(x) * (1 - softmax(x)),
        n(6),
    )
    add(
        "variance held constant",
        normalise,
        normalise_vjp,
        lambda g, x: normalise_vjp(g, x, 0),
        n((3, 8)),
    )
    add(
        "n - 1 for n",
        np.var,
        lambda g, x: g * 2 * (x - x.mean()) / x.size,
        lambda g, x: g * 2 * (x - x.mean()) / (x.size - 1),
        n(1000),
    )
    add(
        "0-d, sign flipped",
        np.cos,
        lambda g, x: -g * np.sin(x),
        lambda g, x: g * np.sin(x),
        np.array(positive(())),
    )
    elementwise("0.1% off", np.exp, np.exp, lambda x: 1.001 * np.exp(x), n(20))
    elementwise(
        "0.1% off, float32", np.exp, np.exp, lambda x: 1.001 * np.exp(x), n(20).astype(np.float32)
    )
    elementwise(
        "twice too large, 100,000 inputs", np.sin, np.cos, lambda x: 2 * np.cos(x), n(100_000)
    )
    elementwise(
        "wrong at a tiny output",
        lambda x: scales * x**2,
        lambda x: 2 * scales * x,
        lambda x: [2, 2, 2, 1] * scales * x,
        positive(4),
    )
    elementwise(
        "tail flushed to zero",
        np.exp,
        np.exp,
        lambda x: np.exp(x) * (x > -20),
        np.array([1, -2, -25.0]),
    )
    elementwise(
        "epsilon in log's backward",
        np.log,
        np.reciprocal,
        lambda x: 1 / (x + 1e-8),
        positive(5) * [1, 1, 1e-7, 1, 1],
    )
    elementwise(
        "far tail flushed to zero",
        np.exp,
        np.exp,
        lambda x: np.exp(x) * (x > -20),
        np.array([1, -35.0]),
    )
    elementwise(
        "float32 tail flushed to zero",
        np.exp,
        np.exp,
        lambda x: np.exp(x) * (x > -12),
        np.float32([1, -13]),
    )
    elementwise(
        "wrong at an input of little weight",
        lambda x: np.log(x).sum(),
        np.reciprocal,
        lambda x: [1, 1, 1.01] / x,
        positive(3) * [1, 1, 1e6],
    )
    elementwise(
        "leak forgotten",
        lambda x: np.maximum(x, 0.01 * x),
        lambda x: np.where(x > 0, 1, 0.01),
        lambda x: x > 0,
        n(30),
    )
    elementwise(
        "clip open on one side",
        lambda x: np.clip(x, -1, 1),
        lambda x: abs(x) < 1,
        lambda x: x < 1,
        np.linspace(-2, 2, 8),
    )
    elementwise(
        "relu's threshold 0.001 off",
        relu,
        lambda x: x > 0,
        lambda x: x > -1e-3,
        np.array([1, -5e-4, -1]),
    )
    elementwise(
        "wrong near 1e8", np.square, lambda x: 2 * x, lambda x: 2.002 * x, 1e8 * positive(5)
    )
    elementwise("wrong under an offset", lambda x: 1e8 + np.sin(x), np.cos, np.sin, n(5))
    elementwise("wrong beside a kink", np.abs, np.sign, np.ones_like, np.array([0, 1, -1.0]))
    add(
        "last of a vector loop missed",
        np.sin,
        sin_vjp,
        scaled_at(-1, 0, sin_vjp),
        positive(1025) / 2,
    )
    add(
        "one entry among 100,000",
        np.sin,
        sin_vjp,
        scaled_at(rng.integers(100_000), 1.001, sin_vjp),
        positive(100_000) / 2,
    )
    add(
        "one entry in a loss",
        lambda x: np.sin(x).sum(),
        sin_vjp,
        scaled_at(rng.integers(10_000), 1.01, sin_vjp),
        positive(10_000) / 2,
    )
    add(
        "one entry in float16",
        np.sin,
        sin_vjp,
        scaled_at(rng.integers(500), 1.2, sin_vjp),
        (positive(500) / 2).astype(np.float16),
    )
    add(
        "product at a zero",
        np.prod,
        lambda g, x: g * np.array([0, 6.0, 0]),
        lambda g, x: g * x.prod() / np.where(x == 0, 1, x),
        np.array([2, 0, 3.0]),
    )
    return zoo


def awkward_functions(seed):
    rng = np.random.default_rng(seed)
    n, positive = rng.standard_normal, lambda size: rng.uniform(0.5, 2, size)
    single, w = np.float32, n((40, 40))
    zoo = {}

    def add(name, f, vjp, *inputs):
        zoo[name] = Awkward(f, vjp, inputs)

    def elementwise(name, f, slope, x):
        add(name, f, lambda g, x: g * slope(x), x)

    elementwise("square near 1e8", np.square, lambda x: 2 * x, 1e8 * positive(10))
    elementwise("sin near 1e8", np.sin, np.cos, 1e8 * positive(10))
    elementwise("reciprocal near 1e-8", np.reciprocal, lambda x: -(x**-2), 1e-8 * positive(10))
    elementwise("log near 0", np.log, np.reciprocal, 10.0 ** rng.uniform(-12, 0, 20))
    elementwise(
        "sqrt across 60 decades",
        np.sqrt,
        lambda x: 0.5 / np.sqrt(x),
        10.0 ** rng.uniform(-30, 30, 20),
    )
    elementwise("exp across 400 decades", np.exp, np.exp, rng.uniform(-460, 460, 30))
    elementwise("arcsin near 1", np.arcsin, lambda x: (1 - x * x) ** -0.5, 1 - 1e-6 * positive(5))
    elementwise("large offset", lambda x: 1e8 + np.sin(x), np.cos, n(10))
    elementwise("cancellation", lambda x: (x + 1e8) - 1e8, np.ones_like, n(10))
    elementwise("1 - cos near 0", lambda x: 1 - np.cos(x), np.sin, 1e-4 * n(10))
    elementwise(
        "fast oscillation", lambda x: np.sin(1e5 * x), lambda x: 1e5 * np.cos(1e5 * x), n(10)
    )
    elementwise("saturated tanh", np.tanh, lambda x: 1 - np.tanh(x) ** 2, 15 * n(30))
    elementwise("saturated sigmoid", sigmoid, lambda x: sigmoid(x) * (1 - sigmoid(x)), 30 * n(30))
    elementwise("naive softplus", lambda x: np.log(1 + np.exp(x)), sigmoid, 20 * n(30))
    elementwise("near a kink", relu, lambda x: x > 0, np.array([1e-7, -1e-7, 1e-3, -1e-10, 1]))
    elementwise(
        "near a shifted kink", lambda x: abs(x - 1), lambda x: np.sign(x - 1), 1 + 1e-6 * n(10)
    )
    elementwise("floor", np.floor, np.zeros_like, 5 * n(20))
    elementwise("constant", np.ones_like, np.zeros_like, n(5))
    elementwise("stationary", np.cos, lambda x: -np.sin(x), np.zeros(3))
    elementwise("float32 inside", lambda x: np.sin(x.astype(single)).astype(float), np.cos, n(100))
    elementwise(
        "float32 deep inside",
        lambda x: np.tanh(x.astype(single)) * w[0] + x,
        lambda x: w[0] / np.cosh(x) ** 2 + 1,
        2 * n(40),
    )
    elementwise("float32 in the backward", np.sin, lambda x: np.cos(x.astype(single)), n(100))
    add("near a tie", np.max, lambda g, x: g * (x == x.max()), 1 + 1e-7 * np.arange(5.0))
    add("sort of near ties", np.sort, sort_vjp, 1e-6 * n(20))
    add(
        "sharp softmax",
        lambda x: softmax(100 * x),
        lambda g, x: 100 * softmax_vjp(g, 100 * x),
        n((3, 6)),
    )
    add("confident log-softmax", log_softmax, lambda g, x: g - softmax(x) * g.sum(), 30 * n(8))
    add("normalising a large mean", normalise, normalise_vjp, 1e4 + n((3, 8)))
    add("sum of 10,000 relus", lambda x: relu(x).sum(), lambda g, x: g * (x > 0), n(10_000))
    add(
        "ill-conditioned inverse",
        np.linalg.inv,
        lambda g, a: -np.linalg.inv(a).T @ g @ np.linalg.inv(a).T,
        1 / (1.0 + np.add.outer(range(5), range(5))),
    )
    for dtype in (single, np.float16, bfloat16):
        name = np.dtype(dtype).name
        elementwise(f"tanh, {name}", np.tanh, lambda x: 1 - np.tanh(x) ** 2, n(100).astype(dtype))
        add(f"softmax, {name}", softmax, softmax_vjp, n((3, 6)).astype(dtype))
        add(
            f"matmul, {name}",
            np.matmul,
            lambda g, a, b: (g @ b.T, a.T @ g),
            n((4, 8)).astype(dtype),
            n((8, 3)).astype(dtype),
        )
    elementwise(
        "float32 only",
        lambda x: np.exp(x, dtype=single, casting="no"),
        np.exp,
        n(100).astype(single),
    )
    return zoo


def edge_cases():
    """Cases that each hold a constant of the checker in place. The benchmarks leave them out."""
    single, half = np.float32, np.float16
    few, dozen = np.array([0.3, -1.2, 0.9]), np.linspace(-1, 2, 12)
    calls, zoo = itertools.count(), {}

    def add(name, status, f, vjp, x):
        zoo[name] = Edge(status, f, vjp, (x,))

    def elementwise(name, status, f, slope, x):
        add(name, status, f, lambda g, x: g * slope(x), x)

    def only(dtype, f):
        """A kernel of one dtype, which the checker cannot run in float64."""
        return lambda x: f(x.astype(dtype)).astype(dtype)

    def kernel(name, status, f, slope, x, dtype):
        elementwise(name, status, only(dtype, f), slope, np.array(x).astype(dtype))

    def softplus(x):
        return np.logaddexp(0, x)

    def naive_softplus(x):
        return np.log(1 + np.exp(x))

    def softplus_slope(x):
        return 1 - 1 / (1 + np.exp(x))

    def tanh_slope(x):
        return 1 - np.tanh(x) ** 2

    def cbrt_slope(x):
        return np.cbrt(x) ** -2 / 3

    add("half norm", "pass", only(half, normalise), normalise_vjp, half(0.01 * dozen))
    kernel("half square", "pass", np.square, lambda x: 2 * x, dozen, bfloat16)
    kernel("half softplus", "pass", softplus, softplus_slope, [0.5, 1, 9, -9], half)
    kernel(
        "half log tail", "inconclusive", naive_softplus, softplus_slope, [-5.3, -6, -6.9], bfloat16
    )
    kernel("half tail cut", "fail", np.exp, lambda x: np.exp(x) * (x > -3), [1, -4], half)
    kernel("half 50% off", "fail", naive_softplus, lambda x: 1.5 * sigmoid(x), dozen, bfloat16)
    kernel("single tail", "inconclusive", np.tanh, tanh_slope, [8.3, 9, 9.9], single)
    kernel(
        "single versine",
        "fail",
        lambda x: 1 - np.cos(x),
        lambda x: 1.01 * np.sin(x),
        dozen / 100,
        single,
    )
    elementwise("single softplus", "pass", softplus, softplus_slope, single([0.5, 1, 17, -17]))
    elementwise(
        "single sinc",
        "pass",
        lambda x: np.sin(x) / x,
        lambda x: np.cos(x) / x - np.sin(x) / x**2,
        single(few / 100),
    )
    elementwise("tanh's tail", "pass", np.tanh, tanh_slope, 16 + few)
    elementwise("huge offset", "fail", lambda x: 1e11 + np.sin(x), lambda x: 1.5 * np.cos(x), few)
    elementwise("tiny outputs", "fail", lambda x: 1e-40 * x, lambda x: 2e-40, few)
    elementwise("cube root at 0", "inconclusive", np.cbrt, cbrt_slope, np.arange(2.0))
    elementwise(
        "slope overflows", "inconclusive", np.reciprocal, lambda x: -1 / x**2, half([1, 1e-3])
    )
    elementwise(
        "narrow spike",
        "pass",
        lambda x: x * np.exp(-1e10 * x**2),
        lambda x: (1 - 2e10 * x**2) * np.exp(-1e10 * x**2),
        np.zeros(1),
    )
    elementwise(
        "NaN near an edge",
        "fail",
        lambda x: np.sqrt(abs(x) + 0.01),
        lambda x: x / abs(x) / 2 / np.sqrt(abs(x) + 0.01),
        np.arange(2.0),
    )
    elementwise(
        "NaN behind inf",
        "fail",
        lambda x: np.cbrt(x[0]) + np.linalg.norm(x[1:]),
        lambda x: np.append(cbrt_slope(x[0]), x[1:] / np.linalg.norm(x[1:])),
        np.zeros(3),
    )
    elementwise(
        "shuffled sum",
        "fail",
        lambda x: np.random.default_rng(next(calls)).permutation(x).sum(),
        lambda x: np.full_like(x, 2),
        np.linspace(0.1, 1, 100),
    )
    add(
        "rounded backward",
        "inconclusive",
        lambda x: abs(np.sin(x)),
        lambda g, x: (np.sign(x) * sin_vjp(g, x)).astype(single).astype(float),
        np.arange(3.0),
    )
    spread = [0.00946, -0.002686, 0.001411, -0.00534, 0.016, -0.00061, -0.01575]
    kernel("half, far apart", "pass", np.square, lambda x: 2 * x, [0.5, 20, 200], bfloat16)
    kernel("lucky rounding", "inconclusive", np.square, lambda x: 2.2 * x, spread, bfloat16)
    kernel("hidden slope", "inconclusive", lambda x: 1 + np.sin(x) / 1e4, np.zeros_like, few, half)
    kernel("constant", "pass", np.ones_like, np.zeros_like, few, half)

    def cut(a):
        return a.astype(bfloat16).astype(single)

    w = cut(np.sin(np.outer(dozen, 5 * dozen) + 1))
    add("half inside", "pass", lambda x: w @ cut(x), lambda g, x: w.T @ cut(g), single(dozen))
    zoo["faint argument"] = Edge(
        "fail", lambda a, b: a + 1e-12 * b, lambda g, a, b: (g, 0 * g), (few, few)
    )
    zoo["faint, but right"] = Edge(
        "pass",
        lambda a, b: half(a) + half(b) / 2000,
        lambda g, a, b: (g, g / 2000),
        (half(few), half(few)),
    )
    zoo["bias cancels"] = Edge(
        "pass",
        lambda x, b: np.sin(x + b - np.mean(x + b)),
        lambda g, x, b: (d := (h := g * np.cos(x - x.mean())) - h.mean(), d.sum()),
        (dozen, np.array(0.3)),
    )
    return zoo
