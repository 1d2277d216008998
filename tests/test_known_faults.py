"""Faults that real frameworks have shipped. For each, opatlas is right and a check catches it."""

import numpy as np
import pytest

import opatlas as oa
from loops import assert_same

pytestmark = pytest.mark.slow  # most of these run a whole kernel check

G = np.arange(8.0).reshape(2, 4)


def gradient(f, shape, g=None, dtype=float):
    x = oa.to_tensor(np.ones(shape, dtype), stop_gradient=False)
    f(x).backward(g)
    return x.grad


def failure(name, kernel, vjp=None, dtype="float32"):
    """What check_op says of a faulty kernel or vjp."""
    report = oa.check_op(name, kernel, vjp, [dtype])
    assert report.status == "fail"
    assert all(failure.case.gradient == (vjp is not None) for failure in report.failures)
    return repr(report)


def tile_vjp(g, x, repeats):
    sizes = (1,) * (g.ndim - x.ndim) + x.shape
    counts = (1,) * (g.ndim - len(repeats)) + repeats
    copies = g.astype(float).reshape([n for pair in zip(counts, sizes) for n in pair])
    return copies.sum(tuple(range(0, copies.ndim, 2))).reshape(x.shape).astype(x.dtype)


def gather_vjp(g, x, index, axis, total=float, add=np.add.at):
    out = np.zeros(x.shape, total)
    add(out, (*[slice(None)] * (axis % x.ndim), index), g.astype(total))
    return out.astype(x.dtype)


def embed(ids, weight, padding):
    silent = -1 if padding is None else padding % len(weight)
    return np.where((ids == silent)[..., None], np.zeros((), weight.dtype), weight[ids])


def embed_vjp(g, ids, weight, padding):
    out = gather_vjp(g, weight, ids, 0)
    out[[] if padding is None else padding] = 0
    return out


def repeat_vjp(g, x, repeats, axis):
    line = x.ravel() if axis is None else x
    places = np.arange(line.shape[axis or 0]).repeat(repeats)
    return gather_vjp(g, line, places, axis or 0).reshape(x.shape)


@pytest.mark.parametrize(
    ("name", "kernel", "vjp"),
    [
        ("tile", np.tile, tile_vjp),
        ("gather", np.take, gather_vjp),
        ("embedding", embed, embed_vjp),
        ("repeat_interleave", np.repeat, repeat_vjp),
    ],
)
def test_without_a_fault_these_kernels_pass(name, kernel, vjp):
    oa.assert_op(name, kernel, vjp, ["float16", "float32"])


def test_short_repeats_aligned_with_the_first_axis():
    assert gradient(lambda x: oa.tile(x, 2), (2, 2), G).tolist() == [[2, 4], [10, 12]]

    def vjp(g, x, repeats):
        moved = repeats + (1,) * (x.ndim - len(repeats))
        return tile_vjp(g.reshape(np.tile(x, moved).shape), x, moved)

    assert "should be" in failure("tile", np.tile, vjp)


def test_repeat_with_a_negative_axis():
    found = gradient(lambda x: oa.repeat_interleave(x, 2, -1), (2, 2), G)
    assert found.tolist() == [[1, 5], [9, 13]]

    def vjp(g, x, repeats, axis):
        if axis != -1 or np.ndim(repeats):
            return repeat_vjp(g, x, repeats, axis)
        return g.reshape(*x.shape[:-1], repeats, -1).sum(-2)

    assert "2, -1) in float32: x.grad[0] should" in failure("repeat_interleave", np.repeat, vjp)


def test_leading_axes_stay_in_the_gradient():
    assert gradient(lambda x: oa.tile(x, (3, 2, 1, 1, 1)), (2, 3, 4)).shape == (2, 3, 4)
    said = failure("tile", np.tile, lambda g, x, r: np.array(tile_vjp(g, x, r), ndmin=g.ndim))
    assert "keeps the leading axes" in said


def test_backward_raises_on_zero_copies():
    assert gradient(lambda x: oa.tile(x, [0]), 10).tolist() == [0] * 10
    said = failure("tile", np.tile, lambda g, x, r: tile_vjp(g, x, r) * (g.max() > -np.inf))
    assert "raised ValueError" in said


def test_backward_cannot_take_a_sparse_cotangent():
    def f(x):
        return oa.embedding([4, 3, 2, 1, 0], oa.tile(x, (1, 2)), sparse=True)

    assert gradient(f, (5, 1)).tolist() == [[2]] * 5
    assert oa.check_grad(f, np.ones((5, 1)))
    # Reading the stored rows as if they were the dense tensor survives a cotangent of ones.
    report = oa.check_grad(f, np.ones((5, 1)), vjp=lambda g, x: tile_vjp(g, x, (1, 2)))
    assert report.status == "fail"


