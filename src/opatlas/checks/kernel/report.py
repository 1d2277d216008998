"""The verdict, as fields, text, HTML and JSON."""

from dataclasses import dataclass, field
from textwrap import indent
from typing import Any, Literal

import numpy as np

from opatlas import markup
from opatlas.checks.kernel.cases import Case
from opatlas.checks.kernel.snippet import snippet
from opatlas.checks.variants import LAYOUTS
from opatlas.markup import Html, tag
from opatlas.pictures.difference import draw_difference
from opatlas.values.nesting import leaves

SHOWN = 4  # groups of failures; the JSON has them all


@dataclass(repr=False, eq=False)
class Failure:
    """One case that a kernel got wrong.

    Attributes:
        case: Has the ``id``, the ``dtype``, and ``arguments()`` for calling the kernel again.
        kind: "shape", "dtype", "values", "raised", "unsupported", "misbehaved", "crashed" or
            "stalled".
        message: What was wrong, in plain words.
        cause: The mistake that would explain it, or None if the evidence shows none.
        index: The first wrong element, if the values are wrong.
        expected: What that element should be.
        got: What it is.
    """

    case: Case
    kind: str
    message: str
    cause: str | None = None
    index: tuple[int, ...] | None = None
    expected: Any = None
    got: Any = None
    arrays: tuple[np.ndarray, np.ndarray] | None = None
    wrong: np.ndarray | None = None
    evidence: dict[str, bool] = field(default_factory=dict)

    @property
    def snippet(self) -> str:
        """Python that makes the failing call, given the names ``kernel`` and ``vjp``."""
        return snippet(self.case)

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), indent(self.snippet, "    ")])

    def lines(self) -> list[str]:
        case = self.case
        layout = f", {case.variant}" if case.variant in LAYOUTS else ""
        call = case.call() if case.dtype.name in case.call() else f"{case.call()} in {case.dtype}"
        subject = "vjp" if case.gradient else "kernel"
        cause = [f"Likely cause: this {subject} {self.cause}."] if self.cause else []
        return [f"{call}{layout}: {self.message.rstrip('.')}.", *cause]

    def _picture(self) -> Html:
        if not self.arrays or self.kind == "dtype" or not all(a.size for a in self.arrays):
            return Html()
        case = self.case
        moved = [arg for name, arg in case.named().items() if name in case.operator.moves]
        by_source = not case.gradient and case.variant != "hard" and len(leaves(moved)) == 1
        names = ("expected", "your vjp" if case.gradient else "your kernel")
        x = leaves(moved)[0] if by_source else None
        return draw_difference(*self.arrays, x=x, names=names, wrong=self.wrong)._repr_html_()


@dataclass(repr=False, eq=False)
class OpReport:
    """What :func:`check_op` found. Only a pass is truthy.

    Attributes:
        name: The operator.
        passed: The cases that came out right.
        failures: The others, smallest first.
        unsupported: The dtypes that the kernel lacks, such as "bfloat16" or "float16 vjp".
        accepted: Invalid calls that the kernel did not refuse. They do not fail it.
        incomplete: Why the run cannot be a pass even with no failure, or "".
    """

    name: str
    passed: list[Case]
    failures: list[Failure]
    unsupported: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)
    incomplete: str = ""

    @property
    def status(self) -> Literal["pass", "fail"]:
        """Either "pass" or "fail"."""
        return "fail" if self.failures or self.incomplete else "pass"

    @property
    def groups(self) -> list[list[Failure]]:
        """The failures that share a cause, or else a symptom. Each group has its smallest first."""
        groups: dict[tuple[bool, str], list[Failure]] = {}
        for failure in self.failures:
            error = failure.message.partition(":")[0] if failure.kind == "raised" else ""
            key = failure.case.gradient, failure.cause or failure.kind + error
            groups.setdefault(key, []).append(failure)
        return list(groups.values())

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        parts = [self._headline()]
        for group in self.groups[:SHOWN]:
            lines = [*group[0].lines(), self._extent(group), indent(group[0].snippet, "    ")]
            parts.append("\n".join(lines))
        return "\n\n".join([*parts, "\n".join(self._footnotes())]).rstrip()

    def _repr_html_(self) -> Html:
        parts = [tag("b", self._headline())]
        for group in self.groups[:SHOWN]:
            words = markup.lines([*group[0].lines(), self._extent(group)])
            parts += [group[0]._picture(), tag("p", words, style="margin:.6em 0")]
            parts.append(tag("pre", group[0].snippet, style="white-space:pre-wrap"))
        parts += [tag("div", tag("small", note)) for note in self._footnotes()]
        return markup.card(self.status, parts)

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, ready for ``json.dump``."""
        failures = [
            {
                "case": first.case.id,
                "kind": first.kind,
                "message": first.lines()[0],
                "cause": first.cause,
                "index": first.index,
                "snippet": first.snippet,
                "also": [failure.case.id for failure in rest],
            }
            for first, *rest in self.groups
        ]
        return {
            "operator": self.name,
            "status": self.status,
            "passed": len(self.passed),
            "failed": len(self.failures),
            "failures": failures,
            "unsupported": self.unsupported,
            "accepted": self.accepted,
            "incomplete": self.incomplete,
        }

    def _headline(self) -> str:
        cases = self.passed + [failure.case for failure in self.failures]
        backward = sum(case.gradient for case in cases)
        total = f"{len(cases)} case{'s' * (len(cases) != 1)}"
        if self.failures:
            found = f"{self.name} fails {len(self.failures)} of {total}."
        else:
            found = f"{self.name} passes {total} in {_dtypes(cases)}" if cases else self.name
            found += f", {backward} of them for the vjp." if backward else "." if cases else ":"
        return f"{self.status.capitalize()}: {found} {self.incomplete}".rstrip()

    def _extent(self, group: list[Failure]) -> str:
        cases = [failure.case for failure in group]
        if len(cases) == 1:
            return "No other case fails in this way. To reproduce it:"
        hard = " All have extreme or fractional inputs." * all(
            case.variant == "hard" for case in cases
        )
        extent = f"The smallest of {len(cases)} such failures, in {_dtypes(cases)}."
        return f"{extent}{hard} To reproduce it:"

    def _footnotes(self) -> list[str]:
        notes = [f"Also: {group[0].lines()[0]}" for group in self.groups[SHOWN:]]
        if self.unsupported:
            notes.append(f"Unsupported, so not checked: {', '.join(self.unsupported)}.")
        if self.accepted:
            notes.append(f"Invalid input not refused (no failure): {'; '.join(self.accepted)}.")
        return notes


def _dtypes(cases: list[Case]) -> str:
    names = sorted(dtype.name for dtype in {case.dtype for case in cases})
    return ", ".join(names) if len(names) <= 4 else f"{len(names)} dtypes"
