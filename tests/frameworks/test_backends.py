import jax
import numpy as np
import paddle
import pytest
import torch

import opatlas as oa
from loops import assert_same
from opatlas.checks.kernel import assert_case, find_case
from opatlas.cli import main
from opatlas.frameworks import BACKENDS
from opatlas.values.dtypes import BFLOAT16, DTYPES


def tensor_of(library, values, dtype):
    if library == "torch":
        return torch.tensor(values, dtype=getattr(torch, dtype))
    if library == "paddle":
        return paddle.to_tensor(values).astype(dtype)
    with jax.enable_x64(True):
        return jax.numpy.array(values, DTYPES[dtype])


every_library = pytest.mark.parametrize("library", ["torch", "jax", "paddle"])


@every_library
@pytest.mark.parametrize("dtype", [name for name in DTYPES if name[:4] != "uint" or "8" in name])
def test_to_tensor_takes_their_tensors(library, dtype):
    for values in ([[1, 0, 3], [4, 5, 6]], 7):
        assert_same(oa.to_tensor(tensor_of(library, values, dtype)), np.array(values).astype(dtype))


@every_library
def test_int_array_takes_their_tensors(library):
    pair, one, scalar = (tensor_of(library, v, "int32") for v in ([3, 3], [2], 4))
    assert oa.IntArray(pair) == [3, 3]
    assert oa.full([pair, one, scalar, tensor_of(library, [5], "int64")], 1).shape == (3, 2, 4, 5)
    with pytest.raises(TypeError, match="must hold integers"):
        oa.IntArray(tensor_of(library, [3.0], "float32"))


@every_library
def test_their_tensors_serve_in_lists_and_as_fills_and_dtypes(library):
    row = tensor_of(library, [1.5, 2.5], "bfloat16")
    assert_same(oa.to_tensor([row, row]), np.array([[1.5, 2.5]] * 2, BFLOAT16))
    assert_same(oa.full([1], row[1], row.dtype), np.array([2.5], BFLOAT16))


def test_tensors_that_track_gradients_or_are_views():
    tracked = torch.tensor([[1 + 2j, 3]], requires_grad=True)
    assert oa.to_tensor(tracked.conj().T).tolist() == [[1 - 2j], [3]]
    assert oa.to_tensor([tracked[0].real]).tolist() == [[1, 3]]
    theirs = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]], stop_gradient=False)
    assert oa.to_tensor(theirs.T).tolist() == [[1, 3], [2, 4]]


def test_a_tensor_is_copied_out_of_their_memory():
    theirs = torch.zeros(2)
    ours = oa.to_tensor(theirs)
    theirs += 1
    assert ours.tolist() == [0, 0]


@pytest.mark.parametrize("name", BACKENDS)
@pytest.mark.parametrize("device", ["xpu:99", "cuda:99", "abacus", ""])
def test_an_absent_device_is_an_error(name, device):
    with pytest.raises(ValueError, match=f"has no device '{device}' here"):
        BACKENDS[name](device)


def test_a_device_that_holds_no_values_is_refused():
    with pytest.raises(ValueError, match="has no device 'meta'"):
        BACKENDS["torch"]("meta")


@pytest.mark.parametrize("name", ["jax", "torch", "paddle"])
def test_compiled_mode_compiles_and_is_right(name):
    backend = BACKENDS[name](compiled=True)
    for case_id in ["float32-x(2,3)-(2,3)", "float32-x(2,3)-(2,3)-vjp"]:
        assert_case(find_case("tile", case_id), backend.kernel("tile"), backend.vjp("tile"))

    def is_traced(x):
        traced = {
            "torch": torch.compiler.is_compiling,
            "jax": lambda: isinstance(x, jax.core.Tracer),
            "paddle": lambda: not paddle.in_dynamic_mode(),
        }[name]()
        return x + int(traced)

    x = [np.zeros(1, np.float32)]
    assert oa.to_tensor(backend.run(is_traced, x, None)).item() == 1
    assert oa.to_tensor(BACKENDS[name]().run(is_traced, x, None)).item() == 0


def test_the_command_tells_unsupported_from_wrong(capfd):
    assert main(["check", "eye", "--backend", "paddle", "--dtypes", "float32,bfloat16"]) == 0
    assert "Unsupported, so not checked: bfloat16." in capfd.readouterr().out
    assert main(["check", "full_like", "--backend", "paddle", "--dtypes", "int64"]) == 1
    assert "should be 9007199254740993 but is 9007199254740992" in capfd.readouterr().out


@pytest.mark.parametrize("dtype", ["bool", "int64", "float16", "float64", "complex64"])
def test_they_take_our_tensors_through_dlpack_and_cannot_change_them(dtype):
    ours = oa.transpose(oa.to_tensor([[1, 0, 1], [0, 0, 1]], dtype), [1, 0])
    with jax.enable_x64(True):
        taken = [torch.as_tensor(ours), torch.from_dlpack(ours), jax.numpy.from_dlpack(ours)]
        taken += [paddle.from_dlpack(ours), jax.numpy.asarray(ours)]
    for theirs in taken:
        assert_same(oa.to_tensor(theirs), ours)
    taken[0].zero_(), taken[1].zero_()
    assert ours.tolist() == [[1, 0], [0, 0], [1, 1]]
