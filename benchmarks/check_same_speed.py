"""A passing port check, beside a hand-written loop of `assert_close` over the same sizes."""

from _measure import race, store  # isort: skip

import numpy as np
import torch
import torch.nn.functional as F

import opatlas as oa


def rms_norm(x, w):
    return x * torch.rsqrt(x.float().square().mean(-1, keepdim=True) + 1e-6).to(x.dtype) * w


def pixel_shuffle(x, r):
    n, _, h, w = x.shape
    return x.view(n, -1, r, r, h, w).permute(0, 1, 4, 2, 5, 3).reshape(n, -1, h * r, w * r)


def attention(q, k, v):
    return (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1) @ v


def zeros(*shape):
    return np.zeros(shape, "float32")


PORTS = {
    "RMS norm": (
        lambda x, w: F.rms_norm(x, w.shape, w, 1e-6),
        rms_norm,
        lambda n, d: (zeros(n, d), zeros(d)),
    ),
    "pixel shuffle": (
        F.pixel_shuffle,
        pixel_shuffle,
        lambda c, r, h: (zeros(1, c * r * r, h, h), r),
    ),
    "attention": (
        F.scaled_dot_product_attention,
        attention,
        lambda s, t, d: (zeros(2, s, d), zeros(2, t, d), zeros(2, t, d)),
    ),
    "attention, one example": (
        F.scaled_dot_product_attention,
        attention,
        [tuple(np.random.default_rng(0).standard_normal((3, 2, 3, 5, 8), "float32"))],
    ),
}


def by_hand(functions, calls, dtype):
    for call in calls:
        args = [torch.randn(a.shape, dtype=dtype) if torch.is_tensor(a) else a for a in call]
        xs = [arg.requires_grad_() for arg in args if torch.is_tensor(arg)]
        ys = [f(*args) for f in functions]
        g = torch.randn_like(ys[0])
        both = [(y, torch.autograd.grad(y, xs, g)) for y in ys]
        torch.testing.assert_close(*both, rtol=1, atol=1e3)  # only its time is wanted


def measure(reference, candidate, inputs, dtype):
    calls = {}

    def watched(*args):
        calls[tuple(getattr(arg, "shape", arg) for arg in args)] = args
        return candidate(*args)

    def check(f=candidate):
        return oa.assert_same(
            oa.using("torch", reference), oa.using("torch", f), inputs, dtypes=dtype
        )

    def loop():
        by_hand([reference, candidate], calls.values(), getattr(torch, dtype))

    report = check(watched)
    seconds = race({"check_same": check, "assert_close": loop}, rounds=3)
    return {"cases": report.agreed, "shapes": len(calls), "seconds": seconds}


def ports():
    for name, port in PORTS.items():
        for dtype in ("float32", "bfloat16"):
            yield {"case": f"{name}, {dtype}", **measure(*port, dtype)}


if __name__ == "__main__":
    store("check_same", ports())
