"""Each everyday call is run as the book prints it, and must give what opatlas gives."""

import ast
import itertools

import numpy as np
import pytest

import opatlas as oa
import probes
from opatlas.frameworks import BACKENDS
from opatlas.frameworks.spellings import TITLES
from opatlas.values.dtypes import INEXACT
from opatlas.values.nesting import each_array, leaves
from pages.everyday import EVERYDAY
from probes import x

tensor = np.array
LETTERS = x(2, 3, 4)
PLACES = tensor([[2, 0], [1, 3]])

# What the names in an operator's calls stand for. They are uneven, so that a swap would show.
VALUES = {
    "tile": [dict(x=x(2, 3), repeat_times=(3, 2))],
    "transpose": [dict(x=LETTERS, perm=(1, 2, 0))],
    "repeat_interleave": [
        dict(x=x(2, 3), repeats=2, axis=1),
        dict(x=x(3, 2), repeats=tensor([2, 1, 3]), axis=0),
    ],
    "split": [dict(x=x(2, 6), n=2, sizes=(1, 3, 2), axis=1)],
    "slice": [dict(x=x(2, 5), start=1, end=-1)],
    "x[key]": [dict(x=x(3, 9), i=2, start=1, end=7, step=3, rows=PLACES % 3, columns=PLACES.T)],
    "pad": [dict(x=x(1, 2, 3, 4), left=1, right=2, top=3, bottom=4, p=2)],
    "flip": [dict(x=LETTERS, axis=1)],
    "roll": [dict(x=LETTERS, shift=1, axis=2), dict(x=LETTERS, shift=-4, axis=1)],
    "diag": [dict(x=x(3))],
    "unfold": [dict(x=x(4, 5, 6, 9), n=4, c=5, k=3, s=2)],
    "gather": [dict(x=LETTERS, index=tensor([2, 0, 2, 1]), axis=1)],
    "gather_nd": [dict(x=LETTERS, index=tensor([[1, 2], [0, 1], [1, 2]]))],
    "take_along_axis": [dict(arr=x(2, 4), indices=PLACES, axis=1)],
    "put_along_axis": [dict(arr=x(2, 4), indices=PLACES, values=x(2, 2) + 2.5, axis=1)],
    "scatter": [dict(x=x(4, 3), index=tensor([3, 1]), updates=-x(2, 3))],
    "one_hot": [dict(x=PLACES, num_classes=5)],
    "embedding": [dict(x=tensor([[2, 0], [2, 3]]), weight=x(4, 3))],
    "split_ids": [dict(ids=tensor([7, 3, 0, 4, 7, 5]), n=3)],
    "merge_ids": [dict(ids=tensor([7, 3, 0, 4, 7, 5]), shards=[x(2, 2), -x(3, 2), 9 * x(1, 2)])],
    "broadcast_to": [dict(x=x(3, 1), shape=(2, 3, 4))],
    "chunk": [dict(x=x(2, 6), chunks=2, axis=1)],
    "index_select": [dict(x=LETTERS, index=tensor([2, 0, 2, 1]), axis=1)],
    "squeeze": [dict(x=x(1, 2, 1), axis=2)],
    "unsqueeze": [dict(x=x(2, 3), axis=-2)],
    "flatten": [dict(x=LETTERS)],
    "moveaxis": [dict(x=x(2, 3, 4, 5))],
    "meshgrid": [dict(a=x(2), b=-x(3))],
    "pixel_shuffle": [dict(x=x(4, 18, 5, 6), n=4, h=5, w=6, r=3)],
    "pixel_unshuffle": [dict(x=x(4, 2, 15, 18), n=4, c=2, h=5, w=6, r=3)],
    "diagonal": [dict(x=x(3, 3))],
    "fold": [dict(x=x(5, 18, 8), n=5, k=3, h=6, w=12)],
    "scatter_nd_add": [dict(x=x(2, 3), index=tensor([[1, 2], [0, 1], [1, 2]]), updates=9 * x(3))],
    "masked_select": [dict(x=LETTERS, mask=LETTERS % 3 > 0)],
    "arange": [dict(start=1, end=9, step=3)],
    "linspace": [dict(start=1, stop=4, num=5, dtype=np.dtype("float32"))],
    "shard_index": [dict(ids=tensor([[7], [3], [4], [11], [8]]), n=3, size=4, shard=1)],
    **{name: [dict(x=LETTERS, axis=1)] for name in ("sum", "mean", "max", "min", "argmax")},
    "maximum": [dict(x=x(2, 3), y=x(3) + 0.5)],
    "softmax": [dict(x=x(3, 2) / 4, axis=0)],
    "abs": [dict(x=x(2, 3) - 2.5)],
    **{name: [dict(x=x(2, 3) / 4)] for name in ("exp", "log", "sqrt", "tanh", "sin", "cos")},
}
# What some calls need besides. One that combines its writes is given two for one place, and one
# that does not broadcast is given a single row of indices.
SPECIAL = {
    'pad(x, [left, right], mode="reflect")': dict(x=x(2, 3)),
    "take_along_axis(arr, indices, 1, broadcast=False)": dict(indices=PLACES[:1]),
    "put_along_axis(arr, indices, values, 1, broadcast=False)": dict(
        indices=PLACES[:1], values=-x(1, 2)
    ),
    'put_along_axis(arr, indices, values, 1, "add", broadcast=False)': dict(
        indices=tensor([[2, 2], [1, 3]])
    ),
    'put_along_axis(arr, indices, values, 0, "amax")': dict(
        arr=x(4), indices=tensor([1, 1, 3]), values=tensor([9, 7, 3], "float32")
    ),
    "scatter(x, index, updates, overwrite=False)": dict(index=tensor([1, 1])),
    "scatter_nd_add(x, index[:, None], updates)": dict(index=tensor([1, 0, 1]), updates=-x(3, 3)),
}
ROUNDED = {"mean", "exp", "log", "sqrt", "softmax", "tanh", "sin", "cos"}


