import subprocess
import sys
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opatlas as oa
from loops import ALL_DTYPES, assert_same


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        *[(1.5, "float32"), ([1, 2.5], "float32"), ([], "float32"), (1j, "complex64")],
        *[(range(3), "int64"), ([True], "bool"), ([2**63, 1], "uint64")],
        ([np.ones(2), np.ones(2)], "float32"),
        ([np.int32(1)], "int64"),
        ([oa.to_tensor(1.0, "float64")], "float64"),
        ([oa.to_tensor(1.0), oa.to_tensor(2.0)], "float32"),
        ([oa.to_tensor(1.0, "bfloat16")] * 2, "bfloat16"),
        ([np.uint64(2**63 + 1), 3], "uint64"),
        ([np.int32(1), 2.5], "float32"),
        (np.ones(2, ">f8"), "float64"),
        *[(np.ones(2, dtype), dtype) for dtype in ALL_DTYPES],
    ],
)
def test_default_dtypes(data, dtype):
    assert oa.to_tensor(data).dtype == dtype


@pytest.mark.parametrize(
    ("spelled", "name"),
    [
        *[("FLOAT64", "float64"), ("BFloat16", "bfloat16"), ("uint16", "uint16")],
        *[(np.bool_, "bool"), (np.dtype("i2"), "int16"), (ml_dtypes.bfloat16, "bfloat16")],
        *[(float, "float64"), (int, "int64"), (bool, "bool"), (complex, "complex128")],
    ],
)
def test_ways_to_write_a_dtype(spelled, name):
    assert oa.to_tensor(1, spelled).dtype == oa.ones([], spelled).dtype == np.dtype(name)


@pytest.mark.parametrize("dtype", [str, object, np.longdouble, 3, [1]])
def test_what_is_no_dtype(dtype):
    with pytest.raises(TypeError, match="to_tensor: dtype must be one of"):
        oa.to_tensor(1, dtype)


@pytest.mark.parametrize(
    "data", [[[1], [2, 3]], "12", None, [None], {1}, ["a"], np.ma.array([1], mask=True), np.float32]
)
def test_what_is_no_tensor(data):
    with pytest.raises(TypeError, match="to_tensor: data must"):
        oa.to_tensor(data)


@pytest.mark.parametrize(
    "args", [([2**64],), ([2**63, -1],), ([300], "uint8"), ([np.nan], int), ([1j], float)]
)
def test_numbers_that_would_be_lost(args):
    with pytest.raises(ValueError, match="to_tensor: data must"):
        oa.to_tensor(*args)


def test_a_list_that_holds_itself():
    data = []
    data.append(data)
    with pytest.raises(ValueError, match="limit of 32"):
        oa.to_tensor(data)


def test_python_floats_reach_float64_whole():
    assert oa.to_tensor([0.1], "float64").tolist() == [0.1]


def test_tensors_are_values():
    data, weights, seed = np.ones(2), np.full(2, 3.0), np.ones(2)
    x = oa.to_tensor(data, stop_gradient=False)
    view, y = oa.reshape(data, [2]), x * weights
    for array in (data, weights, x.numpy(), np.asarray(x), np.asarray(y)):
        array[...] = 99
    y.backward(seed)
    for array in (seed, x.grad.numpy(), np.asarray(x.grad)):
        array[...] = 99
    assert x.tolist() == view.tolist() == [1, 1]
    assert y.tolist() == x.grad.tolist() == [3, 3]


def test_it_behaves_as_a_python_value():
    x = oa.to_tensor([[1, 2], [3, 4]])
    assert [row.tolist() for row in x] == [[1, 2], [3, 4]]
    assert (len(x), int(x[1, 0]), float(x[0, 1]), "abc"[x[0, 0]]) == (2, 3, 2.0, "b")
    assert x != None and x[0, 0] == 1 and {x: 1}[x] == 1  # noqa: E711
    assert (np.sum(x), np.mean(a=x), f"{x.sum() / 4:.2f}") == (10, 2.5, "2.50")
    with pytest.raises(ValueError, match="exactly one element"):
        bool(x)


def nearest_bfloat16(value):
    """By exact arithmetic, for normal numbers."""
    spacing = Fraction(2) ** (int(np.frexp(value)[1]) - 8)
    return float(round(Fraction(value) / spacing) * spacing)


@given(st.integers(256, 511), st.sampled_from([0, 2**-40, -(2**-40), 0.3]), st.integers(-90, 90))
def test_bfloat16_is_rounded_once(halves, nudge, exponent):
    values = np.array([1, -1]) * (halves + nudge) * 2.0**exponent
    assert oa.to_tensor(values).astype("bfloat16").tolist() == [*map(nearest_bfloat16, values)]


def test_bit_patterns():
    values = [1.0, -2.0, 257.0, 259.0, np.inf]
    assert oa.bfloat16_to_bits(values).tolist() == [0x3F80, 0xC000, 0x4380, 0x4382, 0x7F80]
    assert oa.bfloat16_to_bits(values, truncate=True).tolist()[2:4] == [0x4380, 0x4381]
    bits = np.arange(0x7F81, dtype=np.uint16)
    assert_same(oa.bfloat16_to_bits(oa.bfloat16_from_bits(bits)), bits)


@pytest.mark.parametrize("truncate", [False, True])
def test_nan_stays_nan_in_bits(truncate):
    nan = np.array([0x7F800001], np.uint32).view(np.float32)
    bits = oa.bfloat16_to_bits(nan, truncate=truncate)
    assert bits[0] & 0x7FFF > 0x7F80


def test_import_loads_no_plotting_and_no_framework():
    heavy = {"matplotlib", "torch", "jax", "paddle", "onnxruntime", "IPython", "ipywidgets"}
    code = f"import sys, opatlas; print(sorted(sys.modules.keys() & {heavy}))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
