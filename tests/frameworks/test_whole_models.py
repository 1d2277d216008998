"""check_same on whole models: the first layer that differs, and what may be left out."""

import copy
import dataclasses
import subprocess
import sys

import jax
import jax.numpy as jnp
import mlx.core as mx
import numpy as np
import paddle
import pytest
import torch
from torch import nn

import opatlas as oa

WIDTH, WORDS = 16, 23


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.scale, self.at_padding = WIDTH**-0.5, None

    def forward(self, x, mask):
        scores = self.q(x) @ self.k(x).mT * self.scale
        mixed = scores.masked_fill(mask[:, None] == 0, -1e4).softmax(-1) @ self.v(x)
        if self.at_padding is not None:
            mixed = mixed.masked_fill(mask[..., None] == 0, self.at_padding)
        return self.out(mixed)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(WIDTH), Attention()
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 32), nn.GELU("tanh"), nn.Linear(32, WIDTH))

    def forward(self, x, mask):
        x = x + self.attention(self.norm(x), mask)
        return x + self.mlp(x)


class Cache:
    def __init__(self, keys):
        self.layers, self.is_ready = [Keys(key) for key in keys], True


class Keys:
    def __init__(self, keys):
        self.keys, self.dtype = keys, keys.dtype


@dataclasses.dataclass
class Output:
    logits: torch.Tensor
    cache: Cache


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
        self.blocks = nn.ModuleList(Block() for _ in range(3))

    def forward(self, input_ids, attention_mask, labels=None):
        x, keys = self.embed(input_ids), []
        for block in self.blocks:
            x = block(x, attention_mask)
            keys.append(x[:, None])
        return Output(self.head(x), Cache(keys))


@pytest.fixture
def model():
    torch.manual_seed(0)
    return Model().eval()


def batch(padded=False):
    ids = torch.tensor([[3, 9, 0, 22, 5, 7], [8, 8, 14, 2, 1, 19]])
    mask = torch.tensor([[1] * 6, [1, 1, 1, 1, 0, 0] if padded else [1] * 6])
    return [{"input_ids": ids, "attention_mask": mask}]


class Halving(nn.GELU):
    def forward(self, x):
        return super().forward(x / 2 + x.detach() / 2)


def transpose(weight):
    weight.data = weight.data.T.contiguous()


FAULTS = {
    "blocks.1.attention": lambda m: setattr(m.blocks[1].attention, "scale", 1.02 * WIDTH**-0.5),
    "blocks.0.mlp.1": lambda m: [setattr(b.mlp[1], "approximate", "none") for b in m.blocks],
    "blocks.2.norm": lambda m: setattr(m.blocks[2].norm, "eps", 1e-3),
    "blocks.1.attention.q": lambda m: transpose(m.blocks[1].attention.q.weight),
    "blocks.2.mlp.2": lambda m: m.blocks[2].mlp[2].bias.data.zero_(),
    "blocks.1.mlp.1": lambda m: m.blocks[1].mlp.__setitem__(1, Halving("tanh")),
    "blocks.0.attention.v": lambda m: m.blocks[0].attention.v.weight.register_hook(torch.neg),
}


def spoiled(model, layer):
    port = copy.deepcopy(model)
    FAULTS[layer](port)
    return port


def test_a_copy_passes_with_keywords_and_a_cache_and_names_what_was_never_passed(model):
    report = oa.assert_same(model, copy.deepcopy(model), batch())
    assert report.gradients and "default was tried: labels" in repr(report)
    assert (report.layer, report.layers) == (None, [])


@pytest.mark.parametrize("layer", FAULTS)
def test_the_first_layer_that_differs_is_named(model, layer):
    report = oa.check_same(model, spoiled(model, layer), batch())
    assert report.layer == layer, report
    assert "<svg" in report._repr_html_() and "counterpart" in repr(report)
    assert not any(each._forward_hooks for each in model.modules())


def test_a_fault_in_the_cache_alone_fails(model):
    def port(**inputs):
        out = model(**inputs)
        out.cache.layers[1].keys = out.cache.layers[0].keys
        return out

    assert (
        "out['cache']['layers'][1]['keys']" in oa.check_same(model, port, batch()).failure.message
    )


def in_jax(model, eps=(1e-5,) * 3, slope=1.0):
    w = {name: jnp.asarray(part.numpy(force=True)) for name, part in model.named_parameters()}

    def linear(name, x):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    @jax.jit
    def port(x, mask):
        for k in range(3):
            at = f"blocks.{k}"
            h = (x - x.mean(-1, keepdims=True)) / jnp.sqrt(x.var(-1, keepdims=True) + eps[k])
            h = h * w[f"{at}.norm.weight"] + w[f"{at}.norm.bias"]
            q, key, v = (linear(f"{at}.attention.{name}", h) for name in "qkv")
            scores = jnp.where(mask[:, None] == 0, -1e9, q @ key.mT / 4)
            x = x + linear(f"{at}.attention.out", jax.nn.softmax(scores) @ v)
            h = linear(f"{at}.mlp.2", jax.nn.gelu(linear(f"{at}.mlp.0", x)))
            h = h * slope + jax.lax.stop_gradient(h) * (1 - slope) if k == 1 else h
            x = oa.tap(f"layer_{k}", x + h)
        return x

    return oa.using("jax", port)


