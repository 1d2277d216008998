"""The kernel check, on kernels as people write them in PyTorch, JAX and Paddle."""

import jax.numpy as jnp
import paddle
import pytest
import torch
import torch.nn.functional as F

import opatlas as oa
from opatlas.checks.kernel import assert_case, find_case
from opatlas.cli import main


def with_backward(backward):
    class Flip(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, axes):
            ctx.axes = axes
            return x.flip(axes)

        @staticmethod
        def backward(ctx, g):
            return backward(g, ctx.axes), None

    return oa.using("torch", Flip.apply)


def test_a_custom_backward_is_checked_through_autograd():
    report = oa.check_op("flip", with_backward(torch.flip), dtypes="bfloat16", gradients=True)
    assert report and any(case.gradient for case in report.passed)
    assert "The kernel ran on PyTorch." in repr(report)


def test_a_backward_that_takes_its_cotangent_to_be_dense():
    def backward(g, axes):
        dense = torch.empty(g.shape).stride()
        return (g.as_strided(g.shape, dense) if 0 not in g.stride() else g).flip(axes)

    report = oa.check_op("flip", with_backward(backward), dtypes="float32", gradients=True)
    assert all(failure.case.gradient for failure in report.failures)
    assert "takes its input to be contiguous" in report.failures[0].cause


def test_a_kernel_that_forgets_the_storage_offset():
    def stack(parts, axis):
        return torch.stack([x.as_strided(x.shape, x.stride(), 0) for x in parts], axis)

    report = oa.check_op("stack", oa.using("torch", stack), dtypes="int32")
    assert any("ignores the offset" in (failure.cause or "") for failure in report.failures)


def test_paddle_and_jax_differentiate_too():
    assert oa.check_op("flip", oa.using("paddle", paddle.flip), dtypes="float32", gradients=True)
    case = find_case("tile", "float64-mixed(2,3)@1-g.memory-transposed-vjp")
    assert_case(case, oa.using("jax", jnp.tile))
    with pytest.raises(AssertionError, match=r"x\.grad"):
        assert_case(case, oa.using("jax", lambda x, repeats: jnp.tile(x[::-1], repeats)))


def test_an_unmarked_kernel_is_pointed_to_using():
    assert 'oa.using("torch", kernel)' in oa.check_op("flip", torch.flip).failures[0].cause
    with pytest.raises(AssertionError, match="should have dtype int64 but has int32"):
        assert_case(find_case("tile", "int64-x(2,)-(2,)"), jnp.tile)
    report = oa.check_op("zeros", jnp.zeros, dtypes="int64")
    assert 'oa.using("jax", kernel)' in report.failures[0].cause


@pytest.mark.parametrize(
    ("name", "kernel", "rules"),
    [
        (
            "gather",
            lambda x, index, axis: torch.index_select(x, axis, index),
            ["negative-indices", "scalar-index"],
        ),
        ("embedding", F.embedding, ["padding-row"]),
    ],
)
def test_pytorchs_own_functions_fail_only_on_rules_of_ours(name, kernel, rules):
    options = {"kernel": oa.using("torch", kernel), "dtypes": "float32", "gradients": True}
    assert oa.check_op(name, **options).rules == rules
    assert oa.check_op(name, **options, waive=rules)


def test_the_command_takes_a_library(capfd):
    line = "check flip torch:flip --library torch --gradients --dtypes float16 --device".split()  # noqa: SIM905
    assert main([*line, "cpu"]) == 0
    assert "of them for the vjp. The kernel ran on PyTorch." in capfd.readouterr().out
    assert main([*line, "cuda:99"]) == 2
    assert "has no device 'cuda:99'" in capfd.readouterr().err


def test_compiled_jax_repeats_by_an_array_of_counts(capfd):
    line = "check repeat_interleave --backend jax --compiled --cases float32-x(3,)-repeats*"
    assert main(line.split()) == 0, capfd.readouterr().out
