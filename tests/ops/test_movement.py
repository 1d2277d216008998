"""The data-movement operators against their index equations: values, gradients and routes."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import moves
import opatlas as oa
from loops import ALL_DTYPES, assert_same, cotangent
from opatlas.checks.kernel.reading import checkable
from opatlas.core.registry import OPERATORS
from opatlas.values.dtypes import FLOAT64
from opatlas.values.nesting import each_array, leaves
from pages.examples import example_of
from rare import calls_of
from scenes import still_in

NAMES = [name for name, operator in OPERATORS.items() if operator.moves and hasattr(moves, name)]


def moved(name, args):
    operator = OPERATORS[name]
    return leaves([arg for p, arg in zip(operator.parameters, args) if p in operator.moves])


def equations(name, args):
    found = getattr(moves, name)(*args)
    return found if isinstance(found, list) else [found]


def listed(result):
    return result if isinstance(result, list) else [result]


def assert_values(name, args):
    inputs = moved(name, args)
    results = listed(getattr(oa, name)(*args))
    for out, (shape, source) in zip(results, equations(name, args), strict=True):
        expected = np.empty(shape, inputs[0].dtype)
        for index in np.ndindex(shape):
            terms = [inputs[k][i].item() for k, i in source(index)]
            value = sum(terms) if terms else moves.fill_of(OPERATORS[name], args)
            expected[index] = np.array(value).astype(expected.dtype)
        assert_same(out, expected)


def assert_gradients(name, args):
    tensors = []

    def follow(array):
        tensors.append(oa.to_tensor(array, stop_gradient=array.dtype != FLOAT64))
        return tensors[-1]

    results = listed(getattr(oa, name)(*each_array(follow, args)))
    inputs = [tensor for tensor in tensors if tensor.dtype == FLOAT64]
    gs = [cotangent(out.shape) + 100 * k for k, out in enumerate(results)]
    expected = [np.zeros(x.shape) for x in inputs]
    for g, (shape, source) in zip(gs, equations(name, args)):
        for index in np.ndindex(shape):
            for k, i in source(index):
                expected[k][i] += g[index]
    for got, wanted in zip(oa.grad(results, inputs, gs), expected, strict=True):
        assert_same(got, wanted)


def cases(name, dtype):
    found = calls_of(OPERATORS[name], dtype)
    if name in ("reshape", "expand", "broadcast_to"):  # the equations take plain sizes
        return [(x, getattr(oa, name)(x, shape).shape) for x, shape in found]
    if name == "put_along_axis":  # test_combining.py has the rest
        return [args for args in found if args[4] in ("assign", "add")]
    return found


def test_every_operator_that_moves_elements_has_its_loop():
    moving = {name for name, op in checkable().items() if op.moves}
    assert moving - set(NAMES) == {"tile", "merge_ids"}  # theirs are in their own files' tests


@pytest.mark.parametrize("name", NAMES)
def test_the_declared_cases(name):
    for dtype in ALL_DTYPES:
        for args in cases(name, dtype):
            assert_values(name, args)
    for args in cases(name, FLOAT64):
        assert_gradients(name, args)


@pytest.mark.parametrize("name", NAMES)
def test_the_route_and_both_pictures(name):
    for args in cases(name, FLOAT64):
        f, inputs = getattr(oa, name), moved(name, args)
        route, is_list = oa.route(f, *args), isinstance(f(*args), list)
        for part, (shape, source) in enumerate(equations(name, args)):
            for index in np.ndindex(shape):
                found = route.sources((part, *index) if is_list else index)
                assert len(found) == len(source(index))
                values = [
                    args[k][i[0]][i[1:]] if isinstance(args[k], list) else args[k][i]
                    for k, i in found
                ]
                assert sorted(values) == sorted(inputs[k][i] for k, i in source(index))
    for picture in (oa.show(f, *args), oa.show_grad(f, *args)):
        assert name in repr(picture) and "<svg" in still_in(picture._repr_html_())


def draw_call(draw, name):
    def numbers(low, high, count):
        return tuple(draw(st.integers(low, high)) for _ in range(count))

    def array(shape):
        return np.random.default_rng(draw(st.integers(0, 9))).integers(-99, 99, shape).astype(float)

    def index(size, shape, lowest=None):
        rng = np.random.default_rng(draw(st.integers(0, 999)))
        return np.asarray(rng.integers(-size if lowest is None else lowest, size, shape))

    shape = numbers(1, 4, draw(st.integers(1, 3)))
    x, rank, count = array(shape), len(shape), draw(st.integers(0, 5))
    axis = draw(st.integers(-rank, rank - 1))
    order = [k - rank * draw(st.booleans()) for k in draw(st.permutations(range(rank)))]
    axes = order[: draw(st.integers(1, rank))]
    along = moves.at([draw(st.sampled_from([1, n])) for n in shape], axis % rank, count)
    k, flag = draw(st.integers(-5, 5)), draw(st.booleans())
    match name:
        case "transpose":
            return x, order
        case "repeat_interleave":
            return x, count if flag else np.array(numbers(0, 3, shape[axis])), axis
        case "concat":
            return [array(moves.at(shape, axis % rank, n)) for n in numbers(0, 3, count + 1)], axis
        case "stack":
            return [array(shape) for _ in range(count + 1)], axis + flag
        case "split":
            sizes = numbers(0, 3, count + 1)
            x = array(moves.at(shape, axis % rank, sum(sizes)))
            return x, (-1, *sizes[1:]) if flag else sizes, axis
        case "slice":
            return x, axes, numbers(-6, 6, len(axes)), numbers(-6, 6, len(axes))
        case "flip":
            return x, axes
        case "roll":
            return (x, (k,), None) if flag else (x, numbers(-9, 9, len(axes)), axes)
        case "pad":
            mode = draw(st.sampled_from(["constant", "reflect", "replicate", "circular"]))
            most = 5
            return x, numbers(-(min(shape) // 2), most, 2 * len(axes)), mode, 0.5
        case "gather":
            return x, index(shape[axis], draw(st.sampled_from([(), (count,), (count, 1)]))), axis
        case "gather_nd":
            return x, np.stack([index(n, (count, 2)[: flag + 1]) for n in shape[: len(axes)]], -1)
        case "take_along_axis":
            return x, index(shape[axis], along), axis, flag
        case "put_along_axis":
            values = array(along[draw(st.integers(0, rank)) :])
            return x, index(shape[axis], along), values, axis, "add" if flag else "assign"
        case "scatter":
            return x, index(shape[0], count), array((count, *shape[1:])), flag
        case "embedding":
            return index(4, shape, lowest=0), array((4, 2)), k % 8 - 4 if flag else None
        case "tril" | "triu":
            return array((*shape, count)), k
        case "diag":
            return array(shape[:2]), k, 0.5
        case "unfold":
            window = numbers(1, 3, 2), numbers(1, 3, 2), numbers(0, 3, 4), numbers(1, 2, 2)
            return array((*numbers(1, 2, 2), *numbers(5, 6, 2))), *window


# A random call is written by hand, so an operator need not have one.
RANDOM = [name for name in NAMES if f'"{name}"' in inspect.getsource(draw_call)]


@pytest.mark.parametrize("name", RANDOM)
@settings(max_examples=40)
@given(data=st.data())
def test_random_calls(name, data):
    args = draw_call(data.draw, name)
    assert_values(name, args)
    assert_gradients(name, args)


@pytest.mark.parametrize("name", NAMES)
def test_a_nan_in_g_reaches_only_the_elements_that_it_came_from(name):
    for args in cases(name, FLOAT64):
        tensors = each_array(lambda a: oa.to_tensor(a, stop_gradient=a.dtype != FLOAT64), args)
        results = listed(getattr(oa, name)(*tensors))
        flat = [t for arg in tensors for t in listed(arg) if not getattr(t, "stop_gradient", True)]
        fans = oa.grad(results, flat)
        poisoned = oa.grad(results, flat, [np.full(out.shape, np.nan) for out in results])
        for fan, gradient in zip(fans, poisoned):
            assert_same(gradient, np.where(fan.numpy() > 0, np.nan, 0.0))


def test_one_hot():
    assert_same(oa.one_hot([[2], [0]], 4), np.float32([[[0, 0, 1, 0]], [[1, 0, 0, 0]]]))
    assert_same(oa.one_hot(np.uint8([255]))[0, -2:], np.float32([0, 1]))
    assert oa.one_hot(1).tolist() == [0, 1] and oa.one_hot([], 3).shape == (0, 3)
    with pytest.raises(ValueError, match="must be given if x is empty"):
        oa.one_hot([])
    assert "row 2 gives g[0] + g[2]" in oa.show_grad(oa.one_hot, [2, 0, 2])._repr_html_()


def test_defaults_and_short_forms():
    x = np.arange(6.0).reshape(2, 3)
    assert oa.roll(x, 1).tolist() == [[5, 0, 1], [2, 3, 4]]
    assert oa.flip(x, -1).tolist() == [[2, 1, 0], [5, 4, 3]]
    assert oa.gather(x, [1]).tolist() == [[3, 4, 5]]
    assert oa.pad(x, [1, 0, 0, 0], pad_from_left_axis=False).shape == (2, 4)
    assert_same(
        oa.unfold(x[None, None], 2, paddings=[1, 0]),
        oa.unfold(x[None, None], [2, 2], 1, [1, 0, 1, 0]),
    )
    assert oa.pad(np.ones((1,) * 20), [0, 0] * 19 + [1, 0]).shape == (1,) * 19 + (2,)
    assert len(oa.split(np.ones(40), [1] * 40)) == 40
    assert oa.to_tensor(x).transpose([1, 0]).gather([2]).split(2, axis=1)[1].item() == 5


def test_python_lists_take_the_dtype_of_the_tensor_beside_them():
    assert_same(oa.concat([np.float64([1]), [0.1]]), np.float64([1, 0.1]))
    assert_same(oa.concat([[1], [2.5], []]), np.float32([1, 2.5]))
    assert_same(oa.scatter(np.int64([0]), [0], [2**53 + 1]), np.int64([2**53 + 1]))
    assert_same(oa.pad(np.int64([0]), [1, 0], value=2**53 + 1), np.int64([2**53 + 1, 0]))
    assert "scatter" in repr(oa.show(oa.scatter, np.int8([1, 2]), [0], [3]))


def test_a_narrow_index_can_count_from_the_end_of_a_long_axis():
    x = oa.to_tensor(np.arange(300.0), stop_gradient=False)
    (out := oa.gather(x, np.int8([-1]))).backward()
    assert out.item() == 299 and x.grad.numpy().argmax() == 299
    with pytest.raises(IndexError, match=str(2**64 - 1)):
        oa.gather(x, np.uint64([2**64 - 1]))


def test_parts_of_a_split_that_go_unused_get_zeros():
    x = oa.to_tensor(np.arange(6.0), stop_gradient=False)
    first, _, last = oa.split(x, 3)
    last.retain_grads()
    (first * last + oa.exp(first * 0) + x[:2]).backward()
    assert x.grad.tolist() == [5, 6, 0, 0, 0, 1] and last.grad.tolist() == [0, 1]


def test_a_split_goes_back_as_one_concat():
    with oa.static.program_guard(oa.static.Program()) as program:
        x = oa.static.data("x", [100])
        x.stop_gradient = False
        oa.static.gradients(oa.split(x, 50), x)
    assert [name for name in program.variables if name.startswith(("concat", "add"))] == [
        "concat_0"
    ]


def test_sizes_that_are_fed_at_the_run():
    with oa.static.program_guard(oa.static.Program()) as program:
        x, n = oa.static.data("x", [2, 4]), oa.static.data("n", [], "int64")
        x.stop_gradient = False
        results = [
            oa.slice(x, [1], [n], [9]),
            oa.roll(x, n, 1),
            oa.pad(x, [n, 0]),
            oa.repeat_interleave(x, n + 1, 0),
            oa.split(x, [n, -1], 1)[1],
            oa.one_hot([0], n + 1),
        ]
        gradients = [oa.static.gradients(out * out / 2, x)[0] for out in results[:-1]]
    assert [out.shape for out in results] == [(2, -1), (2, 4), (2, -1), (-1, 4), (2, -1), (1, -1)]
    feed = {"x": [[1, 2, 3, 4]] * 2, "n": 1}
    rows = [out[0].tolist() for out in oa.static.Executor().run(program, feed, results + gradients)]
    assert rows[:6] == [[2, 3, 4], [4, 1, 2, 3], [0, 1, 2, 3, 4], [1, 2, 3, 4], [2, 3, 4], [1, 0]]
    assert rows[6:] == [[0, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4], [2, 4, 6, 8], [0, 2, 3, 4]]


def test_unknown_sizes_stay_unknown_and_known_ones_known():
    with oa.static.program_guard(oa.static.Program()):
        x, mask = oa.static.data("x", [-1, 8, -1, 6]), oa.static.data("mask", [-1, 1], "bool")
        for out, shape in [
            (oa.pixel_shuffle(x, 2), (-1, 2, -1, 12)),
            (oa.pixel_unshuffle(x, 2), (-1, 32, -1, 3)),
            (x.flatten(1, 2), (-1, -1, 6)),
            (x.unsqueeze(1).squeeze(), (-1, 8, -1, 6)),
            (x.squeeze(0), (8, -1, 6)),
            (x.diagonal(0, 1, 3), (-1, -1, 6)),
            (x.unstack(0, num=3)[2], (8, -1, 6)),
            (x.masked_fill(mask, 0), (-1, 8, -1, 6)),
            (x.masked_select(mask), (-1,)),
            (oa.meshgrid([x[:, 0, 0, 0], x[0, 0, 0]], indexing="xy")[0], (6, -1)),
            (oa.fold(oa.unfold(x, 2), [4, 6], 2), (-1, 8, 4, 6)),
        ]:
            assert out.shape == shape
        with pytest.raises(ValueError, match="num must be given for an unknown size"):
            x.unbind()


def test_meshgrid_in_the_other_order():
    lines = [np.arange(n) + 10.0 * n for n in (2, 3, 4)]
    for got, expected in zip(oa.meshgrid(lines, indexing="xy"), np.meshgrid(*lines), strict=True):
        assert_same(got, expected)


@pytest.mark.parametrize("name", ["where", "masked_fill", "masked_select", "scatter_nd_add"])
def test_a_mask_or_an_index_is_drawn_as_steering(name):
    route = oa.route(getattr(oa, name), *example_of(name))
    assert [port.name for port in route.indices] in (["condition"], ["mask"], ["index"])
