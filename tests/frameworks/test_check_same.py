import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import torch.nn.functional as F

import opatlas as oa
from frameworks import ports
from frameworks.ports import RIGHT, WRONG, zeros
from opatlas.calls.tree import flatten
from opatlas.values.libraries import to_host


def each(table):
    cases = [(name, dtype) for name, port in table.items() for dtype in port.dtypes]
    return pytest.mark.parametrize(("name", "dtype"), cases)


def torched(*functions):
    return [oa.using("torch", f) for f in functions]


def test_the_zoo_is_large_and_mixed():
    for table in (RIGHT, WRONG):
        libraries = {port.candidate.adapter.name for port in table.values()}
        assert len(table) >= 25 and libraries == {"torch", "jax", "paddle", "numpy"}


@each(RIGHT)
def test_a_right_port_passes(name, dtype):
    report = RIGHT[name].check(dtype)
    assert report.status == "pass", report
    assert bool(report.gradients) == (RIGHT[name].candidate.adapter.name != "numpy")


SMALLEST = {
    "blocks_then_channels": {"c": 2, "r": 2, "h": 1},
    "heads_tiled": {"heads": 2, "groups": 2, "t": 1},
    "nearest_to_the_centre": {"n": 2, "m": 1},
    "last_block_forgotten": {"rows": 1, "n": 257},
    "repeated_ids_overwrite": {"rows": 1, "n": 2, "d": 1},
    "mean_of_the_two": {"n": 2},
}


@pytest.mark.filterwarnings("ignore:var")  # the unbiased variance of one number
@each(WRONG)
def test_a_wrong_port_fails_and_its_snippet_runs(name, dtype, capsys):
    report = WRONG[name].check(dtype)
    assert report.status == "fail" and report.failure.kind == "values", report
    assert report.sizes == SMALLEST.get(name, report.sizes)
    exec(report.failure.snippet, scope := dict(vars(ports)))
    if "expected" not in scope:
        assert capsys.readouterr().out.startswith("Fail")
        return
    found = [flatten(scope[key], key).values() for key in ("expected", "got")]
    results = [[to_host(a).tolist() for a in arrays] for arrays in found]
    assert results[0] != results[1]


def test_paddles_mean_loss_counts_the_labels_that_it_ignores():
    logits, labels = np.zeros((2, 2), "float32"), np.array([0, -100])
    port = WRONG["loss_built_in"]
    assert float(port.reference(logits, labels)) == pytest.approx(np.log(2))
    assert float(port.candidate(logits, labels)) == pytest.approx(np.log(2) / 2)


def test_a_pixel_shuffle_is_right_at_one_channel_and_a_resize_at_twice_the_size():
    for name, shape, number in [
        ("blocks_then_channels", (1, 4, 3, 3), 2),
        ("nearest_to_the_centre", (1, 1, 3), 6),
    ]:
        x = np.random.default_rng(0).standard_normal(shape, "float32")
        port = WRONG[name]
        np.testing.assert_array_equal(port.candidate(x, number), port.reference(x, number))


def test_the_two_forms_of_gelu_agree_in_bfloat16():
    pair = torched(F.gelu, lambda x: F.gelu(x, approximate="tanh"))
    reports = [oa.check_same(*pair, lambda n: zeros(n), dtypes=d) for d in ports.BOTH]
    assert [report.status for report in reports] == ["fail", "pass"]


def test_a_right_formula_that_loses_precision_is_told_so():
    pair = torched(ports.softmax, ports.through_logsumexp)
    report = oa.check_same(*pair, [(zeros(16, 4099),)], dtypes="bfloat16")
    assert report.status == "fail" and "In float64 they agree" in repr(report)
    assert "float64" not in repr(WRONG["slope_doubled"].check("bfloat16"))


def test_a_write_in_place_has_the_gradient_of_its_functional_port():
    reference, inputs = oa.using("torch", lambda x: x.mul_(2)), [(zeros(3),)]
    report = oa.check_same(reference, oa.using("jax", lambda x: x * 2), inputs)
    assert report and report.gradients
    halved = oa.using("jax", lambda x: x + jax.lax.stop_gradient(x))
    assert "x.grad" in oa.check_same(reference, halved, inputs).failure.message


def test_a_backward_that_ignores_the_cotangents_strides_fails():
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: 2 * x)
        backward = staticmethod(lambda ctx, g: 2 * g.as_strided(g.shape, (g.shape[1], 1)))

    report = oa.check_same(*torched(lambda x: 2 * x, Double.apply), lambda n, m: zeros(n, m))
    assert "the cotangent transposed" in repr(report)


def test_a_modules_parameters_are_compared_in_place_or_through_a_dict():
    layer = torch.nn.Linear(2, 3)
    parameters = dict(layer.named_parameters())

    def reference(p, x):
        return torch.func.functional_call(layer, p, x)

    def frozen_bias(p, x):
        return x @ p["weight"].T + p["bias"].detach()

    pair = torched(layer, lambda x: frozen_bias(parameters, x))
    assert "parameter bias.grad" in oa.check_same(*pair, lambda n: zeros(n, 2)).failure.message
    report = oa.check_same(reference, frozen_bias, lambda n: (parameters, torch.zeros(n, 2)))
    assert "p['bias'].grad" in report.failure.message
    assert all(parameter.grad is None for parameter in parameters.values())


def test_an_unmarked_function_is_named_with_its_library_and_pointed_to_using():
    inputs, marked = [(zeros(3),)], oa.using("torch", torch.relu)
    report = oa.check_same(lambda x: x.repeat(2), lambda x: jnp.repeat(x, 2), inputs)
    assert report.reference == "the reference on NumPy"
    assert "oa.using" in oa.check_same(marked, torch.relu, inputs).hint
    assert "oa.using" in oa.check_same(torch.relu, marked, inputs).incomplete


def test_the_kernel_check_names_a_marked_kernels_library():
    assert "PyTorch" in repr(oa.check_op("flip", oa.using("torch", torch.flip), dtypes="float32"))
