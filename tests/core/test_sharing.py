"""Tensors, programs and pictures among threads, copies, pickles and other libraries."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opatlas as oa
from loops import ALL_DTYPES, assert_same
from opatlas.static import Executor, Program, data, gradients, program_guard


def leaf(values):
    return oa.to_tensor(values, "float64", stop_gradient=False)


def test_threads_add_every_gradient():
    x, interval = leaf(np.ones(5000)), sys.getswitchinterval()
    y = x * 1
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: [y.backward() for _ in range(200)], range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert_same(x.grad, np.full(5000, 800.0))


def test_a_shallow_copy_shares_its_step():
    x = leaf([1.0, 2.0])
    y, (first, _) = x * x, oa.split(x, 2)
    assert oa.grad(y + 2 * copy.copy(y), x)[0].tolist() == [6, 12]
    assert oa.grad(first + 10 * copy.copy(first), x)[0].tolist() == [11, 0]


def test_a_deep_copy_has_a_tape_of_its_own():
    x = leaf([1.0, 2.0])
    first, second = oa.split(x * x, 2)
    x2, first2, y2 = copy.deepcopy((x, first, first * second))
    y2.backward()
    assert x.grad is None and x2.grad.tolist() == [8, 4]
    assert oa.grad(y2, first2)[0].tolist() == [4]


def test_a_deep_copy_of_a_long_tape():
    y = x = leaf(1.0)
    for step in range(5000):
        y = -y
        y.stop_gradient = False
        if step == 2000:
            y.stop_gradient, x = True, leaf(1.0)  # what lies behind a cut is copied too
            y = y * x
    y2, x2 = copy.deepcopy((y, x))
    y2.backward()
    assert (y2.item(), x2.grad.item(), x.grad) == (1, 1, None)


def test_a_deep_copy_of_a_program_runs_and_grows_apart():
    with program_guard(Program()) as program:
        y = x = data("x", [-1], "float64")
        x.stop_gradient = False
        y = oa.split(oa.tile(y, [data("n", [], "int64")]), 2)[1]
        for _ in range(2000):
            y = -y
    y2, twin = copy.deepcopy((y, program))
    [back] = gradients(y2, twin["x"])
    assert repr(twin).startswith("x ") and len(twin.variables) > len(program.variables)
    got = Executor().run(twin, {"x": [1.0, 2.0], "n": 4}, [y2, back])
    assert [array.tolist() for array in got] == [[1, 2, 1, 2], [2, 2]]
    assert twin["x"].shape == (-1,) and twin["x"].program is twin


def test_what_has_no_tape_can_be_pickled():
    x = leaf([1.0, 2.0])
    (x * x).backward()
    twin, constant, shape, sizes = pickle.loads(
        pickle.dumps([x, x.detach() * 2, x.shape, oa.IntArray([oa.to_tensor(3), 4])])
    )
    assert (twin.grad.tolist(), twin.stop_gradient, constant.tolist()) == ([2, 4], False, [2, 4])
    assert type(shape) is tuple and type(sizes) is oa.IntArray and sizes == (3, 4)


def test_a_tape_and_a_program_refuse_to_be_pickled():
    with program_guard(Program()) as program:
        oa.flip(data("x", [2]), 0)
    y = leaf(1.0)
    for _ in range(5000):
        y = -y
    for value in (y, program):
        with pytest.raises(TypeError, match=r"^pickle: a tape or a program .*detach\(\)"):
            pickle.dumps(value)


@pytest.mark.parametrize("draw", [oa.show, oa.show_grad])
def test_a_picture_can_be_pickled(draw):
    picture = draw(lambda x: x[::-1], np.arange(3.0))
    twin = pickle.loads(pickle.dumps(picture))
    assert twin.with_values()._repr_html_() == picture.with_values()._repr_html_()


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("dtype", [d for d in ALL_DTYPES if d.name != "bfloat16"], ids=str)
def test_dlpack_works_both_ways_and_tensors_stay_values(dtype):
    array = np.array([[1, 0, 1], [0, 0, 1]], dtype)
    tensor = oa.to_tensor(OnlyDLPack(array))
    flipped = np.from_dlpack(oa.flip(tensor, 1))
    assert_same(flipped, array[:, ::-1])
    assert not np.shares_memory(np.from_dlpack(tensor), tensor._array)
    array[...] = 0
    assert tensor.tolist() == [[1, 0, 1], [0, 0, 1]]


def test_what_dlpack_cannot_do_is_said():
    with pytest.raises(BufferError, match="can only be copied"):
        np.from_dlpack(oa.ones([1]), copy=False)
    with pytest.raises(BufferError, match=r"bfloat16.*astype"):
        np.from_dlpack(oa.ones([1], "bfloat16"))


def test_a_shape_equals_its_list_and_is_still_a_tuple():
    with program_guard(Program()):
        variable = data("x", [2, 3])
    for x in (oa.ones([2, 3]), oa.SelectedRows([0], [[1, 2, 3]], 2), variable):
        assert x.shape == [2, 3] == x.shape and x.shape == (2, 3) and x.shape[1:] == [3]
        assert x.shape != [3, 2] and x.shape != [2] and not (x.shape != [2, 3])  # noqa: SIM202
        assert x.shape[:1] + [4] == [2, 4] == x.shape[:1] + (4,) and [1] + x.shape == [1, 2, 3]  # noqa: RUF005
        assert (x.shape != np.array([2, 4])).tolist() == [False, True]
        assert repr(x.shape) == "(2, 3)" and {(2, 3): True}[x.shape]
