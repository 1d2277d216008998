"""A tensor as PyTorch keeps it: flat memory, and the places in it that this tensor shows.

The memory is an opatlas tensor, so gradients follow. The places are a NumPy array, whose views
have the strides that PyTorch's have. So a write through one view shows in the others.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

import opatlas as oa


class Missing(AttributeError):
    """Something of PyTorch's that the playground does not have."""


def missing(name: str) -> Missing:
    return Missing(
        f"{name} is not among the PyTorch spellings that this page maps onto opatlas. "
        "Write it with others, or make its result with torch.tensor([...])."
    )


class Size(tuple):
    def numel(self) -> int:
        return int(np.prod(self))

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return Size(found) if isinstance(key, slice) else found

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


@dataclass
class Memory:
    flat: oa.Tensor


class Tensor:
    """Its methods are attached in `__init__.py`, since most are functions of `torch` too."""

    __array_ufunc__ = None  # so that np.sqrt(2) * x comes to __rmul__
    device = "cpu"

    def __init__(self, value: Any) -> None:
        if isinstance(value, list | tuple):  # torch.Tensor([1, 2]) holds floats
            value = oa.to_tensor(value, "float32")
        if not isinstance(value, oa.Tensor | np.ndarray):
            raise missing("torch.Tensor(size)")
        self.hold(value if isinstance(value, oa.Tensor) else oa.to_tensor(value))

    def hold(self, value: oa.Tensor) -> None:
        self.memory = Memory(oa.reshape(value, [int(value.size)]))
        self.places = np.arange(int(value.size)).reshape(tuple(value.shape))

    def seen_at(self, places: np.ndarray) -> "Tensor":
        view = object.__new__(Tensor)
        view.memory, view.places = self.memory, np.asarray(places)
        return view

    @property
    def value(self) -> oa.Tensor:
        picked = oa.gather(self.memory.flat, self.places.ravel())
        return oa.reshape(picked, self.places.shape)

    def write(self, new: Any) -> Self:
        if is_expanded(self.places):
            raise RuntimeError("an expanded tensor cannot be written to; clone() it first")
        new = new.value if isinstance(new, Tensor) else oa.to_tensor(new, self.dtype)
        while new.ndim > self.ndim and new.shape[0] == 1:
            new = new[0]
        new = oa.expand(new.astype(self.dtype), self.places.shape)
        places = self.places.ravel()
        self.memory.flat = oa.scatter(self.memory.flat, places, oa.reshape(new, places.shape))
        return self

    @property
    def shape(self) -> Size:
        return Size(self.places.shape)

    @property
    def ndim(self) -> int:
        return self.places.ndim

    @property
    def dtype(self) -> np.dtype:
        return self.memory.flat.dtype

    def numpy(self) -> np.ndarray:
        return np.array(self.value.numpy())

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Any:
        return (self[k] for k in range(len(self)))

    def __getitem__(self, key: Any) -> "Tensor":
        places = picked_places(self.places, key)
        picked = self.seen_at(places)
        is_view = np.may_share_memory(places, self.places)
        return picked if is_view else Tensor(picked.value)

    def __setitem__(self, key: Any, new: Any) -> None:
        self.seen_at(picked_places(self.places, key)).write(new)

    def __getattr__(self, name: str) -> Any:
        raise missing(f"Tensor.{name}")

    def __repr__(self) -> str:
        numbers = np.array2string(self.numpy(), precision=4, separator=", ", prefix="tensor(")
        return f"tensor({numbers})"


def is_expanded(places: np.ndarray) -> bool:
    return any(step == 0 and size > 1 for step, size in zip(places.strides, places.shape))


def picked_places(places: np.ndarray, key: Any) -> np.ndarray:
    """PyTorch applies plain integers first, where NumPy counts them among the index arrays."""
    parts = [_index(part) for part in (key if isinstance(key, tuple) else (key,))]
    if not any(part is ... for part in parts):
        parts.append(...)  # so that a single element is a view too
    plain, rest = [], []
    for part in parts:
        if isinstance(part, np.ndarray):
            plain += [slice(None)] * (part.ndim if part.dtype == bool else 1)
            rest.append(part)
        else:
            plain.append(part)
            if not isinstance(part, int):
                rest.append(... if part is ... else slice(None))
    return places[tuple(plain)][tuple(rest)]


def _index(part: Any) -> Any:
    if isinstance(part, slice) and part.step is not None and part.step <= 0:
        raise ValueError("step must be greater than zero; PyTorch reverses with x.flip(dim)")
    if isinstance(part, bool):
        raise missing("Indexing with True or False")
    if part is None or part is ... or isinstance(part, slice):
        return part
    array = np.asarray(part)
    if array.dtype == bool:
        return array
    if array.size and array.dtype.kind != "i":
        raise IndexError("tensors used as indices must be long, int or bool tensors")
    return array.astype(np.intp) if array.ndim else int(array)


def listed(sizes: tuple[Any, ...]) -> list[int]:
    """Sizes or axes that were given one by one, or as one sequence."""
    is_sequence = len(sizes) == 1 and isinstance(sizes[0], list | tuple)
    return [int(size) for size in (sizes[0] if is_sequence else sizes)]
