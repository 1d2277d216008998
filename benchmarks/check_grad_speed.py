"""check_grad beside PyTorch's and JAX's checkers: a passing float64 check of sin.

Each checker gets sin in the form that it is made for.
"""

from _measure import race, store  # isort: skip

from functools import partial

import jax
import numpy as np
import torch
from jax.test_util import check_vjp

import opatlas as oa

jax.config.update("jax_enable_x64", True)


def contestants(size):
    x = np.random.default_rng(0).standard_normal(size)
    x_torch, x_jax = torch.tensor(x, requires_grad=True), jax.numpy.asarray(x)
    gradcheck = partial(torch.autograd.gradcheck, torch.sin, x_torch)
    sin = jax.numpy.sin
    checks = {
        "check_grad, NumPy vjp": lambda: oa.assert_grad(np.sin, x, vjp=lambda g, x: g * np.cos(x)),
        "check_grad, PyTorch": lambda: oa.assert_grad(torch.sin, x_torch),
        "check_grad, JAX": lambda: oa.assert_grad(sin, x_jax),
        "PyTorch gradcheck, fast mode": lambda: gradcheck(fast_mode=True),
        "JAX check_vjp": lambda: check_vjp(sin, partial(jax.vjp, sin), (x_jax,)),
    }
    if size <= 1000:  # it builds the whole Jacobian, which is 8 TB at a million
        checks["PyTorch gradcheck, default"] = gradcheck
    return checks


if __name__ == "__main__":
    rows = ({"inputs": n, "seconds": race(contestants(n), 7, lap=0.1)} for n in (1000, 1_000_000))
    store("check_grad speed", rows)
