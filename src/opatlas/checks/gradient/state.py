"""Running a library's function on other values, and leaving all that it touches as it was."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from opatlas.checks.gradient.arguments import Call, is_inexact
from opatlas.checks.gradient.report import Spot
from opatlas.checks.gradient.trees import module_parts, within_reach
from opatlas.frameworks.backend import Backend, Stateful, Taped
from opatlas.frameworks.libraries import owner_of
from opatlas.values.nesting import Path


class Surroundings:
    """What f can use without being handed it: modules, generators, tensors that want a gradient.

    Attributes:
        held: Those tensors and the modules' own, by id. They are changed in place, for a while.
        paths: The way to each inside its module.
    """

    def __init__(self, call: Call, library: Backend) -> None:
        self.call, self.library = call, library
        self.modules: list[Any] = []
        self.generators: list[Any] = []
        self.held: dict[int, Any] = {}
        self.paths: dict[int, Path] = {}
        self.given = {id(tensor): tensor for tensor in call.given.values()}
        starts = [call.f, *(value for value in call.inputs if not owner_of(value))]
        for way, found in within_reach(*starts) if isinstance(library, Taped) else ():
            if parts := module_parts(found):
                self.modules.append(found)
            elif owner_of(found) and library.is_tracked(found):
                parts = {(): found}
            elif isinstance(library, Stateful) and library.is_generator(found):
                self.generators.append(found)
            for path, tensor in parts.items():
                if id(tensor) not in self.paths and owner_of(tensor) == library.name:
                    self._meet(tensor, way, path)
        if isinstance(library, Stateful):  # a parameter's module may be out of reach
            parameters = filter(library.is_parameter, self.given.values())
            self.held |= {id(tensor): tensor for tensor in parameters if library.is_tracked(tensor)}

    def _meet(self, tensor: Any, way: Path, path: Path) -> None:
        self.paths[id(tensor)] = path
        if id(tensor) not in self.given and is_inexact(tensor):
            self.call.skip(str(Spot(None, way + path)))
        if isinstance(self.library, Stateful) and tensor.is_leaf:
            self.held[id(tensor)] = tensor

    @contextmanager
    def lending(self, values: dict[int, np.ndarray], least: np.dtype | None) -> Iterator[None]:
        """For a while, each held tensor has the values given for it, or else a copy of its own."""
        library = self.library
        if not isinstance(library, Stateful):
            yield
            return
        loans = []
        for key, tensor in self.held.items():
            if key in values:
                loans.append((tensor, library.from_host(values[key].copy("K"))))
            else:
                loans.append((tensor, library.copy_of(tensor, least)))
        with library.randomness_kept(self.generators), library.lending(loans, self.modules):
            yield


@contextmanager
def state_kept(call: Call, is_handwritten: bool) -> Iterator[None]:
    """Around a whole check. A library's own backward also restores its modules after each call."""
    of_numpy, of_python = np.random.get_state(legacy=False), random.getstate()
    modules = Surroundings(call, call.adapter) if is_handwritten and call.adapter else None
    try:
        with modules.lending({}, None) if modules else nullcontext():
            yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)
