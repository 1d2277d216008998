"""The half of a tensor that has nothing to do with gradients: an array that never changes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from opatlas.values import dtypes
from opatlas.values.messages import describe
from opatlas.values.nesting import map_leaves
from opatlas.values.shapes import MAX_PLACES, CallableSize, ListLikeShape, Shape, Spec


class Frozen:
    """What Python, NumPy and other libraries see of a tensor. They only ever get a copy."""

    __array_priority__ = 100  # so that `array + tensor` is ours to compute
    program: Any = None  # the static program that this is a variable of
    _array: np.ndarray

    @property
    def shape(self) -> Shape:
        """The size of each axis: a tuple which, as in Paddle, also equals the list of them."""
        return ListLikeShape(self._array.shape)

    @property
    def dtype(self) -> np.dtype:
        """The type of the elements."""
        return self._array.dtype

    @property
    def spec(self) -> Spec:
        """The shape and the dtype, as a shape rule sees them."""
        return Spec(self._array.shape, self._array.dtype)

    @property
    def ndim(self) -> int:
        """How many axes there are, which is called the rank."""
        return self._array.ndim

    @property
    def size(self) -> int:
        """How many elements there are. As in Paddle, ``x.size(0)`` is ``x.shape[0]``."""
        return CallableSize.of(self._array.shape)

    def numpy(self) -> np.ndarray:
        """A copy of the values, free to be written to."""
        return self._array.copy()

    def tolist(self) -> Any:
        """The values as nested Python lists."""
        rows = 0 if self.size else math.prod(self.shape[: self.shape.index(0)])
        if rows > MAX_PLACES:
            raise ValueError(
                f"Tensor: tolist would give {rows:,} empty lists, above the limit of {MAX_PLACES:,}"
            )
        return self._array.tolist()

    def item(self, place: int | None = None) -> Any:
        """The only element, or the one at a flat index, as a Python number."""
        if place is not None:
            return self._array.item(place)
        if self._array.size != 1:
            raise ValueError(f"Tensor: a number needs exactly one element, got shape {self.shape}")
        return self._array.item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("Tensor: its values can only be copied, got copy=False")
        return np.array(self._array, dtype)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        # Otherwise np.sum would call our sum method, with arguments that only NumPy's has.
        def plain(value: Any) -> Any:
            return map_leaves(lambda v: v.numpy() if isinstance(v, Frozen) else v, value)

        return function(*plain(args), **{name: plain(value) for name, value in kwargs.items()})

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        if copy is False:
            raise BufferError("Tensor: its values can only be copied, got copy=False")
        if self.dtype == dtypes.BFLOAT16:
            remedy = "send x.astype('float32'), which loses nothing"
            raise BufferError(f"Tensor: NumPy cannot export bfloat16 through DLPack; {remedy}")
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self._array.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"Tensor: an index must be a 0-d integer, got {describe(self)}")
        return self.item()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("Tensor: a 0-d tensor has no length")
        return len(self._array)

    def __iter__(self: Any) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def _spelled(self) -> str:
        shown = self._array.astype(np.float32) if self.dtype == dtypes.BFLOAT16 else self._array
        values = np.array2string(shown, separator=", ", prefix="Tensor(")
        shape = "" if self.size else f", shape={self.shape}"
        return f"{values}{shape}, dtype={self.dtype}"
