"""A function that is marked with the library whose arrays it wants."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.frameworks.backend import Backend
from opatlas.frameworks.libraries import LIBRARIES, owner_of
from opatlas.values.dtypes import INEXACT, read_dtype
from opatlas.values.libraries import to_host
from opatlas.values.messages import describe
from opatlas.values.nesting import replaced, require_walkable, walk


class Marked:
    """What :func:`using` returns. It takes any library's arrays, and hands on its own."""

    def __init__(self, adapter: Backend, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.adapter, self.function = adapter, function

    def __repr__(self) -> str:
        return f"<{getattr(self, '__name__', 'a function')}, using {self.adapter.title}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        adapter, given = self.adapter, (args, kwargs)
        require_walkable(given, "using: an argument")
        found = dict(walk(given))
        arrays = {path: to_host(leaf) for path, leaf in found.items() if self._is_foreign(leaf)}
        dtypes = {path: leaf for path, leaf in found.items() if isinstance(leaf, np.dtype)}
        with adapter.holding([*dtypes.values(), *(array.dtype for array in arrays.values())]):
            tensors = {path: adapter.view_of(array) for path, array in arrays.items()}
            native = {path: adapter.dtype(dtype) for path, dtype in dtypes.items()}
            args, kwargs = replaced(given, tensors | native)
            result = self.function(*args, **kwargs)
        for path, array in arrays.items() if adapter.is_mutable else ():
            # A write to a copy must show in the caller's array, as a write to a view does.
            if array is found[path] and array.flags.writeable:
                after = to_host(tensors[path])
                if after.shape == array.shape and after.tobytes() != array.tobytes():
                    array[...] = after
        return result

    def vjp(self, asker: str = "vjp: f") -> "Marked":
        """``vjp(g, *args)``: the gradient of each floating-point array, found by the library."""
        adapter = self.adapter
        if not adapter.has_gradients:
            raise ValueError(f"{asker} needs a library that differentiates, got {adapter.title}")

        def vjp(g: Any, *args: Any) -> list[Any]:
            tensors = {path: leaf for path, leaf in walk(args) if owner_of(leaf)}
            paths = [p for p, x in tensors.items() if read_dtype(x.dtype, asker) in INEXACT]

            def forward(xs: list[Any]) -> list[Any]:
                out = self.function(*replaced(args, dict(zip(paths, xs))))
                return [y for _, y in walk(out)]

            with adapter.recording([]):
                xs = [adapter.tracked(tensors[path]) for path in paths]
                return adapter.pull_back(forward, xs, [part for _, part in walk(g)])

        return Marked(adapter, vjp)

    def _is_foreign(self, leaf: Any) -> bool:
        owner = owner_of(leaf)
        is_elsewhere = owner == self.adapter.name and self.adapter.device is not None
        return owner is not None and (owner != self.adapter.name or is_elsewhere)


def using(library: str, f: Callable[..., Any], device: str | None = None) -> Marked:
    """Mark ``f`` with the library whose arrays it wants, for the pictures and the checks.

    ``library`` is "numpy", "torch", "jax", "paddle" or "opatlas". The marked function converts
    each array among its arguments, in lists, tuples and dicts too, and returns what ``f`` does.
    Dtypes are kept, and strides and offset as far as the library can express them. ``device`` is
    in the library's own words, such as "cuda:0".

    >>> oa.using("opatlas", lambda x: x.tile([2]))(np.array([1, 2]))
    Tensor([1, 2, 1, 2], dtype=int64)
    """
    if not isinstance(library, str) or library not in LIBRARIES:
        error = ValueError if isinstance(library, str) else TypeError
        raise error(
            f"using: library must be one of {', '.join(LIBRARIES)}, got {describe(library)}"
        )
    if not callable(f):
        raise TypeError(f"using: f must be a function, got {describe(f)}")
    if type(device).__name__ == "device":  # PyTorch's own
        device = str(device)
    if not isinstance(device, str | None):
        raise TypeError(f"using: device must be a name or None, got {describe(device)}")
    try:
        adapter = LIBRARIES[library](device)
    except ValueError as error:
        raise ValueError(f"using: library and device must be at hand, but {error!s:.600}") from None
    return Marked(adapter, f.function if isinstance(f, Marked) else f)
