"""Finding the arrays inside nests, dataclasses, pytrees and modules, and those that f can reach."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from opatlas.frameworks.jax import Jax
from opatlas.frameworks.libraries import LIBRARIES, owner_of
from opatlas.frameworks.paddle import Paddle
from opatlas.frameworks.torch import PyTorch
from opatlas.values.nesting import Path, replaced, require_walkable, walk

REACH = 5000  # how many objects around f are looked at; effort
REACH_EACH = 200  # and how many entries of any one; effort


def module_parts(value: Any) -> dict[Path, Any]:
    """A module's parameters and buffers. Anything else has none."""
    return PyTorch.parts(value) or Paddle.parts(value)


def behind(f: Any) -> Any:
    """The module whose parameters f has, if it is one, a method of one or a partial call of one."""
    f = f.func if isinstance(f, functools.partial) else f
    return getattr(f, "__self__", f)


def _parts(value: Any) -> dict[Path, Any]:
    if isinstance(value, int | float) or owner_of(value) or module_parts(value):
        return {}
    if parts := Jax.parts(value):
        return parts
    return leaves(_fields(value)) if dataclasses.is_dataclass(type(value)) else {}


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}


def leaves(value: Any) -> dict[Path, Any]:
    """Whatever is nested in the value, by its path. A module is not opened."""
    if owner_of(value):
        return {(): value}
    require_walkable(value, "it")
    return {
        path + inner: part
        for path, leaf in walk(value)
        for inner, part in (_parts(leaf) or {(): leaf}).items()
    }


def rebuilt(value: Any, changes: dict[Path, Any]) -> Any:
    """The value with new leaves at some paths."""
    outer = {}
    for path, leaf in walk(value):
        if path in changes:
            outer[path] = changes[path]
        elif inner := {p: changes[path + p] for p in _parts(leaf) if path + p in changes}:
            if parts := Jax.parts(leaf):
                outer[path] = Jax.with_parts(leaf, parts | inner)
            else:
                outer[path] = copy.copy(leaf)
                for name, field in rebuilt(_fields(leaf), inner).items():
                    object.__setattr__(outer[path], name, field)  # the class may be frozen
    return replaced(value, outer)


def within_reach(*starts: Any) -> Iterator[tuple[Path, Any]]:
    """Whatever some objects close over, name or hold, the nearest first."""
    queue: list[tuple[Path, Any]] = [((), start) for start in starts]
    seen = set()
    for path, value in islice(queue, REACH):
        if id(value) in seen:
            continue
        seen.add(id(value))
        yield path, value
        if not owner_of(value):
            for key, entry in islice(_neighbours(value), REACH_EACH):
                queue.append(((key,) if inspect.isfunction(value) else (*path, key), entry))


def _neighbours(value: Any) -> Iterator[tuple[Any, Any]]:
    if inspect.isfunction(value):
        code = value.__code__
        for name, cell in zip(code.co_freevars, value.__closure__ or ()):
            if cell != type(cell)():  # an empty cell has no contents to read
                yield name, cell.cell_contents
        yield from zip(code.co_varnames[: code.co_argcount][::-1], (value.__defaults__ or ())[::-1])
        if str(value.__module__).partition(".")[0] not in LIBRARIES:
            yield from ((n, value.__globals__[n]) for n in _names(code) if n in value.__globals__)
    elif inspect.ismethod(value):
        yield from {"self": value.__self__, "method": value.__func__}.items()
    elif isinstance(value, functools.partial):
        yield from {"func": value.func, "args": value.args, **value.keywords}.items()
    elif isinstance(value, list | tuple | Mapping):
        yield from value.items() if isinstance(value, Mapping) else enumerate(value)
    elif not (inspect.ismodule(value) or inspect.isclass(value)):
        is_module = bool(module_parts(value))  # its private tables hold only its parts
        attributes = getattr(value, "__dict__", {}).items()
        yield from ((key, v) for key, v in attributes if not (is_module and key.startswith("_")))


def _names(code: Any) -> list[str]:
    inner = [name for const in code.co_consts if inspect.iscode(const) for name in _names(const)]
    return [*code.co_names, *inner]
