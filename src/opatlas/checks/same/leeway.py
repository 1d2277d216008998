"""What the user has left out of a comparison, or lets the candidate round."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.arguments import apply
from opatlas.calls.libraries import tensor_like
from opatlas.calls.tree import replaced
from opatlas.checks.examples.given import Given, Values
from opatlas.values.arrays import read_flag
from opatlas.values.dtypes import FLOATS, cast, float_limits, read_dtype
from opatlas.values.libraries import to_host
from opatlas.values.messages import brief, require_function, some_of

PRECISIONS = {"bfloat16": "bfloat16", "float16": "float16", "tf32": "float16"}  # by their digits


class Misfit(ValueError):
    """`where` has gone wrong, which is the fault of neither side."""


class Leeway(NamedTuple):
    gradients: bool = True
    where: Callable[..., Any] | None = None
    precision: str | None = None

    @property
    def eps(self) -> float:
        if not self.precision:
            return 0.0
        return float(float_limits(read_dtype(PRECISIONS[self.precision], "precision")).eps)

    @property
    def dtype(self) -> np.dtype | None:
        """The one in which the candidate may hold its weights, and return its results."""
        return None if self.precision in (None, "tf32") else read_dtype(self.precision, "precision")

    def coarsened(self, values: Values, rng: np.random.Generator) -> Values:
        """Each float moved by two roundings: its own, and that of what is made from it."""

        def moved(array: np.ndarray) -> np.ndarray:
            shares = rng.random(array.shape, np.float32) * 2 - 1
            return cast(np.asarray(array * (1 + self.eps * shares)), array.dtype)

        return {key: moved(a) if a.dtype in FLOATS else a for key, a in values.items()}

    def counted_places(self, given: Given, values: Values) -> np.ndarray | None:
        if self.where is None:
            return given.counted_places
        tensors = {
            path: tensor_like(like, values[path].copy()) for path, like in given.tensors.items()
        }
        try:
            mask = apply(self.where, given.keywords, *replaced(given.args, tensors))
            places = to_host(mask).astype(bool)
        except Exception as error:
            raise Misfit(
                f"check_same: where must take the arguments, and raised {error!r:.300}"
            ) from error
        if not places.any():
            raise Misfit(
                f"check_same: where must count some place, but at {given.label} it has none"
            )
        return places

    def remarks(self) -> list[str]:
        said = []
        if not self.gradients:
            said.append("Gradients were left out, as asked.")
        if self.where:
            said.append("Only the places that where counts were compared.")
        if self.precision:
            said.append(f"The candidate was allowed to round as {self.precision} does.")
        return said


def read_leeway(caller: str, gradients: Any, where: Any, precision: Any) -> Leeway:
    if where is not None:
        require_function(where, f"{caller}: where")
    if precision is not None and not (isinstance(precision, str) and precision in PRECISIONS):
        error = ValueError if isinstance(precision, str) else TypeError
        rule = f"must be one of {', '.join(PRECISIONS)}, or None"
        raise error(f"{caller}: precision {rule}, got {brief(precision)}")
    return Leeway(read_flag(gradients, f"{caller}: gradients"), where, precision)


def spread(places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray | None:
    """A mask over the leading axes, or over the batch and the tokens of a cache with heads."""
    if shape[: places.ndim] == places.shape:
        return places.reshape(places.shape + (1,) * (len(shape) - places.ndim))
    if len(shape) == 4 and (shape[0], shape[2]) == places.shape:
        return places[:, None, :, None]
    return None


def require_fit(places: np.ndarray, results: Values) -> None:
    if all(spread(places, array.shape) is None for array in results.values()):
        shapes = some_of([str(array.shape) for array in results.values()], 4)
        rule = "must fit the leading axes of a result"
        raise Misfit(f"check_same: where {rule}, got {places.shape} for {shapes}")


def only_at(places: np.ndarray | None, arrays: Values) -> Values:
    """The arrays with zeros wherever nothing counts."""
    if places is None:
        return arrays
    masked = dict(arrays)
    for name, array in arrays.items():
        if (mask := spread(places, array.shape)) is not None:
            masked[name] = np.where(mask, array, np.zeros_like(array))
    return masked
