"""A failing trial as the report tells it, and as Python to paste where the check was called."""

import ast
import itertools
import re
from functools import partial
from typing import Any

import numpy as np

from opatlas.calls.arguments import apply
from opatlas.calls.layouts import LAYOUTS
from opatlas.calls.marked import Marked
from opatlas.calls.tree import replaced
from opatlas.checks.examples.fresh import is_constant
from opatlas.checks.examples.given import Values
from opatlas.checks.same.leeway import Leeway
from opatlas.checks.same.sides import Sides
from opatlas.checks.same.trial import Trial
from opatlas.checks.snippet import LONGEST, laying_out, literal, with_imports

REMEMBERED = 32
_remembered: dict[int, "PortCase"] = {}
_numbers = itertools.count(1)


class PortCase:
    """A trial of one pair. ``reference(*case.arguments())`` makes its call again."""

    subject = "candidate"

    def __init__(self, trial: Trial, sides: Sides) -> None:
        self.trial, self._sides, self._number = trial, sides, 0
        self.arguments = trial.arguments

    def heading(self) -> str:
        is_moved = self._sides.reference.moved(self.trial)
        return self.trial.heading() + (", and fresh parameters moved" if is_moved else "")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PortCase) and self.trial == other.trial

    def __hash__(self) -> int:
        return hash(self.trial)

    @property
    def reference(self) -> Marked:
        return self._sides.reference.marked(self.trial.given.keywords)

    @property
    def candidate(self) -> Marked:
        return self._sides.candidate.marked(self.trial.given.keywords)

    @property
    def options(self) -> dict[str, Any]:
        options, keywords = self._sides.leeway._asdict(), self.trial.given.keywords
        if options["where"]:
            options["where"] = partial(apply, options["where"], keywords)
        return options

    def moved(self) -> Values:
        trial, given = self.trial, self.trial.given
        if trial.gradient or given.size > 400 or (given.floats and not self._sides.moved(trial)):
            return {}
        values = trial.values()
        return {given.names[path]: values[path] for path in given.floats or values}

    def snippet(self) -> str:
        """What has no name or no literal is fetched with `recall`."""
        sides = self._sides.reference, self._sides.candidate
        reference, candidate = "case.reference", "case.candidate"
        if not self.trial.given.keywords:
            reference, candidate = sides[0].spelled() or reference, sides[1].spelled() or candidate
        lines, arguments = self._spell_arguments() or ([], "*case.arguments(),")
        if self.trial.earlier:
            lines += [f"{f}(*case.trial.earlier.arguments())" for f in (reference, candidate)]
        # A plain call would change what a module holds, and would not show it.
        has_buffers = any(not part.is_trainable for part in sides[0].parts[self.trial.given])
        is_hidden = has_buffers or sides[0].moved(self.trial) or any(side.written for side in sides)
        options = "" if self._sides.leeway == Leeway() else ", **case.options"
        if self.trial.gradient or is_hidden or options:
            lines += [f"inputs = [({arguments})]"]
            lines += [f"print(oa.check_same({reference}, {candidate}, inputs{options}))"]
        else:
            lines += [f"expected = {reference}({arguments.rstrip(',')})"]
            lines += [
                f"got = {candidate}({arguments.rstrip(',')})",
                "print(expected, got, sep='\\n')",
            ]
        if any(re.search(r"\bcase\.", line) for line in lines):
            lines.insert(0, f"case = oa.checks.same.recall({self._remember()})")
        return with_imports(lines)

    def _spell_arguments(self) -> tuple[list[str], str] | None:
        """The lines that make the arrays, and the arguments in terms of them."""
        trial, given = self.trial, self.trial.given
        try:
            ast.literal_eval(repr(replaced(given.args, dict.fromkeys(given.names, 0))))
        except Exception:  # a container may refuse these leaves in any way
            return None
        names = {path: re.sub(r"\W+", "_", name).strip("_") for path, name in given.names.items()}
        fills = {} if trial.lone_tie else trial.fills()
        lines = [f"rng = np.random.default_rng({trial.seed})"] if fills else []
        for path, array in trial.values().items():
            if not (code := fills.get(path) or _spell_array(array)):
                return None
            lines.append(f"{names[path]} = {code}")
            if (layout := trial.variant_of(path)) in LAYOUTS:
                lines.append(laying_out(names[path], layout))
        spelled = replaced(given.args, {path: _Code(name) for path, name in names.items()})
        return lines, repr(spelled)[1:-1]

    def _remember(self) -> int:
        if not self._number:
            self._number = next(_numbers)
            _remembered[self._number] = self
            _remembered.pop(self._number - REMEMBERED, None)
        return self._number


class _Code(str):
    def __repr__(self) -> str:
        return str(self)


def _spell_array(array: np.ndarray) -> str | None:
    if array.size > 1 and is_constant(array):
        return f'np.full({array.shape}, {literal(array.flat[0].item())}, "{array.dtype}")'
    return literal(array) if array.size <= LONGEST else None


def recall(number: Any) -> PortCase:
    """A recent failure of :func:`~opatlas.check_same` in this process, by its snippet's number."""
    if not isinstance(number, int) or number not in _remembered:
        rule = f"must be that of one of the last {REMEMBERED} snippets in this process"
        raise ValueError(f"recall: number {rule}; run the check again")
    return _remembered[number]
