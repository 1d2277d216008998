"""Reading a reader's function without running it."""

import dis
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any


def is_blank(answer: Any) -> bool:
    """Whether it is `...`, or a function that only returns that."""
    if not isinstance(answer, FunctionType):
        return answer is ...
    steps = _instructions(answer.__code__)
    return [s.argval for s in steps if "LOAD" in s.opname or "CONST" in s.opname] == [...]


def names_used(answer: Any) -> set[str]:
    """The library functions and the methods that it names, itself or through its helpers."""
    names, waiting, seen = set(), [answer], set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, partial):
            waiting.append(value.func)
        elif not _is_the_readers(value):
            names.add(getattr(value, "__name__", "") if callable(value) else "")
        elif value not in seen:
            seen.add(value)
            waiting += [*(value.__defaults__ or ()), *_enclosed(value)]
            for step in _instructions(value.__code__):
                if step.opname == "LOAD_GLOBAL":
                    waiting.append(value.__globals__.get(step.argval))
                elif step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
                    names.add(step.argval)
    return names


def _is_the_readers(value: Any) -> bool:
    if not isinstance(value, FunctionType):
        return False
    return str(value.__module__).partition(".")[0] not in ("numpy", "opatlas")


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # the variable has no value yet
            continue


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
