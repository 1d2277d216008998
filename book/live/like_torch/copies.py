"""The spellings that copy elements into new memory."""

from typing import Any

import numpy as np

import opatlas as oa

from . import views
from .arithmetic import Picked, promoted
from .memory import Tensor, listed


def cat(tensors: list[Tensor], dim: int = 0) -> Tensor:
    return Tensor(oa.concat(promoted(*tensors), dim))


def stack(tensors: list[Tensor], dim: int = 0) -> Tensor:
    return Tensor(oa.stack(promoted(*tensors), dim))


def tile(input: Tensor, *dims: int) -> Tensor:
    return Tensor(oa.tile(input.value, listed(dims)))


def repeat(input: Tensor, *repeats: int) -> Tensor:
    if len(listed(repeats)) < input.ndim:
        raise RuntimeError(f"repeat needs a count for each of the {input.ndim} dimensions")
    return tile(input, *repeats)


def repeat_interleave(input: Tensor, repeats: Any, dim: int | None = None) -> Tensor:
    counts = np.asarray(repeats).astype(np.intp)
    return views.clone(input.seen_at(np.repeat(input.places, counts, dim)))


def flip(input: Tensor, *axes: int, dims: tuple[int, ...] | None = None) -> Tensor:
    return Tensor(oa.flip(input.value, listed(axes) if dims is None else dims))


def roll(input: Tensor, shifts: Any, dims: Any = None) -> Tensor:
    return Tensor(oa.roll(input.value, shifts, dims))


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    return Tensor(oa.tril(input.value, diagonal))


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    return Tensor(oa.triu(input.value, diagonal))


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    return Tensor(oa.diag(input.value, diagonal))


def _from_zero(index: Tensor) -> np.ndarray:
    """opatlas counts a negative index from the end, where these functions refuse it."""
    array = index.numpy()
    if (array < 0).any():
        raise IndexError(f"index {array.min()} is out of range")
    return array


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return Tensor(oa.index_select(input.value, _from_zero(index).reshape(-1), dim))


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return Tensor(oa.take_along_axis(input.value, _from_zero(index), dim, broadcast=False))


def take_along_dim(input: Tensor, indices: Tensor, dim: int) -> Tensor:
    return Tensor(oa.take_along_axis(input.value, indices.numpy(), dim))


def _put(input: Tensor, dim: int, index: Tensor, src: Any, how: str) -> Tensor:
    if isinstance(src, Tensor):
        values = src[tuple(map(slice, index.shape))].value
    else:
        values = oa.full(index.shape, src, input.dtype)
    return Tensor(oa.put_along_axis(input.value, _from_zero(index), values, dim, how, True, False))


def scatter(
    input: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None
) -> Tensor:
    return _put(input, dim, index, value if src is None else src, "assign")


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return _put(input, dim, index, src, "add")


def _along(index: Tensor, dim: int, source: Tensor) -> Tensor:
    shape = [1] * source.ndim
    shape[dim] = len(index)
    return views.expand_as(views.reshape(index, shape), source)


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return scatter_add(input, dim, _along(index, dim, source), source)


def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return scatter(input, dim, _along(index, dim, source), source)


def where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    if input is None and other is None:
        return tuple(Tensor(axis.astype(np.int64)) for axis in np.nonzero(condition.numpy()))
    return Tensor(oa.where(condition.value, *promoted(input, other)))


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    return where(input) if as_tuple else stack(where(input), 1)


def masked_fill(input: Tensor, mask: Tensor, value: float) -> Tensor:
    fill = value.value if isinstance(value, Tensor) else oa.full([], value, input.dtype)
    return Tensor(oa.where(mask.value, fill, input.value))


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    return Tensor(oa.masked_select(input.value, mask.value))


def meshgrid(*tensors: Any, indexing: str = "ij") -> tuple[Tensor, ...]:
    lines = tensors[0] if isinstance(tensors[0], list | tuple) else tensors
    return tuple(map(Tensor, oa.meshgrid(*promoted(*lines), indexing=indexing)))


def argsort(input: Tensor, dim: int = -1, descending: bool = False) -> Tensor:
    keys = input.numpy().astype(float)
    order = np.argsort(-keys if descending else keys, dim, kind="stable")
    return Tensor(order.astype(np.int64))


def sort(input: Tensor, dim: int = -1, descending: bool = False) -> Picked:
    order = argsort(input, dim, descending)
    return Picked(gather(input, dim, order), order)


def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True) -> Picked:
    return Picked(*(views.narrow(part, dim, 0, k) for part in sort(input, dim, largest)))


concat = cat
