"""What the frameworks did when `make record` last ran them, so that the book needs none of them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opatlas.frameworks.spellings import SPELLINGS, TITLES, sources, translate
from opatlas.markup import Html, details, lines, tag

RECORD = Path(__file__).with_name("recorded.json")
_AGREED = "They agree on every call that was compared."
_NAMESAKES = "Same name, other result"
_LEGENDS = {
    "x(": "x(2, 3) stands for a tensor of that shape holding 1, 2, 3, …, in float32 by default.",
    "gradient of": "A gradient is that of the sum of the result.",
}


def load() -> dict[str, Any]:
    return json.loads(RECORD.read_text(encoding="utf-8"))


@dataclass(frozen=True, repr=False)
class Comparison:
    """Headed lists of (who, what) pairs, as text or as HTML that needs no style sheet."""

    spellings: list[tuple[str, str]]
    calls: dict[str, list[tuple[str, str]]]
    namesakes: dict[str, list[tuple[str, str]]]
    faults: list[tuple[str, str]]
    footnote: str

    def __repr__(self) -> str:
        text = [f"{who}: " + code.replace("\n", "\n    ") for who, code in self.spellings]
        for heading, calls in self._sections():
            text += ["", heading]
            for call, results in calls.items():
                text += [f"  {call}", *[f"    {who}: {result}" for who, result in results]]
        text += [f"\n{who} gets this wrong: {fault}" for who, fault in self.faults]
        return "\n".join([*text, "", self.footnote]).strip()

    def _repr_html_(self) -> str:
        parts = [_row(tag("b", who), _short(code), 9) for who, code in self.spellings]
        for heading, calls in self._sections():
            parts.append(tag("p", tag("b", heading), style="margin:1em 0 .3em"))
            for call, results in calls.items():
                answers = [tag("div", f"{who}: ", _code(result)) for who, result in results]
                parts.append(_row(tag("b", _code(call)), answers, 17))
        if faults := [_row(tag("b", who), text, 9) for who, text in self.faults]:
            parts.append(_folded(tag("b", "Faults that the kernel check finds"), faults, 1))
        parts.append(tag("p", tag("small", self.footnote), style="margin:.6em 0"))
        return tag("div", parts, style="overflow-wrap:anywhere")

    def _sections(self) -> list[tuple[str, dict[str, list[tuple[str, str]]]]]:
        disputes = ("Where these spellings disagree" if self.calls else _AGREED, self.calls)
        return [disputes, (_NAMESAKES, self.namesakes)] if self.namesakes else [disputes]


def in_other_frameworks(name: str) -> Comparison:
    """An operator's spelling in each framework, and the calls on which they disagree.

    >>> print(*repr(in_other_frameworks("expand")).splitlines()[:3], sep="\\n")
    Paddle: paddle.expand(x, shape)
    NumPy: np.broadcast_to(x, shape)
    PyTorch: x.expand(shape)
    """
    record = load()
    if not isinstance(name, str) or name not in record["operators"]:
        hint = translate(str(name), record["operators"])
        hint = hint or f"choose from {', '.join(record['operators'])}"
        raise ValueError(f"in_other_frameworks: name must name an operator, got {name!r}; {hint}")
    entry = record["operators"][name]
    calls, namesakes = (
        {call: _by_result(results) for call, results in entry[part].items()}
        for part in ("calls", "namesakes")
    )
    faults = [
        (who, finding["example"])
        for who, found in entry["support"].items()
        for finding in found["findings"]
        if finding["verdict"] == "wrong"
    ]
    spellings = [(TITLES[library], sources(library)[name]) for library in SPELLINGS[name]]
    versions = ", ".join(f"{who} {record['versions'][who]}" for who, _ in spellings)
    shown = "".join([*calls, *namesakes, *dict(faults).values()])
    legend = "".join(f"{text} " for word, text in _LEGENDS.items() if word in shown)
    footnote = f"{legend}Run on a CPU with {versions}; JAX has 64-bit types on."
    return Comparison(spellings, calls, namesakes, faults, footnote)


def _by_result(results: dict[str, str]) -> list[tuple[str, str]]:
    groups: dict[str, list[str]] = {}
    for who, result in results.items():
        if who != "Paddle static" or result != results["Paddle"]:
            groups.setdefault(result, []).append(who)
    return [(", ".join(names), result) for result, names in groups.items()]


def _row(left: Any, right: Any, width: float) -> Html:
    """Two columns where there is room, and one above the other where there is not."""
    rule = "border-top:1px solid rgba(128,128,128,.3);padding:.35em 0"
    return tag(
        "div",
        tag("div", left, style=f"flex:0 1 {width}em"),
        tag("div", right, style="flex:1 1 19em"),
        style=f"display:flex;flex-wrap:wrap;column-gap:1em;{rule}",
    )


def _code(text: str) -> Html:
    style = "color:inherit;background:none;white-space:pre-wrap"
    return tag("code", lines(text.splitlines()), style=style)


def _short(code: str) -> Html:
    count = len(code.splitlines())
    return _code(code) if count < 3 else _folded(f"Show its {count} lines", _code(code), 0)


def _folded(summary: Any, body: Any, gap: float) -> Html:
    return details(summary, body, style=f"margin:{gap}em 0 0")
