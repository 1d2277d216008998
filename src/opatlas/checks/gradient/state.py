"""Running a library's function on other values, and leaving all that it touches as it was."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from opatlas.checks.gradient.arguments import Call, is_inexact
from opatlas.checks.gradient.report import Spot
from opatlas.checks.gradient.trees import module_parts, within_reach
from opatlas.frameworks.backend import Backend, Stateful, Taped
from opatlas.frameworks.libraries import owner_of


class Surroundings:
    """What f can use without being handed it: modules, and tensors that want a gradient.

    Attributes:
        held: Those tensors and the modules' own, by id. They are changed in place, for a while.
        paths: The way to each inside its module.
    """

    def __init__(self, call: Call, library: Backend) -> None:
        self.library = library
        self.modules: list[Any] = []
        self.held: dict[int, Any] = {}
        self.paths: dict[int, tuple[Any, ...]] = {}
        given = {id(tensor): tensor for tensor in call.given.values()}
        starts = [call.f, *(value for value in call.inputs if not owner_of(value))]
        for way, found in within_reach(*starts) if isinstance(library, Taped) else ():
            if parts := module_parts(found):
                self.modules.append(found)
            elif library.is_tracked(found):
                parts = {(): found}
            for path, tensor in parts.items():
                if id(tensor) not in self.paths and owner_of(tensor) == library.name:
                    self.paths[id(tensor)] = path
                    if id(tensor) not in given and is_inexact(tensor):
                        call.unchecked.append(str(Spot(None, way + path)))
                    if isinstance(library, Stateful) and tensor.is_leaf:
                        self.held[id(tensor)] = tensor
        if isinstance(library, Stateful):  # it may belong to a module that is out of reach
            parameters = filter(library.is_parameter, given.values())
            self.held |= {id(tensor): tensor for tensor in parameters if library.is_tracked(tensor)}

    @contextmanager
    def lending(self, values: dict[int, np.ndarray], least: np.dtype | None) -> Iterator[None]:
        """For a while, each held tensor has the values given for it, or else a copy of its own."""
        library = self.library
        if not isinstance(library, Stateful):
            yield
            return
        loans = [
            (
                t,
                library.from_host(values[k].copy("K"))
                if k in values
                else library.copy_of(t, least),
            )
            for k, t in self.held.items()
        ]
        with library.lending(loans, self.modules):
            yield


@contextmanager
def global_generators_kept() -> Iterator[None]:
    of_numpy, of_python = np.random.get_state(legacy=False), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)
