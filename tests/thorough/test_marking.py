"""Every exercise must refuse each wrong mutant of its solution, and vary what it hands over.

`marking.toml` has the changed line of each mutant that is still right, and what a question fixes.
"""

import ast
import functools
import signal
import sys
import time
import tomllib
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import opatlas as oa
from chapters import NOTEBOOKS, opened
from thorough.mutants import mutants

KNOWN = tomllib.loads(Path(__file__).with_name("marking.toml").read_text(encoding="utf-8"))


class Endless(BaseException):
    """No `except Exception` in a check may catch it."""


@pytest.fixture(scope="module", params=sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")))
def chapter(request):
    with opened(request.param) as chapter:
        yield chapter


def observe(chapter, number):
    """The solution's names that hold integers, and the values of each size that it is handed."""
    solution, integers, sizes = chapter.answer(chapter.solution(number)), set(), defaultdict(set)
    if not callable(solution):
        return integers, sizes

    def note(frame, event, value):
        if frame.f_code is not solution.__code__:
            return
        for name, held in frame.f_locals.items():
            if type(held) is int:
                integers.add(name)
            if event == "call" and isinstance(held, int | float):
                sizes[name].add(held)
            if event == "call" and isinstance(held, np.ndarray | oa.Tensor):
                for axis, size in enumerate(held.shape[:4]):
                    sizes[f"{name}.shape[{axis}]"].add(size)

    @functools.wraps(solution)
    def observed(*args, **kwargs):
        sys.setprofile(note)
        try:
            return solution(*args, **kwargs)
        finally:
            sys.setprofile(None)

    assert chapter.names[f"exercise_{number}"].check(observed)
    return integers, sizes


def is_accepted(chapter, number, mutant, seconds):
    def give_up(*_):
        raise Endless

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        with warnings.catch_warnings(action="ignore"):
            answer = chapter.answer(mutant)
            return bool(chapter.names[f"exercise_{number}"].check(answer))
    except (Endless, Exception):  # the mutant's own cell would hang or raise
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def changed_line(solution, mutant):
    before = ast.unparse(ast.parse(solution)).splitlines()
    return next(new.strip() for old, new in zip(before, mutant.splitlines()) if new != old)


def test_only_the_mutants_that_are_still_right_are_accepted(chapter):
    accepted, fixed = {}, {}
    for number in range(1, len(chapter.solutions) + 1):
        key, solution = f"{chapter.name} {number}", chapter.solution(number)
        start = time.process_time()
        integers, sizes = observe(chapter, number)
        seconds = 1 + 3 * (time.process_time() - start)
        tried = list(mutants(solution, integers))
        passed = [mutant for mutant in tried if is_accepted(chapter, number, mutant, seconds)]
        accepted[key] = sorted(changed_line(solution, mutant) for mutant in passed)
        fixed[key] = sorted(name for name, values in sizes.items() if len(values) < 3)
    assert accepted == {key: KNOWN["still_right"].get(key, []) for key in accepted}
    assert fixed == {key: KNOWN["fixed_by_the_question"].get(key, []) for key in fixed}
