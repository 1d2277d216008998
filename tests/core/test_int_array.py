import numpy as np
import pytest

import opatlas as oa


def t(value, dtype="int64"):
    return oa.to_tensor(value, dtype)


class OnAnotherDevice:
    """A foreign tensor, as far as the array protocol shows one."""

    shape, dtype = (2,), "int32"

    def __array__(self, dtype=None, copy=None):
        return np.array([3, 3], np.int32)


@pytest.mark.parametrize(
    "shape",
    [
        t([3, 3], "int32"),
        t([3, 3]),
        [t([3], "int32"), t([3])],
        [t([3, 3], "int32"), t([3, 3], "int32")],
        [t([3, 3]), t([3, 3])],
        [t([3, 3], "int32"), t([3, 3])],
        OnAnotherDevice(),
        [OnAnotherDevice(), OnAnotherDevice()],
        (3, np.uint8(3)),
        [np.array(3), t(3)],
        np.array([[3, 3]]),
        oa.IntArray([3, 3]),
    ],
)
def test_founding_shapes(shape):
    out = oa.full(shape, 1)
    assert (out.shape, out.size) == ((3, 3), 9)


def test_it_is_a_sequence_of_python_ints():
    numbers = oa.IntArray(np.arange(-1, 2))
    assert numbers == [-1, 0, 1] and numbers == (-1, 0, 1) and numbers != [0]
    assert numbers == oa.IntArray(range(-1, 2))
    assert {type(n) for n in numbers} == {int}
    assert oa.IntArray(4) == oa.IntArray(t(4)) == [4]


def test_dropping_a_different_value_warns():
    with pytest.warns(UserWarning, match=r"full: shape .*\[3, 2\].*first element"):
        assert oa.full([t([3, 2]), 4], 1).shape == (3, 4)


@pytest.mark.parametrize(
    "value",
    [
        *[t([3, 3], "float32"), [t(3, "float32")], t([True], bool), np.ones(2), np.float32(2)],
        *[[2.0], [True], [np.True_], True, 2.0, None, "23", b"23", {2, 3}, {2: 3}, [[2]], [None]],
        np.int32,
    ],
    ids=repr,
)
def test_only_integers_are_sizes(value):
    with pytest.raises(TypeError, match="IntArray: value must hold integers, got"):
        oa.IntArray(value)


@pytest.mark.parametrize("value", [[2**63], [t([])], range(10**12), np.array([2**63], np.uint64)])
def test_wrong_values(value):
    with pytest.raises(ValueError, match="IntArray: value"):
        oa.IntArray(value)
