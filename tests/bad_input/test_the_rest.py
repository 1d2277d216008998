"""Every argument of whatever is public but is not an operator, and that nothing is left out."""

import inspect
import random
import re

import numpy as np
import pytest

import opatlas as oa
from bad_input.operators import CALLS, X
from bad_input.rules import THOROUGH, for_each, outcome, parameters
from bad_input.values import NONSENSE, VALUES
from opatlas import exercises
from opatlas.explorer import Explorer

LEAF = oa.to_tensor(X, stop_gradient=False)
with oa.static.program_guard(PROGRAM := oa.static.Program()):
    oa.tile(oa.static.data("x", [-1, 3], "float64"), [2])


def first(x, *rest, **keywords):
    return x


def in_a_new_program(function):
    def call(**args):
        with oa.static.program_guard(oa.static.Program()):
            x = oa.static.data("leaf", X.shape, X.dtype)
            x.stop_gradient = False
            return function(**{key: x if value is LEAF else value for key, value in args.items()})

    return call


def enter(main_program):
    with oa.static.program_guard(main_program):
        pass


def set_stop_gradient(stop_gradient):
    oa.to_tensor(1.0).stop_gradient = stop_gradient


def run(program, feed, fetch_list):
    return oa.static.Executor().run(program, feed, fetch_list)


def explore(f, arguments, settings):
    explorer = Explorer(f, arguments, settings)
    return repr(explorer), explorer._chooser()


def routed(function, f="f"):
    return lambda **given: function(given[f], given["args"], other=given["kwargs"])


def checked(function):
    def call(f, inputs, **options):
        return function(f, inputs, **options)

    return call


ROUTED = {"f": first, "args": X[:0], "kwargs": 1}
GRAD = {"outputs": LEAF * 2, "inputs": LEAF, "grad_outputs": X}
GRADIENT = {"f": oa.sin, "inputs": np.ones(1), "vjp": None, "order": 1, "seed": 0}
KERNEL = {"name": "tile", "kernel": np.tile, "vjp": None, "dtypes": []}
KERNEL |= {"gradients": False, "waive": ()}
PORT = {"reference": first, "candidate": first, "inputs": [(X,)], "dtypes": "float32", "seed": 0}
PORT |= {"gradients": True, "where": None, "precision": None}

# name: (a valid call, what makes it if not the function of that name)
REST = {
    "IntArray": ({"value": [1]}, None),
    "bfloat16_from_bits": ({"bits": [1]}, None),
    "bfloat16_to_bits": ({"x": X, "truncate": True}, None),
    "grad": (GRAD | dict.fromkeys(["create_graph", "retain_graph", "allow_unused"], True), None),
    "no_grad": ({"func": first}, None),
    "cast": ({"x": X, "dtype": "int8"}, None),
    **dict.fromkeys(["clone", "numel", "shape"], ({"x": X}, None)),
    "expand_as": ({"x": X, "y": X}, None),
    "einsum": (
        {"equation": "ij->j", "operands": X},
        lambda equation, operands: oa.einsum(equation, operands),
    ),
    "matmul": ({"x": X, "y": X, "transpose_x": False, "transpose_y": True}, None),
    **{
        name: (ROUTED, routed(getattr(oa, name)))
        for name in ("route", "slopes", "show", "show_grad")
    },
    "show_difference": (
        {"functions": [first, first], "args": X[:0], "kwargs": 1},
        routed(oa.show_difference, "functions"),
    ),
    "using": ({"library": "numpy", "f": first, "device": "cpu"}, None),
    "show_steps": ({"steps": [first], "x": X, "follow": (0, 1)}, None),
    "show_tape": (
        {"result": LEAF * 2, "names": LEAF},
        lambda result, names: oa.show_tape(result, names=names),
    ),
    "with_axes": ({"names": "r c", "down": "c", "across": 0}, oa.show(first, X).with_axes),
    **{name: (GRADIENT, checked(getattr(oa, name))) for name in ("check_grad", "assert_grad")},
    **dict.fromkeys(["check_same", "assert_same"], (PORT, None)),
    **dict.fromkeys(["check_op", "assert_op"], (KERNEL, None)),
    "Tensor.backward": ({"grad_tensor": X, "retain_graph": True}, (LEAF * 2).backward),
    "Tensor.clear_grad": ({"set_to_zero": True}, oa.ones([1]).clear_grad),
    "Tensor.astype": ({"dtype": "int8"}, LEAF.astype),
    "static.data": ({"name": "x", "shape": [1], "dtype": "int8"}, in_a_new_program(oa.static.data)),
    "static.decompose": ({"program": PROGRAM}, None),
    "static.program_guard": ({"main_program": PROGRAM}, enter),
    "static.gradients": (
        {"targets": LEAF, "inputs": LEAF, "target_gradients": X},
        in_a_new_program(oa.static.gradients),
    ),
    "static.Executor.run": ({"program": PROGRAM, "feed": {"x": X}, "fetch_list": "tile_0"}, run),
    "exercises.check": ({"answer": X, "expected": X, "via": first}, exercises.check),
    "Explorer": ({"f": oa.tile, "arguments": lambda n: (X, n), "settings": [{"n": 1}]}, explore),
}

