"""A case that is made of choices. It holds only those, and makes its arrays when they are needed.

Its id lists them: float32-mixed(4,64,64)@1-counted-backwards-x.memory-strided is a call on that
shape, along axis 1, with the axis counted from the back and a strided x.
"""

import math
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.layouts import LAYOUTS, lay_out
from opatlas.cases import CASES
from opatlas.cases.mixing import ROOM, Mix
from opatlas.checks.failure import Failure
from opatlas.checks.kernel import reference
from opatlas.checks.kernel.case import Case, each_slot, mode_of, slots
from opatlas.checks.search import Shrinker
from opatlas.values.dtypes import INEXACT
from opatlas.values.nesting import each_array, leaves
from opatlas.values.samples import fractions, whole_numbers
from opatlas.values.shapes import Shape, with_size

MEMORY = ".memory"  # ends the name of a slot's choice of layout
INFINITE = ("g.values", "infinite")
REFUSALS = (ValueError, IndexError, TypeError, ArithmeticError)  # of a call that is invalid
_ID = re.compile(r"\w+-mixed\((\d[\d,]*)\)@(\d+)((?:-[^-]+-[^-]+)*)(-vjp)?")


class Made(NamedTuple):
    args: tuple[Any, ...]
    out: Any
    g: Any
    size: int
    mix: Mix


@dataclass(frozen=True, repr=False)
class Mixed(Case):
    name: str
    dtype: np.dtype
    shape: Shape
    axis: int
    choices: tuple[tuple[str, str], ...]  # but for the plainest
    gradient: bool
    size: int = field(default=0, compare=False)
    may_refuse: bool = field(default=False, compare=False)
    mode: str = field(default="", compare=False)

    @property
    def id(self) -> str:
        start = f"{self.dtype}-mixed({','.join(map(str, self.shape))})@{self.axis}"
        words = "-".join([start, *map("-".join, self.choices)])
        return f"{words}-vjp" if self.gradient else words

    @property
    def args(self) -> tuple[Any, ...]:
        return self.made().args

    @property
    def g(self) -> Any:
        return self.made().g

    @property
    def layouts(self) -> dict[str, str]:
        return {n.removesuffix(MEMORY): word for n, word in self.choices if n.endswith(MEMORY)}

    @property
    def is_hard(self) -> bool:
        return ("values", "hard") in self.choices or INFINITE in self.choices

    def expected(self) -> Any:
        return self.made().out

    def made(self) -> Made:
        return _replayed(self)

    def forward(self) -> "Mixed":
        choices = tuple(item for item in self.choices if item[0].partition(".")[0] != "g")
        return replace(self, choices=choices, gradient=False)

    def with_infinities(self) -> "Mixed":
        """The case for the vjp, with a contiguous g that holds infinities and NaNs."""
        return replace(self, choices=(*self.forward().choices, INFINITE), gradient=True)

    def choosing_like(self, other: "Mixed", names: list[str]) -> "Mixed | None":
        """The case with the other's words for some of its choices."""
        words = dict(self.choices) | {name: dict(other.choices).get(name, "") for name in names}
        return replace(self, choices=(*words.items(),)).settled()

    def settled(self) -> "Mixed | None":
        """The case with the choices that it really makes, or None if its call is invalid."""
        if self.axis >= len(self.shape) or not 0 < math.prod(self.shape) <= ROOM:
            return None
        try:
            return recorded(self.name, self.shape, self.made(), self.gradient)
        except REFUSALS:
            return None


@lru_cache(2)
def _replayed(case: Mixed) -> Made:
    words = dict(case.choices)
    mix = Mix(case.shape, case.axis, case.dtype, lambda name, *_: words.get(name, ""))
    return make(case.name, mix, case.gradient)


def recorded(name: str, shape: Shape, made: Made, gradient: bool) -> Mixed:
    """The case that makes this call again."""
    mix, choices = made.mix, (*made.mix.chosen.items(),)
    facts = made.size, mix.may_refuse, mode_of(name, made.args)
    return Mixed(name, mix.dtype, shape, mix.axis, choices, gradient, *facts)


def from_id(name: str, dtype: np.dtype, case_id: str) -> Mixed | None:
    if not (found := _ID.fullmatch(case_id)):
        return None
    shape, words = tuple(map(int, re.findall(r"\d+", found[1]))), found[3].split("-")[1:]
    choices = tuple(zip(words[::2], words[1::2]))
    case = Mixed(name, dtype, shape, int(found[2]), choices, bool(found[4])).settled()
    return case if case and case.id == case_id else None


