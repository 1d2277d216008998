"""check_same compares the gradients of parameters, and what is written to buffers."""

import copy

import numpy as np
import paddle
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import opatlas as oa


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    paddle.seed(0)


def batch(width=4):
    return [(torch.randn(8, width),)]


class Detached(nn.Linear):
    def forward(self, x):
        return F.linear(x, self.weight.detach(), self.bias)


def with_weights_of(module, port):
    port.load_state_dict(module.state_dict())
    return port


def hooked(module):
    twin = copy.deepcopy(module)
    twin.weight.register_hook(torch.neg)
    return twin


@pytest.mark.parametrize("spoil", [lambda m: with_weights_of(m, Detached(4, 3)), hooked])
@pytest.mark.parametrize("order", [1, -1])
def test_a_wrong_weight_gradient_is_named(spoil, order):
    linear = nn.Linear(4, 3)
    report = oa.check_same(*[linear, spoil(linear)][::order], batch())
    assert report.failure.message.startswith("parameter weight.grad[")


def test_a_module_of_ids_has_gradients_too():
    table, ids = nn.Embedding(5, 3), [(torch.tensor([0, 2, 2]),)]
    assert oa.assert_same(table, copy.deepcopy(table), ids).gradients
    assert "weight.grad" in oa.check_same(table, hooked(table), ids).failure.message


def test_a_wrong_momentum_is_named_by_its_buffer():
    report = oa.check_same(nn.BatchNorm1d(4), nn.BatchNorm1d(4, momentum=0.9), batch())
    assert report.failure.message.startswith("new buffer running_mean[")


def test_a_port_that_forgets_to_update_a_buffer_fails():
    norm, port = nn.BatchNorm1d(4), nn.BatchNorm1d(4)
    port.forward = lambda x: F.batch_norm(x, None, None, port.weight, port.bias, training=True)
    assert "running_mean" in oa.check_same(norm, port, batch()).failure.message


class Shuffled(nn.Module):
    """A norm, a linear layer and a norm, under other names, in another order and transposed."""

    def __init__(self, linear, fault=1.0):
        super().__init__()
        self.late, self.early = nn.LayerNorm(4), nn.LayerNorm(4)
        self.w = nn.Parameter(linear.weight.detach().T.clone())
        self.b = nn.Parameter(linear.bias.detach().clone())
        self.early.bias.register_hook(lambda g: g * fault)

    def forward(self, x):
        return self.late(self.early(x) @ self.w + self.b)


@pytest.mark.parametrize("is_ambiguous", [False, True])
def test_counterparts_need_no_common_names_order_or_layout(is_ambiguous):
    model = nn.Sequential(nn.LayerNorm(4), nn.Linear(4, 4), nn.LayerNorm(4))
    if is_ambiguous:
        model[1].weight.data = model[1].weight.data + model[1].weight.data.T
        nn.init.zeros_(model[1].bias)
    assert not oa.assert_same(model, Shuffled(model[1]), batch()).left_out
    report = oa.check_same(model, Shuffled(model[1], fault=1.1), batch())
    assert report.failure.message.startswith("parameter 0.bias.grad[")


def test_positions_that_coincide_do_not_mislead():
    model = nn.Sequential(nn.LayerNorm(4), nn.Tanh(), nn.LayerNorm(4))
    oa.assert_same(
        model, nn.Sequential(nn.Identity(), nn.Identity(), *copy.deepcopy(model)), batch()
    )


def test_a_module_that_is_reached_and_not_used_is_no_counterpart():
    linear = nn.Linear(4, 3)
    models = {"right": copy.deepcopy(linear), "wrong": with_weights_of(linear, Detached(4, 3))}
    oa.assert_same(linear, lambda x: models["right"](x), batch())
    assert oa.check_same(linear, lambda x: models["wrong"](x), batch()).status == "fail"
    w, b = (part.detach().clone() for part in linear.parameters())
    report = oa.assert_same(linear, lambda x: F.linear(x, w, b)[:, : linear.out_features], batch())
    assert "the gradients of the reference's weight, bias" in repr(report)


