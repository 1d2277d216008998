"""JAX. Its spellings run with 64-bit types on, one operator at a time or through jax.jit."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from opatlas.frameworks.backend import Backend, Function, OfList
from opatlas.frameworks.spellings import TITLES
from opatlas.values.dtypes import FLOAT64


class Jax(Backend):
    name, title = "jax", TITLES["jax"]
    lacks_dtype = "Array boolean indices must be concrete"  # jit cannot size a result by its data

    def load(self) -> dict[str, Any]:
        self.jax = self.require("jax")
        return {"jax": self.jax, "jnp": self.jax.numpy, "xp": self.jax.numpy}

    def find_device(self) -> Any:
        platform, _, number = self.device.partition(":")
        try:
            return self.jax.devices(platform or "?")[int(number or 0)]
        except (RuntimeError, IndexError, ValueError) as error:
            raise self.no_device(error) from None

    def device_of(self, tensor: Any) -> Any:
        """None leaves JAX free to move an array to whatever it meets."""
        return tensor.device if tensor.committed and len(tensor.devices()) == 1 else None

    def from_host(self, array: np.ndarray) -> Any:
        return self.jax.device_put(array, self.place)

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        wide = any(array.dtype == FLOAT64 for array in arrays)
        return self.jax.enable_x64(True) if wide else nullcontext()

    def pull_back(self, f: OfList, xs: list[Any], gs: list[Any], again: bool = False) -> list[Any]:
        return self.jax.vjp(f, xs)[1](gs)[0]

    def execute(self, function: Function, arrays: list[np.ndarray]) -> Any:
        with self.jax.enable_x64(True), self.jax.default_device(self.place):
            return super().execute(self.jax.jit(function) if self.compiled else function, arrays)
