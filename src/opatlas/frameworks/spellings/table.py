"""The table of spellings. The book prints the very code that runs.

A spelling of one line is an expression in a string, and a longer one is a function. Either has the
operator's parameters under their own names. A function names the modules that it uses after a `*`.
`xp` stands for both `np` and `jnp`, so that JAX can share NumPy's spelling.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Container
from typing import Any

Spelling = str | Callable[..., Any]

TITLES = {
    "paddle": "Paddle",
    "numpy": "NumPy",
    "torch": "PyTorch",
    "jax": "JAX",
    "onnx": "ONNX Runtime",
}
OWNERS = {"np": "NumPy", "jax": "JAX", "torch": "PyTorch", "F": "PyTorch", "op": "ONNX"}

SPELLINGS: dict[str, dict[str, Spelling]] = {}  # by operator, then by library
NAMES: dict[str, str] = {}  # the nearest things to each operator, each after a key of OWNERS


def spell(name: str, names: str = "", **spellings: Spelling) -> None:
    """Enter an operator's `names` elsewhere, and its spelling under each library's key."""
    NAMES[name] = names
    if "numpy" in spellings:
        spellings.setdefault("jax", spellings["numpy"])
    SPELLINGS[name] = dict(sorted(spellings.items(), key=lambda item: [*TITLES].index(item[0])))


def as_function(spelling: Spelling, parameters: list[str], scope: dict[str, Any]) -> Any:
    if isinstance(spelling, str):
        return eval(f"lambda {', '.join(parameters)}: {spelling}", dict(scope))
    modules = {name: scope[name] for name in inspect.getfullargspec(spelling).kwonlyargs}
    return functools.partial(spelling, **modules)


@functools.cache
def sources(library: str) -> dict[str, str]:
    """A library's spellings as text. The last line of each is its result."""
    module = "jnp." if library == "jax" else "np."
    found = {name: row[library] for name, row in SPELLINGS.items() if library in row}
    return {name: _source(spelling).replace("xp.", module) for name, spelling in found.items()}


def _source(spelling: Spelling) -> str:
    if isinstance(spelling, str):
        return spelling
    body = inspect.getsource(spelling).partition(":\n")[2]
    *steps, result = textwrap.dedent(body).splitlines()
    return "\n".join([*steps, result.removeprefix("return ")])


def translate(word: str, known: Container[str]) -> str:
    """The end of an error message, if `word` is another framework's name for a known operator.

    >>> translate("torch.gather", NAMES)
    "PyTorch's gather is 'take_along_axis' here"
    """
    prefix, last = word.partition(".")[0], word.rpartition(".")[2]
    asked = OWNERS.get({"numpy": "np", "jnp": "np", "onnx": "op"}.get(prefix, prefix))
    found = [
        f"{owner}'s {last} is {name!r} here"
        for name, others in NAMES.items()
        for other in others.split()
        if (owner := OWNERS[other.partition(".")[0]]) == (asked or owner)
        and other.endswith(f".{last}")
        and name in known
    ]
    return ", and ".join(found)
