"""How the kernel check and the port check lay out a verdict, as text and as HTML."""

from textwrap import indent
from typing import Self

from opatlas import markup
from opatlas.checks.failure import Failure
from opatlas.markup import Html, tag


class Report:
    """A headline, some failures and some footnotes. Only a pass is truthy."""

    @property
    def status(self) -> str:
        raise NotImplementedError

    def _headline(self) -> str:
        raise NotImplementedError

    def _shown(self) -> list[tuple[Failure, str]]:
        """The failures to show, each with a sentence on how far it reaches."""
        raise NotImplementedError

    def _footnotes(self) -> list[str]:
        raise NotImplementedError

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        parts = [self._headline()]
        for failure, extent in self._shown():
            parts.append("\n".join([*failure.lines(), extent, indent(failure.snippet, "    ")]))
        return "\n\n".join([*parts, "\n".join(self._footnotes())]).rstrip()

    def _repr_html_(self) -> Html:
        parts = [tag("b", self._headline())]
        for failure, extent in self._shown():
            words = markup.lines([*failure.lines(), extent])
            parts += [failure.picture(), tag("p", words, style="margin:.6em 0")]
            parts.append(tag("pre", failure.snippet, style="white-space:pre-wrap"))
        parts += [tag("div", tag("small", note)) for note in self._footnotes()]
        return markup.card(self.status, parts)

    def asserted(self) -> Self:
        __tracebackhide__ = True
        if not self:
            raise AssertionError(repr(self))
        return self
