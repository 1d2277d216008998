"""Going through the lists, tuples and dicts that arguments and results are nested in."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from opatlas.values.messages import brief
from opatlas.values.shapes import MAX_PARTS, MAX_RANK

Path = tuple[Any, ...]  # the positions and keys that lead to something
_NESTS = (list, tuple, Mapping)


def _entries(nest: Any) -> Any:
    return nest.items() if isinstance(nest, Mapping) else enumerate(nest)


def walk(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Whatever is nested in the value, each after its path."""
    if isinstance(value, _NESTS):
        for key, entry in _entries(value):
            yield from walk(entry, (*path, key))
    else:
        yield path, value


def require_walkable(value: Any, name: str) -> None:
    """A list may hold itself, or one row so many times that no walk would end."""
    level, count = [value], 0
    for _ in range(MAX_RANK + 1):
        if not (nests := [nest for nest in level if isinstance(nest, _NESTS)]):
            return
        if (count := count + sum(map(len, nests))) > MAX_PARTS:
            break
        level = [entry for nest in nests for _, entry in _entries(nest)]
    limit = f"{MAX_RANK} lists deep or {MAX_PARTS:,} entries"
    raise ValueError(f"{name} is nested past the limit of {limit}; pass an array")


def replaced(value: Any, changes: Mapping[Path, Any]) -> Any:
    """The value with new things at some paths. The nests on the way are copies of the same type."""
    if not changes or () in changes:
        return changes.get((), value)
    inner: dict[Any, dict[Path, Any]] = {}
    for path, new in changes.items():
        inner.setdefault(path[0], {})[path[1:]] = new
    entries = {key: replaced(entry, inner.get(key, {})) for key, entry in _entries(value)}
    if not isinstance(value, Mapping):
        return getattr(type(value), "_make", type(value))(entries.values())
    if not isinstance(value, dict):  # it cannot be written to
        return type(value)(entries)  # type: ignore[call-arg]
    twin = copy.copy(value)
    for key in inner:
        twin[key] = entries[key]
    return twin


def spell_path(name: str, path: Path) -> str:
    return name + "".join(f"[{brief(key)}]" for key in path)


def leaves(value: Any) -> list[np.ndarray]:
    """The arrays in some arguments or results, however they are nested."""
    if isinstance(value, np.ndarray):
        return [value]
    entries = _entries(value) if isinstance(value, _NESTS) else ()
    return [leaf for _, entry in entries for leaf in leaves(entry)]


def map_leaves(convert: Callable[[Any], Any], data: Any) -> Any:
    """The same nesting of lists and tuples, with everything else converted."""
    if isinstance(data, list | tuple):
        return (list if isinstance(data, list) else tuple)(map_leaves(convert, d) for d in data)
    return convert(data)


def each_array(change: Callable[[np.ndarray], Any], value: Any) -> Any:
    """The same nesting of lists and tuples, with each array changed."""
    return map_leaves(lambda leaf: change(leaf) if isinstance(leaf, np.ndarray) else leaf, value)
