"""Each operator's entry in the atlas. The pictures, the checks and the book read these."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

Arguments = tuple[Any, ...]  # a function's arguments by position: arrays, tuples of ints, dtypes

OPERATORS: dict[str, Entry] = {}


class Kind(NamedTuple):
    """What a parameter is.

    Attributes:
        takes: One word for the values that it takes. The tests choose the bad ones by it.
        read: ``read(value, label, before)`` gives the argument in the form that the operator
            gets, or raises an error that starts with ``label``. ``before`` has those read so far,
            from the first tensor that is moved if there has been one.
        role: Its part in a picture. The elements of "moved" are copied into the result. "shown" is
            drawn as an input too, and "steers" as an index beside them. A setting has no role.
        drawn: What stands for the argument in a route.
        words: Those that a mode may be. The kernel check tries each.
        is_axis: Whether it names axes of the first tensor, which the kernel check then varies.
    """

    takes: str
    read: Callable[[Any, str, list[Any]], Any]
    role: Literal["moved", "shown", "steers", ""] = ""
    drawn: Callable[[Any], Any] = lambda value: value
    words: tuple[str, ...] = ()
    is_axis: bool = False


@dataclass(eq=False, repr=False)
class Entry:
    """All that is known of an operator, apart from how it computes.

    Attributes:
        cases: Given a dtype, valid arguments for ``function``.
        rejected: Invalid arguments for ``function``, each after the error that it must raise.
        moves: The parameters of ``function`` whose elements are only copied and added.
        selects: Whether the result is 0s and 1s, best drawn by the rows that it picks in a product.
        equation: The index equation under its picture, or a function of the arguments giving it.
        decompose: The same result from simpler operators.
        static_rule: Raises for arguments that only a static program refuses.
        kinds: What each parameter is.
        aliases: The parameter that each second name stands for.
        origins: For an operator that is steered by the values that it moves, and so cannot be
            routed by feeding it labels: given the arguments, the number of the element that
            each element of the result copies, in reading order, or -1 for a constant.
        lanes: For an operator that deals rows out, or gathers them in: its picture's contents.
        method: Whether it is also a method of tensors, if its first argument is one that it moves.
        function: What users call. It reads the arguments, and computes.
    """

    name: str
    _: KW_ONLY
    moves: tuple[str, ...] = ()
    selects: bool = False
    equation: str | Callable[..., str] = ""
    decompose: Callable[..., Any] | None = None
    static_rule: Callable[..., None] | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    origins: Callable[..., Any] | None = None
    lanes: Callable[..., Any] | None = None
    method: bool = True
    function: Callable[..., Any] = field(init=False)

    def __post_init__(self) -> None:
        # One of the user's own may be declared again, as it is when a notebook's cell is rerun.
        if (earlier := OPERATORS.get(self.name)) and earlier.is_built_in:
            rule = "must not be that of one of opatlas's own operators"
            raise ValueError(f"Operator: name {rule}, got {self.name!r}")
        # The operator's class in `opatlas.cases` fills these in.
        self.cases: Callable[[np.dtype], Iterable[Arguments]] = lambda dtype: ()
        self.rejected: Sequence[tuple[type[Exception], Arguments]] = ()

    @cached_property
    def parameters(self) -> list[str]:
        """The names of the arguments that ``function`` takes by position."""
        return inspect.getfullargspec(self.function).args

    @property
    def has_gradient(self) -> bool:
        """A composite has no rule of its own. Gradients come back to whatever it moves."""
        return bool(getattr(self, "gradient", self.moves))

    @property
    def is_built_in(self) -> bool:
        return str(getattr(self.function, "__module__", "")).startswith("opatlas.ops.")


def register(entry: Entry, function: Callable[..., Any]) -> Callable[..., Any]:
    """Put an operator in the atlas, with the function that users call."""
    entry.function = function
    OPERATORS[entry.name] = entry
    return function


def entry_of(function: Any) -> Entry | None:
    return next((entry for entry in OPERATORS.values() if entry.function is function), None)
