"""A failing trial as the report tells it, and as Python to paste where the check was called."""

import ast
import itertools
import re
from typing import Any

import numpy as np

from opatlas.checks.kernel.snippet import LONGEST, literal
from opatlas.checks.same.pair import Pair
from opatlas.checks.same.trial import Trial, Values, is_constant
from opatlas.checks.variants import LAYOUTS
from opatlas.values.nesting import replaced

REMEMBERED = 32
_remembered: dict[int, "PortCase"] = {}
_numbers = itertools.count(1)


class PortCase:
    """A trial of one pair. ``reference(*case.arguments())`` makes its call again."""

    subject = "candidate"

    def __init__(self, trial: Trial, pair: Pair) -> None:
        self.trial, self._pair, self._number = trial, pair, 0
        self.reference, self.candidate = pair.reference.marked(), pair.candidate.marked()
        self.arguments, self.heading = trial.arguments, trial.heading

    def moved(self) -> Values:
        trial, given = self.trial, self.trial.given
        if trial.gradient or given.size > 400 or (given.floats and not self._pair.moved(trial)):
            return {}
        values = trial.values()
        return {given.names[path]: values[path] for path in given.floats or values}

    def snippet(self) -> str:
        """What has no name or no literal is fetched with `recall`."""
        sides = self._pair.reference, self._pair.candidate
        reference = sides[0].spelled() or "case.reference"
        candidate = sides[1].spelled() or "case.candidate"
        lines, arguments = self._spell_arguments() or ([], "*case.arguments(),")
        if self.trial.gradient or any(side.written for side in sides):
            lines += [f"inputs = [({arguments})]"]
            lines += [f"print(oa.check_same({reference}, {candidate}, inputs))"]
        else:
            lines += [f"expected = {reference}({arguments.rstrip(',')})"]
            lines += [
                f"got = {candidate}({arguments.rstrip(',')})",
                "print(expected, got, sep='\\n')",
            ]
        code = "\n".join(lines)
        if re.search(r"\bcase\.", code):
            code = f"case = oa.checks.same.recall({self._remember()})\n{code}"
        modules = {"bfloat16": "ml_dtypes", r"\bnp\.": "numpy as np", r"\boa\.": "opatlas as oa"}
        return (
            "".join(f"import {m}\n" for sign, m in modules.items() if re.search(sign, code)) + code
        )

    def _spell_arguments(self) -> tuple[list[str], str] | None:
        """The lines that make the arrays, and the arguments in terms of them."""
        trial, given = self.trial, self.trial.given
        try:
            ast.literal_eval(repr(replaced(given.args, dict.fromkeys(given.names, 0))))
        except (ValueError, SyntaxError):
            return None
        names = {path: re.sub(r"\W+", "_", name).strip("_") for path, name in given.names.items()}
        fills = trial.fills()
        lines = [f"rng = np.random.default_rng({trial.seed})"] * bool(fills)
        for path, array in trial.values().items():
            if not (code := fills.get(path) or _spell_array(array)):
                return None
            lines.append(f"{names[path]} = {code}")
            if (layout := trial.variant_of(path)) in LAYOUTS:
                code = LAYOUTS[layout].format(a=names[path])
                lines.append(f"{names[path]} = {code}  # the same values, {layout}")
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
