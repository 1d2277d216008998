"""check_grad beside PyTorch's and JAX's checkers: CPU time of a passing float64 check of sin.

Each checker gets sin in the form that it is made for. The contestants take turns, and the median
round of each is reported.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
if hasattr(os, "sched_setaffinity"):  # JAX has no setting for its number of threads
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import time
from functools import partial
from statistics import median

import jax
import numpy as np
import torch
from jax.test_util import check_vjp

import opatlas as oa

jax.config.update("jax_enable_x64", True)
ROUNDS = 9


def contestants(size):
    x = np.random.default_rng(0).standard_normal(size)
    x_torch, x_jax = torch.tensor(x, requires_grad=True), jax.numpy.asarray(x)
    gradcheck = partial(torch.autograd.gradcheck, torch.sin, x_torch)
    sin = jax.numpy.sin
    checks = {
        "check_grad, NumPy vjp": lambda: oa.assert_grad(np.sin, x, vjp=lambda g, x: g * np.cos(x)),
        "check_grad, PyTorch": lambda: oa.assert_grad(torch.sin, x_torch),
        "check_grad, JAX": lambda: oa.assert_grad(sin, x_jax),
        "gradcheck, fast mode": lambda: gradcheck(fast_mode=True),
        "JAX check_vjp": lambda: check_vjp(sin, partial(jax.vjp, sin), (x_jax,)),
    }
    if size <= 1000:  # it builds the whole Jacobian, which is 8 TB at a million
        checks["gradcheck, default"] = gradcheck
    return checks


def seconds(check, repeats):
    start = time.process_time()
    for _ in range(repeats):
        check()
    return (time.process_time() - start) / repeats


def main():
    print(f"NumPy {np.__version__}, PyTorch {torch.__version__}, JAX {jax.__version__}")
    for size in (1000, 1_000_000):
        checks = contestants(size)
        for check in checks.values():
            check()  # compile and fill caches
        repeats = {name: max(1, round(0.1 / seconds(check, 3))) for name, check in checks.items()}
        rounds = [{n: seconds(c, repeats[n]) for n, c in checks.items()} for _ in range(ROUNDS)]
        times = {name: median(row[name] for row in rounds) for name in checks}
        print(f"\n{size:,} inputs{'ms':>{30 - len(f'{size:,}')}}   times the first")
        for name, taken in times.items():
            print(f"  {name:<25}{taken * 1e3:>10.3f}{taken / next(iter(times.values())):>10.1f}")


if __name__ == "__main__":
    main()
