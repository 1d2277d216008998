import einops
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import loops
import opatlas as oa


def routes_by_symbols(f, *shapes):
    """The route of a NumPy function, from running it on sets of labels instead of numbers."""

    class Labels(tuple):
        def __radd__(self, other):  # a sum starts from 0
            return self

        def __add__(self, other):
            return Labels((*self, *other))

    arrays = [np.empty(shape, object) for shape in shapes]
    for position, array in enumerate(arrays):
        for index in np.ndindex(array.shape):
            array[index] = Labels([(position, index)])
    out = f(*arrays)
    return {i: sorted(out[i]) if isinstance(out[i], Labels) else [] for i in np.ndindex(out.shape)}


FUNCTIONS = {
    "roll": (lambda x: np.roll(x.T, 1, 0)[::2], (2, 3)),
    "pad": (lambda x: np.pad(x, 1, constant_values=1), (2, 2)),
    "mask": (lambda x: np.where(np.tri(3, dtype=bool), x, -np.inf), (3, 3)),
    "nan": (lambda x: np.where([True, False], x, np.nan), (2,)),
    "sum": (lambda x: x.sum(0), (3, 2)),
    "long sum": (lambda x: x.sum(0), (300, 1)),
    "cumsum": (lambda x: np.cumsum(x), (5,)),
    "two inputs": (lambda a, b: np.concatenate([a, a[::-1] + b]), (3,), (3,)),
    "many digits": (lambda x: x[::-7], (20_000,)),
    "empty": (lambda x: x[:0], (2,)),
    "pixel shuffle": (
        lambda x: einops.rearrange(x, "(c a b) h w -> c (h a) (w b)", a=2, b=2),
        (4, 2, 3),
    ),
    "head repeat": (lambda x: einops.repeat(x, "h d -> (h g) d", g=2), (2, 3)),
}


@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16", "complex64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_routes_do_not_depend_on_the_values(name, dtype):
    f, *shapes = FUNCTIONS[name]
    expected = routes_by_symbols(f, *shapes)
    for value in (0, 0.3, np.nan):
        route = oa.route(f, *(np.full(shape, value).astype(dtype) for shape in shapes))
        assert {index: route.sources(index) for index in expected} == expected


@given(st.lists(st.integers(0, 3), max_size=3), st.lists(st.integers(0, 3), max_size=3))
def test_tile_against_the_loop(shape, repeats):
    route = oa.route(oa.tile, np.zeros(shape, bool), repeats)
    for index, source in loops.tile_pairs(shape, repeats)[1]:
        assert route.sources(index) == [(0, source)]


def test_a_million_elements_take_few_calls():
    calls = []

    def f(x):
        calls.append(1)
        return x.T

    assert oa.route(f, np.zeros((1000, 1000), "float16")).sources((3, 998)) == [(0, (998, 3))]
    assert len(calls) <= 10


def test_the_founding_operators():
    ids = [4, 9, 1, 6]
    assert oa.route(oa.eye, 2, 3).sources((1, 1)) == []
    assert oa.route(oa.ones_like, [1, 2]).sources(0) == oa.route(oa.full, [2], 1).sources(-1) == []
    assert oa.route(oa.tile, dims=[2], input=[1, 2]).sources(3)[0][1] == (1,)
    assert oa.route(oa.split_ids, ids, 3).sources((0, 1)) == [(0, (3,))]
    assert oa.route(oa.merge_ids, ids, [[9, 6], [4, 1], []]).sources(2) == [(1, (1, 1))]


def test_arguments_keep_their_kind_and_others_pass_through():
    index = np.array([1, 0])

    def f(label, x, index_, *, more):
        assert label == "a" and index_.tolist() == [1, 0] and index_.dtype == index.dtype
        assert isinstance(x, oa.Tensor) and more[0].dtype == np.float16
        return x[::-1], more[0][index_]

    route = oa.route(f, "a", oa.ones([2]), index, more=[np.ones(2, np.float16)])
    assert (route.sources((0, 0)), route.sources((1, 0))) == ([(1, (1,))], [(3, (0, 1))])


def test_a_function_that_writes_to_its_input_gets_a_copy():
    def f(x):
        x[0] = x[1]
        return x

    x = np.array([1.0, 2.0])
    assert oa.route(f, x).sources(0) == [(0, (1,))]
    assert x.tolist() == [1, 2]


def test_a_cast_on_the_way_is_still_a_move():
    route = oa.route(lambda x: x.astype("float16").astype(float)[::-1], np.linspace(0, 1, 3000))
    assert route.sources(0) == [(0, (2999,))]


@pytest.mark.parametrize("size", [2, 50])
@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16"])
@pytest.mark.parametrize(
    "f",
    [
        *[np.sort, np.square, np.abs, np.exp, np.max, np.tanh, np.reciprocal, np.floor, np.argsort],
        *[np.std, np.unique, np.sign, np.prod, np.log, np.maximum.accumulate],
        lambda x: np.maximum(x, x / 100),
        lambda x: np.abs(x.sum()),
        lambda x: np.maximum(x, 0) - 100,
        lambda x: x**3,
        lambda x: x[x > 0],
        lambda x: np.maximum(x, 0),
        lambda x: np.clip(x, -1000, 1000),
        lambda x: np.round(x, 2),
        lambda x: x[:1] * x[1:2],
        lambda x: x[:1] + np.abs(x[1:2]),
        lambda x: x > 0,
    ],
)
def test_what_is_not_linear_is_refused(f, dtype, size):
    with np.errstate(all="ignore"), pytest.raises(ValueError, match="only move elements and add"):
        oa.route(f, np.zeros(size, dtype))


def test_conjugating_is_more_than_moving():
    with pytest.raises(ValueError, match="depends on their values"):
        oa.route(np.conj, np.ones(2, complex))


def test_misbehaving_at_the_users_own_value_is_refused():
    with pytest.raises(ValueError, match="depends on their values"):
        oa.route(lambda x: np.where(x == 0.123, 0, x), np.array([0.123]))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "f must be a function", lambda: oa.route("tile", [1.0])),
        (TypeError, "out must be a tensor", lambda: oa.route(lambda x: "x", np.ones(1))),
        (TypeError, "must return an array, or write", lambda: oa.route(lambda x: None, np.ones(1))),
        (ValueError, "limit of 16,384", lambda: oa.route(np.sum, np.ones(20_000))),
        (ValueError, "limit of 33,554,432", lambda: oa.route(oa.expand, 1.0, [2**26])),
        (ValueError, "^tile: repeat_times", lambda: oa.route(oa.tile, [1.0], [-1])),
        (IndexError, r"within out \(2,\)", lambda: oa.route(np.flip, np.ones(2)).sources(2)),
        (IndexError, "within", lambda: oa.route(np.flip, np.ones(2)).sources((0, 0))),
    ],
)
def test_errors(error, message, call):
    with pytest.raises(error, match=message):
        call()
