"""JAX. Its spellings run with 64-bit types on, one operator at a time or through jax.jit."""

import sys
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np

from opatlas.frameworks.backend import Backend, Function, OfList
from opatlas.frameworks.spellings import TITLES
from opatlas.values.nesting import Path

_WIDE = {np.dtype(name) for name in ("int64", "uint64", "float64", "complex128")}


def _plain_key(key: Any) -> Any:
    return next((getattr(key, name) for name in ("key", "name", "idx") if hasattr(key, name)), key)


class Jax(Backend):
    name, title = "jax", TITLES["jax"]
    lacks_dtype = "Array boolean indices must be concrete"  # jit cannot size a result by its data

    def load(self) -> dict[str, Any]:
        self.jax = self.require("jax")
        return {"jax": self.jax, "xp": self.jax.numpy}

    def find_device(self, device: str) -> Any:
        platform, _, number = device.partition(":")
        try:
            return self.jax.devices(platform or "?")[int(number or 0)]
        except (RuntimeError, IndexError, ValueError) as error:
            raise self.no_device(error) from None

    def device_of(self, tensor: Any) -> Any:
        """None leaves JAX free to move an array to whatever it meets."""
        return tensor.device if tensor.committed and len(tensor.devices()) == 1 else None

    def from_host(self, array: np.ndarray) -> Any:
        return self.jax.device_put(array, self.place)

    def view_of(self, array: np.ndarray) -> Any:
        return self.from_host(array.copy())  # JAX has no strides, and counts on no one writing

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        modes = ExitStack()
        if any(dtype in _WIDE for dtype in dtypes):
            modes.enter_context(self.jax.enable_x64(True))
        if self.place is not None:
            modes.enter_context(self.jax.default_device(self.place))
        return modes

    @staticmethod
    def parts(value: Any) -> dict[Path, Any]:
        jax = sys.modules.get("jax")
        found = jax.tree_util.tree_leaves_with_path(value) if jax else []
        return {tuple(map(_plain_key, keys)): leaf for keys, leaf in found if keys}

    @staticmethod
    def with_parts(value: Any, parts: dict[Path, Any]) -> Any:
        return sys.modules["jax"].tree.structure(value).unflatten(parts.values())

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        return self.holding([array.dtype for array in arrays])

    def pull_back(self, f: OfList, xs: list[Any], gs: list[Any], again: bool = False) -> list[Any]:
        return self.pullback_of(f, xs)(gs)

    def pullback_of(self, f: OfList, xs: list[Any], again: bool = False) -> OfList:
        pullback = self.jax.vjp(f, xs)[1]
        return lambda gs: pullback(gs)[0]

    def attached(self, f: OfList, xs: list[Any]) -> list[bool]:
        flags: list[bool] = []  # what stop_gradient returns is no longer traced
        self.jax.vjp(
            lambda xs: flags.extend(isinstance(y, self.jax.core.Tracer) for y in f(xs)), xs
        )
        return flags

    @staticmethod
    def in_our_convention(gradient: Any) -> Any:
        return gradient.conj() if gradient.dtype.kind == "c" else gradient

    def execute(self, function: Function, arrays: list[np.ndarray]) -> Any:
        with self.jax.enable_x64(True):
            return super().execute(self.jax.jit(function) if self.compiled else function, arrays)
