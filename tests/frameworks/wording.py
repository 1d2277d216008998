"""A recorded call as the book words it: as a person would type it, beside its sentence."""

import ast
import inspect
import re

import numpy as np

import probes
from frameworks.contracts import BROKEN
from opatlas.core.registry import OPERATORS
from opatlas.frameworks.spellings import TITLES
from opatlas.values.nesting import leaves

MODULES = {"numpy": "NumPy", "torch": "PyTorch", "jax": "JAX", "op": "ONNX Runtime"}
MODULES |= {"paddle": "Paddle"}


def owner(who):
    """The framework behind a column, or behind a line of code."""
    return MODULES.get(who.partition(".")[0], who.rpartition(" in ")[2])


def example(call, says, results):
    """`says` must name the frameworks whose result is not ours, and no others."""
    differing = {owner(who).split()[0] for who in results if results[who] != results["opatlas"]}
    named = set(re.findall("Paddle|NumPy|PyTorch|JAX|ONNX", says))
    if named != differing:
        raise ValueError(f"{call}: the sentence {says!r} does not fit {results}")
    name, source = probes.operator_of(call), call.removeprefix(probes.GRADIENT)
    parameters = inspect.signature(OPERATORS[name].function).parameters
    typed, given, by_keyword = [], [], False
    for key, node in zip(OPERATORS[name].parameters, ast.parse(source, mode="eval").body.args):
        text, default = ast.get_source_segment(source, node), parameters[key].default
        value = eval(text, dict(probes.NAMES))
        if leaves(value):
            given += _given(key, value)
            typed.append(f"{key}={key}" if by_keyword else key)
        elif name == "arange" and value is not None:  # nobody names its arguments
            typed.append(f'"{text}"' if key == "dtype" else text)
        elif value is default or (not isinstance(value, np.dtype) and value == default):
            by_keyword = True
        else:
            text = f'"{text}"' if isinstance(value, np.dtype) else text.replace("'", '"')
            by_keyword |= default is not inspect.Parameter.empty and key != "dtype"
            typed.append(f"{key}={text}" if by_keyword else text)
    found = {"says": says, "call": f"{name}({', '.join(typed)})", "given": given}
    for promise in (promise for promise in BROKEN if promise.call == call):
        who = TITLES[promise.library]
        found["promise"] = f"{who} is wrong by its own documentation: {promise.reason}."
    return found


def _given(key, value):
    if not isinstance(value, list):
        return [f"{key} = {_literal(value)}"]
    parts = dict(zip("abcd", value))
    return [f"{key} = [{', '.join(parts)}]", *(f"{k} = {_literal(v)}" for k, v in parts.items())]


def _literal(value):
    dtype = "" if value.dtype.name in ("float32", "int64", "bool") else f" in {value.dtype}"
    if not value.size:
        return f"zeros({list(value.shape)}){dtype}" if value.ndim > 1 else f"[]{dtype}"
    if value.size > 12:
        [only] = np.unique(value)
        return f"[{only}] * {len(value)}{dtype}"
    return re.sub(r"\.0\b", "", str(value.tolist())) + dtype
