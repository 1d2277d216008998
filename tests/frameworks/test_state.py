"""Whatever a check or a picture is lent comes back as it was."""

import contextlib
import copy
import random
import sys
import threading
import warnings
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch
from torch import nn
from torch.torch_version import TorchVersion

import opatlas as oa
from opatlas.calls.libraries.torch import PyTorch
from opatlas.checks.kernel import assert_case, find_case
from opatlas.values.libraries import to_host

FALLBACK = "FLAGS_enable_api_kernel_fallback"


def settings():
    return (
        torch.get_default_dtype(),
        torch.is_grad_enabled(),
        torch.overrides._len_torch_function_stack(),
        torch.get_rng_state().numpy().tobytes(),
        paddle.get_default_dtype(),
        paddle.is_grad_enabled(),
        paddle.get_flags(FALLBACK),
        jax.enable_x64.value,
        np.random.get_state()[1].tobytes(),
        np.random.get_state()[2],
        random.getstate(),
        np.geterr(),
        list(warnings.filters),
    )


def held(module):
    def values(tensor):
        return None if tensor is None else (str(tensor.dtype), to_host(tensor).tobytes())

    named = [*module.named_parameters(), *module.named_buffers()]
    tensors = [(name, id(t), values(t), values(t.grad), t.requires_grad) for name, t in named]
    return tensors, module.training, sorted(vars(module))


class Restless(nn.Module):
    """It changes all that it can."""

    def __init__(self):
        super().__init__()
        self.linear, self.history = nn.Linear(4, 4), []
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls = self.calls + 1
        self.history.append(np.random.rand() + random.random())
        self.last, self.training = x, not self.training
        warnings.simplefilter("ignore")
        return self.linear(x) * self.calls * len(self.history)


TORCH = {
    "batch norm": lambda: nn.BatchNorm1d(4),
    "parametrized": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(4, 4)),
    "hooked": lambda: nn.utils.spectral_norm(nn.Linear(4, 4)),
    "dropout": lambda: nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.3)),
    "restless": Restless,
}
USES = {
    "same": lambda m, twin, x: oa.assert_same(m, twin, [(x,)]),
    "same, closed over": lambda m, twin, x: oa.assert_same(
        lambda x: m(x), twin.__call__, lambda: torch.randn(8, 4)
    ),
    "same, as an argument": lambda m, twin, x: oa.assert_same(
        lambda m, x: m(x), lambda m, x: m(x) * 1, [(m, x)]
    ),
    "grad": lambda m, twin, x: oa.check_grad(m, x),
    "grad, closed over": lambda m, twin, x: oa.check_grad(lambda x: m(x), x),
    "show": lambda m, twin, x: drawn_or_refused(oa.show, m, x),
    "show_steps": lambda m, twin, x: drawn_or_refused(oa.show_steps, [m], x),
    "show_difference": lambda m, twin, x: drawn_or_refused(oa.show_difference, [m, twin], x),
}


def drawn_or_refused(show, *args):
    with contextlib.suppress(ValueError):
        show(*args)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", TORCH)
def test_a_torch_module_is_left_as_it_was(name, use):
    torch.manual_seed(0)
    module, x = TORCH[name](), torch.randn(8, 4)
    twin = copy.deepcopy(module)
    for parameter in module.parameters():
        parameter.grad = torch.ones_like(parameter)
    before = held(module), held(twin), settings(), x.tolist()
    USES[use](module, twin, x)
    assert (held(module), held(twin), settings(), x.tolist()) == before
    assert getattr(module, "history", []) == []
    assert module(x).dtype == torch.float32


@pytest.mark.filterwarnings("ignore:When training")
@pytest.mark.parametrize("use", ["same", "same, as an argument", "grad", "show"])
def test_a_paddle_layer_is_left_as_it_was(use):
    paddle.seed(0)
    layer = paddle.nn.Sequential(paddle.nn.BatchNorm1D(4), paddle.nn.Dropout(0.3))
    twin, x = copy.deepcopy(layer), paddle.randn([8, 4])
    layer(x).sum().backward()
    twin.set_state_dict(layer.state_dict())
    draws, before = paddle.get_rng_state(), (held(layer), settings())
    following = paddle.rand([3]).tolist()
    paddle.set_rng_state(draws)
    USES[use](layer, twin, x)
    assert (held(layer), settings()) == before
    assert paddle.rand([3]).tolist() == following


def test_a_module_is_found_however_a_function_reaches_it():
    norm = nn.BatchNorm1d(4)
    models = SimpleNamespace(by_name={"norm": [norm]})

    class Holder:
        shared = norm

        def __call__(self, x):
            return self.helper(x)

        def helper(self, x):
            return self.shared(x)

    before = held(norm)
    for f in [lambda x: models.by_name["norm"][0](x), Holder(), lambda x, *, m=norm: m(x)]:
        oa.assert_same(f, f, [(torch.randn(8, 4),)])
        assert held(norm) == before


def test_a_loose_tensor_keeps_its_values_and_its_views():
    memory = torch.zeros(6)
    first_half = memory[:3]

    def through_memory(x):
        first_half.copy_(x.detach())
        return memory[:3] + x

    oa.assert_same(lambda x: x.detach() + x, through_memory, [(torch.ones(3),)])
    assert not memory.any()


