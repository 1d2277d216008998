"""A listed example at other sizes. A batch of one, a square and a short row each hide faults."""

import re
from collections.abc import Iterator

import numpy as np

from opatlas.calls.tree import Path
from opatlas.checks.examples.character import BOXES, MASK
from opatlas.checks.examples.given import Given
from opatlas.checks.examples.regular import counts_up
from opatlas.checks.examples.settings import PLACE_NAME
from opatlas.checks.examples.variations import Changes, Variation
from opatlas.values.messages import some_of

BATCH = 3  # in place of 1
SHORTEST = 4  # a shorter axis is likely fixed, as one of colours or coordinates is
MOST_LENGTHS = 4
LONG = 130  # past a block of 128, with a tail; or one more, to stay odd
WEIGHT_NAME = re.compile(r"(?i)^[wb]\d*$|weight|bias|scale|gamma|beta|kernel|cos|sin|freq|table")
FIXED = "If that size never changes, let the reference assert it."
Axes = dict[Path, list[int]]


def enlargements_of(given: Given) -> Iterator[Variation]:
    """The same example, with an axis of size 1 made larger: of the first array, or of keys."""
    arrays = {
        path: array
        for k, (path, array) in enumerate(given.arrays.items())
        if not (k and WEIGHT_NAME.search(given.names[path]))
    }
    first = next(iter(arrays.values()), np.empty(0))
    if first.ndim > 1 and len(first) == 1:
        batched = [path for path, array in arrays.items() if array.shape[:1] == (1,)]
        # A lone float may be a scale. If the reference wants it larger, it refuses the first.
        likely = [path for path in batched if arrays[path].ndim > 1 or path not in given.floats]
        for paths in dict.fromkeys([tuple(likely), tuple(batched)]):
            changes = {path: _larger(given, path, 0, BATCH) for path in paths}
            yield Variation(f"a batch of {BATCH}", FIXED, [changes])
    for shape in dict.fromkeys([first.shape, *(a.shape for a in given.floats.values())]):
        paths = tuple(path for path, array in arrays.items() if array.shape == shape)
        for axis in (axis for axis in range(1, len(shape) - 1) if shape[axis] == 1 and paths):
            changes = {path: _larger(given, path, axis, 2) for path in paths}
            words = f"axis {axis} of {given.names[paths[0]]} of size 2"
            yield Variation(words, FIXED, [changes], tolerated=("shape",))


def _larger(given: Given, path: Path, axis: int, size: int) -> np.ndarray:
    """New rows of ids are drawn from the old one. Masks, orders and offsets are repeated."""
    array, rng = given.arrays[path], np.random.default_rng(0)
    larger, values = np.repeat(array, size, axis), array.ravel()
    others = np.moveaxis(larger, axis, 0)[1:]
    if path in given.free:
        factors = rng.uniform(0.5, 1, others.shape)  # they keep the sign and the range
        others[...] = others * factors
    if array.dtype.kind not in "iu" or values.max() <= 1:
        return larger
    is_ordered = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
    if is_ordered or np.array_equal(np.sort(values), np.arange(values.size)):
        return larger
    others[...] = rng.choice(values, others.shape)
    return larger


def untyings_of(given: Given) -> Iterator[Variation]:
    """Arrays of one shape may not have to be so, as queries and keys, or two sets of points."""
    paths = [path for path in given.floats if path in given.free]
    shape = given.arrays[paths[0]].shape if paths else ()
    tied = [path for path in paths if given.arrays[path].shape == shape]
    for axis, length in enumerate(shape[:-1]):
        if length < 2 or len(tied) < 2:
            continue
        every = {path: [axis] for path in tied}
        for longer in (tied[:1], tied[1:]):
            names = some_of([given.names[path] for path in longer])
            yield Variation(
                f"axis {axis} twice as long in {names} alone",
                "If they always have one shape, let the reference assert that.",
                readings=[_resized(given, {path: [axis] for path in longer}, 2 * length)],
                controls=[_resized(given, every, 2 * length)],
            )


