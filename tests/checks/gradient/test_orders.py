import numpy as np
import pytest
from ml_dtypes import bfloat16

import opatlas as oa
from opatlas.core.registry import OPERATORS

X = np.array([0.5, -1.5, 2.0])


def taylor(x, terms):
    """exp(x), with only its first `terms` derivatives on the tape."""
    step, total, term = x - x.detach(), 1, 1
    for k in range(1, terms + 1):
        term = term * step / k
        total = total + term
    return oa.exp(x.detach()) * total


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, bfloat16])
def test_the_founding_tile_passes_to_third_order(dtype):
    report = oa.check_grad(oa.tile, oa.to_tensor([[0.3, -0.8]], dtype), [2, 1], order=3)
    assert (report.status, report.order) == ("pass", 3)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_tile_inside_a_nonlinear_function(dtype):
    def f(x, w):
        return oa.tanh(oa.tile(x * x, [2, 2]) @ w), oa.sin(x).sum()

    w = np.linspace(-0.3, 0.4, 12).reshape(6, 2)
    assert oa.check_grad(f, X.astype(dtype), w.astype(dtype), order=3)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("terms", [0, 1, 2])
def test_the_first_wrong_order_is_reported(terms, dtype):
    x = X.astype(dtype)
    report = oa.check_grad(lambda x: taylor(x, terms), x, order=3)
    assert (report.status, report.order, report.got) == ("fail", terms + 1, 0)
    assert ("detached" in report.message) == (terms > 0)
    assert not terms or oa.check_grad(lambda x: taylor(x, terms), x, order=terms)


def test_a_linear_backward_cut_off_from_its_cotangent_fails(monkeypatch):
    rule = OPERATORS["tile"].gradient
    monkeypatch.setattr(OPERATORS["tile"], "gradient", lambda g, *rest: rule(g.detach(), *rest))
    report = oa.check_grad(oa.tile, X, [2], order=2)
    assert (report.order, report.argument, report.got) == (2, 2, 0)
    assert report.expected == pytest.approx(1)
    assert report.input_index[0] % 3 == report.output_index[0]
    assert "Argument 2 is a cotangent" in report.message


def test_marking_some_tensors_leaves_the_others_as_constants():
    def f(a, b):
        return a * b.detach()

    a, b = oa.to_tensor(X, stop_gradient=False), oa.to_tensor(X)
    assert "This covers argument 0." in oa.check_grad(f, a, b).message
    assert a.grad is None
    assert oa.check_grad(f, b, b).argument == 1


def test_empty_tiles_pass_at_every_order():
    assert oa.check_grad(oa.tile, np.ones((2, 0)), [1], order=3)
    assert oa.check_grad(oa.tile, X, [0], order=3)
