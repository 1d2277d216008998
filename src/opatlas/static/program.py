"""Building a program: placeholders, the steps recorded on them, and their gradients."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from opatlas.core.int_array import read_shape, require_known
from opatlas.core.tensor import Step, Tensor
from opatlas.declare.decorators import raised_within
from opatlas.eager.gradients import differentiate
from opatlas.static.inference import infer
from opatlas.static.listing import listing
from opatlas.static.variable import Variable, tensors_of
from opatlas.values.dtypes import FLOAT32, read_dtype
from opatlas.values.messages import brief, describe
from opatlas.values.shapes import UNKNOWN, Spec, require_within_limits, with_plain_unknowns

_naming = threading.RLock()  # threads that share a program must not give one name twice


class Program:
    """A list of steps, with a shape and a dtype inferred for each result.

    It prints as a listing, and a notebook draws it as a graph. ``program[name]`` is a variable.

    >>> with oa.static.program_guard(program := oa.static.Program()):
    ...     y = oa.tile(oa.static.data("x", [-1, 4]), [2, 2])
    >>> print(program)
    x      = data()           # float32 (-1, 4)
    tile_0 = tile(x, [2, 2])  # float32 (-1, 8)
    """

    def __init__(self) -> None:
        self.variables: dict[str, Variable] = {}  # in the order in which they were made
        self.reserved: set[str] = set()  # names that no step may take
        self._counts: Counter[str] = Counter()

    def __getitem__(self, name: str) -> Variable:
        return self.find(name, "Program: a name")

    def find(self, name: Any, label: str) -> Variable:
        if not isinstance(name, str) or name not in self.variables:
            error = ValueError if isinstance(name, str) else TypeError
            raise error(f"{label} must be that of a variable, got {describe(name)}")
        return self.variables[name]

    def __iter__(self) -> Iterator[Variable]:
        return iter(list(self.variables.values()))

    def __repr__(self) -> str:
        return listing(list(self))

    def _repr_html_(self) -> str:
        from opatlas.pictures.graph import draw_program  # only a notebook pays for drawing

        return draw_program(self)._repr_html_()

    def require_own(self, variable: Tensor, name: str) -> None:
        if isinstance(variable, Variable) and self.variables.get(variable.name) is not variable:
            why = "belongs to another" if variable.program is not self else "its failed guard undid"
            raise ValueError(f"{name} must be of this program, got {variable}, which {why}")

    def placeholder(self, name: str, spec: Spec) -> Variable:
        with _naming:
            if name in self.variables:
                raise ValueError(f"data: name must be new to the program, got {brief(name)} again")
            self.variables[name] = Variable(self, name, spec)
            return self.variables[name]

    def record(self, step: Step) -> Variable | list[Variable]:
        """Add a step, inferring what it will give without running it."""
        operator, inputs = step.operator, tensors_of(step)
        for tensor in inputs:
            self.require_own(tensor, f"{operator.name}: every variable")
        if static_rule := getattr(operator, "static_rule", None):
            static_rule(*step.args)
        with blaming(step):
            specs = infer(step)
        for tensor in inputs:
            if isinstance(tensor, Variable):
                tensor.used = True
        if isinstance(specs, list):
            return [self._add(step, spec, slot) for slot, spec in enumerate(specs)]
        return self._add(step, specs, None)

    def _add(self, step: Step, spec: Spec, slot: int | None) -> Variable:
        stem, counts = step.operator.name, self._counts
        with _naming:
            while (name := f"{stem}_{counts[stem]}") in self.variables or name in self.reserved:
                counts[stem] += 1
            self.variables[name] = Variable(self, name, spec, step, slot)
            return self.variables[name]


@contextmanager
def blaming(step: Step, composite: str = "") -> Iterator[None]:
    """Add the names of a step's variables to an operator's error."""
    try:
        yield
    except (TypeError, ValueError, IndexError) as error:
        names = [t.name for t in tensors_of(step) if isinstance(t, Variable)]
        error.args = (f"{error} (in the step that reads {brief(names)[1:-1]})",)
        raised_within(composite, error)
        raise


_DEFAULT = Program()
_current: ContextVar[Program] = ContextVar("program", default=_DEFAULT)


def default_main_program() -> Program:
    """The program that :func:`data` adds to: the innermost guard's, or else a global one.

    >>> with oa.static.program_guard(program := oa.static.Program()):
    ...     oa.static.default_main_program() is program
    True
    """
    return _current.get()


def read_program(program: Any, name: str) -> Program:
    if not isinstance(program, Program):
        raise TypeError(f"{name} must be a Program, got {describe(program)}")
    return program


@contextmanager
def program_guard(main_program: Program) -> Iterator[Program]:
    """Build in ``main_program`` inside a ``with`` block, in this thread only.

    If the block raises, what it added to the program is taken out again.

    >>> with oa.static.program_guard(oa.static.Program()) as program:
    ...     oa.static.data("x", [2]) is program["x"]
    True
    """
    program = read_program(main_program, "program_guard: main_program")
    kept, token = len(program.variables), _current.set(program)
    try:
        yield program
    except BaseException:
        with _naming:
            for name in list(program.variables)[kept:]:
                del program.variables[name]
            program._counts.clear()
            read = {tensor for variable in program for tensor in tensors_of(variable.step)}
            for variable in program:
                variable.used = variable in read
        raise
    finally:
        _current.reset(token)


def data(name: str, shape: Any, dtype: Any = None) -> Variable:
    """A placeholder, to be fed at each run. A size of -1 or None may differ from run to run.

    >>> with oa.static.program_guard(oa.static.Program()):
    ...     oa.static.data("x", [-1, 4], "float32")
    Variable('x', shape=(-1, 4), dtype=float32)
    """
    if not isinstance(name, str) or not name:
        error = ValueError if isinstance(name, str) else TypeError
        raise error(f"data: name must be a string that is not empty, got {describe(name)}")
    label = f"data: the shape of {brief(name)}"
    if isinstance(shape, list | tuple):
        shape = with_plain_unknowns([-1 if size is None else size for size in shape])
    sizes = require_known(read_shape(shape, label), label)
    if any(size < -1 for size in sizes):
        raise ValueError(f"{label} must hold no negative number but -1, got {list(sizes)}")
    spec = Spec(
        tuple(UNKNOWN if size == -1 else size for size in sizes),
        read_dtype(dtype, f"data: the dtype of {brief(name)}", FLOAT32),
    )
    require_within_limits(*spec, f"data: the result {brief(name)}")
    return default_main_program().placeholder(name, spec)


def gradients(targets: Any, inputs: Any, target_gradients: Any = None) -> list[Tensor]:
    """Add the backward pass to the program: :func:`opatlas.grad` for variables.

    Each input needs ``stop_gradient = False``. The results can be differentiated in their turn.

    >>> with oa.static.program_guard(oa.static.Program()):
    ...     x = oa.static.data("x", [-1])
    ...     x.stop_gradient = False
    ...     [dx] = oa.static.gradients(oa.tile(x, [3]), x)
    ...     oa.static.Executor().run(feed={"x": [5.0, 6.0]}, fetch_list=[dx])
    [array([3., 3.], dtype=float32)]
    """
    variables = [
        entry
        for group in (targets, inputs, target_gradients)
        for entry in (group if isinstance(group, list | tuple) else [group])
        if isinstance(entry, Variable)
    ]
    for variable in variables:
        variables[0].program.require_own(variable, "gradients: every variable")
    names = ("gradients: targets", "gradients: inputs", "gradients: target_gradients")
    return differentiate(targets, inputs, target_gradients, True, "gradients", names)