def test_plain_code_is_located_by_its_taps(model):
    for part in model.parameters():
        nn.init.normal_(part, std=0.3)

    def blocks(x, mask):
        for block in model.blocks:
            x = block(x, mask)
        return x

    inputs = [(torch.randn(2, 6, WIDTH), batch(padded=True)[0]["attention_mask"])]
    report = oa.check_same(blocks, in_jax(model, eps=(1e-5, 1e-2, 1e-5)), inputs)
    assert report.layer == "blocks.1" and "after blocks.0, and by blocks.1" in repr(report)
    assert [row.counterpart for row in report.layers if row.differs] == ["layer_1", "layer_2"]
    report = oa.check_same(blocks, in_jax(model, slope=0.5), inputs)
    assert report.layer == "blocks.1" and "wrong at blocks.0" in repr(report)
    assert "oa.tap" in repr(oa.check_same(blocks, lambda x, mask: x, inputs))


def test_a_paddle_port_has_other_names_transposed_weights_and_a_fused_layer():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(6, 6), nn.ReLU(), nn.Linear(6, 6), nn.Tanh(), nn.Linear(6, 2))
    first, middle, last = (paddle.nn.Linear(6, n) for n in (6, 6, 2))
    for ours, theirs in zip(model[::2], (first, middle, last)):
        theirs.weight.set_value(ours.weight.numpy(force=True).T.copy())
        theirs.bias.set_value(ours.bias.numpy(force=True))
    layers = [("a", first), ("b", paddle.nn.ReLU()), ("c", middle), ("d", paddle.nn.Tanh())]
    port, inputs = paddle.nn.Sequential(*layers, ("e", last)), [(torch.randn(5, 6),)]
    oa.assert_same(model, oa.using("paddle", port), inputs)
    middle.weight.set_value(model[2].weight.numpy(force=True))
    report = oa.check_same(model, oa.using("paddle", port), inputs)
    assert report.layer == "2" and report.layers[2].counterpart == "c"


def test_only_masked_places_differ_and_where_leaves_them_out(model):
    port = copy.deepcopy(model)
    for block in port.blocks:
        block.attention.at_padding = 0.0
    assert "Only masked places differ" in repr(oa.check_same(model, port, batch(padded=True)))
    options = {"where": lambda input_ids, attention_mask: attention_mask}
    assert "Only the places" in repr(oa.assert_same(model, port, batch(padded=True), **options))
    oa.assert_same(model, port, batch())  # the padding is then of the check's own making
    wrong = spoiled(port, "blocks.2.norm")
    assert oa.check_same(model, wrong, batch(padded=True), **options).layer == "blocks.2.norm"


@pytest.mark.parametrize(
    ("where", "words"),
    [
        (lambda x: x[:1] > -9, "leading axes"),
        (lambda x: x > 99, "has none"),
        (lambda: 1, "must take"),
    ],
)
def test_a_where_that_would_count_nothing_is_refused(where, words):
    with pytest.raises(ValueError, match=words):
        oa.check_same(torch.sin, torch.cos, [(torch.zeros(3),)], where=where)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_a_coarse_copy_passes_with_its_precision_and_a_wrong_layer_still_fails(model, precision):
    dtype = getattr(torch, precision)
    port = copy.deepcopy(model).to(dtype)
    assert f'precision="{precision}"' in repr(oa.check_same(model, port, batch()))
    assert oa.assert_same(model, port, batch(), precision=precision).gradients
    wrong = spoiled(model, "blocks.2.mlp.2").to(dtype)
    assert oa.check_same(model, wrong, batch(), precision=precision).layer == "blocks.2.mlp.2"
    floats = [(torch.randn(3, WIDTH),)]
    oa.assert_same(model.blocks[0].mlp, port.blocks[0].mlp, floats, precision=precision)


def test_tf32_is_suggested_and_allowed():
    def rounded(x):
        return x + (x.half().float() - x).detach()

    pair = (
        torch.matmul,
        lambda a, b: rounded(a) @ rounded(b),
        [(torch.randn(9, 32), torch.randn(32, 9))],
    )
    assert 'precision="tf32"' in repr(oa.check_same(*pair))
    oa.assert_same(*pair, precision="tf32")
    assert not oa.check_same(pair[0], lambda a, b: 1.02 * pair[1](a, b), pair[2], precision="tf32")


