"""A forward and its backward on lists of NumPy arrays, whoever computes them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opatlas.checks.gradient.report import Verdict
from opatlas.frameworks.backend import Backend, OfList
from opatlas.values.dtypes import FLOATS
from opatlas.values.libraries import library_of, to_host
from opatlas.values.messages import describe

Arrays = list[np.ndarray]
_FLOATS = frozenset(FLOATS)


class Call:
    """The user's arguments, with gaps at `positions` for the ones being differentiated."""

    def __init__(self, caller: str, inputs: tuple[Any, ...], positions: list[int]) -> None:
        self.caller, self.inputs, self.positions = caller, inputs, positions

    def arguments(self, values: list[Any]) -> list[Any]:
        if len(values) == len(self.inputs):
            return values
        given = dict(zip(self.positions, values))
        return [given[k] if k in given else _copy(value) for k, value in enumerate(self.inputs)]


class HandWritten:
    """A NumPy function and its vjp."""

    may_remember = True  # a layer's backward often reads what its last forward saved

    def __init__(self, f: Callable, vjp: Callable, call: Call) -> None:
        self.f, self.vjp, self.call = f, vjp, call
        self.caller, self.positions = call.caller, call.positions

    def forward(self, xs: Arrays, lend: bool = False) -> Arrays:
        if lend and xs[0].size >= 100_000:  # quicker than copying and comparing; a write raises
            for x in xs:
                x.flags.writeable = False
            result = self.f(*self.call.arguments(xs))
        else:
            result = self._on_copies("f", self.f, xs)
        self.several = isinstance(result, tuple | list)
        results = result if self.several else (result,)
        floats, self.outputs, self.others = _read_outputs(results, self.caller)
        return floats

    def backward(self, xs: Arrays, gs: Arrays) -> Arrays:
        g = [cotangent.copy() for cotangent in gs]
        for k, y in self.others.items():
            g.insert(k, np.zeros_like(y))
        found = _listed(self._on_copies("vjp", self.vjp, xs, tuple(g) if self.several else g[0]))
        if len(xs) < len(found) == len(self.call.inputs):
            found = [found[k] for k in self.positions]
        if len(found) != len(xs):
            raise Verdict(
                "fail",
                f"vjp returned {len(found)} gradients, but must return one for each of the "
                f"floating-point array arguments, which are at positions {self.positions}.",
            )
        return [np.zeros_like(x) if g is None else _dense(g) for x, g in zip(xs, found)]

    def _on_copies(self, name: str, function: Callable, xs: Arrays, *first: Any) -> Any:
        copies = [x.copy("K") for x in xs]
        result = function(*first, *self.call.arguments(copies))
        _refuse_writes(name, self.positions, xs, copies)
        return result


class Automatic:
    """A function of one library's tensors, and that library's gradient of it."""

    may_remember = False

    def __init__(self, f: OfList, library: Backend, caller: str, positions: list[int]) -> None:
        self.f, self.library, self.caller, self.positions = f, library, caller, positions

    def forward(self, xs: Arrays, lend: bool = False) -> Arrays:
        with self.library.recording(xs):
            variables = [self.library.variable(x) for x in xs]
            floats, self.outputs, _ = _read_outputs(self.f(variables), self.caller)
        _refuse_writes("f", self.positions, xs, [to_host(x) for x in variables])
        return floats

    def backward(self, xs: Arrays, gs: Arrays) -> Arrays:
        with self.library.recording(xs):
            variables = [self.library.variable(array) for array in xs + gs]
            return [_dense(g) for g in self._gradients(variables, again=False)]

    def next_order(self, positions: list[int]) -> "Automatic":
        """The backward as a new forward: a function of the inputs and of the cotangents."""
        return Automatic(self._gradients, self.library, self.caller, self.positions + positions)

    def _gradients(self, variables: list[Any], again: bool = True) -> list[Any]:
        def floats(xs: list[Any]) -> list[Any]:
            results = self.f(xs)
            return [results[k] for k in self.outputs]

        count = len(self.positions)
        return self.library.pull_back(floats, variables[:count], variables[count:], again)


def automatic(f: Callable, library: Backend, call: Call) -> Automatic:
    def on_tensors(xs: list[Any]) -> list[Any]:
        results = _listed(f(*call.arguments(xs)))
        if all(isinstance(y, np.ndarray | np.generic | float) for y in results):
            raise TypeError(
                f"{call.caller}: f must return {library.name} tensors, got "
                f"{describe(results[0] if results else ())} from NumPy. For a NumPy f, pass vjp="
            )
        return results

    return Automatic(on_tensors, library, call.caller, call.positions)


def _listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def _copy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.copy(order="K")
    is_tensor = hasattr(value, "clone") and library_of(value) in ("torch", "paddle")
    return value.clone() if is_tensor else value


def _dense(gradient: Any) -> np.ndarray:
    array = to_host(gradient)
    if array.dtype not in _FLOATS and array.dtype.kind not in "biu":
        raise Verdict("fail", f"A gradient must hold real numbers, got {describe(gradient)}.")
    return array


def _read_outputs(
    values: Sequence[Any], caller: str
) -> tuple[Arrays, list[int], dict[int, np.ndarray]]:
    """The floating-point outputs, their positions, and the others, which have no gradient."""
    floats, positions, others = [], [], {}
    for k, value in enumerate(values):
        if (array := to_host(value)).dtype in _FLOATS:
            floats.append(array)
            positions.append(k)
        elif array.dtype.kind in "biu":
            others[k] = array
        else:
            rule = "must return an array of real numbers, or a tuple of them"
            raise TypeError(f"{caller}: f {rule}, got {describe(value)}")
    return floats, positions, others


def _refuse_writes(name: str, positions: list[int], before: Arrays, after: Arrays) -> None:
    for position, old, new in zip(positions, before, after):
        if old.shape != new.shape or (
            np.count_nonzero(old != new) and old.tobytes() != new.tobytes()  # NaN != NaN
        ):
            raise Verdict(
                "inconclusive",
                f"{name} writes to its input, argument {position}, so whatever runs next sees "
                "other values. Make it work on a copy. Your own array is unchanged.",
                argument=position,
            )
