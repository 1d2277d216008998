"""Long sums, on every path by which a gradient is added up."""

import numpy as np
import pytest

import opatlas as oa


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
