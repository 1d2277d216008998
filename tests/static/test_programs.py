import threading
import tracemalloc

import numpy as np
import pytest

import loops
import opatlas as oa
from loops import assert_same, cotangent
from opatlas.static import Executor, Program, data, decompose, gradients, program_guard


@pytest.fixture(autouse=True)
def program():
    with program_guard(Program()) as program:
        yield program


def run(fetch, **feed):
    return Executor().run(feed=feed, fetch_list=fetch)


def tracked(name, shape, dtype="float64"):
    x = data(name, shape, dtype)
    x.stop_gradient = False
    return x


def test_founding_ones_like():
    x = data("x", [3, 4], "float32")
    fetch = [oa.ones_like(x, d) for d in (None, np.bool_, "float64", "int32", "int64")]
    results = run(fetch, x=np.zeros((3, 4), np.float32))
    for got, dtype in zip(results, ["float32", "bool", "float64", "int32", "int64"], strict=True):
        assert_same(got, loops.full((3, 4), 1, dtype))


def test_founding_tile_with_an_unknown_batch():
    y = oa.tile(data("x", [-1, 4], "int32"), [2, 2])
    assert y.shape == (-1, 8)
    for batch in (3, 1, 0, 3):
        x = np.arange(batch * 4, dtype=np.int32).reshape(batch, 4)
        assert_same(run([y], x=x)[0], loops.tile(x, [2, 2]))


def test_founding_tile_in_float16():
    x = np.arange(6, dtype=np.float16).reshape(1, 2, 3)
    y = oa.tile(data("x", [1, 2, 3], "float16"), [2, 2])
    assert_same(run([y], x=x)[0], loops.tile(x, [2, 2]))


def test_founding_errors():
    with pytest.raises(TypeError, match="tile: x"):
        oa.tile([[1], [2, 3]], [2, 2])
    with pytest.raises(TypeError, match=r"'bytes'.*uint8"):
        oa.tile(data("bytes", [-1, 4], "uint8"), [2, 2])
    mask = tracked("mask", [-1, 4], "bool")
    with pytest.raises(ValueError, match=r"stop_gradient.*'mask'"):
        oa.tile(mask, [2, 2])


@pytest.mark.parametrize("rewrite", [lambda program: program, decompose])
@pytest.mark.parametrize(
    ("shape", "repeats"), [((100,), [2]), ((12, 14), [1, 1]), ((12, 14), [2, 3])]
)
def test_founding_repeats_fed_at_run_time(program, rewrite, shape, repeats):
    x, rank = tracked("x", shape), len(shape)
    whole, last = data("whole", [rank], "int32"), data("last", [], "int32")
    parts = [data(f"part{axis}", [1], "int32") for axis in range(rank)]
    outs = [oa.tile(x, r) for r in (whole, parts, [*repeats[:-1], last], oa.to_tensor(repeats))]
    known = tuple(n * r for n, r in zip(shape, repeats))
    unknown = (-1,) * rank
    assert [out.shape for out in outs] == [unknown, unknown, (*known[:-1], -1), unknown]

    values, g = np.arange(float(np.prod(shape))).reshape(shape), cotangent(known)
    feed = {"x": values, "whole": repeats, "last": repeats[-1]}
    feed |= {f"part{axis}": [count] for axis, count in enumerate(repeats)}
    program = rewrite(program)
    for out in outs:
        [dx] = gradients(program[out.name], program["x"], g)
        got, got_dx = Executor().run(program, feed, [out.name, dx])
        assert_same(got, loops.tile(values, repeats))
        assert_same(got_dx, loops.tile_grad(g, shape, repeats))
        assert dx.shape == shape


def test_founding_shapes_for_full():
    a, b = data("a", [2], "int32"), data("b", [2], "int64")
    fetch = [oa.full(shape, 1) for shape in (a, b, [a, b], [a[:1], b[:1]])]
    assert {out.shape for out in fetch} == {(-1, -1)}
    assert {out.shape for out in run(fetch, a=[3, 3], b=[3, 3])} == {(3, 3)}


