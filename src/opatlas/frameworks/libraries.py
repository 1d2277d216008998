"""The adapters by name, and the one that a tensor belongs to."""

from typing import Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.frameworks.backend import Backend
from opatlas.frameworks.jax import Jax
from opatlas.frameworks.numpy import NumPy
from opatlas.frameworks.onnx import OnnxRuntime
from opatlas.frameworks.own import Opatlas
from opatlas.frameworks.paddle import Paddle
from opatlas.frameworks.torch import PyTorch
from opatlas.values.libraries import library_of

# Those that have spellings, and those that have arrays.
BACKENDS: dict[str, type[Backend]] = {
    backend.name: backend for backend in (Paddle, NumPy, PyTorch, Jax, OnnxRuntime)
}
LIBRARIES: dict[str, type[Backend]] = {
    library.name: library for library in (NumPy, PyTorch, Jax, Paddle, Opatlas)
}


def owner_of(value: Any) -> str | None:
    """The name of the library that an array belongs to. Anything else has none."""
    if isinstance(value, np.ndarray):
        return "numpy"
    return "opatlas" if isinstance(value, Tensor) else library_of(value)


def adapter_of(tensor: Any) -> Backend:
    """The adapter of an array's own library, on that array's device."""
    return LIBRARIES[owner_of(tensor) or "numpy"](None, like=tensor)
