"""Random chains of layers with hand-written backwards, and one planted error."""

from typing import NamedTuple

import numpy as np

import opatlas as oa
from checks.gradient.zoo import normalise, normalise_vjp, scatter, sigmoid, softmax, softmax_vjp

ELEMENTWISE = [
    (np.sin, np.cos),
    (np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    (sigmoid, lambda x: sigmoid(x) * (1 - sigmoid(x))),
    (np.square, lambda x: 2 * x),
    (np.abs, np.sign),
    (lambda x: np.maximum(x, 0), lambda x: x > 0),
    (lambda x: np.exp(-x * x), lambda x: -2 * x * np.exp(-x * x)),
    (lambda x: np.log(1 + x * x), lambda x: 2 * x / (1 + x * x)),
    (lambda x: np.sqrt(1 + x * x), lambda x: x / np.sqrt(1 + x * x)),
    (lambda x: 10 * x, lambda x: 10),
    (lambda x: x / 100, lambda x: 0.01),
    (lambda x: x + 10, lambda x: 1),
]


def _layer(rng, size, dtype):
    """A forward, its backward and the size of its output."""
    if rng.random() < 0.5:
        f, slope = ELEMENTWISE[rng.integers(len(ELEMENTWISE))]
        return f, lambda g, x: g * slope(x), size
    out = int(rng.integers(1, 30))
    w = (rng.standard_normal((out, size)) / np.sqrt(size)).astype(dtype)
    ids = rng.integers(size, size=out)
    layers = [
        (lambda x: w @ x, lambda g, x: w.T @ g, out),
        (lambda x: x[ids], lambda g, x: scatter(g, x, ids), out),
        (lambda x: np.tile(x, 2), lambda g, x: g.reshape(2, -1).sum(0), 2 * size),
        (np.cumsum, lambda g, x: np.cumsum(g[::-1])[::-1], size),
        (lambda x: x * x[::-1], lambda g, x: (g + g[::-1]) * x[::-1], size),
        (lambda x: x.sum(keepdims=True), lambda g, x: g + np.zeros_like(x), 1),
        (softmax, softmax_vjp, size),
        (normalise, normalise_vjp, size),
    ]
    return layers[rng.integers(len(layers))]


def composition(seed, dtype=np.float64):
    """f, its vjp and an input."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 40))
    x = (rng.standard_normal(size) * 10 ** rng.uniform(-1, 0.5)).astype(dtype)
    layers = []
    for _ in range(rng.integers(1, 6)):
        *layer, size = _layer(rng, size, dtype)
        layers.append(layer)

    def activations(x):
        values = [x]
        for forward, _ in layers:
            values.append(forward(values[-1]))
        return values

    def vjp(g, x):
        for (_, backward), value in zip(layers[::-1], activations(x)[-2::-1]):
            g = backward(g, value)
        return g

    return lambda x: activations(x)[-1], vjp, x


class Outcome(NamedTuple):
    clean: str  # the status with the right backward
    planted: str | None  # with the wrong one: "located", "elsewhere", "pass" or "inconclusive"


def trial(seed, dtype=np.float64, slips=(1e-3, 1e-2, 1)):
    """Check one chain as it is, and again with one derivative too large by one of `slips`."""
    f, vjp, x = composition(seed, dtype)
    clean = oa.check_grad(f, x, vjp=vjp, seed=seed).status
    rng, wide = np.random.default_rng([seed, 1]), x.astype(np.float64)
    with np.errstate(all="ignore"):
        jacobian = np.array([vjp(g, wide) for g in np.eye(f(wide).size)])
    # An entry far below the others in its row is as likely to be rounding as to be a derivative.
    sizes = np.abs(jacobian)
    entries = np.argwhere(sizes > np.maximum(1e-3 * sizes.max(1, keepdims=True), 1e-6))
    if not len(entries):
        return Outcome(clean, None)
    j, i = rng.choice(entries)
    error = jacobian[j, i] * rng.choice(slips)

    def wrong(g, x):
        gradient = np.array(vjp(g, x))
        gradient[i] += g[j] * error
        return gradient

    report = oa.check_grad(f, x, vjp=wrong, seed=seed)
    if report.status != "fail":
        return Outcome(clean, report.status)
    is_there = (report.output_index, report.input_index) == ((j,), (i,))
    return Outcome(clean, "located" if is_there else "elsewhere")


def passes_with_errors(seed, dtype, multiples):
    """Whether a chain still passes with each multiple of its resolution added to one derivative."""
    f, vjp, x = composition(seed, dtype)
    if not (clean := oa.check_grad(f, x, vjp=vjp, seed=seed)):
        return None
    rng = np.random.default_rng([seed, 2])
    error, j = np.eye(x.size)[rng.integers(x.size)] * clean.resolution, rng.integers(f(x).size)
    wrongs = [lambda g, x, k=k: vjp(g, x) + k * error * g[j] for k in multiples]
    return [bool(oa.check_grad(f, x, vjp=wrong, seed=seed)) for wrong in wrongs]