@pytest.mark.parametrize("shape", [[1, 2], [-1, -1]])
def test_founding_second_and_third_order(shape):
    x, h = tracked("x", shape, "float32"), tracked("h", shape, "float32")
    g = tracked("g", [-1, 2], "float32")
    [first] = gradients(oa.tile(x, [2, 1]), x, g)
    second, in_x = gradients(first, [g, x], h)
    [third] = gradients(second, h, g)
    results = run([first, second, in_x, third], x=[[1, 2]], g=[[1, 2], [3, 4]], h=[[5, 6]])
    assert [r.tolist() for r in results] == [[[4, 6]], [[5, 6], [5, 6]], [[0, 0]], [[4, 6]]]


def test_three_orders_by_hand_with_unknown_sizes():
    x, n = tracked("x", [-1]), data("n", [], "int64")
    y, orders = (oa.tile(x, [n + 1]) ** 4).mean(), []
    for _ in range(3):
        [y] = gradients(y, x)
        orders.append(y)
    for values in ([2.0], [1.0, 3.0]):
        v = np.array(values)
        expected = np.array([4 * v**3, 12 * v**2, 24 * v]) / len(v)
        np.testing.assert_allclose(run(orders, x=v, n=3), expected)


def test_broadcasting_that_only_the_run_reveals():
    a, b = tracked("a", [-1]), tracked("b", [-1])
    da, db = run(gradients(a * b, [a, b]), a=[2], b=[1, 2, 3])
    assert (da.tolist(), db.tolist()) == ([6], [2, 2, 2])


def test_sizes_and_fills_computed_in_the_program():
    n = data("n", [], "int64")
    eye, full = oa.eye(n * 2, 3), oa.full([2, n], n + 2**53, "int64")
    assert (eye.shape, full.shape) == ((-1, 3), (2, -1))
    got_eye, got_full = run([eye, full], n=1)
    assert_same(got_eye, loops.eye(2, 3, "float32"))
    assert got_full.tolist() == [[2**53 + 1]] * 2


def test_constants_are_mixed_in_as_values():
    offset, weight = np.array([1.0, 2.0]), oa.to_tensor([3.0, 4.0], "float64", stop_gradient=False)
    y = data("x", [2], "float64") * weight + offset
    offset[:] = 99
    results = run([y, *gradients(y, weight), oa.ones([1])], x=[10, 20])
    assert [r.tolist() for r in results] == [[31, 82], [10, 20], [1]]


def test_sparse_rows_in_a_program():
    sparse = oa.SelectedRows(data("rows", [-1], "int64"), data("values", [-1, 1]), 4)
    even = oa.split_ids(sparse, 2)[0].merged()
    rows, values = run([even.rows, even.values], rows=[2, 1, 2], values=[[1], [2], [4]])
    assert (rows.tolist(), values.tolist()) == ([2], [[5]])


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda x: oa.tile(x, [0, 2]), (-1, 8)),
        (lambda x: oa.reshape(x, [-1, 2]), (-1, 2)),
        (lambda x: oa.reshape(x, [2, 4]), (2, 4)),
        (lambda x: oa.expand(x, [2, -1, 4]), (2, -1, 4)),
        (lambda x: x + np.ones((3, 1)), (3, 4)),
        (lambda x: x + np.ones((1, 1)), (-1, 4)),
        (lambda x: x @ np.ones((4, 5)), (-1, 5)),
        (lambda x: x.sum(0), (4,)),
        (lambda x: x[1:, 1:], (-1, 3)),
    ],
)
def test_what_can_be_inferred(build, shape):
    assert build(data("x", [None, 4])).shape == shape


def test_what_is_wrong_for_every_size_is_refused_when_building(program):
    x = data("x", [-1, 4])
    for call in (
        lambda: x + np.ones(3, np.float32),
        lambda: oa.tile(x, [-1]),
        lambda: oa.ones(x.shape),
    ):
        with pytest.raises(ValueError, match="must"):
            call()
    assert list(program.variables) == ["x"]


@pytest.mark.parametrize(("count", "rule"), [(-1, "negative"), (2**40, "16 GiB")])
def test_what_is_wrong_for_this_feed_is_refused_when_running(count, rule):
    y = oa.tile(data("x", [2]), [data("count", [], "int64")])
    with pytest.raises(ValueError, match=f"^tile: .*{rule}.*'count'"):
        run([y], x=[1, 2], count=count)


