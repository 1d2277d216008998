"""The verdict, as fields, text, HTML and JSON."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from opatlas.checks.failure import Failure
from opatlas.checks.kernel.case import Case
from opatlas.checks.kernel.rules import RULES
from opatlas.checks.report import Report
from opatlas.values.messages import counted

SHOWN = 4  # groups of failures; the JSON has them all


@dataclass(repr=False, eq=False)
class OpReport(Report):
    """What :func:`check_op` found. Only a pass is truthy.

    Attributes:
        name: The operator.
        passed: The cases that came out right.
        failures: The others, smallest first.
        unsupported: What the kernel declined: "bfloat16", "float16 vjp" or "mode='reflect'".
        accepted: Invalid calls that the kernel did not refuse. They do not fail it.
        incomplete: Why the run cannot be a pass even with no failure, or "".
        library: What a kernel that is marked with :func:`~opatlas.using` ran on, or "".
        waived: The rules that the kernel was not held to.
        left_out: How many cases count neither way, by reason: "waived", "refused" for an optional
            call, or "large" if the kernel had already failed many smaller ones.
    """

    name: str
    passed: list[Case]
    failures: list[Failure]
    unsupported: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)
    incomplete: str = ""
    library: str = ""
    waived: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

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

    @property
    def rules(self) -> list[str]:
        """If every failure rests on a rule that may be waived, the fewest rules that cover them."""
        return _covering(self.failures) if all(f.rules for f in self.failures) else []

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, ready for ``json.dump``."""
        failures = [
            {"case": first.case.id}
            | first.to_dict()
            | {"shared": first.shared, "also": [failure.case.id for failure in rest]}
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
            "rules": self.rules,
            "waived": self.waived,
            "left_out": dict(self.left_out),
        }

    def _headline(self) -> str:
        sentences = [f"{self.status.capitalize()}:", *self._tally()]
        if self.library:
            sentences.append(f"The kernel ran on {self.library}.")
        if modes := [name for name in self.unsupported if "=" in name.partition(" ")[0]]:
            sentences.append(f"Declined, so not checked: {', '.join(modes)}.")
        if self.waived:
            sentences.append(f"Waived, so not checked: {', '.join(self.waived)}.")
        return " ".join([*sentences, *self._advice(), self.incomplete]).rstrip()

    def _advice(self) -> list[str]:
        """The waivers to try, if they would leave no failure or bring the real ones into view."""
        resting = [failure for failure in self.failures if failure.rules]
        others = len(self.failures) - len(resting)
        if not resting or others > min(len(resting), len(self.passed)):
            return []
        rules = _covering(resting)
        who = f"All but {counted(others, 'failure')} rest" if others else "Every failure rests"
        which = "a rule" if len(rules) == 1 else "rules"
        meanings = "; and ".join(f"{rule}, that {RULES[rule]}" for rule in rules)
        waive = [*self.waived, *rules]
        return [
            f"{who} on {which} of ours that not everyone has: {meanings}.",
            f"If the kernel does not promise that, use waive={waive}",
            f"or --waive {','.join(waive)}.",
        ]

    def _tally(self) -> list[str]:
        cases = self.passed + [failure.case for failure in self.failures]
        total = counted(len(cases), "case")
        if self.failures:
            return [f"{self.name} fails {len(self.failures)} of {total}."]
        if not cases:
            return [f"{self.name}:"]
        passes = f"{self.name} passes {total} in {_dtypes(cases)}"
        if backward := sum(case.gradient for case in cases):
            return [f"{passes}, {backward} of them for the vjp."]
        if cases[0].operator.has_gradient and not self.incomplete:
            return [f"{passes}.", "Gradients were not checked."]
        return [f"{passes}."]

    def _shown(self) -> list[tuple[Failure, str]]:
        return [(group[0], self._extent(group)) for group in self.groups[:SHOWN]]

    def _extent(self, group: list[Failure]) -> str:
        cases = [failure.case for failure in group]
        only = f" They come only {group[0].shared}." if group[0].shared else ""
        if cases[0].may_refuse:
            only += " A kernel may refuse this call, but not answer it wrongly."
        if len(cases) == 1:
            return f"No other case fails in this way.{only} To reproduce it:"
        extent = f"The smallest of {len(cases)} such failures, in {_dtypes(cases)}."
        return f"{extent}{only} To reproduce it:"

    def _footnotes(self) -> list[str]:
        notes = [f"Also: {group[0].lines()[0]}" for group in self.groups[SHOWN:]]
        if self.unsupported:
            notes.append(f"Unsupported, so not checked: {', '.join(self.unsupported)}.")
        refused = {failure.case.mode for failure in self.failures if failure.kind == "raised"}
        if self.passed and (modes := refused - {case.mode for case in self.passed}):
            notes.append(f"To decline {', '.join(sorted(modes))}, raise NotImplementedError.")
        if count := self.left_out["large"]:
            notes.append(f"{count} large cases were not run, since so many smaller ones fail.")
        if count := self.left_out["refused"]:
            notes.append(f"Optional calls that the kernel refused (no failure): {count}.")
        if self.accepted:
            notes.append(f"Invalid input not refused (no failure): {'; '.join(self.accepted)}.")
        if self.library and self.failures:
            notes.append(
                "In a snippet, kernel is the function that oa.using gave you. If you wrote no vjp, "
                "then vjp = kernel.vjp()."
            )
        return notes


def _covering(failures: list[Failure]) -> list[str]:
    found: list[str] = []
    while failures:
        found.append(Counter(rule for f in failures for rule in f.rules).most_common(1)[0][0])
        failures = [failure for failure in failures if found[-1] not in failure.rules]
    return found


def _dtypes(cases: list[Case]) -> str:
    names = sorted(dtype.name for dtype in {case.dtype for case in cases})
    return ", ".join(names) if len(names) <= 4 else f"{len(names)} dtypes"
