import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch
import torch.nn.functional as F

import opatlas as oa

KERNEL = torch.randn(2, 2, 3, 3, generator=torch.Generator().manual_seed(0))
LIBRARIES = {
    "torch": (torch.Tensor, lambda shape, dtype: torch.zeros(shape, dtype=getattr(torch, dtype))),
    "jax": (jax.Array, jnp.zeros),
    "paddle": (paddle.Tensor, paddle.zeros),
}


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_function_gets_tensors_of_its_own_library_and_dtype(library, dtype):
    kind, zeros = LIBRARIES[library]
    x = zeros((30, 20), dtype)

    def f(given):
        assert isinstance(given, kind) and given.dtype == x.dtype
        return given.reshape((20, 30))

    assert oa.route(f, x).sources((19, 0)) == [(0, (28, 10))]
    assert "(20, 30)" in oa.show_grad(f, x)._repr_html_()


@pytest.mark.parametrize("library", LIBRARIES)
def test_sums_and_refusals(library):
    x = LIBRARIES[library][1]((2, 3), "float32")
    assert oa.route(lambda x: x.sum(0), x).sources(1) == [(0, (0, 1)), (0, (1, 1))]
    with pytest.raises(ValueError, match="only move elements"):
        oa.route(lambda x: x * x, x)


def test_the_chapters_pixel_shuffle_is_pytorchs():
    real = oa.route(torch.nn.PixelShuffle(2), torch.zeros(1, 4, 1, 2, requires_grad=True))
    ours = oa.route(lambda x: x.reshape(2, 2, 2).transpose(0, 2, 1).reshape(2, 4), np.zeros((4, 2)))
    for i, j in np.ndindex(2, 4):
        [(_, (_, channel, _, pixel))] = real.sources((0, 0, i, j))
        assert ours.sources((i, j)) == [(0, (channel, pixel))]


def test_each_function_gets_its_own_library_and_the_picture_says_which():
    functions = {"original": lambda x: x.repeat(2), "port": lambda x: jnp.repeat(x, 2)}
    unmarked = oa.show_difference(functions, np.zeros(3))
    assert unmarked.notes[0].endswith("Both ran on NumPy.")
    marked = dict(zip(functions, map(oa.using, ["torch", "jax"], functions.values())))
    assert oa.show_difference(marked, np.zeros(3)).notes == [
        "4 of 6 elements differ (marked ×). original ran on PyTorch, port ran on JAX."
    ]
    steps = [
        oa.using("torch", torch.t),
        oa.using("paddle", paddle.flatten),
        oa.using("jax", jnp.flip),
    ]
    assert "x[0, 1] → [1, 0] → [2] → [3]" in oa.show_steps(steps, np.zeros((2, 3)), (0, 1)).example


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    "f",
    [
        lambda x: F.avg_pool2d(x, 3, 2, 1),
        lambda x: F.interpolate(x, scale_factor=1.5, mode="bilinear"),
        lambda x: F.interpolate(x, size=(5, 3), mode="bicubic", align_corners=True),
        lambda x: F.conv2d(x, KERNEL.to(x.dtype), KERNEL[:, 0, 0, 0].to(x.dtype), padding=1),
        lambda x: F.batch_norm(x, *KERNEL[:, :, 0, 0].abs().to(x.dtype)),
        lambda x: x.float().cumsum(-1).to(x.dtype) @ KERNEL.view(4, 9).to(x.dtype),
    ],
)
def test_the_weights_are_pytorchs_jacobian(f, dtype):
    x = torch.zeros(1, 2, 4, 4, dtype=dtype)
    route, jacobian = oa.route(f, x), torch.autograd.functional.jacobian(f, x.float())
    got = torch.zeros_like(jacobian)
    for index in np.ndindex(route.outputs[0].values.shape):
        for (_, source), weight in zip(route.sources(index), route.weights(index)):
            got[index + source] = weight
    torch.testing.assert_close(
        got, jacobian, rtol=0, atol=4 * torch.finfo(dtype).eps * jacobian.abs().max()
    )


def test_pooling_is_the_same_in_two_libraries():
    def in_jax(x):
        return jax.lax.reduce_window(x, 0.0, jax.lax.add, (1, 3, 3), (1, 1, 1), "VALID") / 9

    pools = [oa.using("torch", lambda x: F.avg_pool2d(x, 3, 1)), oa.using("jax", in_jax)]
    x = np.random.default_rng(0).random((1, 5, 5), "float32")
    assert oa.show_difference(pools, x).notes[0].startswith("0 of 9 elements differ")


@pytest.mark.parametrize("library", ["torch", "paddle"])
def test_token_ids_and_a_cache_that_is_written_to(library):
    def write(cache, ids):
        cache[1:3] = ids

    route = oa.route(oa.using(library, write), np.zeros(4, int), np.arange(2))
    assert [route.sources(k) for k in (0, 2)] == [[(0, (0,))], [(1, (1,))]]
    assert oa.route(lambda x: x.view(2, 3).T, torch.arange(6)).sources((2, 0)) == [(0, (2,))]
