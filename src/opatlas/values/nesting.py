"""Going through the lists and tuples that arguments and results are nested in."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def walk(value: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Whatever is nested in lists and tuples, each after the positions that lead to it."""
    if isinstance(value, list | tuple):
        for i, entry in enumerate(value):
            yield from walk(entry, (*path, i))
    else:
        yield path, value


def leaves(value: Any) -> list[np.ndarray]:
    """The arrays in some arguments or results, however they are nested."""
    return [leaf for _, leaf in walk(value) if isinstance(leaf, np.ndarray)]


def map_leaves(convert: Callable[[Any], Any], data: Any) -> Any:
    if isinstance(data, list | tuple):
        return (list if isinstance(data, list) else tuple)(map_leaves(convert, d) for d in data)
    return convert(data)


def each_array(change: Callable[[np.ndarray], Any], value: Any) -> Any:
    """The same nesting of lists and tuples, with each array changed."""
    return map_leaves(lambda leaf: change(leaf) if isinstance(leaf, np.ndarray) else leaf, value)
