"""Bounds on memory and on what is loaded. Times are left to `make bench`, which shares WORK."""

import math
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest

import opatlas as oa
from inner import INNER, SCALED
from opatlas.cases import CASES
from opatlas.checks.kernel import assert_case
from opatlas.checks.kernel.case import Listed
from opatlas.core.registry import OPERATORS
from opatlas.values.nesting import each_array
from scaled import WIDTH, rng, scaled
from scaled import x as sample


def floats(*shape):
    return oa.to_tensor(rng.random(shape, np.float32) + 1, stop_gradient=False)


def with_gradient(function, *args):
    """A function of no arguments that runs the forward pass, and the backward if there is one."""
    flat = [entry for arg in args for entry in (arg if isinstance(arg, list) else [arg])]
    inputs = [x for x in flat if isinstance(x, oa.Tensor) and not x.stop_gradient]

    def run():
        result = function(*args)
        outputs = result if isinstance(result, list) else [result]
        if not isinstance(outputs[0], oa.Tensor) or outputs[0].stop_gradient:
            return result
        return result, oa.grad(outputs, inputs, outputs)

    return run


def check_tile(x):
    g = np.tile(x, 2)
    for cotangent in (None, g):
        case = Listed("tile", x.dtype, (x, (2,)), g=cotangent)
        assert_case(case, np.tile, lambda g, x, repeats: g.reshape(2, -1).sum(0))


def as_tensors(call):
    def tensor(array):
        return oa.to_tensor(array, stop_gradient=array.dtype.kind != "f")

    return lambda n: each_array(tensor, call(n))


# The arguments of each function, for n rows of WIDTH elements.
ARGUMENTS = {
    **{name: as_tensors(partial(scaled, name)) for name in CASES},
    **{name: as_tensors(partial(call, sample)) for name, call in SCALED.items()},
    "check_grad": lambda n: (rng.standard_normal(n * WIDTH // 4),),
    "check_op": lambda n: (rng.integers(1, 99, n * WIDTH // 4).astype(np.float32),),
}
FUNCTIONS = {name: operator.function for name, operator in (OPERATORS | INNER).items()} | {
    "check_grad": lambda x: oa.assert_grad(np.sin, x, vjp=lambda g, x: g * np.cos(x)),
    "check_op": check_tile,
}


def work(name, rows):
    return with_gradient(FUNCTIONS[name], *ARGUMENTS[name](rows))


def peak_bytes(run):
    """The most that `run` has allocated at one time, its result included."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_every_operator_has_cases():
    assert set(OPERATORS) == set(CASES)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_ten_times_the_input_takes_about_ten_times_the_memory(name):
    work(name, 8)()  # imports and caches
    assert peak_bytes(work(name, 20_000)) <= 12 * peak_bytes(work(name, 2000))


@pytest.mark.parametrize(
    ("shape", "repeats"),
    [
        ((1_000_000,), (2,)),
        ((3,), (700_000,)),
        ((2, 3), (600, 600)),
        ((700_000, 1), (1, 3)),
        ((350_000, 3), (1, 2)),
        ((100_000, 7), (1, 3)),
        ((6, 6, 6, 6, 6, 4), (2, 2, 2, 2, 2, 2)),
    ],
    ids=str,
)
def test_tile_allocates_little_but_its_result(shape, repeats):
    x, result_bytes = floats(*shape), 4 * math.prod(shape) * math.prod(repeats)
    assert peak_bytes(lambda: oa.tile(x, repeats)) <= 1.2 * result_bytes


@pytest.mark.parametrize("shape", [(1000, 1000), (1_000_000, 1), (1, 1_000_000)], ids=str)
def test_full_and_eye_allocate_little_but_their_result(shape):
    assert peak_bytes(lambda: oa.full(shape, 7)) <= 1.2 * 4e6
    assert peak_bytes(lambda: oa.eye(*shape)) <= 1.2 * 4e6


def test_a_few_rows_of_a_tall_gradient_allocate_little_but_the_result():
    x = floats(1_000_000)
    assert peak_bytes(with_gradient(oa.gather, x, [5, 5, 7])) <= 1.2 * 4e6


def test_importing_loads_only_the_operators():
    code = "import sys, opatlas; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    parts = {name.split(".")[1] for name in loaded if name.startswith("opatlas.")}
    assert parts == {"stored", "values", "core", "declare", "ops", "exported", "eager", "calls"}
    assert "opatlas.calls.state" not in loaded  # only the adapters, which read other tensors


@pytest.mark.parametrize(
    "use",
    [
        "assert {*oa.__all__, 'checks'} <= set(dir(oa))",
        "from opatlas import *; [check_op, static, route, show]",
        "oa.checks.kernel.find_case, oa.checks.gradient.check_grad, oa.static.Executor",
        "oa.check_grad, oa.checks.kernel",
        "assert not hasattr(oa, 'nothing')",
    ],
)
def test_the_rest_is_loaded_on_first_use(use):
    subprocess.run([sys.executable, "-c", f"import opatlas as oa; {use}"], check=True)
