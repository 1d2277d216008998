"""Which of a call's arguments are followed, and which steer or only pass through."""

from collections.abc import Mapping
from typing import Any, get_args

from opatlas.core.registry import Entry, Kind
from opatlas.declare.kinds import Data, Index, Parts
from opatlas.frameworks.libraries import owner_of
from opatlas.values.arrays import first_leaf
from opatlas.values.dtypes import FLOAT32
from opatlas.values.nesting import Path, walk

_DATA, _PARTS, _STEERS = (get_args(kind)[1] for kind in (Data, Parts, Index))


def choices(args: list[Any]) -> list[list[Path]]:
    """For any function, the arrays to follow, best choice first. A path starts with a position.

    Beside floats, integers are indices. Among integers alone, all but the first may be.
    """
    arrays = {path: leaf for path, leaf in walk(args) if owner_of(leaf)}
    if floats := [path for path, array in arrays.items() if is_floating(array)]:
        return [floats]
    integers = [path for path, array in arrays.items() if "int" in str(array.dtype).lower()]
    if whole := integers or list(arrays):
        return [whole, whole[:1]] if len(whole) > 1 else [whole]
    is_list = args and isinstance(args[0], list)
    if is_list and isinstance(first_leaf(args[0])[1], int | float | complex):
        return [[(0,)], []]  # it may be a shape
    return [[]]


def declared(kinds: list[Kind | None], args: list[Any]) -> list[Path]:
    """An operator moves any dtype, and takes nested lists as tensors."""
    paths: list[Path] = []
    for slot, (kind, arg) in enumerate(zip(kinds, args)):
        if kind and kind.role in ("moved", "shown") and arg is not None:
            is_list = kind.takes == "parts" and isinstance(arg, list | tuple)
            paths += [(slot, k) for k in range(len(arg))] if is_list else [(slot,)]
    return paths


def kinds_in(operator: Entry, named: dict[str, Any]) -> Mapping[str, Kind | None]:
    """What the operator's parameters are. A bare `Operator` record declares at most what it moves.

    Its first case, or else this call, shows which are arrays. Those that are not moved steer it.
    If it does not say what it moves, that is its floats, or failing those its first argument.
    """
    if operator.kinds:
        return {name: operator.kinds.get(operator.aliases.get(name, name)) for name in named}
    named = named | dict(zip(operator.parameters, next(iter(operator.cases(FLOAT32)), ())))
    arrays = {name: _arrays_in(arg) for name, arg in named.items()}
    floats = [name for name, found in arrays.items() if any(map(is_floating, found))]
    is_data = operator.has_gradient or operator.parameters[:1] == ["x"]  # rather than a shape
    moved = operator.moves or floats or ([*named][:1] if is_data else [])
    kinds = {name: _STEERS for name in named if owner_of(named[name]) and name not in floats}
    for name in set(moved) & set(named) if not operator.selects else ():
        kinds[name] = _PARTS if arrays[name] and not owner_of(named[name]) else _DATA
    return kinds


def hidden_arrays(named: dict[str, Any]) -> list[str]:
    """The arguments that are objects with arrays inside, which cannot be followed."""
    return [
        name
        for name, arg in named.items()
        for _, leaf in walk(arg)
        if not owner_of(leaf) and not callable(leaf)
        if any(map(owner_of, getattr(leaf, "__dict__", {}).values()))
    ]


def is_floating(array: Any) -> bool:
    return any(kind in str(array.dtype).lower() for kind in ("float", "complex"))


def is_whole(array: Any) -> bool:
    return any(kind in str(array.dtype).lower() for kind in ("int", "bool"))


def _arrays_in(arg: Any) -> list[Any]:
    return list(filter(owner_of, arg if isinstance(arg, list | tuple) else [arg]))
