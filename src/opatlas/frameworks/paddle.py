"""Paddle, eager or as a static program."""

import sys
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np

from opatlas.frameworks.backend import Function, Stateful, in_its_buffer, module_parts
from opatlas.frameworks.spellings import TITLES
from opatlas.values.dtypes import BFLOAT16, DTYPES, require_bfloat16
from opatlas.values.nesting import Path


def _as_paddle_reads(array: np.ndarray) -> np.ndarray:
    """To Paddle, an array of uint16 is one of bfloat16."""
    return array.copy().view(np.uint16) if array.dtype == BFLOAT16 else array.copy()


def _as_numpy_reads(array: np.ndarray) -> np.ndarray:
    return array.view(require_bfloat16("Paddle")) if array.dtype == np.uint16 else array


class Paddle(Stateful):
    name, title = "paddle", TITLES["paddle"]
    lacks_dtype = (
        r"kernel .* is not registered|The data type of .* must be|type error for op|^Paddle has no "
        r"|kernel output args \(0\) defs"  # in a static program
    )

    def load(self) -> dict[str, Any]:
        self.paddle = self.require("paddle")
        return {"paddle": self.paddle}

    def find_device(self, device: str) -> Any:
        before = self.paddle.get_device()
        try:
            place = self.paddle.set_device(device.replace("cuda", "gpu"))
        except Exception as error:  # its type depends on the device and the build
            raise self.no_device(error) from None
        self.paddle.set_device(before)
        # Left on, this runs on the CPU whatever the device has no kernel for.
        self.paddle.set_flags({"FLAGS_enable_api_kernel_fallback": device == "cpu"})
        return place

    def device_of(self, tensor: Any) -> Any:
        return tensor.place

    @staticmethod
    def to_host(tensor: Any) -> np.ndarray:
        return _as_numpy_reads(tensor.detach().cpu().numpy())

    def from_host(self, array: np.ndarray) -> Any:
        self.dtype(array.dtype)
        return self.paddle.to_tensor(_as_paddle_reads(array), place=self.place)

    def view_of(self, array: np.ndarray) -> Any:
        if not array.ndim or (found := in_its_buffer(array)) is None:
            return self.from_host(array)
        line, strides, offset = found
        shape = list(array.shape)
        return self.paddle.as_strided(self.from_host(line), shape, strides, offset * array.itemsize)

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        modes = ExitStack()
        if self.device is not None:
            modes.callback(self.paddle.set_device, self.paddle.get_device())
            self.paddle.set_device(self.device.replace("cuda", "gpu"))
        return modes

    def dtype(self, dtype: np.dtype) -> Any:
        if dtype.kind == "u" and dtype.itemsize > 1:
            raise NotImplementedError(f"Paddle has no {dtype}")
        return dtype.name

    @staticmethod
    def parts(value: Any) -> dict[Path, Any]:
        paddle = sys.modules.get("paddle")
        parts = module_parts(value) if paddle and isinstance(value, paddle.nn.Layer) else {}
        # An LSTM has a buffer with no memory behind it.
        return {path: tensor for path, tensor in parts.items() if tensor._is_initialized()}

    def is_parameter(self, tensor: Any) -> bool:
        return isinstance(tensor, self.paddle.base.framework.EagerParamBase)

    def layers(self, module: Any) -> list[Any]:
        return module.sublayers(include_self=True)

    def randomness_kept(self, generators: list[Any]) -> AbstractContextManager:
        undoing = ExitStack()
        undoing.callback(self.paddle.set_rng_state, self.paddle.get_rng_state())
        return undoing

    def taken_gradient(self, tensor: Any) -> Any:
        if tensor.grad is None:
            return None
        gradient = tensor.grad.clone().detach()
        tensor.grad = None  # this empties the old one in place
        return gradient

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        return self.paddle.enable_grad()

    def variable(self, array: np.ndarray) -> Any:
        return self.tracked(self.from_host(array)).clone()  # Paddle refuses a write to a leaf

    def grad(self, ys: list[Any], xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        if self.compiled:
            return self.paddle.static.gradients(ys, xs, gs)
        ys = [y.clone() for y in ys]  # Paddle refuses an output that is listed twice
        found = self.paddle.grad(ys, xs, gs, create_graph=again, allow_unused=True)
        return found if again else list(map(self._through_hooks, xs, found))

    def _through_hooks(self, x: Any, gradient: Any) -> Any:
        """Training runs a parameter's hooks, and paddle.grad does not."""
        if gradient is None or not self.is_parameter(x):
            return gradient
        x.clone().backward(gradient)
        return self.taken_gradient(x)

    def zeros_like(self, x: Any) -> Any:
        return self.paddle.zeros_like(x)

    def execute(self, function: Function, arrays: list[np.ndarray]) -> Any:
        if not self.compiled:
            return super().execute(function, arrays)
        paddle, static = self.paddle, self.paddle.static
        specs = {f"x{n}": (array.shape, self.dtype(array.dtype)) for n, array in enumerate(arrays)}
        paddle.enable_static()
        try:
            with (
                self.holding([]),
                static.program_guard(program := static.Program(), static.Program()),
            ):
                out = function(*[static.data(name, *spec) for name, spec in specs.items()])
            feed = dict(zip(specs, map(_as_paddle_reads, arrays)))
            fetched = out if isinstance(out, list) else [out]
            results = static.Executor(self.place).run(program, feed, fetched)
        finally:
            paddle.disable_static()
        for n, y in enumerate(fetched):
            if results[n] is None:  # an empty result that happened to be given no memory
                results[n] = np.empty(0, DTYPES[y.dtype.name.lower()]).reshape(y.shape)
        results = [_as_numpy_reads(array) for array in results]
        return results if isinstance(out, list) else results[0]