def other_lengths_of(given: Given, room: float) -> Iterator[Variation]:
    """Axes of one length change together. The example may grow `room` times."""
    shapes = {path: array.shape for path, array in given.arrays.items() if array.size}
    lengths = dict.fromkeys(n for shape in shapes.values() for n in shape if n > 1)
    batches_of_points = {shape[0] for shape in shapes.values() if shape[-1:] == (3,)} - {3}
    for length in [*lengths][:MOST_LENGTHS]:
        axes = {
            path: [axis for axis, n in enumerate(shape) if n == length]
            for path, shape in shapes.items()
            if length in shape
        }
        if any(_follows_a_rule(given, path, each) for path, each in axes.items()):
            continue
        if length >= SHORTEST:
            is_light = max(map(len, axes.values())) == 1 and length < LONG <= length * room
            yield _at_length(given, axes, length, length + 1)
            yield _at_length(given, axes, length, LONG + length % 2 if is_light else length + 2)
            yield from _no_longer_square(given, axes, length)
        if _may_be_cut(given, axes, length):
            yield _at_length(given, axes, length, 1)
            if length in batches_of_points:
                yield _at_length(given, axes, length, 3)  # a cross product may take the wrong axis


def _follows_a_rule(given: Given, path: Path, axes: list[int]) -> bool:
    """A rotary table, a permutation or the corners of a box could not be continued."""
    array, character = given.arrays[path], given.characters.get(path)
    if character is BOXES:
        return array.ndim - 1 in axes
    if character:
        return not character.code and character.words != MASK.words
    if array.dtype.kind not in "iu" or array.ndim - 1 not in axes or counts_up(array):
        return False
    return bool((np.sort(array) == np.arange(array.shape[-1])).all())


def _may_be_cut(given: Given, axes: Axes, length: int) -> bool:
    if all(given.arrays[path].ndim == 1 for path in axes):  # a fit or a filter needs its points
        return False
    if max(map(len, axes.values())) > 1:  # no image is a single pixel
        return False
    is_last = any(given.arrays[path].ndim - 1 in each for path, each in axes.items())
    for path, leaf in given.leaves.items():
        is_within = type(leaf) is int and 0 < leaf <= length
        if is_within and (PLACE_NAME.search(given.name_of(path)) or (is_last and leaf > 1)):
            return False  # a place or a window would no longer fit into the axis
    return all(_survives_a_cut(given, path, axes.get(path, [])) for path in given.arrays)


def _survives_a_cut(given: Given, path: Path, axes: list[int]) -> bool:
    array = given.arrays[path]
    loses_columns = array.ndim - 1 in axes
    if path in given.floats:  # a row of one probability, say, is always the same
        return path in given.free or not loses_columns
    if array.size and MASK.fits(array):  # each row must keep a place
        return not loses_columns or bool(array[..., 0].all())
    return bool(axes) or array.dtype.kind not in "iu"  # other integers may point into the axis


def _at_length(given: Given, axes: Axes, length: int, size: int) -> Variation:
    is_cut = size < length and length > 2  # a port for the example's size may take longer ones
    near = (length - 1, length // 2) if is_cut else (length + 1, length + 2, 2 * length)
    others = [n for n in near if n != size]
    # Features often come in pairs, and right code may split an odd number of them either way.
    path, each = next(iter(axes.items()))
    may_be_pairs = length % 2 == 0 and each == [given.arrays[path].ndim - 1]
    return Variation(
        f"a length of {size} in place of {length}",
        FIXED,
        readings=[_resized(given, axes, size)],
        controls=[_resized(given, axes, n) for n in others],
        tolerated=("values",) if may_be_pairs and size % 2 else (),
    )


def _no_longer_square(given: Given, axes: Axes, length: int) -> Iterator[Variation]:
    last = {path: each[-1:] for path, each in axes.items() if len(each) > 1}
    if last and given.free.issuperset(last):
        size = 2 * length  # whatever divides the one length divides the other
        yield Variation(
            f"{given.names[next(iter(last))]} no longer square",
            "If it always is, let the reference assert that.",
            readings=[_resized(given, last, size)],
            controls=[_resized(given, axes, size)],
        )


def _resized(given: Given, axes: Axes, size: int) -> Changes:
    changes = {}
    for path, each in axes.items():
        array = given.arrays[path]
        for axis in each:
            array = _continued(array, axis, size, is_refilled=path in given.floats)
        changes[path] = array
    return changes


def _continued(array: np.ndarray, axis: int, size: int, is_refilled: bool) -> np.ndarray:
    """Positions count on, what is sorted or padded keeps its last value, and the rest repeats."""
    length, places = array.shape[axis], np.arange(size)
    if not is_refilled and axis == array.ndim - 1 and counts_up(array):
        return (array[..., :1] + places).astype(array.dtype)
    rows = np.moveaxis(array, axis, 0)
    is_sorted = not is_refilled and ((rows[1:] >= rows[:-1]).all() or (rows[1:] <= rows[:-1]).all())
    return array.take(places.clip(max=length - 1) if is_sorted else places % length, axis)
