import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import loops
import opatlas as oa
from loops import assert_same, cotangent

FOUNDING = [
    ((100,), [2], "float64"),
    *[((), repeats, "float64") for repeats in ([], [2], [3], [2, 3])],
    ((2, 0), [1], "float64"),
    ((2, 100), [0], "float64"),
    ((120,), [2, 2], "float64"),
    ((12, 14), [2, 3], "float64"),
    ((12, 14), [1, 1], "float64"),
    ((2, 10, 5), (1, 1, 1), "float64"),
    ((2, 10, 5), (2, 2), "float64"),
    ((2, 4, 15), (2, 1, 4), "float64"),
    ((2, 4, 5, 7), (3, 2, 1, 2), "float64"),
    ((4, 2, 2, 2, 6), (2, 3, 4, 5, 7), "float64"),
    ((2, 2, 2, 2, 2, 6), (2, 2, 3, 4, 5, 7), "float64"),
    ((1, 2, 3, 4, 5), [1, 1, 1, 2, 1, 2, 1], "float32"),
    ((1, 2, 3, 4, 5, 1, 2), [3, 2, 2, 1, 1, 2, 1], "float32"),
    ((100, 4, 5), [2, 1, 4], "float16"),
    ((100, 4, 5), [2, 1, 4], "bfloat16"),
    ((4, 4, 5), [2, 1, 4], "int32"),
    ((2, 4, 5), [2, 1, 4], "int64"),
    ((2, 4, 5), [2, 1, 4], "bool"),
]


def eager(values, repeats, g):
    x = oa.to_tensor(values, stop_gradient=g is None)
    out = oa.tile(x, repeats)
    if g is None:
        return [out]
    out.backward(g)
    return [out, x.grad]


def static(values, repeats, g, rewrite=lambda program: program, unknown=False):
    with oa.static.program_guard(oa.static.Program()) as program:
        x = oa.static.data("x", [-1] * values.ndim if unknown else values.shape, values.dtype)
        x.stop_gradient = g is None
        out = oa.tile(x, repeats)
    program = rewrite(program)
    fetch = [program[out.name]]
    if g is not None:
        fetch += oa.static.gradients(fetch[0], program["x"], g)
    results = oa.static.Executor().run(program, {"x": values}, fetch)
    from_tensors = [isinstance(count, oa.Tensor) for count in repeats]
    if not unknown:
        hidden = [False] * (out.ndim - len(repeats)) + from_tensors
        assert fetch[0].shape == tuple(-1 if h else n for h, n in zip(hidden, results[0].shape))
    return results


def decomposed(values, repeats, g):
    return static(values, repeats, g, oa.static.decompose)


def decomposed_with_unknown_sizes(values, repeats, g):
    return static(values, repeats, g, oa.static.decompose, unknown=True)


MODES = [eager, static, decomposed, decomposed_with_unknown_sizes]


def check_against_the_loop(values, repeats, spelled=None):
    expected, g = [loops.tile(values, repeats)], None
    if values.dtype.kind not in "biu":
        g = cotangent(expected[0].shape, values.dtype)
        expected.append(loops.tile_grad(g, values.shape, repeats))
    for mode in MODES[:1] if values.dtype.name in ("uint8", "int8", "int16") else MODES:
        for got, want in zip(mode(values, spelled or repeats, g), expected, strict=True):
            assert_same(got, want)


def random_values(shape, dtype):
    values = np.random.default_rng(0).uniform(-1, 1, shape)
    return np.asarray(values > 0 if dtype == "bool" else abs(values) * 100).astype(dtype)


@pytest.mark.parametrize(("shape", "repeats", "dtype"), FOUNDING, ids=str)
def test_founding_case(shape, repeats, dtype):
    check_against_the_loop(random_values(shape, dtype), repeats)


@given(
    st.lists(st.integers(0, 3), max_size=4),
    st.lists(st.integers(0, 3), max_size=4),
    st.sampled_from(loops.ALL_DTYPES),
)
def test_any_shape_repeats_and_dtype(shape, repeats, dtype):
    check_against_the_loop(random_values(shape, dtype).T, repeats)


