"""Routes with signs, weights and constants, and the arguments that real code passes."""

import collections
import dataclasses
import types

import numpy as np
import pytest

import opatlas as oa
from scenes import texts

MIX = np.array([[0.7, 0.3, 0.0], [0.0, -1.25, 2.0]])
CAUSAL = np.triu(np.ones((3, 3)), 1)


def rotate_half(x):
    return np.concatenate([-x[2:], x[:2]])


def like(x, values):
    return np.asarray(values).astype(x.dtype)


# Each is (f, the shape of x, the matrix of weights), and the matrix is written out by hand.
LINEAR = {
    "rotate half": (rotate_half, (4,), [[0, 0, -1, 0], [0, 0, 0, -1], [1, 0, 0, 0], [0, 1, 0, 0]]),
    "twice": (lambda x: x + x, (2,), [[2, 0], [0, 2]]),
    "a hundredth more": (lambda x: x * like(x, 1.01), (1,), [[1.01]]),
    "shift": (lambda x: x + like(x, 0.1), (2,), np.eye(2)),
    "difference": (np.diff, (3,), [[-1, 1, 0], [0, -1, 1]]),
    "pool": (lambda x: x.reshape(2, 3).mean(1), (6,), np.kron(np.eye(2), [1 / 3] * 3)),
    "centre": (lambda x: x - x.mean(), (3,), np.eye(3) - 1 / 3),
    "mix rows": (lambda x: like(x, like(x, MIX) @ x), (3, 2), np.kron(MIX, np.eye(2))),
    "blur": (lambda x: (x[:-2] + x[2:]) / 4 + x[1:-1] / 2, (4,), [[1, 2, 1, 0], [0, 1, 2, 1]]),
    "mask": (lambda x: x + like(x, CAUSAL * -1e4), (3, 3), np.eye(9)),
    "mask of the least float": (
        lambda x: x + like(x, CAUSAL * float(oa.values.dtypes.float_limits(x.dtype).min)),
        (3, 3),
        np.eye(9),
    ),
    "mask of -inf": (lambda x: x + like(x, [0, -np.inf]), (2,), [[1, 0], [0, 0]]),
}
LINEAR["blur"] = (*LINEAR["blur"][:2], np.divide(LINEAR["blur"][2], 4))


def matrix_of(route):
    [x], [out] = route.inputs, route.outputs
    matrix = np.zeros((out.values.size, x.values.size), complex)
    for row, index in enumerate(np.ndindex(out.values.shape)):
        for (_, source), weight in zip(route.sources(index), route.weights(index), strict=True):
            matrix[row, np.ravel_multi_index(source, x.values.shape)] = weight
    return matrix


@pytest.mark.parametrize(
    ("dtype", "close"),
    [("float64", 1e-14), ("float32", 1e-6), ("float16", 2e-3), ("bfloat16", 2e-2)],
)
@pytest.mark.parametrize("name", LINEAR)
def test_the_weights_are_the_matrix(name, dtype, close):
    f, shape, expected = LINEAR[name]
    got = matrix_of(oa.route(f, np.zeros(shape, dtype)))
    np.testing.assert_allclose(got, expected, rtol=close, atol=0)


def test_complex_weights_go_back_conjugated():
    np.testing.assert_allclose(
        matrix_of(oa.route(np.fft.fft, np.zeros(3, complex))),
        np.exp(-2j * np.pi / 3 * np.outer(range(3), range(3))),
    )
    turned = oa.show_grad(lambda x: x * (1 + 2j), np.zeros(1, complex))
    assert turned.example.startswith("x.grad[0] = (1-2j)·g[0]")


def test_a_shift_made_by_the_fft_is_a_shift():
    def shift(x):
        return np.fft.ifft(np.fft.fft(x) * np.exp(-2j * np.pi * np.arange(6) / 6)).real

    assert matrix_of(oa.route(shift, np.zeros(6))).tolist() == np.roll(np.eye(6), 1, 0).tolist()


