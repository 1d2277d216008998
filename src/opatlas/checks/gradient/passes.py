"""A forward and its backward on lists of NumPy arrays, whoever computes them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.calls.state import State
from opatlas.calls.tree import Path
from opatlas.checks.gradient.inputs import Inputs
from opatlas.checks.gradient.report import NoPass, Spot
from opatlas.values.dtypes import INEXACT
from opatlas.values.libraries import is_array_like, to_host
from opatlas.values.messages import describe

Arrays = list[np.ndarray]
Hand = Callable[[np.ndarray], np.ndarray]  # copies a cotangent into the layout that is to be tried
NUMERIC = (np.ndarray, int, float, complex)


class Passes:
    """What a hand-written backward and a library's have in common.

    Attributes:
        xs, paths, names: The arrays that are differentiated, where each is, and what a report says.
        outputs, output_paths: The same for the floating-point results, once f has run.
        has_written: Whether the backward has been seen to write to a cotangent.
    """

    may_remember = may_refuse = has_strides = has_written = False
    inputs: Inputs
    state: State
    xs: Arrays
    paths: list[Path]
    names: list[Spot]

    def forward(self, xs: Arrays, lend: bool = False) -> Arrays:
        raise NotImplementedError

    def backward(self, xs: Arrays, gs: Arrays, hand: Hand | None = np.ndarray.copy) -> Arrays:
        """With no `hand` it is in a hurry: `gs` go as they are, and a write need not be noticed.

        Several such calls may share one forward, so the caller undoes them, all at once.
        """
        raise NotImplementedError

    def refusal_of_write(self, who: str, path: Path) -> NoPass:
        spot = dict(zip(self.paths, self.names)).get(path, Spot.at(path))
        message = (
            f"{who} writes to its input, {spot.name()}, so whatever runs next sees other values. "
            "Make it work on a copy. Your own array is unchanged."
        )
        return NoPass("inconclusive", message, argument=spot.position, path=spot.path)

    def read_outputs(self, results: dict[Path, Any]) -> Arrays:
        """The floating-point results. The others have no gradient."""
        floats, self.outputs, self.output_paths = [], [], []
        for k, (path, value) in enumerate(results.items()):
            # In a tuple the first key is the position, and otherwise the results are counted.
            spot = Spot.at(path) if path and type(path[0]) is int else Spot(k, path)
            if not is_numeric(value):
                if not any(map(is_numeric, results.values())):
                    rule = "must return an array of real numbers or complex ones, or a nest of them"
                    raise TypeError(f"{self.inputs.caller}: f {rule}, got {describe(value)}")
                if not isinstance(value, str | None) and not is_array_like(value):
                    self.inputs.skip(spot.name("output"))
            elif (array := to_host(value)).dtype in INEXACT:
                floats.append(array)
                self.outputs.append(spot)
                self.output_paths.append(path)
            elif array.dtype.kind not in "biu":
                self.inputs.skip(spot.name("output"))
        return floats


def is_numeric(value: Any) -> bool:
    if isinstance(value, NUMERIC):
        return True
    return is_array_like(value) and "key<" not in str(getattr(value, "dtype", ""))  # JAX's own


def dense(gradient: Any, x: np.ndarray) -> np.ndarray:
    array = to_host(gradient)
    if array.dtype == x.dtype:
        return array
    is_complex = x.dtype.kind == "c"
    is_number = array.dtype in INEXACT or array.dtype.kind in "biu"
    if not is_number or (array.dtype.kind == "c" and not is_complex):
        raise NoPass("fail", f"A gradient must hold real numbers, got {describe(gradient)}.")
    return array.astype(x.dtype) if is_complex and array.dtype.kind != "c" else array
