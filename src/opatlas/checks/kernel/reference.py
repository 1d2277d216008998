"""The right answers, from the operator's record."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opatlas.cases import CASES
from opatlas.core.registry import Arguments, Entry
from opatlas.core.tensor import Tensor
from opatlas.eager.gradients import grad
from opatlas.eager.modes import Taping
from opatlas.values import dtypes
from opatlas.values.nesting import each_array, leaves


class Sums(NamedTuple):
    """The sums that make up a gradient or a result, element by element."""

    terms: np.ndarray  # how many went in
    tolerance: np.ndarray
    loose: np.ndarray  # the tolerance for a running total in 16 bits


def forward(operator: Entry, args: Arguments) -> Any:
    out = CASES[operator.name].meaning(*each_array(Tensor, args))
    return [y._array for y in out] if isinstance(out, list) else out._array


@Taping(True)  # even if the check was called under no_grad
def backward(operator: Entry, args: Arguments, g: Any) -> list[np.ndarray]:
    """The gradient of each floating-point array, in 64 bits."""
    inputs = []

    def follow(array: np.ndarray) -> Tensor:
        if array.dtype not in dtypes.INEXACT:
            return Tensor(array)
        inputs.append(x := Tensor(_widen(array)))
        x.stop_gradient = False
        return x

    out = CASES[operator.name].meaning(*each_array(follow, args))
    return [dx._array for dx in grad(out, inputs, [Tensor(_widen(part)) for part in leaves(g)])]


def sums(operator: Entry, args: Arguments, g: Any, totals: list[np.ndarray]) -> list[Sums]:
    """Those of the gradient or, with no `g`, of the result of an operator that adds."""
    given = args if g is None else g

    def added(change: Callable[[np.ndarray], Any]) -> list[np.ndarray]:
        def each(a: np.ndarray) -> np.ndarray:
            return np.asarray(change(_widen(a))) if a.dtype in dtypes.INEXACT else a

        changed = each_array(each, given)
        found = forward(operator, changed) if g is None else backward(operator, args, changed)
        return [part.real for part in leaves(found)]

    floats = [array for array in leaves(given) if array.dtype in dtypes.INEXACT]
    eps = float(dtypes.float_limits(floats[0].dtype).eps)
    # Sums of whole numbers are exact while they are small. A sample is a whole number of 32nds.
    unit = 1 / 32 if g is None else 1
    is_whole = all(np.array_equal(n := _widen(a) / unit, n.round()) for a in floats)
    found = []
    for total, terms, magnitude in zip(totals, added(np.ones_like), added(abs)):
        can_round = (magnitude > 2 * unit / eps) | (not is_whole)
        # Errors pile up as log(n) if terms are added in pairs, and as sqrt(n) in a running total.
        # The second is harmless in 32 bits. In 16 bits it would hide a total that stops growing.
        growth = np.log2(np.maximum(terms, 1)) if eps > 1e-4 else np.sqrt(terms) + 1
        if eps < 1e-4 and g is None and not is_whole:  # one value may be added over and over
            growth = terms / 2 + 1
        last_rounding = np.abs(_widen(total)) * (can_round | (g is not None))
        worst = terms / 2 if eps > 1e-4 else 0
        tolerance, loose = (
            (terms > 1) * eps * np.maximum(last_rounding, can_round * factor * magnitude)
            for factor in (growth, np.maximum(growth, worst))
        )
        found.append(Sums(terms, *(np.where(np.isfinite(t), t, 0) for t in (tolerance, loose))))
    return found


def _widen(array: np.ndarray) -> np.ndarray:
    return dtypes.cast(array, dtypes.widest(array.dtype))
