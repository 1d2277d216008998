"""Paddle, eager or as a static program."""

from typing import Any

import numpy as np

from opatlas.core.arrays import leaves
from opatlas.core.dtypes import BFLOAT16, DTYPES
from opatlas.frameworks.backend import Backend, Function, floats

# Paddle 3 has dropped split_ids and merge_ids. A negative id has 2**64 added modulo n.
_SHARD = (
    'i, n = ids.flatten().astype("int64"), {}\n'
    'shard = (i % n + (i < 0).astype("int64") * (2**64 % n)) % n\n'
)
SPELLINGS = {
    "tile": "paddle.tile(x, repeat_times)",
    "eye": "paddle.eye(num_rows, num_columns, dtype)",
    "full": "paddle.full(shape, fill_value, dtype)",
    "full_like": "paddle.full_like(x, fill_value, dtype)",
    "ones": "paddle.ones(shape, dtype)",
    "ones_like": "paddle.ones_like(x, dtype)",
    "zeros": "paddle.zeros(shape, dtype)",
    "zeros_like": "paddle.zeros_like(x, dtype)",
    "reshape": "paddle.reshape(x, shape)",
    "expand": "paddle.expand(x, shape)",
    "split_ids": _SHARD.format("num_shards") + "[ids[shard == s] for s in range(n)]",
    "merge_ids": _SHARD.format("len(shards)")
    + "paddle.gather(paddle.concat(shards), shard.argsort(stable=True).argsort())",
    "transpose": "paddle.transpose(x, perm)",
    "repeat_interleave": "paddle.repeat_interleave(x, repeats, axis)",
    "concat": "paddle.concat(x, axis)",
    "stack": "paddle.stack(x, axis)",
    "split": "paddle.split(x, num_or_sections, axis)",
    "slice": "paddle.slice(input, axes, starts, ends)",
    "flip": "paddle.flip(x, axis)",
    "roll": "paddle.roll(x, shifts, axis)",
    "pad": "F.pad(x, pad, mode, value)",
    "gather": "paddle.gather(x, index, axis)",
    "gather_nd": "paddle.gather_nd(x, index)",
    "take_along_axis": "paddle.take_along_axis(arr, indices, axis, broadcast)",
    "put_along_axis": "paddle.put_along_axis(arr, indices, values, axis, reduce)",
    "scatter": "paddle.scatter(x, index, updates, overwrite)",
    "embedding": "F.embedding(x, weight, padding_idx)",
    "one_hot": "F.one_hot(x, num_classes)",
    "tril": "paddle.tril(x, diagonal)",
    "triu": "paddle.triu(x, diagonal)",
    "diag": "paddle.diag(x, offset, padding_value)",
    "unfold": "F.unfold(x, kernel_sizes, strides, paddings, dilations)",
}


class Paddle(Backend):
    name, title, spellings = "paddle", "Paddle", SPELLINGS
    lacks_dtype = (
        r"kernel .* is not registered|The data type of .* must be|type error for op|^Paddle has no "
    )

    def start(self) -> None:
        paddle = self.paddle = self.require("paddle")
        self.scope = {"paddle": paddle, "F": paddle.nn.functional}
        try:
            self.place = paddle.set_device(self.device.replace("cuda", "gpu"))
        except Exception as error:  # its type depends on the device and the build
            raise self.no_device(error) from None
        # Left on, this runs on the CPU whatever the device has no kernel for.
        paddle.set_flags({"FLAGS_enable_api_kernel_fallback": self.device == "cpu"})

    def dtype(self, dtype: np.dtype) -> Any:
        if dtype.kind == "u" and dtype.itemsize > 1:  # and it would read "uint16" as bfloat16
            raise NotImplementedError(f"Paddle has no {dtype}")
        return dtype.name

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        paddle, given = self.paddle, arrays + leaves(g)
        names = [self.dtype(array.dtype) for array in given]
        fed = [a.copy().view(np.uint16) if a.dtype == BFLOAT16 else a.copy() for a in given]

        def compute(tensors: list[Any], differentiate: Function) -> Any:
            inputs = [] if g is None else [tensors[n] for n in floats(arrays)]
            for x in inputs:
                x.stop_gradient = False
            out = function(*tensors[: len(arrays)])
            return out if g is None else differentiate(out, inputs, tensors[len(arrays) :])

        if not self.compiled:
            return compute([paddle.to_tensor(array) for array in fed], paddle.grad)
        static = paddle.static
        paddle.enable_static()
        try:
            with static.program_guard(program := static.Program(), static.Program()):
                data = [static.data(f"x{n}", a.shape, names[n]) for n, a in enumerate(fed)]
                out = compute(data, static.gradients)
            feed = {f"x{n}": array for n, array in enumerate(fed)}
            fetched = out if isinstance(out, list) else [out]
            results = static.Executor(self.place).run(program, feed, fetched)
        finally:
            paddle.disable_static(self.place)
        for n, y in enumerate(fetched):
            if results[n] is None:  # an empty result that happened to be given no memory
                results[n] = np.empty(0, DTYPES[y.dtype.name.lower()]).reshape(y.shape)
        results = [a.view(BFLOAT16) if a.dtype == np.uint16 else a for a in results]
        return results if isinstance(out, list) else results[0]
