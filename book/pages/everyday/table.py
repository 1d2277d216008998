"""The table of everyday calls. As in a spelling, `xp` stands for `numpy` and for `jax.numpy`."""

import inspect
from typing import NamedTuple

from opatlas.frameworks.spellings.table import SPELLINGS, TITLES, source_of


class Use(NamedTuple):
    """A call of opatlas, and the lines that do the same in each library."""

    call: str
    about: str
    lines: dict[str, str]


EVERYDAY: dict[str, list[Use]] = {}


def everyday(call: str, about: str = "", **lines: str) -> None:
    """Enter a common call of an operator.

    Paddle's line is the same call. Given only the operator's name, the call is the general one,
    and a library that is left out keeps its spelling.
    """
    name = "x[key]" if call.startswith("x[") else call.partition("(")[0]
    spellings = SPELLINGS[name]
    if "numpy" in lines:
        lines.setdefault("jax", lines["numpy"])
    if call == name:
        lines = {key: line for key, line in spellings.items() if isinstance(line, str)} | lines
        call = _our_call(lines["paddle"])
    elif "paddle" not in lines:
        module = str(spellings["paddle"]).partition(f"{name}(")[0]
        lines["paddle"] = module + call
    typed = {key: source_of(inspect.cleandoc(lines[key]), key) for key in TITLES}
    EVERYDAY.setdefault(name, []).append(Use(call, about, typed))


def uses(name: str) -> list[Use]:
    """The calls that the book shows first."""
    if name in EVERYDAY:
        return EVERYDAY[name]
    lines = {library: source_of(spelling, library) for library, spelling in SPELLINGS[name].items()}
    return [Use(_our_call(lines.get("paddle", name)), "", lines)]


def _our_call(paddles: str) -> str:
    return paddles.removeprefix("paddle.").removeprefix("nn.functional.")
