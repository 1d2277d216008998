"""The chapters of "In real models": the lines that they print for each framework, run in it."""

import ast
import json
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import paddle
import pytest
import torch
import torch.nn.functional as F
from onnx.reference import ReferenceEvaluator

import opatlas as oa

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
MODULES = {"np": np, "oa": oa, "torch": torch, "F": F, "jax": jax, "jnp": jnp}
MODULES |= {"paddle": paddle, "onnx": onnx}
ARRAY = {"PyTorch": torch.tensor, "JAX": jnp.asarray, "Paddle": paddle.to_tensor}
every_framework = pytest.mark.parametrize("framework", ARRAY)


def cells(name, kind):
    stored = json.loads((NOTEBOOKS / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in stored if cell["cell_type"] == kind]


@cache
def chapter(name):
    """The functions that a chapter defines. Nothing else in it is run."""
    tree = ast.parse("\n".join(cells(name, "code")))
    tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    tree.body = [node for node in tree.body if not node.decorator_list]  # the marking is sealed
    exec(compile(tree, name, "exec"), names := dict(MODULES))
    return SimpleNamespace(**names)


def printed(name, framework):
    """What is defined by the block of the chapter's text whose first line names the framework."""
    text = "\n".join(cells(name, "markdown"))
    [block] = re.findall(rf"```python\n# [\w ]*{framework}[\w ]*\n(.*?)```", text, re.DOTALL)
    exec(block, names := dict(vars(chapter(name))))
    return SimpleNamespace(**names)


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def call(framework, f, *args):
    args = [ARRAY[framework](arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    return np.asarray(f(*args))


def run_node(node, *arrays, opset=23):
    helper, feed = onnx.helper, dict(zip(filter(None, node.input), arrays, strict=True))
    code = helper.np_dtype_to_tensor_dtype
    inputs = [helper.make_tensor_value_info(x, code(a.dtype), a.shape) for x, a in feed.items()]
    outputs = [helper.make_empty_tensor_value_info(y) for y in node.output]
    graph = helper.make_graph([node], "chapter", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return session.run(None, {x: np.ascontiguousarray(a) for x, a in feed.items()})


def node_of(kind, *inputs, **attributes):
    return onnx.helper.make_node(kind, inputs, ["out"], **attributes)


def close(a, b):
    return np.shape(a) == np.shape(b) and np.allclose(a, b, atol=1e-5)


# Rotary embeddings


@every_framework
def test_converted_weights_give_the_same_scores_with_the_other_pairing(framework):
    book, convert = chapter("rotary"), printed("rotary", framework).to_halves
    x, wq, wk, bias = normal((4, 5), (18, 5), (18, 5), 18)

    def converted(w):
        if framework == "PyTorch":
            return call(framework, convert, w, 3)
        return call(framework, convert, w.T, 3).T

    scores = book.scores(book.rope_halves, x, converted(wq), converted(wk), 3)
    assert close(scores, book.original(x, wq, wk, 3))
    assert close(converted(bias), book.to_halves(bias, 3))


def test_pytorch_keeps_a_row_for_each_feature_and_paddle_a_column():
    assert list(torch.nn.Linear(2, 6).weight.shape) == [6, 2]
    assert list(paddle.nn.Linear(2, 6).weight.shape) == [2, 6]


def test_complex_numbers_pair_neighbours():
    book, [x] = chapter("rotary"), normal((4, 6))
    pairs = torch.view_as_complex(torch.tensor(x).reshape(4, 3, 2))
    turned = torch.view_as_real(pairs * torch.tensor(np.exp(1j * book.angles(x))))
    assert close(turned.flatten(1).numpy(), book.rope_neighbours(x))


def test_onnx_has_both_pairings_and_halves_by_default():
    book, node, [x] = chapter("rotary"), printed("rotary", "ONNX").node, normal((1, 2, 4, 6))
    angles = book.angles(x).astype("float32")
    args = x, np.cos(angles), np.sin(angles), np.arange(4)[None]
    assert close(run_node(node, *args)[0], book.rope_neighbours(x))
    assert close(run_node(node_of(node.op_type, *node.input), *args)[0], book.rope_halves(x))


# "SAME" padding


def convolved(image, w, stride):
    """By the chapter's windows."""
    stops = [-(-n // stride) for n in image.shape[2:]]
    seen = chapter("same_padding").original_2d(image[0, 0], w.shape[-1], stride)
    return (w.ravel() @ seen).reshape(1, 1, *stops)


@pytest.mark.parametrize("framework", [*ARRAY, "ONNX"])
@pytest.mark.parametrize(("height", "width", "k"), [(6, 7, 3), (9, 8, 7), (5, 6, 2), (4, 6, 1)])
def test_each_spelling_of_same_sees_the_chapters_windows(framework, height, width, k):
    lines = printed("same_padding", framework)
    x, w = normal((1, 1, height, width), (1, 1, k, k))
    if framework == "ONNX":
        [out] = run_node(lines.node, x, w)
    else:
        out = call(framework, lines.conv_same, x, w, 2)
    assert close(out, convolved(x, w, 2))


def test_pytorch_refuses_same_at_stride_2():
    with pytest.raises(RuntimeError, match="not supported for strided"):
        F.conv2d(torch.ones(1, 1, 4, 4), torch.ones(1, 1, 3, 3), stride=2, padding="same")


def test_pytorchs_padding_is_the_chapters_port_and_each_framework_can_give_it():
    x, w = normal((1, 1, 6, 8), (1, 1, 3, 3))
    row = call("PyTorch", F.conv1d, x[0, :, :1], w[0, :, :1], None, 2, 1)
    assert close(row[0, 0], chapter("same_padding").port(x[0, 0, 0], 3, 2) @ w[0, 0, 0])

    wanted = call("PyTorch", F.conv2d, x, w, None, 2, 1)
    assert close(jax.lax.conv_general_dilated(x, w, (2, 2), [(1, 1), (1, 1)]), wanted)
    assert close(call("Paddle", paddle.nn.functional.conv2d, x, w, None, 2, 1), wanted)
    assert close(run_node(node_of("Conv", "x", "w", strides=[2, 2], pads=[1] * 4), x, w)[0], wanted)


def test_same_lower_is_same_seen_in_a_mirror():
    x, w = normal((1, 1, 6, 7), (1, 1, 3, 3))
    [out] = run_node(node_of("Conv", "x", "w", strides=[2, 2], auto_pad="SAME_LOWER"), x, w)
    assert close(np.flip(out), convolved(np.flip(x), np.flip(w), 2))


def test_with_same_jax_allows_for_a_dilation_and_paddle_drops_it():
    x, w = normal((1, 1, 8, 8), (1, 1, 3, 3))
    spread = np.zeros((1, 1, 5, 5))
    spread[..., ::2, ::2] = w
    wanted = convolved(x, spread, 2)
    assert close(jax.lax.conv_general_dilated(x, w, (2, 2), "SAME", rhs_dilation=(2, 2)), wanted)

    def in_paddle(padding):
        return call("Paddle", paddle.nn.functional.conv2d, x, w, None, 2, padding, 2)

    assert close(in_paddle("SAME"), convolved(x, w, 2))
    assert close(in_paddle([*chapter("same_padding").same_pads(8, 5, 2)] * 2), wanted)


# The key/value cache


def attention_inputs():
    return normal((6, 5, 4), (2, 5, 4), (2, 5, 4))


def attend_in(framework, step, q, k, v):
    axes = (0, 1, 2) if framework == "PyTorch" else (1, 0, 2)
    return call(framework, step, *(a.transpose(axes)[None] for a in (q, k, v)))[0].transpose(axes)


@every_framework
def test_a_step_with_a_cache_gives_what_no_cache_would(framework):
    q, k, v = attention_inputs()
    out = attend_in(framework, printed("kv_cache", framework).step, q[:, 3:], k, v)
    assert close(out, chapter("kv_cache").no_cache(q, k, v, 3))


@every_framework
def test_is_causal_means_top_left(framework):
    book, (q, k, v) = chapter("kv_cache"), attention_inputs()
    attention = {
        "PyTorch": lambda *a, **kw: F.scaled_dot_product_attention(*a, enable_gqa=True, **kw),
        "JAX": jax.nn.dot_product_attention,
        "Paddle": paddle.nn.functional.scaled_dot_product_attention,
    }[framework]
    out = attend_in(framework, lambda *a: attention(*a, is_causal=True), q[:, 3:], k, v)
    assert close(out, book.with_cache(book.top_left)(q, k, v, 3))


def test_pytorchs_repeat_tiles():
    book, [keys] = chapter("kv_cache"), normal((2, 3))
    assert close(torch.tensor(keys).repeat(2, 1).numpy(), book.tiled(keys, 2))
    assert close(torch.tensor(keys).repeat_interleave(2, 0).numpy(), book.repeated(keys, 2))


def test_onnx_places_the_mask_after_its_cache_and_returns_a_longer_one():
    q, k, v = attention_inputs()
    args = q[:, 3:], k[:, 3:], v[:, 3:], k[:, :3], v[:, :3]
    out, all_k, all_v = run_node(printed("kv_cache", "ONNX").node, *(a[None] for a in args))
    assert close(out[0], chapter("kv_cache").no_cache(q, k, v, 3))
    assert close(all_k[0], k) and close(all_v[0], v)


# Experts


@every_framework
@pytest.mark.parametrize("choice", [[2, 0, 2, 1, 0], [2, 2, 0, 2, 0]], ids=["all", "one idle"])
def test_sorting_is_the_round_trip_of_split_ids_and_merge_ids(framework, choice):
    (x, w), choice = normal((5, 2), (3, 2, 4)), np.array(choice)
    out = call(framework, printed("experts", framework).visit, x, choice, w)
    assert close(out, chapter("experts").visit(x, choice, w).numpy())


@every_framework
def test_each_router_takes_the_softmax_before_it_picks(framework):
    book, [logits] = chapter("experts"), normal((4, 5))
    gates, choice = printed("experts", framework).route(ARRAY[framework](logits), 2)
    assert close(np.asarray(gates), book.original(oa.to_tensor(logits), 2).numpy())
    assert np.array_equal(choice, book.top(oa.to_tensor(logits), 2))


# Pixel shuffle


def functional(framework):
    return F if framework == "PyTorch" else paddle.nn.functional


@pytest.mark.parametrize("framework", ["PyTorch", "Paddle"])
def test_pytorch_and_paddle_have_our_order(framework):
    [x] = normal((2, 8, 2, 6))
    for name in ["pixel_shuffle", "pixel_unshuffle"]:
        theirs = getattr(functional(framework), name)
        assert close(call(framework, theirs, x, 2), getattr(oa, name)(x, 2).numpy())


def test_with_channels_last_paddle_and_the_lines_for_jax_have_it_too():
    [x] = normal((2, 12, 2, 3))
    last, wanted = x.transpose(0, 2, 3, 1), oa.pixel_shuffle(x, 2).numpy().transpose(0, 2, 3, 1)
    assert close(call("Paddle", paddle.nn.functional.pixel_shuffle, last, 2, "NHWC"), wanted)
    assert close(call("JAX", printed("pixel_shuffle", "JAX").pixel_shuffle, last, 2), wanted)


def test_onnx_has_the_other_order_unless_it_is_told():
    [x] = normal((1, 2, 4, 6))
    [deep] = run_node(node_of("SpaceToDepth", "x", blocksize=2), x)
    assert close(deep, chapter("pixel_shuffle").space_to_depth(x, 2))
    assert close(run_node(node_of("DepthToSpace", "x", blocksize=2), deep)[0], x)
    [out] = run_node(node_of("DepthToSpace", "x", blocksize=2, mode="CRD"), deep)
    assert close(out, oa.pixel_shuffle(deep, 2).numpy())


def test_space_to_depth_has_a_mode_from_opset_28():
    assert "mode" not in onnx.defs.get_schema("SpaceToDepth", 27).attributes
    [x], node = normal((1, 2, 4, 6)), node_of("SpaceToDepth", "x", blocksize=2, mode="CRD")
    [out] = ReferenceEvaluator(node, opsets={"": 28}).run(None, {"x": x})
    assert close(out, oa.pixel_unshuffle(x, 2).numpy())


@pytest.mark.parametrize("framework", ["PyTorch", "Paddle"])
def test_reordered_weights_make_up_for_the_other_order(framework):
    lines, nn = printed("pixel_shuffle", framework), functional(framework)
    arrays = normal((1, 3, 8, 8), (12, 3, 3, 3), 12, (5, 12, 3, 3))
    x, before, bias, after = map(ARRAY[framework], arrays)

    deep = nn.conv2d(x, *lines.before_shuffle(before, bias, 2)).numpy()
    [out] = run_node(node_of("DepthToSpace", "x", blocksize=2), deep)
    assert close(out, nn.pixel_shuffle(nn.conv2d(x, before, bias), 2).numpy())

    [deep] = run_node(node_of("SpaceToDepth", "x", blocksize=2), x.numpy())
    out = nn.conv2d(ARRAY[framework](deep), lines.after_unshuffle(after, 2)).numpy()
    assert close(out, nn.conv2d(nn.pixel_unshuffle(x, 2), after).numpy())
