"""A check's verdict, as text, as HTML and as JSON."""

import math
from textwrap import indent
from typing import TYPE_CHECKING, Any, Literal, Self

from opatlas import markup
from opatlas.markup import Html, tag
from opatlas.values.messages import brief

if TYPE_CHECKING:  # a failure can draw itself, which the gradient check has no need of
    from opatlas.checks.failure import Failure

Status = Literal["pass", "fail", "inconclusive"]


class Report:
    """A headline, some failures and some footnotes. Only a pass is truthy."""

    if TYPE_CHECKING:  # a subclass has it as a field or as a property

        @property
        def status(self) -> Status: ...

    def _headline(self) -> str:
        raise NotImplementedError

    def _shown(self) -> list[tuple["Failure", str]]:
        """The failures to show, each with a sentence on how far it reaches."""
        raise NotImplementedError

    def _footnotes(self) -> list[str]:
        raise NotImplementedError

    def _as_text(self) -> list[str]:
        parts = [self._headline()]
        for failure, extent in self._shown():
            parts.append("\n".join([*failure.lines(), extent, indent(failure.snippet, "    ")]))
        return [*parts, "\n".join(self._footnotes())]

    def _as_html(self) -> list[Html]:
        parts = [tag("b", self._headline())]
        for failure, extent in self._shown():
            words = markup.lines([*failure.lines(), extent])
            parts += [failure.picture(), tag("p", words, style="margin:.6em 0")]
            parts.append(tag("pre", failure.snippet, style="white-space:pre-wrap"))
        return parts + [tag("div", tag("small", note)) for note in self._footnotes()]

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, ready for ``json.dump``."""
        return {
            "status": self.status,
            "message": self._headline(),
            "failures": [failure.to_dict() for failure, _ in self._shown()],
            "notes": self._footnotes(),
        }

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        return "\n\n".join(self._as_text()).rstrip()

    def _repr_html_(self) -> Html:
        return markup.card(self.status, self._as_html())

    def asserted(self) -> Self:
        __tracebackhide__ = True
        if not self:
            raise AssertionError(self)
        return self


def as_json(value: Any) -> Any:
    """Whatever strict JSON cannot hold, such as NaN or a dict's odd key, becomes text."""
    if isinstance(value, dict):
        return {key: as_json(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(entry) for entry in value]
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number or isinstance(value, str | None) else brief(value)
