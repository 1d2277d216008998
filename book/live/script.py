"""The playground's lines, read as one function from its first arrays to its last value."""

import ast
import contextlib
import inspect
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import opatlas as oa

from .libraries import Names, given_names
from .like_torch.memory import Tensor
from .like_torch.nn import Module
from .reading import binds, reads, writes_into

ARRAYS = np.ndarray | np.number | Tensor | oa.Tensor | oa.SelectedRows


def arrays_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [array for item in items for array in arrays_in(item)]
    return [value] if isinstance(value, ARRAYS) else []


def for_opatlas(value: Any) -> Any:
    """The value, with plain lists for named tuples and opatlas's tensors for PyTorch's."""
    if isinstance(value, list | tuple):
        return [for_opatlas(item) for item in value]
    if isinstance(value, dict):
        return {key: for_opatlas(item) for key, item in value.items()}
    return value.value if isinstance(value, Tensor) else value


@dataclass(frozen=True, eq=False)
class Input:
    """The array that a name held just before a line. With `part`, it is a module's parameter."""

    name: str
    line: int
    value: Any
    part: str = ""

    @property
    def title(self) -> str:
        return f"{self.name}_{self.part}".replace(".", "_") if self.part else self.name

    def put(self, new: Any, names: Names) -> None:
        if self.part:
            dict(names[self.name].named_parameters())[self.part].hold(new)
        else:
            names[self.name] = _in_the_library_of(names[self.name], new)


def _in_the_library_of(old: Any, new: Any) -> Any:
    if isinstance(old, list | tuple):
        parts = [_in_the_library_of(*pair) for pair in zip(old, new)]
        return tuple(parts) if isinstance(old, tuple) else parts
    if isinstance(old, dict):
        return {key: _in_the_library_of(old[key], new[key]) for key in old}
    return Tensor(new) if isinstance(old, Tensor) else new


def inputs_of(name: str, line: int, value: Any) -> list[Input]:
    """Copies, since a later line may write into the arrays."""
    if isinstance(value, Module):
        return [Input(name, line, held.value, part) for part, held in value.named_parameters()]
    if not arrays_in(value):
        return []
    return [Input(name, line, _copied(for_opatlas(value)))]


def _copied(value: Any) -> Any:
    if isinstance(value, list):
        return [_copied(item) for item in value]
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return value.copy() if isinstance(value, np.ndarray) else value


class Script:
    """The lines of one run, and the arrays that were at hand before each of them."""

    def __init__(self, lines: list[ast.stmt], library: str) -> None:
        self.lines, self.library = lines, library
        self.before: list[dict[str, list[Input]]] = []
        self._code = [compile(ast.Module([line], []), "<again>", "exec") for line in lines]

    def note(self, names: Names) -> None:
        """Call this before each line runs, and after the last."""
        line = len(self.before)
        found = {name: inputs_of(name, line, names[name]) for name in self._watched(line, names)}
        self.before.append({name: inputs for name, inputs in found.items() if inputs})

    def _watched(self, k: int, names: Names) -> list[str]:
        """What the line before may have changed, and what this one may read."""
        changed = binds(self.lines[k - 1]) + writes_into(self.lines[k - 1]) if k else ["x"]
        read = self._names_read(k) if k < len(self.lines) else []
        return [name for name in changed + read if name in names]

    def lines_behind(self, last: int) -> list[int]:
        """The lines on which this one depends, and then itself."""
        needed, found = set(reads(self.lines[last])), [last]
        for k in reversed(range(last)):
            line = self.lines[k]
            if needed.intersection(binds(line) + writes_into(line)):
                found.insert(0, k)
                if isinstance(line, ast.Assign | ast.AnnAssign):
                    needed.difference_update(binds(line))
                needed.update(reads(line))
        return found

    def _names_read(self, k: int) -> list[str]:
        """Those that a line names, itself or through the functions that it calls."""
        names, definitions = reads(self.lines[k]), {}
        for line in self.lines[:k]:
            if isinstance(line, ast.FunctionDef | ast.ClassDef):
                definitions[line.name] = reads(line)
        for name in names:
            names += [used for used in definitions.pop(name, []) if used not in names]
        return names

    def arrays_read(self, k: int) -> list[Input]:
        names = dict.fromkeys(self._names_read(k))
        return [array for name in names for array in self.before[k].get(name, [])]

    def is_a_step(self, k: int) -> bool:
        """Whether the line makes or changes an array, from other arrays."""
        line = self.lines[k]
        if isinstance(line, ast.FunctionDef | ast.ClassDef) or not self.arrays_read(k):
            return False
        changed = binds(line) + writes_into(line)
        return isinstance(line, ast.Expr) or any(name in self.before[k + 1] for name in changed)

    def first_arrays(self, last: int) -> list[Input]:
        """The arrays behind a line that were made from no other, as they were when made."""
        found: list[Input] = []
        for k in self.lines_behind(last):
            for array in self.arrays_read(k):
                made = max((j for j in range(k) if array.name in self._bound(j)), default=-1)
                if made < 0 or not self.is_a_step(made):
                    found += [
                        a for a in self.before[made + 1].get(array.name, []) if a not in found
                    ]
        return found

    def _bound(self, k: int) -> list[str]:
        """A list that starts empty has its first arrays only after a later line."""
        line = self.lines[k]
        fills_it = [name for name in writes_into(line) if name not in self.before[k]]
        return binds(line) + fills_it

    def is_random(self, array: Input) -> bool:
        made = ast.unparse(self.lines[array.line - 1]) if array.line else ""
        return "rand" in made or "normal" in made

    def result(self, k: int, names: Names) -> Any:
        """Run a line, and return what it shows, assigns or changes."""
        line = self.lines[k]
        if isinstance(line, ast.Expr):
            value = eval(compile(ast.Expression(line.value), "<again>", "eval"), names)
            if value is not None:
                return value
        else:
            exec(self._code[k], names)
        return self.left_by(k, names)

    def left_by(self, k: int, names: Names) -> Any:
        changed = dict.fromkeys(binds(self.lines[k]) + writes_into(self.lines[k]))
        values = [names[name] for name in changed if arrays_in(names.get(name))]
        return values[0] if len(values) == 1 else tuple(values) or None

    def names_before(
        self, stop: int, given: Iterable[tuple[Input, Any]] = (), is_noted: bool = False
    ) -> Names:
        """Run the lines again, in silence, with the given values for some inputs."""
        names, given = given_names(self.library) | {"display": lambda *values: None}, list(given)
        with contextlib.redirect_stdout(io.StringIO()):
            for k in range(stop + 1):
                for array, value in given:
                    if array.line == k:
                        array.put(value, names)
                if is_noted:
                    self.note(names)
                if k < stop:
                    exec(self._code[k], names)
        return names

    def function(
        self, inputs: list[Input], last: int, held: Sequence[Input] = ()
    ) -> Callable[..., Any]:
        """From values for the inputs to the result of the line `last`."""

        def code(*values: Any) -> Any:
            still = [(array, _copied(array.value)) for array in held]
            names = self.names_before(last, [*zip(inputs, values), *still])
            with contextlib.redirect_stdout(io.StringIO()):
                return for_opatlas(self.result(last, names))

        titles: list[str] = []
        for array in inputs:
            titles.append(f"{array.title}_{len(titles)}" if array.title in titles else array.title)
        by_place = inspect.Parameter.POSITIONAL_ONLY
        code.__signature__ = inspect.Signature([inspect.Parameter(t, by_place) for t in titles])
        return code
