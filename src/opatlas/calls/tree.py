"""Going through the lists, tuples, dicts, dataclasses and pytrees that hold a call's arrays.

Everything else is a leaf, and so is a module: its tensors are changed in place, by `state`.
"""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from opatlas.calls.libraries import LIBRARIES
from opatlas.values.libraries import is_array_like, owner_of
from opatlas.values.messages import brief
from opatlas.values.shapes import MAX_PARTS, MAX_RANK

Path = tuple[Any, ...]  # the positions, keys and fields that lead to something
Branches = tuple[Mapping[Any, Any], Callable[[Any], Any]]
DEEPEST_OBJECT = 6  # keys on the way to one that is still opened; it may hold itself
ATOMS = (int, float, complex, str, bytes, type(None), slice, np.generic, np.dtype, np.ufunc)


class Field(str):
    """A key that is spelled `.name`. It is stored as the plain word."""

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def branches(value: Any) -> Branches | None:
    """What a container holds, and how to make one like it from other values. A leaf has neither."""
    if owner_of(value) or isinstance(value, ATOMS):
        return None
    if isinstance(value, list | tuple):
        return dict(enumerate(value)), getattr(type(value), "_make", type(value))
    if isinstance(value, Mapping):
        return value, partial(_with_entries, value)
    if any(library.is_module(value) for library in LIBRARIES.values()):
        return None
    for library in LIBRARIES.values():
        if found := library.branches(value):
            entries, make = found
            return {Field(k) if isinstance(k, str) else k: v for k, v in entries.items()}, make
    if not dataclasses.is_dataclass(type(value)):
        return None
    names = [field.name for field in dataclasses.fields(value) if hasattr(value, field.name)]
    fields = {Field(name): getattr(value, name) for name in names}
    return fields, partial(_with_fields, value, names)


def _with_entries(mapping: Any, entries: Any) -> Any:
    if not isinstance(mapping, dict):  # it may be one that cannot be written to
        return type(mapping)(dict(zip(mapping, entries)))
    twin = copy.copy(mapping)
    for key, entry in zip(mapping, entries):
        twin[key] = entry
    return twin


def _with_fields(instance: Any, names: list[str], entries: Any) -> Any:
    twin = copy.copy(instance)
    for name, entry in zip(names, entries):
        object.__setattr__(twin, name, entry)  # the class may be frozen
    return twin


def flatten(value: Any, name: str) -> dict[Path, Any]:
    """The leaves by their paths. A list may hold itself, or one row too many times to walk."""
    if owner_of(value):
        return {(): value}
    leaves, count = {}, 0
    pending: list[tuple[Path, Any]] = [((), value)]
    while pending:
        path, value = pending.pop()
        count += len(value) if isinstance(value, (list, tuple, Mapping)) else 0
        if count > MAX_PARTS or len(path) > MAX_RANK:
            limit = f"{MAX_RANK} lists deep or {MAX_PARTS:,} entries"
            raise ValueError(f"{name} is nested past the limit of {limit}; pass an array")
        if type(value) is list and not value:  # a million of them must still be refused at once
            continue
        if found := branches(value):
            pending += reversed([((*path, key), entry) for key, entry in found[0].items()])
        else:
            leaves[path] = value
    return leaves


def results_in(result: Any, path: Path = ()) -> dict[Path, Any]:
    """`flatten`, which also finds the arrays in other objects, such as a model's cache."""
    results = {}
    for way, leaf in flatten(result, "the result").items():
        is_object = hasattr(leaf, "__dict__") and not (is_array_like(leaf) or callable(leaf))
        inside = {}
        if is_object and len(path) < DEEPEST_OBJECT:
            attributes = {Field(name): value for name, value in vars(leaf).items()}
            inside = {p: y for p, y in results_in(attributes, path + way).items() if owner_of(y)}
        results.update(inside or {path + way: leaf})
    return results


def at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key] if isinstance(value, (list, tuple)) else _opened(value)[0][key]
    return value


def replaced(value: Any, changes: Mapping[Path, Any]) -> Any:
    """The value with new things at some paths. The containers on the way are copies."""
    if type(value) is tuple:  # the usual case, quickly
        flat = list(value)
        for path, new in changes.items():
            if len(path) != 1:
                break
            flat[path[0]] = new
        else:
            return tuple(flat) if changes else value
    if not changes or () in changes:
        return changes.get((), value)
    inner: dict[Any, dict[Path, Any]] = {}
    for path, new in changes.items():
        inner.setdefault(path[0], {})[path[1:]] = new
    entries, make = _opened(value)
    return make([replaced(v, inner[key]) if key in inner else v for key, v in entries.items()])


def _opened(value: Any) -> Branches:
    found = branches(value)
    assert found, "a path leads only through containers"
    return found


def spell_path(name: str, path: Path) -> str:
    steps = [f".{key}" if isinstance(key, Field) else f"[{brief(key)}]" for key in path]
    return name + "".join(steps)
