"""NumPy, which has no gradients, no compiler and no device but the CPU."""

from typing import Any

import numpy as np

from opatlas.frameworks.backend import Backend
from opatlas.frameworks.spellings import TITLES


class NumPy(Backend):
    name, title = "numpy", TITLES["numpy"]
    has_gradients, is_mutable = False, True

    def load(self) -> dict[str, Any]:
        if self.compiled:
            raise ValueError("NumPy has no compiled mode")
        return {"numpy": np, "xp": np}

    def copy_of(self, tensor: Any, least: np.dtype | None = None) -> Any:
        return tensor.copy(order="K")
