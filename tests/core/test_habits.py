"""Paddle's other ways to write a call, no_grad, and the errors for what is not offered.

tests/frameworks/test_paddle_lines.py compares such lines with Paddle itself.
"""

import copy
import pickle
import re
import threading

import numpy as np
import pytest

import opatlas as oa
from loops import assert_same
from opatlas.eager.absent import REMEDIES

X = np.arange(6.0).reshape(2, 3)
K = np.array([[2], [0]])

# The function, its arguments after x, its keywords, and NumPy's result.
CALLS = [
    (oa.reshape, (3, 2), {"name": "y"}, X.reshape(3, 2)),
    (oa.expand, (2, -1, 3), {}, np.stack([X, X])),
    (oa.transpose, (0, -1), {}, X.T),
    (oa.transpose, (), {"dim0": 1, "dim1": 1}, X),
    (oa.roll, (1,), {"dims": 1}, np.roll(X, 1, 1)),
    (oa.sum, (1, True), {}, X.sum(1, keepdims=True)),
    (oa.gather, (1, K), {}, np.take_along_axis(X, K, 1)),
    (oa.gather, (), {"dim": 1, "index": K}, np.take_along_axis(X, K, 1)),
    (oa.scatter, (1, K[:1], [[0.0]]), {}, X * [[1, 1, 0], [1, 1, 1]]),
    (oa.index_select, (1, K[:, 0]), {}, X[:, [2, 0]]),
    (oa.index_select, (1, [2, 0]), {}, X[:, [2, 0]]),
    (oa.flatten, (), {"start_dim": 0, "end_dim": 1}, X.ravel()),
    (oa.pad, ([0, 0, 1, 0],), {"data_format": "NCHW"}, np.pad(X, [(0, 0), (1, 0)])),
]


@pytest.mark.parametrize(("f", "args", "keywords", "expected"), CALLS)
def test_eagerly_in_a_program_and_in_a_picture(f, args, keywords, expected):
    assert_same(f(X, *args, **keywords), expected)
    with oa.static.program_guard(oa.static.Program()):
        y = f(oa.static.data("x", [-1, 3], "float64"), *args, **keywords)
        assert_same(oa.static.Executor().run(feed={"x": X}, fetch_list=[y])[0], expected)
    route = oa.route(f, X, *args, **keywords)
    for place in np.ndindex(expected.shape):
        assert sum(X[source] for _, source in route.sources(place)) == expected[place]


def test_a_picture_names_the_call_that_is_meant():
    assert "take_along_axis(arr, indices, axis=1" in oa.show(oa.gather, X, 1, K)._repr_html_()


def test_a_picture_follows_an_argument_under_its_second_name():
    assert oa.route(oa.concat, tensors=[X, X], dim=1).sources((0, 4)) == [(0, (1, 0, 1))]


def test_a_picture_follows_tensors_that_are_spread():
    assert oa.route(oa.meshgrid, X[0], X[1]).sources((1, 0, 2)) == [(0, (1, 2))]


def test_the_conveniences_in_a_program():
    with oa.static.program_guard(oa.static.Program()):
        x = oa.static.data("x", [-1, 3], "float64")
        ys = [x.T, x.clone().cast(oa.int32), oa.shape(x), x.numel(), x[0].expand_as(x)]
        ys += [oa.ones(oa.shape(x)[0], 2), x.matmul(x, transpose_y=True)]
        found = oa.static.Executor().run(feed={"x": X}, fetch_list=ys)
    expected = [X.T, X.astype("int32"), np.array([2, 3]), np.array(6), X[[0, 0]]]
    for y, wanted in zip(found, [*expected, np.ones((2, 2), "float32"), X @ X.T], strict=True):
        assert_same(y, wanted)


