"""The lists and tuples that an operator takes and returns. For users' own, see calls/tree.py."""

from collections.abc import Callable
from typing import Any

import numpy as np


def leaves(value: Any) -> list[np.ndarray]:
    """The arrays in some arguments or results."""
    if isinstance(value, list | tuple):
        return [leaf for entry in value for leaf in leaves(entry)]
    return [value] if isinstance(value, np.ndarray) else []


def map_leaves(convert: Callable[[Any], Any], data: Any) -> Any:
    """The same nesting of lists and tuples, with everything else converted."""
    if isinstance(data, list | tuple):
        return (list if isinstance(data, list) else tuple)(map_leaves(convert, d) for d in data)
    return convert(data)


def each_array(change: Callable[[np.ndarray], Any], value: Any) -> Any:
    """The same nesting of lists and tuples, with each array changed."""
    return map_leaves(lambda leaf: change(leaf) if isinstance(leaf, np.ndarray) else leaf, value)
