"""x[key] against NumPy, on seeded keys that mix arrays, masks, integers, slices, None and ..."""

import numpy as np
import pytest

import opatlas as oa
from loops import assert_same, cotangent


def random_key(rng, shape):
    """About one in five is invalid."""

    def one(*choices):
        return choices[rng.integers(len(choices))]

    key, axis, common = [], 0, one((2,), (2,), (3, 2), (1,), (0,))
    while axis < len(shape) and rng.random() < 0.9:
        n, rank = shape[axis], int(rng.integers(1, 3))
        places = rng.integers(-n, n + one(*[not n] * 19, 1), one(common, common, common[-1:], ()))
        mask = np.zeros(shape[axis : axis + rank], bool)
        mask.flat[rng.permutation(mask.size)[: one(common[-1], common[-1], 1)]] = True
        ends = [one(None, int(rng.integers(-4, 5))) for _ in range(2)]
        span = slice(*ends, one(None, 2, -1))
        part = one(places, places.astype("int8"), mask, span, span, None, one(0, -1, True, ...))
        if part is ... and not any(earlier is ... for earlier in key):
            axis += int(rng.integers(len(shape) - axis + 1))
        axis += mask.ndim if part is mask else not any(part is p for p in (None, True, ...))
        key.append(part)
    return tuple(key)


def calls(count):
    """An array, a key, and NumPy's result, or None if it refuses."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        shape = tuple(rng.choice([0, 1, *[2, 3, 4] * 6], rng.integers(1, 6)).tolist())
        x, key = np.arange(np.prod(shape), dtype=float).reshape(shape), random_key(rng, shape)
        try:
            yield x, key, x[key]
        except (IndexError, DeprecationWarning):  # an old NumPy only warns if the result is empty
            yield x, key, None


def gradient(x, key, g):
    total = np.zeros(x.size)
    np.add.at(total, np.ravel(x[key]).astype(int), g.ravel())  # x holds its own numbers
    return total.reshape(x.shape)


def each_array(change, key):
    return tuple(change(part) if isinstance(part, np.ndarray) else part for part in key)


def test_values_gradients_and_refusals():
    picks = refusals = 0
    for k, (x, key, expected) in enumerate(calls(1500)):
        tensor = oa.to_tensor(x, stop_gradient=False)
        spell = [np.array, oa.to_tensor, lambda a: a.tolist() if a.size else a][k % 3]
        try:
            out = tensor[each_array(spell, key)]
        except IndexError as error:
            assert str(error).startswith("index: ")
            # NumPy does not look at the places in an array that is broadcast to nothing.
            assert expected is None or (not expected.size and "must be" in str(error)), key
            refusals += 1
            continue
        assert expected is not None, key
        assert_same(out, expected)
        g = cotangent(out.shape)
        assert_same(oa.grad(out, tensor, g)[0], gradient(x, key, g))
        picks += bool(out.size) and any(np.ndim(part) for part in key)
    assert picks > 400 and refusals > 50


@pytest.mark.parametrize("unknown", [False, True])
def test_in_a_static_program(unknown):
    for x, key, expected in calls(300):
        if expected is None or not expected.size:
            continue
        feed = {}

        def fed(array, feed=feed):
            feed[name := f"v{len(feed)}"] = array
            return oa.static.data(name, [-1] * array.ndim if unknown else array.shape, array.dtype)

        with oa.static.program_guard(oa.static.Program()) as program:
            (variable := fed(x)).stop_gradient = False
            out, g = variable[each_array(fed, key)], cotangent(expected.shape)
            fetch = [out, *oa.static.gradients(out, variable, g)]
            assert unknown or variable[key].shape == expected.shape  # a constant mask is counted
        got, dx = oa.static.Executor().run(program, feed, fetch)
        assert_same(got, expected)
        assert_same(dx, gradient(x, key, g))
        if not unknown and not any(array.dtype == bool for array in feed.values()):
            assert out.shape == expected.shape


def test_masks_are_made_and_combined_with_signs():
    x = oa.arange(6)
    assert x[(x > 0) & ~(x % 2 == 1) | (x == 5)].tolist() == [2, 4, 5]
    assert x[(x < 4) ^ (x < 2)].tolist() == [2, 3] and (~x[:2]).tolist() == [-1, -2]
    assert x.reshape([2, 3])[oa.where(x.reshape([2, 3]) % 2)].tolist() == [1, 3, 5]
    with pytest.raises(TypeError, match=r"^invert: x must hold integers"):
        ~oa.ones([2])


def test_other_containers_in_a_key():
    x = oa.arange(6).reshape([2, 3])
    assert x[range(2), (2, 0)].tolist() == [2, 3] and x[[]].shape == (0, 3)
    assert x[:, oa.to_tensor([1]) :].tolist() == [[1, 2], [4, 5]]


@pytest.mark.parametrize(
    ("key", "error", "words"),
    [
        ([0, 2], IndexError, "an array in the key must be from -2 to 1, got 2"),
        (np.uint64([2**64 - 1]), IndexError, f"got {2**64 - 1}"),
        ([True, False, True], IndexError, r"a mask in the key must have shape \(2,\), got \(3,\)"),
        (([0, 1], [0, 1, 2]), IndexError, r"got shapes \(2,\) and \(3,\)"),
        (([0], [0], [0]), IndexError, "at most once"),
        ([0.0], TypeError, "must hold integers"),
        ([[0], [0, 1]], TypeError, "rows of equal length"),
        ((np.zeros((2**17, 1), int), np.zeros(2**17, int)), ValueError, "above the limit"),
    ],
)
def test_a_bad_key(key, error, words):
    with pytest.raises(error, match=f"^index: .*{words}"):
        oa.ones([2, 3])[key]