def test_calls_that_look_like_another_form_keep_their_meaning():
    assert_same(oa.ones(2, oa.int32), np.ones(2, "int32"))
    assert_same(oa.zeros(2, np.float64), np.zeros(2))
    assert_same(oa.full(2, 3), np.full(2, 3, "float32"))
    assert_same(oa.gather(X, 2, oa.to_tensor(1)), X[:, 2])
    assert_same(oa.gather(X[1], 0, oa.to_tensor([2])), X[1, [2]])
    assert_same(oa.scatter(X, 1, X[0], np.False_), X[[0, 0]])
    assert pickle.loads(pickle.dumps([oa.to_tensor, oa.tile])) == [oa.to_tensor, oa.tile]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: oa.concat([X], 0, dim=0), "concat: axis must be given once, as axis or as dim"),
        (lambda: oa.roll(X, 1, dim=0, dims=0), "roll: axis must be given once"),
        (lambda: oa.transpose(X, 0, 1, 2), "transpose: perm must be one list, or two axes"),
        (lambda: oa.transpose(X, dim0=0), "transpose: perm must be one list, or two axes"),
        (lambda: oa.reshape(X, 3, True), "reshape: shape must hold integers"),
        (lambda: oa.split(X, 2, dim=0), "split: dim is not offered"),
        (lambda: oa.ones([2], device="gpu"), "ones: device is not offered"),
        (lambda: oa.flip(X, 0, requires_grad=True), "flip: got an unexpected keyword"),
        (lambda: oa.no_grad(lambda: (yield)), "no_grad: func must .* inside it"),
    ],
)
def test_what_is_refused(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_what_is_not_offered_is_not_there_and_its_remedy_is():
    x = oa.to_tensor(X)
    for name, remedy in REMEDIES.items():
        assert not (hasattr(oa, name) and hasattr(x, name)), f"{name} needs no remedy"
        for owner, used in re.findall(r"\b(oa|x)\.(\w+)", remedy):
            assert hasattr({"oa": oa, "x": x}[owner], used), remedy
    assert getattr(x, "argsort", None) is None and "argsort" not in dir(x)
    assert_same(copy.deepcopy(x), X)
    with pytest.raises(AttributeError, match=r"reshape_ is not offered.*use x = x.reshape\("):
        x.reshape_([6])
    with pytest.raises(AttributeError, match=r"argsort is not offered; use np\.argsort"):
        oa.argsort(x)


def is_taped():
    return not (oa.to_tensor(1.0, stop_gradient=False) * 2).stop_gradient


def test_no_grad_nests_and_ends_even_with_an_error():
    guard = oa.no_grad()
    with pytest.raises(KeyError), guard:
        with guard:
            assert not is_taped()
        assert not is_taped()
        raise KeyError
    assert [oa.no_grad(is_taped)(), guard(is_taped)(), is_taped()] == [False, False, True]


def test_no_grad_holds_in_its_own_thread_alone():
    found = []
    with oa.no_grad():
        (thread := threading.Thread(target=lambda: found.append(is_taped()))).start()
        thread.join()
    assert found == [True]


@oa.no_grad()
def test_the_checks_differentiate_even_under_no_grad():
    assert oa.check_grad(oa.sin, oa.to_tensor(X))
    assert oa.check_op("flip", np.flip, lambda g, x, axis: np.flip(g, axis), ["float32"])
    assert oa.check_same(oa.using("opatlas", oa.sin), np.sin, [(X,)])


def test_an_unused_input():
    x, unused = (oa.to_tensor(1.0, stop_gradient=False) for _ in range(2))
    assert oa.grad(x * 2, [x, unused]) == [2, 0]
    assert oa.grad(x * 2, [x, unused], allow_unused=True) == [2, None]
    with pytest.raises(ValueError, match=r"grad: inputs must each lead to an output.*input 1"):
        oa.grad(x * 2, [x, unused], allow_unused=False)


def test_a_size_is_a_plain_number_to_whatever_stores_it():
    size = oa.to_tensor(X).size
    assert [type(pickle.loads(pickle.dumps(size))), copy.deepcopy(size)] == [int, 6]
    with pytest.raises(IndexError, match=r"size: dim must be an axis of shape \(2, 3\), got 2"):
        size(2)


def test_a_call_of_paddles_other_unfold_is_told_so():
    with pytest.raises(ValueError, match=r"paddle\.unfold, along one axis, is not offered"):
        oa.unfold(X, 1, 2, 2)


def test_a_result_that_went_through_numpy_is_told_so():
    x = oa.to_tensor([2.0], stop_gradient=False)
    with pytest.raises(TypeError, match="got a NumPy array, which has no tape"):
        oa.grad(np.log(x.numpy()), x)


def test_a_logarithm_with_one_guard_has_a_nan_gradient_only_at_zero():
    x = oa.to_tensor([2.0, -1.0, 0.0], stop_gradient=False)
    with np.errstate(all="ignore"):
        (dx,) = oa.grad(oa.where(x > 0, oa.log(x), 0).sum(), [x])
    np.testing.assert_array_equal(dx.numpy(), [0.5, 0, np.nan])