def test_only_what_is_fetched_is_computed():
    x = data("x", [-1])
    oa.tile(x, [2**50]) + data("never_fed", [])
    assert run([x * 2], x=[1])[0].tolist() == [2]


def test_runs_share_nothing():
    x = data("x", [1])
    fetch, fed = [x, x, oa.reshape(x, [1]), oa.ones([1])], np.ones(1, np.float32)
    first = run(fetch, x=fed)
    for result in first:
        result += 1
    assert [r.item() for r in (*first, fed, *run(fetch, x=fed))] == [2] * 4 + [1] * 5
    with pytest.raises(ValueError, match="'x'"):
        run(fetch)


def test_intermediates_are_freed():
    y, fed = data("x", [-1], "float64"), np.ones(2**17)
    for _ in range(100):
        y = y + 1
    tracemalloc.start()
    run([y], x=fed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * fed.nbytes


def test_a_deep_program():
    y = x = tracked("x", [])
    for _ in range(5000):
        y = -y
    assert run([y, *gradients(y, x)], x=3) == [3, 1]


@pytest.mark.parametrize(
    ("error", "message", "feed"),
    [
        (ValueError, r"value for \['x'\]", {}),
        (ValueError, r"\['x'\], got 'z'", {"x": [[1, 2]], "z": 1}),
        (ValueError, r"'x' must have shape \(-1, 2\), got \(2,\)", {"x": [1, 2]}),
        (ValueError, r"'x' must have shape \(-1, 2\), got \(1, 3\)", {"x": [[1, 2, 3]]}),
        (TypeError, "'x' must have dtype int32, got int64", {"x": np.ones((1, 2), np.int64)}),
        (TypeError, "'x' must have dtype int32, got float32", {"x": [[1.5, 2]]}),
        (ValueError, "'x' must be from", {"x": [[2**40, 2]]}),
    ],
)
def test_feed_errors(error, message, feed):
    with pytest.raises(error, match=message):
        run([data("x", [-1, 2], "int32") * 2], **feed)


@pytest.mark.parametrize(
    "ask",
    [np.asarray, float, bool, len, oa.to_tensor, lambda x: x.numpy(), lambda x: x.backward()],
)
def test_a_placeholder_has_no_value(ask):
    with pytest.raises(TypeError, match=r"'pixels'.*no value"):
        ask(data("pixels", [-1]))


def test_a_variable_of_another_program():
    x = tracked("x", [1])
    with program_guard(Program()):
        stranger = tracked("stranger", [1])
    for call in (lambda: x + stranger, lambda: run([stranger]), lambda: gradients(x, stranger)):
        with pytest.raises(ValueError, match=r"'stranger'.*another"):
            call()


def test_other_mistakes_in_building():
    x = data("x", [2])
    x * 2
    with pytest.raises(ValueError, match="'x' again"):
        data("x", [2])
    with pytest.raises(ValueError, match=r"'x'.*before the variable is used"):
        x.stop_gradient = False
    with pytest.raises(ValueError, match=r"known length.*'counts'"):
        oa.tile(x, data("counts", [-1], "int64"))
    with pytest.raises(TypeError, match=r"known when the program is built.*'n'"):
        oa.split_ids([1], data("n", [], "int64"))


def test_a_cotangent_of_the_wrong_size_is_refused_at_the_run():
    x = tracked("x", [-1])
    fetch = gradients(oa.tile(x, [2]), x, data("g", [-1], "float64"))
    with pytest.raises(ValueError, match=r"target_gradients .*\(2,\), got \(3,\).*'g'"):
        run(fetch, x=[1], g=[1, 2, 3])


def test_an_exception_in_a_guard_leaves_nothing_behind(program):
    with program_guard(other := Program()):
        x = data("x", [1])
    before = str(other)
    with pytest.raises(KeyError), program_guard(other):
        lost = x + data("y", [1])
        raise KeyError
    assert oa.static.default_main_program() is program
    assert str(other) == before
    x.stop_gradient = False
    with pytest.raises(ValueError, match="failed guard"):
        lost * 2


def test_threads_build_apart(program):
    barrier, listings = threading.Barrier(2, timeout=10), {}

    def build(name):
        with program_guard(Program()) as own:
            barrier.wait()
            data(name, [1])
            barrier.wait()
            listings[name] = (list(own.variables), oa.ones([1]).tolist())

    threads = [threading.Thread(target=build, args=(name,)) for name in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert listings == {"a": (["a"], [1]), "b": (["b"], [1])}
    assert not program.variables


def test_decompose_keeps_names_gradients_and_the_original(program):
    x = tracked("x", [-1, 2])
    y = oa.reshape(oa.tile(oa.reshape(x, [-1, 2]), [2, 2]) ** 2, [-1])
    names = [y.name, gradients(y, x)[0].name]
    before, rewritten = str(program), decompose(program)
    assert "tile(" not in str(rewritten) and "expand(" in str(rewritten)
    assert str(program) == before and set(program.variables) < set(rewritten.variables)
    got, dx = Executor().run(rewritten, {"x": [[1, 3]]}, names)
    assert (got.tolist(), dx.tolist()) == ([1, 9] * 4, [[8, 24]])


def test_arithmetic_on_an_unknown_size_stays_unknown():
    with program_guard(Program()):
        x = data("x", [2, 3, -1])
        n = x.shape[2]
        assert x.shape == (2, 3, -1) and n == -1 and x.size == -1
        assert {n * 2, 2 * n, n + 1, 5 - n, n // 2, n % 2, n**2, -n, n * n} == {-1}
        assert [abs(size) for size in x.shape] == [2, 3, 1]  # the usual way to make a trial feed
        assert data("y", [n * 2, 4]).shape == (-1, 4)


@pytest.mark.parametrize(
    "use",
    [
        lambda x, n: oa.slice(x, [0], [0], [n // 2]),
        lambda x, n: oa.expand(oa.ones([1]), [2 * n]),
        lambda x, n: oa.roll(x, n - 1),
        lambda x, n: x[: n // 2],
        lambda x, n: x / n,
    ],
)
def test_what_is_worked_out_from_an_unknown_size_is_not_taken_for_minus_one(use):
    with program_guard(Program()), pytest.raises(ValueError, match=r"compute with x\.sizes"):
        x = data("x", [-1])
        use(x, x.shape[0])


def test_sizes_can_be_computed_with():
    with program_guard(Program()) as program:
        x = data("x", [-1, 2], "int64")
        n, width = x.sizes
        fetch = [oa.slice(x, [0], [n % 2], [n // 2 + 1]), oa.reshape(x, [x.shape[0] * width])]
    half, line = Executor().run(program, {"x": np.arange(10).reshape(5, 2)}, fetch)
    assert (half.tolist(), line.tolist()) == ([[2, 3], [4, 5]], [*range(10)])
    assert oa.ones([2, 3]).sizes == [2, 3]
    assert [(oa.to_tensor(-7) // 2).item(), (oa.to_tensor(-7) % 2).item()] == [-7 // 2, -7 % 2]


@pytest.mark.parametrize(
    ("cut", "step"),
    [(lambda x: oa.slice(x, 0, 1, -1), "unslice_0"), (lambda x: oa.pad(x, [1, 2]), "unpad_0")],
)
def test_slice_and_constant_pad_go_back_in_one_step(cut, step):
    with program_guard(Program()) as program:
        x = data("x", [5])
        x.stop_gradient = False
        gradients(cut(x), x)
    assert list(program.variables)[2:] == ["ones_like_0", step]


def test_stop_gradient_holds_only_for_later_steps_also_once_decomposed(program):
    x = tracked("x", [1])
    y = oa.tile(x * x, [1])
    before = y * y
    y.stop_gradient = True
    total = before + y * x
    rewritten = decompose(program)
    assert rewritten[y.name].stop_gradient
    for each in (program, rewritten):
        [slope] = gradients(each[total.name], each["x"])
        fetch = [slope, *gradients(slope, each["x"])]
        assert np.ravel(Executor().run(each, {"x": [3.0]}, fetch)).tolist() == [4 * 27 + 9, 12 * 9]


@pytest.mark.parametrize("use", [oa.arange, oa.to_tensor, lambda n: oa.full([2], n)])
def test_an_unknown_size_is_not_taken_for_the_number_minus_one(use):
    with pytest.raises(ValueError, match=r"x\.sizes"):
        use(data("x", [-1]).size)
