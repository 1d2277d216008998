"""The verdict on a port: what failed, or what was tried and what was not."""

import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from opatlas.calls.layouts import EVERYDAY, LAYOUTS
from opatlas.checks.failure import Failure
from opatlas.checks.report import Report, Status, as_json
from opatlas.checks.same.explaining import Explanation
from opatlas.checks.same.layers import Layer
from opatlas.checks.same.saving import save
from opatlas.checks.same.snippet import PortCase
from opatlas.checks.same.table import as_plot, as_table
from opatlas.checks.same.trial import Trial
from opatlas.markup import Html, tag
from opatlas.values.messages import counted, some_of


@dataclass(repr=False, eq=False)
class SameReport(Report):
    """What :func:`check_same` found. Only a pass is truthy.

    Attributes:
        failure: The smallest failure, with its ``message``, ``index`` and ``snippet``, or None.
        incomplete: Why the run cannot be a pass even with no failure, or "".
        left_out: What was handed over and could not be compared, in sentences.
        reach: For each size, the least and the greatest value at which the two agreed.
        refused: How many choices of sizes ``inputs`` or the reference refused.
    """

    reference: str = ""
    candidate: str = ""
    failure: Failure[PortCase] | None = None
    incomplete: str = ""
    left_out: list[str] = field(default_factory=list)
    reach: dict[str, tuple[int, int]] = field(default_factory=dict)
    refused: int = 0
    agreed: int = 0  # cases
    gradients: int = 0  # of those
    blunt: int = 0  # other cases, in which rounding could explain anything
    gap: float = 0.0
    dtypes: dict[str, None] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)  # what some arrays were taken to be
    kept: dict[str, None] = field(default_factory=dict)  # those that were not refilled
    has_layouts: bool = False
    hint: str = ""
    explanation: Explanation = field(default_factory=Explanation)
    saved_as: str = ""

    @property
    def status(self) -> Status:
        """One of "pass", "fail" and "inconclusive"."""
        if self.failure:
            return "fail"
        return "inconclusive" if self.incomplete else "pass"

    @property
    def sizes(self) -> dict[str, int] | None:
        """The sizes of the smallest failure, or None if there is no failure."""
        return dict(self.failure.case.trial.given.sizes) if self.failure else None

    @property
    def layer(self) -> str | None:
        """The reference's name for the first layer that differs, or None."""
        located = self.explanation.located
        return located.layer if located else None

    @property
    def layers(self) -> list[Layer]:
        """After a failure, a row for each layer: its ``name``, ``counterpart``, ``error`` and
        ``allowance``. If a gradient differs, they are about gradients, from the last layer back.
        """
        located = self.explanation.located
        return located.layers if located else []

    def save(self, path: str | Path) -> None:
        """Store the arguments of the failure, for :func:`load`."""
        if not self.failure:
            raise ValueError(f"save: there must be a failure to save, but this is {self.status}")
        save(self.failure.case.trial, path)

    def asserted(self) -> Self:
        """Under pytest, the process that `recall` needs is gone by the time the report is read."""
        __tracebackhide__ = True
        if self.failure and "PYTEST_CURRENT_TEST" in os.environ and "ipykernel" not in sys.modules:
            with suppress(Exception):  # an argument may refuse to be pickled in any way
                path = Path(tempfile.mkdtemp(prefix="opatlas-")) / "failure.pickle"
                self.save(path)
                self.saved_as = str(path)
        return super().asserted()

    def count(self, trial: Trial, gap: float, is_blunt: bool) -> None:
        """Add a trial in which no difference was found."""
        if is_blunt:
            self.blunt += 1
            return
        self.agreed, self.gradients = self.agreed + 1, self.gradients + trial.gradient
        self.gap = max(self.gap, gap)
        self.dtypes |= dict.fromkeys(trial.dtype_of(path).name for path in trial.given.floats)
        given = trial.given
        for path, name in given.names.items():
            if path not in given.floats:
                self.kept[name] = None
            elif path in given.characters:
                self.kinds[name] = given.characters[path].words
        self.has_layouts |= trial.variant in LAYOUTS
        for name, size in trial.given.sizes.items():
            low, high = self.reach.get(name, (size, size))
            self.reach[name] = min(low, size), max(high, size)

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, ready for ``json.dump``."""
        found: dict[str, Any] = {
            "sizes": self.sizes,
            "reach": self.reach,
            "left_out": self.left_out,
        }
        found |= {"layer": self.layer, "layers": as_json([row._asdict() for row in self.layers])}
        return super().to_dict() | found

    def _headline(self) -> str:
        if self.failure:
            located = self.explanation.located
            found = f"Fail: {self.candidate} differs from {self.reference}."
            return f"{found} {located.words}" if located else found
        if self.incomplete:
            return f"Inconclusive: {self.candidate} against {self.reference}. {self.incomplete}"
        cases = counted(self.agreed, "case")
        if self.dtypes:
            cases += f" in {' and '.join(self.dtypes)}"
        if self.gradients:
            cases += f", {self.gradients} of them for the gradients"
        found = f"Pass: {self.candidate} matches {self.reference} on {cases}."
        return " ".join([found, *self.left_out])

    def _details(self) -> str:
        """What is set in columns: the layers, or the lines that led to an error."""
        if any(layer.counterpart is not None for layer in self.layers):
            return as_table(self.layers)
        return (
            f"It was raised here:\n{self.failure.where}"
            if self.failure and self.failure.where
            else ""
        )

    def _as_text(self) -> list[str]:
        headline, *rest = super()._as_text()
        return list(filter(None, [headline, self._details(), *rest]))

    def _as_html(self) -> list[Html]:
        headline, *rest = super()._as_html()
        details = self._details()
        shown = [tag("pre", details, style="overflow-x:auto", tabindex=0)] if details else []
        return [headline, as_plot(self.layers, self.layer), *shown, *rest]

    def _shown(self) -> list[tuple[Failure, str]]:
        smallest = "No size can be lowered without losing the failure. " if self.sizes else ""
        return [(self.failure, f"{smallest}To reproduce it:")] if self.failure else []

    def _footnotes(self) -> list[str]:
        if self.failure or not self.agreed:
            notes = [*self.explanation.remarks, self.hint]
            if self.saved_as:
                notes.append(
                    f"To run it later, pass inputs=[oa.checks.same.load({self.saved_as!r})]."
                )
            return list(filter(None, notes))
        sizes = ", ".join(
            f"{name} from {low} to {high}" for name, (low, high) in self.reach.items()
        )
        notes = [f"Sizes: {sizes or 'only those given'}."]
        if len(self.reach) > 1:
            notes[0] += " At most two were large at a time."
        if self.refused:
            notes[0] += f" Skipped, as refused: {counted(self.refused, 'choice')}."
        if self.has_layouts:
            notes.append(f"Layouts, in libraries that have them: {', '.join(EVERYDAY)}.")
        if self.gap:
            notes.append(f"Put down to rounding: up to {self.gap:.1g} of a result's largest value.")
        else:
            notes.append("Every element was equal.")
        if self.blunt:
            notes[-1] += (
                f" Too noisy to judge, and not counted: {counted(self.blunt, 'more case')}."
            )
        if self.kinds:
            kinds = some_of([f"{name} as {words}" for name, words in self.kinds.items()])
            notes.append(f"Refilled only with what your example is: {kinds}.")
        if self.kept:
            notes.append(
                f"Not refilled, so little but your own was tried: {some_of([*self.kept])}."
            )
        untried = "values past the hundreds, NaN, infinities and empty arrays"
        return [*notes, f"Not tried, unless you gave them: {untried}."]