def test_forward_raises_on_zero_copies():
    assert oa.tile([0, 1, 2], (1, 0, 2)).shape == (1, 0, 6)
    said = failure("tile", lambda x, r: np.tile(x, [n * n // n for n in r]))
    assert "raised ZeroDivisionError" in said


def test_an_empty_result_loses_its_other_axes():
    assert oa.repeat_interleave(np.ones((2, 3)), 0, 0).shape == (0, 3)
    said = failure("repeat_interleave", lambda *a: y if (y := np.repeat(*a)).size else y.ravel())
    assert "loses the other axes" in said


def test_tile_where_interleaving_was_meant():
    assert oa.repeat_interleave([0, 1], 2).tolist() == [0, 0, 1, 1]

    def kernel(x, repeats, axis):
        if np.ndim(repeats) or not repeats or axis is None:
            return np.repeat(x, repeats, axis)
        return np.concatenate([x] * repeats, axis)

    assert "repeats the whole block" in failure("repeat_interleave", kernel)


def test_repeats_that_come_at_run_time():
    with oa.static.program_guard(oa.static.Program()) as program:
        y = oa.tile(np.ones((2, 3)), oa.static.data("repeats", [2], "int64"))
    assert oa.static.Executor().run(program, {"repeats": [2, 2]}, [y])[0].shape == (4, 6)
    said = failure("repeat_interleave", lambda x, n, axis: x.repeat(range(n).stop, axis))
    assert "repeats(3,)" in said and "raised TypeError" in said


def test_a_fractional_size_is_truncated():
    with pytest.raises(TypeError, match="must hold integers"):
        oa.eye(2.5)
    report = oa.check_op("eye", lambda r, c, d: np.eye(int(r), int(c), dtype=d), dtypes=["int8"])
    assert "eye(2.5, 2, float32)" in report.accepted


def test_an_integer_fill_passes_through_a_float():
    assert oa.full([], 1315454564656, "int64").item() == 1315454564656
    said = failure("full", lambda s, v, d: np.full(s, np.float32(v)).astype(d), dtype="int64")
    assert "through float32" in said


def test_a_like_operator_loses_the_dtype():
    assert_same(oa.full_like(np.int64([0]), 10), np.int64([10]))
    said = failure("full_like", lambda x, v, d: np.full(x.shape, v, "float32"), dtype="int64")
    assert "should have dtype int64" in said


def test_a_second_sparse_gradient_corrupts_the_first():
    table = oa.to_tensor(np.ones((10, 3)), stop_gradient=False)
    (out := oa.embedding([7, 1, 3], table, sparse=True)).backward()
    first = table.grad
    out.backward()
    merged = table.grad.merged()
    assert (merged.rows.tolist(), merged.values.tolist()) == ([1, 3, 7], [[2] * 3] * 3)
    assert first.values.tolist() == [[1] * 3] * 3

    kept = {}

    def vjp(g, ids, weight, padding):
        out = kept.setdefault(weight.shape, np.empty_like(weight))
        out[...] = embed_vjp(g, ids, weight, padding)
        return out

    assert "the next call returns again" in failure("embedding", embed, vjp)


def test_gradients_of_a_repeated_index_overwrite_each_other():
    assert gradient(lambda x: oa.gather(x, [0, 0]), 1).tolist() == [2]
    said = failure("gather", np.take, lambda *a: gather_vjp(*a, add=np.ndarray.__setitem__))
    assert "duplicates overwrite" in said


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_running_sum_stops_growing(dtype):
    ids = np.zeros(4096, int)
    for f in [
        lambda x: oa.gather(x, ids),
        lambda x: oa.embedding(ids, x),
        lambda x: oa.embedding(ids, x, sparse=True),
        lambda x: oa.gather_nd(x, ids[:, None]),
        lambda x: oa.take_along_axis(x, ids[:, None], 0),
        lambda x: oa.repeat_interleave(x, 4096),
        lambda x: oa.pad(x, [4095, 0], "replicate"),
        lambda x: oa.concat([x] * 4096),
    ]:
        assert_same(gradient(f, (1, 1), dtype=dtype), np.full((1, 1), 4096, dtype))
    ones, zero = np.ones(4096, dtype), np.zeros(1, dtype)
    assert oa.scatter(zero, ids, ones, overwrite=False).item() == 4096
    assert oa.put_along_axis(zero, ids, ones, 0, "add").item() == 4096
    said = failure("gather", np.take, lambda *a: gather_vjp(*a, total=dtype), dtype)
    assert "running total" in said


def test_a_checker_perturbs_a_copy_of_a_strided_array():
    strided = np.arange(12.0).reshape(3, 4)[:, ::2]
    assert oa.check_grad(lambda x: x, strided, vjp=lambda g, x: g)
    report = oa.check_grad(lambda x: x, strided, vjp=lambda g, x: 0 * g)
    assert (report.status, report.got) == ("fail", 0) and report.expected == pytest.approx(1)


def test_a_checker_checks_nothing_when_the_backward_is_detached():
    def square(x):
        return 2 * x * x.detach() - x.detach() ** 2  # the right slope, which is then a constant

    assert oa.check_grad(square, np.array([3.0]))
    report = oa.check_grad(square, np.array([3.0]), order=2)
    assert (report.status, report.order) == ("fail", 2)
