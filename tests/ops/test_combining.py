"""put_along_axis by product, least and greatest: against loops, with many zeros and ties."""

import math

import numpy as np
import pytest

import moves
import opatlas as oa
from loops import assert_same, cotangent


def slopes(reduce, terms):
    if reduce == "mul":
        return [math.prod(terms[:k] + terms[k + 1 :]) for k in range(len(terms))]
    best = {"amin": min, "amax": max}[reduce](terms)
    return [(term == best) / terms.count(best) for term in terms]


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduce", ["mul", "amin", "amax"])
def test_values_and_gradients(reduce, include_self):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        count, broadcast = int(rng.integers(12)), seed % 3 > 0
        inputs = [rng.integers(-1, 3, shape).astype(float) for shape in [(2, 3), (2, count)]]
        indices = rng.integers(-3, 3, (1 + seed % 2, count))
        args = [inputs[0], indices, inputs[1], 1, reduce, include_self, broadcast]
        (shape, source), g = moves.put_along_axis(*args), cotangent((2, 3))
        expected, gradients = np.empty(shape), [np.zeros_like(x) for x in inputs]
        for place in np.ndindex(shape):
            terms = [inputs[k][i] for k, i in source(place)]
            expected[place] = {"mul": math.prod, "amin": min, "amax": max}[reduce](terms)
            for (k, i), slope in zip(source(place), slopes(reduce, terms)):
                gradients[k][i] += g[place] * slope
        args[0], args[2] = tensors = [oa.to_tensor(x, stop_gradient=False) for x in inputs]
        assert_same(out := oa.put_along_axis(*args), expected)
        for got, wanted in zip(oa.grad(out, tensors, g), gradients):
            np.testing.assert_allclose(got, wanted, rtol=1e-14)


def test_a_product_of_zeros_has_every_derivative():
    """Differentiated once by each factor, 5 * a * b * c * d leaves 5."""
    factors = [oa.to_tensor(0.0, stop_gradient=False) for _ in range(4)]
    out = oa.put_along_axis([5.0], [0, 0, 0, 0], oa.stack(factors), 0, "multiply")
    for factor in factors:
        assert out.item() == 0
        [out] = oa.grad(out, factor, create_graph=True)
    assert out.item() == 5


def test_a_nan_is_the_greatest_and_gets_the_gradient():
    arr, values = (oa.to_tensor(x, stop_gradient=False) for x in ([1, math.nan], [math.nan, 2]))
    (out := oa.put_along_axis(arr, [0, 0], values, 0, "amax")).backward()
    assert np.isnan(out).all() and (arr.grad.tolist(), values.grad.tolist()) == ([0, 1], [1, 0])