# Where a value goes inside an argument, or is not passed by name: (caller, argument, call).
INSIDE = {
    "Tensor": ("Tensor", "to_tensor", oa.Tensor),
    "stop_gradient": ("Tensor", "stop_gradient", set_stop_gradient),
    "Tensor.clear_gradient": ("clear_grad", "set_to_zero", oa.ones([1]).clear_gradient),
    "args": ("args", "", lambda value: oa.args(value, keyword=value)),
    "tap": ("tap", "name", lambda value: oa.tap(value, value)),
    "x[key]": ("index", "key|axis", lambda value: LEAF[value]),
    "x[0, key]": ("index", "key|axis", lambda value: LEAF[0, value]),
    "x[start:]": ("index", "key", lambda value: LEAF[value:]),
    "x[::step]": ("index", "key|step", lambda value: LEAF[::value]),
    "program[name]": ("Program", "name", lambda value: PROGRAM[value]),
    "a fed value": ("run", "feed", lambda value: run(PROGRAM, {"x": value}, "tile_0")),
    "a part": ("concat", "x", lambda value: oa.concat([X, value])),
    "an only part": ("stack", "x", lambda value: oa.stack([value])),
    "a shard": ("merge_ids", "shards", lambda value: oa.merge_ids([0, 0], [value, []])),
    "a size": ("zeros", "shape", lambda value: oa.zeros([2, value])),
    "a dtype to check": (
        "check_op",
        "dtypes",
        lambda value: oa.check_op("eye", first, None, [value]),
    ),
    "a routed operator's x": ("route|flip", "x|axis", lambda value: oa.route(oa.flip, value, 0)),
    "a routed operator's parts": ("route|stack", "x", lambda value: oa.route(oa.stack, value)),
    "a routed operator's index": (
        "route|gather",
        "index",
        lambda value: oa.route(oa.gather, X, value),
    ),
    "a routed result": ("route", "out", lambda value: oa.route(lambda x: value, X)),
    "a step": ("show_steps", "steps", lambda value: oa.show_steps([value], X)),
    "sources": ("sources", "output_index", oa.route(first, X).sources),
    "weights": ("weights", "output_index", oa.route(first, X).weights),
    "a setting": (
        "Explorer",
        "settings",
        lambda value: explore(oa.tile, lambda n: (X, n), [{"n": value}]),
    ),
}
SIGNS = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "pow"}
SIGNS |= {"matmul": "matmul", "eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal"}
SIGNS |= {"gt": "greater", "ge": "greater_equal", "floordiv": "floor_divide", "mod": "remainder"}

# No user calls these, though their names have no underscore.
INNER = {
    "static.Variable",
    "static.Variable.backward",
    "SelectedRows.joined",
    "IntArray.with_tensors",
}
INNER |= {f"static.Program.{name}" for name in ("record", "find", "placeholder", "require_own")}


def public():
    """Each public function, class and method, by name."""
    found = {name: getattr(oa, name) for name in oa.__all__ if name != "static"}
    found |= {f"static.{name}": getattr(oa.static, name) for name in oa.static.__all__}
    found |= {"exercises.check": exercises.check, "Explorer": Explorer}
    for name, owner in list(found.items()):
        for key, member in vars(owner).items() if inspect.isclass(owner) else ():
            if inspect.isfunction(member) and not key.startswith("_"):
                found[f"{name}.{key}"] = member
    return found


def test_everything_public_is_covered():
    for name, function in public().items():
        owner, _, method = name.partition(".")
        if name in REST:
            assert set(parameters(function)) - {"name"} <= set(REST[name][0]), name
        elif owner == "Tensor" and method in CALLS | REST:
            assert function is getattr(oa, method)
        else:
            is_covered = name in CALLS or name in INSIDE or name in INNER
            assert is_covered or not parameters(function), f"{name} has no bad-input test"


def labels(caller, place):
    """Where calls are slow, or many share one reader, each place gets a seeded share of values."""
    if THOROUGH or not re.search("route|slopes|show|_op|_same|_grad$|Explorer|sign", caller):
        return VALUES
    return ["object", *random.Random(caller + place).sample([*VALUES], len(VALUES) // 5)]


def call(name, args):
    function = REST[name][1] or public()[name]
    try:
        return function(**args)
    except AssertionError as verdict:
        assert name.startswith("assert_")
        return verdict


@pytest.mark.parametrize(("name", "key"), [(name, key) for name in REST for key in REST[name][0]])
def test_each_value_at_each_argument(name, key):
    valid, caller = REST[name][0], name.rpartition(".")[2]
    call(name, valid)
    words = [*valid, "argument", "x", "other", "out"]
    is_passed_on = key in ("args", "kwargs", "answer")

    def throw(label):
        result = outcome(lambda: call(name, valid | {key: VALUES[label]}), [caller], words)
        if key == "answer":
            assert not isinstance(result, Exception) and len(repr(result)) < 1000
        elif label == "object" and not is_passed_on:
            assert type(result) is TypeError, repr(result)
        elif label in NONSENSE and not is_passed_on:
            assert isinstance(result, Exception), repr(result)

    for_each(labels(name, key), throw)


@pytest.mark.parametrize("place", INSIDE)
def test_each_value_inside_an_argument(place):
    callers, words, function = INSIDE[place]

    def throw(label):
        outcome(lambda: function(VALUES[label]), callers.split("|"), [words])

    for_each(labels(callers, place), throw)


@pytest.mark.parametrize("sign", SIGNS)
def test_each_value_on_each_side_of_a_sign(sign):
    def throw(label):
        for method in (f"__{sign}__", f"__r{sign}__"):
            for x in (LEAF, oa.to_tensor([1, 2], "int8")) if hasattr(LEAF, method) else ():
                outcome(
                    lambda x=x, method=method: getattr(x, method)(VALUES[label]),
                    [SIGNS[sign]],
                    "xy",
                )

    for_each(labels("sign", sign), throw)
