"""Paddle."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any

import numpy as np

from opatlas.calls import undo
from opatlas.calls.layouts import in_its_buffer
from opatlas.calls.library import Draws, Stateful, Tensors
from opatlas.values.dtypes import BFLOAT16, require_bfloat16
from opatlas.values.libraries import register

FALLBACK = "FLAGS_enable_api_kernel_fallback"  # runs on the CPU what a device has no kernel for


def as_paddle_reads(array: np.ndarray) -> np.ndarray:
    """To Paddle, an array of uint16 is one of bfloat16."""
    return array.copy().view(np.uint16) if array.dtype == BFLOAT16 else array.copy()


def as_numpy_reads(array: np.ndarray) -> np.ndarray:
    return array.view(require_bfloat16("Paddle")) if array.dtype == np.uint16 else array


@register
class Paddle(Stateful):
    name, title, packages = "paddle", "Paddle", ("paddle",)
    lacks_dtype = (
        r"kernel .* is not registered|The data type of .* must be|type error for op|^Paddle has no "
        r"|kernel output args \(0\) defs"  # in a static program
    )

    def load(self) -> None:
        self.paddle = self.require("paddle")

    def find_device(self, device: str) -> Any:
        before = self.paddle.get_device()
        try:
            place = self.paddle.set_device(device.replace("cuda", "gpu"))
        except Exception as error:  # its type depends on the device and the build
            raise self.no_device(error) from None
        self.paddle.set_device(before)
        return place

    def device_of(self, tensor: Any) -> Any:
        return tensor.place

    @staticmethod
    def to_host(tensor: Any) -> np.ndarray:
        return as_numpy_reads(tensor.detach().cpu().numpy())

    def from_host(self, array: np.ndarray) -> Any:
        self.dtype(array.dtype)
        return self.paddle.to_tensor(as_paddle_reads(array), place=self.place)

    def view_of(self, array: np.ndarray) -> Any:
        if not array.ndim or (found := in_its_buffer(array)) is None:
            return self.from_host(array)
        line, strides, offset = found
        shape = list(array.shape)
        return self.paddle.as_strided(self.from_host(line), shape, strides, offset * array.itemsize)

    def dtype(self, dtype: np.dtype) -> Any:
        if dtype.kind == "u" and dtype.itemsize > 1:
            raise NotImplementedError(f"Paddle has no {dtype}")
        return dtype.name

    def overwrite(self, tensor: Any, array: np.ndarray) -> None:
        tensor.detach()[...] = self.from_host(array)

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        paddle, modes = self.paddle, ExitStack()
        if self.device is not None:
            modes.callback(paddle.set_device, paddle.get_device())
            modes.callback(paddle.set_flags, paddle.get_flags(FALLBACK))
            paddle.set_device(self.device.replace("cuda", "gpu"))
            paddle.set_flags({FALLBACK: self.device == "cpu"})
        return modes

    def recording(self) -> AbstractContextManager:
        return self.paddle.enable_grad()

    def keep_settings(self) -> None:
        paddle = self.paddle
        undo.later(
            partial(paddle.set_default_dtype, paddle.get_default_dtype()),
            partial(paddle.set_grad_enabled, paddle.is_grad_enabled()),
            partial(paddle.set_flags, paddle.get_flags(FALLBACK)),
            partial(paddle.set_device, paddle.get_device()),
        )

    def own_draws(self) -> list[Draws]:
        paddle = self.paddle
        return [Draws(paddle.get_rng_state, paddle.set_rng_state, lambda n: paddle.rand([n]))]

    @staticmethod
    def is_module(value: Any) -> bool:
        paddle = sys.modules.get("paddle")
        return bool(paddle) and isinstance(value, paddle.nn.Layer)  # type: ignore[union-attr]

    def parts(self, module: Any) -> dict[str, Any]:
        parts = super().parts(module).items()  # an LSTM has a buffer with no memory behind it
        return {name: part for name, part in parts if part._is_initialized()}

    def named_layers(self, module: Any) -> dict[str, Any]:
        return dict(module.named_sublayers(include_self=True))

    def hook(self, layer: Any, before: Callable, after: Callable) -> list[Any]:
        return [layer.register_forward_pre_hook(before), layer.register_forward_post_hook(after)]

    def is_parameter(self, tensor: Any) -> bool:
        return isinstance(tensor, self.paddle.base.framework.EagerParamBase)

    def gradient_of(self, tensor: Any) -> Any:
        # Setting `grad` to None empties the old one in place.
        return None if tensor.grad is None else tensor.grad.clone().detach()

    def grad(self, ys: Tensors, xs: Tensors, gs: Tensors, again: bool, keep: bool) -> Tensors:
        ys = [y.clone() for y in ys]  # Paddle refuses an output that is listed twice
        found = self.paddle.grad(
            ys, xs, gs, retain_graph=keep, create_graph=again, allow_unused=True
        )
        return found if again else list(map(self._through_hooks, xs, found))

    def _through_hooks(self, x: Any, gradient: Any) -> Any:
        """Training runs a parameter's hooks, and paddle.grad does not."""
        if gradient is None or not self.is_parameter(x):
            return gradient
        x.clone().backward(gradient)
        return self.taken_gradient(x)

    def zeros_like(self, x: Any) -> Any:
        return self.paddle.zeros_like(x)
