"""NumPy, which has no gradients, no compiler and no device but the CPU."""

from typing import Any

import numpy as np

from opatlas.frameworks.backend import Backend, Function

_SHARD = 'shard = ids.ravel().astype("uint64") % {}\n'
PAIRS = (
    "# A short list starts from the last axis, and a full one from the first.\n"
    "pairs = list(zip(pad[::2], pad[1::2]))\n"
    "if len(pairs) < x.ndim:\n"
    "    pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs[::-1]\n"
    'mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)\n'
)
WINDOWS = (
    "n, c, *image = x.shape\n"
    "i, j = [np.arange(k)[:, None] * d + np.arange(0, size - (k - 1) * d, s)\n"
    "        for size, k, s, d in zip(image, kernel_sizes, strides, dilations)]\n"
    "at = (i[:, None, :, None] * image[1] + j[:, None]).reshape(len(i) * len(j), -1)\n"
    "flat, shape = (n, c, image[0] * image[1]), (n, c * len(at), at.shape[1])\n"
)
KEY = "key = list(np.indices(arr.shape, sparse=True))\nkey[axis] = indices\n"
SPELLINGS = {
    "tile": "np.tile(x, repeat_times)",
    "eye": "np.eye(num_rows, num_columns, dtype=dtype)",
    "full": "np.full(shape, fill_value, dtype)",
    "full_like": "np.full_like(x, fill_value, dtype)",
    "ones": "np.ones(shape, dtype)",
    "ones_like": "np.ones_like(x, dtype)",
    "zeros": "np.zeros(shape, dtype)",
    "zeros_like": "np.zeros_like(x, dtype)",
    "reshape": "np.reshape(x, shape)",
    "expand": "np.broadcast_to(x, shape)",
    "split_ids": _SHARD.format("num_shards") + "[ids[shard == s] for s in range(num_shards)]",
    "merge_ids": _SHARD.format("len(shards)")
    + "np.concatenate(shards)[shard.argsort(stable=True).argsort()]",
    "transpose": "np.transpose(x, perm)",
    "repeat_interleave": "np.repeat(x, repeats, axis)",
    "concat": "np.concatenate(x, axis)",
    "stack": "np.stack(x, axis)",
    "split": (
        "n = num_or_sections  # np.split reads a list as places to cut, not as sizes\n"
        "np.split(x, n if isinstance(n, int) else np.cumsum(n)[:-1], axis)"
    ),
    "slice": (
        "key = [slice(None)] * input.ndim\n"
        "for axis, start, end in zip(axes, starts, ends):\n"
        "    key[axis] = slice(start, end)\n"
        "input[tuple(key)]"
    ),
    "flip": "np.flip(x, axis)",
    "roll": "np.roll(x, shifts, axis)",
    "pad": PAIRS
    + 'np.pad(x, pairs, constant_values=value) if mode == "constant" else np.pad(x, pairs, mode)',
    "gather": "np.take(x, index, axis)",
    "gather_nd": "x[tuple(np.moveaxis(index, -1, 0))]",
    "take_along_axis": (
        "if not broadcast:\n"
        "    key = [slice(n) for n in indices.shape]\n"
        "    key[axis] = slice(None)\n"
        "    arr = arr[tuple(key)]\n"
        "np.take_along_axis(arr, indices, axis)"
    ),
    "put_along_axis": KEY
    + (
        "out = arr.copy()\n"
        'if reduce == "add":\n'
        "    np.add.at(out, tuple(key), values)  # += would lose duplicates\n"
        "else:\n"
        "    np.put_along_axis(out, indices.copy(), values, axis)  # a view may be read backwards\n"
        "out"
    ),
    "scatter": (
        "is_half = x.itemsize == 2 and x.dtype.kind not in 'iu'  # its running total would stall\n"
        "out = x.astype('float32' if is_half else x.dtype)\n"
        "out[index.copy()] = updates if overwrite else 0  # the old row is lost either way\n"
        "if not overwrite:\n"
        "    np.add.at(out, index, updates)\n"
        "out.astype(x.dtype)"
    ),
    "embedding": (
        "out = np.take(weight, x, 0)\n"
        "if padding_idx is not None:\n"
        "    out = np.where(x[..., None] == padding_idx % len(weight), np.zeros_like(out), out)\n"
        "out"
    ),
    "one_hot": '(x[..., None] == np.arange(num_classes)).astype("float32")',
    "tril": "np.tril(x, diagonal)",
    "triu": "np.triu(x, diagonal)",
    "diag": (
        "out = np.diag(x, offset)\n"
        "if x.ndim == 1 and padding_value:\n"
        "    on = np.eye(len(out), k=offset, dtype=bool)\n"
        "    out = np.where(on, out, np.array(padding_value, x.dtype))\n"
        "out"
    ),
    "unfold": "x = np.pad(x, [(0, 0), (0, 0), paddings[::2], paddings[1::2]])\n"
    + WINDOWS
    + "x.reshape(flat)[:, :, at].reshape(shape)",
}


class NumPy(Backend):
    name, title, spellings = "numpy", "NumPy", SPELLINGS
    has_gradients = False

    def start(self) -> None:
        if self.device != "cpu":
            raise self.no_device("it runs only on the cpu")
        if self.compiled:
            raise ValueError("NumPy has no compiled mode")
        self.scope = {"np": np}

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        return function(*arrays)
