"""opatlas against two outside lists of the operators that create or move data.

ONNX's cases come from the onnx package, and the Array API's answers from array-api-strict. The
tables of book/names.md say which operators do each, and how many cases pass.
"""

import ast
import importlib
import inspect
import itertools
import math
import pkgutil
import re
from pathlib import Path
from types import SimpleNamespace

import array_api_strict
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case import node as node_cases

import opatlas as oa
from frameworks import array_api, onnx_nodes

HERE = Path(__file__).parent
PAGE = (HERE.parents[1] / "book" / "names.md").read_text(encoding="utf-8")


def table(heading):
    """For each name in the first column: how it is spelled, and how many cases are said to pass."""
    [text] = re.findall(rf"^\| {heading} \| In opatlas .*?(?:\n\n|\Z)", PAGE, re.M | re.S)
    return {name: rest for name, *rest in re.findall(r"^\| `(\w+)` \| (.*) \| (.*) \|", text, re.M)}


ONNX, ARRAY_API = table("ONNX"), table("Array API")


def assert_alike(ours, theirs):
    if isinstance(theirs, list | tuple):
        assert isinstance(ours, list | tuple)
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(theirs, int):
        assert ours == theirs
    else:
        assert isinstance(ours, oa.Tensor)
        np.testing.assert_array_equal(ours.numpy(), theirs, strict=True)


# ONNX


def onnx_cases():
    """Importing a module of cases makes them. All of them together would take 20 seconds."""
    wanted = {name.lower() for name in ONNX}
    for module in pkgutil.iter_modules(node_cases.__path__):
        if module.name.replace("_", "").removesuffix("op") in wanted:
            importlib.import_module(f"{node_cases.__name__}.{module.name}")
    found = {name: [] for name in ONNX}
    for case in node_cases._NodeTestCases:
        node, *more = case.model.graph.node
        if node.op_type in ONNX and not more and "_expanded" not in case.name:
            found[node.op_type].append(case)
    return found


def attribute(proto):
    value = helper.get_attribute_value(proto)
    if isinstance(value, TensorProto):
        return oa.to_tensor(numpy_helper.to_array(value))
    if proto.name == "dtype":
        return helper.tensor_dtype_to_np_dtype(value)
    return value.decode() if isinstance(value, bytes) else value


def check_node(case):
    [node], [(inputs, outputs)] = case.model.graph.node, case.data_sets
    function = getattr(onnx_nodes, node.op_type)
    parameters = list(inspect.signature(function).parameters.values())
    given, args = iter(inputs), []
    for name, p in zip(node.input, itertools.chain(parameters, itertools.repeat(parameters[0]))):
        if not name:  # an optional input that is left out
            args.append(p.default)
        elif isinstance(value := next(given), list):
            args.append(list(map(oa.to_tensor, value)))
        else:
            is_setting = p.annotation is not p.empty
            args.append(value.tolist() if is_setting else oa.to_tensor(value))
    attributes = {proto.name: attribute(proto) for proto in node.attribute}
    if node.op_type == "Split":  # before opset 18, only the number of outputs says so
        attributes.setdefault("num_outputs", len(node.output))
    out = function(*args, **attributes)
    assert_alike(out if isinstance(out, tuple) else [out], outputs)


NODES = onnx_cases()


@pytest.mark.parametrize("case", list(itertools.chain(*NODES.values())), ids=lambda case: case.name)
def test_an_onnx_case(case):
    check_node(case)


def test_every_onnx_case_was_loaded():
    """As counted on a full load of onnx 1.24."""
    assert (len(NODES), sum(map(len, NODES.values()))) == (35, 193)


# The Array API

DTYPES = array_api_strict.__array_namespace_info__().dtypes()
CALLS = {name: [] for name in ARRAY_API}
for call in re.findall(r"^\w.*", (HERE / "array_api_calls.txt").read_text(), re.M):
    varies = re.search(r"\bx\([\d, ]*\)|=dtype\b", call)
    CALLS[call.partition("(")[0]] += [(call, dtype) for dtype in (DTYPES if varies else ["bool"])]


