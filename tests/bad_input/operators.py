"""A valid call of each operator, and the right answer to any call, from plain loops and NumPy."""

import functools
import inspect
import math
from fractions import Fraction

import numpy as np

import loops
import moves
import opatlas as oa
from opatlas.cases import CASES
from opatlas.core.registry import OPERATORS
from opatlas.values.nesting import leaves
from pages.examples import example_of

X = np.arange(1.0, 7.0).reshape(2, 3)


def _valid_call(name):
    """The operator's example by name, with its defaults. An alias is tried apart."""
    call = inspect.signature(OPERATORS[name].function).bind(*example_of(name))
    call.apply_defaults()
    return {key: value for key, value in call.arguments.items() if key not in ALIASES[name]}


ALIASES = {name: operator.aliases for name, operator in OPERATORS.items()}
CALLS = {name: _valid_call(name) for name in CASES}
# For each argument, one word for the values that it takes.
TAKES = {name: {key: OPERATORS[name].kinds[key].takes for key in CALLS[name]} for name in CASES}

CALLS["to_tensor"] = {"data": X, "dtype": np.dtype("int32"), "stop_gradient": True}
TAKES["to_tensor"] = {"data": "tensor", "dtype": "dtype", "stop_gradient": "flag"}
CALLS["SelectedRows"] = {"rows": np.array([1, 0]), "values": X, "height": 3}
TAKES["SelectedRows"] = {"rows": "ids", "values": "tensor", "height": "int"}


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
    if kind in ("tensor", "ids", "mask"):
        return array if array.size or kind != "ids" else array.astype(int)
    return tuple(array.ravel().tolist()) if kind == "ints" else array.item()


def _moved(equation, inputs, fill=0, combine=lambda a, b: a + b):
    if isinstance(equation, list):
        return [_moved(part, inputs) for part in equation]
    shape, source = equation
    out = np.empty(shape, object)
    for index in np.ndindex(shape):
        terms = [inputs[k].item(*i) for k, i in source(index)]
        out[index] = functools.reduce(combine, terms) if terms else fill
    return out


def _copies(name):
    """The result of an operator's index equation, on the tensors that it declares that it moves."""

    def result(*args):
        named = zip(OPERATORS[name].parameters, args)
        inputs = leaves([arg for key, arg in named if key in OPERATORS[name].moves])
        return _moved(getattr(moves, name)(*args), inputs, moves.fill_of(OPERATORS[name], args))

    return result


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


def _fold(x, image, kernel, stride, pad, dilation):
    window = (kernel * 2)[:2], (stride * 2)[:2], (pad * 4)[:4], dilation * 2
    return _copies("fold")(x, (image * 2)[:2], *window)


def _put(arr, indices, values, axis, reduce, *flags):
    equation = moves.put_along_axis(arr, indices, values, axis, reduce, *flags)
    combine = {"add": np.add, "amin": np.minimum, "amax": np.maximum}.get(reduce, np.multiply)
    return _moved(
        equation, [arr, values], combine=lambda a, b: combine(*np.array([a, b], arr.dtype))
    )


def _arange(start, end, step, dtype):
    start, end = (0, start) if end is None else (start, end)
    if dtype is not None and np.dtype(dtype).kind in "iu":
        return np.array(range(int(start), int(end), int(step)), object)
    count = max(math.ceil((end - start) / step), 0)
    return np.array([start + i * step for i in range(count)], object)


def _linspace(start, stop, num, dtype):
    start, stop = (Fraction(int(n) if np.dtype(dtype).kind in "iu" else n) for n in (start, stop))
    return np.array([start + (stop - start) * i / max(num - 1, 1) for i in range(num)], object)


def _shard_index(ids, total, shards, shard, other):
    size = (total + shards - 1) // shards
    local = [n - shard * size for n in ids.ravel().tolist()]
    return np.array([n if 0 <= n < size else other for n in local], object).reshape(ids.shape)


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
def _softmax(x, axis, dtype):
    if dtype is not None or not (abs(x) < 99).all():
        return None
    return np.exp(_wide(x)) / np.exp(_wide(x)).sum(axis, keepdims=True)


RIGHT = {
    **{name: _copies(name) for name in CALLS if hasattr(moves, name)},
    "to_tensor": lambda data, dtype, flag: data,
    "tile": loops.tile,
    "reshape": _reshape,
    "expand": _expand,
    "broadcast_to": _expand,
    "where": lambda mask, x, y: [*np.nonzero(mask)] if x is None else _copies("where")(mask, x, y),
    "fold": _fold,
    "put_along_axis": _put,
    "arange": _arange,
    "linspace": _linspace,
    "shard_index": _shard_index,
    "roll": lambda x, shifts, axes: _copies("roll")(x, shifts, axes or None),
    "pad": _pad,
    "repeat_interleave": _repeat,
    "embedding": lambda *args: _copies("embedding")(*args[:3]),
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
        for name in ("exp", "log", "sqrt", "tanh", "sin", "cos")
    },
    "abs": np.abs,
    "max": lambda x, axis, keep: x.max(axis or None, keepdims=keep),
    "min": lambda x, axis, keep: x.min(axis or None, keepdims=keep),
    "argmax": lambda x, axis, keep, dtype: x.argmax(axis, keepdims=keep),
    "maximum": np.maximum,
    "softmax": _softmax,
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
    plains = [plain(kind, args[key]) for key, kind in TAKES[name].items()]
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
