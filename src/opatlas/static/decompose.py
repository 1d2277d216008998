"""Rewriting a program in simpler operators, and what else only a program needs to know of tile."""

from typing import Any

from opatlas.core.int_array import IntArray
from opatlas.core.registry import OPERATORS
from opatlas.core.tensor import Step, Tensor
from opatlas.eager.modes import Taping
from opatlas.ops.reshape import expand, reshape
from opatlas.ops.tile import aligned
from opatlas.static.program import Program, read_program
from opatlas.static.variable import Variable, substitute


@Taping(True)  # or under no_grad the new program would have no gradients
def decompose(program: Program) -> Program:
    """A new program in which each ``tile`` is a ``reshape``, an ``expand`` and a ``reshape``.

    Every variable keeps its name, so fetch ``y.name`` from it, or use ``new_program[y.name]``.

    >>> with oa.static.program_guard(program := oa.static.Program()):
    ...     y = oa.tile(oa.static.data("x", [3]), [2])
    >>> print(oa.static.decompose(program))
    x         = data()                     # float32 (3,)
    reshape_0 = reshape(x, [1, 3])         # float32 (1, 3)
    expand_0  = expand(reshape_0, [2, 3])  # float32 (2, 3)
    tile_0    = reshape(expand_0, [6])     # float32 (6,)
    """
    rewritten = Program()
    rewritten.reserved = set(read_program(program, "decompose: program").variables)
    twins: dict[Tensor, Any] = {}
    results: dict[Step, Any] = {}
    for variable in program:
        if (step := variable.step) is None:
            twins[variable] = rewritten.placeholder(variable.name, variable.spec)
            continue
        if step not in results:
            tracked = set(step.tracked)
            for position, arg in enumerate(step.args):  # as it was when the step was taken
                if isinstance(arg, Variable):
                    twins[arg]._stop_gradient = position not in tracked
            operator: Any = getattr(step.operator, "decompose", None) or step.operator
            results[step] = operator(*substitute(step, lambda tensor: twins.get(tensor, tensor)))
        twins[variable] = results[step] if variable.slot is None else results[step][variable.slot]
    for variable in program:
        twins[variable].name = variable.name
        twins[variable]._stop_gradient = variable.stop_gradient
    rewritten.variables = {variable.name: variable for variable in rewritten}
    return rewritten


def by_broadcasting(x: Tensor, repeat_times: IntArray) -> Tensor:
    """Put a new axis before each repeated one, broadcast along it, and merge the two."""
    opened, spread, merged = [], [], []
    counts = _entries(repeat_times)
    for size, count in aligned(x.sizes, counts):
        once = isinstance(count, int) and count == 1
        opened += [size] if once else [1, size]
        spread += [size] if once else [count, size]
        merged += [size if once else count * size]
    return reshape(expand(reshape(x, opened), spread), merged)


def _entries(numbers: IntArray) -> list[Any]:
    """Each number as an int, or as the 0-d tensor that it comes from."""
    entries: Any = numbers if numbers.source is None else numbers.source
    if isinstance(entries, Tensor):
        return [reshape(entries, [-1])[k] for k in range(len(numbers))]
    return [reshape(n, [-1])[0] if isinstance(n, Tensor) and n.shape else n for n in entries]


def as_in_paddle(x: Tensor, repeat_times: IntArray) -> None:
    """A program that Paddle could not run is no use to a porter."""
    if x.program is None:
        return
    if x.dtype.name in ("uint8", "int8", "int16"):
        raise TypeError(f"tile: x must not be uint8, int8 or int16 in a static program, got {x}")
    if x.dtype == bool and not x.stop_gradient:
        raise ValueError(f"tile: x must have stop_gradient=True if it is bool, got {x}")


OPERATORS["tile"].decompose = by_broadcasting
OPERATORS["tile"].static_rule = as_in_paddle
