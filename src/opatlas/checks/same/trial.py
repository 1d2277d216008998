"""The arguments that the user gave for some sizes, and the variants that are made of them."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from opatlas.checks.variants import LAYOUTS, lay_out
from opatlas.frameworks.libraries import owner_of
from opatlas.values.dtypes import FLOATS, INEXACT, cast, float_limits, widest
from opatlas.values.libraries import to_host
from opatlas.values.messages import brief
from opatlas.values.nesting import Path, replaced, require_walkable, spell_path, walk

Values = dict[Any, np.ndarray]

# Like the layouts these are source code, so that a snippet can quote them.
NORMAL = "rng.standard_normal({shape})"
POSITIVE = "rng.uniform(0.05, 0.95, {shape})"
ROUND = "rng.permutation(np.append([2.5, 0, -0.5, 1, -1.5], {normal})[:{size}]).reshape({shape})"
FILLS = {"small": "small values", "large": "large values"}
FILLS |= {"huge": "values in the hundreds", "round": "whole and half numbers"}
FILLS |= {"low": "values far below zero", "high": "values far above zero"}
# A right gradient may overflow, and at a kink any slope is right.
FORWARD_ONLY = ("huge", "round", "low", "high")
COTANGENT = ("g",)  # the path of a variant that is not about an argument
TINY = 3  # up to this size a formula may degenerate, as the variance of two numbers does


class Given:
    """One tuple of arguments from `inputs`. The arrays in it are known by their paths."""

    def __init__(self, args: Any, sizes: dict[str, int], label: str, names: list[str]) -> None:
        self.args = args if isinstance(args, tuple) else (args,)
        self.sizes, self.label = sizes, label
        require_walkable(self.args, "an argument")
        self.tensors = {
            path: leaf
            for path, leaf in walk(self.args)
            if owner_of(leaf) and re.search("(?i)float|int|bool|complex", str(leaf.dtype))
        }
        self.size = sum(math.prod(tensor.shape) for tensor in self.tensors.values())
        names = names + [f"x{k}" for k in range(len(names), len(self.args))]
        self.names = {path: spell_path(names[path[0]], path[1:]) for path in self.tensors}

    @cached_property
    def arrays(self) -> Values:
        return {path: to_host(tensor) for path, tensor in self.tensors.items()}

    @cached_property
    def floats(self) -> list[Path]:
        return [path for path, array in self.arrays.items() if array.dtype in INEXACT]

    @cached_property
    def is_placeholder(self) -> bool:
        """Whether the floats only stand for their shapes, as zeros do."""
        return all(is_constant(self.arrays[path]) for path in self.floats)


@dataclass(frozen=True)
class Trial:
    """The given arguments, with their floats cast to `dtype` and, unless `as_given`, refilled."""

    given: Given
    dtype: np.dtype | None
    seed: int
    as_given: bool = False
    positive: frozenset[Path] = field(default_factory=frozenset)  # the reference needs these so
    variant: str = ""  # one of the fills or the layouts, for the argument at `target`
    target: Path = ()
    gradient: bool = False

    @property
    def is_degenerate(self) -> bool:
        """Whether right ports may differ here in precision, though they do not as a rule."""
        return self.variant in FILLS or min(self.given.sizes.values(), default=math.inf) <= TINY

    def dtype_of(self, path: Path) -> np.dtype:
        dtype = self.given.arrays[path].dtype
        return self.dtype if self.dtype is not None and dtype in FLOATS else dtype

    def variant_of(self, path: Path) -> str:
        return self.variant if path == self.target else ""

    def fills(self) -> dict[Path, str]:
        """The code that makes each refilled array, from `np` and `rng`."""
        return {path: self._fill(path) for path in self.given.floats if not self.as_given}

    def _fill(self, path: Path) -> str:
        shape, dtype = self.given.arrays[path].shape, self.dtype_of(path)
        longest = max(n for array in self.given.arrays.values() for n in (0, *array.shape))
        code = POSITIVE if path in self.positive else NORMAL
        match self.variant_of(path):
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
            case _ if longest >= 128:  # or a long product would saturate whatever follows it
                code += " / 2" if longest < 1024 else " / 4"
        code += f" + 1j * {code}" * (dtype.kind == "c")
        return f'np.asarray({code.format(shape=shape, size=math.prod(shape))}, "{dtype}")'

    def values(self) -> Values:
        scope = {"np": np, "rng": np.random.default_rng(self.seed)}
        filled = {path: eval(code, scope) for path, code in self.fills().items()}
        return {
            path: filled[path] if path in filled else cast(array, self.dtype_of(path))
            for path, array in self.given.arrays.items()
        }

    def arguments(self) -> tuple[Any, ...]:
        """Fresh arguments, with NumPy arrays laid out in memory as the trial asks."""
        laid_out = {path: lay_out(a, self.variant_of(path)) for path, a in self.values().items()}
        return replaced(self.given.args, laid_out)

    def heading(self) -> str:
        given = self.given
        arrays = [f"{name}{given.arrays[path].shape}" for path, name in given.names.items()]
        dtypes = " and ".join(dict.fromkeys(self.dtype_of(path).name for path in given.floats))
        words = f"At {given.label}, with {', '.join(arrays[:8]) or brief(given.args)}"
        words += f" in {dtypes}" * bool(dtypes) + " as given" * (self.as_given and bool(dtypes))
        name = given.names.get(self.target, "the cotangent")
        if self.variant in LAYOUTS:
            return f"{words}, and {name} {self.variant} in memory"
        return f"{words}, and {FILLS[self.variant]} in {name}" if self.variant else words


def is_constant(array: np.ndarray) -> bool:
    return bool((array == array.flat[0]).all()) if array.size else True


def nudged(values: Values, rng: np.random.Generator, is_placeholder: bool = False) -> Values:
    """The floats moved up or down by one step. A whole or half number is meant, so it stays."""

    def nudge(array: np.ndarray) -> np.ndarray:
        wide = cast(array, widest(array.dtype))
        step = rng.choice([-0.75, 0.75], array.shape) * float(float_limits(array.dtype).eps)
        if is_placeholder:
            return cast(np.asarray(wide + step * np.maximum(np.abs(wide), 1)), array.dtype)
        return cast(np.where(np.round(2 * wide) == 2 * wide, wide, wide * (1 + step)), array.dtype)

    return {key: nudge(a) if a.dtype in INEXACT else a for key, a in values.items()}
