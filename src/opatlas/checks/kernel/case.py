"""One call of a kernel or of its vjp.

Each input lies in a larger buffer that is full of poison, so a stray read or write shows.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opatlas.calls.layouts import LAYOUTS, OF_A_SUM, OVERHANG, lay_out, owner_of_memory
from opatlas.calls.tree import flatten, spell_path
from opatlas.cases.base import CASES, Cases
from opatlas.checks.kernel import reference
from opatlas.checks.snippet import LONGEST, laying_out, literal, with_imports
from opatlas.core.registry import OPERATORS, Entry
from opatlas.values.dtypes import INEXACT
from opatlas.values.nesting import leaves

SMALL, LARGE = 24, 20_000  # elements in and out


class Case:
    """A call of a kernel or, if there is a cotangent ``g``, of its vjp."""

    # A subclass has each of these as a field or as a property.
    name: str
    dtype: np.dtype
    size: int  # elements in and out
    id: Any
    args: Any
    g: Any
    gradient: Any
    layouts: Any  # by slot, for the arrays that are not plainly contiguous
    is_hard: Any
    mode: Any  # see `mode_of`
    variant = ""
    may_refuse = False

    def __repr__(self) -> str:
        return f"<case {self.name} {self.id}>"

    @property
    def operator(self) -> Entry:
        return OPERATORS[self.name]

    @property
    def table(self) -> Cases:
        return CASES[self.name]

    @property
    def adds(self) -> bool:
        return self.table.adds(*self.args)

    def named(self) -> dict[str, Any]:
        cotangent = {"g": self.g} if self.gradient else {}
        return cotangent | dict(zip(self.operator.parameters, self.args))

    def arguments(self) -> tuple[Any, ...]:
        """Fresh arguments for the kernel or the vjp, laid out in memory as the case asks."""
        layouts = self.layouts
        fresh = each_slot(lambda slot, a: among_poison(a, layouts.get(slot, "")), self.named())
        return (*fresh.values(),)

    def expected(self) -> Any:
        """The result of the forward call."""
        return reference.forward(self.operator, self.args)

    def call(self) -> str:
        """The call in brief, with each array as its name and shape: ``tile(x(2, 3), (2,))``."""
        function = f"{self.name} vjp" if self.gradient else self.name
        return f"{function}({', '.join(in_brief(*item) for item in self.named().items())})"

    @cached_property
    def rules(self) -> tuple[str, ...]:
        """The rules that decide what is right here, and that a kernel may waive."""
        found = self.table.rests_on(*self.args)
        if self.gradient:
            found["padding-row"] = False  # no framework gives that row a gradient
        if self.gradient and self.is_hard:
            found["infinite-gradients"] = not all(np.isfinite(g).all() for g in leaves(self.g))
        return tuple(rule for rule, applies in found.items() if applies)

    # What a failure says of its case

    @property
    def subject(self) -> str:
        return "vjp" if self.gradient else "kernel"

    def heading(self) -> str:
        call = self.call() if self.dtype.name in self.call() else f"{self.call()} in {self.dtype}"
        if self.variant in LAYOUTS:
            return f"{call}, {self.variant}"
        return ", ".join([call, *(f"{slot} {layout}" for slot, layout in self.layouts.items())])

    def snippet(self) -> str:
        function, named = self.subject, self.named()
        if sum(max(array.size, 1) for array in leaves(list(named.values()))) > LONGEST:
            return (
                "from opatlas.checks.kernel import find_case\n"
                f'case = find_case("{self.name}", "{self.id}")\n'
                f"{function}(*case.arguments())"
            )
        lines = [f"{name} = {literal(arg)}" for name, arg in named.items() if leaves(arg)]
        for slot, layout in self.layouts.items():
            name, _, part = slot.partition(".")
            if part:
                which = f"{name}[:1]" if part == "first" else f"{name}[1:]"
                each = f"{LAYOUTS[layout].code.format(a='a')} if a.ndim and a.size else a"
                lines.append(f"{which} = [{each} for a in {which}]")
            elif named[name].ndim and named[name].size:
                lines.append(laying_out(name, layout))
        arguments = [name if leaves(arg) else literal(arg) for name, arg in named.items()]
        return with_imports([*lines, f"{function}({', '.join(arguments)})"])

    def moved(self) -> dict[str, np.ndarray]:
        if self.gradient or self.is_hard:
            return {}
        return labelled(item for item in self.named().items() if item[0] in self.operator.moves)


@dataclass(frozen=True, repr=False, eq=False)
class Listed(Case):
    """A case that holds its arguments. A variant that is a layout is that of every array."""

    name: str
    dtype: np.dtype
    args: tuple[Any, ...]
    size: int = 0
    variant: str = ""
    g: Any = None
    id: str = ""
    out: Any = None  # the result, if it is known already

    def expected(self) -> Any:
        return super().expected() if self.out is None else self.out

    @property
    def layouts(self) -> dict[str, str]:
        return dict.fromkeys(slots(self.named()) if self.variant in LAYOUTS else (), self.variant)

    @property
    def gradient(self) -> bool:
        return self.g is not None

    @property
    def is_hard(self) -> bool:
        return self.variant == "hard"

    @cached_property
    def mode(self) -> str:
        return mode_of(self.name, self.args)


def mode_of(name: str, args: tuple[Any, ...]) -> str:
    """The first word or flag among the arguments, such as "mode='reflect'", or ""."""
    named = zip(OPERATORS[name].parameters, args)
    return next((f"{key}={arg!r}" for key, arg in named if isinstance(arg, str | bool)), "")


def each_slot(change: Callable[[str, np.ndarray], Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """Change each array among named arguments. A list has two slots, x.first and x.rest."""

    def changed(name: str, arg: Any) -> Any:
        if isinstance(arg, list):
            return [changed(f"{name}.{'rest' if k else 'first'}", a) for k, a in enumerate(arg)]
        return change(name, arg) if isinstance(arg, np.ndarray) else arg

    return {name: changed(name, arg) for name, arg in named.items()}


def slots(named: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The first array in each slot."""
    found: dict[str, np.ndarray] = {}
    each_slot(found.setdefault, named)
    return found


