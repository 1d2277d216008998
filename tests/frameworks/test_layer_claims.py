"""What the chapters on layers say of the frameworks. Their tables are read, and run."""

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch
import torch.nn.functional as F

from frameworks.test_chapter_claims import LIBRARIES, claims, gradient, table

PF = paddle.nn.functional
FRAMEWORKS = ["PyTorch", "JAX", "Paddle"]


def numbers(words):
    return [float(number) for number in words.split(", ")]


def pool_in_jax(x):
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (3,), (3,), "VALID")


# For each row of the tables, a function in each of FRAMEWORKS.
KINKED = {
    "x.max()": [lambda x: x.max()] * 3,
    "max along an axis": [lambda x: x.max(0).values, lambda x: x.max(0), lambda x: x.max(0)],
    "max pooling": [
        lambda x: F.max_pool1d(x[None, None], 3),
        pool_in_jax,
        lambda x: PF.max_pool1d(x[None, None], 3),
    ],
    "relu": [F.relu, jax.nn.relu, PF.relu],
    "maximum with 0": [lambda x, m=m: m.maximum(x, m.zeros_like(x)) for m in (torch, jnp, paddle)],
    "abs": [torch.abs, jnp.abs, paddle.abs],
}


@pytest.mark.parametrize(("corner", "values"), [("On a tie", [1.0, 5.0, 5.0]), ("At 0", [0.0])])
def test_ties_and_kinks(corner, values):
    for row, library, said in claims("max", corner):
        f = KINKED[row][FRAMEWORKS.index(library)]
        assert gradient(library, f, values) == numbers(said), (row, library)


@pytest.mark.parametrize("library", FRAMEWORKS)
def test_a_square_matrix_is_centred_the_wrong_way_in_silence(library):
    x = LIBRARIES[library][1]([[0.0, 2.0], [10.0, 30.0]])
    assert (x - x.mean(1)).tolist() == [[-1, -18], [9, 10]]


def test_the_weights_of_linear_layers():
    for code, shape, formula in table("matmul", "Layer")[1:]:
        layer = eval(code)
        x = (torch if code.startswith("torch") else paddle).arange(3.0)
        assert str(tuple(layer.weight.shape)) == shape
        expected = eval(formula, {"x": x, "w": layer.weight, "bias": layer.bias})
        assert layer(x).tolist() == pytest.approx(expected.tolist(), abs=1e-6)


def test_cross_entropy_takes_logits_and_a_mean_over_rows():
    for code, library, said in claims("softmax", "`cross_entropy` of"):
        functions, tensor = F if library == "PyTorch" else PF, LIBRARIES[library][1]
        names = {"x": tensor([[1.0, 2.0, 3.0]] * 2), "softmax": lambda x: functions.softmax(x, -1)}  # noqa: B023
        loss = functions.cross_entropy(eval(code, names), tensor([1, 1]))
        assert f"{loss.item():.3f}" == said
    with np.errstate(over="ignore"):
        assert np.isfinite(np.exp(np.float32([88, 89]))).tolist() == [True, False]


def test_variance_and_epsilon():
    values = [1.0, -1.0, 3.0, 5.0]
    for code, library, said in claims("layer_norm", "Variance"):
        x = LIBRARIES[library][1](values)
        assert f"{eval(code).item():.3g}" == f"{x.std().item() ** 2:.3g}" == said
    small = np.float32(values) / 1000
    expected = (small - small.mean()) / np.sqrt(small.var() + 1e-5)
    for module, tensor in (LIBRARIES["PyTorch"], LIBRARIES["Paddle"]):
        [normed] = module.nn.LayerNorm(4)(tensor(small[None])).tolist()
        assert normed == pytest.approx(expected, rel=1e-4)
    tiny = torch.nn.RMSNorm(1)(torch.tensor([1e-8])).item()
    assert (1e-8 / tiny) ** 2 == pytest.approx(1e-7, rel=0.25)


def test_which_convolutions_reverse_the_filter():
    x, w = np.float32([[[1, 2, 3]]]), np.float32([[[1, 10]]])
    results = [
        [F.conv1d(*map(torch.tensor, (x, w))), PF.conv1d(*map(paddle.to_tensor, (x, w)))],
        [jax.lax.conv(x, w, (1,), "VALID")],
        [xp.correlate(x[0, 0], w[0, 0]) for xp in (np, jnp)],
        [xp.convolve(x[0, 0], w[0, 0], "valid") for xp in (np, jnp)],
    ]
    for (_, said), found in zip(table("convolution", "Function")[1:], results, strict=True):
        assert [np.ravel(out.tolist()).tolist() for out in found] == [numbers(said)] * len(found)


def multihead(q, k, v, mask):
    layer = torch.nn.MultiheadAttention(1, 1, bias=False)
    for weight in layer.parameters():
        torch.nn.init.ones_(weight)
    return layer(q, k, v, attn_mask=mask)[0]


def test_what_an_attention_mask_means():
    q, v = np.zeros((3, 1), "float32"), np.float32([[2], [4], [12]])
    mask = np.array([[True, False, False], [True] * 3, [False] * 3])
    in_torch = [*map(torch.tensor, (q, q, v, mask))]
    results = [
        F.scaled_dot_product_attention(*in_torch),
        multihead(*in_torch),
        jax.nn.dot_product_attention(q[:, None], q[:, None], v[:, None], mask=mask[None]),
    ]
    for (_, means, gives), out in zip(table("attention", "Function")[1:], results, strict=True):
        first, all_true, all_false = np.ravel(out.tolist())
        assert first == {"may see": 2, "hidden": 8}[means]
        expected = {"zeros": 0, "NaN": np.nan, "the mean of the values": 6}[gives]
        blind = all_false if means == "may see" else all_true
        assert blind == pytest.approx(expected, nan_ok=True)
