"""What the chapters say of the frameworks in prose, beyond what their tables show."""

import numpy as np
import paddle
import pytest
import torch

import opatlas as oa
from opatlas.frameworks import BACKENDS


def test_pytorch_refuses_a_negative_step():
    with pytest.raises(ValueError, match="step must be greater than zero"):
        torch.ones(3)[::-1]


def test_pytorch_has_a_default_seed_only_for_a_single_number():
    with pytest.raises(RuntimeError, match="only for scalar outputs"):
        (2 * torch.ones(2, requires_grad=True)).backward()


def test_pytorch_withholds_the_padding_rows_gradient_and_relies_on_its_being_zero():
    layer = torch.nn.Embedding(2, 1, padding_idx=0)
    layer(torch.tensor([0, 1])).sum().backward()
    assert layer.weight[0].item() == 0 and layer.weight.grad.tolist() == [[0], [1]]


def test_onnx_reads_a_zero_in_a_shape_as_paddle_does():
    op = BACKENDS["onnx"]().scope["op"]
    assert op.Reshape(np.ones((2, 3, 4), np.float32), [0, -1]).shape == (2, 12)


def test_pytorch_and_paddle_shuffle_pixels_alike():
    report = oa.assert_same(
        oa.using("torch", torch.nn.functional.pixel_shuffle),
        oa.using("paddle", paddle.nn.functional.pixel_shuffle),
        lambda c, r, h: (np.zeros((1, c * r * r, h, h), "float32"), r),
    )
    assert report.gradients


def test_numpy():
    assert np.eye(3)[[-1]].tolist() == [[0, 0, 1]]
    assert np.put_along_axis(x := np.zeros(2), np.array([1]), 7, 0) is None and x[1] == 7
