"""The operators in real frameworks. A framework is imported only when its back end is made."""

from opatlas.frameworks.backend import Backend
from opatlas.frameworks.jax import Jax
from opatlas.frameworks.numpy import NumPy
from opatlas.frameworks.onnx import OnnxRuntime
from opatlas.frameworks.paddle import Paddle
from opatlas.frameworks.recorded import in_other_frameworks
from opatlas.frameworks.torch import PyTorch

BACKENDS: dict[str, type[Backend]] = {
    backend.name: backend for backend in (Paddle, NumPy, PyTorch, Jax, OnnxRuntime)
}

__all__ = ["BACKENDS", "in_other_frameworks"]
