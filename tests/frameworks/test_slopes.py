"""Slopes against PyTorch's Jacobians, and pictures of the frameworks' own layers."""

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch
import torch.nn.functional as F

import opatlas as oa
from scenes import texts

LAYERS = {
    "max": lambda x: x.amax(1),
    "pooling": lambda x: F.max_pool2d(x[None], 2),
    "relu": F.relu,
    "gelu": F.gelu,
    "softmax": lambda x: x.softmax(1),
    "cross entropy": lambda x: F.cross_entropy(x, torch.tensor([3, 0])),
    "layer norm": lambda x: F.layer_norm(x, [4]),
    "RMS norm": lambda x: F.rms_norm(x, [4], eps=1e-6),
    "attention": lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True),
    "sort": lambda x: x.sort().values,
}


def matrix_of(route):
    [x], [out] = route.inputs, route.outputs
    matrix = np.zeros((out.values.size, x.values.size))
    for row, index in enumerate(np.ndindex(out.values.shape)):
        for (_, source), weight in zip(route.sources(index), route.weights(index), strict=True):
            matrix[row, x.number(source)] = weight
    return matrix


def jacobian(f, x):
    return (
        torch.autograd.functional.jacobian(f, torch.tensor(x).double()).reshape(-1, x.size).numpy()
    )


@pytest.mark.parametrize("scale", [1e-3, 1, 30])
@pytest.mark.parametrize("name", LAYERS)
def test_the_weights_are_pytorchs_jacobian(name, scale):
    f = LAYERS[name]
    x = (scale * np.random.default_rng(0).normal(size=(2, 4))).astype("float32")
    expected = jacobian(f, x)
    np.testing.assert_allclose(matrix_of(oa.slopes(f, torch.tensor(x))), expected, 1e-9, 1e-11)
    # Behind NumPy arrays there is no backward pass to ask, so these are measured alone.
    measured = oa.slopes(lambda x: f(torch.tensor(x)).numpy(), x)
    np.testing.assert_allclose(matrix_of(measured), expected, 1e-6, 1e-8)


@pytest.mark.parametrize(
    ("softmax", "tensor"),
    [
        (jax.nn.softmax, jnp.array),
        (paddle.nn.functional.softmax, paddle.to_tensor),
        (oa.softmax, oa.to_tensor),
    ],
)
def test_every_library_gives_the_same(softmax, tensor):
    x = np.random.default_rng(0).normal(size=(2, 3)).astype("float32")
    found = matrix_of(oa.slopes(lambda x: softmax(x), tensor(x)))
    np.testing.assert_allclose(found, jacobian(LAYERS["softmax"], x), rtol=1e-9)


def test_a_framework_that_picks_a_side_of_a_tie_does_not_hide_it():
    picture = oa.show_grad(lambda x: x.max(0).values, torch.tensor([1.0, 5.0, 5.0]))
    assert texts(picture)[3:6] == ["0", "?", "?"] and "tie" in picture.notes[1]


@pytest.mark.parametrize(
    ("conv2d", "zeros"), [(F.conv2d, torch.zeros), (paddle.nn.functional.conv2d, paddle.zeros)]
)
def test_a_convolution_is_drawn_with_letters(conv2d, zeros):
    x, w = zeros([1, 1, 3, 3]), zeros([1, 1, 2, 2])
    assert oa.show(conv2d, x, w).example == "out[0, 0, 0, 0] = a·p + b·q + d·r + e·s"
    gradients = texts(oa.show_grad(conv2d, x, w))
    assert (gradients[4], gradients[9]) == ("1s+2r+3q+4p", "1a+2b+3d+4e")


def test_a_module_is_left_as_it_was():
    norm = torch.nn.BatchNorm1d(2)
    oa.show_grad(norm, torch.tensor([[1.0, 2.0], [4.0, 3.0], [0.0, 7.0]]))
    assert norm.running_var.tolist() == [1, 1] and norm.weight.grad is None
    assert norm.weight.dtype == torch.float32
