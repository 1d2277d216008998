"""An operator in the other frameworks, as text or as HTML that needs no style sheet.

`make lists` runs this, and so writes the file from which `in_other_frameworks` reads.
"""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opatlas.frameworks.recorded import RENDERED
from opatlas.frameworks.spellings import SAME_AS, SPELLINGS, TITLES, sources
from opatlas.markup import STATUS_COLOURS, Html, details, join, lines, tag
from opatlas.values.messages import counted
from pages.everyday import Use, uses
from pages.recorded import load

Results = list[tuple[str, str]]  # who, and what they gave; opatlas is among the first

# The kinds of disagreement, from the one that is hardest to notice.
SILENT = "Another result, and no error"
ACCEPTED = "A result, where opatlas raises an error"
REFUSED = "An error, where opatlas gives a result"
KINDS = {SILENT: STATUS_COLOURS["fail"], ACCEPTED: STATUS_COLOURS["inconclusive"], REFUSED: "#888"}
_AGREED = "They agree on every call that was compared."
_GENERAL = "The code that takes every valid call"
_OP = "`op.Name` is the ONNX node of that name."
_QUOTED = "background:rgba(128,128,128,.13);padding:0 .2em"
_SHORT = 28  # characters of code, up to which a line does not break within it
_SHOWN_USES = 2  # a chapter folds the rest away
_PIECE = re.compile(
    r"""(?P<whole> (?<=\w)\([^][()]{,6}\) | (?<!\w)\([^][()]{,12}\) | \[[^][()]{,12}\] )
      | (?P<function> \w+(?=\() )
      | (?P<gap> (?<=[a-zA-Z_)\]])[.(] )
      | .""",
    re.VERBOSE,
)
_RULE = "border-top:1px solid rgba(128,128,128,.3)"


class Disagreement(NamedTuple):
    """In its sentences, code stands between backticks."""

    kind: str
    says: str
    example: list[str]