def make(name: str, m: Mix, gradient: bool) -> Made:
    """The operator's own choices, and then a layout for each array and for the cotangent."""
    operator = CASES[name].entry
    if m.rank not in CASES[name].ranks or (gradient and m.dtype not in INEXACT):
        raise ValueError(f"{name} has no such case")
    named = dict(zip(operator.parameters, CASES[name].mixed(m)))
    is_hard = m.chosen.get("values") == "hard"
    # Adding one fraction over and over rounds the same way each time, past any fair tolerance.
    may_repeat = m.may_repeat and not (is_hard and CASES[name].adds(*named.values()))
    indices = [name for name in named if operator.kinds[name].takes == "ids"]
    named = _laid_out(m, named, may_repeat, indices)
    args = (*named.values(),)
    out = reference.forward(operator, args)
    g = None
    if gradient:
        cotangent = partial(fractions if is_hard else whole_numbers, m.rng)
        g = out if m.is_outline else each_array(cotangent, out)
        # `with_infinities` chooses this, and never the planner, which makes the outlines.
        may_be_infinite = not (m.is_outline or m.may_refuse)
        is_infinite = may_be_infinite and m.choose("g.values", {"finite": False, "infinite": True})
        for part in leaves(g) if is_infinite else []:
            lots = m.rng.integers(0, 8, part.shape, np.int8)
            part[lots < 3], part[lots == 0] = np.inf, np.nan
        g = _laid_out(m, {"g": g}, not (is_hard or is_infinite), [])["g"]
    return Made(args, out, g, sum(array.size for array in leaves([args, out])), m)


def _laid_out(
    m: Mix, named: dict[str, Any], may_repeat: bool, indices: list[str]
) -> dict[str, Any]:
    """Choose the layouts. Those with a stride of 0 change the values too."""
    chosen = {}
    for slot, array in slots(named).items():
        long_axes = sum(size > 1 for size in array.shape)
        possible = {
            "contiguous": True,
            "offset": array.size and array.ndim,
            "strided": long_axes > 0,
            "reversed": long_axes > 0,
            "transposed": long_axes > 1,
            "cropped": long_axes > 1,
            "permuted": long_axes > 2 and min(array.shape[-2:]) > 1,
            "broadcast": may_repeat and long_axes and len(array) > 1,
            "uniform": may_repeat and long_axes > 1 and slot.partition(".")[0] == "g",
        }
        # An index with a stride of 0 is full of duplicates, and reaches few places.
        options = {layout: layout for layout in possible if possible[layout]}
        apart = ["broadcast"] if slot in indices else []
        chosen[slot] = m.choose(slot + MEMORY, options, apart=apart)

    def change(slot: str, array: np.ndarray) -> np.ndarray:
        if chosen[slot] in LAYOUTS and LAYOUTS[chosen[slot]].repeats and array.size:
            array = lay_out(array, chosen[slot])
        return np.require(array, requirements="C")

    return each_slot(change, named)


class MixedShrinker(Shrinker[Mixed]):
    """A simpler neighbour has fewer choices, fewer axes or smaller numbers."""

    def simplify(self) -> None:
        for choice in self.case.choices:
            others = tuple(other for other in self.case.choices if other != choice)
            self.fails(self._with(choices=others))
        for axis in reversed(range(len(self.case.shape))):
            self._remove(axis)
        for name, value in self.case.made().mix.numbers.items():
            self.lower(value, partial(self._with_number, name))
        for axis, size in sorted(enumerate(self.case.shape), key=lambda item: item[1]):
            self.lower(size, partial(self._with_size, axis))

    def is_alike(self, found: Failure) -> bool:
        cause = self.smallest.cause
        return found.kind == self.smallest.kind and (not cause or found.evidence.get(cause, False))

    def is_no_larger(self, case: Mixed) -> bool:
        return case.size <= self.case.size

    def _remove(self, axis: int) -> None:
        """Drop an axis, or else merge it into the one before."""
        shape, acted = self.case.shape, max(self.case.axis - (axis <= self.case.axis), 0)
        dropped = with_size(shape, axis)
        if not self.fails(self._with(shape=dropped, axis=acted)) and axis:
            merged = with_size(dropped, axis - 1, shape[axis - 1] * shape[axis])
            self.fails(self._with(shape=merged, axis=acted))

    def _with_number(self, name: str, n: int) -> Mixed | None:
        choices = dict(self.case.choices) | {name: str(n)}
        return self._with(choices=tuple(choices.items()))

    def _with_size(self, axis: int, n: int) -> Mixed | None:
        return self._with(shape=with_size(self.case.shape, axis, n))

    def _with(self, **changes: Any) -> Mixed | None:
        """The changed case, unless it is invalid or rests on a further rule."""
        case = None if self.is_exhausted else replace(self.case, **changes).settled()
        return case if case and {*case.rules} <= {*self.case.rules} else None
