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
CLOSED = sys.stdlib_module_names | {"opatlas"}  # whose objects, such as a report, are not opened
FOREIGN = sys.stdlib_module_names | BY_PACKAGE.keys()  # code that names nothing of the user's


class Reached(NamedTuple):
    value: Any
    way: Path  # from the last function on the way to it
    is_lent: bool  # as part of an argument or of a module, and not just named somewhere


class Names(NamedTuple):
    """Those that some code uses, with the functions inside it."""

    of_globals: list[str]
    of_modules: list[str]
    of_members: list[str]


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
    return value is not np and not isinstance(value, ATOMS)


def _neighbours(reached: Reached) -> list[Reached]:
    value, way, is_lent = reached
    if owner_of(value) or isinstance(value, ModuleType):
        return []
    if isinstance(value, FunctionType):
        named = _named_by(value)
        return [
            Reached(entry, (Field(name),), False) for name, entry in named if _may_matter(entry)
        ]
    if isinstance(value, list | tuple | dict):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        return [Reached(v, (*way, key), is_lent) for key, v in islice(entries, REACH_EACH)]
    if library := module_library(value):
        layers = library.named_layers(value).values()
        return [near for layer in layers for near in _around(layer, way)]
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


def _named_by(function: FunctionType) -> list[tuple[str, Any]]:
    package = package_of(function)
    if package == "opatlas" and entry_of(function):  # an operator keeps nothing
        return []
    code, named = function.__code__, []
    names = _names_in(code)
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        if cell != type(cell)():  # an empty cell has no contents to read
            named += _with_members(name, cell.cell_contents, names)
    if defaults := function.__defaults__:
        named += zip(code.co_varnames[code.co_argcount - len(defaults) :], defaults)
    if function.__kwdefaults__:
        named += function.__kwdefaults__.items()
    if package not in FOREIGN:
        for name in names.of_globals:
            named += _with_members(name, function.__globals__.get(name), names)
        for name in names.of_modules:
            named += _with_members(name, sys.modules.get(name), names)
    return named


def _with_members(name: str, value: Any, names: Names) -> list[tuple[str, Any]]:
    """The value and, of a Python module, whatever the code may mean, as in np.random.rand."""
    named = [(name, value)]
    modules = [value] if isinstance(value, ModuleType) else []
    for module in modules:
        for member in names.of_members:
            found = vars(module).get(member)
            named.append((member, found))
            if isinstance(found, ModuleType) and found not in modules:
                modules.append(found)
    return named


@functools.lru_cache(4096)
def _names_in(code: CodeType) -> Names:
    codes, steps = [code], list[dis.Instruction]()
    while codes:
        steps += dis.get_instructions(code := codes.pop())
        codes += [inner for inner in reversed(code.co_consts) if isinstance(inner, CodeType)]

    def used_by(*operations: str) -> list[str]:
        return list(dict.fromkeys(step.argval for step in steps if step.opname in operations))

    members = used_by("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
    return Names(used_by("LOAD_GLOBAL"), used_by("IMPORT_NAME"), members)
