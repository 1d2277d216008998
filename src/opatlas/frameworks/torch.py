"""PyTorch, eager or through torch.compile."""

from typing import Any

import numpy as np

from opatlas.core.arrays import each_array
from opatlas.core.dtypes import BFLOAT16
from opatlas.frameworks import numpy
from opatlas.frameworks.backend import Backend, Function, floats

# There is no remainder for uint64, so a negative id has 2**64 added modulo n.
_SHARD = "i, n = ids.ravel().long(), {}\nshard = (i % n + (i < 0) * (2**64 % n)) % n\n"
SPELLINGS = {
    "tile": "torch.tile(x, repeat_times)",
    "eye": "torch.eye(num_rows, num_columns, dtype=dtype)",
    "full": "torch.full(shape, fill_value, dtype=dtype)",
    "full_like": "torch.full_like(x, fill_value, dtype=dtype)",
    "ones": "torch.ones(shape, dtype=dtype)",
    "ones_like": "torch.ones_like(x, dtype=dtype)",
    "zeros": "torch.zeros(shape, dtype=dtype)",
    "zeros_like": "torch.zeros_like(x, dtype=dtype)",
    "reshape": "torch.reshape(x, shape)",
    "expand": "x.expand(shape)",
    "split_ids": _SHARD.format("num_shards") + "[ids[shard == s] for s in range(n)]",
    "merge_ids": _SHARD.format("len(shards)")
    + "torch.cat(shards)[shard.argsort(stable=True).argsort()]",
    "transpose": "torch.permute(x, perm)  # torch.transpose swaps two axes",
    "repeat_interleave": "torch.repeat_interleave(x, repeats, axis)  # x.repeat is tile",
    "concat": "torch.cat(x, axis)",
    "stack": "torch.stack(x, axis)",
    "split": (
        "n = num_or_sections  # torch.split reads a number as the size of a part, not as a count\n"
        "torch.split(x, x.shape[axis] // n if isinstance(n, int) else n, axis)"
    ),
    "slice": numpy.SPELLINGS["slice"],
    "flip": "torch.flip(x, axis)",
    "roll": "torch.roll(x, shifts, axis)",
    "pad": (
        "if len(pad) == 2 * x.ndim:  # F.pad starts even a full list from the last axis\n"
        "    pad = sum(zip(pad[-2::-2], pad[::-2]), ())\n"
        "F.pad(x, pad, mode, value)"
    ),
    "gather": (
        "# Not torch.gather. torch.index_select serves if index has one axis and no negatives.\n"
        "x[(slice(None),) * (axis % x.ndim) + (index,)]"
    ),
    "gather_nd": "x[index.unbind(-1)]",
    "take_along_axis": (
        "i = indices.long() + (indices < 0) * arr.shape[axis]  # gather refuses negatives\n"
        "torch.take_along_dim(arr, i, axis) if broadcast else torch.gather(arr, axis, i)"
    ),
    "put_along_axis": (
        "# torch.scatter does not broadcast, and refuses a negative index.\n"
        "shape = list(arr.shape)\n"
        "shape[axis] = indices.shape[axis]\n"
        "i = indices.long() + (indices < 0) * arr.shape[axis]\n"
        'put = torch.scatter_add if reduce == "add" else torch.scatter\n'
        "put(arr, axis, i.expand(shape), values.expand(shape))"
    ),
    "scatter": (
        "if not overwrite:  # the old row is still lost, so clear it before adding\n"
        "    x = x.index_fill(0, index.long(), 0)\n"
        "x.index_put((index,), updates, accumulate=not overwrite)"
    ),
    "embedding": (
        "out = F.embedding(x, weight)\n"
        "if padding_idx is not None:  # PyTorch's own padding_idx returns the stored row\n"
        "    out = out.masked_fill(x[..., None] == padding_idx % len(weight), 0)\n"
        "out"
    ),
    "one_hot": "F.one_hot(x.long(), num_classes).float()",
    "tril": "torch.tril(x, diagonal)",
    "triu": "torch.triu(x, diagonal)",
    "diag": (
        "out = torch.diag(x, offset)\n"
        "if x.ndim == 1 and padding_value:\n"
        "    on = torch.diag(torch.ones_like(x, dtype=bool), offset)\n"
        "    out = out.masked_fill(~on, padding_value)\n"
        "out"
    ),
    "unfold": (
        "top, left, bottom, right = paddings  # F.unfold pads opposite sides alike\n"
        "x = F.pad(x, (left, right, top, bottom))\n"
        "F.unfold(x, kernel_sizes, dilation=dilations, stride=strides)"
    ),
}


class PyTorch(Backend):
    name, title, spellings = "torch", "PyTorch", SPELLINGS
    lacks_dtype = r"not implemented for '"

    def start(self) -> None:
        self.torch = self.require("torch")
        self.scope = {"torch": self.torch, "F": self.torch.nn.functional}
        try:
            self.torch.ones(1, device=self.device).cpu()
        except Exception as error:  # its type depends on the device and the build
            raise self.no_device(error) from None

    def dtype(self, dtype: np.dtype) -> Any:
        return getattr(self.torch, dtype.name)

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        torch, tensors = self.torch, each_array(self._tensor, arrays)
        inputs = [] if g is None else [tensors[n].requires_grad_() for n in floats(arrays)]
        if self.compiled:
            torch.compiler.reset()  # or, after a few shapes, it would quietly run eagerly
            function = torch.compile(function, fullgraph=True, dynamic=False)
        with torch.device(self.device):
            out = function(*tensors)
        return out if g is None else torch.autograd.grad(out, inputs, each_array(self._tensor, g))

    def _tensor(self, array: np.ndarray) -> Any:
        if min(array.strides, default=0) < 0:  # PyTorch keeps any strides but these
            array = array.copy()
        carrier = array.view(np.int16) if array.dtype == BFLOAT16 else array
        return self.torch.from_numpy(carrier).view(self.dtype(array.dtype)).to(self.device)
