import ctypes
from pathlib import Path

import numpy as np

library = ctypes.CDLL(str(Path(__file__).resolve().with_name("libtile.so")))
pointer, int64 = np.ctypeslib.ndpointer(), ctypes.c_int64
library.tile.argtypes = [pointer, pointer, int64, int64, pointer, pointer]
library.tile.restype = None


def tile(x, repeats):
    if not all(type(count) is int and count >= 0 for count in repeats):
        raise ValueError(f"repeats must be whole numbers from 0 up, got {repeats}")
    rank = max(x.ndim, len(repeats))
    sizes = np.array((1,) * (rank - x.ndim) + x.shape, np.int64)
    counts = np.array((1,) * (rank - len(repeats)) + repeats, np.int64)
    x = np.ascontiguousarray(x)
    out = np.empty(sizes * counts, x.dtype)
    library.tile(x, out, x.itemsize, rank, sizes, counts)
    return out
