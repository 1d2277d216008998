"""The fast paths. Nothing here changes an answer, apart from the last bits of a sum.

Most work round two facts: NumPy pays a fixed price for each row that it walks, and memory is far
slower than the processor's cache.
"""

import numpy as np

from opatlas.values import dtypes
from opatlas.values.places import broadcast_into, shard_of, sort_by_shard, take
from opatlas.values.sums import add_pairs, rounded_sum, stable_sort, sum_middle, sum_rows_into

BLOCK_BYTES = 2**19  # this much at a time stays in the processor's cache
LONG_ROW = 256  # elements; from here on, the price of a row does not matter
IN_TURN = 16  # terms; NumPy's own pairwise sum also starts with running totals this long
NUMPY_BUFFER = 8192  # elements; NumPy before 2.3 adds pairwise only within stretches this long
IDS_AT_A_TIME = 2**16


def blocks(count: int, item_bytes: int) -> list[slice]:
    """Cut `count` items into stretches that fit the cache."""
    step = max(1, BLOCK_BYTES // item_bytes)
    return [slice(start, start + step) for start in range(0, count, step)]


# ndarray.take would copy the whole of a broadcast x, and count its way through an empty one.
@take.shortcut(when=lambda x, places, axis: x.size and x.flags.c_contiguous)
def take_contiguous(x: np.ndarray, places: np.ndarray, axis: int) -> np.ndarray:
    return x.take(places, axis)


@broadcast_into.shortcut(when=lambda out, x: out.size >= 4096 and _row_bytes(out) < 128)
def broadcast_short_rows(out: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Halve the work until it fits the cache, and there make the rows long or write columns."""
    if out.nbytes > BLOCK_BYTES and len(out) > 1:
        half = (len(out) + 1) // 2
        broadcast_into(out[:half], x[:half])
        if len(x) == 1:
            out[half:] = out[: len(out) - half]
        else:
            broadcast_into(out[half:], x[half:])
    elif len(out) == 1:
        broadcast_into(out[0], x[0])
    elif out[0].size <= 8:
        x = np.broadcast_to(x, out.shape)
        for column in np.ndindex(out.shape[1:]):
            out[:, *column] = x[:, *column]
    else:
        for axis in reversed(range(x.ndim)):
            x = x if x.shape[axis] > 1 else x.repeat(out.shape[axis], axis)
        out[...] = x
    return out


def _row_bytes(array: np.ndarray) -> int:
    return array.shape[-1] * array.itemsize


@sum_middle.shortcut(when=lambda terms, dtype: terms.shape[2] == 1 and terms.shape[1] > IN_TURN)
def sum_last_axis(terms: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Along the last axis, NumPy's own sum is pairwise."""
    terms = np.ascontiguousarray(dtypes.cast(terms, dtype))
    if (count := terms.shape[1]) <= NUMPY_BUFFER:
        return terms.sum(axis=1, dtype=dtype)
    spare = count % NUMPY_BUFFER
    stretches = terms[:, spare:].reshape(len(terms), -1, NUMPY_BUFFER).sum(2, dtype)
    totals = np.concatenate([stretches, terms[:, :spare].sum(1, dtype)], axis=1)
    return sum_middle(totals[..., None], dtype)


def _has_many_small_sums(terms: np.ndarray, dtype: np.dtype) -> bool:
    before, count, after = terms.shape
    return before > 1024 and after < 8 and 2 < count < 64 // after


@sum_middle.shortcut(when=_has_many_small_sums)
def sum_down_columns(terms: np.ndarray, dtype: np.dtype) -> np.ndarray:
    parts = blocks(len(terms), terms[0].nbytes)
    return np.concatenate([add_pairs(terms[part], dtype, "F") for part in parts])


@sum_middle.shortcut(when=lambda terms, _: 3 < terms.shape[1] < 8 and terms.shape[2] >= LONG_ROW)
def sum_few_rows_in_turn(terms: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return terms.sum(axis=1, dtype=dtype)


@sum_middle.shortcut(when=lambda terms, dtype: terms.shape[1] >= 2 * IN_TURN)
def sum_short_runs_first(terms: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Start as NumPy's own pairwise sum does, with 8 or more short running totals."""
    before, count, after = terms.shape
    totals = max(8, -(-count // IN_TURN))
    run, spare = divmod(count, totals)
    # A long row is added to its neighbours while in cache; short ones go side by side.
    split, axis = ((totals, run), 2) if after >= LONG_ROW else ((run, totals), 1)
    sums = terms[:, spare:].reshape(before, *split, after).sum(axis, dtype)
    sums[:, :spare] += terms[:, :spare]
    return add_pairs(sums, dtype)


def _has_narrow_short_rows(sums: np.ndarray, terms: np.ndarray, rows: np.ndarray) -> bool:
    is_narrow = sums.dtype in dtypes.FLOATS and sums.dtype != dtypes.FLOAT64
    return is_narrow and terms.shape[1] <= 4 and len(sums) <= 8 * len(rows)


@sum_rows_into.shortcut(when=_has_narrow_short_rows)
def sum_rows_in_float64(sums: np.ndarray, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Running totals, but in float64, where they lose less than pairs would in float32."""
    for column, total in zip(terms.T, sums.T):
        wide = np.zeros(len(sums) + 1)  # the spare place at the end takes the rows of -1
        for part in blocks(len(rows), 16):
            np.add.at(wide, rows[part], column[part].astype(np.float64))
        total[:] = dtypes.cast(wide[:-1], sums.dtype)
    return sums


@sum_rows_into.shortcut(when=lambda sums, terms, rows: True)
def sum_rows_by_count(sums: np.ndarray, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows that have equally many terms make a rectangle, which is added up all at once."""
    terms, row = np.ascontiguousarray(terms), np.dtype(f"V{sums[0].nbytes}")
    order, starts, counts = _sort_into_runs(rows)
    by_count, firsts, _ = _sort_into_runs(counts)
    for alike in np.split(by_count, firsts)[1:]:
        steps = np.arange(counts[alike[0]])[:, None]
        for part in blocks(len(alike), len(steps) * row.itemsize):
            places = order[starts[alike[part]] + steps]
            total = rounded_sum(terms.take(places, axis=0), (0,))
            sums.view(row).put(rows[places[0]], total.view(row))
    return sums


def _sort_into_runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stable order of `keys`, and the start and length there of each key's run, bar -1's."""
    order, keys = stable_sort(keys)
    edges = np.flatnonzero(np.concatenate([keys[:1] >= 0, keys[1:] != keys[:-1], [True]]))
    return order, edges[:-1], edges[1:] - edges[:-1]


@stable_sort.shortcut(when=lambda keys: int(keys.max(initial=0)) << len(keys).bit_length() < 2**62)
def sort_packed(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With its place in the low bits, a key can take NumPy's fastest sort, which is not stable."""
    bits = len(keys).bit_length()
    packed = keys.astype(np.int64, copy=False) << bits | np.arange(len(keys))
    packed.sort()
    return packed & (1 << bits) - 1, packed >> bits


@shard_of.shortcut(when=lambda ids, num_shards: ids.size > 4096)
def shard_by_division(ids: np.ndarray, num_shards: int) -> np.ndarray:
    """NumPy has a fast //, but no fast %."""
    wide = ids.astype(np.uint64)
    wide -= wide // num_shards * num_shards
    return wide.astype(np.min_scalar_type(num_shards - 1))


@sort_by_shard.shortcut(when=lambda values, ids, num_shards: len(ids) > IDS_AT_A_TIME)
def sort_by_shard_in_blocks(
    values: np.ndarray, ids: np.ndarray, num_shards: int
) -> tuple[np.ndarray, np.ndarray]:
    step = max(IDS_AT_A_TIME, 16 * num_shards)
    parts = [slice(start, start + step) for start in range(0, len(ids), step)]
    shards = [shard_of(ids[part], num_shards) for part in parts]
    counts = np.array([np.bincount(shard, minlength=num_shards) for shard in shards])
    ends = counts.T.cumsum().reshape(num_shards, -1).T  # of each block's share of each shard
    out = np.empty_like(values)
    for part, shard, count, end in zip(parts, shards, counts, ends):
        places = np.arange(len(shard)) + (end - count.cumsum()).repeat(count)
        out[places] = values[part].take(np.argsort(shard, kind="stable"))
    return out, ends[-1]
