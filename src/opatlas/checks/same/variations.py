"""Other examples of the user's own kind: for what is not refilled, and carries no information."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.tree import Path
from opatlas.checks.fresh import is_constant
from opatlas.checks.same.character import FAR, MASK_NAME
from opatlas.checks.same.given import Given
from opatlas.values.dtypes import INEXACT

IGNORED = -100  # the label that a loss leaves out
LARGER = 3  # for an axis of size 1
SORTED_NAME = re.compile("(?i)segment|batch|offset|ptr|cu_|type|doc")
WEIGHT_NAME = re.compile(r"(?i)^[wb]\d*$|weight|bias|scale|gamma|beta|kernel|cos|sin|freq|table")
Changes = dict[Path, Any]


class Variation(NamedTuple):
    """An example may be meant in several ways, and a port fails only if it differs in each."""

    words: str
    remedy: str  # how to hold it fixed
    readings: list[Changes]
    if_refused: Changes | None = None  # it is tried only if the reference refuses these
    may_reshape: bool = False  # whether a port for this very shape may return another


def variations_of(given: Given) -> Iterator[Variation]:
    for path, leaf in given.leaves.items():
        if type(leaf) is bool:
            name = given.name_of(path)
            remedy = f"To hold {name} fixed, set it inside both functions."
            yield Variation(f"{name}={not leaf}", remedy, [{path: not leaf}])
    for path, array in given.arrays.items():
        if path not in given.floats and array.size:
            yield from _of_array(given, path, array)


def _of_array(given: Given, path: Path, array: np.ndarray) -> Iterator[Variation]:
    name = given.names[path]
    if readings := _informative(array, name, is_data=len(given.arrays) == 1):
        remedy = f"To hold {name} fixed, make it inside both functions, or give values that vary."
        words = f"other values in {name}, since yours say nothing"
        yield Variation(words, remedy, [{path: r.astype(array.dtype)} for r in readings])
    if array.dtype.kind == "i" and array.size > 1 and array.min() >= 0 and given.is_on_cpu:
        is_ignored = np.arange(array.size).reshape(array.shape) % 3 == 1
        ignoring, invalid = ({path: np.where(is_ignored, n, array)} for n in (IGNORED, -1))
        remedy = (
            f"If {name} never holds {IGNORED}, let the reference assert that it is not negative."
        )
        yield Variation(
            f"{IGNORED} in {name}, which the reference takes", remedy, [ignoring], invalid
        )


def _informative(array: np.ndarray, name: str, is_data: bool) -> list[np.ndarray]:
    """All values stay between 0 and the largest, or 1, so that an index stays in range."""
    rng, value = np.random.default_rng(0), array.flat[0]
    if array.size == 1:
        return [array + 1] if array.dtype.kind in "iu" and value == 0 else []
    if not is_constant(array):
        if array.dtype == bool or not _counts(array):
            return []
        shuffled = array[..., _shuffling(array.shape[-1])]
        still_sorted = np.maximum(array, array.min() + 1) - 1
        still_sorted[..., -1] = array[..., -1]
        return [shuffled] if is_data else [shuffled, still_sorted]
    padding = _padding(array.shape)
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


def _counts(array: np.ndarray) -> bool:
    return array.shape[-1] > 1 and bool((array == array.flat[0] + np.arange(array.shape[-1])).all())


def _shuffling(length: int) -> np.ndarray:
    """One long cycle, so it is not its own inverse."""
    cycle, order = np.random.default_rng(0).permutation(length), np.arange(length)
    order[cycle] = np.roll(cycle, 1)
    return order


def _padding(shape: tuple[int, ...]) -> np.ndarray:
    """True after the end of each row. The rows differ in length, and none is empty."""
    *rows, length = [n for n in shape if n > 1]
    count = int(np.prod(rows))
    lengths = 1 + (length // 2 - 1 + np.arange(count)) % (length - 1)
    if count > 1:
        lengths[0] = length
    return (np.arange(length) >= lengths[:, None]).reshape(shape)


def may_leave_its_range(given: Given, variation: Variation, tables: list[np.ndarray]) -> bool:
    """An index of 1 is past the end of a table with one row, and a device may not survive that."""
    arrays = {path: given.arrays[path] for path in variation.readings[0] if path in given.arrays}
    has_zero_ids = any(a.dtype.kind in "iu" and not a.any() for a in arrays.values())
    return has_zero_ids and not given.is_on_cpu and any(1 in table.shape for table in tables)


def enlargements_of(given: Given) -> Iterator[Variation]:
    """For each axis of size 1 in the first array, the same example with that axis larger."""
    first = next(iter(given.arrays.values()), np.empty(0))
    for axis in range(first.ndim - 1):
        if first.shape[axis] != 1:
            continue
        alike = [path for path, array in given.arrays.items() if array.shape == first.shape]
        if axis == 0:  # labels and masks have a batch too
            alike = [path for path, array in given.arrays.items() if array.shape[:1] == (1,)]
        alike = alike[:1] + [p for p in alike[1:] if not WEIGHT_NAME.search(given.names[p])]
        words = f"a batch of {LARGER}" if axis == 0 else f"axis {axis} of size {LARGER}"
        remedy = "If that size is always 1, let the reference assert it."
        # A lone float may be a scale. If the reference wants it larger, it refuses the first.
        wider = [p for p in alike if given.arrays[p].ndim > 1 or p not in given.floats]
        for paths in [wider] if wider == alike else [wider, alike]:
            changes = {path: _larger(given.arrays[path], axis) for path in paths}
            yield Variation(words, remedy, [changes], may_reshape=axis > 0)


def _larger(array: np.ndarray, axis: int) -> np.ndarray:
    """New rows of ids are drawn from the old one. Masks, orders and offsets are repeated."""
    larger = np.repeat(array, LARGER, axis)
    values = array.ravel()
    if array.dtype.kind not in "iu" or values.max() <= 1:
        return larger
    is_ordered = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
    if is_ordered or np.array_equal(np.sort(values), np.arange(values.size)):
        return larger
    others = np.moveaxis(larger, axis, 0)[1:]
    others[...] = np.random.default_rng(0).choice(values, others.shape)
    return larger
