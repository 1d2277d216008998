"""opatlas itself, so that the checks treat it as they do any other library."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from opatlas.core.tensor import Tensor, as_tensor
from opatlas.eager.gradients import grad
from opatlas.eager.modes import Taping
from opatlas.frameworks.backend import Taped
from opatlas.ops.full import zeros_like


class Opatlas(Taped):
    name = title = "opatlas"

    def from_host(self, array: np.ndarray) -> Tensor:
        return Tensor(array)

    def view_of(self, array: np.ndarray) -> Tensor:
        return Tensor(array.copy("K"))  # a tensor is a value, so it shares no memory

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        return Taping(True)

    def grad(self, ys: list[Any], xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        return [as_tensor(g, "grad") for g in grad(ys, xs, gs, create_graph=again)]

    def zeros_like(self, x: Any) -> Tensor:
        return zeros_like(x)
