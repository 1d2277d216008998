"""Making up a call in which several features meet: a shape, an axis, options and index patterns.

A call is a series of choices, each among some words. The first word is the plainest. Whoever
decides them, the kernel check's planner or a case's id, gets the same call from the same words.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from opatlas.core.registry import Kind
from opatlas.values import dtypes
from opatlas.values.samples import cut, fractions, hard_values, sample
from opatlas.values.shapes import Shape, with_size

T = TypeVar("T")
# Given a choice's name, its words and those of them that stand apart, the word that is chosen.
Decide = Callable[[str, Sequence[str], Collection[str]], str]

ROOM = 600_000  # elements in a result; an option that would make more is not offered
THOUSANDS = 4100  # indices


class Mix:
    """One call in the making.

    Attributes:
        shape: That of the main tensor, whether it is an argument or the result.
        axis: The axis to act on, counted from the front.
        slice_size: How many elements ``shape`` has for each place along that axis.
        is_outline: Whether only the choices and the shapes are wanted. Tensors then hold zeros.
        room: How many times larger than ``shape`` the result may be. It is at least 2.
        chosen: The word of each choice that is not the plainest.
        numbers: The choices that are numbers, and so can be made smaller.
        may_refuse: Whether the call is beyond what most kernels set out to do.
        may_repeat: Whether an array may get a stride of 0, which makes its elements equal.
    """

    def __init__(
        self, shape: Shape, axis: int, dtype: np.dtype, decide: Decide, is_outline: bool = False
    ) -> None:
        self.is_outline = is_outline
        self.shape, self.axis, self.dtype, self._decide = shape, axis, dtype, decide
        self.rank, self.length = len(shape), shape[axis]
        self.slice_size = math.prod(shape) // self.length
        self.room = max(2, ROOM // math.prod(shape))
        self.rng = np.random.default_rng(0)
        self.chosen: dict[str, str] = {}
        self.numbers: dict[str, int] = {}
        self.may_refuse, self.may_repeat = False, True

    def choose(
        self,
        name: str,
        options: Mapping[str, T],
        apart: Collection[str] = (),
        optional: Collection[str] = (),
    ) -> T:
        """The value of one of the options. Neither the name nor a word may hold a hyphen.

        An option stands `apart` if it could hide another fault, by emptying the result or by
        resting on a rule that may be waived. A kernel may refuse an `optional` one.
        """
        word = self._word(name, [*options], {*apart, *optional})
        self.may_refuse |= word in optional
        return options[word] if word in options else next(iter(options.values()))

    def word(
        self, name: str, *words: str, apart: Collection[str] = (), optional: Collection[str] = ()
    ) -> str:
        """A choice whose words stand for themselves."""
        return self.choose(name, {word: word for word in words}, apart, optional)

    def number(self, name: str, options: Mapping[str, int]) -> int:
        """A choice among numbers, for which any smaller number may stand when a case is shrunk."""
        word = self._word(name, [*options], ())
        if word.isdecimal() and 0 < int(word) <= max(options.values()):
            self.chosen[name] = word
            options = {word: int(word)}
        self.numbers[name] = options.get(word, next(iter(options.values())))
        return self.numbers[name]

    def _word(self, name: str, words: list[str], apart: Collection[str]) -> str:
        word = self._decide(name, words, apart)
        if word in words[1:]:
            self.chosen[name] = word
        return word

    # Tensors

    def data(self, *shapes: Shape, summed: bool = False) -> list[np.ndarray]:
        """Arrays whose elements are moved, or `summed` too."""
        is_hard = self.choose("values", {"plain": False, "hard": True})
        if self.is_outline:
            return [np.zeros(shape, self.dtype) for shape in shapes]
        line = sample((sum(map(math.prod, shapes)),), self.dtype, most=15 if summed else 120)
        return cut(self._hard(line, summed) if is_hard and line.dtype != bool else line, shapes)

    def x(self) -> np.ndarray:
        return self.data(self.shape)[0]

    def _hard(self, line: np.ndarray, summed: bool) -> np.ndarray:
        """Hard values in a random order, since a period of ten would hide some wrong strides."""
        rng = np.random.default_rng(line.size)  # its own, so that an outline draws the same indices
        if summed and self.dtype in dtypes.INEXACT:
            # A sum with the largest float in it overflows in some orders, and NaN spreads.
            hard = fractions(rng, line)
            places = rng.choice(line.size, min(3, line.size // 4), replace=False)
            hard[places] = [np.inf, np.nan, -np.inf][: len(places)]
            # Half of them are tiny. None is subnormal, since many processors add those as zeros.
            is_tiny = rng.random() < 0.5 and self.dtype.name != "float16"
            return hard * np.array(2.0**-64, self.dtype) if is_tiny else hard
        ten = hard_values(np.empty(10, self.dtype), int(rng.integers(10)))
        return ten.take(sample(line.shape, dtypes.INT64, most=10) - 1)

    def indices(self, each: int, most: int = ROOM) -> int:
        """How many indices, up to `most`, when the result has `each` elements for every one."""
        counts = {"few": min(3, most), "all": self.length, "thousands": THOUSANDS}
        fits = {w: n for w, n in counts.items() if w == "few" or n <= min(most, ROOM // each)}
        return self.number("count", fits)

    def index(self, shape: Shape, size: Any, axis: int = 0) -> np.ndarray:
        return self.typed(self.places(shape, size, axis))

    def places(self, shape: Shape, size: Any, axis: int = 0, signed: bool = True) -> np.ndarray:
        """Places from 0 to `size`, which may come more than once. The last place is among them."""
        negative = ["negative"] if signed else []
        pattern = self.word("places", "spread", "sorted", "crowded", *negative, apart=["negative"])
        places = self.rng.integers(0, np.minimum(size, 2) if pattern == "crowded" else size, shape)
        places[(0,) * (len(shape) - np.ndim(size))] = np.subtract(size, 1)
        return _arranged(places, pattern, size, axis)

    def writes(self, shape: Shape, size: int, axis: int = 0) -> np.ndarray:
        """`index`, for places that are written to. Along the axis they differ, unless asked."""
        awkward = ["repeated", "negative"]
        pattern = self.word("places", "distinct", "sorted", *awkward, apart=awkward)
        line = self.rng.permutation(size)[: shape[axis]]
        if pattern == "repeated":
            line[1::2] = self.rng.choice(line[::2], len(line) // 2)
        starts = self.rng.integers(0, size, with_size(shape, axis, 1))
        places = (line.reshape(with_size((1,) * len(shape), axis, -1)) + starts) % size
        return self.typed(_arranged(places, pattern, size, axis))

    def mask(self) -> np.ndarray:
        """A mask that fits `shape`, or is broadcast to it."""
        shapes = {"full": self.shape}
        if self.rank > 1:
            shapes |= {"row": self.shape[-1:], "stretched": with_size(self.shape, self.axis, 1)}
        shape = self.choose("mask", shapes)
        shares = {"half": 0.5, "sparse": 0.02, "dense": 0.98, "none": 0.0, "all": 1.0}
        share = self.choose("true", shares, apart=["none", "all"])
        mask = self.rng.random(shape) < share
        mask.flat[[0, -1]] = share == 1, share > 0
        return mask

    def typed(self, index: Any) -> np.ndarray:
        return np.array(index, self.word("index_dtype", "int64", "int32"))

    # Settings

    def spelled(self, axes: Sequence[int], rank: int = 0) -> tuple[int, ...]:
        """Axes, counted from the front or from the back."""
        shift = self.choose("counted", {"forwards": 0, "backwards": rank or self.rank})
        return tuple(axis - shift for axis in axes)

    def one_axis(self) -> int:
        return self.spelled([self.axis])[0]

    def axes(self, **more: Any) -> tuple[int, ...]:
        options: dict[str, Sequence[int]] = {"one": (self.axis,)}
        if self.rank > 1:
            options |= {"two": (self.axis, (self.axis - 1) % self.rank), "all": range(self.rank)}
        return self.spelled(self.choose("axes", options | more))

    def fill(self) -> Any:
        """A number for a border or a whole tensor. No integer has more than a double holds."""
        if self.dtype in dtypes.INEXACT:
            awkward, lowest, strange = 2.7, -math.inf, math.nan
        elif self.dtype == dtypes.BOOL:
            awkward = lowest = strange = 1
        else:
            limits = np.iinfo(self.dtype)
            awkward, lowest = min(2**24 + 1, limits.max), max(-(2**31), limits.min)
            strange = min(2**32 + 5, limits.max)
        fills = {"whole": 7, "zero": 0, "awkward": awkward, "lowest": lowest, "strange": strange}
        return self.choose("fill", fills)

    def argument(self, name: str, kind: Kind) -> Any:
        """A value for a parameter, from nothing but its kind."""
        if kind.is_axis:
            return self.one_axis() if kind.takes == "int" else self.axes()
        if kind.words:
            return self.word(name, *kind.words)
        makers: dict[str, Callable[[], Any]] = {
            "tensor": self.x,
            "parts": lambda: self.data(self.shape, self.shape),
            "ids": lambda: self.index((self.indices(math.prod(self.shape)),), self.length),
            "mask": self.mask,
            "ints": lambda: self.shape,
            "int": lambda: self.choose(name, {"one": 1, "two": 2, "zero": 0, "below": -1}),
            "flag": lambda: self.choose(name, {"False": False, "True": True}),
            "number": self.fill,
            "dtype": lambda: self.dtype,
        }
        if kind.takes not in makers:
            raise ValueError(f"no value is known for {name}")
        return makers[kind.takes]()


def _arranged(places: np.ndarray, pattern: str, size: Any, axis: int) -> np.ndarray:
    if pattern == "negative":  # two in three, counted from the end
        stays = np.arange(places.size).reshape(places.shape) % 3 == 1
        return np.where(stays, places, places - size)
    return np.sort(places, axis) if pattern == "sorted" else places
