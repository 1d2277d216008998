"""Checks of other people's code: gradients, kernels and ports. Each is imported on first use."""

import importlib
from types import ModuleType

__all__ = ["gradient", "kernel", "same"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
