"""torch.nn.functional."""

import math
from typing import Any

import numpy as np

import opatlas as oa

from .arithmetic import sigmoid, softmax
from .memory import Tensor, missing

NUMPYS_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(input: Tensor, pad: Any, mode: str = "constant", value: float | None = None) -> Tensor:
    pairs = [(0, 0)] * (input.ndim - len(pad) // 2) + list(zip(pad[::2], pad[1::2]))[::-1]
    if mode == "constant":
        amounts = [amount for pair in pairs for amount in pair]
        return Tensor(oa.pad(input.value, amounts, value=value or 0))
    if input.ndim - len(pad) // 2 not in (1, 2):
        raise RuntimeError(f"pad: {mode} mode leaves one or two leading dimensions unpadded")
    if mode == "reflect" and any(max(pair) >= n for pair, n in zip(pairs, input.shape)):
        raise RuntimeError("pad: a reflected border must be narrower than the input")
    return input.seen_at(np.pad(input.places, pairs, NUMPYS_MODES[mode])).clone()


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = input @ weight.t()
    return product if bias is None else product + bias


def embedding(input: Tensor, weight: Tensor) -> Tensor:
    return weight.index_select(0, input.flatten()).view(*input.shape, weight.shape[1])


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    return Tensor(oa.one_hot(tensor.value, num_classes).astype("int64"))


def _pair(size: Any) -> list[int]:
    return list(size) if isinstance(size, list | tuple) else [size, size]


def unfold(
    input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    return Tensor(oa.unfold(input.value, *map(_pair, [kernel_size, stride, padding, dilation])))


def fold(
    input: Tensor,
    output_size: Any,
    kernel_size: Any,
    dilation: Any = 1,
    padding: Any = 0,
    stride: Any = 1,
) -> Tensor:
    settings = [output_size, kernel_size, stride, padding, dilation]
    return Tensor(oa.fold(input.value, *map(_pair, settings)))


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
) -> Tensor:
    if isinstance(padding, str):
        raise missing(f"conv2d with padding={padding!r}")
    columns = unfold(input, weight.shape[2:], dilation, padding, stride)
    reach = _pair(dilation)[0] * (weight.shape[2] - 1) + 1
    height = (input.shape[2] + 2 * _pair(padding)[0] - reach) // _pair(stride)[0] + 1
    out = (weight.flatten(1) @ columns).unflatten(2, (height, -1))
    return out if bias is None else out + bias[:, None, None]


def _windows(input: Tensor, kernel_size: Any, stride: Any) -> Tensor:
    (height, width), (down, across) = _pair(kernel_size), _pair(stride or kernel_size)
    return input.unfold(-2, height, down).unfold(-2, width, across).flatten(-2)


def max_pool2d(input: Tensor, kernel_size: Any, stride: Any = None) -> Tensor:
    return _windows(input, kernel_size, stride).max(-1).values


def avg_pool2d(input: Tensor, kernel_size: Any, stride: Any = None) -> Tensor:
    return _windows(input, kernel_size, stride).mean(-1)


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    return Tensor(oa.pixel_shuffle(input.value, upscale_factor))


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    return Tensor(oa.pixel_unshuffle(input.value, downscale_factor))


def silu(input: Tensor) -> Tensor:
    return input * sigmoid(input)


def layer_norm(
    input: Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Tensor:
    dims = list(range(-len(normalized_shape), 0))
    out = (input - input.mean(dims, True)) * (input.var(dims, False, True) + eps).rsqrt()
    scaled = out if weight is None else out * weight
    return scaled if bias is None else scaled + bias


def dropout(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    if training and p:
        raise ValueError("dropout in training is random; call eval(), or use p=0")
    return input


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    scores = query @ key.mT * (1 / math.sqrt(query.shape[-1]) if scale is None else scale)
    if is_causal:
        attn_mask = Tensor(np.tri(*scores.shape[-2:], dtype=bool))
    if attn_mask is not None and attn_mask.dtype == bool:
        scores = scores.masked_fill(~attn_mask, -math.inf)
    elif attn_mask is not None:
        scores = scores + attn_mask
    is_all_hidden = scores.amax(-1, True) == -math.inf
    weights = softmax(scores.masked_fill(is_all_hidden, 0), -1).masked_fill(is_all_hidden, 0)
    return dropout(weights, dropout_p) @ value
