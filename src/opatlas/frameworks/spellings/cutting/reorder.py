"""The spellings of flip and roll."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import spell


def flip_in_onnx(x: Any, axis: Any, *, op: Any) -> Any:
    n = len(axis)
    return op.Slice(x, [-1] * n, [-(2**63)] * n, axis, [-1] * n)


spell(
    "flip",
    "np.flip torch.flip op.Slice",
    paddle="paddle.flip(x, axis)",
    numpy="xp.flip(x, axis)",
    torch="torch.flip(x, axis)",
    onnx=flip_in_onnx,
)


def roll_in_onnx(x: Any, shifts: Any, axis: Any, *, op: Any) -> Any:
    out = op.Reshape(x, [-1]) if axis is None else x
    for shift, a in zip(shifts, axis or [0]):
        out = op.Gather(out, numpy.roll(numpy.arange(out.shape[a]), shift), axis=a)
    return op.Reshape(out, x.shape, allowzero=1)


spell(
    "roll",
    "np.roll torch.roll",
    paddle="paddle.roll(x, shifts, axis)",
    numpy="xp.roll(x, shifts, axis)",
    torch="torch.roll(x, shifts, axis)",
    onnx=roll_in_onnx,
)