def test_a_port_with_no_gradient_is_told_so():
    def looped(x):
        return jax.lax.while_loop(lambda s: s[0] < 1, lambda s: (s[0] + 1, jnp.sin(s[1])), (0, x))[
            1
        ]

    for port in [torch.no_grad()(torch.sin), oa.using("jax", looped)]:
        inputs = [(torch.randn(4),)]
        assert "gradients=False" in repr(oa.check_same(torch.sin, port, inputs))
        assert "as asked" in repr(oa.assert_same(torch.sin, port, inputs, gradients=False))


def test_common_slips_name_their_cause(model):
    assert "Were they copied?" in repr(oa.check_same(model, Model().eval(), batch()))
    report = oa.check_same(torch.add, torch.add, lambda n: [torch.zeros(n), torch.zeros(n)])
    assert "inputs returned a list" in report.incomplete


@pytest.mark.parametrize(
    ("port", "words"),
    [
        (lambda x: x + 0.5, "too large by 0.5"),
        (lambda x: x * 8, "times 8"),
        (lambda x: x.cumsum(1), "The first position along axis 1 agrees"),
    ],
)
def test_the_look_of_an_error_is_told(port, words):
    assert words in repr(oa.check_same(lambda x: x * 1, port, [(torch.randn(2, 5, 4),)]))


def test_the_gradients_that_are_right_are_listed():
    report = oa.check_same(
        lambda a, b, c: a * b * c, lambda a, b, c: a * b.detach() * c, [tuple(torch.randn(3, 4))]
    )
    assert "These differ: b.grad. These agree: a.grad, c.grad." in repr(report)


def test_one_wrong_element_shows_in_a_large_gradient():
    table, ids = nn.Embedding(5000, 64), [(torch.tensor([7, 4321, 7]),)]
    port, nudge = copy.deepcopy(table), torch.zeros(5000, 64)
    oa.assert_same(table, port, ids)
    nudge[2500, 3] = 1e-3
    port.weight.register_hook(lambda g: g + nudge)
    assert "weight.grad" in oa.check_same(table, port, ids).failure.message


def test_a_crash_shows_its_line():
    def port(x):
        return x @ x.new_ones(99)

    assert "in port: return x @ x.new_ones(99)" in repr(
        oa.check_same(torch.sin, port, [(torch.ones(3),)])
    )


def test_a_failure_under_pytest_is_saved_and_replays_in_another_process():
    pair = "lambda x, scale: x * scale, lambda x, scale: x.clip(-9, 9) * scale"
    with pytest.raises(AssertionError) as caught:
        oa.assert_same(*eval(pair), lambda n: oa.args(np.zeros(n), scale=2.0))
    line = str(caught.value).rpartition("pass inputs=")[2].rstrip(".")
    code = f"import opatlas as oa; print(oa.check_same({pair}, {line}).status)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "fail\n"


def test_a_saved_case_gives_back_its_own_librarys_tensors(tmp_path):
    pair = lambda x: x.sin(), lambda x: x.detach().sin() + x - x.detach()
    oa.check_same(*pair, lambda n: torch.zeros(n)).save(tmp_path / "case")
    assert (
        "x.grad" in oa.check_same(*pair, [oa.checks.same.load(tmp_path / "case")]).failure.message
    )


def test_mlx_in_the_checks_and_the_pictures():
    inputs = [(torch.randn(3, 4),)]
    softmax = oa.using("mlx", lambda x: mx.softmax(x, -1))
    assert oa.assert_same(
        lambda x: x.softmax(-1), softmax, inputs, dtypes="float32,bfloat16"
    ).gradients
    detached = oa.using("mlx", lambda x: x * mx.stop_gradient(x))
    assert "x.grad" in oa.check_same(lambda x: x * x, detached, inputs).failure.message
    assert oa.check_same(mx.sin, mx.tanh, lambda n: mx.zeros(n)).status == "fail"
    oa.assert_grad(lambda x: mx.sin(x) * x, mx.array([0.5, 2.0]), order=2)
    assert oa.check_grad(detached, np.float32([0.5, 2.0])).status == "fail"
    assert oa.route(oa.using("mlx", mx.tile), np.zeros(2, "f"), [2]).sources(3) == [(0, (1,))]


@pytest.mark.parametrize("is_backward", [False, True])
def test_taps_in_mlx(is_backward):
    def steps(library, middle):
        return lambda x: oa.tap("c", library.cos(oa.tap("b", middle(oa.tap("a", library.sin(x))))))

    wrong = (lambda h: h * mx.stop_gradient(h)) if is_backward else (lambda h: h * h + 0.01)
    report = oa.check_same(
        steps(torch, torch.square), oa.using("mlx", steps(mx, wrong)), [(torch.randn(9),)]
    )
    assert report.layer == "b"
