"""What the frameworks did when `make record` last ran them, so that the book needs none of them."""

import json
from pathlib import Path
from typing import Any

from opatlas.frameworks.comparison import Comparison
from opatlas.frameworks.spellings import SAME_AS, SPELLINGS, TITLES, sources, translate, uses

RECORD = Path(__file__).with_name("recorded.json")


def load() -> dict[str, Any]:
    return json.loads(RECORD.read_text(encoding="utf-8"))


def in_other_frameworks(name: str) -> Comparison:
    """An operator's spelling in each framework, and the calls on which they disagree.

    >>> print(*repr(in_other_frameworks("expand")).splitlines()[:4], sep="\\n")
    expand(x, shape)
      Paddle: paddle.expand(x, shape)
      NumPy: numpy.broadcast_to(x, shape)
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
        (who, finding["reason"])
        for who, found in entry["support"].items()
        for finding in found["findings"]
        if finding["verdict"] == "wrong"
    ]
    spellings = [(TITLES[library], sources(library)[name]) for library in SPELLINGS[name]]
    versions = ", ".join(f"{who} {record['versions'][who]}" for who, _ in spellings)
    footnote = f"Run on a CPU with {versions}. JAX had 64-bit types on."
    told = uses(name), entry["examples"], SAME_AS.get(name)
    return Comparison(spellings, calls, namesakes, faults, footnote, *told)


def _by_result(results: dict[str, str]) -> list[tuple[str, str]]:
    groups: dict[str, list[str]] = {}
    for who, result in results.items():
        if who != "Paddle static" or result != results["Paddle"]:
            groups.setdefault(result, []).append(who)
    return [(", ".join(names), result) for result, names in groups.items()]
