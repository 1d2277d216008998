"""book/differences.md against real Paddle."""

import subprocess
import sys

import numpy as np
import paddle
import pytest

import opatlas as oa
import probes


@pytest.mark.parametrize(("call", "column", "shown"), probes.listed_differences())
def test_a_row_of_the_page(call, column, shown):
    assert probes.result(column, call) == shown


def test_static_full_gives_both_zeros_the_sign_of_the_first():
    code = (
        "import paddle; paddle.enable_static()\n"
        "zeros = [paddle.full([1], zero) for zero in (-0.0, 0.0)]\n"
        "print(*paddle.static.Executor().run(fetch_list=zeros))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[-0.] [-0.]\n"
    with oa.static.program_guard(program := oa.static.Program()):
        size = oa.static.data("size", [1], "int64")
        zeros = [oa.full(size, zero) for zero in (-0.0, 0.0)]
    ran = oa.static.Executor().run(program, {"size": [1]}, zeros)
    assert np.signbit(ran).tolist() == [[True], [False]]


def variable(api, dtype="float32"):
    return api.to_tensor([1.0], dtype, stop_gradient=False)


@pytest.mark.parametrize(("api", "total"), [(paddle, 2**24), (oa, 2**25)], ids=["paddle", "oa"])
def test_a_long_float32_sum(api, total):
    x = variable(api)
    api.tile(x, [2**25]).backward()
    assert x.grad.item() == total


def float16_tile(api):
    api.tile(x := variable(api, "float16"), [3]).backward()
    return x.grad.item()


def backward_twice(api):
    y = (x := variable(api)) * x
    y.backward()
    y.backward()
    return x.grad.item()


def unused_input(api):
    return api.grad(variable(api) * 2, variable(api))[0].item()


@pytest.mark.parametrize(
    ("program", "refusal", "ours"),
    [
        (float16_tile, "not registered", 3),
        (backward_twice, "retain_graph", 4),
        (unused_input, "allow_unused", 0),
    ],
)
def test_gradients_that_paddle_refuses(program, refusal, ours):
    with pytest.raises(Exception, match=refusal):
        program(paddle)
    assert program(oa) == ours


def test_paddle_no_longer_has_the_sharding_operators():
    registered = paddle.base.core.get_all_op_names()
    assert "tile" in registered and not {"split_ids", "merge_ids"} & set(registered)


def test_paddle_too_takes_the_first_element_of_a_listed_tensor():
    assert paddle.full([paddle.to_tensor([2, 5]), 3], 300).shape == [2, 3]


def test_backward_on_a_constant():
    x = paddle.ones([2])
    (x * 2).backward()
    assert x.grad is None
    with pytest.raises(ValueError, match="stop_gradient=False"):
        (oa.ones([2]) * 2).backward()


def test_a_static_count_of_minus_one():
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program := paddle.static.Program()):
            out = paddle.tile(paddle.static.data("x", [2], "float32"), [-1])
        assert list(out.shape) == [-1]
        with pytest.raises(ValueError, match="positive"):
            paddle.static.Executor().run(program, {"x": np.ones(2, "float32")}, [out])
    finally:
        paddle.disable_static()
    with oa.static.program_guard(oa.static.Program()), pytest.raises(ValueError, match="negative"):
        oa.tile(oa.static.data("x", [2]), [-1])
