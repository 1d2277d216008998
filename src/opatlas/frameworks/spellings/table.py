"""The table of spellings. The book prints the very code that runs.

A spelling of one line is an expression in a string, and a longer one is a function. Either has the
operator's parameters under their own names. A function names the modules that it uses after a `*`.
`xp` stands for `numpy` and for `jax.numpy`, so that JAX can share NumPy's spelling. A function's
attribute `static` names the arguments that a compiler must see as values, since they decide a shape.

A spelling has to take every valid call. Where that needs more than a person would type, the book
leads with the calls in `book/pages/everyday/`.
"""

import functools
import inspect
import re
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
# Whose names stand under each module.
_OWNERS = {
    **dict.fromkeys(["np", "jnp"], "NumPy"),
    **dict.fromkeys(["jax", "lax"], "JAX"),
    **dict.fromkeys(["torch", "F", "Tensor", "aten"], "PyTorch"),
    **dict.fromkeys(["op", "onnx"], "ONNX"),
    **dict.fromkeys(["opatlas", "oa"], "opatlas"),
    "paddle": "Paddle",
}

SPELLINGS: dict[str, dict[str, Spelling]] = {}  # by operator, then by library
NAMES: dict[str, str] = {}  # the nearest things to each operator, after np, jax, torch, F or op
SAME_AS: dict[str, str] = {}  # the operator that each second name stands for


def spell(call: str, names: str = "", **spellings: Spelling) -> None:
    """Enter an operator's `names` elsewhere, and its spelling under each library's key.

    `call` is Paddle's spelling, after its "paddle.". NumPy and PyTorch make the same call unless
    they are given another. If Paddle lacks the operator, give only its name.
    """
    function, bracket, _ = call.partition("(")
    name = function.removeprefix("nn.functional.")
    if bracket:
        alike = {"paddle": f"paddle.{call}", "numpy": f"xp.{call}", "torch": f"torch.{call}"}
        spellings = alike | spellings
    NAMES[name] = names
    if "numpy" in spellings:
        spellings.setdefault("jax", spellings["numpy"])
    SPELLINGS[name] = {key: spellings[key] for key in sorted(spellings, key=[*TITLES].index)}


def another_name(name: str, of: str, names: str) -> None:
    """Enter an operator that is only another name. It shares every spelling but Paddle's."""
    SAME_AS[name] = of
    in_paddle = str(SPELLINGS[of]["paddle"]).replace(of, name)
    spell(name, names, **SPELLINGS[of] | {"paddle": in_paddle})


def as_function(spelling: Spelling, parameters: list[str], scope: dict[str, Any]) -> Any:
    if isinstance(spelling, str):
        return eval(f"lambda {', '.join(parameters)}: {spelling}", dict(scope))
    modules = {name: scope[name] for name in inspect.getfullargspec(spelling).kwonlyargs}
    return functools.partial(spelling, **modules)


@functools.cache
def sources(library: str) -> dict[str, str]:
    """A library's spellings as text. The last line of each is its result."""
    found = {name: row[library] for name, row in SPELLINGS.items() if library in row}
    return {name: source_of(spelling, library) for name, spelling in found.items()}


def source_of(spelling: Spelling, library: str) -> str:
    if not isinstance(spelling, str):
        body = inspect.getsource(spelling).partition(":\n")[2]
        *steps, result = textwrap.dedent(body).splitlines()
        spelling = "\n".join([*steps, result.removeprefix("return ")])
    return re.sub(r"\bxp\.", "jax.numpy." if library == "jax" else "numpy.", spelling)


def translate(word: str, known: Container[str]) -> str:
    """The end of an error message, if `word` is a framework's name for a known operator.

    A prefix says whose name it is. Without one, every framework's is tried.

    >>> translate("torch.gather", NAMES)
    "PyTorch's gather is 'take_along_axis' here"
    """
    *prefix, last = word.split(".")
    asked = _owner(prefix)
    if asked in ("Paddle", "opatlas"):
        return f"{asked}'s {last} is {last!r} here" if last in known else ""
    found = []
    for name, others in NAMES.items():
        if name in SAME_AS or name not in known:
            continue
        for other in others.split():
            *modules, its_name = other.split(".")
            owner = _owner(modules)
            # A method may be another operator than the function of its name, as with unfold.
            is_another = "Tensor" in prefix and modules == ["F"]
            if its_name == last and asked in (None, owner) and not is_another:
                found.append(f"{owner}'s {last} is {name!r} here")
    if not found and asked == "PyTorch" and last == "unfold" and "unfold" in known:
        return "PyTorch's Tensor.unfold is not here: 'unfold' is its nn.functional.unfold"
    return ", and ".join(dict.fromkeys(found))


def _owner(modules: list[str]) -> str | None:
    """Whose names stand under these modules. Those of jax.numpy are NumPy's."""
    if "numpy" in modules:
        return "NumPy"
    return _OWNERS.get(modules[0]) if modules else None
