"""One call of a user's function, which can be repeated with other values in its arrays."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.arrays import (
    describe,
    first_leaf,
    from_host,
    is_array_like,
    library_of,
    read_array,
    shape_of,
    walk,
)
from opatlas.core.messages import brief
from opatlas.core.operator import Operator
from opatlas.core.registry import OPERATORS
from opatlas.core.shapes import MAX_PARTS, MAX_RANK
from opatlas.core.tensor import Tensor

MAX_ELEMENTS = 2**25


@dataclass(frozen=True)
class Port:
    """One array that goes in or comes out. Its elements are numbered from `start`."""

    name: str
    values: np.ndarray
    start: int
    position: int = 0  # of the argument
    path: tuple[int, ...] = ()  # within the argument or the result, if that is a list

    def number(self, index: tuple[int, ...]) -> int:
        flat = 0
        for i, size in zip(index, self.values.shape):
            flat = flat * size + i
        return self.start + flat

    def index(self, number: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(number - self.start, self.values.shape)))


def count(ports: list[Port]) -> int:
    return ports[-1].start + ports[-1].values.size if ports else 0


def flatten(ports: list[Port]) -> np.ndarray:
    """All the ports' elements in one line, by number."""
    wide = np.complex128 if any(port.values.dtype.kind == "c" for port in ports) else np.float64
    return np.concatenate([np.empty(0, wide), *(p.values.astype(wide).ravel() for p in ports)])


def add_port(
    ports: list[Port], name: str, value: Any, position: int = 0, path: tuple[int, ...] = ()
) -> None:
    name += "".join(f"[{i}]" for i in path)
    sizes, first = first_leaf(value)
    if count(ports) + _extent((*sizes, *shape_of(first))) > MAX_ELEMENTS:
        raise ValueError(f"route: {name} is past the limit of {MAX_ELEMENTS:,} elements in all")
    ports.append(Port(name, read_array(value, f"route: {name}"), count(ports), position, path))


def _extent(shape: tuple[int, ...]) -> int:
    """The number of elements, except that an empty array still has its other axes to go through."""
    return math.prod(filter(None, shape))


def operator_of(f: Callable[..., Any]) -> Operator | None:
    return next((operator for operator in OPERATORS.values() if operator.function is f), None)


