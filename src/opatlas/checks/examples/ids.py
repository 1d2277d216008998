"""Other masks, ids and labels, for those that carry no information or lack a special value."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from opatlas.calls.tree import Path
from opatlas.checks.examples.character import EVENT_NAME, MASK, MASK_NAME, is_square
from opatlas.checks.examples.given import Given
from opatlas.checks.examples.regular import SORTED_NAME, informative, padding_of, shuffling
from opatlas.checks.examples.settings import NO_NAME, SPECIAL_ID_NAME
from opatlas.checks.examples.variations import Variation
from opatlas.values.dtypes import INEXACT, INT64

IGNORED = -100  # the label that a loss leaves out
COVARIANCE_NAME = re.compile("(?i:cov|sigma|precision)|^P$")
ROTATION_NAME = re.compile("(?i)^rot")
LATER = 259  # bfloat16 counts only to 256
POSITIONS_NAME = re.compile("^(pos|position)(_ids|s)$")
OFFSETS_NAME = re.compile("(?i)offsets|ptr")
IDS_NAME = re.compile(
    "(?i)ids|idx|index|indices|token|label|target|edge|node|src|dst|action|user|item|timestep|^t$"
)
INDEX_NAME = re.compile("(?i)^(idx|index|indices|i)$")
DISTINCT_NAME = re.compile("(?i)perm|order|sort|top|unique|keep|slot|restore|shuffle|inv|pool")


def ids_and_masks_of(given: Given, defaults: Mapping[str, Any]) -> Iterator[Variation]:
    """`defaults` are the settings that were not passed. One may name a special id."""
    settings = {given.name_of(path): leaf for path, leaf in given.leaves.items()} | dict(defaults)
    special = {n: v for n, v in settings.items() if SPECIAL_ID_NAME.search(n) and type(v) is int}
    for path, array in given.arrays.items():
        if path not in given.floats and array.size:
            yield from _of_array(given, path, array)
            yield from _of_bits(given.names[path], path, array)
            yield from _of_an_identity(given.names[path], path, array)
            yield from _of_offsets(given, path, array)
            yield from _of_labels(given, path, array, special)


def _of_array(given: Given, path: Path, array: np.ndarray) -> Iterator[Variation]:
    name = given.names[path]
    readings = [{path: other.astype(array.dtype)} for other in informative(array, name)]
    remedy = f"To hold {name} fixed, make it inside the function, or give values that vary."
    words = f"other values in {name}, since yours say nothing"
    if _are_ids(given, path):  # any values will do, so each reading must agree
        yield from (Variation(words, remedy, [reading]) for reading in readings)
    elif readings:
        yield Variation(words, remedy, readings)


def _are_ids(given: Given, path: Path) -> bool:
    """As against an order, offsets or lengths."""
    name = given.names[path]
    if given.arrays[path].dtype.kind not in "iu" or DISTINCT_NAME.search(name):
        return False
    return len(given.arrays) == 1 or bool(IDS_NAME.search(name) and not SORTED_NAME.search(name))


def _names_every_class(given: Given, ids: np.ndarray) -> bool:
    """A port that counts the classes by the largest id would then agree."""
    count = int(ids.max()) + 1
    return 2 < count < ids.size and any(count in array.shape for array in given.floats.values())


def _may_repeat(given: Given, path: Path) -> bool:
    """Under a vague name, what rises may be the places of a mask, and an order is no ids."""
    name, array = given.names[path], given.arrays[path]
    if not (NO_NAME.search(name) or INDEX_NAME.search(name)):
        return _are_ids(given, path)
    is_an_order = array.max() < array.shape[-1]
    return not (is_an_order or (np.diff(array) > 0).all())


def _of_bits(name: str, path: Path, array: np.ndarray) -> Iterator[Variation]:
    """For zeros and ones whose name tells what else they may be."""
    if array.size < 2 or not MASK.fits(array):
        return
    remedy = f"If {name} is never so, let the reference assert that."
    if name == "attention_mask" and array.ndim == 2 and array.shape[1] > 1 and array.all():
        on_the_left = ~padding_of(array.shape)[:, ::-1]
        changes = {path: on_the_left.astype(array.dtype)}
        yield Variation(f"{name} padded on the left", remedy, [changes])
    if EVENT_NAME.search(name):
        events = shuffling(array.size).reshape(array.shape) % 3 == 0
        yield Variation(f"{name} at other places", remedy, [{path: events.astype(array.dtype)}])


def _of_an_identity(name: str, path: Path, array: np.ndarray) -> Iterator[Variation]:
    """Only its name tells which other matrices it stands for."""
    if array.dtype not in INEXACT or not is_square(array):
        return
    if array.shape[-1] < 2 or (array != np.eye(array.shape[-1])).any():
        return
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, array.shape)
    if COVARIANCE_NAME.search(name):
        other = array + noise @ noise.mT
    elif ROTATION_NAME.search(name):  # by Cayley's formula
        other = np.linalg.solve(array + noise - noise.mT, array - noise + noise.mT)
    else:
        return
    remedy = f"To hold {name} fixed, make it inside the function."
    yield Variation(f"{name} other than the identity", remedy, [{path: other.astype(array.dtype)}])


def _of_offsets(given: Given, path: Path, array: np.ndarray) -> Iterator[Variation]:
    name = given.names[path]
    if OFFSETS_NAME.search(name) and array.ndim == 1 and array.size > 1 and array[0] == 0:
        is_the_end = array.size == 2 and any(array[1] in a.shape for a in given.arrays.values())
        if (np.diff(array) > 0).all() and not is_the_end:
            remedy = "If no segment is ever empty, let the reference assert that."
            emptied = np.where(np.arange(array.size) == 1, 0, array)
            yield Variation(f"an empty segment in {name}", remedy, [{path: emptied}])


def directions_of(given: Given) -> Iterator[Variation]:
    """If every edge goes both ways, a port may swap its ends. So one gets another end."""
    for path, array in given.arrays.items():
        if given.names[path] != "edge_index" or array.ndim != 2 or len(array) != 2:
            continue
        edges = set(zip(*array.tolist()))
        is_undirected = edges == {(end, start) for start, end in edges}
        ends = [end for end in np.unique(array) if (array[0, 0], end) not in edges]
        ends = [end for end in ends if end != array[0, 0]]
        if is_undirected and ends:
            directed = array.copy()
            directed[1, 0] = ends[0]
            remedy = "If your graphs are all undirected, let the reference assert that."
            yield Variation("an edge that goes one way", remedy, [{path: directed}])


def later_positions_of(given: Given) -> Iterator[Variation]:
    """Only for a reference that raises an error past the end of a table."""
    for path, array in given.arrays.items():
        name = given.names[path]
        if POSITIONS_NAME.search(name) and array.dtype in (np.int32, INT64) and given.is_on_cpu:
            remedy = f"If {name} never goes that far, let the reference assert that."
            yield Variation(f"{name} moved on by {LATER}", remedy, [{path: array + LATER}])


def _of_labels(
    given: Given, path: Path, array: np.ndarray, special: Mapping[str, int]
) -> Iterator[Variation]:
    """Some ids are special: 0 is often padding, and a loss ignores -100."""
    name = given.names[path]
    if array.dtype.kind != "i" or array.size < 2 or MASK_NAME.search(name):
        return
    ids = np.where(array == IGNORED, array.max(), array)
    if ids.min() < 0:
        return
    remedy = f"If {name} is never so, let the reference assert that."
    at_the_ends = padding_of(array.shape)
    scattered = np.arange(array.size).reshape(array.shape) % 3 == 1
    if _are_ids(given, path):
        for value in {0, *special.values()} - {IGNORED}:
            is_in_range = value == 0 or (given.is_on_cpu and value <= np.iinfo(array.dtype).max)
            if is_in_range and value not in array:
                readings = [{path: np.where(at, value, array)} for at in (scattered, at_the_ends)]
                yield Variation(f"{value} in {name}", remedy, readings)
    if np.unique(array).size == array.size and _may_repeat(given, path):
        repeated = {path: np.where(scattered, np.roll(array, 1), array)}
        yield Variation(f"a repeated id in {name}", remedy, [repeated])
    if _are_ids(given, path) and _names_every_class(given, array) and "edge" not in name:
        without_the_last = {path: np.minimum(array, array.max() - 1)}
        yield Variation(f"no {array.max()} in {name}", remedy, [without_the_last])
    if given.is_on_cpu:
        chosen = at_the_ends if array.ndim > 1 and len(array) > 1 else scattered
        ignoring, invalid = ({path: np.where(chosen, n, ids)} for n in (IGNORED, -1))
        words = f"{IGNORED} in {name}, which the reference takes"
        yield Variation(words, remedy, [ignoring], invalid)


def may_leave_its_range(given: Given, variation: Variation, tables: list[np.ndarray]) -> bool:
    """An index of 1 is past the end of a table with one row, and a device may not survive that."""
    arrays = {path: given.arrays[path] for path in variation.readings[0] if path in given.arrays}
    has_zero_ids = any(a.dtype.kind in "iu" and not a.any() for a in arrays.values())
    return has_zero_ids and not given.is_on_cpu and any(1 in table.shape for table in tables)