def test_a_kernel_check_leaves_a_module_that_the_kernel_uses():
    norm = nn.BatchNorm1d(2)

    def flip(x, axes):
        norm(torch.randn(4, 2))
        return torch.flip(x, axes)

    before = held(norm), settings()
    kernel = oa.using("torch", flip)
    oa.check_op("flip", kernel, dtypes="int8")
    assert_case(find_case("flip", "int8-mixed(2,3)@0"), kernel)
    assert (held(norm), settings()) == before


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_all_is_put_back_after_an_error(error):
    norm = nn.BatchNorm1d(4)

    def failing(x):
        norm(x)
        torch.set_default_dtype(torch.float64)
        torch.set_grad_enabled(False)
        raise error

    x = torch.randn(8, 4)
    before = held(norm), settings()
    for use in ["same", "grad", "show"]:
        with contextlib.suppress(error, AssertionError):
            USES[use](failing, norm, x)
        assert (held(norm), settings()) == before


def interrupted(action, at_line):
    """Run it with Ctrl-C at one of the package's lines, and say how many there were."""
    lines = 0

    def trace(frame, event, _):
        nonlocal lines
        if not frame.f_globals.get("__name__", "").startswith(("opatlas.calls", "contextlib")):
            return None
        lines += event == "line"
        if event == "line" and lines == at_line:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            action()
    finally:
        sys.settrace(None)
    return lines


@pytest.mark.parametrize("use", ["grad", "same"])
def test_ctrl_c_may_strike_at_any_line(use):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(4, 2), nn.BatchNorm1d(2), nn.Dropout(0.1))
    twin, x = copy.deepcopy(module), torch.randn(8, 4)
    module(x).sum().backward()
    twin.load_state_dict(module.state_dict())
    lines = interrupted(lambda: USES[use](module, twin, x), 0)
    before = held(module), settings()
    for line in random.Random(0).sample(range(1, min(lines, 20_000)), 60):
        interrupted(lambda: USES[use](module, twin, x), line)
        assert (held(module), settings()) == before, line


def test_checks_in_two_threads_change_nothing_for_a_third():
    modules, x = [nn.Sequential(nn.Linear(4, 4), nn.Tanh()) for _ in range(2)], torch.randn(3, 4)
    verdicts, seen = [], set()

    def work(module):
        for _ in range(3):
            verdicts.append(oa.check_grad(module, x).status)
            verdicts.append(oa.check_same(np.sin, np.sin, [(np.ones(3),)]).status)

    before = settings()
    threads = [threading.Thread(target=work, args=[module]) for module in modules]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        seen.add(torch.ones(1).dtype)
    assert verdicts == ["pass"] * 12 and seen == {torch.float32}
    assert settings() == before


def test_marking_and_calling_leave_paddles_flag():
    before = paddle.get_flags(FALLBACK)
    paddle.set_flags({FALLBACK: False})
    try:
        oa.using("paddle", paddle.sin, "cpu")(np.ones(2))
        assert paddle.get_flags(FALLBACK) == {FALLBACK: False}
    finally:
        paddle.set_flags(before)


def test_a_donated_argument_is_a_copy():
    def f(x, ids):
        return jnp.sin(x) * ids, ids + 1

    donating, x, ids = jax.jit(f, donate_argnums=(0, 1)), jnp.arange(4.0), jnp.arange(4)
    oa.assert_same(f, donating, [(x, ids)])
    oa.assert_same(donating, f, [(x, ids)])
    oa.assert_grad(donating, x, ids)
    oa.route(jax.jit(lambda x, ids: x[ids], donate_argnums=0), x, ids)
    assert x.tolist() == ids.tolist() == [0, 1, 2, 3]


def test_a_lazy_module_is_refused_before_it_is_changed():
    lazy = nn.LazyLinear(3)
    with pytest.raises(ValueError, match="LazyLinear is a lazy module"):
        oa.check_same(lazy, lazy, [(torch.ones(2, 4),)])
    assert lazy.has_uninitialized_params()


@pytest.mark.parametrize("version", ["2.4.1", "2.5.1+cu121"])
def test_an_old_pytorch_is_refused(monkeypatch, version):
    monkeypatch.setattr(torch, "__version__", TorchVersion(version))
    for use in ["same", "grad"]:
        with pytest.raises(ValueError, match=r"needs PyTorch 2\.6 or later"):
            USES[use](torch.sin, torch.sin, torch.ones(3))
    oa.assert_same(np.sin, np.sin, [(np.ones(3),)])


def test_the_float64_run_covers_what_takes_the_default_dtype():
    with PyTorch().widening():
        found = [torch.arange(1, 2) / 3, torch.tensor([1 / 3]), torch.linspace(1 / 3, 1, 1)]
    assert [third.item() for third in found] == [1 / 3] * 3


def test_a_mode_that_comes_back_after_the_check_widens_nothing():
    """PyTorch lifts a mode in a generator, which puts it back whenever it is collected."""
    modes = []

    def f(x):
        modes.extend(torch.overrides._get_current_function_mode_stack())
        return x.sin()

    assert oa.check_grad(f, torch.randn(5)) and modes
    with modes[0]:
        assert (torch.ones(1) * 2).dtype == torch.float32
