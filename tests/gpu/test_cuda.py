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


def test_a_port_check_varies_fresh_weights_and_masks_on_the_device():
    class Pooled(torch.nn.LayerNorm):
        def forward(self, x, mask):
            assert x.is_cuda and mask.is_cuda
            return (super().forward(x) * mask[..., None]).sum(1)

    class Unmasked(torch.nn.LayerNorm):
        def forward(self, x, mask):
            return super().forward(x).sum(1)

    inputs = [(on_gpu(1, 5, 8, dtype=torch.float32), torch.ones(1, 5, device="cuda"))]
    reference = Pooled(8).cuda()
    oa.assert_same(reference, Pooled(8).cuda(), inputs)
    report = oa.check_same(reference, Unmasked(8).cuda(), inputs)
    assert report.status == "fail" and "values in mask" in repr(report)
    assert (reference.weight == 1).all() and reference.weight.grad is None


def test_a_port_check_sends_no_index_out_of_range_to_the_device():
    def reference(table, labels, classes=5, ignore_index=255):
        return table[labels] * torch.nn.functional.one_hot(labels, classes).sum()

    def port(table, labels, classes=5, ignore_index=255):
        return table.index_select(0, labels) * len(labels)

    labels = torch.tensor([4, 1, 3, 2], device="cuda")
    oa.assert_same(reference, port, [(on_gpu(5, 4), labels)])
    torch.cuda.synchronize()  # a failed assertion on the device would raise here
