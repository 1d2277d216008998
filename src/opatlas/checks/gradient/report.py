"""The verdict, as fields, text and HTML."""

from dataclasses import dataclass
from typing import Any, Literal

from opatlas.markup import card, lines, tag

Status = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True, repr=False)
class GradReport:
    """What :func:`check_grad` found. Only a pass is truthy. A field that does not apply is None.

    Attributes:
        status: "pass", "fail" or "inconclusive".
        message: The finding in plain words.
        order: The first order that did not pass, or the highest order checked.
        argument: The position of the argument. Cotangents are numbered on from the last one.
        input_index: The element of that argument.
        output: Which output, if there are several. Above order 1 the outputs are the gradients.
        output_index: The element of that output.
        expected: The derivative of that output element by that input element, as measured.
        got: The same derivative according to the backward.
        resolution: On a pass, an estimate of the smallest absolute error that the check would
            have seen, whichever derivative it was in.
    """

    status: Status
    message: str
    order: int = 1
    argument: int | None = None
    input_index: tuple[int, ...] | None = None
    output: int | None = None
    output_index: tuple[int, ...] | None = None
    expected: float | None = None
    got: float | None = None
    resolution: float | None = None

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        rows = [f"  {name:<9}{value}" for name, value in self._rows()]
        return "\n".join([f"{self._title()}: {self.message}", *rows])

    def _repr_html_(self) -> str:
        rows = [(f"{self._title()}:", self.message), *self._rows()]
        return card(self.status, lines([tag("b", name), f" {value}"] for name, value in rows))

    def _title(self) -> str:
        preposition = "up to" if self and self.order > 1 else "at"
        return f"{self.status.capitalize()} {preposition} order {self.order}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = []
        if self.input_index is not None:
            rows.append(("argument", f"{self.argument}, index {self.input_index}"))
        if self.output_index is not None:
            rows.append(("output", f"{self.output}, index {self.output_index}"))
        if self.expected is not None and self.got is not None:
            both = (self.expected, self.got)
            digits = next((d for d in range(4, 17) if len({f"{n:.{d - 1}g}" for n in both}) > 1), 4)
            rows += [(name, f"{n + 0.0:.{digits}g}") for name, n in zip(("expected", "got"), both)]
        return rows


class Verdict(Exception):
    """Raised by whichever stage finds a reason not to pass. It ends the check."""

    def __init__(self, status: Status, message: str, **details: Any) -> None:
        self.report = GradReport(status, message, **details)
