"""NumPy, which has no gradients, no compiler and no device but the CPU."""

from typing import Any

import numpy as np

from opatlas.frameworks.backend import Backend, Function

_SHARD = 'shard = ids.ravel().astype("uint64") % {}\n'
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
