"""check_grad through each framework's own differentiation and its own way to write a backward."""

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch

import opatlas as oa

X = np.array([[0.5, -1.5, 2.0], [0.7, 1.1, -0.4]])


class Torch:
    module, detach = torch, staticmethod(torch.detach)

    def tensor(self, array, dtype="float64"):
        return torch.tensor(array, dtype=getattr(torch, dtype))

    def custom(self, forward, backward):
        class Custom(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return forward(x)

            @staticmethod
            def backward(ctx, g):
                return backward(g, *ctx.saved_tensors)

        return Custom.apply


class Paddle:
    module, detach = paddle, staticmethod(lambda x: x.detach())

    def tensor(self, array, dtype="float64"):
        return paddle.to_tensor(array).astype(dtype)

    def custom(self, forward, backward):
        class Custom(paddle.autograd.PyLayer):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return forward(x)

            @staticmethod
            def backward(ctx, g):
                return backward(g, *ctx.saved_tensor())

        return Custom.apply


class Jax:
    module, detach = jnp, staticmethod(jax.lax.stop_gradient)

    def tensor(self, array, dtype="float64"):
        with jax.enable_x64(True):
            return jnp.asarray(array, dtype)

    def custom(self, forward, backward):
        f = jax.custom_vjp(lambda x: forward(x))
        f.defvjp(lambda x: (f(x), x), lambda x, g: (backward(g, x),))
        return f


@pytest.fixture(params=[Torch(), Paddle(), Jax()], ids=lambda library: type(library).__name__)
def library(request):
    return request.param


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_tile_passes_to_third_order_alone_and_inside_tanh(library, dtype):
    xp, x = library.module, library.tensor(X[:1, :2], dtype)
    assert oa.check_grad(xp.tile, x, (2, 1), order=3)
    assert oa.check_grad(lambda x: xp.tanh(xp.tile(x, (2, 1))), x, order=3)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_wrong_entry_in_a_custom_backward_is_named(library, dtype):
    xp, x = library.module, library.tensor(X, dtype)
    slip = library.tensor([[1, 1, 1], [1, 1, 1.01]], dtype)
    assert oa.check_grad(library.custom(xp.sin, lambda g, x: g * xp.cos(x)), x)
    report = oa.check_grad(library.custom(xp.sin, lambda g, x: g * xp.cos(x) * slip), x)
    assert (report.order, report.input_index, report.output_index) == (1, (1, 2), (1, 2))
    assert (report.expected, report.got) == pytest.approx(np.cos(-0.4) * np.array([1, 1.01]))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision(library, dtype):
    def roll(by):
        return lambda x, *_: library.module.roll(x.reshape([-1]), by).reshape([2, 3])

    if isinstance(library, Paddle):  # on a CPU it has hardly any half-precision kernels

        def roll(by):
            return lambda x, *_: paddle.roll(x.astype("float32"), by).astype(x.dtype)

    x = library.tensor(X, dtype)
    assert oa.check_grad(roll(1), x)
    assert oa.check_grad(library.custom(roll(1), roll(1)), x).status == "fail"


@pytest.mark.parametrize("cut", ["input", "cotangent", "both"])
def test_a_detached_backward_fails_at_second_order(library, cut):
    def backward(g, x):
        g = g if cut == "input" else library.detach(g)
        return 2 * g * (x if cut == "cotangent" else library.detach(x))

    report = oa.check_grad(library.custom(lambda x: x * x, backward), library.tensor(X), order=3)
    assert (report.status, report.order, report.got) == ("fail", 2, 0)
    assert report.argument in {"input": [0], "cotangent": [1], "both": [0, 1]}[cut]


def test_a_fault_at_third_order_alone(library):
    xp, x = library.module, library.tensor(X)
    cos = library.custom(xp.cos, lambda g, x: -g * xp.sin(library.detach(x)))
    sin = library.custom(xp.sin, lambda g, x: g * cos(x))
    assert oa.check_grad(sin, x, order=2)
    assert oa.check_grad(sin, x, order=3).order == 3
    assert not oa.check_grad(sin, x, order=3)


def test_several_arguments_and_outputs(library):
    def f(a, unused, scale, b):
        return a.argmax(), scale * a * b, (a * a).sum(), a

    a, b = library.tensor(X), library.tensor(X[::-1].copy())
    assert "covers arguments 0, 1, 3." in oa.check_grad(f, a, a, 2.0, b, order=2).message


def test_zero_dimensional_and_empty(library):
    assert oa.check_grad(library.module.sin, library.tensor(0.5), order=2)
    assert oa.check_grad(library.module.sin, library.tensor(np.ones((2, 0))))


def test_complex_gradients_follow_each_librarys_own_convention(library):
    z = library.tensor(X + 1j * X[::-1], "complex64")
    plain = library.custom(lambda z: z * z, lambda g, z: 2 * g * z)
    conjugated = library.custom(lambda z: z * z, lambda g, z: 2 * g * z.conj())
    right, wrong = (plain, conjugated) if isinstance(library, Jax) else (conjugated, plain)
    assert oa.check_grad(lambda z: (z * z, library.module.abs(z)), z)
    assert oa.check_grad(right, z)
    assert oa.check_grad(wrong, z).status == "fail"


def test_libraries_cannot_be_mixed():
    with pytest.raises(TypeError, match="one library, got jax and torch"):
        oa.check_grad(lambda a, b: a, torch.ones(2), jnp.ones(2))


def test_torch_tensors_and_state_are_left_alone():
    x, state = torch.tensor(X).t().requires_grad_(), torch.get_rng_state()
    with torch.no_grad():
        assert oa.check_grad(torch.sin, x)
    assert "writes to its input" in oa.check_grad(torch.relu_, x).message
    assert x.grad is None
    assert np.array_equal(x.detach(), X.T)
    assert torch.equal(state, torch.get_rng_state())


def test_a_float32_torch_module_and_a_sparse_gradient():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.GELU(), torch.nn.LayerNorm(8))
    assert oa.check_grad(model, torch.randn(4, 3), order=2)
    assert all(parameter.grad is None for parameter in model.parameters())
    ids = torch.tensor([1, 1, 0])
    embedding = torch.nn.functional.embedding
    assert oa.check_grad(lambda table: embedding(ids, table, sparse=True), torch.tensor(X))


