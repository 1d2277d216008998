"""Which of a call's arguments are followed, and which steer or only pass through."""

from collections.abc import Mapping
from typing import Any

from opatlas.calls.tree import Path
from opatlas.core.registry import Kind
from opatlas.values.arrays import first_leaf
from opatlas.values.libraries import is_floating, owner_of


def choices(args: list[Any], leaves: Mapping[Path, Any]) -> list[list[Path]]:
    """For any function, the arrays to follow, best choice first. A path starts with a position.

    Beside floats, integers are indices. Among integers alone, all but the first may be.
    """
    arrays = {path: leaf for path, leaf in leaves.items() if owner_of(leaf)}
    if floats := [path for path, array in arrays.items() if is_floating(array)]:
        return [floats]
    integers = [path for path, array in arrays.items() if "int" in str(array.dtype).lower()]
    if whole := integers or list(arrays):
        return [whole, whole[:1]] if len(whole) > 1 else [whole]
    is_list = args and isinstance(args[0], list)
    if is_list and isinstance(first_leaf(args[0])[1], int | float | complex):
        return [[(0,)], []]  # it may be a shape
    if args and type(args[0]) is float:  # as in np.tanh(0.5), but it may be the end of a range
        return [[(slot,) for slot, arg in enumerate(args) if type(arg) is float], []]
    return [[]]


def declared(kinds: list[Kind | None], args: list[Any]) -> list[Path]:
    """An operator moves any dtype, and takes nested lists as tensors."""
    paths: list[Path] = []
    for slot, (kind, arg) in enumerate(zip(kinds, args)):
        if kind and kind.role in ("moved", "shown") and arg is not None:
            is_list = kind.takes == "parts" and isinstance(arg, list | tuple)
            paths += [(slot, k) for k in range(len(arg))] if is_list else [(slot,)]
    return paths
