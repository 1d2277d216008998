"""Tensors, routes and pictures to pickle, with an account of what each holds.

At a release, run this file in the frameworks' environment. It writes a folder for that version.
"""

import hashlib
import json
import pickle
from pathlib import Path

import numpy as np

import opatlas as oa
from opatlas.pictures.difference import draw_difference
from opatlas.pictures.graph import draw_program
from opatlas.routing.route import Route

HERE = Path(__file__).parent


def tensors():
    leaf = oa.to_tensor([1.0, 2.0], stop_gradient=False)
    (leaf * leaf).sum().backward()
    return {
        "tensor_with_a_gradient": leaf,
        "tensor_of_float16": oa.to_tensor([[0.5], [-3.0]], "float16"),
        "tensor_of_one_integer": oa.to_tensor(7),
    }


def routes():
    return {
        "route_of_copies": oa.route(oa.tile, np.arange(2.0), [2]),
        "route_with_an_index": oa.route(oa.gather, np.arange(3.0), np.array([2, 0, 2])),
        "route_with_weights": oa.route(lambda x: np.diff(x) / 2 + 1, np.arange(3.0)),
        "route_of_a_list": oa.route(np.concatenate, [np.zeros(2), np.ones(1)]),
        "route_with_a_tie": oa.slopes(np.max, np.array([1.0, 3.0, 3.0])),
    }


def pictures():
    x = np.arange(4.0).reshape(2, 2)
    leaf = oa.to_tensor([1.0, 2.0], stop_gradient=False)
    with oa.static.program_guard(program := oa.static.Program()):
        oa.tile(oa.static.data("x", [-1, 2]), [2, 1])
    return {
        "forward": oa.show(oa.tile, x, [2]),
        "forward_with_an_index": oa.show(oa.gather, x, np.array([1, 1, 0])),
        "forward_with_axes": oa.show(np.transpose, x).with_axes("h w", down="w").with_values(),
        "backward": oa.show_grad(oa.gather, x, np.array([1, 1, 0])),
        "product": oa.show_grad(np.matmul, x, x + 1),
        "slopes": oa.show(np.abs, x),
        "chain": oa.show_steps([np.transpose, np.ravel], x, follow=(0, 1)),
        "difference": oa.show_difference([np.tile, np.repeat], np.arange(2.0), 2),
        "difference_by_value": draw_difference(x, x.T, x=x),
        "lanes": oa.show(oa.split_ids, np.array([4, 7, 2]), 2),
        "selection": oa.show(oa.eye, 2, 3),
        "tape": oa.show_tape((leaf * leaf).sum(), x=leaf),
        "program": draw_program(program),
    }


def of_pytorch():
    import torch

    x, index = torch.arange(3.0), torch.tensor([2, 0, 2])
    return {
        "route_in_pytorch": oa.route(torch.index_select, x, 0, index),
        "forward_in_pytorch": oa.show(torch.index_select, x, 0, index),
    }


def account(sample):
    """What a tensor or a route holds, or digests of what a picture draws in each of its views."""
    if isinstance(sample, oa.Tensor):
        return {
            "values": f"{sample.dtype} {sample.tolist()}",
            "stop_gradient": sample.stop_gradient,
            "grad": None if sample.grad is None else sample.grad.tolist(),
        }
    if isinstance(sample, Route):
        [out] = sample.outputs
        places = list(np.ndindex(out.values.shape))
        ports = [*sample.inputs, *sample.indices, out]
        return {
            "values": [f"{port.name} {port.values.dtype} {port.values.tolist()}" for port in ports],
            "sources": str([sample.sources(place) for place in places]),
            "weights": str([sample.weights(place) for place in places]),
        }
    views = {"as stored": sample, "with values": sample.with_values()}
    if sample.redraw_with_axes:
        views["with axes"] = sample.with_axes(down=-1)
    return {
        view: hashlib.sha256(picture.live().encode()).hexdigest()[:16]
        for view, picture in views.items()
    }


if __name__ == "__main__":
    folder = HERE / oa.__version__
    folder.mkdir(exist_ok=True)
    samples = tensors() | routes() | pictures() | of_pytorch()
    for name, sample in samples.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(sample))
    accounts = {name: account(sample) for name, sample in samples.items()}
    (folder / "accounts.json").write_text(json.dumps(accounts, indent=1) + "\n", encoding="utf-8")