def test_a_gradient_that_cancels_is_no_false_alarm():
    model = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6, track_running_stats=False))
    linear, norm = copy.deepcopy(model)

    def port(x):
        h = x @ linear.weight.T + linear.bias
        return (h - h.mean(0)) / (h.var(0, False) + norm.eps).sqrt() * norm.weight + norm.bias

    oa.assert_same(model, port, lambda n: torch.zeros(n + 4, 4))


def test_a_graph_that_the_port_was_built_with_is_not_used_up():
    linear = nn.Linear(4, 3)
    doubled = linear.weight * torch.full((3, 4), 2.0)
    oa.assert_same(linear, lambda x: x @ doubled.T / 2 + linear.bias, batch())
    doubled.sum().backward()
    assert (linear.weight.grad == 2).all()


def test_a_paddle_port_is_paired_across_its_transposed_weights():
    model = nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4))
    port = paddle.nn.Sequential(paddle.nn.Linear(4, 4), paddle.nn.LayerNorm(4))
    port[0].weight.set_value(model[0].weight.detach().numpy().T.copy())
    port[0].bias.set_value(model[0].bias.detach().numpy())
    assert not oa.assert_same(model, oa.using("paddle", port), batch()).left_out
    port[0].weight.register_hook(lambda g: g * 1.01)
    assert (
        "0.weight.grad" in oa.check_same(model, oa.using("paddle", port), batch()).failure.message
    )


def test_paddles_running_variance_is_seen_to_be_another():
    """Its documentation gives the variance of the batch, where PyTorch's gives the unbiased one."""
    norm, port = nn.BatchNorm1d(4), paddle.nn.BatchNorm1D(4)
    assert "running_var" in oa.check_same(norm, oa.using("paddle", port), batch()).failure.message
    port.eval()
    oa.assert_same(norm.eval(), oa.using("paddle", port), batch())


def test_dropout_is_compared_where_both_draw_alike_and_is_inconclusive_elsewhere():
    model = nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.5))
    twin = copy.deepcopy(model)
    twin[0].weight.register_hook(torch.neg)
    assert oa.check_same(model, twin, batch()).status == "fail"
    other_way = oa.check_same(model[1], lambda x: x * (torch.rand_like(x) < 0.5) * 2, batch())
    assert other_way.status == "inconclusive" and "random" in other_way.incomplete
    assert oa.check_same(nn.Identity(), model[1], batch()).status == "fail"


def test_a_small_fault_does_not_hide_behind_random_numbers():
    def masked(x):
        return x * torch.bernoulli(torch.full_like(x, 0.5))

    assert not oa.check_same(masked, lambda x: masked(x) * 1.01, batch())


def test_a_layer_that_is_dropped_whole_is_also_seen_kept():
    def block(branch):
        return lambda x: x + branch(x) if torch.rand(()) < 0.5 else x

    for seed in range(4):
        torch.manual_seed(seed)
        assert not oa.check_same(block(torch.sin), block(torch.tanh), batch())


def test_a_cache_that_goes_stale_fails_after_an_earlier_call():
    class Stale(nn.Module):
        scale = None

        def forward(self, x):
            self.scale = self.scale or len(x) ** -0.5
            return x * self.scale

    report = oa.check_same(lambda x: x * len(x) ** -0.5, Stale(), lambda n: torch.zeros(n))
    assert "after an earlier call at n=7" in repr(report.failure)


class WrongForSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, g):
        return g * 2 if all(g.stride()) else g


def test_a_backward_is_given_the_cotangent_of_a_sum():
    report = oa.check_same(lambda x: x * 2, WrongForSums.apply, batch())
    assert "stride 0" in repr(report.failure)


def test_equal_cotangents_that_cancel_are_no_false_alarm():
    def softmax(x):
        e = (x - x.amax(-1, keepdim=True).detach()).exp()
        return e / e.sum(-1, keepdim=True)

    oa.assert_same(lambda x: x.softmax(-1), softmax, lambda b, n: torch.zeros(b, n))


def test_complex_gradients_are_compared_across_libraries():
    z = [(np.ones(3, np.complex64),)]
    square = oa.using("torch", lambda z: z * z)
    assert oa.assert_same(square, oa.using("jax", lambda z: z**2), z).gradients
