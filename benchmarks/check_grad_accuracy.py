"""How often check_grad is right, on more seeds than the tests have time for, and at what cost."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import tracemalloc
from collections import Counter

import numpy as np
from ml_dtypes import bfloat16

import opatlas as oa
from checks.gradient.compositions import passes_with_errors, trial
from checks.gradient.zoo import awkward_functions, scaled_at, sin_vjp, wrong_gradients

FIRST = 20_000  # seeds that the tests do not use


def zoo(seeds=20):
    wrong, awkward = Counter(), Counter()
    for seed in range(FIRST, FIRST + seeds):
        for f, _, vjp, inputs in wrong_gradients(seed).values():
            wrong[oa.check_grad(f, *inputs, vjp=vjp, seed=seed).status] += 1
        for f, vjp, inputs in awkward_functions(seed).values():
            awkward[oa.check_grad(f, *inputs, vjp=vjp, seed=seed).status] += 1
    print(f"{wrong.total() // seeds} wrong gradients, {seeds} seeds:", dict(wrong))
    print(f"{awkward.total() // seeds} awkward functions, {seeds} seeds:", dict(awkward))


def compositions(dtype, count, slips=(1e-3, 1e-2, 1)):
    outcomes = [trial(FIRST + k, dtype, slips) for k in range(count)]
    passes = [passes_with_errors(FIRST + k, dtype, (1, 10)) for k in range(count // 4)]
    passes = np.array([row for row in passes if row])
    print(f"\n{count} random compositions in {dtype.__name__}, errors of {slips}")
    print("  as they are:", dict(Counter(outcome.clean for outcome in outcomes)))
    print("  with an error:", dict(Counter(o.planted for o in outcomes if o.planted)))
    print(f"  of {len(passes)}, passing with an error of 1 and 10 resolutions:", passes.sum(0))


def one_in_a_million(name, f, vjp):
    rng, calls = np.random.default_rng(FIRST), []
    x, k = rng.standard_normal(1_000_000), int(rng.integers(1_000_000))
    wrong = scaled_at(k, 1.01, vjp)
    tracemalloc.start()
    report = oa.check_grad(
        lambda x: calls.append(1) or f(x), x, vjp=lambda g, x: calls.append(1) or wrong(g, x)
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    found = "located" if report.input_index == (k,) else "missed"
    print(f"  {name:<14}{found}, {len(calls)} calls, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    zoo()
    compositions(np.float64, 4000)
    compositions(np.float32, 1000)
    compositions(np.float16, 300, slips=(1,))
    compositions(bfloat16, 300, slips=(1,))
    print("\nThe gradient of one input in a million, 1% too large")
    one_in_a_million("sin", np.sin, sin_vjp)
    one_in_a_million("sum of sin", lambda x: np.sin(x).sum(), sin_vjp)
    one_in_a_million("tile by 2", lambda x: np.tile(x, 2), lambda g, x: g.reshape(2, -1).sum(0))
    one_in_a_million("cumsum", np.cumsum, lambda g, x: np.cumsum(g[::-1])[::-1])
