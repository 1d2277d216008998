"""A valid call of each operator, and the right answer to any call, from plain loops and NumPy."""

import math

import numpy as np

import loops
import moves
import opatlas as oa

X = np.arange(1.0, 7.0).reshape(2, 3)
IDS, COLUMN, DTYPE = np.array([1, 0]), np.array([[1], [0]]), np.dtype("int32")

# The type of each value says what kind of argument it is: see `kind_of`.
CALLS = {
    "to_tensor": {"data": X, "dtype": DTYPE, "stop_gradient": True},
    "tile": {"x": X, "repeat_times": (2, 1)},
    "reshape": {"x": X, "shape": (-1,)},
    "expand": {"x": X[:1], "shape": (2, -1)},
    "transpose": {"x": X, "perm": (1, 0)},
    "flip": {"x": X, "axis": (0,)},
    "roll": {"x": X, "shifts": (1,), "axis": (0,)},
    "slice": {"input": X, "axes": (1,), "starts": (1,), "ends": (3,)},
    "pad": {"x": X, "pad": (1, 2), "mode": "constant", "value": 7.0, "pad_from_left_axis": True},
    "repeat_interleave": {"x": X, "repeats": IDS[:1] + 1, "axis": 0},
    "concat": {"x": [X, -X], "axis": 0},
    "stack": {"x": [X, -X], "axis": 0},
    "split": {"x": X, "num_or_sections": (1, -1), "axis": 0},
    "gather": {"x": X, "index": IDS, "axis": 0},
    "gather_nd": {"x": X, "index": COLUMN},
    "scatter": {"x": X, "index": IDS, "updates": -X, "overwrite": False},
    "take_along_axis": {"arr": X, "indices": COLUMN, "axis": 1, "broadcast": True},
    "put_along_axis": {
        "arr": X,
        "indices": COLUMN,
        "values": -X[:1, :1],
        "axis": 1,
        "reduce": "add",
    },
    "embedding": {"x": IDS, "weight": X, "padding_idx": 0, "sparse": False},
    "one_hot": {"x": IDS, "num_classes": 3},
    "tril": {"x": X, "diagonal": 0},
    "triu": {"x": X, "diagonal": 0},
    "diag": {"x": X[0], "offset": 1, "padding_value": 7.0},
    "unfold": {
        "x": X[None, None],
        "kernel_sizes": (2, 2),
        "strides": (1, 1),
        "paddings": (0, 1),
        "dilations": (1, 1),
    },
    "eye": {"num_rows": 2, "num_columns": 3, "dtype": DTYPE},
    "full": {"shape": (2,), "fill_value": 7.0, "dtype": DTYPE},
    "full_like": {"x": X, "fill_value": 7.0, "dtype": DTYPE},
    **{name: {"shape": (2,), "dtype": DTYPE} for name in ("ones", "zeros")},
    **{name: {"x": X, "dtype": DTYPE} for name in ("ones_like", "zeros_like")},
    "split_ids": {"ids": IDS, "num_shards": 2},
    "merge_ids": {"ids": IDS, "shards": [X[:1], X[1:]]},
    "sum": {"x": X, "axis": (0,), "dtype": np.dtype("complex128"), "keepdim": False},
    "mean": {"x": X, "axis": (0,), "keepdim": False},
    **{name: {"x": X} for name in ("exp", "log", "tanh", "sin", "cos")},
    "SelectedRows": {"rows": IDS, "values": X, "height": 3},
}
ALIASES = {"tile": {"input": "x", "dims": "repeat_times"}}


def kind_of(valid):
    if isinstance(valid, np.ndarray):
        return "ids" if valid.dtype.kind == "i" else "tensor"
    kinds = {list: "parts", tuple: "ints", int: "int", float: "number", bool: "flag", str: "word"}
    return kinds.get(type(valid), "dtype")


def _as_a_float_would(number):
    return number if abs(number) < 10**308 else np.inf if number > 0 else -np.inf


def plain(kind, value):
    """An argument that was accepted, in the one form that the loops take."""
    if value is None or kind in ("flag", "word", "dtype"):
        return value
    if kind == "parts":
        return [plain("tensor", part) for part in value]
    if kind == "ints" and isinstance(value, list | tuple | range):
        return tuple(np.ravel(entry).tolist()[0] for entry in value)
    if isinstance(value, range) and value and abs(value[-1]) >= 2**63:
        return np.array(value, np.uint64)
    if (array := np.array(value)).dtype == object:
        array = np.array(np.frompyfunc(_as_a_float_would, 1, 1)(array), object)
    if kind in ("tensor", "ids"):
        return array if array.size or kind == "tensor" else array.astype(int)
    return tuple(array.ravel().tolist()) if kind == "ints" else array.item()


def _moved(equation, inputs, fill=0):
    if isinstance(equation, list):
        return [_moved(part, inputs) for part in equation]
    shape, source = equation
    out = np.empty(shape, object)
    for index in np.ndindex(shape):
        terms = [inputs[k].item(*i) for k, i in source(index)]
        out[index] = sum(terms[1:], terms[0]) if terms else fill
    return out


def _copies(name):
    return lambda x, *rest: _moved(getattr(moves, name)(x, *rest), x if type(x) is list else [x])


def _reshape(x, shape):
    kept = [x.shape[axis] if n == 0 and x.size else n for axis, n in enumerate(shape)]
    return x.reshape(kept) if x.size or -1 not in shape else None


