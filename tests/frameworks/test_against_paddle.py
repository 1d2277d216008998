"""Random calls in opatlas and in real Paddle. OPATLAS_CALLS=2000 makes a long run of it."""

import contextlib
import os
import re
import warnings

import numpy as np
import paddle
import pytest

import opatlas as oa
from frameworks.random_calls import FAMILIES, Draw, random_call

COUNT = int(os.environ.get("OPATLAS_CALLS", "60"))
FUNCTIONAL = {"pad", "embedding", "one_hot", "unfold", "fold", "pixel_shuffle", "pixel_unshuffle"}
DATA = {"x", "input", "arr", "index", "indices", "values", "updates", "weight", "y", "args"}

# What Paddle says to the calls that only opatlas allows. book/differences.md has each of them.
REFUSALS = {
    "repeat_interleave": "RepeatsTensor|larger than zero",
    "split": "must be int, list or tuple|other than unknown",
    "pad": "Size of paddings|isn't consistent|should >= 0|dimension must be in",
    "put_along_axis": "type of data|non-singleton dimension",
    "fold": "output_size|sliding blocks|Output_(height|width)|dimension is out of bound",
    "meshgrid": "Number of Inputs",
}


def call(api, name, named, by_position, make_tensor):
    """The results, as a list. `make_tensor` is given each array and the name of its argument."""

    def convert(key, value):
        if isinstance(value, list | tuple):
            return type(value)(convert(key, entry) for entry in value)
        return make_tensor(key, value) if isinstance(value, np.ndarray) else value

    function = getattr(api.nn.functional if api is paddle and name in FUNCTIONAL else api, name)
    given = [(key, convert(key, value)) for key, value in named.items()]
    with warnings.catch_warnings(action="ignore"):
        out = function(*dict(given[:by_position]).values(), **dict(given[by_position:]))
    return out if isinstance(out, list) else [out]


def eager(api, name, named, by_position, differentiate):
    """The dtype, shape and values of each result or, if asked, of each gradient."""
    inputs = []

    def make_tensor(key, array):
        tensor = api.to_tensor(array, stop_gradient=array.dtype.kind != "f")
        inputs.extend([tensor] * (array.dtype.kind == "f"))
        return tensor

    out = call(api, name, named, by_position, make_tensor)
    if differentiate:
        rng = np.random.default_rng(0)
        g = [np.asarray(rng.integers(1, 99, y.shape)).astype(y.numpy().dtype) for y in out]
        out = api.grad(out, inputs, [api.to_tensor(part) for part in g]) if inputs and out else []
    return [(a.dtype.name, a.shape, a.tolist()) for a in (y.numpy() for y in out)]


def declared(api, name, named, by_position, seed):
    """The shapes in a static program that is told only some sizes, and no tensor's values."""
    rng, numbers = np.random.default_rng(seed), iter(range(99))

    def make_tensor(key, array):
        hidden = rng.random(array.ndim) < 0.3 * (key in DATA)
        if name in ("gather_nd", "scatter_nd_add") and key == "index":
            hidden[-1] = False  # it decides the rank of the result
        if name in ("unbind", "unstack"):
            hidden[named["axis"]] = False
        if name == "fold":
            hidden[1:] = False  # Paddle refuses those
        if name == "squeeze":
            hidden[:] = hidden & (np.array(array.shape) > 1) & (named["axis"] is None)
        shape = [-1 if hide else n for hide, n in zip(hidden, array.shape)]
        return api.static.data(f"x{next(numbers)}", shape, array.dtype.name)

    with contextlib.ExitStack() as stack:
        if api is paddle:
            paddle.enable_static()
            stack.callback(paddle.disable_static)
        stack.enter_context(api.static.program_guard(api.static.Program()))
        return [tuple(y.shape) for y in call(api, name, named, by_position, make_tensor)]


