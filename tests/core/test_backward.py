import math

import numpy as np
import pytest

import opatlas as oa


def leaf(data, dtype="float64"):
    return oa.to_tensor(data, dtype, stop_gradient=False)


def test_gradients_accumulate_until_cleared():
    x = leaf([1.0, 2.0])
    y = x * x
    y.backward()
    first = x.grad
    y.backward([10, 100])
    assert (first.tolist(), x.grad.tolist()) == ([2, 4], [22, 404])
    for _ in range(2):
        x.clear_grad()
        assert (x.grad.tolist(), x.grad.dtype) == ([0, 0], x.dtype)
    y.backward()
    assert x.grad.tolist() == [2, 4]
    x.grad = None
    x.clear_grad()
    assert x.grad is None


def test_stop_gradient_holds_only_for_later_steps():
    x = leaf(0.5)
    y = oa.exp(x)
    before = y * y
    y.stop_gradient = True
    after = y * x
    x.stop_gradient = True
    (before + after + x).backward()
    assert x.grad.item() == pytest.approx(2 * math.exp(1) + math.exp(0.5))
    [slope] = oa.grad([before, after, y], x, create_graph=True)
    assert slope.item() == pytest.approx(x.grad.item())
    assert oa.grad(slope, x)[0].item() == pytest.approx(4 * math.exp(1))


def test_only_inputs_keep_a_gradient_unless_asked():
    x = leaf(3.0)
    kept, dropped = x * 2, x * 5
    kept.retain_grads()
    (kept * dropped).backward()
    assert (kept.grad.item(), dropped.grad, x.grad.item()) == (15, None, 60)


def test_ways_to_stop_a_gradient():
    x, constant = leaf(3.0), oa.to_tensor(2.0)
    stopped = x * 1
    stopped.stop_gradient = True
    (x * x.detach() * stopped * constant * x.astype("int32")).backward()
    assert (x.grad.item(), constant.grad) == (54, None)


def test_grad_of_several_outputs_with_respect_to_inputs_and_intermediates():
    x, unused = leaf([1.0, 2.0]), leaf([[1.0]])
    h = x * 3
    dx, dh, none = oa.grad([h * h, h], [x, h, unused], [None, np.array([10.0, 20.0])])
    assert (dh.tolist(), dx.tolist(), none.tolist()) == ([16, 32], [48, 96], [[0]])
    assert x.grad is None and dx.stop_gradient


@pytest.mark.parametrize("spell", [list, np.array, oa.to_tensor, lambda g: [np.array(g)]])
def test_ways_to_write_a_cotangent(spell):
    x = leaf([1.0, 2.0])
    assert oa.grad(x * 2, x, spell([3.0, 4.0]))[0].tolist() == [6, 8]


def test_the_cotangent_is_left_as_it_was():
    x, g = leaf([1.0]), oa.to_tensor([2.0], "float64")
    oa.grad(x + 1, x, g, create_graph=True)
    assert g.stop_gradient


def test_six_orders_of_a_known_function():
    x = leaf(0.3)
    y = oa.sin(2 * x)
    for order in range(1, 7):
        [y] = oa.grad(y, x, create_graph=True)
        assert y.item() == pytest.approx(2**order * math.sin(0.6 + order * math.pi / 2))


def test_a_chain_of_100_000_operations():
    y = x = leaf(1.0)
    for _ in range(100_000):
        y = -y
    y.backward()
    assert x.grad.item() == 1


def test_shared_paths_are_walked_once():
    y = x = leaf(1.0)
    for _ in range(200):
        y = y + y
    y.backward()
    assert x.grad.item() == 2.0**200


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, r"grad_tensor .*\(2,\), got \(1,\)", lambda x: x.backward([1.0])),
        (ValueError, "stop_gradient=False", lambda x: x.detach().backward()),
        (ValueError, "create_graph=True", lambda x: oa.grad(oa.grad(x * x, x), x)),
        (ValueError, "grad: inputs", lambda x: oa.grad(x * x, x.detach())),
        (ValueError, "must have 2 entries", lambda x: oa.grad([x, x], x, [None])),
        (TypeError, "floating-point", lambda x: x.astype(int).backward()),
        (TypeError, "grad: inputs must be a tensor", lambda x: oa.grad(x, np.ones(2))),
        (TypeError, "retain_graph.*create_graph", lambda x: oa.grad(x * x, x, None, True)),
        (TypeError, "True or False", lambda x: setattr(x, "stop_gradient", "no")),
    ],
)
def test_errors(error, message, call):
    x = leaf([1.0, 2.0])
    with pytest.raises(error, match=message):
        call(x)
    assert not (x * 2).stop_gradient  # the tape is still on
