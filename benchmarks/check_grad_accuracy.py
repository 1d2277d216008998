"""How often check_grad and its peers are right, on seeds that the tests do not use."""

from _measure import store  # isort: skip

import sys
import warnings
from collections import Counter
from functools import partial

import jax
import numpy as np
import torch
from jax.test_util import check_vjp
from ml_dtypes import bfloat16

import opatlas as oa
from checks.gradient.compositions import passes_with_errors, trial
from checks.gradient.zoo import awkward_functions, scaled_at, sin_vjp, wrong_gradients
from test_costs import peak_bytes

FIRST, SEEDS = 20_000, 5
jax.config.update("jax_enable_x64", True)
# When it fails, the fast mode builds the whole Jacobian, which can be 80 GB, just for its message.
sys.modules["torch.autograd.gradcheck"]._run_slow_mode_and_get_error = lambda *args: ""


def as_tuple(value):
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def of_floats(f, vjp, inputs):
    """The same case in the form that the peers need: float arrays in, and tuples of arrays out."""
    is_float = [x.dtype.kind == "f" for x in inputs]

    def merged(floats):
        rest = iter(floats)
        return [np.asarray(next(rest)) if swap else x for x, swap in zip(inputs, is_float)]

    def forward(*floats):
        return tuple(np.array(y) for y in as_tuple(f(*merged(floats))))

    def backward(floats, gs):
        gradients = as_tuple(vjp(gs if len(gs) > 1 else gs[0], *merged(floats)))
        pairs = zip(floats, gradients, strict=True)
        return tuple(np.zeros_like(x) if d is None else np.array(d, x.dtype) for x, d in pairs)

    return forward, backward, [x for x, swap in zip(inputs, is_float) if swap]


def gradcheck(f, vjp, inputs, seed, fast_mode):
    forward, backward, floats = of_floats(f, vjp, inputs)
    if not fast_mode and sum(x.size for x in floats) > 2000:
        return "not run"  # it builds the whole Jacobian

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *tensors):
            ctx.floats = [tensor.detach().numpy().copy("K") for tensor in tensors]
            return tuple(map(torch.from_numpy, forward(*ctx.floats)))

        @staticmethod
        def backward(ctx, *gs):
            return tuple(map(torch.from_numpy, backward(ctx.floats, tuple(g.numpy() for g in gs))))

    tensors = [torch.tensor(x, requires_grad=True) for x in floats]
    passed = torch.autograd.gradcheck(
        Function.apply, tensors, fast_mode=fast_mode, raise_exception=False
    )
    return "pass" if passed else "fail"


def jax_check(f, vjp, inputs, seed):
    forward, backward, floats = of_floats(f, vjp, inputs)
    try:
        check_vjp(forward, lambda *xs: (forward(*xs), partial(backward, xs)), tuple(floats))
    except AssertionError:
        return "fail"
    return "pass"


CHECKERS = {
    "check_grad": lambda f, vjp, inputs, seed: oa.check_grad(f, *inputs, vjp=vjp, seed=seed).status,
    "PyTorch gradcheck, default": partial(gradcheck, fast_mode=False),
    "PyTorch gradcheck, fast mode": partial(gradcheck, fast_mode=True),
    "JAX check_vjp": jax_check,
}


def zoo(name, float64):
    """The peers ask for float64, so they are judged on those cases alone."""
    verdicts = {"wrong": Counter(), "awkward": Counter()}
    for seed in range(FIRST, FIRST + SEEDS):
        cases = [("wrong", c.f, c.wrong, c.inputs) for c in wrong_gradients(seed).values()]
        cases += [("awkward", *case) for case in awkward_functions(seed).values()]
        for kind, f, vjp, inputs in cases:
            if (inputs[0].dtype == np.float64) == float64:
                with warnings.catch_warnings(action="ignore"):
                    verdicts[kind][CHECKERS[name](f, vjp, inputs, seed)] += 1
    return {"case": name, "float64": float64, "seeds": SEEDS} | verdicts


def compositions(dtype, count, slips=(1e-3, 1e-2, 1)):
    outcomes = [trial(FIRST + k, dtype, slips) for k in range(count)]
    passes = [passes_with_errors(FIRST + k, dtype, (1, 10)) for k in range(count // 4)]
    passes = np.array([row for row in passes if row])
    return {
        "case": dtype.__name__,
        "correct": Counter(outcome.clean for outcome in outcomes),
        "wrong": Counter(outcome.planted for outcome in outcomes if outcome.planted),
        "resolution": dict(zip(["tried", "1", "10"], [len(passes), *passes.sum(0).tolist()])),
    }


def one_in_a_million(name, f, vjp):
    rng, calls, reports = np.random.default_rng(FIRST), [], []
    x, k = rng.standard_normal(1_000_000), int(rng.integers(1_000_000))

    def counted(function):
        return lambda *args: calls.append(1) or function(*args)

    wrong = counted(scaled_at(k, 1.01, vjp))
    peak = peak_bytes(lambda: reports.append(oa.check_grad(counted(f), x, vjp=wrong)))
    located = reports[0].input_index == (k,)
    return {"case": name, "located": located, "calls": len(calls), "peak bytes": peak}


ONE_WRONG_INPUT = {
    "sin": (np.sin, sin_vjp),
    "sum of sin": (lambda x: np.sin(x).sum(), sin_vjp),
    "tile by 2": (lambda x: np.tile(x, 2), lambda g, x: g.reshape(2, -1).sum(0)),
    "cumsum": (np.cumsum, lambda g, x: np.cumsum(g[::-1])[::-1]),
}
CHAINS = [(np.float64, 2000), (np.float32, 600), (np.float16, 300, (1,)), (bfloat16, 300, (1,))]

if __name__ == "__main__":
    store("zoo", [*(zoo(name, True) for name in CHECKERS), zoo("check_grad", False)])
    store("chains", (compositions(*chain) for chain in CHAINS))
    store("one in a million", (one_in_a_million(k, *pair) for k, pair in ONE_WRONG_INPUT.items()))
