"""Running a program: only the steps that the fetched variables need, each result freed early."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from opatlas.core.backward import in_order
from opatlas.core.tensor import Tensor
from opatlas.static.program import Program, blaming, default_main_program, read_program
from opatlas.static.variable import Variable, substitute, tensors_of
from opatlas.values.arrays import read_array
from opatlas.values.messages import brief, describe
from opatlas.values.shapes import clash


class Executor:
    """Runs programs. It keeps nothing from one run to the next."""

    def run(
        self, program: Program | None = None, feed: Any = None, fetch_list: Any = None
    ) -> list[np.ndarray]:
        """Compute each variable of ``fetch_list``, given as itself or by name.

        ``feed`` maps placeholders' names to their values. Only those that the fetched variables
        depend on are needed. An array must have the declared dtype; nested lists are converted.

        >>> with oa.static.program_guard(program := oa.static.Program()):
        ...     y = oa.tile(oa.static.data("x", [-1], "int64"), [2])
        >>> oa.static.Executor().run(program, feed={"x": [1, 2]}, fetch_list=[y])
        [array([1, 2, 1, 2])]
        """
        program = default_main_program() if program is None else program
        program = read_program(program, "run: program")
        fetches = _read_fetches(program, fetch_list)
        values = _read_feed(program, feed)
        needed = [v for v in in_order(fetches, _variables_read) if isinstance(v, Variable)]
        if missing := [v.name for v in needed if v.step is None and v not in values]:
            raise ValueError(f"run: feed must have a value for {brief(sorted(missing))}, got none")

        results_of: dict[int, list[Variable]] = {}  # a step with several results runs once
        for variable in needed:
            if variable.step:
                results_of.setdefault(id(variable.step), []).append(variable)
        readers = Counter(fetches)
        for results in results_of.values():
            readers.update(_variables_read(results[0]))

        for results in results_of.values():
            _run_step(results, values)
            for read in _variables_read(results[0]):
                readers[read] -= 1
                if not readers[read]:
                    del values[read]
        return [_value(fetch, values).copy() for fetch in fetches]


def _run_step(results: list[Variable], values: dict[Tensor, np.ndarray]) -> None:
    step = results[0].step
    assert step
    with blaming(step, results[0].composite):
        out: Any = step.operator.compute(*substitute(step, lambda tensor: _value(tensor, values)))
    for result in results:
        values[result] = out if result.slot is None else out[result.slot]
        shape = values[result].shape
        if clash(shape, result.spec.shape):  # later steps rely on it
            rule = f"must give the shape that its shape rule declared, {result.shape}"
            raise ValueError(f"{step.operator.name}: the result {rule}, got {shape}")


def _variables_read(tensor: Tensor) -> list[Tensor]:
    step = tensor.step if isinstance(tensor, Variable) else None
    return [read for read in tensors_of(step) if isinstance(read, Variable)]


def _value(tensor: Tensor, values: dict[Tensor, np.ndarray]) -> np.ndarray:
    return values[tensor] if isinstance(tensor, Variable) else tensor._array


def _read_fetches(program: Program, fetch_list: Any) -> list[Tensor]:
    if not isinstance(fetch_list, list | tuple):
        fetch_list = [] if fetch_list is None else [fetch_list]
    label = "run: a name in fetch_list"
    fetches = [program.find(f, label) if isinstance(f, str) else f for f in fetch_list]
    for fetch in fetches:
        if not isinstance(fetch, Tensor):
            raise TypeError(f"run: fetch_list must hold variables or names, got {describe(fetch)}")
        program.require_own(fetch, "run: every variable in fetch_list")
    return fetches


def _read_feed(program: Program, feed: Any) -> dict[Tensor, np.ndarray]:
    if not isinstance(feed, Mapping | None):
        raise TypeError(f"run: feed must be a dict from names to values, got {describe(feed)}")
    values: dict[Tensor, np.ndarray] = {}
    for name, value in (feed or {}).items():
        variable = program.variables.get(name)
        if variable is None or variable.step is not None:
            known = brief([v.name for v in program if v.step is None])
            rule = f"must name placeholders, which are {known}"
            raise ValueError(f"run: feed {rule}, got {brief(name)}")
        values[variable] = _read_value(variable, value)
    return values


def _read_value(variable: Variable, value: Any) -> np.ndarray:
    label = f"run: the feed for {brief(variable.name)}"
    array = read_array(value, label)
    if not hasattr(value, "dtype"):  # Python numbers have a kind, but no width of their own
        kind = variable.dtype.kind
        convertible = {"b": "b", "i": "iu", "u": "iu"}.get(kind, f"biuf{kind}")
        if not array.size or array.dtype.kind in convertible:
            array = read_array(value, label, variable.dtype)
    if array.dtype != variable.dtype:
        raise TypeError(f"{label} must have dtype {variable.dtype}, got {array.dtype}")
    if clash(array.shape, variable.spec.shape):
        raise ValueError(f"{label} must have shape {variable.shape}, got {array.shape}")
    return array
