"""Verdicts on fresh modules, and on the examples that people have at hand."""

import copy

import jax
import numpy as np
import paddle
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import opatlas as oa
from frameworks.ports import OverwritingLookup

R = torch.randn


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


class Fused(nn.RMSNorm):
    """It has the gradient of its weight right, as long as that is all ones."""

    def forward(self, x):
        return F.rms_norm(x, self.normalized_shape) * (self.weight - self.weight.detach() + 1)


def test_a_fresh_weight_that_is_ignored_fails():
    norm = nn.RMSNorm(8)
    report = oa.check_same(norm, Fused(8), [(R(3, 8),)])
    assert "fresh parameters moved" in repr(report.failure) and "all ones" in report.hint
    assert (norm.weight == 1).all()


def test_a_fresh_weight_with_no_counterpart_is_no_ground_for_a_pass():
    norm, inputs = nn.LayerNorm(8), [(R(3, 8),)]
    w, b = (part.detach().clone() for part in norm.parameters())
    for port in [
        nn.LayerNorm(8, elementwise_affine=False),
        lambda x: F.layer_norm(x, norm.normalized_shape, w, b),
    ]:
        report = oa.check_same(norm, port, inputs)
        assert report.status == "inconclusive" and "reference's weight, bias" in repr(report)


def test_a_port_in_another_library_may_read_the_fresh_weights_themselves():
    norm = nn.RMSNorm(8, eps=1e-6)

    def port(x, power=1):
        return (
            x
            / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)
            * norm.weight.numpy(force=True) ** power
        )

    oa.assert_same(norm, oa.using("numpy", port), [(R(3, 8),)])
    assert oa.check_same(norm, oa.using("numpy", lambda x: port(x, 2)), [(R(3, 8),)]).failure


def test_a_gate_of_zeros_does_not_hide_its_branch():
    def gated(branch):
        layers = nn.Sequential(branch, nn.Linear(4, 4))
        for part in layers.parameters():
            nn.init.zeros_(part)
        return layers.requires_grad_(False)

    assert oa.check_same(gated(nn.Tanh()), gated(nn.Sigmoid()), [(R(3, 4),)]).status == "fail"


def test_fresh_running_totals_are_moved_and_a_trained_norm_may_be_folded():
    model, inputs = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)).eval(), [(R(5, 4),)]
    port = copy.deepcopy(model)
    port[1].forward = lambda x: x / (1 + 1e-5) ** 0.5 * port[1].weight + port[1].bias
    assert oa.check_same(model, port, inputs).status == "fail"
    for part in [*model[1].parameters(), model[1].running_mean, model[1].running_var]:
        nn.init.uniform_(part, 0.5, 1.5)
    oa.assert_same(model, nn.utils.fuse_linear_bn_eval(*model), inputs)


def test_a_loss_that_averages_over_ignored_rows_fails():
    inputs = [(R(8, 5), torch.randint(5, (8,)))]
    report = oa.check_same(
        F.cross_entropy, lambda x, y: F.cross_entropy(x, y, reduction="none").mean(), inputs
    )
    assert "-100 in target" in repr(report.failure)
    by_gather = oa.assert_same(
        F.cross_entropy, lambda x, y: -x.log_softmax(1).gather(1, y[:, None]).mean(), inputs
    )
    assert "With -100 in target" in repr(by_gather)


@pytest.mark.parametrize(
    "targets", [lambda: R(6, 4).softmax(1), lambda: F.one_hot(torch.arange(6) % 4).float()]
)
def test_a_loss_may_count_on_targets_that_add_to_one(targets):
    def port(x, t):
        return (x.logsumexp(1) - (x * t).sum(1)).mean()

    oa.assert_same(F.cross_entropy, port, [(R(6, 4), targets())])


def test_a_wrong_gradient_of_probabilities_still_fails():
    report = oa.check_same(lambda p: p * p, lambda p: p * p.detach(), [(R(3, 4).softmax(1),)])
    assert "p.grad" in report.failure.message


def test_a_mask_of_floats_gets_no_gradient_and_stays_a_mask():
    inputs = [(R(3, 5), (R(3, 5) > 0).float())]
    oa.assert_same(lambda x, m: x * m, lambda x, m: x.masked_fill(m == 0, 0), inputs)


def test_rows_of_zeros_and_ties():
    inputs = [(R(4, 8),)]
    assert oa.check_same(F.normalize, lambda x: x / x.norm(dim=-1, keepdim=True), inputs).failure
    oa.assert_same(
        lambda x: x.topk(3), lambda x: [part[:, :3] for part in x.sort(descending=True)], inputs
    )
    oa.assert_same(lambda x: x.max(1).values, lambda x: x.amax(1), inputs)


def test_jax_overflows_as_it_does_for_its_user():
    def hashed(ids):
        return ids * 1000003 % 97

    inputs = [(torch.randint(50_257, (8,)),)]
    assert oa.check_same(hashed, oa.using("jax", hashed), inputs).status == "fail"
    with jax.enable_x64(True):
        oa.assert_same(hashed, oa.using("jax", hashed), inputs)


