"""Telling whose tensor something is. A framework's adapter is loaded on first sight of one."""

from importlib import import_module
from typing import Any

import numpy as np

_OWNERS = {"torch": "torch", "paddle": "paddle", "jax": "jax", "jaxlib": "jax"}


def library_of(value: Any) -> str | None:
    """The framework that a tensor belongs to, found without importing any."""
    for kind in type(value).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in _OWNERS and hasattr(value, "__array__"):
            return _OWNERS[package]
    return None


def is_array_like(value: Any) -> bool:
    """Whether NumPy can read it as an array. A class such as np.int32 only has the method."""
    has_method = hasattr(value, "__array__") or hasattr(value, "__dlpack__")
    return has_method and not isinstance(value, type)


def to_host(value: Any) -> np.ndarray:
    """Any library's tensor, on any device, as an array that may share its memory."""
    if type(value) is np.ndarray:
        return value
    if name := library_of(value):
        return import_module("opatlas.frameworks").BACKENDS[name].to_host(value)
    speaks_only_dlpack = is_array_like(value) and not hasattr(value, "__array__")
    return np.from_dlpack(value) if speaks_only_dlpack else np.asarray(value)
