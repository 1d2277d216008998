"""One call of a user's function, which can be repeated with other values in its arrays."""

import copy
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.calls import undo
from opatlas.calls.libraries import LIBRARIES, tensor_like
from opatlas.calls.marked import Marked, unmarked
from opatlas.calls.reach import hides_arrays
from opatlas.calls.subject import Request, Subject, parameter_names
from opatlas.calls.tree import Path, at, flatten, replaced, spell_path
from opatlas.core.registry import entry_of
from opatlas.declare.habits import as_declared
from opatlas.routing import following
from opatlas.routing.ports import Port, count
from opatlas.values import dtypes
from opatlas.values.arrays import first_leaf, read_array, shape_of
from opatlas.values.libraries import holds_numbers, is_array_like, owner_of, to_host
from opatlas.values.messages import brief, require_function

MAX_ELEMENTS = 2**25


class Call:
    """`f(*args, **kwargs)`, with the arrays whose elements are being followed as its `inputs`.

    `caller` is the function that the user called, whose name starts each error.
    """

    def __init__(
        self, caller: str, f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        require_function(f, f"{caller}: f")
        inner = unmarked(f)
        self.operator = entry_of(inner)
        if self.operator:  # the roles go by the declared parameters
            meant, args, kwargs = as_declared(inner, args, kwargs)
            f, self.operator = f if meant is inner else meant, entry_of(meant)
        self.caller, self.f, self.keywords = caller, f, list(kwargs)
        self.args, self._parameters = [*args, *kwargs.values()], parameter_names(f)
        unnamed = [f"x{i}" for i in range(len(self._parameters), len(args))]
        self.names = [*[*self._parameters, *unnamed][: len(args)], *kwargs]
        self.indices: list[Port] = []  # the arrays that steer a declared operator
        self.hidden: list[str] = []
        self._leaves: dict[Path, Any] = {}
        if self.operator is None:
            for slot, (name, arg) in enumerate(zip(self.names, self.args)):
                found = flatten(arg, f"{caller}: {name}")
                self._leaves |= {(slot, *path): leaf for path, leaf in found.items()}
            self.choices = following.choices(self.args, self._leaves)
            self.hidden = [
                self.names[p[0]] for p, leaf in self._leaves.items() if hides_arrays(leaf)
            ]
            return
        declared = [self.operator.aliases.get(name, name) for name in self.names]
        kinds = list(map(self.operator.kinds.get, declared))
        self.args = [kind.drawn(arg) if kind else arg for kind, arg in zip(kinds, self.args)]
        self.choices = [following.declared(kinds, self.args)]
        for slot, (kind, arg) in enumerate(zip(kinds, self.args)):
            if kind and kind.role == "steers" and arg is not None:
                self._add_port(self.indices, self.names[slot], arg, slot)

    def follow(self, paths: list[Path]) -> None:
        """Take one of `choices` as the inputs."""
        self.inputs: list[Port] = []
        self.updated: list[int] = []  # which of the inputs f has been seen to write to
        self._followed = {path: at(self.args, path) for path in paths}
        for (slot, *path), array in self._followed.items():
            name = self.names[slot]
            position = self._parameters.index(name) if name in self._parameters else slot
            self._add_port(self.inputs, spell_path(name, (*path,)), array, position, (*path,))
        self._runs = itertools.count()
        leaves = self._leaves | self._followed
        self._subject = Subject(self.f, tuple(self.args), leaves, keywords=self.keywords)

    def unfollowed(self, most: int) -> list[Port]:
        """The small indices and masks that f is given as they are. They may steer."""
        ports: list[Port] = []
        for (slot, *path), leaf in flatten(self.args, self.caller).items():
            if not owner_of(leaf) or (slot, *path) in self._followed:
                continue
            if holds_numbers(leaf) and math.prod(leaf.shape) <= most:
                self._add_port(ports, spell_path(self.names[slot], (*path,)), leaf, slot, (*path,))
        return ports

    def with_array(self, port: Port, values: np.ndarray) -> "Call":
        """The same call, with other values in an array that is not followed."""
        other, path = copy.copy(self), (port.position, *port.path)
        like = at(self.args, path)
        # A list has no dtype, and may have to take another argument's.
        changed = {path: tensor_like(like, values) if is_array_like(like) else values.tolist()}
        other.args, other._leaves = replaced(self.args, changed), self._leaves | changed
        other.choices = [list(self._followed)]
        return other

    def with_lists_as_arrays(self) -> "Call":
        """An operator would read a followed list as float32, whatever it holds."""
        if not self.operator:
            return self
        arrays = {path: port.values for path, port in zip(self._followed, self.inputs)}
        other = copy.copy(self)
        other.args = replaced(self.args, arrays)
        other.follow(list(arrays))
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

    def run(
        self, elements: np.ndarray | None = None, watch: bool = False, wide: bool = False
    ) -> list[Port]:
        """Call f on fresh arrays that hold `elements`, by number, or else the user's values.

        With `watch`, an argument that f writes to counts as a result from now on. With `wide`,
        f works in float64.
        """
        arrays = [port.values for port in self.inputs]
        if elements is not None:
            arrays = [self._filled(port, elements, wide) for port in self.inputs]
        values = dict(zip(self._followed, arrays))
        # With the same random numbers in each call, a shuffle would be drawn as if it were fixed.
        least = dtypes.FLOAT64 if wide else None
        request = Request(values, (), least, _in_rows, skipped_draws=next(self._runs))
        result, written, _ = self._subject.run(request)
        outputs: list[Port] = []
        for path, leaf in flatten(result, f"{self.caller}: out").items():
            if leaf is not None:
                self._add_port(outputs, spell_path("out", path), leaf, 0, path)
        after = list((values | written).values())
        if watch and not self.operator:
            self.updated = _written_to(arrays, after, outputs)
        is_all = not outputs
        for place, k in enumerate(self.updated):
            name = self.inputs[k].name
            path = (name,)
            if is_all:  # the updates stand for the result
                path = (place,) if len(self.updated) > 1 else ()
            self._add_port(outputs, f"new {name}", after[k], 0, path, not is_all)
        return outputs

    def jacobian(self, elements: np.ndarray, wide: bool) -> np.ndarray | None:
        """For each output, the row that the library's own backward pass gives, if it has one."""
        if not self._subject.library.has_gradients:
            return None
        arrays = [self._filled(port, elements, wide) for port in self.inputs]
        least = dtypes.FLOAT64 if wide else None
        request = Request(dict(zip(self._followed, arrays)), [*self._followed], least, _in_rows)
        rows = []
        for port in self.run(elements, wide=wide):
            for one_hot in np.eye(port.values.size, dtype=port.values.dtype):
                g = {port.path: one_hot.reshape(port.values.shape).copy()}
                gradients = undo.undoing(self._subject.backward, request, g).found
                rows.append(np.concatenate([to_host(part).ravel() for part in gradients]))
        return np.array(rows, float)

    def _filled(self, port: Port, elements: np.ndarray, wide: bool) -> np.ndarray:
        dtype = dtypes.FLOAT64 if wide else self.dtype_for(port)
        return dtypes.cast(elements[port.numbers].reshape(port.values.shape), dtype)

    def spelled(self) -> str:
        """The call as it might be typed, with names in place of the followed arrays."""
        named = {slot for slot, *_ in self._followed} | {port.position for port in self.indices}
        words = [self.names[k] if k in named else _spell(arg) for k, arg in enumerate(self.args)]
        for slot, arg in enumerate(self.args):
            if owner_of(arg) and words[slot] == "…":  # a mask that is too large to spell out
                words[slot] = self.names[slot]
        for slot, keyword in enumerate(self.keywords, len(words) - len(self.keywords)):
            words[slot] = keyword if words[slot] == keyword else f"{keyword}={words[slot]}"
        name = getattr(self.f, "__name__", "f").replace("<lambda>", "f")
        return f"{name}({', '.join(words)})"

    def _add_port(self, ports: list[Port], name: str, value: Any, *place: Any) -> None:
        label, (sizes, first) = f"{self.caller}: {name}", first_leaf(value)
        if count(ports) + _extent((*sizes, *shape_of(first))) > MAX_ELEMENTS:
            raise ValueError(f"{label} is past the limit of {MAX_ELEMENTS:,} elements in all")
        ports.append(Port(name, read_array(value, label), count(ports), *place))


def _in_rows(path: Path, array: np.ndarray) -> np.ndarray:
    return array.copy()


def _written_to(
    before: list[np.ndarray], after: list[np.ndarray], outputs: list[Port]
) -> list[int]:
    """An argument that is written to and then returned is among the results already."""
    return [
        k
        for k, array in enumerate(after)
        if array is not before[k]
        if not any(np.array_equal(array, port.values) for port in outputs)
    ]


def _extent(shape: tuple[int, ...]) -> int:
    """The number of elements, except that an empty array still has its other axes to go through."""
    return math.prod(filter(None, shape))


def _spell(arg: Any) -> str:
    if owner_of(arg) or isinstance(arg, np.generic):
        is_shown = _extent(arg.shape) <= 8 and getattr(arg, "program", None) is None
        arg = arg.tolist() if is_shown else ...
    if isinstance(arg, list | tuple):
        inside = ", ".join(map(_spell, arg[:20]))
        comma = "," if len(arg) == 1 else ""
        text = f"[{inside}]" if isinstance(arg, list) else f"({inside}{comma})"
    elif isinstance(arg, str | int | float | complex | slice | None):
        text = brief(arg) if isinstance(arg, int) else repr(arg)
    else:  # other reprs may hold an address, and a picture must be the same on every run
        text = str(arg) if isinstance(arg, np.dtype) else getattr(arg, "__name__", "…")
    return text if len(text) <= 40 else f"{text[:39]}…"
