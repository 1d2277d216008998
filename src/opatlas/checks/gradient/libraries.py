"""Each library's automatic differentiation behind the same four methods."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

import numpy as np

from opatlas.core.arrays import from_host
from opatlas.core.backward import grad
from opatlas.core.dtypes import FLOAT64
from opatlas.core.tensor import Tensor, as_tensor

Function = Callable[[list[Any]], list[Any]]


class Opatlas:
    """The other libraries that keep a tape differ from this one only in their spelling."""

    def __init__(self, example: Any) -> None:
        self.example = example

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        """The mode in which functions of `arrays` can be differentiated."""
        return nullcontext()

    def variable(self, array: np.ndarray) -> Any:
        """A copy of `array` as a tensor that wants a gradient."""
        tensor = Tensor(array.copy())
        tensor.stop_gradient = False
        return tensor

    def is_tracked(self, tensor: Any) -> bool:
        return not getattr(tensor, "stop_gradient", True)

    def pull_back(self, f: Function, xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        """The gradients of `xs`; `again` if they are to be differentiated in their turn."""
        # What is off the tape has a gradient of zero, and that claim is checked like any other.
        pairs = [(y, g) for y, g in zip(f(xs), gs) if self.is_tracked(y)]
        found = [None] * len(xs)
        if pairs:
            found = self._grad([y for y, _ in pairs], xs, [g for _, g in pairs], again)
        return [self._zeros_like(x) if g is None else g for x, g in zip(xs, found)]

    def _grad(self, ys: list[Any], xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        return [as_tensor(g, "grad") for g in grad(ys, xs, gs, create_graph=again)]  # dense

    def _zeros_like(self, x: Any) -> Any:
        return Tensor(np.zeros(x.shape, x.dtype))


class Torch(Opatlas):
    def __init__(self, example: Any) -> None:
        self.torch, self.example = import_module("torch"), example

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        return self.torch.enable_grad()

    def variable(self, array: np.ndarray) -> Any:
        # A clone is no leaf, so a write to it is ours to report and not PyTorch's to refuse.
        return from_host(array.copy(order="K"), self.example).requires_grad_().clone()

    def is_tracked(self, tensor: Any) -> bool:
        return getattr(tensor, "requires_grad", False)

    def _grad(self, ys: list[Any], xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        found = self.torch.autograd.grad(ys, xs, gs, create_graph=again, allow_unused=True)
        return [g if g is None else g.to_dense() for g in found]

    def _zeros_like(self, x: Any) -> Any:
        return self.torch.zeros_like(x)


class Paddle(Opatlas):
    def __init__(self, example: Any) -> None:
        self.paddle, self.example = import_module("paddle"), example

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        return self.paddle.enable_grad()

    def variable(self, array: np.ndarray) -> Any:
        tensor = from_host(array.copy(), self.example)
        tensor.stop_gradient = False
        return tensor.clone()

    def _grad(self, ys: list[Any], xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        ys = [y.clone() for y in ys]  # Paddle refuses an output that is listed twice
        return self.paddle.grad(ys, xs, gs, create_graph=again, allow_unused=True)

    def _zeros_like(self, x: Any) -> Any:
        return self.paddle.zeros_like(x)


class Jax(Opatlas):
    def __init__(self, example: Any) -> None:
        self.jax = import_module("jax")

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        wide = any(array.dtype == FLOAT64 for array in arrays)
        return self.jax.enable_x64(True) if wide else nullcontext()

    def variable(self, array: np.ndarray) -> Any:
        return self.jax.numpy.array(array)

    def pull_back(self, f: Function, xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        return self.jax.vjp(f, xs)[1](gs)[0]


LIBRARIES = {"opatlas": Opatlas, "torch": Torch, "paddle": Paddle, "jax": Jax}
