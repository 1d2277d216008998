"""One call of a user's function, which can be repeated with other values in its arrays."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, get_args

import numpy as np

from opatlas.core.registry import Entry, Kind, entry_of
from opatlas.core.tensor import Tensor
from opatlas.declare.kinds import Data, Index, Parts
from opatlas.frameworks.libraries import adapter_of
from opatlas.values import dtypes
from opatlas.values.arrays import first_leaf, read_array, shape_of
from opatlas.values.libraries import is_array_like, library_of
from opatlas.values.messages import brief, describe
from opatlas.values.nesting import walk
from opatlas.values.shapes import MAX_PARTS, MAX_RANK

MAX_ELEMENTS = 2**25
_DATA, _PARTS, _STEERS = (get_args(kind)[1] for kind in (Data, Parts, Index))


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


def _extent(shape: tuple[int, ...]) -> int:
    """The number of elements, except that an empty array still has its other axes to go through."""
    return math.prod(filter(None, shape))


class Call:
    """`f(*args, **kwargs)`, with the arrays whose elements are to be followed as its `inputs`.

    `caller` is the function that the user called, whose name starts each error.
    """

    def __init__(
        self, caller: str, f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        if not callable(f):
            raise TypeError(f"{caller}: f must be a function, got {describe(f)}")
        self.caller, self.f, self.operator, self.keywords = caller, f, entry_of(f), list(kwargs)
        self.args = [*args, *kwargs.values()]
        self.inputs: list[Port] = []
        self.indices: list[Port] = []  # the arrays that steer a declared operator
        self._places: list[tuple[int, tuple[int, ...]]] = []
        parameters = _parameters(f)
        names = [*parameters, *(f"x{i}" for i in range(len(parameters), len(args)))][: len(args)]
        named = dict(zip([*names, *kwargs], self.args))
        kinds = kinds_in(self.operator, named) if self.operator else None
        for slot, name in enumerate([*names, *kwargs]):
            position = parameters.index(name) if name in parameters else slot
            kind = kinds and kinds.get(name)
            if kind:
                self.args[slot] = kind.drawn(self.args[slot])
            for path, array in self._followed(name, self.args[slot], kind):
                self._add_port(self.inputs, name, array, position, path)
                self._places.append((slot, path))
            if kind and kind.role == "steers" and self.args[slot] is not None:
                self._add_port(self.indices, name, self.args[slot], slot)
        if self.operator or self.inputs:
            return
        for arg in self.args:
            if any(_is_array(leaf) or (path and type(leaf) is float) for path, leaf in walk(arg)):
                raise TypeError(
                    f"{caller}: an argument must be a floating-point array for its elements to be "
                    f"followed, got {describe(arg)}; convert it with np.asarray(x, float)"
                )

    def _followed(self, name: str, arg: Any, kind: Any) -> Iterator[tuple[tuple[int, ...], Any]]:
        if self.operator is None:
            for path, leaf in self._walk(arg, name):
                if _is_array(leaf) and _is_floating(leaf):
                    yield path, leaf
        elif kind and kind.role in ("moved", "shown") and arg is not None:
            # An operator moves any dtype, and takes nested lists as tensors.
            is_list = kind.takes == "parts" and isinstance(arg, list | tuple)
            yield from [((i,), entry) for i, entry in enumerate(arg)] if is_list else [((), arg)]

    def _add_port(
        self, ports: list[Port], name: str, value: Any, position: int, path: tuple[int, ...] = ()
    ) -> None:
        name += "".join(f"[{i}]" for i in path)
        label, (sizes, first) = f"{self.caller}: {name}", first_leaf(value)
        if count(ports) + _extent((*sizes, *shape_of(first))) > MAX_ELEMENTS:
            raise ValueError(f"{label} is past the limit of {MAX_ELEMENTS:,} elements in all")
        ports.append(Port(name, read_array(value, label), count(ports), position, path))

    def _walk(self, value: Any, name: str) -> Iterator[tuple[tuple[int, ...], Any]]:
        """A list may hold itself, or one row so many times that no walk would end."""
        level, entries = [value], 0
        for _ in range(MAX_RANK + 1):
            if not (rows := [row for row in level if isinstance(row, (list, tuple))]):
                return walk(value)
            if (entries := entries + sum(map(len, rows))) > MAX_PARTS:
                break
            level = list(chain.from_iterable(rows))
        limit = f"{MAX_RANK} lists deep or {MAX_PARTS:,} entries"
        raise ValueError(
            f"{self.caller}: {name} is nested past the limit of {limit}; pass an array"
        )

    def apply(self, function: Callable[..., Any], args: list[Any]) -> Any:
        """Call a function with these arguments, naming those that the user named."""
        by_position = len(args) - len(self.keywords)
        return function(*args[:by_position], **dict(zip(self.keywords, args[by_position:])))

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
        outputs: list[Port] = []
        for path, leaf in self._walk(self.apply(self.f, args), "out"):
            self._add_port(outputs, "out", leaf, 0, path)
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


def kinds_in(operator: Entry, named: dict[str, Any]) -> Mapping[str, Kind | None]:
    """What the operator's parameters are. A bare `Operator` record declares at most what it moves.

    Its first case, or else this call, shows which are arrays. Those that are not moved steer it.
    If it does not say what it moves, that is its floats, or failing those its first argument.
    """
    if operator.kinds:
        return {name: operator.kinds.get(operator.aliases.get(name, name)) for name in named}
    named = named | dict(zip(operator.parameters, next(iter(operator.cases(dtypes.FLOAT32)), ())))
    arrays = {name: _arrays_in(arg) for name, arg in named.items()}
    floats = [name for name, found in arrays.items() if any(map(_is_floating, found))]
    is_data = operator.has_gradient or operator.parameters[:1] == ["x"]  # rather than a shape
    moved = operator.moves or floats or ([*named][:1] if is_data else [])
    kinds = {name: _STEERS for name in named if _is_array(named[name]) and name not in floats}
    for name in set(moved) & set(named) if not operator.selects else ():
        kinds[name] = _PARTS if arrays[name] and not _is_array(named[name]) else _DATA
    return kinds


def _arrays_in(arg: Any) -> list[Any]:
    return list(filter(_is_array, arg if isinstance(arg, list | tuple) else [arg]))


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


def _replaced(value: Any, path: tuple[int, ...], array: np.ndarray) -> Any:
    if not path:
        return _in_library_of(value, array)
    entries = list(value)
    entries[path[0]] = _replaced(entries[path[0]], path[1:], array)
    return getattr(type(value), "_make", type(value))(entries)


def _in_library_of(like: Any, array: np.ndarray) -> Any:
    """The array as a tensor of the same library, dtype and device as `like`."""
    if not is_array_like(like):  # a list has no dtype, and may have to take another argument's
        return array.tolist()
    is_tensor = isinstance(like, Tensor) or library_of(like)
    return adapter_of(like).from_host(array) if is_tensor else array
