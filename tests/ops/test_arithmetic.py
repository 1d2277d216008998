import enum
import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as hnp

import opatlas as oa
from loops import assert_same

BINARY = "add sub mul truediv pow eq ne lt le gt ge".split()  # noqa: SIM905


@pytest.mark.parametrize("name", BINARY)
def test_binary_operators_from_either_side(name):
    f, a, b = getattr(operator, name), [1.0, 2.0, 4.0], 2.0
    x = oa.to_tensor(a)
    assert f(x, b).tolist() == f(np.array(a), oa.to_tensor(b)).tolist() == [f(n, b) for n in a]
    assert f(b, x).tolist() == [f(b, n) for n in a]


@pytest.mark.parametrize("name", ["exp", "log", "tanh", "sin", "cos"])
def test_unary_functions(name):
    x = oa.to_tensor(0.7, "float64")
    expected = pytest.approx(getattr(math, name)(0.7), rel=1e-14)
    assert getattr(oa, name)(x).item() == getattr(x, name)().item() == expected


@pytest.mark.parametrize(
    ("a", "b", "dtype"),
    [
        ("float16", 0.5, "float16"),
        ("bfloat16", 2, "bfloat16"),
        ("int8", 2, "int8"),
        ("int32", 0.5, "float32"),
        ("float64", 1j, "complex128"),
        ("bool", True, "bool"),
        ("bool", 2, "int64"),
        ("float32", np.sqrt(4), "float32"),
        ("float16", np.float32(2), "float16"),
        ("int32", np.int64(2), "int32"),
        ("int32", np.float64(2), "float32"),
        ("float32", np.array(2.0), "float32"),
        ("bfloat16", oa.ones([], "float64"), "bfloat16"),
        ("uint8", oa.ones([], "int64"), "uint8"),
        ("int32", oa.ones([], "float64"), "float64"),
        ("float32", np.ones(1, np.int64), "float32"),
        ("float32", np.ones(1), "float64"),
        ("bfloat16", np.ones(1, np.float16), "float32"),
    ],
)
def test_mixing_dtypes(a, b, dtype):
    assert (oa.ones([1], a) * b).dtype == (b * oa.ones([1], a)).dtype == dtype


def test_a_python_float_is_not_rounded_to_float32_on_its_way_to_float64():
    assert (oa.ones([], "float64") * 0.1).item() == 0.1


def test_each_gradient_has_its_input_dtype():
    x, y = (oa.to_tensor([2.0], dtype, stop_gradient=False) for dtype in ("float16", "float64"))
    (x * y).backward()
    assert (x.grad.dtype, y.grad.dtype) == (x.dtype, y.dtype)


def test_powers_at_zero_to_any_order():
    x = oa.to_tensor(0.0, stop_gradient=False)
    y, derivatives = x**2, []
    for _ in range(4):
        [y] = oa.grad(y, x, create_graph=True)
        derivatives.append(y.item())
    assert derivatives == [0, 2, 0, 0]


def test_a_negative_integer_power():
    with pytest.raises(ValueError, match="pow: y must not be negative"):
        oa.to_tensor([2]) ** -1


def test_matmul():
    a, v = oa.to_tensor([[1, 2], [3, 4]]), [5, 6]
    assert (a @ a).tolist() == [[7, 10], [15, 22]]
    assert ((a @ v).tolist(), (v @ a).tolist(), (a[0] @ v).tolist()) == ([17, 39], [23, 34], 17)


def test_reductions():
    x = oa.to_tensor([[1, 2, 3], [4, 5, 250]], "uint8")
    assert x.sum().tolist() == x.sum([]).tolist() == 265
    assert x.sum(-1, keepdim=True).tolist() == [[6], [259]]
    assert oa.mean(x.numpy(), 0).tolist() == [2.5, 3.5, 126.5]
    assert (x[0].sum() - x.sum()).item() == -259
    assert oa.sum(np.uint64([2**63, 1])).item() == 2**63 + 1


def test_masks_stay_masks_when_added_or_multiplied():
    a, b = oa.to_tensor([False, False, True, True]), oa.to_tensor([False, True, False, True])
    assert_same(a + b, [p or q for p, q in zip(a.tolist(), b.tolist())])
    assert_same(a * b, [p and q for p, q in zip(a.tolist(), b.tolist())])


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "^mean: .*Paddle.*NumPy.*astype", lambda x: x.mean()),
        (TypeError, "^mean: .*got bool", lambda x: (x > 1).mean()),
        (TypeError, "^negative: .*Paddle.*~x", lambda x: -(x > 1)),
        (ValueError, "^less: y must be from 0 to 255", lambda x: x < oa.to_tensor(257)),
    ],
)
def test_what_paddle_would_silently_round_or_wrap(error, message, call):
    with pytest.raises(error, match=message):
        call(oa.to_tensor([1, 2], "uint8"))


class Rate(float):
    pass


@pytest.mark.parametrize("number", [oa.ones([3]).size, enum.IntEnum("N", "a b c").c, Rate(3)])
@pytest.mark.parametrize(
    "use",
    [
        lambda n: oa.ones([2], "float16") / n,
        lambda n: n - oa.ones([2], "int8"),
        lambda n: oa.to_tensor(n),
        lambda n: oa.stack([[n, 0.5]]),
        lambda n: oa.arange(n),
        lambda n: oa.full([2], n),
        lambda n: oa.where([True, False], n, 0),
        lambda n: oa.ones([2]).masked_fill([True, False], n),
    ],
)
def test_a_subclass_of_a_number_is_that_number(use, number):
    assert_same(use(number), use(3.0 if isinstance(number, float) else 3))


@given(hnp.basic_indices((3, 4, 2), allow_newaxis=True))
def test_indexing_reads_as_numpy_does(key):
    array = np.arange(24.0).reshape(3, 4, 2)
    x = oa.to_tensor(array, stop_gradient=False)
    assert_same(x[key], array[key])
    x[key].backward(array[key])
    assert_same(x.grad, np.where(np.isin(array, array[key]), array, 0))


@pytest.mark.parametrize(
    ("before", "shape", "after"),
    [
        ((2, 3), [0, -1], (2, 3)),
        ((2, 3, 4), [-1, 0], (8, 3)),
        ((2, 0), [0, 5], (0, 5)),
        ((2, 0), [0, -1], (0, 2)),
        ((2, 0), [-1, 3], (0, 3)),
    ],
)
def test_reshape_reads_zero_and_minus_one_as_paddle_does(before, shape, after):
    out = oa.reshape(np.arange(math.prod(before)).reshape(before), shape)
    assert out.shape == after
    assert [out[i].item() for i in np.ndindex(after)] == list(range(out.size))


def test_expand():
    assert oa.expand([[1], [2]], [2, -1, 2]).tolist() == [[[1, 1], [2, 2]]] * 2
