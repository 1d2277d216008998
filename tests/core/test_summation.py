"""Long sums, on every path by which a gradient is added up."""

import math

import numpy as np
import pytest

import opatlas as oa
from loops import assert_same
from opatlas.values.fast import _sort_into_runs
from opatlas.values.sums import sum_rows


def through(copy):
    def total(terms):
        x = oa.to_tensor(np.ones_like(terms[:1]), stop_gradient=False)
        copy(x, terms).backward(terms)
        return x.grad[0]

    return total


def static_tile(terms):
    with oa.static.program_guard(oa.static.Program()) as program:
        x = oa.static.data("x", [-1, terms.shape[1]], terms.dtype)
        x.stop_gradient = False
        y = oa.tile(x, [len(terms), 1])
    program = oa.static.decompose(program)
    fetch = oa.static.gradients(program[y.name], program["x"], terms)
    return oa.static.Executor().run(program, {"x": terms[:1]}, fetch)[0][0]


def sparse(terms):
    return oa.SelectedRows(np.zeros(len(terms), int), terms, 1)


PATHS = {
    "tile": through(lambda x, terms: oa.tile(x, [len(terms), 1])),
    "expand": through(lambda x, terms: oa.expand(x, terms.shape)),
    "broadcasting": through(lambda x, terms: x + terms),
    "static": static_tile,
    "merged": lambda terms: sparse(terms).merged().values[0],
    "to_dense": lambda terms: sparse(terms).to_dense()[0],
    "sum": lambda terms: oa.sum(terms, 0),
}


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("dtype", "term", "count", "tolerance"),
    [
        ("float16", 1, 5000, 0),
        ("bfloat16", 1, 1000, 0),
        ("float32", 0.1, 10**6, 1e-6),
        ("float64", 0.1, 10**6, 1e-15),
    ],
)
def test_long_sums(path, width, dtype, term, count, tolerance):
    total = PATHS[path](np.full((count, width), term, dtype))
    assert total.dtype == dtype
    assert total.tolist() == pytest.approx([term * count] * width, rel=tolerance, abs=0)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("dtype", "bits"), [("float16", 11), ("bfloat16", 8)])
def test_16_bit_sums_are_rounded_once(path, dtype, bits):
    # The last term lifts the sum just above a tie, and float32 would lose it.
    terms = np.array([[2.0**bits], [1], [2.0**-20]]).astype(dtype)
    assert PATHS[path](terms).tolist() == [2**bits + 2]


def test_copies_along_two_axes_are_rounded_once():
    x = oa.to_tensor([[0.0]], "float16", stop_gradient=False)
    oa.tile(x, [2, 2]).backward([[2048, 1], [1, 0]])
    assert x.grad.item() == 2050


def test_one_tensor_used_thousands_of_times():
    x = oa.to_tensor(0.0, "float16", stop_gradient=False)
    sum([x] * 3000).backward()
    assert x.grad.item() == 3000


def test_backward_called_a_thousand_times():
    x = oa.to_tensor(0.0, "bfloat16", stop_gradient=False)
    for _ in range(1000):
        x.backward()
    assert x.grad.item() == 1000


def test_a_mean_of_more_elements_than_float16_can_count():
    x = oa.to_tensor(np.ones(2**17, np.float16), stop_gradient=False)
    x.mean().backward()
    assert (x.mean().item(), x.grad[0].item()) == (1, 2**-17)


def exact_sum(terms):
    """Down the first axis, correctly rounded."""
    columns = terms.reshape(len(terms), math.prod(terms.shape[1:])).T.tolist()
    return np.reshape([math.fsum(column) for column in columns], terms.shape[1:])


@pytest.mark.parametrize("before", [1, 3, 1100])
@pytest.mark.parametrize("count", [0, 1, 2, 3, 16, 17, 31, 32, 39, 127, 129, 300])
@pytest.mark.parametrize("after", [1, 2, 9, 256])
def test_every_term_of_an_axis_is_added_once(before, count, after):
    before = before if after < 9 else min(before, 2)
    terms = np.random.default_rng(0).integers(-99, 99, (before, count, after))
    assert_same(oa.sum(terms.astype("float32"), 1), terms.sum(1).astype("float32"))


@pytest.mark.parametrize("count", [16, 32, 100, 128, 5000])
@pytest.mark.parametrize("width", [3, 256])
def test_a_large_term_swallows_no_more_than_in_numpys_pairwise_sum(count, width):
    column = np.array([1] + [2.0**-24] * (count - 1), "float32")
    exact, total = math.fsum(column.tolist()), oa.sum(np.tile(column[:, None], width), 0)
    assert abs(total[0].item() - exact) <= abs(column.sum().item() - exact) + 2.0**-23


@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "float32", "float64", "complex64", "int8"]
)
@pytest.mark.parametrize("row", [(), (1,), (4,), (5,), (2, 20), (0,)], ids=str)
@pytest.mark.parametrize(("count", "height"), [(0, 2), (1, 1), (9, 500), (40_000, 3), (9000, 4000)])
def test_rows_are_added_where_they_belong(dtype, row, count, height):
    rng = np.random.default_rng(0)
    rows = (rng.zipf(1.3, count) + rng.integers(0, 2, count) * np.arange(count)) % (height + 1) - 1
    values = rng.integers(-1, 2, (*row[::-1], count)).T  # not contiguous
    expected = np.zeros((height, *row), int)
    np.add.at(expected, rows[rows >= 0], values[rows >= 0])
    assert_same(sum_rows(values.astype(dtype), rows, height), expected.astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [1, 4, 5, 300])
def test_rows_are_added_accurately(dtype, width):
    rng = np.random.default_rng(0)
    values, rows = rng.random((3000, width), dtype), rng.integers(0, 2, 3000)
    expected = [exact_sum(values[rows == row]) for row in (0, 1)]
    np.testing.assert_allclose(sum_rows(values, rows, 2), expected, rtol=3 * np.finfo(dtype).eps)


def test_rows_that_are_all_left_out():
    assert_same(sum_rows(np.full((3, 9), np.nan), np.full(3, -1), 2), np.zeros((2, 9)))


def test_keys_too_large_to_pack_are_sorted_all_the_same():
    order, starts, counts = _sort_into_runs(np.array([2**62, -1, 5, 2**62]))
    assert (order.tolist(), starts.tolist(), counts.tolist()) == ([1, 2, 0, 3], [1, 2], [1, 2])