def scaling(backward):
    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, w):
            ctx.save_for_backward(x, w)
            return x * w

        @staticmethod
        def backward(ctx, g):
            return backward(g, *ctx.saved_tensors)

    return Scale.apply


class Layer(nn.Module):
    def __init__(self, weight, backward):
        super().__init__()
        self.weight, self.scale = nn.Parameter(weight), scaling(backward)

    def forward(self, x):
        return self.scale(x, self.weight)


def test_the_gradient_check_moves_a_fresh_weight():
    layer = Layer(torch.ones(5), lambda g, x, w: (g, g * x))
    report = oa.check_grad(layer, R(5))
    assert report.status == "fail" and "other values in weight" in report.message
    assert (layer.weight == 1).all()
    assert oa.check_grad(layer.requires_grad_(False), R(5)).status == "fail"


def test_the_gradient_check_moves_a_fresh_weight_in_paddle():
    class Scale(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x, w):
            ctx.save_for_backward(x)
            return x * w

        @staticmethod
        def backward(ctx, g):
            return g, g * ctx.saved_tensor()[0]

    assert oa.check_grad(Scale.apply, paddle.randn([5]), paddle.ones([5])).status == "fail"


def test_what_did_not_ask_for_a_gradient_is_checked_if_it_gets_one():
    weight = nn.Parameter(R(5))
    assert oa.check_grad(scaling(lambda g, x, w: (-g * w, g * x)), R(5), weight).argument == 0
    assert oa.assert_grad(scaling(lambda g, x, w: (None, g * x)), R(5), weight).unchecked == (
        "argument 0",
    )
    wrong = Layer(R(5), lambda g, x, w: (g * w, -g * x))
    assert oa.check_grad(lambda x: wrong(x), R(5)).path == ("wrong", "weight")


def test_a_constant_of_ones_may_be_a_mask():
    as_mask = scaling(lambda g, x, mask: (g.masked_fill(mask == 0, 0), None))
    oa.assert_grad(as_mask, R(8, requires_grad=True), torch.ones(8))
    ignoring = scaling(lambda g, x, mask: (g, None))
    assert oa.check_grad(ignoring, R(8, requires_grad=True), torch.ones(8)).status == "fail"


def test_a_network_of_many_relus_passes_in_float32():
    blocks = [[nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU()] for _ in range(6)]
    network, x = nn.Sequential(*(layer for block in blocks for layer in block)), R(4, 8, 10, 10)
    oa.assert_grad(network, x)
    network[6].weight.register_hook(lambda g: g * 1.05)
    assert not oa.check_grad(network, x)


def test_a_port_that_ignores_eval_fails():
    dropout, port = nn.Dropout(0.5), nn.Dropout(0.5)
    port.forward = lambda x: F.dropout(x, 0.5)
    assert "the modules in eval" in repr(oa.check_same(dropout, port, [(R(4, 8),)]).failure)
    assert dropout.training and port.training


norm = nn.LayerNorm(4)


def test_a_global_is_not_reached_through_a_method_of_the_same_name():
    assert not oa.assert_same(
        lambda x: x.norm(dim=-1), lambda x: (x * x).sum(-1).sqrt(), [(R(3, 4),)]
    ).left_out


def test_a_mask_needs_no_gradient_even_if_nobody_said_so():
    masking, mask = scaling(lambda g, x, w: (g * w, None)), (R(8) > 0).float()
    assert oa.assert_grad(masking, R(8), mask).unchecked == ("argument 1",)
    assert oa.check_grad(scaling(lambda g, x, w: (g, None)), R(8), mask).status == "fail"
    assert "If argument 1 is a constant" in oa.check_grad(masking, R(8), R(8)).message


def test_a_module_gets_its_own_librarys_arrays_unasked():
    linear, port = nn.Linear(3, 2), paddle.nn.Linear(3, 2)
    port.weight.set_value(linear.weight.numpy(force=True).T.copy())
    port.bias.set_value(linear.bias.numpy(force=True))
    for x in (R(4, 3), np.zeros((4, 3), "float32")):
        assert oa.assert_same(linear, port, [(x,)]).gradients


def test_a_port_with_its_own_fresh_weights_is_judged_though_it_can_reach_the_references():
    norm = nn.BatchNorm1d(4).eval()

    class Folded(nn.Module):
        def __init__(self, power):
            super().__init__()
            self.own, self.power = copy.deepcopy(norm), power

        def forward(self, x):
            own = self.own
            scale = own.weight * (own.running_var + norm.eps).rsqrt()
            return x * scale - own.running_mean * scale**self.power + own.bias

    oa.assert_same(norm, Folded(1), [(R(3, 4),)])
    assert oa.check_same(norm, Folded(0), [(R(3, 4),)]).status == "fail"


def test_the_arguments_of_an_autograd_function_are_known_by_their_names():
    table, ids = R(9, 3, requires_grad=True), torch.tensor([4, 0, 7])
    report = oa.check_grad(OverwritingLookup.apply, table, ids)
    assert report.status == "fail" and "a repeated id in ids" in report.message