def evaluate(call, dtype, library, make, dtypes):
    """Both libraries are given the same values, each in its own arrays."""
    rng, names = np.random.default_rng(0), {dtypes[name]: name for name in DTYPES}

    def x(*shape, dtype=dtypes[dtype]):
        values = rng.permutation(np.arange(1, 128))[: math.prod(shape)].reshape(shape)
        scaled = {"b": values % 2, "f": values / 7, "c": values * (1 + 2j) / 7}
        return make(np.asarray(scaled.get(names[dtype][0], values), names[dtype]))

    def dlpack_only(x):
        return SimpleNamespace(__dlpack__=x.__dlpack__, __dlpack_device__=x.__dlpack_device__)

    scope = {name: getattr(library, name) for name in ARRAY_API} | dtypes
    scope |= {"x": x, "dtype": dtypes[dtype], "dlpack_only": dlpack_only}
    scope |= {"ints": lambda v: make(np.array(v, "int64")), "mask": lambda v: make(np.array(v))}
    return eval(call, scope)


def on_host(value):
    if isinstance(value, list | tuple):
        return [on_host(part) for part in value]
    return value if isinstance(value, int) else np.from_dlpack(value)


def check_call(call, dtype):
    theirs = on_host(evaluate(call, dtype, array_api_strict, array_api_strict.asarray, DTYPES))
    ours = evaluate(call, dtype, array_api, oa.to_tensor, {n: getattr(oa, n) for n in DTYPES})
    # The standard leaves the values of an empty array open.
    assert_alike(ours, np.zeros_like(theirs) if call.startswith("empty") else theirs)


@pytest.mark.parametrize("name", CALLS)
def test_an_array_api_function(name):
    assert CALLS[name]
    for call, dtype in CALLS[name]:
        try:
            check_call(call, dtype)
        except Exception as error:
            error.add_note(f"in {call}, with {dtype}")
            raise


def test_every_array_api_function_is_listed():
    """All that the standard files under creation, manipulation and indexing, and `where`."""
    parts = ("_creation_functions", "_manipulation_functions", "_indexing_functions")
    functions = {name: getattr(array_api_strict, name) for name in array_api_strict.__all__}
    filed = {name for name, f in functions.items() if getattr(f, "__module__", "").endswith(parts)}
    assert set(ARRAY_API) == filed | {
        "broadcast_arrays",
        "broadcast_shapes",
        "broadcast_to",
        "where",
    }


# The adapters, and what the page says of them


@pytest.mark.parametrize("adapter", [onnx_nodes, array_api], ids=["onnx", "array_api"])
def test_an_adapter_has_only_opatlas_to_work_with(adapter):
    """It cannot import NumPy, nor take the values out of a tensor."""
    for node in ast.walk(ast.parse(inspect.getsource(adapter))):
        assert not isinstance(node, ast.ImportFrom)
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= {"math", "opatlas"}
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("oa", "math"):
            assert node.attr in {"shape", "ndim", "size", "dtype", "kind", "get"}
        elif isinstance(node, ast.Call):
            assert ast.unparse(node.func) not in {"int", "float", "complex", "bool", "getattr"}


def operators_in(adapter, name):
    """Those that a function calls, itself or through the adapter's other functions."""
    source = inspect.getsource(getattr(adapter, name))
    found = {word for word in re.findall(r"\boa\.(\w+)", source) if word in oa.__all__}
    for other in set(re.findall(r"(?<![.\w])(\w+)\(", source)) & set(vars(adapter)) - {name}:
        found |= operators_in(adapter, other)
    return found


@pytest.mark.parametrize(
    ("adapter", "rows", "cases"),
    [(onnx_nodes, ONNX, NODES), (array_api, ARRAY_API, CALLS)],
    ids=["onnx", "array_api"],
)
def test_the_page_counts_the_cases_above_and_names_operators_that_they_use(adapter, rows, cases):
    for name, (spelling, passing) in rows.items():
        assert passing == (f"{len(cases[name])}/{len(cases[name])}" if cases[name] else "no cases")
        if cases[name]:
            named = set(re.findall(r"`(\w+)[`(]", spelling)) & set(oa.__all__)
            assert named and named <= operators_in(adapter, name), name
    assert f"All {sum(map(len, cases.values())):,} " in PAGE