def labelled(named: Iterable[tuple[str, Any]]) -> dict[str, np.ndarray]:
    """The arrays in some named values, each by its own name, such as x[1]."""
    found = flatten(dict(named), "a case").items()
    return {spell_path(p[0], p[1:]): leaf for p, leaf in found if isinstance(leaf, np.ndarray)}


def in_brief(name: str, arg: Any) -> str:
    if isinstance(arg, list):
        return f"{len(arg)} {name}"
    return f"{name}{arg.shape}" if isinstance(arg, np.ndarray) else str(arg)


def poison(dtype: np.dtype) -> Any:
    """No sample holds it. NaN shows even if a kernel multiplies it by zero."""
    return np.nan if dtype in INEXACT else 123


def among_poison(array: np.ndarray, layout: str) -> np.ndarray:
    """A copy with poison in its gaps and after its end. Only a layout puts any before it."""
    if not layout and array.size:
        buffer = np.full(array.size + OVERHANG, poison(array.dtype), array.dtype)
        buffer[: array.size] = array.ravel()
        return buffer[: array.size].reshape(array.shape)
    view = lay_out(array, layout)
    if layout in OF_A_SUM:  # as in the snippet, where every axis of size 1 has a stride of 0
        view = np.broadcast_to(view, view.shape)
    owner = owner_of_memory(view)
    buffer = np.full(owner.size + OVERHANG, poison(array.dtype), array.dtype)
    start = view.ctypes.data - owner.ctypes.data if view.size else 0
    placed = np.ndarray(view.shape, view.dtype, buffer, start, view.strides)
    placed[...] = view
    return placed
