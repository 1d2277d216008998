import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import loops
import opatlas as oa
from loops import assert_same
from opatlas.cases.base import CASES
from rare import calls_of

any_dtype = st.sampled_from(loops.ALL_DTYPES)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize(
    "shape", [(100, 100), (1000, 100), (100, 1000), (99, 101), (2, 2), (67, 67)]
)
def test_founding_eye(shape, dtype):
    assert_same(oa.eye(*shape, dtype), loops.eye(*shape, dtype))


@given(st.integers(0, 6), st.integers(0, 6), any_dtype)
def test_any_eye(rows, columns, dtype):
    assert_same(oa.eye(rows, columns, dtype), loops.eye(rows, columns, dtype))


def test_eye_defaults_and_sizes_as_tensors():
    assert_same(oa.eye(oa.to_tensor([2])), loops.eye(2, 2, "float32"))
    assert_same(oa.eye(np.int8(1), oa.to_tensor(3)), loops.eye(1, 3, "float32"))


@pytest.mark.parametrize("size", [[2], oa.to_tensor([2, 3]), oa.to_tensor(2.7), "2", None])
def test_eye_takes_one_integer(size):
    with pytest.raises(TypeError, match="eye: num_rows"):
        oa.eye(size)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_founding_ones(dtype):
    assert_same(oa.ones([3, 4], dtype), loops.full((3, 4), 1, dtype))


@given(st.lists(st.integers(0, 3), max_size=4), st.integers(0, 100), any_dtype, any_dtype)
def test_any_constant(shape, value, dtype, other):
    x = np.zeros(shape, other)
    for fill, plain, like in [
        (value, lambda s, d: oa.full(s, value, d), lambda x, d: oa.full_like(x, value, d)),
        (1, oa.ones, oa.ones_like),
        (0, oa.zeros, oa.zeros_like),
    ]:
        assert_same(plain(shape, dtype), loops.full(shape, fill, dtype))
        assert_same(plain(shape, None), loops.full(shape, fill, "float32"))
        assert_same(like(x, dtype), loops.full(shape, fill, dtype))
        assert_same(like(x, None), loops.full(shape, fill, other))


def test_default_dtype_follows_the_kind_of_fill():
    assert [oa.full([], v).dtype.name for v in (1, 0.5, np.float64(1), True, 1j)] == [
        *["float32"] * 3,
        "bool",
        "complex128",
    ]


def test_like_forms_are_constants():
    x = oa.to_tensor([2.0, 3.0], stop_gradient=False)
    assert oa.ones_like(x).stop_gradient
    (x * oa.full_like(x, 5)).backward()
    assert x.grad.tolist() == [5, 5]


def static_fill(value, dtype):
    with oa.static.program_guard(oa.static.Program()) as program:
        out = oa.full_like(oa.static.data("x", [-1], dtype), value)
    return oa.static.Executor().run(program, {"x": np.zeros(1, dtype)}, [out])[0]


@pytest.mark.parametrize(
    "fill",
    [
        lambda value, dtype: oa.full([1], value, dtype),
        lambda value, dtype: oa.full_like(np.zeros(1, dtype), value),
        static_fill,
    ],
)
@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (1315454564656, "int64", 1315454564656),
        (2**53 + 1, "int64", 2**53 + 1),
        (oa.to_tensor([2**53 + 1]), "int64", 2**53 + 1),
        (2**63 - 1, "int64", 2**63 - 1),
        (2**64 - 1, "uint64", 2**64 - 1),
        (2**24 + 1, "int32", 2**24 + 1),
        (-2.7, "int32", -2),
        (0.1, "float64", 0.1),
        (0.1 + 0.2j, "complex128", 0.1 + 0.2j),
        (1e5, "float16", math.inf),
        (-(10**400), "float64", -math.inf),
        (259, "bfloat16", 260),
        # Just above a tie: rounding twice would land on the tie, and then go down.
        (1 + 2**-11 + 2**-30, "float16", 1 + 2**-10),
        (1 + 2**-8 + 2**-30, "bfloat16", 1 + 2**-7),
        (2**60 + 2**36 + 1, "float32", 2**60 + 2**37),
    ],
)
def test_fill_values_are_exact(fill, value, dtype, expected):
    assert fill(value, dtype).tolist() == [expected]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        *[(300, "uint8"), (-1, "uint8"), (2**32 + 5, "int32"), (2.0**63, "int64")],
        *[(math.nan, "int32"), (math.inf, "int32"), (1 + 2j, "float32")],
        (np.int64(300), "uint8"),
        (oa.to_tensor([3.0, 4.0]), "float32"),
    ],
)
def test_a_fill_that_does_not_fit(value, dtype):
    with pytest.raises(ValueError, match=r"^full: fill_value must"):
        oa.full([1], value, dtype)


