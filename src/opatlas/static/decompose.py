"""Rewriting a program in simpler operators."""

from typing import Any

from opatlas.core.tensor import Tensor
from opatlas.eager.modes import Taping
from opatlas.static.program import Program, read_program
from opatlas.static.variable import substitute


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
    results: dict[int, Any] = {}
    for variable in program:
        twin: Any
        if (step := variable.step) is None:
            twin = rewritten.placeholder(variable.name, variable.spec)
        else:
            if id(step) not in results:
                args = substitute(step, lambda tensor: twins.get(tensor, tensor))
                operator: Any = getattr(step.operator, "decompose", None) or step.operator
                results[id(step)] = operator(*args)
            twin = results[id(step)] if variable.slot is None else results[id(step)][variable.slot]
        twin.stop_gradient = variable.stop_gradient
        twins[variable] = twin
    for variable in program:
        twins[variable].name = variable.name
    rewritten.variables = {variable.name: variable for variable in rewritten}
    return rewritten
