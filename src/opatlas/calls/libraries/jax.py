"""JAX."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any

import numpy as np

from opatlas.calls import undo
from opatlas.calls.library import Library, OfList, Tensors
from opatlas.values.libraries import register

_WIDE = {np.dtype(name) for name in ("int64", "uint64", "float64", "complex128")}


def _plain_key(key: Any) -> Any:
    return next((getattr(key, name) for name in ("key", "name", "idx") if hasattr(key, name)), key)


@register
class Jax(Library):
    name, title, packages = "jax", "JAX", ("jax", "jaxlib")
    checks_bounds = False
    lacks_dtype = "Array boolean indices must be concrete"  # jit cannot size a result by its data
    keeps_its_forward = True

    def load(self) -> None:
        self.jax = self.require("jax")

    def find_device(self, device: str) -> Any:
        platform, _, number = device.partition(":")
        try:
            return self.jax.devices(platform or "?")[int(number or 0)]
        except (RuntimeError, IndexError, ValueError) as error:
            raise self.no_device(error) from None

    def device_of(self, tensor: Any) -> Any:
        """None leaves JAX free to move an array to whatever it meets."""
        if isinstance(tensor, self.jax.core.Tracer):
            return None
        return tensor.device if tensor.committed and len(tensor.devices()) == 1 else None

    def from_host(self, array: np.ndarray) -> Any:
        return self.jax.device_put(array, self.place)

    def view_of(self, array: np.ndarray) -> Any:
        return self.from_host(array.copy())  # JAX has no strides, and counts on no one writing

    def as_users_get_it(self, array: np.ndarray) -> np.ndarray:
        return array.astype(self.jax.dtypes.canonicalize_dtype(array.dtype), copy=False)

    def copy_of(self, tensor: Any, least: np.dtype | None = None) -> Any:
        return tensor.copy()  # a jitted function deletes an argument that is donated to it

    @staticmethod
    def branches(value: Any) -> tuple[dict[Any, Any], Callable[[Any], Any]] | None:
        if not (jax := sys.modules.get("jax")):
            return None
        found, tree = jax.tree.flatten_with_path(value, is_leaf=lambda part: part is not value)
        entries = {_plain_key(keys[0]): part for keys, part in found if keys}
        return (entries, tree.unflatten) if entries else None

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        modes = ExitStack()
        if not _WIDE.isdisjoint(dtypes):
            modes.enter_context(self.jax.enable_x64(True))
        if self.place is not None:
            modes.enter_context(self.jax.default_device(self.place))
        return modes

    def keep_settings(self) -> None:
        for setting in (self.jax.enable_x64, self.jax.default_device):
            undo.later(partial(setting.set_local, setting.get_local()))

    def pullback_of(self, f: OfList, xs: Tensors, again: bool, keep: bool) -> OfList:
        pullback = self.jax.vjp(f, xs)[1]
        return lambda gs: pullback(gs)[0]

    def attached(self, f: OfList, xs: Tensors) -> list[bool]:
        flags: list[bool] = []  # what stop_gradient returns is no longer traced
        self.jax.vjp(
            lambda xs: flags.extend(isinstance(y, self.jax.core.Tracer) for y in f(xs)), xs
        )
        return flags

    def watched(self, tensor: Any, note: Callable[[Any], None]) -> Any:
        def backward(_: None, gradient: Any) -> tuple[Any]:
            note(gradient)
            return (gradient,)

        identity = self.jax.custom_vjp(lambda x: x)
        identity.defvjp(lambda x: (x, None), backward)
        return identity(tensor)

    def uncompiled(self) -> AbstractContextManager:
        return self.jax.disable_jit()

    @staticmethod
    def in_our_convention(gradient: Any) -> Any:
        return gradient.conj() if gradient.dtype.kind == "c" else gradient