def paddle_is_wrong(name, named, differentiate):
    """The faults in book/differences.md, and the gradient of an empty put, which can crash."""
    if name == "put_along_axis":
        arr, indices, axis = named["arr"], named["indices"], named["axis"]
        is_narrow = np.any(np.delete(np.not_equal(arr.shape, indices.shape), axis))
        is_not_broadcast = is_narrow and indices.shape[axis] > arr.shape[axis]
        is_not_broadcast &= named["broadcast"]
        is_ignored = named["reduce"] in ("amin", "amax") and not named["include_self"]
        has_fault = is_ignored or np.any(indices < 0) or not (arr.size and np.all(arr))
        return is_not_broadcast or (differentiate and has_fault)
    if name == "masked_fill":
        return differentiate and isinstance(named["value"], np.ndarray)
    if name == "index_select":
        return differentiate and np.any(named["index"] < 0)
    if name == "scatter_nd_add":
        return not named["index"].size
    if name == "scatter" and differentiate and named["overwrite"]:
        rows = named["index"].ravel() % max(len(named["x"]), 1)
        return len(set(rows)) < len(rows)
    if name == "gather" and differentiate and not named["index"].ndim:
        rank = named["x"].ndim
        return 0 < np.ravel(named["axis"] if named["axis"] is not None else 0)[0] % rank < rank - 1
    return False


@pytest.mark.parametrize("name", FAMILIES)
def test_values_and_gradients(name):
    compared = 0
    for seed in range(COUNT):
        named, by_position = random_call(name, seed)
        for differentiate in (False, True):
            ours = eager(oa, name, named, by_position, differentiate)
            if paddle_is_wrong(name, named, differentiate):
                continue
            try:
                theirs = eager(paddle, name, named, by_position, differentiate)
            except Exception as error:
                assert re.search(REFUSALS.get(name, "(?!)"), str(error)), (seed, named)
                break
            assert ours == theirs, (seed, named)
            compared += 1
    print(f"{name}: {compared} of {2 * COUNT} compared")
    assert compared > 0.8 * COUNT


@pytest.mark.parametrize("name", FAMILIES)
def test_static_shapes(name):
    """Each size that we declare is the true one, and we know whatever Paddle knows."""
    compared = 0
    for seed in range(COUNT):
        named, by_position = random_call(name, seed)
        if isinstance(named.get("axis"), np.ndarray):
            named["axis"] = named["axis"].item()
        true = [shape for _, shape, _ in eager(oa, name, named, by_position, False)]
        ours = declared(oa, name, named, by_position, seed)
        pairs = [pair for a, b in zip(ours, true, strict=True) for pair in zip(a, b, strict=True)]
        assert all(size in (-1, right) for size, right in pairs), (seed, named)
        try:
            theirs = declared(paddle, name, named, by_position, seed)
        except Exception:
            continue
        # Paddle guesses that an unknown size is not stretched, and is sometimes lucky.
        if name != "take_along_axis" and all(map(all, true)):
            for (size, right), other in zip(pairs, sum(theirs, ()), strict=True):
                assert size == right or other != right, (seed, named)
        compared += 1
    print(f"{name}: {compared} of {COUNT} compared")
    assert compared > 0.4 * COUNT


def test_basic_indexing():
    for seed in range(COUNT):
        d = Draw("index", seed)
        array = d.tensor(d.shape(1)).astype("float32")
        key = []
        for size in array.shape:
            ends = [d.one(None, d.int(-5, 5)) for _ in range(2)]
            span = slice(*ends, d.one(None, 1, 2, -1, -3))
            key.append(d.one(span, span, d.axis(size) if size else span))
        key = key[: d.int(1, len(key))] if d.one(True, False) else [..., *key[d.int(0, 1) :]]
        if d.one(True, False):
            key.insert(d.int(0, len(key)), None)
        results = []
        for api in (oa, paddle):
            y = (x := api.to_tensor(array, stop_gradient=False))[tuple(key)]
            g = api.to_tensor(np.arange(y.numpy().size, dtype="float32").reshape(y.shape))
            results.append([(t.numpy().shape, t.tolist()) for t in (y, *api.grad(y, x, g))])
        assert results[0] == results[1], (seed, array.shape, key)