@pytest.mark.parametrize(
    "spell",
    [
        lambda counts: [oa.to_tensor([n], "int32") for n in counts],
        lambda counts: [oa.to_tensor(counts[0]), *counts[1:]],
        lambda counts: [*counts[:-1], oa.to_tensor([counts[-1]], "int32")],
    ],
)
@pytest.mark.parametrize(
    ("shape", "repeats"), [((100,), [2]), ((12, 14), [1, 1]), ((12, 14), [2, 3])]
)
def test_repeats_as_tensors(shape, repeats, spell):
    values = random_values(shape, "float64")
    check_against_the_loop(values, repeats, spell(repeats))
    g = cotangent(loops.tile(values, repeats).shape)
    out, gradient = eager(values, oa.to_tensor(repeats, "int32"), g)
    assert_same(out, loops.tile(values, repeats))
    assert_same(gradient, loops.tile_grad(g, shape, repeats))


@pytest.mark.parametrize("repeats", [[], [2], [3], [2, 3]])
def test_a_scalar_keeps_a_scalar_gradient(repeats):
    x = oa.to_tensor(1.5, stop_gradient=False)
    out = oa.tile(x, repeats)
    out.retain_grads()
    out.backward()
    assert out.shape == out.grad.shape == tuple(repeats)
    assert_same(x.grad, np.float32(np.prod(repeats)))


@pytest.mark.parametrize(("shape", "repeats", "dtype"), FOUNDING[16:18], ids=str)
def test_sum_then_backward_at_rank_seven(shape, repeats, dtype):
    x = oa.to_tensor(random_values(shape, dtype), stop_gradient=False)
    oa.tile(x, repeats).sum().backward()
    assert_same(x.grad, loops.full(shape, np.prod(repeats), dtype))


def test_bfloat16_carried_as_bits():
    bits = oa.bfloat16_to_bits(random_values((100, 4, 5), "float32"), truncate=True)
    expected = loops.tile(bits, [2, 1, 4])
    assert_same(oa.tile(bits, [2, 1, 4]), expected)
    assert_same(oa.bfloat16_to_bits(oa.tile(oa.bfloat16_from_bits(bits), [2, 1, 4])), expected)


@pytest.mark.parametrize("names", [("input", "repeat_times"), ("x", "dims"), ("input", "dims")])
def test_aliases(names):
    assert oa.tile(**dict(zip(names, ([1, 2], [2])))).tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize("extra", [{"input": [1]}, {"dims": [1]}])
def test_an_argument_given_twice(extra):
    with pytest.raises(TypeError, match="must be given once"):
        oa.tile([1], [2], **extra)


def test_second_and_third_order_alternate_between_copying_and_summing():
    x = oa.to_tensor([[1.0, 2.0]], stop_gradient=False)
    g = oa.to_tensor([[1.0, 2.0], [3.0, 4.0]], stop_gradient=False)
    h = oa.to_tensor([[5.0, 6.0]], stop_gradient=False)
    [first] = oa.grad(oa.tile(x, [2, 1]), x, g, create_graph=True)
    second, in_x = oa.grad(first, [g, x], h, create_graph=True)
    [third] = oa.grad(second, h, g)
    assert first.tolist() == third.tolist() == [[4, 6]]
    assert second.tolist() == [[5, 6], [5, 6]]
    assert in_x.tolist() == [[0, 0]]


def test_rank_32():
    x = oa.to_tensor(np.arange(4.0).reshape((2,) + (1,) * 30 + (2,)), stop_gradient=False)
    out = oa.tile(x, [2, 2] + [1] * 29 + [3])
    out.backward()
    assert out.shape == (4, 2) + (1,) * 29 + (6,)
    assert x.grad.numpy().ravel().tolist() == [12] * 4


@pytest.mark.parametrize(
    ("x", "repeats", "message"),
    [
        (np.ones(2), [1] * 33, "rank limit of 32"),
        (np.ones(2), range(10**30), "rank limit of 32"),
        (np.ones((1,) * 33), [1], "rank 33"),
        (np.ones(2), [2**30 + 1], "16 GiB"),
        (np.ones(4), [2**62], "16 GiB"),
        (np.ones(2), [2**63], "fit int64"),
        (np.ones((0, 4)), [1, 2**62], "64-bit index"),
    ],
)
def test_limits(x, repeats, message):
    with pytest.raises(ValueError, match=f"^tile: .*{message}"):
        oa.tile(x, repeats)


def test_an_empty_result_allocates_nothing_on_the_way():
    assert oa.tile(np.ones((2, 2)), [2**40, 0]).shape == (2**41, 0)
