"""Trying a reader's function beside a reference, on seeded inputs from the smallest up."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from opatlas.calls.subject import parameter_names
from opatlas.core.registry import Arguments
from opatlas.exercises.blame import NO_RETURN, UNFIT, in_the_answer
from opatlas.exercises.verdict import (
    RIGHT,
    TOLERANCE,
    UNANSWERED,
    Verdict,
    difference,
    not_yet,
    read_widened,
)
from opatlas.pictures.picture import Picture
from opatlas.values.dtypes import FLOAT64
from opatlas.values.libraries import is_array_like
from opatlas.values.messages import brief, describe
from opatlas.values.nesting import each_array, leaves, map_leaves

Function = Callable[..., Any]
Fault = tuple[str, Picture | None]

# Every choice of sizes is tried up to here. The more sizes, the more choices.
SMALL = {1: 9, 2: 5, 3: 4}
SMALL_TRIALS = 100  # at least
LARGE_TRIALS = 16
# A threshold, or a large number in place of infinity, shows only on values far from 1.
SCALES = [2.0**-10, 2.0**34] * 4


def try_function(
    answer: Any, reference: Function, inputs: Function, via: Function | None
) -> Verdict:
    if not callable(answer):
        return not_yet(f"the answer should be a function, and is {describe(answer)}.")
    for args in _draw_arguments(inputs):
        wanted = reference(*_copy(args))
        raised = None
        try:
            result = answer(*_copy(args))
            if result is ...:
                return UNANSWERED
            fault = _judge(wanted, result, via, args)
        except Exception as error:
            raised = error
            fault = in_the_answer(error) or f"what the function returns {UNFIT}", None
        if fault:
            named = [f"{name} = {_spell(arg)}" for name, arg in zip(_names(answer, args), args)]
            words = [fault[0], "The smallest input that showed it:", *named]
            return replace(not_yet("\n".join(words), fault[1]), error=raised)
    return RIGHT


def _judge(wanted: Any, result: Any, via: Function | None, args: Arguments) -> Fault | None:
    if result is None:
        return NO_RETURN, None
    if via is None:
        return _compare(wanted, result)
    got = via(result, *_copy(args))
    if isinstance(got, str):
        return got, None
    fault = _compare(wanted, got)
    return fault and (f"the function returns {_spell(result)}, and with that {fault[0]}", fault[1])


def _compare(wanted: Any, got: Any) -> Fault | None:
    if isinstance(wanted, dict):
        for name in wanted:
            if fault := _compare(wanted[name], got[name]):
                return f"{name} is wrong: {fault[0]}", fault[1]
        return None
    wanted = read_widened(wanted, "the reference's result")
    # Terms may cancel, and leave only their rounding.
    slack = TOLERANCE * np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    return difference(wanted, read_widened(got, "the result"), slack)


def _draw_arguments(inputs: Function) -> list[Arguments]:
    rng = np.random.default_rng(0)
    parameters = parameter_names(inputs)
    names = [name for name in parameters if name != "rng"]
    top = SMALL.get(len(names), 3)
    small = list(itertools.product(range(1, top + 1), repeat=len(names)))
    rounds = max(2, -(-SMALL_TRIALS // len(small)))
    large = rng.integers(1, 3 * top, (LARGE_TRIALS, len(names))).tolist()

    def draw(sizes: Any, is_plain: bool, scale: float = 1) -> Arguments:
        args = inputs(**dict(zip(names, sizes)), **({"rng": rng} if "rng" in parameters else {}))
        return _filled(args if isinstance(args, tuple) else (args,), rng, is_plain, scale)

    drawn = [draw(sizes, k == 0) for sizes in sorted(small, key=sum) for k in range(rounds)]
    drawn += [draw(sizes, False) for sizes in large]
    drawn.sort(key=lambda args: sum(array.size for array in leaves(args)))
    return drawn + [draw(sizes, False, scale) for sizes, scale in zip(large, SCALES)]


def _filled(args: Arguments, rng: np.random.Generator, is_plain: bool, scale: float) -> Arguments:
    """Numbers that all differ. Plain ones are easy to read, and the others catch more."""

    def is_zeros(array: np.ndarray) -> bool:
        return array.dtype == FLOAT64 and not array.any()

    count = sum(array.size for array in leaves(args) if is_zeros(array))
    pool = np.arange(1.0, count + 1) if is_plain else np.arange(-count - 8, count + 9) * 0.75
    numbers = iter(pool if is_plain else rng.permutation(pool) * scale)

    def fill(arg: Any) -> Any:
        if not isinstance(arg, np.ndarray):
            return arg.item() if isinstance(arg, np.generic) else arg
        if is_zeros(arg):
            return np.fromiter(numbers, FLOAT64, arg.size).reshape(arg.shape)
        # Where NumPy's own integers have 32 bits, it refuses wider ones as counts and indices.
        return arg.astype(int) if arg.dtype == np.int64 else arg

    return map_leaves(fill, args)


def _copy(args: Arguments) -> Arguments:
    return each_array(np.copy, args)


def _names(answer: Function, args: Arguments) -> list[str]:
    names = parameter_names(answer)
    return names + [f"argument {place}" for place in range(len(names), len(args))]


def _spell(value: Any) -> str:
    """Plain lists, which print alike whatever the width of NumPy's integers."""

    def plain(leaf: Any) -> Any:
        return np.asarray(leaf).tolist() if is_array_like(leaf) else leaf

    if callable(value):
        return getattr(value, "__name__", "a function")
    return brief(map_leaves(plain, value))
