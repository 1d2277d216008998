"""Prints a digest of each operator's results and gradients. A browser must print the same."""

import hashlib

import numpy as np

import opatlas as oa
import opatlas.cases
from opatlas.core.registry import OPERATORS
from rare import calls_of


def results(function, case):
    inputs = []

    def wrap(arg):
        if isinstance(arg, list):
            return [wrap(entry) for entry in arg]
        if isinstance(arg, np.ndarray) and arg.dtype.kind == "f":
            inputs.append(oa.to_tensor(arg, stop_gradient=False))
            return inputs[-1]
        return arg

    outputs = function(*map(wrap, case))
    outputs = outputs if isinstance(outputs, list) else [outputs]
    if not (moved := [out for out in outputs if not out.stop_gradient]):
        return outputs
    weights = [(np.arange(out.size) % 7).reshape(out.shape).astype(out.dtype) for out in moved]
    return [*outputs, *oa.grad(moved, inputs, weights)]


def show(name, tensors):
    digest = hashlib.sha256()
    for array in map(np.asarray, tensors):
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    print(name, digest.hexdigest()[:12])


# Each C library and each processor rounds these in its own way, and they use no index.
ROUNDED = ("exp", "log", "tanh", "sin", "cos", "softmax")

for name, entry in sorted(OPERATORS.items()):
    if entry.moves and name not in ROUNDED:
        cases = calls_of(entry, np.dtype("float64"))
        show(name, [tensor for case in cases for tensor in results(entry.function, case)])

show("Python's integers", [oa.to_tensor([1, 2]), oa.to_tensor(2**31), oa.ones([1], int)])
# A place and its index need more than 32 bits together.
x, places = np.ones(70_000), np.arange(140_000) * 7 % 70_000
show("large take", results(oa.take_along_axis, (x, places, 0)))
show("large put", results(oa.put_along_axis, (x, np.arange(70_000)[::-1], x, 0, "add")))
