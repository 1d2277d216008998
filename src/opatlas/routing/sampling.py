"""A call as a plain function from one line of real numbers to another, in float64 if it allows."""

import numpy as np

from opatlas.routing.call import Call
from opatlas.routing.ports import Port, count, elements_of, rounding_of, shapes_of
from opatlas.routing.route import IS_RANDOM, Refusal
from opatlas.values.dtypes import INEXACT

MAX_INPUTS = 2**12  # each costs several calls
MAX_PAIRS = 2**25  # of an input and an output


class NotReal(Refusal):
    """The arrays that were followed are integers, and the function takes no others."""


class Sampler:
    """Samples a call whose inputs have been chosen. Where the function fails, it gives NaN.

    Attributes:
        outputs: The result for the user's own values, in their own dtypes.
        eps: The relative rounding of the samples, as far as their dtype shows it.
    """

    def __init__(self, call: Call) -> None:
        self.outputs = call.run()
        self.point = elements_of(call.inputs)
        if "c" in (self.point.dtype.kind, elements_of(self.outputs).dtype.kind):
            raise Refusal("it is not linear, and has complex values")
        self.call, self.is_wide = call.with_lists_as_arrays(), True
        has_floats = any(port.values.dtype in INEXACT for port in call.inputs)
        widened = self._ports(self.point, watch=True)
        if widened and self.call.updated:
            call.updated = self.call.updated
            self.outputs = call.run()
        if not has_floats and not widened:
            raise NotReal("it takes its arrays only as integers")
        if not has_floats and not _agree(widened, self.outputs):
            raise Refusal("integers give another result than floats, as when they wrap round")
        self.is_wide = shapes_of(widened) == shapes_of(self.outputs)
        self.eps = rounding_of(widened if self.is_wide else self.outputs)
        self._require_measurable()

    def __call__(self, elements: np.ndarray) -> np.ndarray:
        ports = self._ports(elements)
        if shapes_of(ports) != shapes_of(self.outputs):
            return np.full(count(self.outputs), np.nan)
        return elements_of(ports).real

    def only(self, *numbers: int) -> np.ndarray:
        """Inputs that are 1 at these places, and 0 elsewhere."""
        elements = np.zeros(self.point.size)
        elements[[*numbers]] = 1
        return elements

    def _ports(self, elements: np.ndarray, watch: bool = False) -> list[Port]:
        try:
            return self.call.run(elements, watch, self.is_wide)
        except Exception:  # f may refuse values that are not the user's in any way
            return []

    def _require_measurable(self) -> None:
        inputs, outputs = self.point.size, count(self.outputs)
        if inputs > MAX_INPUTS or inputs * outputs > MAX_PAIRS:
            limit = f"{MAX_INPUTS:,} input elements and {MAX_PAIRS:,} pairs with an output"
            got = f"it has {inputs:,} inputs and {outputs:,} outputs"
            raise Refusal(f"{got}, past the limit of {limit}; pass smaller arrays")
        if self.eps > 1e-6:
            raise Refusal("it rounds to 16 bits, which hides them; let it return float32")
        first = self(self.point)
        if not all(np.array_equal(first, self(self.point), equal_nan=True) for _ in range(8)):
            raise Refusal(IS_RANDOM)


def _agree(ours: list[Port], theirs: list[Port]) -> bool:
    if shapes_of(ours) != shapes_of(theirs):
        return False
    return np.allclose(elements_of(ours), elements_of(theirs), rtol=1e-3, atol=1e-5, equal_nan=True)
