"""One adapter for each framework: its arrays, its differentiation, and the operators' spellings.

A framework is imported only when its adapter is made.
"""

from typing import Any

from opatlas.frameworks.backend import Backend
from opatlas.frameworks.jax import Jax
from opatlas.frameworks.numpy import NumPy
from opatlas.frameworks.onnx import OnnxRuntime
from opatlas.frameworks.own import Opatlas
from opatlas.frameworks.paddle import Paddle
from opatlas.frameworks.recorded import in_other_frameworks
from opatlas.frameworks.torch import PyTorch
from opatlas.values.libraries import library_of

BACKENDS: dict[str, type[Backend]] = {
    backend.name: backend for backend in (Paddle, NumPy, PyTorch, Jax, OnnxRuntime)
}


def adapter_of(tensor: Any) -> Backend:
    """The adapter of a tensor's own library, on that tensor's device. For an array it is ours."""
    name = library_of(tensor)
    return (BACKENDS[name] if name else Opatlas)(like=tensor)


__all__ = ["BACKENDS", "in_other_frameworks"]
