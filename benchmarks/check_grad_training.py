"""check_grad and its peers on the zoo of training code, on seeds that the tests do not use."""

from _measure import seconds, store  # isort: skip

import sys
import warnings
from collections import Counter
from functools import partial
from itertools import product

import jax
import torch
from jax.test_util import check_grads

import opatlas as oa
from frameworks.training_zoo import ZOO, is_located

SEEDS = range(20_000, 20_003)
NORMS = {
    "PyTorch": "rms norm without its projection",
    "PyTorch, refusing other dtypes": "rms norm in one dtype",
    "JAX": "rms norm in jax",
}
# When it fails, the fast mode builds the whole Jacobian just for its message.
sys.modules["torch.autograd.gradcheck"]._run_slow_mode_and_get_error = lambda *args: ""


def ours(case, dtype, slip, seed):
    report = oa.check_grad(*case.make(dtype, slip, seed), seed=seed)
    return "located" if is_located(case, report) else report.status


def gradcheck(case, dtype, slip, seed, fast_mode):
    """As its users call it: with the parameters as inputs, and dropout seeded."""
    f, *args = case.make(dtype if "bfloat16" in case.dtypes else "float32", slip, seed)
    tensors = [arg for arg in args if torch.is_tensor(arg) and arg.is_floating_point()]
    tensors = [t for t in tensors if t.requires_grad] or [t.requires_grad_() for t in tensors]
    for module in filter(lambda value: isinstance(value, torch.nn.Module), [f, *args]):
        tensors += [parameter for parameter in module.parameters() if parameter.requires_grad]

    def seeded(*tensors):
        torch.default_generator.manual_seed(seed)
        return tuple(jax.tree.leaves(f(*args)))

    try:
        passed = torch.autograd.gradcheck(
            seeded, tensors, fast_mode=fast_mode, raise_exception=False
        )
    except RuntimeError:  # it cannot run a reentrant checkpoint
        return "raised"
    return "pass" if passed else "fail"


def jax_check(case, dtype, slip, seed):
    with jax.enable_x64(dtype == "float64"):
        f, *args = case.make(dtype, slip, seed)
        keys = [arg for arg in args if "key" in str(getattr(arg, "dtype", ""))]
        floats = args[: len(args) - len(keys)]
        try:
            check_grads(lambda *floats: f(*floats, *keys), floats, order=1, modes=["rev"])
        except AssertionError:
            return "fail"
        except (TypeError, ValueError):
            return "raised"
    return "pass"


def verdicts(name, checker, dtype, library=None):
    cases = [
        case
        for case in ZOO.values()
        if (case.library == library if library else dtype in case.dtypes)
    ]
    with warnings.catch_warnings(action="ignore"):
        counts = {
            kind: Counter(checker(case, dtype, slip, seed) for case, seed in product(cases, SEEDS))
            for kind, slip in (("wrong", True), ("right", False))
        }
    return {"case": name, "dtype": dtype, "pieces": len(cases), "seeds": len(SEEDS)} | counts


def norm_times():
    """JAX compiles for each new shape and dtype, so its caches are emptied first."""
    for name, dtype in product(NORMS, ("float32", "bfloat16")):
        taken = {}
        for kind, slip in (("right", False), ("wrong", True)):
            check = partial(oa.check_grad, *ZOO[NORMS[name]].make(dtype, slip))
            laps = [jax.clear_caches() or seconds(check) for _ in range(3)]
            taken[kind] = float(f"{min(laps):.3g}")
        yield {"case": f"{name}, {dtype}", "seconds": taken}


CONTESTANTS = [
    ("check_grad", ours, "float32"),
    ("check_grad", ours, "bfloat16"),
    ("PyTorch gradcheck, default", partial(gradcheck, fast_mode=False), "float64", "torch"),
    ("PyTorch gradcheck, fast mode", partial(gradcheck, fast_mode=True), "float64", "torch"),
    ("PyTorch gradcheck, fast mode", partial(gradcheck, fast_mode=True), "float32", "torch"),
    ("JAX check_grads", jax_check, "float64", "jax"),
    ("JAX check_grads", jax_check, "float32", "jax"),
]

if __name__ == "__main__":
    store("norms", norm_times())
    store("training", (verdicts(*contestant) for contestant in CONTESTANTS))
