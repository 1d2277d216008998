import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch

import opatlas as oa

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
