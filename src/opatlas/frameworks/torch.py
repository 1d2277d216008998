"""PyTorch, eager or through torch.compile."""

from typing import Any

import numpy as np

from opatlas.core.arrays import each_array
from opatlas.core.dtypes import BFLOAT16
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
}


class PyTorch(Backend):
    name, title, spellings = "torch", "PyTorch", SPELLINGS
    lacks_dtype = r"not implemented for '"

    def start(self) -> None:
        self.torch = self.require("torch")
        self.scope = {"torch": self.torch}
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
