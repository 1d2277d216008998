"""All that a call could change, and keeping it as it was.

A module's tensors are swapped for copies. Everything else is used as it is, and put back if the
call has changed it. Lists and counters that a function only closes over are the user's own notes,
and are left alone.
"""

import math
import operator
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opatlas.calls import undo
from opatlas.calls.compare import has_changed
from opatlas.calls.libraries import BY_PACKAGE, LIBRARIES, adapter_of
from opatlas.calls.libraries.numpy import NumPy
from opatlas.calls.library import Draws, Library, Stateful, package_of
from opatlas.calls.reach import Reached, attributes_of, module_library, within_reach
from opatlas.calls.tree import Field, Path
from opatlas.values.libraries import owner_of, to_host

T = TypeVar("T")
MAX_WATCHED = 2**22  # elements, in all the loose arrays around a function: each call compares them


class Held(NamedTuple):
    """A tensor of a module, or one that wants a gradient."""

    tensor: Any
    library: Library
    way: Path  # to it, or to its module
    path: Path  # inside that module


class State:
    """What some functions can reach, given these arguments by position.

    Attributes:
        held: By the tensor's id.
        has_history: Whether it reaches a tensor that was computed from one that wants a gradient.
    """

    def __init__(
        self, functions: list[Any], arguments: Mapping[Path, Any], library: Library
    ) -> None:
        self.held: dict[int, Held] = {}
        self.has_history = False
        self.draws: list[Draws] = []
        self._libraries = {library.name: library}
        self.modules: list[tuple[Any, Stateful]] = []
        self._tables: list[Any] = []
        self._watched: list[tuple[Any, Library]] = []
        self._room = MAX_WATCHED
        found = within_reach(functions, arguments)
        for reached in found:
            if not owner_of(reached.value):
                self._meet(reached)
        for reached in found:  # after the modules, which have better names for their own
            if owner_of(reached.value) and id(reached.value) not in self.held:
                self._meet_array(reached)
        for each in self._libraries.values():
            self.draws += each.own_draws()

    def _meet(self, reached: Reached) -> None:
        value = reached.value
        if isinstance(value, FunctionType):
            pass  # it matters only for its library
        elif isinstance(value, dict | list | set):
            if reached.is_lent or (isinstance(value, dict) and _holds_arrays(value)):
                self._tables.append(value)
        elif library := module_library(value):
            self._meet_module(value, library, reached.way)
        elif draws := _draws_of(value):
            self.draws.append(draws)
        elif (table := attributes_of(value)) and (reached.is_lent or _holds_arrays(table)):
            self._tables.append(table)
        package = value.__name__ if isinstance(value, ModuleType) else package_of(value)
        kind = BY_PACKAGE.get(package.partition(".")[0])
        if kind and kind.name not in self._libraries:
            self._libraries[kind.name] = kind()

    def _meet_module(self, module: Any, library: Stateful, way: Path) -> None:
        self._libraries.setdefault(library.name, library)
        self.modules.append((module, library))
        for layer in library.named_layers(module).values():
            self._tables.append(vars(layer))
            self._tables += [v for v in vars(layer).values() if isinstance(v, dict | list | set)]
        for name, tensor in library.parts(module).items():
            self.hold(tensor, way, tuple(map(Field, name.split("."))))

    def _meet_array(self, reached: Reached) -> None:
        tensor = reached.value
        library = LIBRARIES[str(owner_of(tensor))]()
        if library.is_tracked(tensor):
            if getattr(tensor, "is_leaf", True):
                self.hold(tensor, reached.way)
            elif not reached.is_lent:  # a module may keep its last result, and not use it again
                self.has_history = True
        elif library.is_mutable and math.prod(tensor.shape) <= self._room:
            with suppress(Exception):  # a sparse tensor, say, cannot be read
                to_host(tensor)
                self._watched.append((tensor, library))
                self._room -= math.prod(tensor.shape)

    def hold(self, tensor: Any, way: Path = (), path: Path = ()) -> None:
        self.held.setdefault(id(tensor), Held(tensor, adapter_of(tensor), way, path))

    @property
    def has_memory(self) -> bool:
        """Whether one call could leave something for the next, random numbers aside."""
        return bool(self.held or self._tables or self._watched)

    def can_lend(self, tensor: Any) -> bool:
        held = self.held.get(id(tensor))
        return bool(held and isinstance(held.library, Stateful) and held.library.can_lend(tensor))

    def lend(self, values: Mapping[int, np.ndarray], least: np.dtype | None = None) -> None:
        """Until it is undone, each held tensor has the values for its id, or a copy of its own."""
        for draws in self.draws:
            draws.keep()
        if self._tables:
            undo.later(partial(_refill, [(table, _contents(table)) for table in self._tables]))
        for tensor, library in self._watched:
            undo.later(partial(_write_back, tensor, library, to_host(tensor).copy()))
        for key, (tensor, library, _, _) in self.held.items():
            if isinstance(library, Stateful) and library.can_lend(tensor):
                with library.recording():  # or, under inference mode, the copy would be of no use
                    if key in values:
                        library.lend(tensor, library.from_host(values[key].copy("K")))
                    else:
                        library.lend(tensor, library.copy_of(tensor, least))
        for library in self._libraries.values():  # last, so that the rest is undone in no odd mode
            library.keep_settings()

    def stop_training(self) -> None:
        """Until it is undone."""
        for module, library in self.modules:
            for layer in library.named_layers(module).values():
                undo.later(partial(setattr, layer, "training", layer.training))
                layer.training = False

    def slots(self) -> Iterator[tuple[tuple[int, str], Any]]:
        """What each module now has under each name. A call may have put another tensor there."""
        for number, (module, library) in enumerate(self.modules):
            for name, tensor in library.parts(module).items():
                yield (number, name), tensor


