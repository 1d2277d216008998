"""Reading what to check: the operator, and the rules to waive."""

from typing import Any

from opatlas.cases import CASES
from opatlas.checks.kernel.rules import RULES
from opatlas.checks.reading import did_you_mean
from opatlas.core.registry import Entry
from opatlas.frameworks.spellings import translate
from opatlas.values.messages import brief, describe

_OTHERS = (
    "To check any other kernel, compare it with a reference that you trust: "
    "oa.check_same(reference, kernel, lambda m, n: torch.randn(m, n))"
)


def checkable() -> dict[str, Entry]:
    return {name: CASES[name].entry for name in sorted(CASES) if CASES[name].is_checkable}


def read_operator(name: Any, argument: str, needs_gradient: bool = False) -> Entry:
    known = checkable()
    name = next((key for key, op in known.items() if op.function is name), name)
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be an operator's name, got {describe(name)}. {_OTHERS}")
    if name not in known:
        hint = translate(name, known) or _nearest_or_any(name, known)
        rule = "must name an operator with cases"
        raise ValueError(f"{argument} {rule}, got {brief(name)}; {hint}")
    if needs_gradient and not known[name].has_gradient:
        caller = argument.removesuffix("name").removesuffix("OP")
        raise ValueError(f"{caller}{name} has no gradient, so there is no vjp to check")
    return known[name]


def _nearest_or_any(name: str, known: dict[str, Entry]) -> str:
    nearest = did_you_mean(name, known)
    return f"{nearest if nearest.endswith('?') else '`opatlas list` shows them.'} {_OTHERS}"


def read_rules(value: Any, argument: str) -> list[str]:
    if isinstance(value, str):
        value = [word.strip() for word in value.split(",")]
    if not isinstance(value, list | tuple | set | frozenset):
        raise TypeError(f"{argument} must be a list of rules, got {describe(value)}")
    for word in value:
        if not isinstance(word, str):
            raise TypeError(f"{argument} must name rules, got {describe(word)}")
        if word not in RULES:
            hint = did_you_mean(word, RULES)
            raise ValueError(f"{argument} must name rules, got {brief(word)}; {hint}")
    return [rule for rule in RULES if rule in value]
