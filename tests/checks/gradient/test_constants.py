"""Hold the comments on the checker's constants true.

Each comment ends in `VALUE breaks "CASE"`, or says why it names no case: the constant is `derived`,
is there for `speed`, limits `effort`, or guards against something for which there is `no case`.
CASE is a name in the zoo, the id of an innocent disagreement, or a part of one test's name.
"""

import ast
import inspect
import re
from functools import partial
from importlib import import_module
from itertools import product

import numpy as np
import pytest

from checks.gradient import test_check_grad, test_handover, test_zoo
from opatlas.checks.gradient import problem, stencil
from opatlas.checks.gradient.handwritten import HandWritten
from opatlas.checks.gradient.inputs import Inputs

STAGES = "confirm diagnose fit handover ladder locate many noise problem screen stencil twin"
MODULES = [import_module(f"opatlas.checks.gradient.{name}") for name in STAGES.split()]
CONSTANTS = [
    (module, name, comment)
    for module in MODULES
    for name, comment in re.findall(r"^([A-Z]\w*) = [^#\n]*(.*)", inspect.getsource(module), re.M)
    if name not in ("EPS", "TINY")
]
CLAIM = re.compile(r'[#;] ([^;]+) breaks "(.+)"$')
CLAIMS = [
    pytest.param(module, name, *claim.groups(), id=name)
    for module, name, comment in CONSTANTS
    if (claim := CLAIM.search(comment))
]


def runs_of(test):
    """Each call that pytest would make of a test, after the ids that it was given."""
    axes = []
    for mark in getattr(test, "pytestmark", []):
        names, rows = mark.args
        rows = [{names: row} if isinstance(names, str) else dict(zip(names, row)) for row in rows]
        axes.append(zip(mark.kwargs.get("ids", [row.get("name") for row in rows]), rows))
    for choice in product(*axes):
        arguments = {name: value for _, row in choice for name, value in row.items()}
        yield [label for label, _ in choice], partial(test, **arguments)


TESTS = {
    name: list(runs_of(test))
    for module in (test_check_grad, test_handover, test_zoo)
    for name, test in vars(module).items()
    if name.startswith("test_")
}


def runs_named(case):
    if runs := [run for runs in TESTS.values() for labels, run in runs if case in labels]:
        return runs
    (name,) = (name for name in TESTS if case in name)
    return [run for _, run in TESTS[name]]


def set_constant(monkeypatch, module, name, value):
    """Set it wherever it is imported too, and redo the private tables that may be made from it."""
    for user in MODULES:
        if hasattr(user, name):
            monkeypatch.setattr(user, name, value)
    for table, formula in re.findall(r"^(_[A-Z]+) = (.*)", inspect.getsource(module), re.M):
        monkeypatch.setattr(module, table, eval(formula, vars(module)))


def test_each_constant_names_a_case_or_says_why_not():
    excuses = ("; derived", "; speed", "; effort", "; no case")
    for _, name, comment in CONSTANTS:
        assert CLAIM.search(comment) or comment.endswith(excuses), name
    assert len({name for _, name, _ in CONSTANTS}) == len(CONSTANTS)


@pytest.mark.parametrize(("module", "name", "value", "case"), CLAIMS)
def test_the_named_case_goes_wrong_with_the_other_value(monkeypatch, module, name, value, case):
    runs = runs_named(case)
    set_constant(monkeypatch, module, name, ast.literal_eval(value))
    with pytest.raises(AssertionError):
        for run in runs:
            run()


def test_a_problem_notices_a_gradient_in_a_coarser_dtype():
    def f(x):
        return np.sin(np.float32(x)).astype(float)

    x = np.linspace(0.1, 1, 10)
    pair = HandWritten(Inputs("check_grad", f, (x,)), lambda g, x: np.float32(g * np.cos(x)))
    subject = problem.Problem(pair, [x], np.random.SFC64(0))
    subject.start()
    assert stencil.read(subject, x / 100)[1] == problem.EPS32
    assert subject.f_eps == subject.vjp_eps == problem.EPS64
    assert subject.vjp(x) == pytest.approx(x * np.cos(x))
    assert (subject.f_eps, subject.vjp_eps) == (problem.EPS64, problem.EPS32)
