"""bfloat16 to and from its bit pattern, which tools without the type carry as uint16."""

from typing import Any

import numpy as np

from opatlas.values import dtypes
from opatlas.values.arrays import read_array, read_flag
from opatlas.values.messages import describe


def bfloat16_to_bits(x: Any, *, truncate: bool = False) -> np.ndarray:
    """The uint16 bit patterns of the bfloat16 values nearest to ``x``, ties going to even.

    ``truncate=True`` keeps the top half of each float32 instead, as Paddle's test helper does.

    >>> [hex(oa.bfloat16_to_bits(259.0, truncate=cut)) for cut in (False, True)]
    ['0x4382', '0x4381']
    """
    name = "bfloat16_to_bits: x"
    if read_array(x, name).dtype.kind == "c":
        raise TypeError(f"{name} must be real, got {describe(x)}")
    if not read_flag(truncate, "bfloat16_to_bits: truncate"):
        bfloat16 = dtypes.require_bfloat16("bfloat16_to_bits")
        return np.array(read_array(x, name, bfloat16)).view(np.uint16)
    wide = read_array(x, name, dtypes.FLOAT32)
    top = wide.view(np.uint32) >> 16
    # A NaN whose payload is all in the lower half would otherwise become infinity.
    return np.where(np.isnan(wide), top | 0x40, top).astype(np.uint16)


def bfloat16_from_bits(bits: Any) -> np.ndarray:
    """The bfloat16 array that has these 16-bit patterns.

    >>> oa.bfloat16_from_bits([0x3F80, 0x4382]).tolist()
    [1.0, 260.0]
    """
    name = "bfloat16_from_bits: bits"
    array = read_array(bits, name)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, got {describe(bits)}")
    bfloat16 = dtypes.require_bfloat16("bfloat16_from_bits")
    return np.array(read_array(array, name, np.dtype(np.uint16))).view(bfloat16)
