"""The spellings that show the same memory in another way. Each is also a method."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .memory import Tensor, listed


def view(input: Tensor, *size: int) -> Tensor:
    sizes = input.places.reshape(listed(size)).shape
    try:
        return input.seen_at(input.places.reshape(sizes, copy=False))
    except ValueError:
        raise RuntimeError(
            "view size is not compatible with input tensor's size and stride. "
            "Use .reshape(...), or .contiguous() first."
        ) from None


def reshape(input: Tensor, *sizes: int, shape: tuple[int, ...] | None = None) -> Tensor:
    wanted = listed(sizes) if shape is None else shape
    try:
        return view(input, wanted)
    except RuntimeError:
        return view(clone(input), wanted)


def view_as(input: Tensor, other: Tensor) -> Tensor:
    return view(input, other.shape)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    return reshape(input, other.shape)


def clone(input: Tensor) -> Tensor:
    return Tensor(input.value)


def is_contiguous(input: Tensor) -> bool:
    return input.places.flags.c_contiguous


def contiguous(input: Tensor) -> Tensor:
    return input if is_contiguous(input) else clone(input)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    shape = input.shape or (1,)
    start, end = (normalize_axis_index(dim, len(shape)) for dim in (start_dim, end_dim))
    if start > end:
        raise RuntimeError("flatten: start_dim cannot come after end_dim")
    return reshape(input, *shape[:start], np.prod(shape[start : end + 1]), *shape[end + 1 :])


def unflatten(input: Tensor, dim: int, sizes: tuple[int, ...]) -> Tensor:
    dim = normalize_axis_index(dim, input.ndim)
    return view(input, *input.shape[:dim], *sizes, *input.shape[dim + 1 :])


def permute(input: Tensor, *order: int, dims: tuple[int, ...] | None = None) -> Tensor:
    return input.seen_at(input.places.transpose(listed(order) if dims is None else dims))


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    return input.seen_at(input.places.swapaxes(dim0, dim1))


def t(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError("t() expects a tensor with <= 2 dimensions")
    return input.seen_at(input.places.T)


def movedim(input: Tensor, source: int, destination: int) -> Tensor:
    return input.seen_at(np.moveaxis(input.places, source, destination))


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    return input.seen_at(np.expand_dims(input.places, dim))


def squeeze(input: Tensor, dim: int | tuple[int, ...] | None = None) -> Tensor:
    dims = range(input.ndim) if dim is None else listed((dim,))
    return input.seen_at(input.places.squeeze(tuple(d for d in dims if input.shape[d] == 1)))


def expand(input: Tensor, *sizes: int) -> Tensor:
    wanted = listed(sizes)
    new = len(wanted) - input.ndim
    kept = [input.shape[k - new] if n == -1 and k >= new else n for k, n in enumerate(wanted)]
    return input.seen_at(np.broadcast_to(input.places, kept))


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    return expand(input, other.shape)


def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    size = input.shape[dim]
    start = start + size if start < 0 else start
    if not 0 <= start <= start + length <= size:
        raise RuntimeError(f"narrow: start ({start}) + length ({length}) exceeds the size ({size})")
    return input[(slice(None),) * (dim % input.ndim) + (slice(start, start + length),)]


def select(input: Tensor, dim: int, index: int) -> Tensor:
    return movedim(input, dim, 0)[index]


def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    return tuple(movedim(input, dim, 0))


def split(tensor: Tensor, split_size_or_sections: int | list, dim: int = 0) -> tuple[Tensor, ...]:
    size, sizes = tensor.shape[dim], split_size_or_sections
    if not isinstance(sizes, list | tuple):
        sizes = [min(sizes, size - start) for start in range(0, size, sizes)]
    if sum(sizes) != size:
        raise RuntimeError(f"split: the sizes must add up to {size}, got {list(sizes)}")
    return tuple(narrow(tensor, dim, sum(sizes[:k]), n) for k, n in enumerate(sizes))


def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    return split(input, -(-input.shape[dim] // chunks), dim)


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return input.seen_at(input.places.diagonal(offset, dim1, dim2))


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    dim = normalize_axis_index(dimension, input.ndim)
    windows = np.lib.stride_tricks.sliding_window_view(input.places, size, dim)
    return input.seen_at(windows[(slice(None),) * dim + (slice(None, None, step),)])


broadcast_to, moveaxis, swapaxes = expand, movedim, transpose
