"""Ports as people write them, each beside the PyTorch function that it was made from."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import paddle.nn.functional as P
import torch
import torch.nn.functional as F

import opatlas as oa


class Port(NamedTuple):
    reference: Any
    candidate: Any
    inputs: Any
    dtypes: tuple[str, ...]

    def check(self, dtype, seed=0):
        return oa.check_same(self.reference, self.candidate, self.inputs, dtypes=dtype, seed=seed)


RIGHT, WRONG = {}, {}
# Paddle has few bfloat16 kernels on a CPU, and JAX takes long to compile for every size.
BOTH, FLOAT32, BFLOAT16 = ("float32", "bfloat16"), ("float32",), ("bfloat16",)


def zeros(*shape):
    return np.zeros(shape, "float32")


def model(inputs):
    """Gives a reference the decorators `right` and `wrong`, for its ports."""

    def mark(reference):
        def registering(table):
            def port(library, dtypes=BOTH):
                def register(f):
                    pair = oa.using("torch", reference), oa.using(library, f)
                    table[f.__name__] = Port(*pair, inputs, dtypes)
                    return f

                return register

            return port

        reference.right, reference.wrong = registering(RIGHT), registering(WRONG)
        return reference

    return mark


# Moving


@model(lambda c, r, h: (zeros(1, c * r * r, h, h), r))
def depth_to_space(x, r):
    return F.pixel_shuffle(x, r)


@depth_to_space.right("numpy")
def channels_then_blocks(x, r):
    n, c, h, w = x.shape
    x = x.reshape(n, c // r**2, r, r, h, w).transpose(0, 1, 4, 2, 5, 3)
    return x.reshape(n, c // r**2, h * r, w * r)


@depth_to_space.wrong("jax")
def blocks_then_channels(x, r):
    n, c, h, w = x.shape
    x = x.reshape(n, r, r, c // r**2, h, w).transpose(0, 3, 4, 1, 5, 2)
    return x.reshape(n, c // r**2, h * r, w * r)


@model(lambda heads, groups, t: (zeros(2, heads, t, 4), groups))
def repeat_kv(kv, groups):
    b, heads, t, d = kv.shape
    return kv[:, :, None].expand(b, heads, groups, t, d).reshape(b, heads * groups, t, d)


@repeat_kv.right("jax", FLOAT32)
def heads_interleaved(kv, groups):
    return jnp.repeat(kv, groups, axis=1)


@repeat_kv.wrong("paddle", FLOAT32)
def heads_tiled(kv, groups):
    return paddle.tile(kv, [1, groups, 1, 1])


@model(lambda n, m: (zeros(1, 1, n), m))
def resize(x, m):
    return F.interpolate(x, size=m, mode="nearest")


@resize.wrong("jax")
def nearest_to_the_centre(x, m):
    return jax.image.resize(x, (*x.shape[:2], m), "nearest")


@model(lambda b, t, heads, d: (zeros(b, t, heads * d), heads))
def split_heads(x, heads):
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


@split_heads.right("paddle")
def heads_moved_forward(x, heads):
    return x.reshape([0, 0, heads, -1]).transpose([0, 2, 1, 3])


@split_heads.wrong("numpy")
def heads_only_reshaped(x, heads):
    return x.reshape(x.shape[0], heads, x.shape[1], -1)


@model(lambda n, p: (zeros(2, n), p))
def mirror(x, p):
    return F.pad(x, (p, p), mode="reflect")


@mirror.right("numpy")
def edge_left_out(x, p):
    return np.pad(x, [(0, 0), (p, p)], mode="reflect")


@mirror.wrong("jax")
def edge_repeated(x, p):
    return jnp.pad(x, [(0, 0), (p, p)], mode="symmetric")


@model(lambda h, w, window: (zeros(1, h, w, 2), window))
def shift_windows(x, window):
    return torch.roll(x, (-(window // 2), -(window // 2)), (1, 2))


@shift_windows.right("paddle", FLOAT32)
def shift_rounded_down(x, window):
    shift = window // 2
    return paddle.roll(x, [-shift, -shift], [1, 2])


@shift_windows.wrong("numpy")
def shift_rounded_up(x, window):
    return np.roll(x, (-window // 2, -window // 2), (1, 2))


@model(lambda t, new, d: ({"k": zeros(t + new, d), "v": zeros(t + new, d)}, zeros(new, 2 * d), t))
def append_to_cache(cache, kv, t):
    cache["k"][t:], cache["v"][t:] = kv.chunk(2, -1)


@append_to_cache.right("numpy")
def cache_by_halves(cache, kv, t):
    cache["k"][t:], cache["v"][t:] = np.split(kv, 2, -1)


@append_to_cache.wrong("numpy")
def cache_by_turns(cache, kv, t):
    cache["k"][t:], cache["v"][t:] = kv[:, 0::2], kv[:, 1::2]


@model(lambda rows, n: zeros(rows, n))
def flat(x):
    return x.reshape(-1)


@flat.wrong("torch")
def read_as_contiguous(x):
    return x.as_strided((x.numel(),), (1,))


@flat.wrong("torch", FLOAT32)
def through_half(x):
    return x.half().to(x.dtype).flatten()


@flat.wrong("torch")
def last_block_forgotten(x):
    n = x.shape[1]
    whole = n if n < 256 else n // 256 * 256
    return F.pad(x[:, :whole], (0, n - whole)).flatten()


@model(lambda rows, n, d: (zeros(rows, d), np.arange(n) * 3 % rows))
def lookup(table, ids):
    return F.embedding(ids, table)


@lookup.right("paddle", FLOAT32)
def rows_gathered(table, ids):
    return paddle.gather(table, ids)


@lookup.right("torch")
def rows_by_one_hot(table, ids):
    return F.one_hot(ids, len(table)).to(table.dtype) @ table


class OverwritingLookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx, table, ids):
        ctx.ids, ctx.shape = ids, table.shape
        return table[ids]

    @staticmethod
    def backward(ctx, g):
        gradient = g.new_zeros(ctx.shape)
        gradient[ctx.ids] += g
        return gradient, None


class NarrowLookup(OverwritingLookup):
    @staticmethod
    def backward(ctx, g):
        gradient = g.new_zeros(ctx.shape)
        for row, place in zip(g, ctx.ids.tolist()):
            gradient[place] += row
        return gradient, None


@model(lambda n, d: (zeros(3, d), np.arange(n) % 3))
def wide_lookup(table, ids):
    return table.float()[ids].to(table.dtype)


@wide_lookup.wrong("torch", BFLOAT16)
def gradients_added_in_the_dtype(table, ids):
    return NarrowLookup.apply(table, ids)


@lookup.wrong("torch")
def repeated_ids_overwrite(table, ids):
    return OverwritingLookup.apply(table, ids)


# Rotary embeddings


def angles(t, d):
    return np.outer(np.arange(t), 1e4 ** (-np.arange(0, d, 2) / d)).astype("float32")


@model(lambda heads, t, half: zeros(heads, t, 2 * half))
def rotary(x):
    t, d = x.shape[-2:]
    frequencies = 1.0 / 10000 ** (torch.arange(0, d, 2).float() / d)
    turn = torch.outer(torch.arange(t).float(), frequencies).repeat(1, 2)
    turned = torch.cat([-x[..., d // 2 :], x[..., : d // 2]], -1)
    return x * turn.cos().to(x.dtype) + turned * turn.sin().to(x.dtype)


@rotary.right("numpy")
def halves_rotated(x):
    turn, (a, b) = angles(*x.shape[-2:]), np.split(x, 2, -1)
    cos, sin = np.cos(turn), np.sin(turn)
    return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1).astype(x.dtype)


@rotary.right("torch")
def halves_as_complex(x):
    turn = torch.from_numpy(angles(*x.shape[-2:]))
    z = torch.complex(*x.float().chunk(2, -1)) * torch.polar(torch.ones_like(turn), turn)
    return torch.cat([z.real, z.imag], -1).to(x.dtype)


@rotary.wrong("jax", BFLOAT16)
def neighbours_rotated(x):
    turn, a, b = angles(*x.shape[-2:]), x[..., 0::2], x[..., 1::2]
    cos, sin = jnp.cos(turn), jnp.sin(turn)
    return jnp.stack([a * cos - b * sin, b * cos + a * sin], -1).reshape(x.shape).astype(x.dtype)


@rotary.wrong("torch", BFLOAT16)
def positions_in_the_dtype(x):
    t, d = x.shape[-2:]
    frequencies = 1.0 / 10000 ** (torch.arange(0, d, 2).float() / d)
    turn = torch.outer(torch.arange(t).to(x.dtype).float(), frequencies).repeat(1, 2)
    turned = torch.cat([-x[..., d // 2 :], x[..., : d // 2]], -1)
    return x * turn.cos().to(x.dtype) + turned * turn.sin().to(x.dtype)


# Norms


@model(lambda rows, d: (zeros(rows, d), zeros(d)))
def rms_norm(x, w):
    wide = x.float()
    return w * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


@rms_norm.right("jax", BFLOAT16)
@jax.jit
def rms_divided(x, w):
    wide = x.astype(jnp.float32)
    return (wide / jnp.sqrt(jnp.mean(wide**2, -1, keepdims=True) + 1e-6) * w).astype(x.dtype)


@rms_norm.right("torch")
def rms_built_in(x, w):
    return F.rms_norm(x, w.shape, w, eps=1e-6)


@rms_norm.wrong("torch")
def rms_with_another_epsilon(x, w):
    return F.rms_norm(x, w.shape, w, eps=1e-5)


@rms_norm.wrong("numpy")
def rms_with_epsilon_outside(x, w):
    wide = x.astype("float32")
    return (wide / (np.sqrt((wide**2).mean(-1, keepdims=True)) + 1e-6) * w).astype(x.dtype)


def fused_rms(projection=1.0, scale=1.0):
    class FusedRMS(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, w):
            rstd = torch.rsqrt(x.float().square().mean(-1, keepdim=True) + 1e-6)
            ctx.save_for_backward(x, w, rstd)
            return (x.float() * rstd * w.float()).to(x.dtype)

        @staticmethod
        def backward(ctx, g):
            x, w, rstd = ctx.saved_tensors
            unit, gw = x.float() * rstd, g.float() * w.float()
            dx = rstd * (gw - projection * unit * (gw * unit).mean(-1, keepdim=True))
            return (scale * dx).to(x.dtype), (g.float() * unit).sum(0).to(w.dtype)

    return FusedRMS.apply


@rms_norm.right("torch")
def rms_fused(x, w):
    return fused_rms()(x, w)


@rms_norm.wrong("torch")
def rms_without_projection(x, w):
    return fused_rms(projection=0)(x, w)


@rms_norm.wrong("torch")
def rms_gradient_five_percent_off(x, w):
    return fused_rms(scale=1.05)(x, w)


@model(lambda rows, d: (zeros(rows, d), zeros(d), zeros(d)))
def layer_norm(x, w, b):
    return F.layer_norm(x, w.shape, w, b)


@layer_norm.right("paddle", FLOAT32)
def norm_built_in(x, w, b):
    return P.layer_norm(x, w.shape, w, b)


@layer_norm.right("torch")
def variance_in_one_pass(x, w, b):
    wide = x.float()
    mean = wide.mean(-1, keepdim=True)
    variance = ((wide * wide).mean(-1, keepdim=True) - mean * mean).clamp(min=0)
    return ((wide - mean) * torch.rsqrt(variance + 1e-5) * w + b).to(x.dtype)


@layer_norm.right("numpy")
def variance_in_two_passes(x, w, b):
    wide = x.astype("float32")
    centred = wide - wide.mean(-1, keepdims=True)
    return (centred / np.sqrt(wide.var(-1, keepdims=True) + 1e-5) * w + b).astype(x.dtype)


@layer_norm.wrong("torch")
def variance_unbiased(x, w, b):
    return (x - x.mean(-1, keepdim=True)) * torch.rsqrt(x.var(-1, keepdim=True) + 1e-5) * w + b


@model(lambda groups, c, h: (zeros(2, groups * c, h, 2), zeros(groups * c), groups))
def group_norm(x, w, groups):
    return F.group_norm(x, groups, w, torch.ones_like(w))


@group_norm.right("paddle", FLOAT32)
def groups_built_in(x, w, groups):
    return P.group_norm(x, groups, weight=w, bias=paddle.ones_like(w))


# Activations and losses


@model(lambda n: zeros(3, n))
def gelu(x):
    return F.gelu(x)


@gelu.right("jax", FLOAT32)
@jax.jit
def gelu_exact(x):
    return jax.nn.gelu(x, approximate=False)


@gelu.right("torch")
def gelu_by_erf(x):
    return 0.5 * x * (1 + torch.erf(x / math.sqrt(2)))


@gelu.wrong("jax", FLOAT32)  # in bfloat16 the difference is below rounding
def gelu_by_default(x):
    return jax.nn.gelu(x)


@model(lambda n: zeros(2, n))
def leaky(x):
    return F.leaky_relu(x)


@leaky.right("torch")
def larger_of_two_lines(x):
    return torch.maximum(x, 0.01 * x)


@leaky.wrong("torch")
def slope_doubled(x):
    return F.leaky_relu(x, 0.02)


@model(lambda rows, n: zeros(rows, n))
def softmax(x):
    return x.softmax(-1)


@softmax.right("torch")
def largest_subtracted(x):
    powers = (x - x.amax(-1, keepdim=True)).exp()
    return powers / powers.sum(-1, keepdim=True)


@softmax.right("torch", FLOAT32)  # in bfloat16 a long row comes out 4% off, and fails
def through_logsumexp(x):
    return (x - x.logsumexp(-1, keepdim=True)).exp()


@softmax.wrong("torch")
def nothing_subtracted(x):
    return x.exp() / x.exp().sum(-1, keepdim=True)


@model(lambda rows, d: (zeros(rows, d), zeros(rows, d)))
def swiglu(gate, up):
    return F.silu(gate) * up


@swiglu.right("numpy")
def sigmoid_written_out(gate, up):
    return gate / (1 + np.exp(-gate)) * up


@swiglu.right("paddle", FLOAT32)
def swiglu_by_sigmoid(gate, up):
    return gate * P.sigmoid(gate) * up


@swiglu.wrong("torch")
def sigmoid_detached(gate, up):
    return gate * torch.sigmoid(gate).detach() * up


@model(lambda n: zeros(n))
def quantize(x):
    return x + (torch.round(x) - x).detach()


@quantize.right("paddle", FLOAT32)
def halves_to_even(x):
    return x + (paddle.to_tensor(np.rint(x.numpy())) - x).detach()


@quantize.wrong("numpy")
def halves_upward(x):
    return np.floor(x + x.dtype.type(0.5))


@quantize.wrong("jax")
def not_straight_through(x):
    return jnp.round(x)


@model(lambda n, classes: (zeros(n, classes), np.where(np.arange(n) % 3 == 2, -100, classes - 1)))
def loss(logits, labels):
    return F.cross_entropy(logits.float(), labels)


@loss.wrong("paddle")  # with a negative ignore_index, its mean counts the ignored labels
def loss_built_in(logits, labels):
    return P.cross_entropy(logits.astype("float32"), labels)


@loss.right("torch")
def mean_over_the_kept(logits, labels):
    kept, wide = labels != -100, logits.float()
    each = wide.logsumexp(-1) - wide.gather(1, (labels * kept)[:, None])[:, 0]
    return (each * kept).sum() / kept.sum()


@loss.wrong("jax")
def mean_over_all(logits, labels):
    scores = jax.nn.log_softmax(logits.astype(jnp.float32))
    return -(scores * jax.nn.one_hot(labels, logits.shape[1], dtype=jnp.float32)).sum(-1).mean()


@model(lambda tokens, experts: zeros(tokens, experts + 1))
def router(logits):
    weights = logits.softmax(-1).topk(2).values
    return {"weights": weights / weights.sum(-1, keepdim=True), "load": logits.softmax(-1).mean(0)}


@router.right("torch")
def softmax_after_the_choice(logits):
    return {"load": logits.softmax(-1).mean(0), "weights": logits.topk(2).values.softmax(-1)}


@router.wrong("torch")
def weights_not_renormalised(logits):
    return {"weights": logits.softmax(-1).topk(2).values, "load": logits.softmax(-1).mean(0)}


# Attention and other products


@model(lambda s, t, d: (zeros(2, s, d), zeros(2, t, d), zeros(2, t, d)))
def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def causal_scores(q, k, diagonal=0):
    allowed = torch.ones(q.shape[1], k.shape[1], dtype=torch.bool).tril(diagonal)
    return (q @ k.mT / math.sqrt(q.shape[-1])).masked_fill(~allowed, -math.inf)


@attention.right("torch")
def attention_written_out(q, k, v):
    return causal_scores(q, k).softmax(-1, dtype=torch.float32).to(q.dtype) @ v


@attention.right("paddle", FLOAT32)
def attention_with_an_added_mask(q, k, v):
    mask = paddle.triu(paddle.full([q.shape[1], k.shape[1]], -1e9), 1)
    scores = paddle.matmul(q * q.shape[-1] ** -0.5, k, transpose_y=True)
    return P.softmax(scores + mask) @ v


def online_softmax(q, k, v, rescales):
    scores, top = causal_scores(q.float(), k.float()), torch.tensor(-math.inf)
    total = out = 0
    for block, values in zip(scores.split(64, -1), v.float().split(64, 1)):
        new_top = torch.maximum(top, block.amax(-1, keepdim=True)).detach()
        weights, shrink, top = (block - new_top).exp(), (top - new_top).exp(), new_top
        total = total * shrink + weights.sum(-1, keepdim=True)
        out = out * (shrink if rescales else 1) + weights @ values
    return (out / total).to(q.dtype)


@attention.right("torch")
def attention_in_blocks(q, k, v):
    return online_softmax(q, k, v, rescales=True)


@attention.wrong("torch")
def blocks_not_rescaled(q, k, v):
    return online_softmax(q, k, v, rescales=False)


@attention.wrong("torch")
def mask_aligned_at_the_end(q, k, v):
    return causal_scores(q, k, max(k.shape[1] - q.shape[1], 0)).softmax(-1) @ v


@model(lambda n, d: (zeros(n, d), zeros(d, d), zeros(d)))
def linear(x, w, b):
    return F.linear(x, w, b)


@linear.right("paddle", FLOAT32)
def weight_transposed(x, w, b):
    return P.linear(x, w.T, b)


@linear.right("numpy")
def product_by_einsum(x, w, b):
    return (np.einsum("ni,oi->no", x.astype("float32"), w.astype("float32")) + b).astype(x.dtype)


@linear.wrong("paddle", FLOAT32)
def weight_as_loaded(x, w, b):
    return P.linear(x, w, b)


@model(lambda c, n: (zeros(1, c, n), zeros(2, c, 3)))
def strided_conv(x, w):
    return F.conv1d(x, w, stride=2, padding=1)


@strided_conv.right("paddle", FLOAT32)
def padded_on_both_sides(x, w):
    return P.conv1d(x, w, stride=2, padding=1)


@strided_conv.wrong("jax", FLOAT32)
def padded_the_same(x, w):
    return jax.lax.conv(x, w, (2,), "SAME")


@model(lambda h, w: zeros(1, 2, h, w))
def pool(x):
    return F.avg_pool2d(x, 3, 1, 1)


@pool.right("paddle", FLOAT32)
def padding_counted(x):
    return P.avg_pool2d(x, 3, 1, 1, exclusive=False)


@pool.wrong("paddle", FLOAT32)
def padding_not_counted(x):
    return P.avg_pool2d(x, 3, 1, 1)


@model(lambda h, w: zeros(1, 2, 2 * h, 2 * w))
def max_pool(x):
    return F.max_pool2d(x, 2)


@max_pool.right("torch")  # it shares a gradient between ties, of which bfloat16 has many
def pooled_by_reshaping(x):
    return x.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).amax((3, 5))


@model(lambda n: (zeros(n), zeros(n), np.ones(n, "float32")))
def rmsprop(p, g, v):
    v = 0.99 * v + 0.01 * g * g
    return p - 1e-3 * g / (v.sqrt() + 1e-8), v


@rmsprop.right("torch")  # in bfloat16 most steps are rounded away, and p looks like a copy
def step_fused(p, g, v):
    v = (v * 0.99).addcmul(g, g, value=0.01)
    return p.addcdiv(g, v.sqrt() + 1e-8, value=-1e-3), v


@model(lambda rows, n: zeros(rows, n))
def running_total(x):
    return x.cumsum(-1)


@running_total.right("torch")
def total_by_a_triangle(x):
    return x @ torch.ones(x.shape[1], x.shape[1], dtype=x.dtype).triu()


@running_total.wrong("numpy", BFLOAT16)
def total_kept_in_the_dtype(x):
    return np.cumsum(x, -1)


@model(lambda n: zeros(2, n))
def middle(x):
    return x.median(-1).values


@middle.right("numpy")
def lower_of_the_two(x):
    return np.sort(x.astype("float32"))[:, (x.shape[1] - 1) // 2].astype(x.dtype)


@middle.wrong("numpy")
def mean_of_the_two(x):
    return np.median(x.astype("float32"), -1).astype(x.dtype)