@dataclass(frozen=True, repr=False)
class Comparison:
    spellings: list[tuple[str, str]]
    calls: dict[str, Results]
    namesakes: dict[str, Results]
    footnote: str
    uses: list[Use]
    examples: dict[str, dict[str, Any]]
    same_as: str | None

    def disagreements(self) -> list[Disagreement]:
        """The silent ones come first."""
        found = [
            Disagreement(_kind(results), self.examples[call]["says"], self._example(call, results))
            for call, results in (self.namesakes | self.calls).items()
        ]
        return sorted(found, key=lambda disagreement: [*KINDS].index(disagreement.kind))

    def _example(self, call: str, results: Results) -> list[str]:
        typed, given = self.examples[call]["call"], self.examples[call]["given"]
        asked = f"`{typed}`"
        if call.startswith("gradient of"):
            asked = f"The gradients of `{typed}.sum()`"
        if given:
            asked += f", with {listed([_quoted(value) for value in given])}"
        dtypes = {result.split()[0] for _, result in results if result != "error"}
        with_dtype = len(dtypes) > 1 or " in " in asked
        if any("Paddle static" in who for who, _ in results):
            results = [(re.sub("Paddle(?! static)", "Paddle eager", w), r) for w, r in results]
        answers = [_answer(who, result, with_dtype) for who, result in results]
        if allies := self.examples[call].get("allies"):
            answers[0] = _answer(f"opatlas, {allies[0]}", results[0][1], with_dtype)
            if calls := [_quoted(code) for code in allies[1:]]:
                answers[0] += f" So {'do' if calls[1:] else 'does'} {listed(calls)}."
        return [f"{asked}:", *answers, *filter(None, [self.examples[call].get("promise")])]

    def _verdict(self) -> list[str]:
        if self.same_as:
            return [f"This is another name for `{self.same_as}`, and shares its differences."]
        return [] if self.examples else [_AGREED]

    def __repr__(self) -> str:
        text = []
        for use in self.uses:
            text.append(f"{use.call}: {use.about}" if use.about else use.call)
            for library, code in use.lines.items():
                text.append(f"  {TITLES[library]}: " + code.replace("\n", "\n    "))
        for kind, found in self._by_kind().items():
            text += ["", kind]
            for _, says, example in found:
                text += [f"  {says}", *[f"    {line}" for line in example]]
        return "\n".join([*text, "", *self._verdict(), self.footnote]).replace("`", "")

    def _repr_html_(self) -> str:
        """The first calls and the silent differences. One line opens the rest."""
        shown, more = self.uses[:_SHOWN_USES], self.uses[_SHOWN_USES:]
        loud = sum(found.kind != SILENT for found in self.disagreements())
        folded = []
        if more:
            folded.append(counted(len(more), "more call"))
        if loud:
            folded.append(f"{counted(loud, 'difference')} with an error")
        summary = " · ".join([*folded, "how this was run"]).capitalize()
        note = _paragraph(tag("small", _prose(f"{_OP} {self.footnote}")))
        rest = details(
            summary, map(_use, more), self._cards(ACCEPTED, REFUSED), self._general(), note
        )
        first = [*map(_use, shown), self._cards(SILENT), self._agreement()]
        return tag("div", first, rest, style="overflow-wrap:anywhere")

    def discussion(self) -> Html:
        """All that follows the everyday calls."""
        return join(self._cards(*KINDS), self._agreement(), self._general())

    def _cards(self, *kinds: str) -> list[Html]:
        groups = [(kind, found) for kind, found in self._by_kind().items() if kind in kinds]
        return [join(_paragraph(tag("b", kind)), map(_card, found)) for kind, found in groups]

    def _agreement(self) -> list[Html]:
        return [_paragraph(_prose(text)) for text in self._verdict()]

    def _general(self) -> list[Html]:
        shown = {code for use in self.uses for code in use.lines.values()}
        longer = [_row(who, code_block(code)) for who, code in self.spellings if code not in shown]
        return [details(_GENERAL, longer)] if longer and not self.same_as else []

    def _by_kind(self) -> dict[str, list[Disagreement]]:
        groups: dict[str, list[Disagreement]] = {}
        for disagreement in self.disagreements():
            groups.setdefault(disagreement.kind, []).append(disagreement)
        return groups


def comparison(name: str) -> Comparison:
    record = load()
    entry = record["operators"][name]
    spellings = [(TITLES[library], sources(library)[name]) for library in SPELLINGS[name]]
    versions = ", ".join(f"{who} {record['versions'][who]}" for who, _ in spellings)
    return Comparison(
        spellings=spellings,
        calls={call: _by_result(results) for call, results in entry["calls"].items()},
        namesakes={call: _by_result(results) for call, results in entry["namesakes"].items()},
        footnote=f"Run on a CPU with {versions}. JAX had 64-bit types on.",
        uses=uses(name),
        examples=entry["examples"],
        same_as=SAME_AS.get(name),
    )


def _by_result(results: dict[str, str]) -> Results:
    groups: dict[str, list[str]] = {}
    for who, result in results.items():
        if who != "Paddle static" or result != results["Paddle"]:
            groups.setdefault(result, []).append(who)
    return [(", ".join(names), result) for result, names in groups.items()]


def _kind(results: Results) -> str:
    ours, *theirs = (result for _, result in results)
    if ours == "error":
        return ACCEPTED
    return REFUSED if theirs == ["error"] else SILENT


