"""Reading a call's arguments, as the annotations of the function's parameters declare them."""

import inspect
import typing
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opatlas.core.registry import Kind


class Alias(NamedTuple):
    """A second name for a parameter: ``x: Annotated[Data, Alias("input")]``."""

    name: str


_AS_IT_IS = Kind("", lambda value, name, before: value)


class Parameters:
    """A function's parameters: their kinds, their aliases, and the signature that callers see.

    With `all_declared`, a parameter without a kind is a mistake. Otherwise it passes unread.
    """

    def __init__(self, name: str, body: Callable[..., Any], all_declared: bool) -> None:
        declared = list(inspect.signature(body, eval_str=True).parameters.values())
        self.name, self.names = name, [p.name for p in declared]
        self.positional = sum(p.kind != p.KEYWORD_ONLY for p in declared)
        self.required = sum(p.default is p.empty for p in declared)
        self.defaults = tuple(p.default for p in declared)
        self.kinds: dict[str, Kind] = {}
        self.aliases: dict[str, str] = {}
        for p in declared:
            kind, alias = _read_annotation(p.annotation)
            if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) or (kind is _AS_IT_IS and all_declared):
                rule = "must be one parameter, annotated with a kind from opatlas.declare"
                raise TypeError(f"{name}: {p.name} {rule}, such as Data or Axis, got {p}")
            self.kinds[p.name] = kind
            self.aliases |= {alias.name: p.name} if alias else {}
        self.moved = tuple(p for p, kind in self.kinds.items() if kind.role == "moved")
        lead = self.names.index(self.moved[0]) if self.moved else 0
        self._readers = [
            (_starting_at(lead, kind.read) if k > lead > 0 else kind.read, f"{name}: {p}")
            for k, (p, kind) in enumerate(self.kinds.items())
        ]
        lists = [k for k, kind in enumerate(self.kinds.values()) if kind.takes == "parts"]
        if len(lists) > 1:
            raise TypeError(
                f"{name}: only one parameter may be a list of tensors, got {len(lists)}"
            )
        self.parts = lists[0] if lists else None
        self.signature = _as_callers_see(declared, self.aliases)

    def read(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """Every argument in order, each read by its kind."""
        # Binding is slow, and most calls do not need it.
        if kwargs or not self.required <= len(args) <= self.positional:
            args = self._bind(args, kwargs)
        elif len(args) < len(self.defaults):
            args += self.defaults[len(args) :]
        values: list[Any] = []
        for (read, label), value in zip(self._readers, args):
            values.append(read(value, label, values))
        return values

    def call(self, function: Callable[..., Any], values: Sequence[Any]) -> Any:
        """Call a function that has these parameters, some of which may have to be named."""
        named = zip(self.names[self.positional :], values[self.positional :])
        return function(*values[: self.positional], **dict(named))

    def spread(self, values: list[Any]) -> list[Any]:
        """In a step, each tensor of a list is an argument of its own."""
        if (k := self.parts) is None:
            return values
        return [*values[:k], *values[k], *values[k + 1 :]]

    def gathered(self, args: Sequence[Any]) -> Sequence[Any]:
        """The reverse of `spread`."""
        if (k := self.parts) is None:
            return args
        end = k + 1 + len(args) - len(self.names)
        return [*args[:k], list(args[k:end]), *args[end:]]

    def _bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        try:
            given = self.signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{self.name}: {error}; it takes {self.signature}") from None
        for alias, name in self.aliases.items():
            found = [value for key in (name, alias) if (value := given.pop(key, None)) is not None]
            is_required = self.defaults[self.names.index(name)] is inspect.Parameter.empty
            if len(found) == 2 or (is_required and not found):
                rule = f"must be given once, as {name} or as {alias}"
                raise TypeError(f"{self.name}: {name} {rule}, got {'both' if found else 'None'}")
            given |= {name: found[0]} if found else {}
        values = [given.get(name, default) for name, default in zip(self.names, self.defaults)]
        for name, value in zip(self.names, values):
            if value is inspect.Parameter.empty:
                raise TypeError(f"{self.name}: {name} must be given, got nothing")
        return tuple(values)


def _starting_at(lead: int, read: Callable[..., Any]) -> Callable[..., Any]:
    """An axis or a dtype is that of the first tensor that is moved, not of a mask before it."""
    return lambda value, name, before: read(value, name, before[lead:])


def _read_annotation(annotation: Any) -> tuple[Kind, Alias | None]:
    """With ``Axis | None``, a None passes unread."""
    options = typing.get_args(annotation) if typing.get_origin(annotation) is typing.Union else ()
    notes = getattr(options[0] if options else annotation, "__metadata__", ())
    kind = next((note for note in notes if isinstance(note, Kind)), _AS_IT_IS)
    alias = next((note for note in notes if isinstance(note, Alias)), None)
    if options and kind is not _AS_IT_IS:
        read = kind.read
        kind = kind._replace(
            read=lambda value, *rest: None if value is None else read(value, *rest)
        )
    return kind, alias


def _as_callers_see(
    declared: list[inspect.Parameter], aliases: dict[str, str]
) -> inspect.Signature:
    """A parameter with an alias may be left out, and so may every one after it."""
    seen, may_be_absent = [], False
    for p in declared:
        may_be_absent |= p.name in aliases.values()
        default = None if may_be_absent and p.default is p.empty else p.default
        seen.append(inspect.Parameter(p.name, p.kind, default=default))
    keyword_only = inspect.Parameter.KEYWORD_ONLY
    seen += [inspect.Parameter(alias, keyword_only, default=None) for alias in aliases]
    return inspect.Signature(seen)
