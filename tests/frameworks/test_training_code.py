"""check_grad on code as people train with it."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch
import torch.nn.functional as F
from paddle.distributed.fleet.utils import recompute
from torch import nn
from torch.utils.checkpoint import checkpoint

import opatlas as oa
from frameworks.training_zoo import ZOO, Linear, fused, is_located, py_layer

# JAX compiles afresh for each dtype, so its other bfloat16 cases are left to the benchmark.
CASES = [
    (name, dtype)
    for name, case in ZOO.items()
    for dtype in case.dtypes
    if case.library != "jax" or dtype == "float32" or name == "dense with a dict"
]


@pytest.fixture(autouse=True)
def _seeded_and_quick_to_compile():
    torch.manual_seed(0)
    paddle.seed(0)
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def scaled(x, factor):
    """x itself, with a gradient that is `factor` times too large."""
    return fused(lambda x: (x.clone(), ()), lambda g: factor * g)(x)


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_the_zoo(name, dtype):
    case = ZOO[name]
    right, wrong = (oa.check_grad(*case.make(dtype, slip)) for slip in (False, True))
    if dtype == "bfloat16" and "in one dtype" in name:  # differences are too coarse there
        assert right.status != "fail"
        assert is_located(case, wrong) or "check_same" in wrong.message
    else:
        assert right
        assert is_located(case, wrong)


def test_a_failure_names_the_parameter():
    module, x = nn.Sequential(Linear(4, 3, drop_last_row=True)), torch.randn(5, 4)
    report = oa.check_grad(module, x)
    assert (report.argument, report.path, report.got) == (None, ("0", "weight"), 0)
    assert "parameter 0.weight, index" in str(report)
    report = oa.check_grad(lambda x, *parameters: module(x), x, *module.parameters())
    assert (report.argument, report.path) == (1, ("0", "weight"))


def test_whatever_is_left_out_is_named():
    module, x = nn.Linear(4, 3), torch.randn(5, 4)
    report = oa.assert_grad(lambda x: x[:, :3] + module(x.detach() * 0).detach() * 0, x)
    assert report.unchecked == ("module.weight", "module.bias")
    assert "Not checked: module.weight, module.bias." in str(report).splitlines()[0]
    module.bias.requires_grad_(False)
    assert oa.assert_grad(module, x).unchecked == ("bias",)
    assert oa.assert_grad(lambda a, b: a * b.detach(), x.clone().requires_grad_(), x).unchecked == (
        "argument 1",
    )


def misreading(is_misread):
    def backward(g):
        return 2 * (g.flip(-1).tril() if is_misread(g) else g)

    return fused(lambda x: (2 * x, ()), backward)


@pytest.mark.parametrize(
    ("words", "is_misread"),
    [
        ("transposed", lambda g: g.stride(0) == 1),
        ("strided", lambda g: g.stride(-1) == 2),
        ("offset", lambda g: g.is_contiguous() and g.storage_offset()),
        ("stride 0", lambda g: 0 in g.stride()),
        ("times as large", lambda g: g.abs().max() > 1000),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_a_backward_that_misreads_one_form_of_cotangent(words, is_misread, dtype):
    report = oa.check_grad(misreading(is_misread), torch.randn(3, 4, dtype=dtype))
    assert (report.status, words in report.message) == ("fail", True)


def test_a_library_backward_may_not_refuse_a_layout():
    f = fused(lambda x: (2 * x, ()), lambda g: 2 * g.view(-1).view(3, 4))
    report = oa.check_grad(f, torch.randn(3, 4))
    assert (report.status, "cotangent was transposed" in report.message) == ("fail", True)


@pytest.mark.parametrize(
    ("words", "backward"),
    [
        ("writes to g", lambda g, x, w: (g.mul_(w), None)),
        ("argument 0", lambda g, x, w: (x.data.copy_(g * w), None)),
        ("argument 1", lambda g, x, w: (w.data.mul_(g), None)),
    ],
)
def test_a_backward_that_writes_over_what_it_is_given(words, backward):
    f = fused(lambda x, w: (x * w, (x, w)), backward)
    report = oa.check_grad(f, torch.randn(4, requires_grad=True), torch.randn(4))
    assert report.status == "inconclusive"
    assert "writes to" in report.message
    assert words in report.message.partition("Not checked")[0]


def test_the_layouts_of_a_cotangent_share_one_forward():
    calls = []
    oa.assert_grad(lambda x: calls.append(1) or x.sin(), torch.randn(3, 4, 5).double())
    assert len(calls) == 4


@pytest.mark.parametrize("library", [torch, paddle], ids=["torch", "paddle"])
def test_a_backward_may_spoil_what_its_forward_saved(library):
    def forward(x):
        return x.sin(), (x.cos(),)

    def backward(g, slope):
        gradient = g * slope
        slope.data.zero_()
        return gradient

    f = (fused if library is torch else py_layer)(forward, backward)
    x = np.linspace(0.1, 1, 12).reshape(3, 4)
    oa.assert_grad(oa.using(library.__name__, f), x)


def test_inference_mode():
    with torch.inference_mode():
        x = torch.randn(4)
        assert oa.check_grad(torch.sin, x)
        assert oa.check_grad(scaled, x, 2).status == "fail"
        with pytest.raises(ValueError, match=r"made under torch\.inference_mode"):
            oa.check_grad(lambda y: y * x, torch.randn(4))


def test_autocast_around_the_whole_check():
    layer, x, target = nn.Linear(16, 4), torch.randn(8, 16), torch.randn(8, 4)

    def loss(layer, x, slip):
        return F.mse_loss(layer(scaled(x, slip)), target)

    with torch.autocast("cpu", torch.bfloat16):
        assert oa.check_grad(partial(loss, slip=1), layer, x)
        assert oa.check_grad(loss, layer, x, 0.8).status == "fail"


def test_products_rounded_as_tf32_rounds_them():
    def cut(a):
        return (a.float().contiguous().view(torch.int32) & -(2**13)).view(torch.float32)

    def product(slip):
        return fused(
            lambda a, b: (cut(a) @ cut(b), (a, b)),
            lambda g, a, b: (cut(g) @ cut(b).T, slip * cut(a).T @ cut(g)),
        )

    a, b = torch.randn(3, 16), torch.randn(16, 3)
    assert oa.check_grad(product(1), a, b).status != "fail"
    assert oa.check_grad(product(1.2), a, b).status == "fail"


def test_a_result_marked_non_differentiable():
    class Softmax(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(y := x.softmax(-1))
            ctx.mark_non_differentiable(total := x.logsumexp(-1))
            return y, total

        @staticmethod
        def backward(ctx, g, _):
            (y,) = ctx.saved_tensors
            return y * (g - (g * y).sum(-1, keepdim=True))

    assert oa.assert_grad(Softmax.apply, torch.randn(2, 3)).unchecked == ("output 1",)
    assert oa.check_grad(torch.detach, torch.randn(3)).status == "fail"


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointing_must_replay_its_dropout(reentrant):
    module = nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.4)).double()

    def f(x, keep):
        return checkpoint(module, x, use_reentrant=reentrant, preserve_rng_state=keep)

    x = torch.randn(3, 4).double()
    assert oa.check_grad(lambda x: f(x, True), x)
    assert oa.check_grad(f, x, False).status == "fail"
    assert module[0].weight.grad is None


def test_nests_none_keys_and_tables():
    a, b = torch.randn(2, 2, 3, dtype=torch.float64)
    assert oa.check_grad(torch.cat, [a, b])
    assert oa.check_grad(lambda ab: torch.cat([ab[0], scaled(ab[1], 2)]), [a, b]).path == (1,)
    assert oa.check_grad(lambda x: {"y": x.sin(), "loss": x.sum()}, a)
    assert oa.check_grad(lambda x: (x.sin(), None), a)
    table = torch.polar(b.abs(), b)
    assert oa.check_grad(lambda x, table: (x * table).real, a, table)
    assert oa.check_grad(lambda x, table: (x * table).real, a.requires_grad_(), table)
    assert oa.check_grad(
        lambda x, key: x * jax.random.bernoulli(key), jnp.ones(3), jax.random.key(0)
    )


def test_masked_log_probabilities():
    def f(scores, mask, slip):
        return (scaled(scores, slip) + mask).log_softmax(-1)

    scores, mask = torch.randn(4, 4), torch.full((4, 4), -math.inf).triu(1)
    assert oa.check_grad(partial(f, slip=1), scores, mask)
    assert oa.check_grad(f, scores, mask, 0.8).status == "fail"


def test_a_bias_that_a_norm_cancels_does_not_blunt_the_check():
    module = nn.Sequential(nn.Conv2d(2, 4, 3), nn.GroupNorm(4, 4))
    x = torch.randn(2, 2, 5, 5).to(memory_format=torch.channels_last)
    assert oa.assert_grad(module, x).resolution < 0.01


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize("prepare", [lambda module: module, torch.jit.script], ids=["eager", "jit"])
def test_a_torch_module_is_left_as_it_was(prepare):
    module, x = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout()), torch.randn(6, 3)
    module = prepare(module)
    module(x).sum().backward()

    def state():
        gradients = [parameter.grad for parameter in module.parameters()]
        tensors = [*module.state_dict().values(), *gradients, torch.get_rng_state()]
        return [(t.dtype, t.tolist()) for t in tensors]

    before = state()
    assert oa.check_grad(module, x)
    assert state() == before
    assert torch.get_default_dtype() == torch.float32


def test_a_generator_is_replayed_and_left_as_it_was():
    generator = torch.Generator().manual_seed(0)
    before = generator.get_state()
    assert oa.check_grad(lambda x: x * torch.rand(5, generator=generator), torch.randn(5))
    assert torch.equal(generator.get_state(), before)


@pytest.mark.filterwarnings("ignore:When training")
def test_a_paddle_layer_is_left_as_it_was():
    layers = paddle.nn.Linear(3, 4), paddle.nn.BatchNorm1D(4), paddle.nn.Dropout(0.2)
    layer, x = paddle.nn.Sequential(*layers), paddle.randn([6, 3])
    layer(x).square().sum().backward()

    def state():
        return [t.tolist() for t in (*layer.state_dict().values(), layer[0].weight.grad)]

    before = state()
    paddle.seed(1)
    draws = paddle.rand([3]).numpy()
    paddle.seed(1)
    assert oa.check_grad(lambda x, *parameters: layer(x), x, *layer.parameters())
    assert state() == before
    assert np.array_equal(paddle.rand([3]).numpy(), draws)


@pytest.mark.parametrize("slip", [1, 0.8])
def test_a_paddle_layer_that_is_recomputed(slip):
    class Layer(paddle.nn.Linear):
        def forward(self, x):
            weight = py_layer(lambda w: (w * 1, ()), lambda g: slip * g)(self.weight)
            return x @ weight + self.bias

    def f(layer, x):
        return recompute(layer, x, preserve_rng_state=False)

    report = oa.check_grad(f, Layer(3, 2), paddle.randn([4, 3]))
    assert (report.status, report.path) == (("pass", None) if slip == 1 else ("fail", ("weight",)))


@pytest.mark.parametrize("slip", [1, 0.8])
def test_a_paddle_lstm_with_a_hook_on_a_parameter(slip):
    layer = paddle.nn.LSTM(2, 3)
    layer.weight_hh_l0.register_hook(lambda g: slip * g)
    report = oa.check_grad(layer, paddle.randn([2, 3, 2]))
    expected = ("pass", None) if slip == 1 else ("fail", ("weight_hh_l0",))
    assert (report.status, report.path) == expected
    assert layer.weight_hh_l0.grad is None


def test_sparse_and_8_bit_constants_are_named_and_passed_through():
    class Graph(nn.Linear):
        def forward(self, x, scale):
            return torch.sparse.mm(self.edges, super().forward(x)) * scale.float()

    module, scale = Graph(4, 3), torch.ones(3).to(torch.float8_e4m3fn)
    module.register_buffer("edges", torch.ones(5, 5).tril().to_sparse())
    report = oa.assert_grad(module, torch.randn(5, 4), scale)
    assert report.unchecked == ("argument 1", "edges")
    assert module.edges.is_sparse
