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


def declare(api, build):
    paddle.enable_static()
    try:
        with api.static.program_guard(api.static.Program()):
            return build(api, api.static.data)
    finally:
        paddle.disable_static()


def diag_of_unknown(api, data):
    return tuple(api.diag(data("x", [-1], "float32"), 3).shape)


def one_meets_unknown(api, data):
    return api.take_along_axis(data("x", [-1, 3], "float32"), data("i", [1, 2], "int64"), 1).shape[
        0
    ]


@pytest.mark.parametrize(
    ("build", "theirs", "ours"), [(diag_of_unknown, (2, 2), (-1, -1)), (one_meets_unknown, 1, -1)]
)
def test_sizes_that_paddle_guesses(build, theirs, ours):
    assert (declare(paddle, build), declare(oa, build)) == (theirs, ours)


@pytest.mark.parametrize(
    "use",
    [
        lambda api, x, axis: api.concat([x, x], axis),
        lambda api, x, axis: api.split(x, 2, axis)[0],
        lambda api, x, axis: api.gather(x, x.astype("int64"), axis),
    ],
)
def test_an_axis_that_is_fed(use):
    def build(api, data):
        return use(api, data("x", [2], "float32"), data("axis", [1], "int64")).ndim

    assert declare(paddle, build) == 1
    with pytest.raises(TypeError, match="axis must be known"):
        declare(oa, build)


@pytest.mark.parametrize(
    "use",
    [
        lambda api, x: api.put_along_axis(x, x.astype("int64") * 0, 2.0, 0, "mean"),
        lambda api, x: api.flip(x, 0, "flipped"),
    ],
)
def test_what_only_paddle_offers(use):
    assert use(paddle, variable(paddle)).shape == [1]
    with pytest.raises((TypeError, ValueError)):
        use(oa, variable(oa))


def test_the_rows_of_a_sparse_gradient():
    theirs, ours = (api.to_tensor([[1.0], [2.0]], stop_gradient=False) for api in (paddle, oa))
    ids = [1, 0, 1]
    paddle.nn.functional.embedding(paddle.to_tensor(ids), theirs, 0, sparse=True).backward()
    oa.embedding(ids, ours, 0, sparse=True).backward()
    assert (theirs.grad.rows(), ours.grad.rows.tolist()) == ([1, 0, 1], [1, 1])


def test_a_negative_number_of_parts_ends_paddles_process():
    code = "import paddle; paddle.split(paddle.ones([6]), -1)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode < 0
    with pytest.raises(ValueError, match="parts"):
        oa.split(oa.ones([6]), -1)


@pytest.mark.parametrize(
    "call", ["embedding(tensor([-1]), x(3, 2), None)", "gather(x(0), tensor([0]), 0)"]
)
def test_an_index_that_paddle_does_not_check(call):
    assert probes.result("Paddle", call).startswith("float32 [")  # the values vary
    assert probes.result("opatlas", call) == "error"


def test_unfold_is_paddles_functional_one_and_not_its_namesake():
    x = np.arange(16.0).reshape(1, 1, 4, 4)
    ours, theirs = oa.unfold(x, 2, 2, 1), paddle.to_tensor(x)
    assert ours.tolist() == paddle.nn.functional.unfold(theirs, 2, 2, 1).tolist()
    assert (ours.shape, paddle.unfold(theirs, 2, 2, 1).shape) == ([1, 4, 9], [1, 1, 3, 4, 2])


def test_the_fourth_argument_of_grad():
    def can_go_on(api, *flags):
        x = api.to_tensor([2.0], stop_gradient=False)
        return not api.grad(x * x, x, None, *flags)[0].stop_gradient

    for flags in [(False,), (True, False), (True, True)]:
        assert can_go_on(oa, *flags) == can_go_on(paddle, *flags)
    assert not can_go_on(paddle, True)
    with pytest.raises(TypeError, match="retain_graph in Paddle, and create_graph here"):
        can_go_on(oa, True)


def test_paddles_arange_runs_past_its_end():
    assert oa.arange(0, 1000, 0.01)[-1].item() < 1000 < paddle.arange(0, 1000, 0.01)[-1].item()


def test_paddle_misplaces_the_gradient_of_a_negative_index_select():
    """In a process of its own, since it can also write outside the gradient."""
    code = (
        "import paddle; x = paddle.to_tensor([1.0, 2.0, 3.0], stop_gradient=False)\n"
        "paddle.index_select(x, paddle.to_tensor([-1])).backward(); print(x.grad.tolist())"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ran.returncode < 0 or ran.stdout == "[1.0, 0.0, 0.0]\n"


def test_a_sum_of_narrow_integers_wraps_round_only_in_paddle():
    for dtype in ("int8", "uint8"):
        assert [api.full([300], 1, dtype).sum().item() for api in (paddle, oa)] == [44, 300]
