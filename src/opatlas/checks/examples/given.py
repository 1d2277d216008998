"""One example: the arguments that the user gave, or a variation of them."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from opatlas.calls.arguments import Args, apply, args
from opatlas.calls.libraries import tensor_like
from opatlas.calls.library import Library
from opatlas.calls.tree import Path, flatten, replaced, spell_path
from opatlas.checks.examples.character import Character, evident, fitting, is_positive_on_purpose
from opatlas.checks.examples.fresh import is_constant
from opatlas.checks.examples.variations import Changes, Variation
from opatlas.values.dtypes import INEXACT
from opatlas.values.libraries import holds_numbers, owner_of, to_host

Values = dict[Any, np.ndarray]


class Saved(Args):
    """A failure from a file. Its gradients are compared on these very values too."""


class Given:
    """One tuple of arguments. The arrays in it are known by their paths.

    Attributes:
        floats: The arrays that are refilled and differentiated, once `read` has been called.
        characters: What some of the floats are meant as.
        free: The other floats, which may be any numbers.
        variation, origin: If it is an example of ours, what has been changed, and in which.
        other_readings: The same variation, for other ways in which that one may be meant.
    """

    def __init__(self, example: Any, sizes: dict[str, int], label: str, names: list[str]) -> None:
        self.is_saved = isinstance(example, Saved)
        if not isinstance(example, Args):
            example = Args(example if isinstance(example, tuple) else (example,), {})
        self.args, self.keywords = (
            (*example.positional, *example.keywords.values()),
            [*example.keywords],
        )
        self.sizes, self.label = sizes, label
        self.leaves = flatten(self.args, "an argument")
        self.tensors = {
            path: leaf
            for path, leaf in self.leaves.items()
            if owner_of(leaf) and holds_numbers(leaf)
        }
        self.size = sum(math.prod(tensor.shape) for tensor in self.tensors.values())
        count = len(example.positional)
        unnamed = [f"x{k}" for k in range(len(names), count)]
        self.argument_names = [*names[:count], *unnamed, *self.keywords]
        self.names = {path: self.name_of(path) for path in self.tensors}
        self.outputs: dict[str, Path] = {}  # the way to each result that has been seen
        self.floats: Values = {}
        self.characters: dict[Path, Character] = {}
        self.free: frozenset[Path] = frozenset()
        self.variation: Variation | None = None
        self.origin = self
        self.other_readings: list[Given] = []
        self.counted_places: np.ndarray | None = None  # if our own mask has made padding
        self.is_on_cpu = True  # with both sides, as they say when they meet it

    def name_of(self, path: Path) -> str:
        return spell_path(self.argument_names[path[0]], path[1:])

    @np.errstate(all="ignore")
    def read(self, known: dict[Path, Character]) -> None:
        """Tell what each array is, with the help of other examples, and add to what is `known`."""
        known |= evident(self.arrays, self.names)
        self._take(fitting(known, self.arrays))

    def _take(self, characters: dict[Path, Character]) -> None:
        self.characters = characters
        kept = {path for path, character in self.characters.items() if not character.code}
        self.floats = {p: a for p, a in self.arrays.items() if a.dtype in INEXACT and p not in kept}
        self.free = frozenset(self.floats).difference(characters)

    def varied(self, variation: Variation, changes: Changes) -> "Given":
        leaves = {
            path: tensor_like(self.tensors[path], new) if path in self.tensors else new
            for path, new in changes.items()
        }
        label = f"{self.label} and {variation.words}"
        example = self.as_args(replaced(self.args, leaves))
        example.keywords.update(variation.keywords)
        other = Given(example, self.sizes, label, self.argument_names)
        other.variation, other.origin = variation, self
        other._take(self.characters)
        return other

    def as_args(self, values: tuple[Any, ...]) -> Args:
        return apply(args, self.keywords, *values)

    @cached_property
    def arrays(self) -> Values:
        return {path: to_host(tensor) for path, tensor in self.tensors.items()}

    @property
    def positive(self) -> frozenset[Path]:
        """The floats that keep their sign, whether or not the reference needs that."""
        free = () if self.is_placeholder else self.free
        return frozenset(p for p in free if is_positive_on_purpose(self.arrays[p], self.names[p]))

    @cached_property
    def longest_axis(self) -> int:
        return max((n for array in self.arrays.values() for n in array.shape), default=0)

    @cached_property
    def is_placeholder(self) -> bool:
        """Whether the floats only stand for their shapes, as zeros do."""
        return all(map(is_constant, self.floats.values()))


def is_on_cpu(library: Library) -> bool:
    return "cpu" in str(library.place or "cpu").lower()
