"""Other examples of the user's own kind: for what is not refilled, and carries no information."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.tree import Path
from opatlas.checks.examples.character import FAR, MASK_NAME
from opatlas.checks.examples.fresh import is_constant
from opatlas.checks.examples.given import Given
from opatlas.values.dtypes import INEXACT

IGNORED = -100  # the label that a loss leaves out
BATCH = 3  # in place of 1
SORTED_NAME = re.compile("(?i)segment|batch|offset|ptr|cu_|type|doc|pos")
IDS_NAME = re.compile("(?i)ids|token|label|target|edge|node|src|dst|timestep|^t$")
WEIGHT_NAME = re.compile(r"(?i)^[wb]\d*$|weight|bias|scale|gamma|beta|kernel|cos|sin|freq|table")
Changes = dict[Path, Any]


class Variation(NamedTuple):
    """An example may be meant in several ways, and a port fails only if it differs in each."""

    words: str
    remedy: str  # how to hold it fixed
    readings: list[Changes]
    if_refused: Changes | None = None  # it is tried only if the reference refuses these
    may_reshape: bool = False  # whether a port for this very shape may return another


IN_EVAL = Variation("the modules in eval", "To hold that fixed, set the mode inside both.", [{}])


def variations_of(given: Given) -> Iterator[Variation]:
    for path, leaf in given.leaves.items():
        is_in_a_list = len(path) > 1 and not isinstance(path[-1], str)  # a shape, or an order
        other = _other_setting(leaf, may_be_a_size=bool(given.sizes))
        if other is not None and not is_in_a_list:
            name = given.name_of(path)
            remedy = f"To hold {name} fixed, set it inside the function."
            yield Variation(f"{name}={other}", remedy, [{path: other}])
    for path, array in given.arrays.items():
        if path not in given.floats and array.size:
            yield from _of_array(given, path, array)
            yield from _of_labels(given, path, array)


def _other_setting(leaf: Any, may_be_a_size: bool) -> Any:
    """A port that ignores a flag, a scale of 1 or an offset of 0 would agree."""
    if type(leaf) is bool:
        return not leaf
    if type(leaf) is float and leaf in (0, 1):
        return 0.75 if leaf else 0.25
    return leaf + 1 if type(leaf) is int and leaf in (0, 1) and not may_be_a_size else None


def _of_array(given: Given, path: Path, array: np.ndarray) -> Iterator[Variation]:
    name = given.names[path]
    readings = [{path: other.astype(array.dtype)} for other in _informative(array, name)]
    remedy = f"To hold {name} fixed, make it inside the function, or give values that vary."
    words = f"other values in {name}, since yours say nothing"
    if _are_ids(given, path):  # any values will do, so each reading must agree
        yield from (Variation(words, remedy, [reading]) for reading in readings)
    elif readings:
        yield Variation(words, remedy, readings)


def _are_ids(given: Given, path: Path) -> bool:
    """As against an order, offsets or lengths."""
    is_named = IDS_NAME.search(given.names[path]) and not SORTED_NAME.search(given.names[path])
    is_alone = len(given.arrays) == 1 and not re.search("(?i)perm|order", given.names[path])
    return given.arrays[path].dtype.kind in "iu" and bool(is_named or is_alone)


def _of_labels(given: Given, path: Path, array: np.ndarray) -> Iterator[Variation]:
    """Some ids are special: 0 is often padding, and a loss ignores -100."""
    name = given.names[path]
    if array.dtype.kind != "i" or array.size < 2 or array.min() < 0 or MASK_NAME.search(name):
        return
    is_chosen = np.arange(array.size).reshape(array.shape) % 3 == 1
    with_zero, ignoring, invalid = ({path: np.where(is_chosen, n, array)} for n in (0, IGNORED, -1))
    remedy = f"If {name} never holds that, let the reference assert so."
    if array.min() > 0 and _are_ids(given, path):
        yield Variation(f"0 in {name}", remedy, [with_zero])
    if _are_ids(given, path) and np.unique(array).size == array.size:
        repeated = {path: np.where(is_chosen, array.flat[0], array)}
        yield Variation(f"a repeated id in {name}", remedy, [repeated])
    if given.is_on_cpu:
        words = f"{IGNORED} in {name}, which the reference takes"
        yield Variation(words, remedy, [ignoring], invalid)


def _informative(array: np.ndarray, name: str) -> list[np.ndarray]:
    """All values stay between 0 and the largest, or 1, so that an index stays in range."""
    rng, value = np.random.default_rng(0), array.flat[0]
    if array.size == 1:
        return [array + 1] if array.dtype.kind in "iu" and value == 0 else []
    if not is_constant(array):
        if array.dtype == bool or not _counts(array):
            return _less_regular(array)
        shuffled = array[..., _shuffling(array.shape[-1])]
        still_sorted = np.maximum(array, array.min() + 1) - 1
        still_sorted[..., -1] = array[..., -1]
        return [shuffled, still_sorted]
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


def _less_regular(array: np.ndarray) -> list[np.ndarray]:
    """For rows that are padded alike, offsets in even steps, and an order that undoes itself."""
    if array.ndim == 2 and len(array) > 1 and (array == array[0]).all():
        is_padded = np.array_equal(array[0], np.arange(array.shape[1]) < array[0].sum())
        return [~_padding(array.shape)] if is_padded else []
    if array.ndim != 1 or array.size < 3 or array.dtype.kind not in "iu":
        return []
    steps, count = np.diff(array), np.arange(array.size)
    if is_constant(steps) and steps[0] > 1:
        return [array - (count % 2) * (count < array.size - 1)]
    is_an_order = np.array_equal(np.sort(array), count)
    return [_shuffling(array.size)] if is_an_order and (array[array] == count).all() else []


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
    """The same example, with an axis of size 1 made larger: of the first array, or of keys."""
    arrays = {
        path: array
        for k, (path, array) in enumerate(given.arrays.items())
        if not (k and WEIGHT_NAME.search(given.names[path]))
    }
    remedy = "If that size is always 1, let the reference assert it."
    first = next(iter(arrays.values()), np.empty(0))
    if first.ndim > 1 and len(first) == 1:
        batched = [path for path, array in arrays.items() if array.shape[:1] == (1,)]
        # A lone float may be a scale. If the reference wants it larger, it refuses the first.
        likely = [path for path in batched if arrays[path].ndim > 1 or path not in given.floats]
        for paths in dict.fromkeys([tuple(likely), tuple(batched)]):
            changes = {path: _larger(given, path, 0, BATCH) for path in paths}
            yield Variation(f"a batch of {BATCH}", remedy, [changes])
    for shape in dict.fromkeys([first.shape, *(a.shape for a in given.floats.values())]):
        paths = tuple(path for path, array in arrays.items() if array.shape == shape)
        for axis in (axis for axis in range(1, len(shape) - 1) if shape[axis] == 1 and paths):
            changes = {path: _larger(given, path, axis, 2) for path in paths}
            words = f"axis {axis} of {given.names[paths[0]]} of size 2"
            yield Variation(words, remedy, [changes], may_reshape=True)


def _larger(given: Given, path: Path, axis: int, size: int) -> np.ndarray:
    """New rows of ids are drawn from the old one. Masks, orders and offsets are repeated."""
    array, rng = given.arrays[path], np.random.default_rng(0)
    larger, values = np.repeat(array, size, axis), array.ravel()
    others = np.moveaxis(larger, axis, 0)[1:]
    if path in given.floats and path not in given.characters:
        others[...] = others * rng.uniform(
            0.5, 1, others.shape
        )  # which keeps the sign and the range
    if array.dtype.kind not in "iu" or values.max() <= 1:
        return larger
    is_ordered = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
    if is_ordered or np.array_equal(np.sort(values), np.arange(values.size)):
        return larger
    others[...] = rng.choice(values, others.shape)
    return larger
