"""Reading what to check: the operator, the dtypes and the rules to waive."""

import difflib
from collections.abc import Iterable
from typing import Any

import numpy as np

import opatlas.cases  # noqa: F401 (it fills in the operators' cases)
from opatlas.checks.kernel.rules import RULES
from opatlas.core.registry import OPERATORS, Entry
from opatlas.frameworks.spellings import translate
from opatlas.values.dtypes import DTYPES, read_dtype
from opatlas.values.messages import brief, describe

COMMON = ("bool", "int32", "int64", "float16", "bfloat16", "float32", "float64")


def checkable() -> dict[str, Entry]:
    return {name: op for name, op in sorted(OPERATORS.items()) if op.kernel_cases}


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest known word, or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(word.lower(), known)
    nearest.sort(key=lambda near: sorted(near) != sorted(word.lower()))  # swapped letters first
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def read_operator(name: Any, argument: str) -> Entry:
    known = checkable()
    name = next((key for key, op in known.items() if op.function is name), name)
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be an operator's name, got {describe(name)}")
    if name not in known:
        hint = translate(name, known) or did_you_mean(name, known)
        rule = "must name an operator with cases"
        raise ValueError(f"{argument} {rule}, got {brief(name)}; {hint}")
    return known[name]


def read_dtypes(value: Any, argument: str) -> list[np.dtype] | None:
    if value is None:
        return None
    if isinstance(value, str):
        value = [word.strip() for word in value.split(",")]
    elif hasattr(value, "__array__") or isinstance(value, type) or not isinstance(value, Iterable):
        value = [value]
    found = []
    for entry in value:
        if isinstance(entry, str) and entry.lower() not in (*DTYPES, *COMMON):
            hint = did_you_mean(entry, DTYPES)
            raise ValueError(f"{argument} must name dtypes, got {brief(entry)}; {hint}")
        found.append(read_dtype(entry, argument))
    return list(dict.fromkeys(found))


def read_rules(value: Any, argument: str) -> list[str]:
    if isinstance(value, str):
        value = [word.strip() for word in value.split(",")]
    if not isinstance(value, list | tuple | set | frozenset):
        raise TypeError(f"{argument} must be a list of rules, got {describe(value)}")
    for word in value:
        if not isinstance(word, str):
            raise TypeError(f"{argument} must name rules, got {describe(word)}")
        if word not in RULES:
            hint = did_you_mean(word, RULES)
            raise ValueError(f"{argument} must name rules, got {brief(word)}; {hint}")
    return [rule for rule in RULES if rule in value]
