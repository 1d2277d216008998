import collections

import jax
import numpy as np
import paddle
import pytest
import torch

import opatlas as oa
from loops import ALL_DTYPES, assert_same
from opatlas.calls.layouts import EVERYDAY, lay_out
from opatlas.values.libraries import to_host

TYPES = {"torch": torch.Tensor, "jax": jax.Array, "paddle": paddle.Tensor}
TYPES |= {"numpy": np.ndarray, "opatlas": oa.Tensor}
X = np.arange(24, dtype="float32").reshape(2, 3, 4)


def itself(x):
    return x


@pytest.mark.parametrize("library", TYPES)
@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_the_dtype_is_kept_in_every_layout(library, dtype):
    if library == "paddle" and dtype.kind == "u" and dtype.itemsize > 1:
        with pytest.raises(NotImplementedError, match="Paddle has no"):
            oa.using(library, itself)(X.astype(dtype))
        return
    for layout in ["", *EVERYDAY]:
        tensor = oa.using(library, itself)(lay_out(X.astype(dtype), layout))
        assert isinstance(tensor, TYPES[library])
        assert_same(to_host(tensor), X.astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_strides_and_offset_are_kept(dtype):
    x = X.astype(dtype)
    for view, strides, offset in [
        (x[1, :, ::2].T, (2, 4), 12),
        (x[1], (4, 1), 12),
        (np.broadcast_to(x[0, 1], (2, 4)), (0, 1), 4),
    ]:
        in_torch, in_paddle = (oa.using(name, itself)(view) for name in ("torch", "paddle"))
        assert (in_torch.stride(), in_torch.storage_offset()) == (strides, offset)
        assert (tuple(in_paddle.strides), in_paddle.offset) == (strides, offset * x.itemsize)
        assert_same(to_host(in_torch), view)
        assert_same(to_host(in_paddle), view)


@pytest.mark.parametrize("target", TYPES)
@pytest.mark.parametrize("source", TYPES)
def test_any_librarys_arrays_are_converted_wherever_they_are_nested(source, target):
    x, pair = oa.using(source, itself)(X), collections.namedtuple("Pair", "a b")
    got, named = oa.using(target, lambda a, *, b: (a, b))({"k": [pair(x, 3)], "s": "s"}, b=x)
    assert isinstance(got["k"][0].a, TYPES[target]) and isinstance(named, TYPES[target])
    assert (got["k"][0].b, got["s"]) == (3, "s")
    assert_same(to_host(named), X)


@pytest.mark.parametrize("library", ["numpy", "torch", "paddle"])
@pytest.mark.parametrize("layout", ["", *EVERYDAY])
def test_a_write_shows_in_the_callers_array(library, layout):
    x = lay_out(X, layout)
    oa.using(library, lambda x: x.__setitem__((0, 0, 1), 99.0))(x)
    assert x[0, 0, 1] == 99 and (x != X).sum() == 1


def test_jax_has_64_bit_types_only_for_a_call_that_needs_them():
    f = oa.using("jax", lambda x: (x + 1).dtype == x.dtype and jax.numpy.ones(1).dtype)
    assert (f(X), f(X.astype("float64")), f(X)) == ("float32", "float64", "float32")


@pytest.mark.parametrize("library", TYPES)
def test_a_device_is_used_or_refused(library):
    assert_same(to_host(oa.using(library, itself, device="cpu")(X)), X)
    with pytest.raises(ValueError, match="has no device 'cuda:99' here"):
        oa.using(library, itself, device="cuda:99")


def test_the_other_checks_take_a_marked_function():
    assert oa.check_op("flip", oa.using("torch", torch.flip), dtypes="bfloat16,int64")
    assert oa.check_op("ones_like", oa.using("jax", jax.numpy.ones_like), dtypes="uint64")
    eye = oa.using("torch", lambda rows, columns, dtype: torch.eye(rows, columns, dtype=dtype))
    assert oa.check_op("eye", eye, dtypes="float16")
    x, index = np.linspace(1, 2, 3), np.array([2, 0])
    for library in ("torch", "jax", "paddle"):
        assert oa.check_grad(oa.using(library, lambda x, i: x[i] ** 3), x, index, order=1)
    assert not oa.check_grad(oa.using("torch", lambda x: x * x.detach()), x)