def guarded(action: Callable[..., T], *args: Any) -> T:
    """A whole check or picture, after which all global generators and settings are as before."""

    def run() -> T:
        undo.keep_warning_filters()
        for module in (random, np.random):
            if draws := _draws_of(module):
                draws.keep()
        for kind in LIBRARIES.values():
            if kind.packages[0] in sys.modules:
                with suppress(ValueError):  # it is too old to use, but may not be needed
                    _keep_globals(kind())
        return action(*args)

    return undo.undoing(run)


def kept(functions: list[Any], action: Callable[..., T], *args: Any) -> T:
    """`guarded`, and whatever these functions can reach is put back too, once, at the end."""

    def run() -> T:
        State(functions, {}, NumPy()).lend({})
        return action(*args)

    return guarded(run)


def _keep_globals(library: Library) -> None:
    library.keep_settings()
    for draws in library.own_draws():
        draws.keep()


def _draws_of(value: Any) -> Draws | None:
    for library in LIBRARIES.values():
        if draws := library.draws_of(value):
            return draws
    return None


def _holds_arrays(table: dict[Any, Any]) -> bool:
    return any(map(owner_of, table.values()))


def _contents(table: Any) -> list[Any]:
    return [*table, *table.values()] if isinstance(table, dict) else [*table]


def _refill(tables: list[tuple[Any, list[Any]]]) -> None:
    for table, old in tables:
        new = _contents(table) if table else []
        if len(new) == len(old) and all(map(operator.is_, new, old)):
            continue
        table.clear()
        if isinstance(table, dict):
            table.update(zip(old, old[len(old) // 2 :]))
        elif isinstance(table, set):
            table.update(old)
        else:
            table.extend(old)


def _write_back(tensor: Any, library: Library, before: np.ndarray) -> None:
    after = to_host(tensor)
    if after.shape == before.shape and has_changed(before, after):
        library.overwrite(tensor, before)
