"""One adapter for each library of arrays. A library is imported only when its adapter is made."""

import importlib
import pkgutil
from typing import Any

import numpy as np

from opatlas.calls.library import Library
from opatlas.values.libraries import ADAPTERS, owner_of

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(_module.name)

LIBRARIES: dict[str, type[Library]] = ADAPTERS
BY_PACKAGE = {package: library for library in LIBRARIES.values() for package in library.packages}


def adapter_of(tensor: Any) -> Library:
    """The adapter of an array's own library, on that array's device."""
    return LIBRARIES[owner_of(tensor) or "numpy"](like=tensor)


def tensor_like(like: Any, array: np.ndarray) -> Any:
    """The array as a tensor of the same library and device as `like`."""
    adapter = adapter_of(like)
    with adapter.holding([array.dtype]):
        return adapter.from_host(array)
