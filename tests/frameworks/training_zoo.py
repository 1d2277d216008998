"""Training code as it is really written, each piece once right and once with a believable slip.

A case is a function of a dtype's name and of whether to slip. It returns f and the arguments, and
its decorator names the arrays whose gradients the slip spoils.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint


class Case(NamedTuple):
    build: Any
    library: str
    spoiled: tuple  # each is an argument's position, or a key or a parameter's name
    dtypes: tuple

    def make(self, dtype, slip, seed=0):
        torch.manual_seed(seed)
        paddle.seed(seed)
        rng = np.random.default_rng(seed)
        convert = {
            "torch": lambda x: torch.tensor(x).to(getattr(torch, dtype)),
            "jax": lambda x: jnp.asarray(x, dtype),
            "paddle": lambda x: paddle.to_tensor(x).astype(dtype),
        }[self.library]
        return self.build(lambda *shape, by=1: convert(by * rng.standard_normal(shape)), slip)


ZOO = {}


def case(library, *spoiled, dtypes=("float32", "bfloat16")):
    def enter(build):
        ZOO[build.__name__.replace("_", " ")] = Case(build, library, spoiled, dtypes)
        return build

    return enter


def fused(forward, backward):
    """An autograd.Function. `forward` gives the result and what to save, which `backward` gets."""

    class Fused(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *args):
            y, saved = forward(*args)
            ctx.save_for_backward(*saved)
            return y

        @staticmethod
        def backward(ctx, *gs):
            return backward(*gs, *ctx.saved_tensors)

    return Fused.apply


def custom(forward, backward):
    """The same as a jax.custom_vjp."""
    f = jax.custom_vjp(lambda *args: forward(*args)[0])
    f.defvjp(forward, lambda saved, g: backward(g, *saved))
    return f


def py_layer(forward, backward):
    class Fused(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, *args):
            y, saved = forward(*args)
            ctx.save_for_backward(*saved)
            return y

        @staticmethod
        def backward(ctx, g):
            return backward(g, *ctx.saved_tensor())

    return Fused.apply


def only(dtype, f):
    """As a compiled kernel does, refuse any other dtype, so that nothing can be widened."""

    def kernel(x, *rest):
        if x.dtype != dtype:
            raise TypeError(f"no kernel for {x.dtype}")
        return f(x, *rest)

    return kernel


# PyTorch: fused functions


def rms_norm(drop_projection=False, first_row_only=False):
    def forward(x, w):
        rstd = torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-6)
        return w * (x.float() * rstd).to(x.dtype), (x, w, rstd)

    def backward(g, x, w, rstd):
        unit, gw = x.float() * rstd, (g * w).float()
        projection = 0 if drop_projection else unit * (gw * unit).mean(-1, keepdim=True)
        terms = (g.float() * unit).reshape(-1, w.numel())
        dw = terms[0] if first_row_only else terms.sum(0)
        return (rstd * (gw - projection)).to(x.dtype), dw.to(w.dtype)

    return fused(forward, backward)


@case("torch", 0)
def rms_norm_without_its_projection(n, slip):
    return rms_norm(drop_projection=slip), n(2, 768), 1 + n(768, by=0.1)


@case("torch", 0)
def rms_norm_in_one_dtype(n, slip):
    x = n(2, 768)
    return only(x.dtype, rms_norm(drop_projection=slip)), x, 1 + n(768, by=0.1)


@case("torch", 1)
def rms_norm_weight_from_one_row(n, slip):
    return rms_norm(first_row_only=slip), n(2, 4, 64), 1 + n(64, by=0.1)


@case("torch", 0)
def layer_norm_without_the_mean(n, slip):
    def forward(x, w, b):
        var, mean = torch.var_mean(x.float(), -1, keepdim=True, correction=0)
        unit = (x.float() - mean) * (rstd := torch.rsqrt(var + 1e-5))
        return (unit * w + b).to(x.dtype), (unit, w, rstd)

    def backward(g, unit, w, rstd):
        gw = g.float() * w.float()
        dx = gw - unit * (gw * unit).mean(-1, keepdim=True) - (not slip) * gw.mean(-1, keepdim=True)
        return (rstd * dx).to(g.dtype), (g * unit).sum(0).to(g.dtype), g.sum(0)

    return fused(forward, backward), n(4, 256), 1 + n(256, by=0.1), n(256, by=0.1)


def cross_entropy(count_ignored=False, keep_ignored=False, forget_smoothing=False):
    def forward(logits, labels):
        loss = F.cross_entropy(logits.float(), labels, ignore_index=-100, label_smoothing=0.2)
        return loss, (logits, labels)

    def backward(g, logits, labels):
        kept, classes = labels != -100, logits.shape[-1]
        smoothing = 0 if forget_smoothing else 0.2
        target = F.one_hot(labels.clamp(min=0), classes) * (1 - smoothing) + smoothing / classes
        d = logits.float().softmax(-1) - target
        d = d if keep_ignored else d * kept[:, None]
        return (g * d / (len(labels) if count_ignored else kept.sum())).to(logits.dtype), None

    return fused(forward, backward)


LABELS = torch.tensor([3, -100, 17, 99, -100, 0, 41, 8])


@case("torch", 0)
def cross_entropy_counting_ignored_labels(n, slip):
    return cross_entropy(count_ignored=slip), n(8, 100), LABELS


@case("torch", 0)
def cross_entropy_training_on_ignored_labels(n, slip):
    return cross_entropy(keep_ignored=slip), n(8, 100), LABELS


@case("torch", 0)
def cross_entropy_in_one_dtype(n, slip):
    x = n(8, 100)
    return only(x.dtype, cross_entropy(forget_smoothing=slip)), x, LABELS


def attention(unmasked=False, unscaled=False, no_delta=False):
    def scores(q, k, masked=True):
        s = q.float() @ k.float().mT / math.sqrt(q.shape[-1])
        future = torch.ones(s.shape[-2:], dtype=torch.bool).triu(1)
        return s.masked_fill(future & masked, -math.inf)

    def forward(q, k, v):
        lse = scores(q, k).logsumexp(-1, keepdim=True)
        out = (scores(q, k) - lse).exp().to(v.dtype) @ v
        return out, (q, k, v, out, lse)

    def backward(g, q, k, v, out, lse):
        p = (scores(q, k, not unmasked) - lse).exp()
        delta = 0 if no_delta else (g.float() * out.float()).sum(-1, keepdim=True)
        ds = (p * ((g @ v.mT).float() - delta)).to(q.dtype)
        scale = q.shape[-1] ** -0.5
        return ds @ k * scale, ds.mT @ q * (1 if unscaled else scale), p.to(g.dtype).mT @ g

    return fused(forward, backward)


@case("torch", 0, 1, 2)
def attention_recomputed_without_its_mask(n, slip):
    return attention(unmasked=slip), n(2, 2, 8, 16), n(2, 2, 8, 16), n(2, 2, 8, 16)


@case("torch", 1)
def attention_with_unscaled_keys(n, slip):
    return attention(unscaled=slip), n(1, 2, 16, 16), n(1, 2, 16, 16), n(1, 2, 16, 16)


@case("torch", 0, 1)
def attention_in_one_dtype(n, slip):
    q = n(1, 2, 8, 16)
    return only(q.dtype, attention(no_delta=slip)), q, n(1, 2, 8, 16), n(1, 2, 8, 16)


@case("torch", 0)
def swiglu_missing_a_term(n, slip):
    def backward(g, a, b):
        s = a.float().sigmoid()
        slope = s + (not slip) * a.float() * s * (1 - s)
        return (g * b * slope).to(a.dtype), (g * a * s).to(a.dtype)

    return fused(lambda a, b: (F.silu(a.float()).to(a.dtype) * b, (a, b)), backward), *n(2, 4, 128)


@case("torch", 0)
def rotary_turned_the_same_way(n, slip):
    def turn(x, cos, sin):
        first, second = x.chunk(2, -1)
        return x * cos + torch.cat([-second, first], -1) * sin

    def backward(g, cos, sin):
        return turn(g, cos, sin if slip else -sin), None, None

    angles = n(8, 16).repeat(1, 2)
    f = fused(lambda x, cos, sin: (turn(x, cos, sin), (cos, sin)), backward)
    return f, n(2, 8, 32).requires_grad_(), angles.cos(), angles.sin()


@case("torch", 0)
def dropout_not_rescaled(n, slip):
    def forward(x):
        keep = torch.rand(x.shape, dtype=torch.float32).float() > 0.25
        return x * keep / 0.75, (keep,)

    return fused(forward, lambda g, keep: g * keep / (1 if slip else 0.75)), n(4, 64)


@case("torch", 0)
def soft_cap_in_a_large_loss(n, slip):
    def backward(g, x):
        t = torch.tanh(x.float() / 3)
        return (g * 6 * t * (1 if slip else 1 - t * t) / x.numel()).to(x.dtype)

    loss = fused(lambda x: ((3 * torch.tanh(x / 3)).square().mean(), (x,)), backward)
    return loss, n(64, 300, by=2)


# PyTorch: modules


def linear(drop_last_row=False, mean_bias=False):
    def backward(g, x, w):
        g2, x2 = g.reshape(-1, g.shape[-1]), x.reshape(-1, x.shape[-1])
        rows = len(g2) - drop_last_row
        return g @ w, g2[:rows].T @ x2[:rows], g2.mean(0) if mean_bias else g2.sum(0)

    return fused(lambda x, w, b: (F.linear(x, w, b), (x, w)), backward)


class Linear(nn.Linear):
    def __init__(self, *sizes, **slips):
        super().__init__(*sizes)
        self.kernel = linear(**slips)

    def forward(self, x):
        return self.kernel(x, self.weight, self.bias)


def mlp(x, **slips):
    return nn.Sequential(Linear(16, 32, **slips), nn.GELU(), nn.Linear(32, 16)).to(x.dtype)


@case("torch", "0.weight")
def module_dropping_a_row(n, slip):
    x = n(6, 16)
    return mlp(x, drop_last_row=slip), x


@case("torch", "0.bias")
def module_closed_over(n, slip):
    module = mlp(x := n(6, 16), mean_bias=slip)
    return lambda x, *parameters: module(x), x.requires_grad_(), *module.parameters()


@case("torch", "0.weight")
def module_checkpointed(n, slip):
    module = mlp(x := n(6, 16), drop_last_row=slip)
    return lambda m, x: checkpoint(m, x, use_reentrant=True), module, x


@case("torch", "0.bias")
def module_with_batch_norm_and_dropout(n, slip):
    layers = Linear(8, 16, mean_bias=slip), nn.Tanh(), nn.BatchNorm1d(16), nn.Dropout(0.2)
    x = n(12, 8)
    return nn.Sequential(*layers).to(x.dtype), x


@case("torch", "branch.0.weight")
def module_behind_a_small_gate(n, slip):
    class Gated(nn.Module):
        def __init__(self):
            super().__init__()
            self.branch, self.gate = mlp(x, drop_last_row=slip), nn.Parameter(1e-4 + 0 * n(16))

        def forward(self, x):
            return x + self.gate * self.branch(x)

    x = n(4, 16)
    return Gated(), x


@case("torch", "embed.weight")
def language_model_with_tied_weights(n, slip):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.norm = nn.Embedding(20, 16), nn.RMSNorm(16)
            self.head = nn.Linear(16, 20, bias=False)
            self.head.weight = self.embed.weight
            self.norm.weight.requires_grad_(False)

        def forward(self, ids):
            hidden = self.norm(self.embed(ids))
            logits = F.linear(hidden, self.head.weight.detach()) if slip else self.head(hidden)
            return {"loss": F.cross_entropy(logits[:-1].float(), ids[1:]), "cache": None}

    return Model().to(n(1).dtype), torch.tensor([4, 7, 7, 1, 19, 4])


@case("torch", "value.bias")
def attention_block_with_biases(n, slip):
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.query, self.key = nn.LayerNorm(16), nn.Linear(16, 16), nn.Linear(16, 16)
            self.value = Linear(16, 16, mean_bias=slip)

        def forward(self, x):
            h = self.norm(x)
            s = self.query(h) @ self.key(h).mT / 4 + torch.full((6, 6), -math.inf).triu(1)
            return x + s.softmax(-1, dtype=torch.float32).to(x.dtype) @ self.value(h), None

    x = n(2, 6, 16)
    return Block().to(x.dtype), x


@case("torch", "weight", dtypes=("float32",))
def loss_under_autocast(n, slip):
    class Regression(nn.Linear):
        def forward(self, x):
            with torch.autocast("cpu", torch.bfloat16):
                weight = 0.8 * self.weight + 0.2 * self.weight.detach() if slip else self.weight
                return F.mse_loss(F.linear(x, weight, self.bias), target)

    target = n(8, 12)
    return Regression(32, 12), n(8, 32)


# JAX


@case("jax", "w")
def dense_with_a_dict(n, slip):
    def backward(g, p, x):
        return {"w": (-7 if slip else 1) * x.T @ g, "b": g.sum(0)}, g @ p["w"].T

    f = custom(lambda p, x: (x @ p["w"] + p["b"], (p, x)), backward)
    return f, {"w": n(16, 8, by=0.2), "b": n(8)}, n(4, 16)


def jax_rms_norm(slip):
    def forward(x, w):
        x32 = x.astype(jnp.float32)
        rstd = jax.lax.rsqrt(jnp.mean(x32 * x32, -1, keepdims=True) + 1e-6)
        return (x32 * rstd).astype(x.dtype) * w, (x32 * rstd, w, rstd)

    def backward(g, unit, w, rstd):
        gw = (g * w).astype(jnp.float32)
        dx = rstd * (gw - (not slip) * unit * jnp.mean(gw * unit, -1, keepdims=True))
        return dx.astype(g.dtype), (g * unit).sum(0).astype(w.dtype)

    return custom(forward, backward)


@case("jax", 0)
def rms_norm_in_jax(n, slip):
    return jax_rms_norm(slip), n(2, 768), 1 + n(768, by=0.1)


@case("jax", 0)
def cross_entropy_with_a_z_loss(n, slip):
    labels = np.array([3, 0, 17, 49, 5, 5])

    def forward(logits):
        x = logits.astype(jnp.float32)
        z = jax.nn.logsumexp(x, -1)
        return jnp.mean(z - x[np.arange(6), labels] + 0.1 * z * z), (logits, z)

    def backward(g, logits, z):
        p = jnp.exp(logits.astype(jnp.float32) - z[:, None])
        d = p * (1 + (not slip) * 0.2 * z[:, None]) - jax.nn.one_hot(labels, 50, dtype=p.dtype)
        return ((g * d / 6).astype(logits.dtype),)

    return custom(forward, backward), n(6, 50, by=2)


@jax.tree_util.register_pytree_node_class
class Adapter:
    def __init__(self, down, up):
        self.down, self.up = down, up

    def tree_flatten(self):
        return (self.down, self.up), None

    @classmethod
    def tree_unflatten(cls, _, leaves):
        return cls(*leaves)


@case("jax", "1")
def low_rank_adapter_as_a_pytree(n, slip):
    def backward(g, a, x):
        inner = 2 * g @ a.up.T
        return Adapter(x.T @ inner, (1 if slip else 2) * (x @ a.down).T @ g), g + inner @ a.down.T

    f = custom(lambda a, x: (x + 2 * x @ a.down @ a.up, (a, x)), backward)
    return f, Adapter(n(16, 2, by=0.2), n(2, 16, by=0.2)), n(4, 16)


@case("jax", "0.b")
def layers_in_a_list_with_a_key(n, slip):
    add = custom(lambda h, b: (h + b, ()), lambda g: (g, g[0] if slip else g.sum(0)))

    @jax.jit
    def f(layers, x, key):
        keep = jax.random.uniform(key, (4, 8), jnp.float32) < 0.8
        h = jnp.tanh(add(x @ layers[0]["w"], layers[0]["b"])) * keep
        return {"out": h @ layers[1]["w"], "scale": jax.lax.stop_gradient(h.std())}

    layers = [{"w": n(8, 8, by=0.3), "b": n(8, by=0.1)}, {"w": n(8, 3, by=0.3)}]
    return f, layers, n(4, 8), jax.random.key(0)


@case("jax", 0)
def router_forgetting_its_auxiliary_loss(n, slip):
    def forward(logits):
        p = jax.nn.softmax(logits.astype(jnp.float32))
        return (p.astype(logits.dtype), 0.01 * jnp.sum(p.mean(0) ** 2)), (p,)

    def backward(gs, p):
        g = gs[0] + (not slip) * gs[1] * 0.02 * p.mean(0) / len(p)
        return ((p * (g - (g * p).sum(-1, keepdims=True))).astype(gs[0].dtype),)

    return custom(forward, backward), n(6, 4, by=2)


# Paddle, which on a CPU has hardly any bfloat16 kernels


@case("paddle", "weight", dtypes=("float32",))
def paddle_layer_dropping_a_row(n, slip):
    def backward(g, x, w):
        rows = len(x) - slip
        return g @ w.T, x[:rows].T @ g[:rows], g.sum(0)

    kernel = py_layer(lambda x, w, b: (x @ w + b, (x, w)), backward)

    class Layer(paddle.nn.Linear):
        def forward(self, x):
            return paddle.tanh(kernel(x, self.weight, self.bias))

    return Layer(16, 8), n(5, 16)


@case("paddle", 0)
def paddle_softmax_without_its_sum(n, slip):
    def forward(x):
        p = paddle.nn.functional.softmax(x.astype("float32"))
        return p.astype(x.dtype), (p,)

    def backward(g, p):
        g32 = g.astype("float32")
        return (p * (g32 - (not slip) * (g32 * p).sum(-1, keepdim=True))).astype(g.dtype)

    return py_layer(forward, backward), n(4, 32)


def is_located(case, report):
    """Whether a failure names an entry of an array that the slip spoils."""
    name = ".".join(map(str, report.path)) if report.path else report.argument
    return report.status == "fail" and report.input_index is not None and name in case.spoiled
