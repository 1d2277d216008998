"""Telling whose array something is, and reading it, without importing any library."""

from functools import lru_cache
from typing import Any

import numpy as np

ADAPTERS: dict[str, Any] = {}  # by name; each file in calls/libraries registers its own


def register(adapter: Any) -> Any:
    ADAPTERS[adapter.name] = adapter
    _owner_of_type.cache_clear()
    return adapter


@lru_cache(1024)
def _owner_of_type(kind: type) -> str | None:
    return next((name for name, adapter in ADAPTERS.items() if adapter.owns(kind)), None)


def owner_of(value: Any) -> str | None:
    """The name of the library that an array belongs to. Anything else has none."""
    kind: type = type(value)
    return _owner_of_type(kind)


def is_array_like(value: Any) -> bool:
    """Whether NumPy can read it as an array. A class such as np.int32 only has the method."""
    has_method = hasattr(value, "__array__") or hasattr(value, "__dlpack__")
    return has_method and not isinstance(value, type)


def is_floating(tensor: Any) -> bool:
    """Real or complex. It is told without reading the tensor: a random key cannot be read."""
    if getattr(tensor.dtype, "kind", None) in ("f", "c"):
        return True
    name = str(tensor.dtype).lower()
    return "float" in name or "complex" in name


def is_whole(tensor: Any) -> bool:
    name = str(tensor.dtype).lower()
    return "int" in name or "bool" in name


def holds_numbers(tensor: Any) -> bool:
    return is_floating(tensor) or is_whole(tensor)


def to_host(value: Any) -> np.ndarray:
    """Any library's tensor, on any device, as an array that may share its memory."""
    if type(value) is np.ndarray:
        return value
    if name := owner_of(value):
        return ADAPTERS[name].to_host(value)
    speaks_only_dlpack = is_array_like(value) and not hasattr(value, "__array__")
    return np.from_dlpack(value) if speaks_only_dlpack else np.asarray(value)
