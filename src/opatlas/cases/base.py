"""What a class of cases may hold, and how it is tied to its operator."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from opatlas.cases.mixing import Mix
from opatlas.core.registry import OPERATORS, Arguments, Entry, entry_of
from opatlas.values.dtypes import FLOAT64
from opatlas.values.samples import KERNEL_SIZES, sample, samples
from opatlas.values.shapes import Shape

Calls = Iterator[Arguments]
Rejected = Sequence[tuple[type[Exception], Arguments]]
Random = np.random.Generator

CASES: dict[str, "Cases"] = {}


@dataclass(frozen=True)
class Sample:
    """``x(2, 3)`` is an array of that shape in the dtype under test. Its values are distinct."""

    dtype: np.dtype

    def __call__(self, *shape: int) -> np.ndarray:
        return sample(shape, self.dtype)

    def each(self, *shapes: Shape, summed: bool = False) -> list[np.ndarray]:
        """Arrays with no value in common, or so small that their sums are exact in any order."""
        return samples(shapes, self.dtype, most=15 if summed else 120)


x = Sample(FLOAT64)  # for the calls that come in only one dtype


def ones(*shape: int, dtype: Any = FLOAT64) -> np.ndarray:
    return np.ones(shape, dtype)


class Cases:
    """Subclass it as ``class Flip(Cases, of=oa.flip)``. A call is all the arguments by position.

    Attributes:
        rejected: Invalid calls, each after the error that it must raise.
        mistakes: Believable wrong kernels, each under the words that name its mistake.
        wrong_gradients: Believable wrong vjps, in the same way.
        is_checkable: Whether `check_op` offers the operator.
        ranks: Those that `mixed` can make a call for.
        constants_rule: The rule to waive if a vjp takes all but its first tensor for constants.
    """

    rejected: Rejected = ()
    mistakes: Mapping[str, Callable[..., Any]] = {}
    wrong_gradients: Mapping[str, Callable[..., Any]] = {}
    is_checkable = True
    ranks: Sequence[int] = range(1, 6)
    constants_rule = ""

    def __init__(self, entry: Entry) -> None:
        self.entry, entry.rejected = entry, self.rejected
        entry.cases = lambda dtype: self.valid(Sample(dtype))

    def valid(self, x: Sample) -> Calls:
        """Small calls. The tests run them, and so does the check of a kernel."""
        raise NotImplementedError(f"{type(self).__name__} must define valid")

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        """Calls for a kernel in which some size is n, one of those where kernels go wrong."""
        yield from ()

    def kernel(self, x: Sample, rng: Random) -> Calls:
        """All of a kernel's calls. Their order decides their ids and values, which are public."""
        yield from self.valid(x)
        for n in KERNEL_SIZES:
            yield from self.sized(x, n, rng)

    def mixed(self, m: Mix) -> Arguments:
        """A kernel's call, made of choices. The check plans for every two of them to meet.

        By default each argument comes from its kind. A call that the operator refuses is left out.
        """
        return tuple(m.argument(name, self.entry.kinds[name]) for name in self.entry.parameters)

    def meaning(self, *args: Any) -> Any:
        """What a kernel's call should give, in tensors."""
        return self.entry.function(*args)

    def rests_on(self, *args: Any) -> dict[str, bool]:
        """For each rule that a kernel may waive, whether it decides the result of this call."""
        return {}

    def adds(self, *args: Any) -> bool:
        """Whether the result of a call holds sums, whose order is free."""
        return False

    def __init_subclass__(cls, of: Any = ()) -> None:
        """`of` is an operator, or a tuple of them. With none, the class is only a base."""
        functions = of if isinstance(of, tuple) else [of]
        for function in functions:
            entry = entry_of(function)
            if entry is None:
                raise TypeError(f"{cls.__name__}: of must be a declared operator, got {function!r}")
            CASES[entry.name] = cls(entry)


class Indexed(Cases):
    """The cases of an operator that takes an index."""

    index_position = 1

    def rests_on(self, *args: Any) -> dict[str, bool]:
        index = args[self.index_position]
        is_narrow = index.dtype == np.int32 and bool(self.entry.moves)
        return {"negative-indices": bool((index < 0).any()), "int32-indices": is_narrow}


def has_duplicates(index: np.ndarray, size: int, axis: int) -> bool:
    places = np.sort(index % max(size, 1), axis)
    return not np.diff(places, axis=axis).all()


def _on_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    def kernel(*args: Any, **kwargs: Any) -> Any:
        out = function(*args, **kwargs)
        return [part.numpy() for part in out] if isinstance(out, list) else out.numpy()

    return kernel


# Each operator as a NumPy kernel, for a mistake to be built on.
right = SimpleNamespace(**{name: _on_arrays(op.function) for name, op in OPERATORS.items()})
