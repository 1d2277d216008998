"""The arrays that the user handed over, and how a call is put together around them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from opatlas.checks.gradient.report import Spot
from opatlas.checks.gradient.trees import behind, leaves, module_parts, rebuilt
from opatlas.frameworks.backend import Backend
from opatlas.frameworks.jax import Jax
from opatlas.frameworks.libraries import LIBRARIES, adapter_of, owner_of
from opatlas.frameworks.marked import Marked
from opatlas.values.arrays import read_array, view_array
from opatlas.values.dtypes import FLOAT64, INEXACT
from opatlas.values.messages import describe
from opatlas.values.nesting import Path
from opatlas.values.shapes import require_within_limits


class Call:
    """f and its arguments.

    Attributes:
        given: Every array in the arguments and in f itself, as it was given.
        floats: The values of those that could be differentiated.
        in_modules: The spots of those that belong to a module.
        unchecked, notes: What the verdict must add: the names of what is left out, and remarks.
    """

    def __init__(self, caller: str, f: Callable, inputs: tuple[Any, ...]) -> None:
        self.caller, self.inputs = caller, inputs
        self.f = f.function if isinstance(f, Marked) else f
        self.adapter: Backend | None = f.adapter if isinstance(f, Marked) else None
        self.given: dict[Spot, Any] = {}
        self.floats: dict[Spot, np.ndarray] = {}
        self.in_modules: set[Spot] = set()
        self.unchecked: list[str] = []
        self.notes: list[str] = []
        for position, value in enumerate(inputs):
            try:
                found = leaves(value)
            except (ValueError, RecursionError):  # too large to look through, or it holds itself
                self.unchecked.append(f"whatever is in argument {position}")
            else:
                self._read(position, found)
        if module_parts(owner := behind(self.f)):
            self._read(None, {(): owner})
        for path, leaf in Jax.parts(owner).items():  # f may be a pytree too
            if owner_of(leaf) and is_inexact(leaf):
                self.skip(f"{Spot(None, path)} in f")
        # Python's floats and lists of them will do, unless there is an array or a framework.
        if all(s.path and owner_of(self.given[s]) in ("numpy", "opatlas") for s in self.floats):
            self._read_numbers()
        if not self.floats:
            got = ", ".join(map(describe, inputs[:4])) or "none"
            raise TypeError(f"{caller}: inputs must include a floating-point array, got {got}")

    def _read(self, position: int | None, found: dict[Path, Any]) -> None:
        for path, leaf in found.items():
            if not owner_of(leaf):
                if parts := {path + way: part for way, part in module_parts(leaf).items()}:
                    self.in_modules |= {Spot(position, way) for way in parts}
                    self._read(position, parts)
                continue
            self.given[spot := Spot(position, path)] = leaf
            if not is_inexact(leaf):
                continue
            name = f"{self.caller}: {spot.name()}"
            try:
                array = view_array(leaf, name)
            except TypeError:  # such as a sparse matrix or an 8-bit weight
                if owner_of(leaf) == "numpy" or (len(self.inputs) == 1 and spot == Spot(0)):
                    raise
                self.unchecked.append(spot.name())
                continue
            if array.dtype in INEXACT:
                require_within_limits(array.shape, FLOAT64, name)
                self.floats[spot] = array
            elif path or array.dtype.kind not in "fc":
                self.unchecked.append(spot.name())
            else:
                rule = "must be float64, float32, float16, bfloat16, complex128 or complex64"
                raise TypeError(f"{name} {rule}, got {array.dtype}")

    def _read_numbers(self) -> None:
        taken = {spot.position for spot in self.floats}
        for k, value in enumerate(self.inputs):
            if isinstance(value, float | complex | list | np.generic) and k not in taken:
                with suppress(TypeError, ValueError):
                    read_array(value, "")  # NumPy would not come back from a list that holds itself
                    if (array := np.array(value)).dtype in INEXACT:
                        self.floats[Spot(k)] = array
        self.floats = dict(sorted(self.floats.items(), key=lambda item: item[0].position or 0))

    def library(self) -> Backend:
        """Whose differentiation is asked for."""
        if self.adapter and self.adapter.has_gradients:
            return self.adapter
        tensors = [self.given.get(spot) for spot in self.floats]
        tensors = [tensor for tensor in tensors if owner_of(tensor) not in (None, "numpy")]
        if len(names := sorted({str(owner_of(tensor)) for tensor in tensors})) > 1:
            got = " and ".join(names)
            raise TypeError(f"{self.caller}: inputs must come from one library, got {got}")
        return adapter_of(tensors[0]) if tensors else LIBRARIES["opatlas"](None)

    def leave_out(self, checked: list[Spot]) -> None:
        self.unchecked += [s.name() for s in self.floats if s in self.given and s not in checked]

    def skip(self, name: str) -> None:
        if name not in self.unchecked:
            self.unchecked.append(name)

    def note(self, remark: str) -> None:
        if remark not in self.notes:
            self.notes.append(remark)

    def arguments(self, values: dict[Spot, Any]) -> list[Any]:
        """The arguments, with these values in their spots."""
        result: list[Any] = list(self.inputs)
        nested: dict[int, dict[Path, Any]] = {}
        for (position, path), value in values.items():
            assert position is not None
            if path:
                nested.setdefault(position, {})[path] = value
            else:
                result[position] = value
        for position, changes in nested.items():
            result[position] = rebuilt(result[position], changes)
        return result


def is_inexact(tensor: Any) -> bool:
    """Told without reading the tensor, since some, such as a random key, cannot be read."""
    if getattr(tensor.dtype, "kind", None) in ("f", "c"):
        return True
    return any(word in str(tensor.dtype).lower() for word in ("float", "complex"))
