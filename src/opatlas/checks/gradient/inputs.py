"""The arrays that the user handed over, and which of them could be differentiated."""

import functools
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from opatlas.calls.libraries import LIBRARIES, adapter_of
from opatlas.calls.library import Library
from opatlas.calls.marked import Marked, unmarked
from opatlas.calls.reach import module_library
from opatlas.calls.tree import Path, flatten
from opatlas.checks.gradient.report import Spot
from opatlas.values.arrays import read_array, view_array
from opatlas.values.dtypes import FLOAT64, INEXACT
from opatlas.values.libraries import is_floating, owner_of
from opatlas.values.messages import describe
from opatlas.values.shapes import require_within_limits


class Inputs:
    """f and its arguments.

    Attributes:
        leaves: All that the arguments hold, by paths that start with a position.
        given: Every array among those, in their modules and in f itself, as it was given.
        floats: The values of those that could be differentiated.
        in_modules: The spots of those that belong to a module.
        unchecked, notes: What the verdict must add: the names of what is left out, and remarks.
    """

    def __init__(self, caller: str, f: Callable, args: tuple[Any, ...]) -> None:
        self.caller, self.f, self.args = caller, f, args
        self.adapter = f.adapter if isinstance(f, Marked) else None
        self.leaves: dict[Path, Any] = {}
        self.given: dict[Spot, Any] = {}
        self.floats: dict[Spot, np.ndarray] = {}
        self.in_modules: set[Spot] = set()
        self.unchecked: dict[str, None] = {}
        self.notes: dict[str, None] = {}
        for position, value in enumerate(args):
            try:
                found = flatten(value, "it")
            except ValueError:  # too large to look through, or it holds itself
                self.skip(f"whatever is in argument {position}")
                continue
            for path, leaf in found.items():
                self.leaves[position, *path] = leaf
                self._read(Spot(position, path), leaf)
        self._read_f()
        # Python's floats and lists of them will do, unless there is an array or a framework.
        if all(s.path and owner_of(self.given[s]) in ("numpy", "opatlas") for s in self.floats):
            self._read_numbers()
        if not self.floats:
            got = ", ".join(map(describe, args[:4])) or "none"
            raise TypeError(f"{caller}: inputs must include a floating-point array, got {got}")

    def _read_f(self) -> None:
        """It may be a module or a pytree, or a method of one, or a partial call of one."""
        f = unmarked(self.f)
        f = f.func if isinstance(f, functools.partial) else f
        owner = getattr(f, "__self__", f)
        if owner is None or isinstance(owner, (FunctionType, ModuleType, np.ufunc)):
            return
        if module_library(owner):
            self._read(Spot(None), owner)
            return
        with suppress(ValueError):
            for path, leaf in flatten(owner, "f").items():
                if path and owner_of(leaf) and is_floating(leaf):
                    self.skip(f"{Spot(None, path)} in f")

    def _read(self, spot: Spot, leaf: Any) -> None:
        if owner_of(leaf):
            self.given[spot] = leaf
            if is_floating(leaf):
                self._read_floats(spot, leaf)
        elif library := module_library(leaf):
            for name, part in library.parts(leaf).items():
                self.read_part(Spot(spot.position, (*spot.path, *name.split("."))), part)

    def read_part(self, spot: Spot, tensor: Any) -> None:
        """A tensor that f is not handed, and uses where it is."""
        while spot in self.given:  # two functions may each have a module of one name
            spot = Spot(spot.position, (*spot.path, "again"))
        self.in_modules.add(spot)
        self._read(spot, tensor)

    def _read_floats(self, spot: Spot, tensor: Any) -> None:
        name = f"{self.caller}: {spot.name()}"
        try:
            array = view_array(tensor, name)
        except TypeError:  # such as a sparse matrix or an 8-bit weight
            if owner_of(tensor) == "numpy" or (len(self.args) == 1 and spot == Spot(0)):
                raise
            self.skip(spot.name())
            return
        if array.dtype in INEXACT:
            require_within_limits(array.shape, FLOAT64, name)
            self.floats[spot] = array
        elif spot.path or array.dtype.kind not in "fc":
            self.skip(spot.name())
        else:
            rule = "must be float64, float32, float16, bfloat16, complex128 or complex64"
            raise TypeError(f"{name} {rule}, got {array.dtype}")

    def _read_numbers(self) -> None:
        taken = {spot.position for spot in self.floats}
        for k, value in enumerate(self.args):
            if isinstance(value, float | complex | list | np.generic) and k not in taken:
                with suppress(TypeError, ValueError):
                    read_array(value, "")  # NumPy would not come back from a list that holds itself
                    if (array := np.array(value)).dtype in INEXACT:
                        self.floats[Spot(k)] = array
        self.floats = dict(sorted(self.floats.items(), key=lambda item: item[0].position or 0))

    def library(self) -> Library:
        """Whose differentiation is asked for."""
        if self.adapter and self.adapter.has_gradients:
            return self.adapter
        tensors = [self.given.get(spot) for spot in self.floats]
        tensors = [tensor for tensor in tensors if owner_of(tensor) not in (None, "numpy")]
        if len(names := sorted({str(owner_of(tensor)) for tensor in tensors})) > 1:
            got = " and ".join(names)
            raise TypeError(f"{self.caller}: inputs must come from one library, got {got}")
        return adapter_of(tensors[0]) if tensors else LIBRARIES["opatlas"]()

    def leave_out(self, checked: list[Spot]) -> None:
        left = self.given.keys() - checked
        for spot in self.floats:
            if spot in left:
                self.skip(spot.name())

    def skip(self, name: str) -> None:
        self.unchecked[name] = None

    def note(self, remark: str) -> None:
        self.notes[remark] = None
