"""A function that is marked with the library whose arrays it wants."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.calls.compare import has_changed
from opatlas.calls.libraries import LIBRARIES
from opatlas.calls.library import Library
from opatlas.calls.tree import Path, at, flatten, replaced
from opatlas.values.libraries import is_floating, owner_of, to_host
from opatlas.values.messages import describe, require_function


class Marked:
    """What :func:`using` returns. It takes any library's arrays, and hands on its own."""

    def __init__(self, adapter: Library, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.adapter, self.function = adapter, function

    def __repr__(self) -> str:
        return f"<{getattr(self, '__name__', 'a function')}, using {self.adapter.title}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        adapter = self.adapter
        leaves = flatten((args, kwargs), "using: an argument")
        arrays = {path: to_host(leaf) for path, leaf in leaves.items() if self.is_foreign(leaf)}
        dtypes = {path: leaf for path, leaf in leaves.items() if isinstance(leaf, np.dtype)}
        with adapter.holding([*dtypes.values(), *(array.dtype for array in arrays.values())]):
            tensors = {path: adapter.view_of(array) for path, array in arrays.items()}
            native = {path: adapter.dtype(dtype) for path, dtype in dtypes.items()}
            args, kwargs = replaced((args, kwargs), tensors | native)
            result = self.function(*args, **kwargs)
        for path, array in arrays.items():
            # A write to a copy must show in the caller's array, as a write to a view does.
            if adapter.is_mutable and array is leaves[path] and array.flags.writeable:
                after = to_host(tensors[path])
                if after.shape == array.shape and has_changed(array, after):
                    array[...] = after
        return result

    def vjp(self, asker: str = "vjp: f") -> "Marked":
        """``vjp(g, *args)``: the gradient of each floating-point array, found by the library."""
        adapter = self.adapter
        if not adapter.has_gradients:
            raise ValueError(f"{asker} needs a library that differentiates, got {adapter.title}")

        def vjp(g: Any, *args: Any) -> list[Any]:
            leaves = flatten(args, "vjp: an argument").items()
            floats = [path for path, leaf in leaves if owner_of(leaf) and is_floating(leaf)]
            with adapter.recording():
                return own_gradients(adapter, self.function, args, floats, g)

        return Marked(adapter, vjp)

    def is_foreign(self, leaf: Any) -> bool:
        """Whether it is an array of another library, or perhaps on another device."""
        owner = owner_of(leaf)
        return owner is not None and (owner != self.adapter.name or self.adapter.device is not None)


def own_gradients(
    library: Library, f: Callable[..., Any], args: Any, wanted: list[Path], g: Any
) -> list[Any]:
    """The gradients of some arguments, which are the library's tensors, as are the cotangents."""

    def forward(xs: list[Any]) -> list[Any]:
        result = f(*replaced(args, dict(zip(wanted, xs))))
        return list(flatten(result, "the result").values())

    xs = [library.tracked(at(args, path)) for path in wanted]
    pullback = library.pullback_of(forward, xs, again=False, keep=False)
    return pullback(list(flatten(g, "vjp: g").values()))


def unmarked(f: Callable[..., Any]) -> Callable[..., Any]:
    return f.function if isinstance(f, Marked) else f


def using(library: str, f: Callable[..., Any], device: str | None = None) -> Marked:
    """Mark ``f`` with the library whose arrays it wants, for the pictures and the checks.

    ``library`` is "numpy", "torch", "jax", "paddle", "mlx" or "opatlas". The marked function
    converts each array among its arguments, in containers too, and returns what ``f`` does.
    Dtypes are kept, and strides and offset as far as the library can express them. ``device`` is
    in the library's own words, such as "cuda:0".

    >>> oa.using("opatlas", lambda x: x.tile([2]))(np.array([1, 2]))
    Tensor([1, 2, 1, 2], dtype=int64)
    """
    if not isinstance(library, str) or library not in LIBRARIES:
        error = ValueError if isinstance(library, str) else TypeError
        rule = f"must be one of {', '.join(LIBRARIES)}"
        raise error(f"using: library {rule}, got {describe(library)}")
    require_function(f, "using: f")
    if type(device).__name__ == "device":  # PyTorch's own
        device = str(device)
    if not isinstance(device, str | None):
        raise TypeError(f"using: device must be a name or None, got {describe(device)}")
    try:
        adapter = LIBRARIES[library](device)
    except ValueError as error:
        raise ValueError(f"using: library and device must be at hand, but {error!s:.600}") from None
    return Marked(adapter, unmarked(f))
