"""The shared way of calling a function, as the checks and the pictures use it."""

import contextlib
import dataclasses
import itertools
import json
import random
import subprocess
import sys
import threading

import numpy as np
import pytest

import opatlas as oa
from opatlas.calls import undo
from opatlas.calls.layouts import LAYOUTS, lay_out, owner_of_memory


@dataclasses.dataclass(frozen=True, slots=True)
class Batch:
    x: np.ndarray


def test_the_arrays_of_a_dataclass_are_refilled():
    inputs = [(Batch(np.zeros(3)), np.zeros(3))]
    report = oa.check_same(lambda b, y: b.x**2 + y, lambda b, y: b.x**3 + y, inputs)
    assert report.status == "fail" and "b.x(3,)" in repr(report.failure)
    oa.assert_same(lambda b, y: Batch(b.x + y), lambda b, y: {"x": y + b.x}, inputs)


@pytest.mark.parametrize(
    "wrap", [Batch, lambda dx: {"x": dx}, lambda dx: (Batch(dx),), lambda dx: dx]
)
def test_a_vjp_may_answer_for_a_dataclass_with_one_field(wrap):
    batch = Batch(np.array([1.0, 2.0]))
    oa.assert_grad(lambda b: b.x**2, batch, vjp=lambda g, b: wrap(2 * g * b.x))
    assert oa.check_grad(lambda b: b.x**2, batch, vjp=lambda g, b: wrap(g * b.x)).path == ("x",)


class Norm:
    """A layer as a course has students write it."""

    def __init__(self):
        self.mean, self.total, self.rng = np.zeros(3), np.zeros(()), np.random.default_rng(0)

    def forward(self, x):
        self.mean = 0.9 * self.mean + 0.1 * x.mean(0)
        self.total += 1
        self.mask = self.rng.random(x.shape) < 0.5
        return x * self.mask * self.total * np.random.uniform(1, 1) * random.uniform(1, 1)

    def backward(self, g, x):
        return g * self.mask


@pytest.mark.parametrize(
    "use",
    [
        lambda layer, x: oa.assert_grad(layer.forward, x, vjp=layer.backward),
        lambda layer, x: oa.assert_same(layer.forward, Norm().forward, [(x,)]),
        lambda layer, x: oa.show(lambda x: layer.forward(x) * 0, x),
    ],
)
def test_a_layer_of_numpy_arrays_is_left_as_it_was(use):
    layer, before = Norm(), (random.getstate(), np.random.get_state()[2])
    use(layer, np.arange(12.0).reshape(4, 3))
    assert not layer.mean.any() and layer.total == 0 and not hasattr(layer, "mask")
    assert layer.rng.random() == np.random.default_rng(0).random()
    assert (random.getstate(), np.random.get_state()[2]) == before


def test_a_picture_does_not_let_a_function_write_to_an_index_or_a_list():
    def f(x, index, sizes):
        index -= 1
        sizes.append(1)
        return x[index]

    index, sizes = np.array([2, 1]), [5]
    assert oa.route(f, np.zeros(2), index, sizes).sources(0) == [(0, (1,))]
    assert (index.tolist(), sizes) == ([2, 1], [5])


def test_a_backward_that_forgets_to_clear_its_buffer_does_not_pass():
    total = np.zeros(3)

    def vjp(g, x):
        total[...] += g * np.cos(x)
        return total

    assert not oa.check_grad(np.sin, np.ones(3), vjp=vjp)
    assert not total.any()


def test_a_port_that_forgets_to_clear_its_buffer_fails():
    scratch = np.zeros(3)
    report = oa.check_same(np.sin, lambda x: np.add(scratch, np.sin(x), scratch), [(np.ones(3),)])
    assert "after an earlier call" in repr(report.failure) and not scratch.any()


def test_every_step_of_undoing_is_taken_even_if_one_fails_or_is_interrupted():
    taken, interruptions = [], [KeyboardInterrupt]

    def interrupted_once():
        if interruptions:
            raise interruptions.pop()
        taken.append("second")

    with pytest.raises(ZeroDivisionError):
        undo.undoing(undo.later, lambda: taken.append("last"), lambda: 1 / 0, interrupted_once)
    assert taken == ["second", "last"] and not undo.mark()


@pytest.mark.parametrize("at_line", range(1, 50))
def test_another_thread_gets_its_turn_wherever_ctrl_c_strikes(at_line):
    lines = itertools.count(1)

    def trace(frame, event, _):
        if event == "line" and next(lines) == at_line:
            raise KeyboardInterrupt
        return trace

    with contextlib.suppress(KeyboardInterrupt):
        sys.settrace(trace)
        undo.undoing(undo.undoing, int)
        sys.settrace(None)
    other = threading.Thread(target=undo.undoing, args=[int], daemon=True)
    other.start()
    other.join(10)
    assert not other.is_alive()


@pytest.mark.parametrize("name", [name for name, layout in LAYOUTS.items() if layout.code])
@pytest.mark.parametrize("shape", [(3, 2), (2, 3, 4)])
def test_a_layout_is_what_its_snippet_makes(name, shape):
    def in_memory(view):
        return view.tolist(), view.strides, view.ctypes.data - owner_of_memory(view).ctypes.data

    a = np.arange(np.prod(shape)).reshape(shape)
    assert in_memory(lay_out(a, name)) == in_memory(eval(LAYOUTS[name].code.format(a="a")))


@pytest.mark.parametrize("count", [10, 100])
def test_many_arrays_take_no_more_calls_and_a_failure_still_names_one(count):
    calls = []

    def clamped(xs):
        calls.append(1)
        return [x.clip(-40, 40) if k == 9 else x for k, x in enumerate(xs)]

    report = oa.check_same(lambda xs: xs, clamped, [([np.zeros(3)] * count,)])
    assert "hundreds in xs[9]:" in repr(report.failure) and len(calls) < 150


@pytest.mark.parametrize(
    "report",
    [
        lambda: oa.check_grad(np.sqrt, np.ones(2), vjp=lambda g, x: g * np.nan),
        lambda: oa.check_same(np.sin, np.cos, lambda n: np.zeros(n)),
        lambda: oa.check_op("flip", lambda x, axes: x, dtypes="int8"),
    ],
)
def test_every_report_has_text_html_and_strict_json(report):
    report = report()
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["status"] == "fail"
    assert repr(report).startswith("Fail") and "Fail" in report._repr_html_()


def test_a_gradient_check_loads_neither_the_other_checks_nor_the_pictures():
    code = (
        "import sys, numpy as np, opatlas as oa;"
        "oa.assert_grad(np.sin, np.ones(2), vjp=lambda g, x: g * np.cos(x)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    parts = ["cases", "frameworks", "pictures", "routing", "checks.same", "checks.kernel"]
    assert not {f"opatlas.{part}" for part in parts} & set(loaded)