def test_a_large_scaled_and_masked_copy_needs_no_call_for_each_element():
    mask = np.triu(np.full((300, 300), -1e9, "float32"), 1)
    route = oa.route(lambda s: s.T / 8 + mask, np.zeros((300, 300), "float32"))
    assert (route.sources((1, 7)), route.weights((1, 7))) == ([(0, (7, 1))], [0.125])


def test_a_cell_shows_its_weight_and_the_caption_spells_the_sum():
    assert texts(oa.show(rotate_half, np.zeros(4)))[4:] == ["-c", "-d", "a", "b"]
    mixed = oa.show(lambda x: np.append(MIX @ x, [x.mean(), x[0] - 1e4]), np.zeros(3))
    assert texts(mixed)[3:] == ["0.7a+0.3b", "-1.25b+2c", "0.3333(a+b+c)", "a-10000"]
    assert {"out[1] = -1.25·x[1] + 2·x[2]", "out[3] = x[0] - 10000"} < {*mixed.captions.values()}


def test_the_backward_picture_carries_the_same_weights():
    picture = oa.show_grad(lambda x: MIX @ x, np.zeros(3))
    assert [float(text) for text in texts(picture)[:3]] == pytest.approx(MIX.T @ [1, 2])
    assert picture.example == "x.grad[1] = 0.3·1 - 1.25·2 = -2.2"
    assert texts(oa.show_grad(rotate_half, np.zeros(4)))[:4] == ["3", "4", "-1", "-2"]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64", "bool"])
def test_integers_are_followed_when_there_is_nothing_else(dtype):
    def f(image):
        assert image.dtype == dtype
        return image.transpose(2, 0, 1)[::-1]

    assert oa.route(f, np.zeros((9, 10, 3), dtype)).sources((0, 8, 7)) == [(0, (8, 7, 2))]


def test_integer_arithmetic_and_indices():
    assert texts(oa.show(lambda image: 255 - image, np.uint8([7])))[1:] == ["-a+255"]
    assert oa.route(np.cumsum, np.arange(3)).sources(1) == [(0, (0,)), (0, (1,))]
    assert oa.route(np.take, np.arange(5), np.array([4, 0])).sources(0) == [(0, (4,))]
    assert oa.route(np.append, np.arange(2), np.arange(2)).sources(3) == [(1, (1,))]


def test_a_list_is_followed_unless_it_is_a_shape():
    assert texts(oa.show_grad(np.tile, [1, 2, 3], 2))[:3] == ["5", "7", "9"]
    assert oa.route(np.zeros, [2, 3]).sources((1, 1)) == []


def test_dicts_go_in_and_come_out():
    def f(batch, cut):
        assert type(batch) is collections.OrderedDict
        return {"tail": batch["kv"][1][cut:], "none": None}

    route = oa.route(f, collections.OrderedDict(name="a", kv=[np.zeros(2), np.zeros(3)]), 1)
    assert route.sources(("tail", 0)) == [(0, ("kv", 1, 1))]
    assert repr(route).startswith("<Route from batch['kv'][0] (2,)")


def write(cache, new, at):
    cache[at] = new


def write_and_read(cache, new, at):
    cache[at] = new
    return cache[: at + 1]


def test_an_argument_that_is_written_to_is_a_result():
    cache, new = np.zeros((3, 2)), np.zeros(2)
    route = oa.route(write, cache, new, 1)
    assert [route.sources((k, 1)) for k in (0, 1)] == [[(0, (0, 1))], [(1, (1,))]]
    assert "g of new cache" in oa.show_grad(write, cache, new, 1).still()
    both = oa.route(write_and_read, cache, new, 1)
    assert both.sources((1, 0)) == both.sources(("cache", 1, 0)) == [(1, (0,))]


