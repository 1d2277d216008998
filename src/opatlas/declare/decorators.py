"""Three ways to declare: one step on the tape, a function made of others, or both at once."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial, update_wrapper
from typing import Any, ParamSpec, Protocol, TypeVar, overload

import numpy as np

from opatlas.core.operator import Operator, Primitive, Share
from opatlas.core.registry import Entry, register
from opatlas.core.tensor import Tensor
from opatlas.declare.habits import with_habits
from opatlas.declare.parameters import Parameters

P = ParamSpec("P")
Result = TypeVar("Result")
Rule = Callable[..., Any]
Rules = Rule | Mapping[str, Rule] | None

# The outermost composite that is running. A static program notes it, to name it in later errors.
composing: ContextVar[str] = ContextVar("composing", default="")


class Decorator(Protocol):
    """Callers get tensors, where the forward gives arrays."""

    @overload
    def __call__(self, body: Callable[P, list[Result]], /) -> Callable[P, list[Any]]: ...
    @overload
    def __call__(
        self, body: Callable[P, np.ndarray | np.generic | Tensor], /
    ) -> Callable[P, Tensor]: ...


def operator(*, shape: Rule, vjp: Rules = None, **facts: Any) -> Decorator:
    """Declare an operator by its NumPy forward. Each parameter's annotation is its kind.

    Args:
        shape: The shape rule. It takes the forward's arguments by position, with only the
            ``shape`` and ``dtype`` of each tensor, refuses what is invalid, and gives a Spec.
        vjp: The gradient rule for the first tensor that is moved, or a dict of rules by parameter.
            ``vjp(g, *args)`` is written with operators, and is called only if its gradient is
            wanted. A rule that has a parameter named ``out`` also gets the result. With no rule,
            the result is a constant.
        facts: More of the operator's entry, such as its ``equation``.
    """

    def declare(forward: Callable[..., Any]) -> Any:
        parameters = Parameters(forward.__name__, forward, all_declared=True)
        rules = _engine_rules(parameters, forward, shape, vjp)
        record = Operator(parameters.name, *rules, **_facts(parameters, facts))
        return register(record, with_habits(_calling(record, parameters, forward)))

    return declare


def primitive(*, shape: Rule, vjp: Rules = None) -> Decorator:
    """:func:`operator` for a step that only other operators call. It has no entry in the atlas.

    Its name on the tape drops any leading underscore, so that a composite can have the same one.
    """

    def declare(forward: Callable[..., Any]) -> Any:
        parameters = Parameters(forward.__name__.lstrip("_"), forward, all_declared=False)
        record = Primitive(parameters.name, *_engine_rules(parameters, forward, shape, vjp))
        return _calling(record, parameters, forward)

    return declare


@overload
def composite(body: Callable[P, Any], /) -> Callable[P, Any]: ...
@overload
def composite(**facts: Any) -> Decorator: ...
def composite(body: Any = None, /, **facts: Any) -> Any:
    """Declare an operator that is made of others. It needs no shape rule and no gradient rule.

    The body gets tensors. To work in a static program too, it takes their sizes from ``x.sizes``.
    """
    if body is None:
        return partial(composite, **facts)
    name = body.__name__
    parameters = Parameters(name, body, all_declared=True)

    def function(*args: Any, **kwargs: Any) -> Any:
        values = parameters.read(args, kwargs)
        token = composing.set(composing.get() or name)
        try:
            return parameters.call(body, values)
        except (TypeError, ValueError, IndexError) as error:
            raised_within(name, error)
            raise
        finally:
            composing.reset(token)

    entry = Entry(name, **_facts(parameters, facts))
    return register(entry, with_habits(_dressed(function, parameters, body)))


def raised_within(composite: str, error: Exception) -> None:
    """Put a composite's name before an error of one of the operators that it is made of."""
    if composite and not str(error).startswith(f"{composite}:"):
        error.args = (f"{composite}: a step of the result is refused: {error}",)


def _calling(record: Primitive, parameters: Parameters, forward: Rule) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        values = parameters.read(args, kwargs)
        return record(*values if parameters.parts is None else parameters.spread(values))

    return _dressed(function, parameters, forward)


def _dressed(function: Any, parameters: Parameters, body: Rule) -> Callable[..., Any]:
    update_wrapper(function, body, ("__module__", "__name__", "__qualname__", "__doc__"))
    function.__signature__ = parameters.signature
    return function


def _engine_rules(
    parameters: Parameters, forward: Rule, shape: Rule, vjp: Rules
) -> tuple[Rule, Rule, Rule | None]:
    """The three rules, made to take a step's arguments."""
    gradient = None if vjp is None else _gradient(parameters, vjp)
    if parameters.parts is None and parameters.positional == len(parameters.names):
        return forward, shape, gradient
    return (
        lambda *args: parameters.call(forward, parameters.gathered(args)),
        lambda *args: shape(*parameters.gathered(args)),
        gradient,
    )


def _gradient(parameters: Parameters, vjp: Rule | Mapping[str, Rule]) -> Rule:
    moved = parameters.moved
    rules = vjp if isinstance(vjp, Mapping) else dict.fromkeys(moved[:1], vjp)
    if set(rules) != set(moved) or not moved:
        wanted = f"must have a rule for each tensor that is moved, {list(moved)}"
        raise TypeError(f"{parameters.name}: vjp {wanted}, got one for {list(rules)}")
    # For each rule: the position of its tensor, and whether it asks for the result.
    plan = [
        (parameters.names.index(name), rule, "out" in inspect.signature(rule).parameters)
        for name, rule in rules.items()
    ]

    def gradient(g: Any, out: Tensor, *step_args: Any) -> Sequence[Share]:
        args = step_args if parameters.parts is None else parameters.gathered(step_args)
        shares: list[Any] = [None] * len(args)
        for k, rule, wants_out in plan:
            shares[k] = partial(rule, g, *args, out=out) if wants_out else partial(rule, g, *args)
        if parameters.parts is None:
            return shares
        shares[parameters.parts] = shares[parameters.parts]()  # one call serves the whole list
        return parameters.spread(shares)

    return gradient


def _facts(parameters: Parameters, facts: dict[str, Any]) -> dict[str, Any]:
    """An entry's hooks are called with the user's arguments. Those declared here get them read."""

    def reading(hook: Rule) -> Rule:
        return lambda *args, **kwargs: hook(*parameters.read(args, kwargs))

    hooks = {key: facts.get(key) for key in ("equation", "origins", "lanes")}
    return (
        facts
        | {key: reading(hook) for key, hook in hooks.items() if callable(hook)}
        | {"kinds": parameters.kinds, "aliases": parameters.aliases, "moves": parameters.moved}
    )
