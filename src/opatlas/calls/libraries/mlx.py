"""MLX."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from opatlas.calls.library import Library, OfList, Tensors
from opatlas.values.dtypes import BFLOAT16, require_bfloat16
from opatlas.values.libraries import register


@register
class Mlx(Library):
    name, title, packages = "mlx", "MLX", ("mlx",)
    checks_bounds = False
    lacks_dtype = "float64 is not supported"

    def load(self) -> None:
        self.mx = self.require("mlx.core")

    def find_device(self, device: str) -> Any:
        place = {"cpu": self.mx.cpu, "gpu": self.mx.gpu}.get(device)
        if place is None or not self.mx.is_available(self.mx.Device(place)):
            raise self.no_device("it knows cpu, and gpu where there is one")
        return place

    @classmethod
    def owns(cls, kind: type) -> bool:
        return (kind.__module__, kind.__name__) == ("mlx.core", "array")

    @staticmethod
    def to_host(tensor: Any) -> np.ndarray:
        if str(tensor.dtype).endswith("bfloat16"):  # which it cannot export as such
            return np.array(tensor.tolist(), require_bfloat16("MLX")).reshape(tensor.shape)
        return np.array(tensor)

    def from_host(self, array: np.ndarray) -> Any:
        readable = array.astype(np.float32) if array.dtype == BFLOAT16 else array
        return self.mx.array(np.array(readable, order="C"), self.dtype(array.dtype))

    def dtype(self, dtype: np.dtype) -> Any:
        if dtype == np.complex128:
            raise NotImplementedError("MLX has no complex128")
        return getattr(self.mx, "bool_" if dtype.name == "bool" else dtype.name)

    def copy_of(self, tensor: Any, least: np.dtype | None = None) -> Any:
        return self.mx.array(tensor)  # assigning to an element changes the object

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        if self.place is None and np.dtype(np.float64) in dtypes:  # which only the CPU has
            return self.mx.stream(self.mx.cpu)
        return nullcontext() if self.place is None else self.mx.stream(self.place)

    def pullback_of(self, f: OfList, xs: Tensors, again: bool, keep: bool) -> OfList:
        def flat(*xs: Any) -> list[Any]:
            return f([x * 1 for x in xs])  # f may assign to what it is given

        return lambda gs: self.mx.vjp(flat, xs, gs)[1]

    def attached(self, f: OfList, xs: Tensors) -> list[bool]:
        return [True for _ in f(xs)]  # it cannot tell

    def watched(self, tensor: Any, note: Callable[[Any], None]) -> Any:
        identity = self.mx.custom_function(lambda x: x * 1)

        def backward(x: Any, gradient: Any, result: Any) -> Any:
            note(gradient)
            return gradient

        identity.vjp(backward)
        return identity(tensor)