def test_jax_stays_in_float32_afterwards():
    assert oa.check_grad(jax.jit(jax.nn.softmax), jnp.asarray(X, "float32"), order=2)
    assert jnp.ones(1).dtype == "float32"


def test_the_fault_that_fast_mode_passes():
    doubled = Torch().custom(torch.sin, lambda g, x: 2 * g * torch.cos(x))
    x = torch.tensor(np.random.default_rng(0).standard_normal(100_000), requires_grad=True)
    assert torch.autograd.gradcheck(doubled, x, fast_mode=True)
    report = oa.check_grad(doubled, x)
    assert report.got == pytest.approx(2 * report.expected)


def test_the_third_derivative_of_pytorchs_layer_norm_is_wrong():
    def fused(x):
        return torch.nn.functional.layer_norm(x, (4,))

    def written_out(x):
        return (x - x.mean()) / (x.var(correction=0) + 1e-5).sqrt()

    def derivatives(f):
        y = f(x)[0]
        return [(y := torch.autograd.grad(y, x, create_graph=True)[0][0]).item() for _ in range(3)]

    x = torch.tensor([0.5, -1.5, 2.0, 0.3], dtype=torch.float64, requires_grad=True)
    assert np.isclose(derivatives(fused), derivatives(written_out)).tolist() == [True, True, False]
    assert oa.check_grad(written_out, x, order=3)
    report = oa.check_grad(fused, x, order=3)
    assert (report.status, report.order) == ("fail", 3)