class Call:
    """`f(*args, **kwargs)`, with the arrays whose elements are to be followed as its `inputs`."""

    def __init__(
        self, f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        if not callable(f):
            raise TypeError(f"route: f must be a function, got {describe(f)}")
        self.f, self.operator, self.keywords = f, operator_of(f), list(kwargs)
        self.args = [*args, *kwargs.values()]
        self.inputs: list[Port] = []
        self.indices: list[Port] = []  # the integer arrays that steer one of our own operators
        self._places: list[tuple[int, tuple[int, ...]]] = []
        parameters = _parameters(f)
        names = [*parameters, *(f"x{i}" for i in range(len(parameters), len(args)))][: len(args)]
        for slot, name in enumerate([*names, *kwargs]):
            position = parameters.index(name) if name in parameters else slot
            for path, array in self._followed(name, self.args[slot]):
                add_port(self.inputs, name, array, position, path)
                self._places.append((slot, path))
            if self.operator and _is_index(self.operator, name):
                add_port(self.indices, name, self.args[slot], slot)
        if self.operator or self.inputs:
            return
        for arg in self.args:
            if any(_is_array(leaf) or (path and type(leaf) is float) for path, leaf in walk(arg)):
                raise TypeError(
                    "route: an argument must be a floating-point array for its elements to be "
                    f"followed, got {describe(arg)}; convert it with np.asarray(x, float)"
                )

    def _followed(self, name: str, arg: Any) -> Iterator[tuple[tuple[int, ...], Any]]:
        if self.operator is None:
            for path, leaf in _walk_within_limits(arg, name):
                if _is_array(leaf) and _is_floating(leaf):
                    yield path, leaf
        elif _is_moved(self.operator, name):
            # Our own operators move any dtype, and take nested lists as tensors.
            is_list = isinstance(arg, list | tuple) and type(_example(self.operator, name)) is list
            yield from [((i,), entry) for i, entry in enumerate(arg)] if is_list else [((), arg)]

    def run(self, elements: np.ndarray | None = None) -> list[Port]:
        """Call f on fresh arrays that hold `elements`, by number, or else the user's values."""
        args = list(self.args)
        for port, (slot, path) in zip(self.inputs, self._places):
            array = port.values
            if elements is None:
                array = array.copy()
            else:
                dtype = array.dtype if array.dtype in dtypes.INEXACT else dtypes.FLOAT64
                piece = elements[port.start : port.start + array.size]
                array = dtypes.cast(piece.reshape(array.shape).copy(), dtype)
            args[slot] = _replaced(args[slot], path, array)
        by_position = len(args) - len(self.keywords)
        result = self.f(*args[:by_position], **dict(zip(self.keywords, args[by_position:])))
        outputs: list[Port] = []
        for path, leaf in _walk_within_limits(result, "out"):
            add_port(outputs, "out", leaf, path=path)
        return outputs

    def spelled(self) -> str:
        """The call as it might be typed, with names in place of the followed arrays."""
        words = [_spell(arg) for arg in self.args]
        for port, (slot, _) in zip(self.inputs, self._places):
            words[slot] = port.name.partition("[")[0]
        for port in self.indices:
            words[port.position] = port.name
        for slot, keyword in enumerate(self.keywords, len(words) - len(self.keywords)):
            words[slot] = keyword if words[slot] == keyword else f"{keyword}={words[slot]}"
        name = getattr(self.f, "__name__", "f").replace("<lambda>", "f")
        return f"{name}({', '.join(words)})"


def _example(operator: Operator, name: str) -> Any:
    """A parameter's value in the operator's first case, which shows what kind of thing it is."""
    case = next(iter(operator.cases(dtypes.FLOAT32)))
    return dict(zip(operator.parameters, case)).get(name)


def _is_index(operator: Operator, name: str) -> bool:
    example = _example(operator, name)
    return isinstance(example, np.ndarray) and example.dtype.kind in "iu"


def _is_moved(operator: Operator, name: str) -> bool:
    name = name if name in operator.parameters else {"input": "x"}.get(name, name)  # Paddle's alias
    return name in (operator.moves or ("x",)) and not _is_index(operator, name)


def _parameters(f: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(f).parameters.values()
    except (TypeError, ValueError):  # many compiled functions have no signature
        return ["x"]
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _spell(arg: Any) -> str:
    if _is_array(arg) or isinstance(arg, np.generic):
        is_shown = _extent(arg.shape) <= 8 and getattr(arg, "program", None) is None
        arg = arg.tolist() if is_shown else ...
    if isinstance(arg, list | tuple):
        inside = ", ".join(map(_spell, arg[:20]))
        text = f"[{inside}]" if isinstance(arg, list) else f"({inside}{',' * (len(arg) == 1)})"
    elif isinstance(arg, str | int | float | complex | slice | None):
        text = brief(arg) if isinstance(arg, int) else repr(arg)
    else:  # other reprs may hold an address, and a picture must be the same on every run
        text = str(arg) if isinstance(arg, np.dtype) else getattr(arg, "__name__", "…")
    return text if len(text) <= 40 else f"{text[:39]}…"


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | Tensor) or library_of(value) is not None


def _is_floating(array: Any) -> bool:
    return any(kind in str(array.dtype).lower() for kind in ("float", "complex"))


def _walk_within_limits(value: Any, name: str) -> Iterator[tuple[tuple[int, ...], Any]]:
    """A list may hold itself, or one row so many times that no walk would end."""
    level, entries = [value], 0
    for _ in range(MAX_RANK + 1):
        if not (rows := [row for row in level if isinstance(row, (list, tuple))]):
            return walk(value)
        if (entries := entries + sum(map(len, rows))) > MAX_PARTS:
            break
        level = list(chain.from_iterable(rows))
    limit = f"{MAX_RANK} lists deep or {MAX_PARTS:,} entries"
    raise ValueError(f"route: {name} is nested past the limit of {limit}; pass an array")


def _replaced(value: Any, path: tuple[int, ...], array: np.ndarray) -> Any:
    if not path:
        return _in_library_of(value, array)
    entries = list(value)
    entries[path[0]] = _replaced(entries[path[0]], path[1:], array)
    return getattr(type(value), "_make", type(value))(entries)


def _in_library_of(like: Any, array: np.ndarray) -> Any:
    """The array as a tensor of the same library, dtype and device as `like`."""
    if isinstance(like, Tensor):
        return Tensor(array)
    if not is_array_like(like):  # a list has no dtype, and may have to take another argument's
        return array.tolist()
    return from_host(array, like) if library_of(like) else array
