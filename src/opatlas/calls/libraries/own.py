"""opatlas itself, so that the checks treat it as they do any other library."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from opatlas.calls.library import Taped, Tensors
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.eager.gradients import grad
from opatlas.eager.modes import Taping
from opatlas.ops.full import zeros_like
from opatlas.values.libraries import register


@register
class Opatlas(Taped):
    name = title = "opatlas"
    packages = ("opatlas",)

    @classmethod
    def owns(cls, kind: type) -> bool:
        return issubclass(kind, Tensor)

    def from_host(self, array: np.ndarray) -> Tensor:
        return Tensor(array)

    def view_of(self, array: np.ndarray) -> Tensor:
        return Tensor(array.copy("K"))  # a tensor is a value, so it shares no memory

    def recording(self) -> AbstractContextManager:
        return Taping(True)

    def grad(self, ys: Tensors, xs: Tensors, gs: Tensors, again: bool, keep: bool) -> Tensors:
        return [
            as_tensor(g, "grad") for g in grad(ys, xs, gs, create_graph=again, retain_graph=keep)
        ]

    def zeros_like(self, x: Any) -> Tensor:
        return zeros_like(x)
