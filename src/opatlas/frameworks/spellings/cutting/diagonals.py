"""The spellings of the operators that keep a triangle or a diagonal."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import spell

spell(
    "tril",
    "np.tril torch.tril op.Trilu",
    paddle="paddle.tril(x, diagonal)",
    numpy="xp.tril(x, diagonal)",
    torch="torch.tril(x, diagonal)",
    onnx="op.Trilu(x, diagonal, upper=0)",
)
spell(
    "triu",
    "np.triu torch.triu op.Trilu",
    paddle="paddle.triu(x, diagonal)",
    numpy="xp.triu(x, diagonal)",
    torch="torch.triu(x, diagonal)",
    onnx="op.Trilu(x, diagonal, upper=1)",
)


def diag_in_numpy(x: Any, offset: int, padding_value: Any, *, xp: Any) -> Any:
    out = xp.diag(x, offset)
    if x.ndim == 1 and padding_value:
        on = xp.eye(len(out), k=offset, dtype=bool)
        out = xp.where(on, out, xp.array(padding_value, x.dtype))
    return out


def diag_in_torch(x: Any, offset: int, padding_value: Any, *, torch: Any) -> Any:
    out = torch.diag(x, offset)
    if x.ndim == 1 and padding_value:
        on = torch.diag(torch.ones_like(x, dtype=bool), offset)
        out = out.masked_fill(~on, padding_value)
    return out


def diag_in_onnx(x: Any, offset: Any, padding_value: Any, *, op: Any) -> Any:
    shape = x.shape if x.ndim == 2 else (len(x) + abs(offset),) * 2
    at = numpy.argwhere(numpy.eye(shape[0], shape[1], offset))
    fill = numpy.full(shape, padding_value, x.dtype)
    return op.GatherND(x, at) if x.ndim == 2 else op.ScatterND(fill, at, x)


spell(
    "diag",
    "np.diag torch.diag",
    paddle="paddle.diag(x, offset, padding_value)",
    numpy=diag_in_numpy,
    torch=diag_in_torch,
    onnx=diag_in_onnx,
)


def diagonal_in_onnx(x: Any, offset: int, axis1: int, axis2: int, *, op: Any) -> Any:
    places = numpy.arange(x.size).reshape(x.shape).diagonal(offset, axis1, axis2)
    return op.Gather(op.Reshape(x, [-1]), places)


spell(
    "diagonal",
    "np.diagonal torch.diagonal",
    paddle="paddle.diagonal(x, offset, axis1, axis2)",
    numpy="xp.diagonal(x, offset, axis1, axis2)",
    torch="torch.diagonal(x, offset, axis1, axis2)",
    onnx=diagonal_in_onnx,
)
