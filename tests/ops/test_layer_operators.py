"""max and its kin, softmax and einsum, against NumPy and gradients worked out by hand."""

import numpy as np
import pytest

import opatlas as oa


def gradient(f, values):
    x = oa.to_tensor(values, stop_gradient=False)
    f(x).sum().backward()
    return x.grad.tolist()


def test_winners_share_the_gradient_and_losers_get_none():
    assert gradient(lambda x: x.max(1), [[1.0, 5.0, 5.0], [7.0, 2.0, 3.0]]) == [
        [0, 0.5, 0.5],
        [1, 0, 0],
    ]
    assert gradient(oa.min, [2.0, 1.0, 3.0]) == [0, 1, 0]
    assert gradient(lambda x: oa.maximum(x, 0), [-1.0, 0.0, 2.0]) == [0, 0.5, 1]
    assert gradient(abs, [-np.inf, -2.0, 0.0, 3.0]) == [-1, -1, 0, 1]


def test_a_loser_gets_zero_even_from_an_infinite_gradient():
    assert gradient(lambda x: oa.sqrt(x.max()), [-1.0, 0.0]) == [0, np.inf]


def test_max_refuses_dim_since_pytorch_would_return_a_pair():
    with pytest.raises(TypeError, match="max: dim is not offered"):
        oa.ones([2, 3]).max(dim=1)


def test_softmax_takes_large_and_masked_scores():
    scores = np.array([1000 + np.log(3), 1000, -np.inf])
    assert oa.softmax(scores).tolist() == pytest.approx([0.75, 0.25, 0])
    assert gradient(lambda x: oa.softmax(x)[0], scores) == pytest.approx([3 / 16, -3 / 16, 0])


def test_einsum_agrees_with_numpy_on_random_equations():
    rng = np.random.default_rng(0)
    for _ in range(300):
        sizes = dict(zip("abcD", rng.integers(0, 4, 4)))
        parts = ["".join(rng.choice([*sizes], rng.integers(4))) for _ in range(rng.integers(1, 4))]
        leading = [(2, 3), (1, 3), (3,), ()] if rng.random() < 0.3 else [()]
        dots = "..." if len(leading) > 1 else ""
        operands = []
        for part in parts:
            own = {name: 1 if rng.random() < 0.1 else size for name, size in sizes.items()}
            shape = (*leading[rng.integers(len(leading))], *(own[name] for name in part))
            operands.append(rng.integers(-5, 6, shape))
        equation = ",".join(dots + part for part in parts)
        if rng.random() < 0.7:
            kept = [name for name in sorted(set("".join(parts))) if rng.random() < 0.5]
            equation += "->" + "".join(rng.permutation([dots, *kept]))
        expected = np.einsum(equation, *operands)
        got = oa.einsum(equation, *operands)
        assert (got.shape, got.tolist()) == (expected.shape, expected.tolist()), equation


@pytest.mark.parametrize(
    "f",
    [
        lambda x: oa.softmax(x, 0),
        lambda x: oa.einsum("ij,kj,k->i", x, x, x[:, 0]) ** 2,
        lambda x: oa.sin(x.max(1) * x.min() + oa.maximum(x, 1).sum()),
        lambda x: oa.sqrt(abs(x)),
    ],
)
def test_three_orders_of_gradient(f):
    oa.assert_grad(f, np.array([[0.5, -1.25, 2.0], [1.5, 0.75, -0.5]]), order=3)