@pytest.mark.parametrize("value", ["1", None, [1], object()])
def test_a_fill_that_is_no_number(value):
    with pytest.raises(TypeError, match="full: fill_value"):
        oa.full([1], value)


@pytest.mark.parametrize(
    "call",
    [
        lambda: oa.eye(2**16 + 1),
        lambda: oa.ones([2**32 + 1]),
        lambda: oa.zeros([2**20] * 4),
        lambda: oa.ones_like(oa.expand(np.int8(1), [2**32]), "float64"),
        lambda: oa.to_tensor(np.broadcast_to(1.0, (2**20, 2**20))),
        lambda: oa.to_tensor([[0.0] * 10**5] * 10**5),
        lambda: oa.to_tensor(range(10**30)),
    ],
)
def test_size_limit(call):
    with pytest.raises(ValueError, match="limit of 16 GiB"):
        call()


@pytest.mark.parametrize("dtype", ["float64", "float16", "int64", "int8", "uint8"])
def test_arange_and_linspace_on_their_cases(dtype):
    for start, end, step, _ in calls_of(CASES["arange"].entry, np.dtype(dtype)):
        number, end, numbers = *((0, start) if end is None else (start, end)), []
        while number < end if step > 0 else number > end:
            numbers.append(number)
            number += step
        assert_same(
            oa.arange(numbers[0] if numbers else number, end, step, dtype), np.array(numbers, dtype)
        )
    for start, stop, num, _ in calls_of(CASES["linspace"].entry, np.dtype(dtype)):
        numbers = [start + (stop - start) * i / max(num - 1, 1) for i in range(num)]
        assert_same(oa.linspace(start, stop, num, dtype), np.array(numbers, dtype))


def test_arange_rounds_each_number_once_and_reaches_the_ends_of_its_dtype():
    assert oa.arange(0, 100, 0.1)[-1].item() == np.float32(99.9)
    assert_same(oa.arange(256, dtype="uint8")[-1], np.uint8(255))
    assert oa.arange(-(2**63), 2**63, 2**63 - 1).tolist() == [-(2**63), -1, 2**63 - 2]
    assert oa.linspace(0, 2**63 - 1, 2, "int64").tolist() == [0, 2**63 - 1]
    assert [oa.arange(n).dtype for n in (3, 3.0, np.int32(3))] == ["int64", "float32", "int64"]


def test_ranges_whose_bounds_are_fed():
    with oa.static.program_guard(oa.static.Program()) as program:
        n = oa.static.data("x", [-1]).sizes[0]
        results = [oa.arange(n), oa.arange(0, n, 1.5), oa.linspace(0, n, 3), oa.linspace(0, 1, n)]
    assert [out.shape for out in results] == [(-1,), (-1,), (3,), (-1,)]
    got = oa.static.Executor().run(program, {"x": [0, 0, 0]}, results)
    assert [out.tolist() for out in got] == [[0, 1, 2], [0, 1.5], [0, 1.5, 3], [0, 0.5, 1]]
