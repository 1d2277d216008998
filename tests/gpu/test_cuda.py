"""The checks and the pictures with tensors that live on an NVIDIA GPU. Skipped without one."""

import numpy as np
import pytest

import opatlas as oa

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def on_gpu(*shape, dtype=torch.float64):
    values = np.random.default_rng(0).normal(size=shape)
    return torch.tensor(values, dtype=dtype, device="cuda")


class SlippedSine(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        assert x.is_cuda
        ctx.save_for_backward(x)
        return x.sin()

    @staticmethod
    def backward(ctx, g):
        gradient = g * ctx.saved_tensors[0].cos()
        gradient[617] *= 1.5
        return gradient


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_check_grad_stays_on_the_device(dtype):
    x = on_gpu(1000, dtype=getattr(torch, dtype))
    assert oa.check_grad(torch.sin, x)
    report = oa.check_grad(SlippedSine.apply, x)
    assert (report.status, report.input_index) == ("fail", (617,))


def test_a_backward_whose_sums_come_in_any_order_is_no_false_alarm():
    index = torch.randint(50, (100_000,), generator=torch.Generator().manual_seed(0)).cuda()
    assert oa.check_grad(lambda x: x.index_select(0, index), on_gpu(50, 4, dtype=torch.float32))


def test_a_route_is_found_on_the_device():
    def f(x):
        assert x.is_cuda
        return x.T.roll(1, 0)

    assert oa.route(f, on_gpu(2, 3, dtype=torch.bfloat16)).sources((0, 1)) == [(0, (1, 2))]
    assert "<svg" in oa.show_grad(f, on_gpu(2, 3)).still()


def test_a_kernel_may_answer_with_a_tensor_on_the_device():
    def kernel(x, repeats):
        return torch.from_numpy(x.copy()).cuda().tile(repeats)

    oa.assert_op("tile", kernel, dtypes=["float32", "int64"])


def test_jax():
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.arange(6, dtype=np.float32), jax.devices("cuda")[0])
    assert oa.check_grad(lambda x: jax.numpy.tanh(jax.numpy.tile(x, 2) / 4), x, order=2)
    assert oa.route(jax.numpy.flip, x).sources((0,)) == [(0, (5,))]
