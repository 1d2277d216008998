"""Telling a mask of floats from data: only whether an entry is 0 matters, never its size."""

import numpy as np

from opatlas.routing.call import Call
from opatlas.routing.ports import Port, count, elements_of
from opatlas.values.dtypes import INEXACT

MAX_TRIED = 8  # arrays


def leave_out_masks(call: Call) -> bool:
    """Take the float masks out of the call's first choice of arrays. Says whether it had any."""
    paths = call.choices[0]
    if call.operator or not 1 < len(paths) <= MAX_TRIED:
        return False
    call.follow(paths)
    data = [path for path, port in zip(paths, call.inputs) if not _is_mask(call, port)]
    if not 0 < len(data) < len(paths):
        return False
    call.choices = [data]
    return True


def _is_mask(call: Call, port: Port) -> bool:
    entries = elements_of([port])
    if port.values.dtype not in INEXACT or not np.isin(entries, [0, 1]).all():
        return False
    others = np.random.default_rng(0).uniform(0.5, 1.5, count(call.inputs))

    def result(base: np.ndarray, shift: float) -> np.ndarray:
        elements = base.astype(entries.dtype)
        elements[port.numbers] = entries + shift
        return elements_of(call.run(elements))

    # A comparison may flip at 0 or 1 itself, so only shifts to the same side are compared.
    try:
        return all(
            np.array_equal(result(base, shift), result(base, 2 * shift), equal_nan=True)
            for base in (elements_of(call.inputs), others, -others)
            for shift in (-0.125, 0.125)
        )
    except Exception:  # f may refuse the new values in any way
        return False
