"""One call that both sides are given: an example, with its floats refilled in some way."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from opatlas.calls.layouts import LAYOUTS, lay_out
from opatlas.calls.tree import Path, replaced
from opatlas.checks.examples.given import Given, Values
from opatlas.values.dtypes import FLOATS, INEXACT, cast, float_limits, widest
from opatlas.values.messages import brief, some_of

# Like the layouts these are source code, so that a snippet can quote them.
NORMAL = "rng.standard_normal({shape})"
POSITIVE = "rng.uniform(0.05, 0.95, {shape})"
ROUND = "rng.permutation(np.append([2.5, 0, -0.5, 1, -1.5], {normal})[:{size}]).reshape({shape})"
FILLS = {"small": "small values", "large": "large values"}
FILLS |= {"huge": "values in the hundreds", "round": "whole and half numbers"}
FILLS |= {"low": "values far below zero", "high": "values far above zero"}
FILLS |= {"zeros": "a row of zeros", "ties": "equal values"}
# A right gradient may overflow, and at a kink any slope is right.
FORWARD_ONLY = ("huge", "round", "low", "high", "zeros", "ties")
COTANGENT = ("g",)  # the path of a variant that is not about an argument
MOST_GROUPS, MOST_SKIPPED = 8, 997
TINY = 3  # up to this size a formula may degenerate, as the variance of two numbers does


@dataclass(frozen=True)
class Trial:
    """The given arguments, with their floats cast to `dtype` and, unless `as_given`, refilled."""

    given: Given
    dtype: np.dtype | None
    seed: int
    as_given: bool = False
    positive: frozenset[Path] = field(default_factory=frozenset)  # the reference needs these so
    variant: str = ""  # one of the fills or the layouts, for the arrays at `targets`
    targets: frozenset[Path] = field(default_factory=frozenset)
    gradient: bool = False
    earlier: "Trial | None" = None  # a call that is made first, and whose effects stay
    moves_parts: bool = True  # whether fresh parameters and buffers are moved off their values
    lone_tie: tuple[int, int] | None = None  # for "ties": just one, along this axis, at this rank
    is_recorded: bool = False  # whether the values at the layers count among the results
    redraw: int = 0  # any other number gives the functions other random numbers

    @property
    def skipped_draws(self) -> int:
        """Both sides draw the same numbers, but not in each trial: a layer may be dropped whole."""
        return 1 + zlib.crc32(f"{self.seed} {self.variant} {self.redraw}".encode()) % MOST_SKIPPED

    @property
    def is_users_own(self) -> bool:
        """Whether nothing in it is of our making, not even by a cast."""
        given = self.given
        is_as_typed = all(
            self.dtype_of(path) == array.dtype for path, array in given.floats.items()
        )
        is_example = self.as_given and not given.is_placeholder and not given.variation
        return is_example and is_as_typed and not self.moves_parts

    @property
    def repeats_cotangent(self) -> bool:
        return self.variant in LAYOUTS and LAYOUTS[self.variant].repeats

    @property
    def is_degenerate(self) -> bool:
        """Whether right ports may differ here in precision, though they do not as a rule."""
        is_tiny = min(self.given.sizes.values(), default=math.inf) <= TINY
        is_tiny |= self.given.size < self.given.origin.size  # an axis has been cut to 1
        return is_tiny or self.variant in FILLS or self.repeats_cotangent

    def dtype_of(self, path: Path) -> np.dtype:
        dtype = self.given.arrays[path].dtype
        return self.dtype if self.dtype is not None and dtype in FLOATS else dtype

    def variant_of(self, path: Path) -> str:
        return self.variant if path in self.targets else ""

    def fills(self) -> dict[Path, str]:
        """The code that makes each refilled array, from `np` and `rng`."""
        return {path: self._fill(path) for path in self.given.floats if not self.as_given}

    def _fill(self, path: Path) -> str:
        shape, dtype = self.given.arrays[path].shape, self.dtype_of(path)
        longest = self.given.longest_axis
        code = POSITIVE if path in self.positive else NORMAL
        match self.variant_of(path):
            case "small" if self._stays_zero(path):
                code += " * 0"
            case "small":  # small enough for an epsilon to matter
                code += " / 256"
            case "large":  # past a clamp, but short of overflowing exp
                code += " * 8" if len(self.given.floats) == 1 else " * 4"
            case "huge":  # a softmax must subtract its largest score first
                code += " * 128"
            case "low" if path not in self.positive:  # a whole row may undercut a mask of -100
                code += " * 64 - 256"
            case "high":
                code += " * 64 + 256"
            case "round" if path not in self.positive:
                code = ROUND.replace("{normal}", NORMAL.replace("shape", "size"))
            case "zeros" if path in self.given.characters:  # probabilities, as powers of e
                code = "np.where(np.arange({size}).reshape({shape}), " + f"{code}, -np.inf)"
            case "zeros" if path not in self.positive:
                code += " * (np.arange({size}).reshape({shape}) >= " + f"{(1, *shape)[-1]})"
            case "ties" if not self.lone_tie:
                code = "rng.choice([0.3, 0.7], {shape})"
            case _ if longest >= 128:  # or a long product would saturate whatever follows it
                code += " / 2" if longest < 1024 else " / 4"
        if character := self.given.characters.get(path):
            code = character.code.replace("{values}", code)
        if dtype.kind == "c":
            code += f" + 1j * {code}"
        return f'np.asarray({code.format(shape=shape, size=math.prod(shape))}, "{dtype}")'

    def _stays_zero(self, path: Path) -> bool:
        """When all the floats are small, an optimiser's fresh state must not outweigh them."""
        are_all_small = len(self.targets) > 1 and self.targets == self.given.free
        return are_all_small and not (self.given.is_placeholder or self.given.arrays[path].any())

    def values(self) -> Values:
        scope = {"np": np, "rng": np.random.default_rng(self.seed)}
        filled = {path: eval(_compiled(code), scope) for path, code in self.fills().items()}
        for path in self.targets & filled.keys() if self.lone_tie else ():
            first, second = self.tied_places(filled[path])
            filled[path][second] = filled[path][first]
        return {
            path: filled[path] if path in filled else cast(array, self.dtype_of(path))
            for path, array in self.given.arrays.items()
        }

    def tied_places(self, array: np.ndarray) -> list[tuple[Any, ...]]:
        """The two elements of the first line along an axis that are next to each other in rank."""
        assert self.lone_tie
        axis, rank = self.lone_tie
        if not array.ndim:
            return [(), ()]
        line = np.moveaxis(array, axis, -1)[(0,) * (array.ndim - 1)]
        order = np.argsort(-line.real.astype(float), kind="stable")
        others = (0,) * (array.ndim - 1)
        places = order[rank : rank + 2] if rank + 1 < len(order) else order[[0, 0]]
        return [(k, *others) if axis == 0 else (*others, k) for k in places]

    def arguments(self) -> tuple[Any, ...]:
        """Fresh arguments, with NumPy arrays laid out as the trial asks. Keywords come last."""
        laid_out = {path: lay_out(a, self.variant_of(path)) for path, a in self.values().items()}
        return replaced(self.given.args, laid_out)

    def heading(self) -> str:
        given = self.given
        arrays = [f"{name}{given.arrays[path].shape}" for path, name in given.names.items()]
        dtypes = " and ".join(dict.fromkeys(self.dtype_of(path).name for path in given.floats))
        words = f"At {given.label}, with {', '.join(arrays[:8]) or brief(given.args)}"
        if dtypes:
            words += f" in {dtypes} as given" if self.as_given else f" in {dtypes}"
        names = some_of([name for path, name in given.names.items() if path in self.targets])
        if self.earlier:
            return f"{words}, after an earlier call at {self.earlier.given.label}"
        if self.repeats_cotangent:
            return f"{words}, and the cotangent {LAYOUTS[self.variant].words}, as that of a sum is"
        if self.variant in LAYOUTS:
            return f"{words}, and {names or 'the cotangent'} {self.variant} in memory"
        if self.targets & given.characters.keys():
            return f"{words}, and a probability of 0 in {names}"
        return f"{words}, and {FILLS[self.variant]} in {names}" if self.variant else words


@lru_cache(256)
def _compiled(code: str) -> Any:
    return compile(code, "<fill>", "eval")


def in_groups(paths: Iterable[Path]) -> list[frozenset[Path]]:
    """One by one, or in a few groups if there are many, so that the number of calls is bounded."""
    paths = list(paths)
    return [frozenset(paths[k::MOST_GROUPS]) for k in range(min(len(paths), MOST_GROUPS))]


def nudged(values: Values, rng: np.random.Generator, is_placeholder: bool = False) -> Values:
    """The floats moved up or down by one step. A whole or half number is meant, so it stays."""

    def nudge(array: np.ndarray) -> np.ndarray:
        wide = cast(array, widest(array.dtype))
        step = rng.choice([-0.75, 0.75], array.shape) * float(float_limits(array.dtype).eps)
        if is_placeholder:
            return cast(np.asarray(wide + step * np.maximum(np.abs(wide), 1)), array.dtype)
        return cast(np.where(np.round(2 * wide) == 2 * wide, wide, wide * (1 + step)), array.dtype)

    return {key: nudge(a) if a.dtype in INEXACT else a for key, a in values.items()}
