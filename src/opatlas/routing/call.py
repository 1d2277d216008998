"""One call of a user's function, which can be repeated with other values in its arrays."""

import copy
import inspect
import math
from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from opatlas.core.registry import entry_of
from opatlas.declare.habits import as_declared
from opatlas.frameworks.libraries import LIBRARIES, adapter_of, owner_of
from opatlas.frameworks.marked import Marked
from opatlas.routing import following
from opatlas.routing.ports import Port, count
from opatlas.values import dtypes
from opatlas.values.arrays import first_leaf, read_array, shape_of
from opatlas.values.libraries import is_array_like, to_host
from opatlas.values.messages import brief, describe
from opatlas.values.nesting import Path, replaced, require_walkable, spell_path, walk

MAX_ELEMENTS = 2**25


class Call:
    """`f(*args, **kwargs)`, with the arrays whose elements are being followed as its `inputs`.

    `caller` is the function that the user called, whose name starts each error.
    """

    def __init__(
        self, caller: str, f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        if not callable(f):
            raise TypeError(f"{caller}: f must be a function, got {describe(f)}")
        self.operator = entry_of(inner := f.function if isinstance(f, Marked) else f)
        if self.operator and self.operator.kinds:  # the roles go by the declared parameters
            meant, args, kwargs = as_declared(inner, args, kwargs)
            f, self.operator = f if meant is inner else meant, entry_of(meant)
        self.caller, self.f, self.keywords = caller, f, list(kwargs)
        self.args, self._parameters = [*args, *kwargs.values()], parameter_names(f)
        unnamed = [f"x{i}" for i in range(len(self._parameters), len(args))]
        self.names = [*[*self._parameters, *unnamed][: len(args)], *kwargs]
        self.indices: list[Port] = []  # the arrays that steer a declared operator
        self.hidden: list[str] = []
        named = dict(zip(self.names, self.args))
        if self.operator is None:
            for name, arg in named.items():
                require_walkable(arg, f"{caller}: {name}")
            self.choices, self.hidden = following.choices(self.args), following.hidden_arrays(named)
            return
        kinds = list(map(following.kinds_in(self.operator, named).get, self.names))
        self.args = [kind.drawn(arg) if kind else arg for kind, arg in zip(kinds, self.args)]
        self.choices = [following.declared(kinds, self.args)]
        for slot, (kind, arg) in enumerate(zip(kinds, self.args)):
            if kind and kind.role == "steers" and arg is not None:
                self._add_port(self.indices, self.names[slot], arg, slot)

    def follow(self, paths: list[Path]) -> None:
        """Take one of `choices` as the inputs."""
        self.inputs: list[Port] = []
        self.updated: list[int] = []  # which of the inputs f has been seen to write to
        self._followed = {path: reduce(getitem, path, self.args) for path in paths}
        for (slot, *path), array in self._followed.items():
            name = self.names[slot]
            position = self._parameters.index(name) if name in self._parameters else slot
            self._add_port(self.inputs, spell_path(name, (*path,)), array, position, (*path,))

    def unfollowed_integers(self, most: int) -> list[Port]:
        """The small arrays of integers or booleans that f is given as they are. They may steer."""
        ports: list[Port] = []
        for (slot, *path), leaf in walk(self.args):
            is_passed = owner_of(leaf) and (slot, *path) not in self._followed
            if is_passed and following.is_whole(leaf) and math.prod(leaf.shape) <= most:
                self._add_port(ports, spell_path(self.names[slot], (*path,)), leaf, slot, (*path,))
        return ports

    def with_array(self, port: Port, values: np.ndarray) -> "Call":
        """The same call, with other values in an array that is not followed."""
        other, path = copy.copy(self), (port.position, *port.path)
        other.args = replaced(self.args, {path: _like(reduce(getitem, path, self.args), values)})
        other.choices = [list(self._followed)]
        return other

    @property
    def library(self) -> str:
        """The title of the library whose arrays f is given."""
        if isinstance(self.f, Marked):
            return self.f.adapter.title
        owners = dict.fromkeys(filter(None, map(owner_of, self._followed.values())))
        if self.operator or not owners:
            return "opatlas" if self.operator else "Python values"
        return " and ".join(LIBRARIES[owner].title for owner in owners)

    def dtype_for(self, port: Port) -> np.dtype:
        """A declared operator takes any dtype, and labels go further in floats."""
        dtype = port.values.dtype
        return dtypes.FLOAT64 if self.operator and dtype not in dtypes.INEXACT else dtype

    def run(self, elements: np.ndarray | None = None, watch: bool = False) -> list[Port]:
        """Call f on fresh arrays that hold `elements`, by number, or else the user's values.

        With `watch`, an argument that f writes to counts as a result from now on.
        """
        arrays = [
            port.values
            if elements is None
            else dtypes.cast(
                elements[port.numbers].reshape(port.values.shape), self.dtype_for(port)
            )
            for port in self.inputs
        ]
        given = [_like(like, array.copy()) for like, array in zip(self._followed.values(), arrays)]
        result = self.apply(self.f, replaced(self.args, dict(zip(self._followed, given))))
        require_walkable(result, f"{self.caller}: out")
        outputs: list[Port] = []
        for path, leaf in walk(result):
            if leaf is not None:
                self._add_port(outputs, spell_path("out", path), leaf, 0, path)
        if watch and not self.operator:
            self.updated = _written_to(arrays, given, outputs)
        is_all = not outputs
        for place, k in enumerate(self.updated):
            name = self.inputs[k].name
            path = (place,)[: len(self.updated) > 1] if is_all else (name,)
            self._add_port(outputs, f"new {name}", given[k], 0, path, not is_all)
        return outputs

    def apply(self, function: Callable[..., Any], args: list[Any]) -> Any:
        """Call a function with these arguments, naming those that the user named."""
        by_position = len(args) - len(self.keywords)
        return function(*args[:by_position], **dict(zip(self.keywords, args[by_position:])))

    def spelled(self) -> str:
        """The call as it might be typed, with names in place of the followed arrays."""
        named = {slot for slot, *_ in self._followed} | {port.position for port in self.indices}
        words = [self.names[k] if k in named else _spell(arg) for k, arg in enumerate(self.args)]
        for slot, keyword in enumerate(self.keywords, len(words) - len(self.keywords)):
            words[slot] = keyword if words[slot] == keyword else f"{keyword}={words[slot]}"
        name = getattr(self.f, "__name__", "f").replace("<lambda>", "f")
        return f"{name}({', '.join(words)})"

    def _add_port(self, ports: list[Port], name: str, value: Any, *place: Any) -> None:
        label, (sizes, first) = f"{self.caller}: {name}", first_leaf(value)
        if count(ports) + _extent((*sizes, *shape_of(first))) > MAX_ELEMENTS:
            raise ValueError(f"{label} is past the limit of {MAX_ELEMENTS:,} elements in all")
        ports.append(Port(name, read_array(value, label), count(ports), *place))


def _written_to(before: list[np.ndarray], given: list[Any], outputs: list[Port]) -> list[int]:
    """An argument that is written to and then returned is among the results already."""
    return [
        k
        for k, after in enumerate(map(to_host, given))
        if not any(
            np.array_equal(after, same) for same in [before[k], *(p.values for p in outputs)]
        )
    ]


def _like(like: Any, array: np.ndarray) -> Any:
    """The array as a tensor of the same library and device as `like`."""
    if not is_array_like(like):  # a list has no dtype, and may have to take another argument's
        return array.tolist()
    adapter = adapter_of(like)
    with adapter.holding([array.dtype]):
        return adapter.from_host(array)


def _extent(shape: tuple[int, ...]) -> int:
    """The number of elements, except that an empty array still has its other axes to go through."""
    return math.prod(filter(None, shape))


def parameter_names(f: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(f).parameters.values()
    except (TypeError, ValueError):  # many compiled functions have no signature
        return ["x"]
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _spell(arg: Any) -> str:
    if owner_of(arg) or isinstance(arg, np.generic):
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
