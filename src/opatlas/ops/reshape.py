"""reshape and expand: new ways to index the same elements."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from opatlas.core.int_array import read_shape
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import BLOCK_EDGES, LONG_SIZES, random_shape, sample
from opatlas.core.shapes import UNKNOWN, Shape, Spec, pad_left
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.copies import sizes, sum_like


def _infer_reshape(x: Spec | np.ndarray, shape: Shape) -> Spec:
    def refuse(rule: str) -> ValueError:
        return ValueError(f"reshape: shape {rule}, got {list(shape)} for x of shape {x.shape}")

    if any(n < -1 for n in shape) or sum(n == -1 for n in shape) > 1:
        raise refuse("must hold no negative number but a single -1")
    is_empty = any(n == 0 for n in x.shape)
    out, before = list(shape), list(x.shape)
    for axis, n in enumerate(shape):
        if n == 0 and not is_empty:
            if axis >= len(x.shape) and math.prod(x.shape) > 0:
                raise refuse("may hold a 0, which keeps a size, only on an axis that x has")
            # If x may yet turn out to be empty, the 0 may yet turn out to mean 0.
            out[axis] = UNKNOWN if math.prod(x.shape) is UNKNOWN else x.shape[axis]
    others = [n for n in out if not n == -1]  # noqa: SIM201 (an unknown size is not != -1 either)
    if len(others) == len(out):
        if math.prod(out) != math.prod(before):
            raise refuse(f"must hold as many elements as x does, {math.prod(before)}")
        return Spec(tuple(out), x.dtype)
    if is_empty and others.count(0) == before.count(0):  # Paddle cancels the zeros
        before, others = [n for n in before if n], [n for n in others if n]
    if math.prod(others) == 0 or math.prod(before) % math.prod(others) != 0:
        raise refuse("must leave a whole number for the -1")
    missing = math.prod(before) // math.prod(others)
    return Spec(tuple(missing if n == -1 else n for n in out), x.dtype)


def _infer_expand(x: Spec | np.ndarray, shape: Shape) -> Spec:
    def refuse(rule: str) -> ValueError:
        return ValueError(f"expand: shape {rule}, got {list(shape)} for x of shape {x.shape}")

    new_axes = len(shape) - len(x.shape)
    if new_axes < 0:
        raise refuse("must have at least as many axes as x")
    if any(n < -1 for n in shape) or any(n == -1 for n in shape[:new_axes]):
        raise refuse("must hold no negative number but -1, which keeps the size of an axis of x")
    pairs = list(zip(pad_left(x.shape, len(shape)), shape))
    if any(old != 1 and new != -1 and new != old for old, new in pairs):
        raise refuse("may only change sizes that are 1")
    kept = (old if new == -1 or (new is UNKNOWN and old != 1) else new for old, new in pairs)
    return Spec(tuple(kept), x.dtype)


# A size that means "keep x's" is the shape rule's business, so no kernel case has one.
def _reshape_kernel_cases(dtype: np.dtype, rng: np.random.Generator) -> Iterator[Case]:
    for before, after in [
        *[((), ()), ((), (1, 1)), ((1,), ()), ((2, 0), (0, 5)), ((2, 0), (-1, 3))],
        *[((2, 3), (3, 2)), ((2, 3), (-1,)), ((6,), (2, 1, 3)), ((2, 3, 4), (4, -1, 2))],
        *[((2, size), (size, 2)) for size in BLOCK_EDGES + LONG_SIZES],
        *[(shape, (-1, shape[0])) for shape in [random_shape(rng) for _ in range(6)]],
    ]:
        yield sample(before, dtype), after


def _expand_kernel_cases(dtype: np.dtype, rng: np.random.Generator) -> Iterator[Case]:
    for before, after in [
        *[((), ()), ((), (2, 3)), ((1, 3), (0, 3)), ((1, 0), (2, 0)), ((2, 3), (2, 3))],
        *[((3,), (2, 3)), ((2, 1), (2, 3)), ((2,), (2, 2)), ((2, 1, 3), (2, 2, 4, 3))],
        *[((size, 1), (size, 2)) for size in BLOCK_EDGES + LONG_SIZES],
        *[((1025,), (3, 1025)), ((1, 2), (4096, 2)), ((2, 1), (2, 4096))],
        *[
            (tuple(int(rng.choice([1, size])) for size in shape), (2, *shape))
            for shape in [random_shape(rng) for _ in range(6)]
        ],
    ]:
        yield sample(before, dtype), after


RESHAPE = Operator(
    "reshape",
    forward=lambda x, shape: x.reshape(_infer_reshape(x, shape).shape),
    infer=_infer_reshape,
    gradient=lambda g, out, x, shape: [reshape(g, sizes(x))],
    cases=lambda dtype: [
        (sample(before, dtype), after)
        for before, after in [
            ((), (1, 1)),
            ((1,), ()),
            ((2, 3), (3, 2)),
            ((2, 3), (-1,)),
            ((2, 3, 4), (4, -1, 2)),
            ((2, 3, 4), (0, -1)),
            ((2, 0), (0, 5)),
            ((2, 0), (0, -1)),
            ((2, 0), (-1, 3)),
        ]
    ],
    rejected=[
        (ValueError, (np.ones((2, 3)), shape))
        for shape in [(4,), (4, -1), (-1, -1), (-2, 3), (2, 3, 0)]
    ],
    kernel_cases=_reshape_kernel_cases,
    lookalikes={
        "reads and writes down the columns; the order is along the rows": (
            lambda x, shape: x.reshape(shape, order="F")
        ),
    },
    moves=("x",),
)

EXPAND = Operator(
    "expand",
    forward=lambda x, shape: np.broadcast_to(x, _infer_expand(x, shape).shape),
    infer=_infer_expand,
    gradient=lambda g, out, x, shape: [sum_like(g, x)],
    cases=lambda dtype: [
        (sample(before, dtype), after)
        for before, after in [
            ((), (2, 3)),
            ((3,), (2, 3)),
            ((1, 3), (2, -1)),
            ((2, 1, 3), (2, 2, 4, 3)),
            ((1, 3), (0, 3)),
        ]
    ],
    rejected=[
        (ValueError, (np.ones((2, 3)), shape))
        for shape in [(3,), (1, 3), (4, 3), (-2, 3), (-1, 2, 3)]
    ],
    kernel_cases=_expand_kernel_cases,
    lookalikes={
        "lays the copies end to end in memory, which is right only for leading axes": np.resize,
        "repeats each element, which is right only for trailing axes": (
            lambda x, shape: x.repeat(math.prod(shape) // x.size).reshape(shape)
        ),
    },
    moves=("x",),
)


@RESHAPE.entry
def reshape(x: Any, shape: Any) -> Tensor:
    """The same elements, in the same reading order, in another shape.

    One size may be -1, to be worked out from the rest. As in Paddle, a 0 keeps the size that
    ``x`` has on that axis, unless ``x`` is empty.

    >>> oa.reshape([1, 2, 3, 4, 5, 6], [2, -1])
    Tensor([[1, 2, 3],
            [4, 5, 6]], dtype=int64)
    """
    return RESHAPE(as_tensor(x, "reshape: x"), read_shape(shape, "reshape: shape"))


@EXPAND.entry
def expand(x: Any, shape: Any) -> Tensor:
    """Broadcast: stretch axes of size 1, and add new axes in front. A -1 keeps a size.

    >>> oa.expand([[1], [2]], [-1, 3])
    Tensor([[1, 1, 1],
            [2, 2, 2]], dtype=int64)
    """
    return EXPAND(as_tensor(x, "expand: x"), read_shape(shape, "expand: shape"))