@pytest.mark.parametrize(
    ("reason", "f", "args"),
    [
        ("as in a sort", np.sort, [np.zeros(5)]),
        ("as in a sort", np.sort, [np.zeros(50_000)]),
        ("as in a sort", np.sort, [[3, 1, 2]]),
        (r"out\[\d+\] is not linear", np.tanh, [np.zeros(50_000)]),
        ("out is not linear", lambda x: abs(x.sum()), [np.zeros(128, "bfloat16")]),
        ("out is not linear", lambda x: x.sum().clip(-99, 99), [np.zeros(4000, "bfloat16")]),
        ("is not linear", lambda x: x // 2, [np.arange(4)]),
        ("is not linear", lambda a, b: a * b, [np.arange(4), np.arange(4)]),
        ("is not linear", lambda a, b: np.sin(a) * b, [np.zeros(4), np.zeros(4)]),
        ("multiplies its arguments together", np.convolve, [np.zeros(5), np.ones(2)]),
        ("shape of its result depends", lambda x: x[x > 0], [np.zeros(5)]),
        ("raises IndexError", lambda ids: np.eye(3)[ids], [np.arange(3)]),
        ("another result each time", np.random.default_rng(0).permutation, [np.zeros(9)]),
    ],
)
def test_a_refusal_gives_the_true_reason(reason, f, args):
    with pytest.raises(ValueError, match=reason):
        oa.route(f, *args)


def itself(x):
    return x


def verdict(first, second, *args):
    return oa.show_difference({"a": first, "b": second}, *args).notes[0]


@pytest.mark.parametrize(
    ("start", "first", "second", "args"),
    [
        ("4 of 6 ", np.tile, np.repeat, [[0, 0, 0], 2]),
        ("0 of 6 elements differ. a ran on opatlas, b", oa.tile, np.tile, [[1, 2, 3], [2]]),
        ("2 of 3 ", lambda d: d["x"], lambda d: d["x"][::-1], [{"x": np.zeros(3)}]),
        ("2 of 3 ", itself, np.nan_to_num, [np.array([1, np.nan, np.inf])]),
        ("1 of 2 ", itself, lambda x: x.astype("f2").astype("f8"), [np.array([2049.0, 1])]),
        ("1 of 1 ", itself, lambda x: x.astype(float), [np.array([2**53 + 1])]),
        ("2 of 4 ", rotate_half, lambda x: np.roll(x, 2), [np.zeros(4)]),
        ("2 of 2 ", lambda x: x / 3, lambda x: x * 0.33, [np.zeros(2)]),
        ("2 of 2 ", lambda x: x - 1e4, lambda x: x - 1e9, [np.zeros(2)]),
        ("0 of 2 elements differ. The dtypes", itself, np.float32, [np.zeros(2)]),
        (
            "0 of 1 elements differ, apart from the rounding of 1",
            lambda x: x / 10,
            lambda x: x * 0.1,
            [np.array([3.0])],
        ),
        ("2 of 4 ", lambda x: (x, x), lambda x: [x, x[::-1]], [np.zeros(2)]),
        ("2 of 4 ", lambda x: {"k": x, "v": x}, lambda x: {"v": -x, "k": x}, [np.zeros(2)]),
        ("The results are nested differently", itself, lambda x: (x, x), [np.zeros(2)]),
        (
            "0 of 2 ",
            write,
            lambda c, new, at: np.append(c[:at], new),
            [np.zeros(2), np.zeros(()), 1],
        ),
        (
            "0 of 1 elements differ. Only a writes to cache",
            write_and_read,
            lambda c, new, at: new[None],
            [np.zeros(2), np.zeros(()), 0],
        ),
    ],
)
def test_a_comparison_never_hides_a_difference(start, first, second, args):
    assert verdict(first, second, *args).startswith(start)


def test_arrays_that_cannot_be_followed_are_named():
    box = types.SimpleNamespace(x=np.zeros(3))
    said = verdict(lambda box: box.x, lambda box: box.x[::-1], box)
    assert said.endswith("The arrays inside box are not followed, and count as constants.")


def test_the_fields_of_a_dataclass_are_followed():
    box = dataclasses.make_dataclass("Box", ["x"])(np.zeros(3))
    route = oa.route(lambda box: box.x[::-1], box)
    assert (route.inputs[0].name, route.sources(0)) == ("box.x", [(0, ("x", 2))])


def test_weights_that_would_not_fit_a_cell_are_rounded_and_say_so():
    turned = oa.show(lambda x: np.cos(1) * x[0] - np.sin(1) * x[1], np.zeros(2))
    assert texts(turned)[2] == "≈0.54a-0.84b"
