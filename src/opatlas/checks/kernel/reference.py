"""The right answers, from the operator's record."""

from typing import Any, NamedTuple

import numpy as np

from opatlas.core.registry import Case, Entry
from opatlas.core.tensor import Tensor
from opatlas.eager.gradients import grad
from opatlas.values import dtypes
from opatlas.values.nesting import each_array, leaves


class Sums(NamedTuple):
    """The sums that make up the gradient of one input, element by element."""

    terms: np.ndarray  # how many elements of the cotangent went in
    tolerance: np.ndarray


def forward(operator: Entry, args: Case) -> Any:
    out = operator.function(*each_array(Tensor, args))
    return [y._array for y in out] if isinstance(out, list) else out._array


def backward(operator: Entry, args: Case, g: Any) -> list[np.ndarray]:
    """The gradient of each floating-point array, in 64 bits."""
    inputs = []

    def follow(array: np.ndarray) -> Tensor:
        if array.dtype not in dtypes.INEXACT:
            return Tensor(array)
        inputs.append(x := Tensor(_widen(array)))
        x.stop_gradient = False
        return x

    out = operator.function(*each_array(follow, args))
    return [dx._array for dx in grad(out, inputs, [Tensor(_widen(part)) for part in leaves(g)])]


def sums(operator: Entry, args: Case, g: Any, exact: list[np.ndarray]) -> list[Sums]:
    wide = each_array(_widen, leaves(g))
    counts = backward(operator, args, each_array(np.ones_like, wide))
    magnitudes = backward(operator, args, [np.asarray(abs(part)) for part in wide])
    whole = all(np.array_equal(part, part.round()) for part in wide)
    eps = float(dtypes.float_limits(leaves(g)[0].dtype).eps)
    return [
        Sums(terms.real, _tolerance(total, terms.real, magnitude.real, eps, whole))
        for total, terms, magnitude in zip(exact, counts, magnitudes)
    ]


def _tolerance(
    total: np.ndarray, terms: np.ndarray, magnitude: np.ndarray, eps: float, whole: bool
) -> np.ndarray:
    """What rounding can cost a sum, in any order of addition that does not stall."""
    # Errors pile up as log(n) if terms are added in pairs, and as sqrt(n) in a running total.
    # The second is harmless in 32 bits. In 16 bits it would hide a total that has stopped growing.
    growth = np.log2(np.maximum(terms, 1)) if eps > 1e-4 else np.sqrt(terms) + 1
    can_round = (magnitude > 2 / eps) | (not whole)
    return (terms > 1) * eps * np.maximum(np.abs(total), can_round * growth * magnitude)


def _widen(array: np.ndarray) -> np.ndarray:
    return dtypes.cast(array, dtypes.widest(array.dtype))
