"""tril, triu and diag. Diagonal k is where column - row = k, so k > 0 lies above the main one."""

from typing import Any

import numpy as np

from opatlas.core.dtypes import exact_scalar
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import and_sized, sample
from opatlas.core.shapes import UNKNOWN, Spec
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.arguments import read_int, read_number
from opatlas.ops.origins import send_back


def _triangle_cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), k)
        for shape, k in [
            *[((1, 1), 0), ((2, 2), 0), ((2, 3), 0), ((3, 2), 0), ((3, 3), 1), ((3, 3), -1)],
            *[((2, 3), 5), ((2, 3), -5), ((2, 2, 3), 1), ((0, 3), 0)],
        ]
    ]


def _triangle(name: str, side: str) -> Operator:
    keep = getattr(np, name)

    def infer(x: Spec, k: int) -> Spec:
        if len(x.shape) < 2:
            raise ValueError(f"{name}: x must have at least 2 axes, got shape {x.shape}")
        return Spec(x.shape, x.dtype)

    operator: Operator = Operator(
        name,
        forward=lambda x, k: keep(x, np.clip(k, -x.shape[-2], x.shape[-1])) if x.size else x,
        infer=infer,
        gradient=lambda g, out, x, k: [operator(g, k)],
        cases=_triangle_cases,
        rejected=[(ValueError, (np.ones(3), 0)), (TypeError, (np.ones((2, 2)), 0.5))],
        kernel_cases=and_sized(
            _triangle_cases,
            lambda n, dtype, rng: [
                (sample((n, n), dtype), 0) if n < 200 else (sample((3, n), dtype), n - 4)
            ],
        ),
        lookalikes={
            "counts diagonals the other way; a positive one is above": lambda x, k: keep(x, -k),
            "leaves out the diagonal itself": lambda x, k: keep(x, k + (1 if side == ">" else -1)),
            "multiplies by a mask, so a NaN or an infinity outside the triangle gets through": (
                lambda x, k: x * keep(np.ones_like(x), k)
            ),
        },
        moves=("x",),
        equation=f"out[i, j] = x[i, j] if j - i {side}= diagonal else 0",
    )
    return operator


def _infer_diag(x: Spec, k: int, padding: Any) -> Spec:
    if len(x.shape) > 2:
        raise ValueError(f"diag: x must have 1 or 2 axes, got shape {x.shape}")
    if len(x.shape) < 2:
        return Spec(((*x.shape, 1)[0] + abs(k),) * 2, x.dtype)
    rows, columns = x.shape[0] + min(k, 0), x.shape[1] - max(k, 0)
    return Spec((UNKNOWN if rows + columns is UNKNOWN else max(min(rows, columns), 0),), x.dtype)


def _diag(x: np.ndarray, k: int, padding: Any) -> np.ndarray:
    if x.ndim == 2:
        return x[max(-k, 0) :, max(k, 0) :].diagonal()
    out = np.full((x.size + abs(k),) * 2, exact_scalar(padding, x.dtype, "diag: padding_value"))
    steps = np.arange(x.size)
    out[steps + max(-k, 0), steps + max(k, 0)] = x
    return out


def _diag_cases(dtype: np.dtype) -> list[Case]:
    # float32 cannot hold these, and Paddle passes the padding through it.
    awkward = 0.1 if dtype.kind not in "biu" else 2**24 + 1 if dtype.itemsize >= 4 else 7
    return [
        (sample(shape, dtype), k, padding)
        for shape, k, padding in [
            *[((2,), 0, 0), ((2,), 1, 0), ((3,), -2, 0), ((2,), 0, awkward), ((0,), 0, 0)],
            *[((2, 2), 0, 0), ((2, 3), 1, 0), ((3, 2), -1, 0), ((3, 1), 0, 0), ((2, 3), 3, 0)],
        ]
    ]


TRIL, TRIU = _triangle("tril", "<"), _triangle("triu", ">")

DIAG = Operator(
    "diag",
    forward=_diag,
    infer=_infer_diag,
    gradient=lambda g, out, x, k, padding: [send_back(g, x, lambda x: DIAG(x, k, 0))],
    cases=lambda dtype: [*_diag_cases(dtype), (sample((), dtype), 1, 0)],
    rejected=[
        (ValueError, (np.ones((2, 2, 2)), 0, 0)),
        (ValueError, (np.ones(2, np.uint8), 0, 300)),
    ],
    kernel_cases=and_sized(
        _diag_cases,
        lambda n, dtype, rng: [
            (sample(shape, dtype), 1, 0) for shape in [(n,), (n, n + 2)] if n < 200
        ],
    ),
    lookalikes={
        "counts diagonals the other way; a positive one is above": lambda x, k, v: _diag(x, -k, v),
        "ignores padding_value": lambda x, k, padding: _diag(x, k, 0),
    },
    moves=("x",),
)


@TRIL.entry
def tril(x: Any, diagonal: Any = 0) -> Tensor:
    """Keep what is on or below ``diagonal`` in the last two axes, and put zeros above it.

    Diagonal 0 starts at the top left corner, 1 is the next above, and -1 the next below.

    >>> oa.tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    return TRIL(as_tensor(x, "tril: x"), read_int(diagonal, "tril: diagonal"))


@TRIU.entry
def triu(x: Any, diagonal: Any = 0) -> Tensor:
    """Keep what is on or above ``diagonal``, counted as in :func:`tril`, and put zeros below it.

    >>> oa.triu([[1, 2], [3, 4]], diagonal=1).tolist()
    [[0, 2], [0, 0]]
    """
    return TRIU(as_tensor(x, "triu: x"), read_int(diagonal, "triu: diagonal"))


@DIAG.entry
def diag(x: Any, offset: Any = 0, padding_value: Any = 0) -> Tensor:
    """Lay a vector on diagonal ``offset`` of a square of ``padding_value``, or read a matrix's.

    >>> oa.diag([1, 2], offset=1).tolist(), oa.diag([[1, 2], [3, 4]]).tolist()
    ([[0, 1, 0], [0, 0, 2], [0, 0, 0]], [1, 4])
    """
    x = as_tensor(x, "diag: x")
    padding = read_number(padding_value, x.dtype, "diag: padding_value")
    return DIAG(x, read_int(offset, "diag: offset"), padding)