def as_typed(code, scope, values):
    """The code as a function of the arrays among `values`. Its last line is the result."""

    def function(*tensors):
        rest = iter(tensors)
        names = scope | {key: each_array(lambda _: next(rest), v) for key, v in values.items()}
        steps = ast.parse(code).body
        in_place = code.endswith("# in place")  # it then changes the first of the values
        result = next(iter(values)) if in_place else ast.unparse(steps.pop())
        exec(ast.unparse(steps), names)
        return eval(result, names)

    return function


def cases():
    for name, uses in EVERYDAY.items():
        for use in uses:
            tried = [values | SPECIAL.get(use.call, {}) for values in VALUES[name]]
            for library in use.lines:
                yield pytest.param(name, use, library, tried, id=f"{use.call}-{library}")


def assert_all_equal(name, found, expected):
    assert len(found) == len(expected)
    for theirs, ours in zip(found, expected):
        theirs, ours = oa.to_tensor(theirs).numpy(), ours.numpy()
        assert (theirs.shape, theirs.dtype) == (ours.shape, ours.dtype)
        np.testing.assert_allclose(theirs, ours, rtol=1e-5 * (name in ROUNDED))


def listed(out):
    return list(out) if isinstance(out, list | tuple) else [out]


@pytest.mark.parametrize(("name", "use", "library", "tried"), list(cases()))
def test_an_everyday_call(name, use, library, tried):
    backend = probes.backend(TITLES[library])
    for values in tried:
        arrays = leaves([*values.values()])
        xs = [oa.to_tensor(a, stop_gradient=a.dtype not in INEXACT) for a in arrays]
        expected = listed(as_typed(use.call, dict(vars(oa)), values)(*xs))
        native = {key: backend.dtype(v) for key, v in values.items() if isinstance(v, np.dtype)}
        theirs = as_typed(use.lines[library], backend.scope, values | native)
        found = backend.run(theirs, [array.copy() for array in arrays], None)
        assert_all_equal(name, listed(found), expected)

        if BACKENDS[library].has_gradients and not expected[0].stop_gradient:
            g = [x(*y.shape) * (n + 1) for n, y in enumerate(expected)]
            floats = [tensor for tensor in xs if not tensor.stop_gradient]
            gradients = oa.grad(expected, floats, [*map(oa.to_tensor, g)])
            assert_all_equal(name, backend.run(theirs, arrays, g), gradients)


def thinner(values):
    """The same values with an axis cut to size 1, in one array or in two. Frameworks differ most
    in what they broadcast."""
    arrays = [key for key, value in values.items() if isinstance(value, np.ndarray)]
    for keys in [*itertools.combinations(arrays, 1), *itertools.combinations(arrays, 2)]:
        for axis in range(min(values[key].ndim for key in keys)):
            if any(values[key].shape[axis] > 1 for key in keys):
                yield values | {key: values[key].take([0], axis) for key in keys}


# The table says which shapes these lines are for, and a thinner array has another.
STATED_SHAPES = {"unfold(x, k, s)", "gather_nd(x, index)", "masked_select(x, mask)"}


@pytest.mark.parametrize("library", TITLES)
def test_on_other_shapes_a_line_agrees_or_one_of_the_two_refuses(library):
    backend, compared = probes.backend(TITLES[library]), 0
    calls = [(name, use) for name in EVERYDAY for use in EVERYDAY[name]]
    for name, use in calls:
        if use.call in STATED_SHAPES:
            continue
        for values in thinner(VALUES[name][0] | SPECIAL.get(use.call, {})):
            arrays = leaves([*values.values()])
            try:
                ours = as_typed(use.call, dict(vars(oa)), values)(*map(oa.to_tensor, arrays))
                theirs = as_typed(use.lines[library], backend.scope, values)
                found = backend.run(theirs, [array.copy() for array in arrays], None)
            except Exception:
                continue
            assert_all_equal(name, listed(found), listed(ours))
            compared += 1
    assert compared > 100
