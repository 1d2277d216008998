"""How long a picture of up to 300 cells takes, from the call to its HTML."""

from _measure import race, store  # isort: skip

from functools import partial

import jax
import numpy as np
import torch

import opatlas as oa

normal = np.random.default_rng(0).normal


def attention(q, k, v):
    return oa.softmax(q @ k.T / 2) @ v


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)


# Each is a function and the shapes of its arguments.
CASES = {
    "tile": (lambda x: np.tile(x, [2, 2]), (6, 8)),
    "matmul": (np.matmul, (10, 10), (10, 10)),
    "conv2d, in PyTorch": (oa.using("torch", torch.conv2d), (1, 1, 12, 12), (1, 1, 3, 3)),
    "ReLU": (lambda x: np.maximum(x, 0), (12, 12)),
    "ReLU, all at the kink": (lambda x: np.maximum(x, 0), (12, 12)),
    "max pooling, in PyTorch": (oa.using("torch", torch.nn.MaxPool2d(2)), (1, 15, 15)),
    "softmax": (oa.softmax, (12, 12)),
    "softmax, in JAX": (oa.using("jax", jax.nn.softmax), (12, 12)),
    "softmax of all 144": (lambda x: np.exp(x) / np.exp(x).sum(), (12, 12)),
    "layer norm": (layer_norm, (12, 12)),
    "attention": (attention, (8, 8), (8, 8), (8, 8)),
}


def drawn(show, f, arrays):
    return show(f, *arrays).live()


def pictures():
    for name, (f, *shapes) in CASES.items():
        arrays = [np.zeros(shape) if "kink" in name else normal(size=shape) for shape in shapes]
        shows = {show.__name__: partial(drawn, show, f, arrays) for show in (oa.show, oa.show_grad)}
        yield {"case": name, "shapes": shapes, "seconds": race(shows, 3)}


if __name__ == "__main__":
    store("pictures", pictures())