def _expand(x, shape):
    kept = [x.shape[axis - len(shape)] if n == -1 else n for axis, n in enumerate(shape)]
    return _copies("expand")(x, kept)


def _pad(x, pad, mode, value, from_left):
    pad = pad if from_left or len(pad) < 2 * x.ndim else np.reshape(pad, (-1, 2))[::-1].ravel()
    return _moved(moves.pad(x, [int(n) for n in pad], mode, value), [x], value)


def _repeat(x, repeats, axis):
    counts = repeats.item() if repeats.size == 1 else repeats.tolist()
    return _copies("repeat_interleave")(x, counts, axis)


def _unfold(x, kernel, stride, pad, dilation):
    return _copies("unfold")(x, (kernel * 2)[:2], (stride * 2)[:2], (pad * 4)[:4], dilation * 2)


def _one_hot(x, classes):
    return x[..., None] == np.arange(int(x.max()) + 1 if classes == -1 else classes)


def _split_ids(ids, count):
    shards = loops.split_ids(ids.ravel().tolist(), count)
    return [np.array(shard, object).reshape(len(shard), *ids.shape[1:]) for shard in shards]


def _merge_ids(ids, shards):
    rows = [iter(shard) for shard in shards]
    return [next(rows[n % 2**64 % len(shards)]) for n in ids.ravel().tolist()] if ids.size else None


def _dense(rows, values, height):
    out = np.zeros((height, *values.shape[1:]), values.dtype)
    for row, value in zip(rows.ravel(), values):
        out[row] += value
    return out


def _wide(x):
    return x.astype(complex if x.dtype.kind == "c" else float)


# Each gives the right values in any dtype, or None where it has no opinion.
RIGHT = {
    **{name: _copies(name) for name in CALLS if hasattr(moves, name)},
    "to_tensor": lambda data, dtype, flag: data,
    "tile": loops.tile,
    "reshape": _reshape,
    "expand": _expand,
    "roll": lambda x, shifts, axes: _copies("roll")(x, shifts, axes or None),
    "pad": _pad,
    "repeat_interleave": _repeat,
    "scatter": lambda *args: _moved(moves.scatter(*args), [args[0], args[2]]),
    "put_along_axis": lambda *args: _moved(moves.put_along_axis(*args), [args[0], args[2]]),
    "embedding": lambda *args: _moved(moves.embedding(*args[:3]), [args[1]]),
    "diag": lambda x, k, fill: _moved(moves.diag(x, k, fill), [x], fill),
    "unfold": _unfold,
    "one_hot": _one_hot,
    "eye": lambda rows, columns, dtype: loops.eye(rows, rows if columns is None else columns, int),
    "full": lambda shape, fill, dtype: loops.full(shape, fill, object),
    "full_like": lambda x, fill, dtype: loops.full(x.shape, fill, object),
    "ones": lambda shape, dtype: np.ones(shape),
    "zeros": lambda shape, dtype: np.zeros(shape),
    "ones_like": lambda x, dtype: np.ones(x.shape),
    "zeros_like": lambda x, dtype: np.zeros(x.shape),
    "split_ids": _split_ids,
    "merge_ids": _merge_ids,
    "sum": lambda x, axis, dtype, keep: _wide(x).sum(axis or None, keepdims=keep),
    "mean": lambda x, axis, keep: _wide(x).mean(axis or None, keepdims=keep) if x.size else None,
    **{
        name: lambda x, name=name: getattr(np, name)(_wide(x)) if (abs(x) < 99).all() else None
        for name in ("exp", "log", "tanh", "sin", "cos")
    },
    "SelectedRows": _dense,
}


def _cost(value):
    """Roughly how long a loop over it is. Only the first entry of a list is looked into."""
    if isinstance(value, list | tuple):
        return max(len(value), _cost(value[0]) if value else 0)
    return max([math.prod(shape := getattr(value, "shape", ())) // 10, *shape])


def _is_single(value):
    return not isinstance(value, list | tuple | range) and np.ndim(value) == 0


def assert_right(name, args, result):
    """Compare with the loops, unless the call is too long for them. Says whether it did."""
    if max(map(_cost, [result, *args.values()])) > 100:
        return False
    plains = [plain(kind_of(valid), args[key]) for key, valid in CALLS[name].items()]
    if name == "split" and _is_single(args["num_or_sections"]):
        plains[1] = plains[1][0]
    if name == "split_ids" and isinstance(args["ids"], oa.SelectedRows):
        plains[0], result = args["ids"].rows.numpy(), [shard.rows for shard in result]
    with np.errstate(all="ignore"):
        if (expected := RIGHT[name](*plains)) is None:
            return False
        pairs = zip(result, expected, strict=True) if type(result) is list else [(result, expected)]
        for got, wanted in pairs:
            _assert_close(np.asarray(got), np.asarray(wanted))
    return True


def _assert_close(got, wanted):
    assert got.shape == wanted.shape, f"shape {got.shape}, not {wanted.shape}"
    for a, b in zip(got.ravel().tolist(), wanted.ravel().tolist()):
        if got.dtype.kind in "biu":
            is_same = a == type(a)(b if got.dtype == bool else b.real)
        else:
            b = np.array(complex(b) if got.dtype.kind == "c" else float(b.real)).astype(got.dtype)
            is_same = np.isclose(a, b.item(), rtol=1e-5, equal_nan=True)
        assert is_same, f"{a} in place of {b}"
