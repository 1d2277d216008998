"""The verdict, as fields, text and HTML."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from opatlas.calls.tree import Path
from opatlas.checks.report import Report, Status, as_json
from opatlas.markup import Html, lines, tag
from opatlas.values.messages import brief


class Spot(NamedTuple):
    """Where an array is: in which argument or output, and the way to it inside that."""

    position: int | None  # None stands for f itself
    path: Path = ()

    @classmethod
    def at(cls, whole_path: Path) -> "Spot":
        return cls(whole_path[0], whole_path[1:])

    @property
    def whole_path(self) -> Path:
        return (self.position, *self.path)

    def __str__(self) -> str:
        if not self.path:
            return "" if self.position is None else str(self.position)
        way = "".join(f".{key}" if isinstance(key, str) else f"[{brief(key)}]" for key in self.path)
        way = way.removeprefix(".")
        return way if self.position is None else f"{self.position} at {way}"

    def name(self, kind: str = "argument") -> str:
        return str(self) if self.position is None else f"{kind} {self}"


@dataclass(frozen=True, repr=False)
class GradReport(Report):
    """What :func:`check_grad` found. Only a pass is truthy. A field that does not apply is None.

    Attributes:
        status: "pass", "fail" or "inconclusive".
        message: The finding in plain words.
        order: The first order that did not pass, or the highest order checked.
        argument: The position of the argument. Cotangents are numbered on from the last one. It is
            None for a parameter of ``f`` itself.
        input_index: The element of that argument.
        output: Which output, if there are several. Above order 1 the outputs are the gradients.
        output_index: The element of that output.
        expected: The derivative of that output element by that input element, as measured.
        got: The same derivative according to the backward.
        resolution: On a pass, an estimate of the smallest absolute error that the check would
            have seen, whichever derivative it was in.
        path: The keys and positions that lead to the wrong array inside that argument or module.
        output_path: The same for the output.
        unchecked: The names of the floating-point arrays that were met and not differentiated.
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
    path: Path | None = None
    output_path: Path | None = None
    unchecked: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, ready for ``json.dump``."""
        return as_json(asdict(self))

    def _as_text(self) -> list[str]:
        rows = [f"  {name:<8} {value}" for name, value in self._rows()]
        return ["\n".join([f"{self._title()}: {self.message}", *rows])]

    def _as_html(self) -> list[Html]:
        rows = [(f"{self._title()}:", self.message), *self._rows()]
        return [lines([tag("b", name), f" {value}"] for name, value in rows)]

    def _title(self) -> str:
        preposition = "up to" if self and self.order > 1 else "at"
        return f"{self.status.capitalize()} {preposition} order {self.order}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = []
        if self.input_index is not None:
            kind = "parameter" if self.argument is None else "argument"
            rows.append((kind, f"{Spot(self.argument, self.path or ())}, index {self.input_index}"))
        if self.output_index is not None:
            spot = Spot(self.output, self.output_path or ())
            rows.append(("output", f"{spot}, index {self.output_index}"))
        if self.expected is not None and self.got is not None:
            both = (self.expected, self.got)
            digits = next((d for d in range(4, 17) if len({f"{n:.{d - 1}g}" for n in both}) > 1), 4)
            rows += [(name, f"{n + 0.0:.{digits}g}") for name, n in zip(("expected", "got"), both)]
        return rows


class NoPass(Exception):
    """Raised by whichever stage finds a reason not to pass. It ends the check."""

    entry: tuple[int, int] | None = None  # the input and the output of a wrong derivative

    def __init__(self, status: Status, message: str, aside: str = "", **details: Any) -> None:
        self.report = GradReport(status, message + aside, **details)
