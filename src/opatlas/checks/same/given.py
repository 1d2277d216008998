"""One example: the arguments that the user gave, or a variation of them."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from opatlas.calls.libraries import tensor_like
from opatlas.calls.tree import Path, flatten, replaced, spell_path
from opatlas.checks.fresh import is_constant
from opatlas.checks.same.character import Character, evident, fitting
from opatlas.values.dtypes import INEXACT
from opatlas.values.libraries import holds_numbers, owner_of, to_host

Values = dict[Any, np.ndarray]


class Given:
    """One tuple of arguments. The arrays in it are known by their paths.

    Attributes:
        floats: The arrays that are refilled and differentiated, once `read` has been called.
        characters: What some of the floats are meant as.
        variation: What has been changed in it, if it is an example of ours.
    """

    def __init__(self, args: Any, sizes: dict[str, int], label: str, names: list[str]) -> None:
        self.args = args if isinstance(args, tuple) else (args,)
        self.sizes, self.label = sizes, label
        self.leaves = flatten(self.args, "an argument")
        self.tensors = {
            path: leaf
            for path, leaf in self.leaves.items()
            if owner_of(leaf) and holds_numbers(leaf)
        }
        self.size = sum(math.prod(tensor.shape) for tensor in self.tensors.values())
        self.argument_names = names + [f"x{k}" for k in range(len(names), len(self.args))]
        self.names = {path: self.name_of(path) for path in self.tensors}
        self.outputs: dict[str, Path] = {}  # the way to each result that has been seen
        self.floats: Values = {}
        self.characters: dict[Path, Character] = {}
        self.variation: Any = None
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

    def varied(self, variation: Any, changes: Mapping[Path, Any]) -> "Given":
        leaves = {
            path: tensor_like(self.tensors[path], new) if path in self.tensors else new
            for path, new in changes.items()
        }
        label = f"{self.label} and {variation.words}"
        other = Given(replaced(self.args, leaves), self.sizes, label, self.argument_names)
        other.variation = variation
        other._take(self.characters)
        return other

    @cached_property
    def arrays(self) -> Values:
        return {path: to_host(tensor) for path, tensor in self.tensors.items()}

    @cached_property
    def longest_axis(self) -> int:
        return max((n for array in self.arrays.values() for n in array.shape), default=0)

    @cached_property
    def is_placeholder(self) -> bool:
        """Whether the floats only stand for their shapes, as zeros do."""
        return all(map(is_constant, self.floats.values()))