def _answer(who: str, result: str, with_dtype: bool) -> str:
    """A recorded result as a sentence, such as "NumPy and JAX give `[1, 2.5]`"."""
    names = re.split(r", (?=[a-z]+\.\w)" if "(" in who else ", ", who)  # calls, or frameworks
    subject = listed([_quoted(name) if "(" in name else name for name in names])
    s = "s" if len(names) == 1 else ""
    if result == "error":
        return f"{subject} raise{s} an error."
    if result.startswith("float32"):  # the record has the digits of a float64
        result = re.sub(r"\d+\.\d{9,}", lambda number: str(np.float32(number[0])), result)
    result = re.sub(r"\.0\b", "", result)
    if result.startswith("["):
        return f"{subject} give{s} the parts `{result[1:-1]}`."
    typed = re.fullmatch(r"(bool|[a-z]+\d+) (of shape )?(.*)", result)
    if not typed:
        gradients = [
            f"`{values}` for `{key}`"
            for key, values in re.findall(r"(\w+) (\[.*?\](?=, [a-z]+ |$)|[\d.]+)", result)
        ]
        return f"{subject} give{s} {listed(gradients)}."
    dtype, is_shape, values = typed.groups()
    what = f"a result of shape `{values}`" if is_shape else f"`{values}`"
    if with_dtype:
        what += f" in {dtype}"
    return f"{subject} give{s} {what}."


def _quoted(given: str) -> str:
    code, word, dtype = given.partition(" in ")
    return f"`{code}`{word}{dtype}"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _use(use: Use) -> Html:
    ours = _row("opatlas", [code_block(use.call), tag("i", use.about)])
    theirs = [_row(TITLES[library], code_block(code)) for library, code in use.lines.items()]
    return tag("div", ours, theirs, style="margin-bottom:1em")


def _card(disagreement: Disagreement) -> Html:
    kind, says, example = disagreement
    return tag(
        "div",
        tag("div", _prose(says)),
        tag(
            "div",
            lines(map(_prose, example)),
            style="font-size:.9em;line-height:1.6;margin-top:.15em",
        ),
        style=f"border-left:3px solid {KINDS[kind]};padding-left:.7em;margin:.7em 0",
    )


def _row(who: str, content: Any) -> Html:
    return tag(
        "div",
        tag("div", who.removesuffix(" Runtime"), style="flex:0 0 4.6em"),
        tag("div", content, style="flex:1;min-width:0"),
        style=f"display:flex;align-items:baseline;padding:.25em 0;{_RULE}",
    )


def _paragraph(content: str) -> Html:
    return tag("p", content, style="margin:1em 0 0")


def _prose(text: str) -> Html:
    def quoted(code: str) -> Html:
        look = f"{_QUOTED};white-space:nowrap" if len(code) <= _SHORT else _QUOTED
        return _code(code, look=look)

    return join([quoted(part) if n % 2 else part for n, part in enumerate(text.split("`"))])


def _code(*children: Any, look: str = "background:none;padding:0") -> Html:
    return tag("code", children, style=f"color:inherit;white-space:pre-wrap;{look}")


def _piece(match: re.Match[str]) -> Html:
    if match["whole"] and " " in match[0]:  # short brackets stay on one line
        return tag("span", match[0], style="white-space:pre")
    if match["function"]:
        return tag("b", match[0])
    return join(match[0], tag("wbr") if match["gap"] else "")


def code_block(code: str) -> Html:
    """Lines with their functions in bold. A long one breaks after a dot or a bracket, and hangs."""
    found = []
    for line in code.splitlines():
        statement, mark, comment = line.partition("#")
        pieces = map(_piece, _PIECE.finditer(statement))
        words = _code(pieces, tag("i", mark, comment) if mark else "")
        found.append(tag("div", words, style="padding-left:1ch;text-indent:-1ch"))
    return join(found)


def rendered() -> dict[str, dict[str, Any]]:
    """The text is kept as lines, so that a change to it can be read in a diff."""
    comparisons = {name: comparison(name) for name in load()["operators"]}
    return {
        name: {"lines": repr(found).split("\n"), "html": found._repr_html_()}
        for name, found in comparisons.items()
    }


if __name__ == "__main__":
    text = json.dumps(rendered(), indent=1, ensure_ascii=False)
    RENDERED.write_text(text + "\n", encoding="utf-8")
