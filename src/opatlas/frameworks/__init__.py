"""How each framework spells the operators, and a back end that runs those spellings."""

from opatlas.frameworks.backend import (
    Backend,
    JaxBackend,
    NumPyBackend,
    PaddleBackend,
    PyTorchBackend,
)
from opatlas.frameworks.onnx import OnnxRuntime
from opatlas.frameworks.recorded import in_other_frameworks

BACKENDS: dict[str, type[Backend]] = {
    backend.name: backend
    for backend in (PaddleBackend, NumPyBackend, PyTorchBackend, JaxBackend, OnnxRuntime)
}

__all__ = ["BACKENDS", "in_other_frameworks"]
