"""What a function can get at without being handed it: all that it closes over, names or holds."""

import dis
import functools
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.libraries import BY_PACKAGE, LIBRARIES
from opatlas.calls.library import Stateful, package_of
from opatlas.calls.tree import ATOMS, Field, Path
from opatlas.core.registry import entry_of
from opatlas.values.libraries import owner_of

REACH = 5000  # how many objects around a function are looked at
REACH_EACH = 200  # and how many entries of any one
MEMBERS = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
CLOSED = sys.stdlib_module_names | {"opatlas"}  # whose objects, such as a report, are not opened
FOREIGN = sys.stdlib_module_names | BY_PACKAGE.keys()  # code that names nothing of the user's


class Reached(NamedTuple):
    value: Any
    way: Path  # from the last function on the way to it
    is_lent: bool  # as part of an argument or of a module, and not just named somewhere


def within_reach(functions: Iterable[Any], arguments: Mapping[Path, Any]) -> list[Reached]:
    """Each thing once, the nearest first."""
    queue = [Reached(value, way, True) for way, value in arguments.items()]
    queue += [Reached(f, (), False) for f in functions if _may_matter(f)]
    found: dict[int, Reached] = {}
    for reached in islice(queue, REACH):
        if id(reached.value) not in found or reached.is_lent > found[id(reached.value)].is_lent:
            found[id(reached.value)] = reached
            queue += [near for near in _neighbours(reached) if _may_matter(near.value)]
    return list(found.values())


def module_library(value: Any) -> Stateful | None:
    """If the value is a module, the adapter of its library."""
    for library in LIBRARIES.values():
        if library.is_module(value) and issubclass(library, Stateful):
            return library()
    return None


def attributes_of(value: Any) -> dict[str, Any] | None:
    """The table of an object's attributes, if it is of one of the user's own classes."""
    is_own = package_of(type(value)) not in FOREIGN or type(value) is SimpleNamespace
    table = getattr(value, "__dict__", None) if is_own else None
    return table if isinstance(table, dict) else None


def hides_arrays(leaf: Any) -> bool:
    """Whether it is an object with arrays inside, to which no other values can be given."""
    is_object = not owner_of(leaf) and not callable(leaf)
    return is_object and any(map(owner_of, getattr(leaf, "__dict__", {}).values()))


def _may_matter(value: Any) -> bool:
    return not isinstance(value, ATOMS) and value is not np


def _neighbours(reached: Reached) -> list[Reached]:
    value, way, is_lent = reached
    if owner_of(value) or isinstance(value, ModuleType):
        return []
    if isinstance(value, FunctionType):
        return [
            Reached(entry, (Field(name),), False)
            for name, entry in _named_by(value)
            if _may_matter(entry)
        ]
    if isinstance(value, list | tuple | dict):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        return [Reached(v, (*way, key), is_lent) for key, v in islice(entries, REACH_EACH)]
    if library := module_library(value):
        return [
            near for layer in library.named_layers(value).values() for near in _around(layer, way)
        ]
    is_lent = is_lent and attributes_of(value) is not None
    attributes = islice(_attributes(value), REACH_EACH)
    return [Reached(entry, (*way, Field(name)), is_lent) for name, entry in attributes]


def _around(layer: Any, way: Path) -> Iterator[Reached]:
    """A layer's class, its hooks and its other attributes. Its library finds its parts."""
    if package_of(type(layer)) not in FOREIGN:
        yield Reached(type(layer), way, False)
    for name, entry in vars(layer).items():
        is_empty = isinstance(entry, dict | set) and not entry
        if not is_empty and name not in ("_parameters", "_buffers", "_modules", "_sub_layers"):
            yield Reached(entry, (*way, Field(name)), True)


def _attributes(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, type):
        for kind in value.__mro__:
            if package_of(kind) not in FOREIGN:
                yield from ((k, getattr(v, "__func__", v)) for k, v in vars(kind).items())
    elif isinstance(value, functools.partial):
        yield from [("func", value.func), ("args", value.args), *value.keywords.items()]
    elif hasattr(type(value), "__self__"):  # a method
        yield from [("self", value.__self__), ("method", getattr(value, "__func__", None))]
    elif package_of(value) in BY_PACKAGE and "__module__" in getattr(value, "__dict__", ()):
        # A library's own function, or a compiled method of one of its modules.
        yield "self", getattr(getattr(value, "__wrapped__", None), "__self__", None)
    elif callable(value) or package_of(type(value)) not in CLOSED:
        yield from getattr(value, "__dict__", {}).items()
        yield "class", type(value)
    elif type(value) is SimpleNamespace:
        yield from vars(value).items()


def _named_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    package = package_of(function)
    if package == "opatlas" and entry_of(function):  # an operator keeps nothing
        return
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        if cell != type(cell)():  # an empty cell has no contents to read
            yield from _with_members(name, cell.cell_contents, code)
    if defaults := function.__defaults__:
        yield from zip(code.co_varnames[code.co_argcount - len(defaults) :], defaults)
    yield from (function.__kwdefaults__ or {}).items()
    if package not in FOREIGN:
        for name in _names_in(code, "LOAD_GLOBAL"):
            yield from _with_members(name, function.__globals__.get(name), code)
        for name in _names_in(code, "IMPORT_NAME"):
            yield from _with_members(name, sys.modules.get(name), code)


def _with_members(name: str, value: Any, code: CodeType) -> Iterator[tuple[str, Any]]:
    """The value and, of a Python module, whatever the code may mean, as in np.random.rand."""
    yield name, value
    modules = [value] if isinstance(value, ModuleType) else []
    for module in modules:
        for member in filter(vars(module).__contains__, _names_in(code, *MEMBERS)):
            yield member, (found := vars(module)[member])
            if isinstance(found, ModuleType) and found not in modules:
                modules.append(found)


@functools.lru_cache(4096)
def _names_in(code: CodeType, *operations: str) -> tuple[str, ...]:
    """Those that these operations use, in the code and in the functions inside it."""
    names = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _names_in(constant, *operations)
    return tuple(dict.fromkeys(names))
