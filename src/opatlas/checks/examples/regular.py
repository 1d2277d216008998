"""Masks and integers that are too regular to show a fault, and less regular ones like them."""

import re

import numpy as np

from opatlas.checks.examples.character import FAR, MASK_NAME
from opatlas.checks.examples.fresh import is_constant
from opatlas.values.dtypes import INEXACT

SORTED_NAME = re.compile("(?i)segment|batch|offset|ptr|cu_|type|doc|pos")


def informative(array: np.ndarray, name: str) -> list[np.ndarray]:
    """All values stay between 0 and the largest, or 1, so that an index stays in range."""
    rng, value = np.random.default_rng(0), array.flat[0]
    if array.size == 1:
        return [array + 1] if array.dtype.kind in "iu" and value == 0 else []
    if not is_constant(array):
        if array.ndim > 1 and array.dtype != bool and counts_up(array.ravel()):
            return [other.reshape(array.shape) for other in informative(array.ravel(), name)]
        if array.dtype == bool or not counts_up(array):
            return _less_regular(array)
        shuffled = array[..., shuffling(array.shape[-1])]
        still_sorted = np.maximum(array, array.min() + 1) - 1
        still_sorted[..., -1] = array[..., -1]
        if array.size > array.shape[-1]:  # so that the rows are no longer alike
            first_row = (0,) * (array.ndim - 1)
            shuffled[first_row] = still_sorted[first_row] = array[first_row]
        return [shuffled, still_sorted]
    padding = padding_of(array.shape)
    if value == 1:
        return [~padding]
    if value > 1:  # lengths, perhaps, which a packed sequence wants in order
        return [np.sort(rng.integers(1, int(value), array.size))[::-1].reshape(array.shape)]
    if value < 0:
        return []
    if array.dtype in INEXACT:
        return [padding * 10 * FAR, padding]
    if array.dtype == bool or MASK_NAME.search(name) or SORTED_NAME.search(name):
        return [padding]
    ids = rng.integers(0, 2, array.size)
    ids[0], ids[1], ids[-1] = 1, 0, 0
    return [ids.reshape(array.shape)]


def _less_regular(array: np.ndarray) -> list[np.ndarray]:
    """For rows padded alike, even offsets or segments, and an order that undoes itself."""
    if array.ndim == 2 and len(array) > 1 and (array == array[0]).all():
        is_padded = np.array_equal(array[0], np.arange(array.shape[1]) < array[0].sum())
        return [~padding_of(array.shape)] if is_padded else []
    if array.ndim != 1 or array.size < 3 or array.dtype.kind not in "iu":
        return []
    steps, count = np.diff(array), np.arange(array.size)
    if is_constant(steps) and steps[0] > 1:
        return [array - (count % 2) * (count < array.size - 1)]
    members = np.unique_counts(array).counts
    if (steps >= 0).all() and is_constant(members) and members[0] > 1:
        return [np.where(count == members[0], array[0], array)]  # the first segment gains one
    is_an_order = np.array_equal(np.sort(array), count)
    return [shuffling(array.size)] if is_an_order and (array[array] == count).all() else []


def counts_up(array: np.ndarray) -> bool:
    return array.shape[-1] > 1 and bool((array == array.flat[0] + np.arange(array.shape[-1])).all())


def shuffling(length: int) -> np.ndarray:
    """One long cycle, so it is not its own inverse."""
    cycle, order = np.random.default_rng(0).permutation(length), np.arange(length)
    order[cycle] = np.roll(cycle, 1)
    return order


def padding_of(shape: tuple[int, ...]) -> np.ndarray:
    """True after the end of each row. The rows differ in length, and none is empty."""
    *rows, length = [n for n in shape if n > 1]
    count = int(np.prod(rows))
    lengths = 1 + (length // 2 - 1 + np.arange(count)) % (length - 1)
    if count > 1:
        lengths[0] = length
    return (np.arange(length) >= lengths[:, None]).reshape(shape)
