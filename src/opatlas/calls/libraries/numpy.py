"""NumPy, which has no gradients and no device but the CPU."""

import random
from functools import partial
from typing import Any

import numpy as np

from opatlas.calls.library import Draws, Library
from opatlas.values.libraries import register


@register
class NumPy(Library):
    name, title, packages = "numpy", "NumPy", ("numpy",)
    has_gradients, is_mutable = False, True

    @classmethod
    def owns(cls, kind: type) -> bool:
        return issubclass(kind, np.ndarray)

    def copy_of(self, tensor: Any, least: np.dtype | None = None) -> Any:
        return tensor.copy(order="K")

    @staticmethod
    def draws_of(value: Any) -> Draws | None:
        """Python's own generators count too. Each module `random` stands for its global one."""
        if isinstance(value, np.random.Generator):
            bits = value.bit_generator
            return Draws(lambda: bits.state, partial(setattr, bits, "state"), value.random)
        if value is np.random or isinstance(value, np.random.RandomState):
            return Draws(partial(value.get_state, legacy=False), value.set_state, value.random)
        if value is random or type(value) is random.Random:
            return Draws(value.getstate, value.setstate, value.randbytes)
        return None
