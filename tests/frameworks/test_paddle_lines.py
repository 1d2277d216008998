"""Ordinary lines of Paddle, run in Paddle and in opatlas. None may differ in silence."""

import ast
import inspect
import re
import warnings
from pathlib import Path

import numpy as np
import paddle
import pytest

import opatlas as oa
from opatlas.core.registry import OPERATORS
from opatlas.declare.habits import as_declared

HERE = Path(__file__).parent
_, *SECTIONS = re.split(r"^\[([a-z]+)\]$", (HERE / "paddle_lines.txt").read_text(), flags=re.M)
LINES = {
    title: [line for line in text.splitlines() if line and not line.startswith("#")]
    for title, text in zip(SECTIONS[::2], SECTIONS[1::2])
}


def counting(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype="float32").reshape(shape)


ARRAYS = {
    "v": counting(3),
    "x": counting(2, 3),
    "w": counting(2, 3),
    "h": counting(2, 3, 4),
    "img": counting(1, 4, 4, 4),
}
ARRAYS |= {
    "i": np.array([2, 0]),
    "k": np.array([[2], [0]]),
    "ids": np.array([[3, 1, 0], [2, 0, 0]]),
}
ARRAYS |= {"m": np.array([[True, False, True], [False, False, True]])}


def run(api, line, make=None):
    """The value of the line's last expression, or else of `result`."""
    make = make or (lambda name, array: api.to_tensor(array))
    scope = {name: make(name, array) for name, array in ARRAYS.items()}
    scope["w"].stop_gradient = False
    scope |= {"paddle": api, "F": paddle.nn.functional if api is paddle else oa, "np": np}
    *before, last = ast.parse(line).body
    last = f"result = {ast.unparse(last)}" if isinstance(last, ast.Expr) else ast.unparse(last)
    with warnings.catch_warnings(action="ignore" if api is paddle else "error"):
        exec("\n".join([*map(ast.unparse, before), last]), scope)
    return scope.get("result")


def run_as_a_program(line):
    with oa.static.program_guard(oa.static.Program()):
        out = run(oa, line, lambda name, array: oa.static.data(name, array.shape, array.dtype))
        return oa.static.Executor().run(feed=ARRAYS, fetch_list=out)[0]


def is_tensor(value):
    return isinstance(value, paddle.Tensor | oa.Tensor)


def plain(value):
    if is_tensor(value):
        return [*plain(value.numpy()), f"stop_gradient={value.stop_gradient}"]
    if isinstance(value, np.ndarray):
        is_computed = value.dtype.kind == "f" and (value != value.round()).any()
        values = [f"{n:.5g}" for n in value.flat] if is_computed else value.tolist()
        return [str(value.dtype), value.shape, values]
    return [plain(part) for part in value] if isinstance(value, list | tuple) else value


@pytest.mark.parametrize("line", LINES["same"])
def test_a_line_gives_paddles_values_shape_and_dtype(line):
    expected = plain(run(paddle, line))
    assert plain(run(oa, line)) == expected


@pytest.mark.parametrize("line", LINES["static"])
def test_a_line_gives_paddles_result_eagerly_and_in_a_program(line):
    expected = plain(run(paddle, line).numpy())
    assert plain(run(oa, line).numpy()) == plain(run_as_a_program(line)) == expected


def test_a_difference_of_sums_of_bytes_may_be_negative():
    """Paddle cannot subtract bytes, so it is told to add in int64."""
    line = 'a = v[:2].astype("uint8"); a[:1].sum({0}) - a.sum({0})'
    expected = plain(run(paddle, line.format('dtype="int64"')).numpy())
    assert expected == ["int64", (), -2]
    ours = line.format("")
    assert plain(run(oa, ours).numpy()) == plain(run_as_a_program(ours)) == expected


@pytest.mark.parametrize("line", LINES["ambiguous"])
def test_a_line_that_paddle_gives_another_meaning_is_refused_and_both_are_named(line):
    run(paddle, line)
    with pytest.raises(TypeError, match=r"Paddle.*\b(use|pass)\b"):
        run(oa, line)


@pytest.mark.parametrize("line", LINES["refused"])
def test_a_line_that_is_not_offered_says_so_and_names_what_to_use(line):
    run(paddle, line)
    with pytest.raises(
        (AttributeError, TypeError), match=r"is not offered.*\b(use|leave it out)\b"
    ):
        run(oa, line)


@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - {"split_ids", "merge_ids"}))
def test_an_operator_takes_each_of_paddles_keywords_and_is_a_method_if_paddles_is(name):
    functional = paddle.nn.functional
    ours = getattr(oa, name)
    theirs = getattr(functional if name == "unfold" or not hasattr(paddle, name) else paddle, name)
    parameters = inspect.signature(theirs).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.kind != p.VAR_KEYWORD}
    inspect.signature(ours).bind(**as_declared(ours, (), defaults)[2])
    if name not in ("unfold", "concat", "stack"):  # another operator, and two that need a list
        assert hasattr(oa.Tensor, name) or not hasattr(paddle.Tensor, name)


def listed_differences():
    page = (HERE.parents[1] / "book" / "differences.md").read_text(encoding="utf-8")
    tables = "".join(re.findall(r"^\| Line .*?\n\n", page, re.M | re.S))
    return re.findall(r"^\| `(.*)` \| (.*) \| (.*) \| .* \|$", tables, re.M)


@pytest.mark.parametrize(("line", "theirs", "ours"), listed_differences())
def test_a_line_that_the_book_lists_as_different(line, theirs, ours):
    def shown(value):
        return f"{value.numpy().dtype} {value.tolist()}" if is_tensor(value) else str(value)

    assert shown(run(paddle, line)) == theirs != ours == shown(run(oa, line))
