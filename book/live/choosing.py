"""Which arrays a picture of the playground's code follows."""

import ast
import copy

import numpy as np

import opatlas as oa
from opatlas.core.registry import entry_of

from .libraries import Names
from .script import Input, Script, arrays_in

MAX_PARAMETERS = 2  # a layer's weight and bias


def size_of(array: Input) -> int:
    return sum(int(leaf.size) for leaf in arrays_in(array.value))


def followed(script: Script, arrays: list[Input], last: int) -> tuple[list[Input], list[Input]]:
    """The arrays to follow, and those to hold still, such as a mask or the angles of a rotation."""
    arrays = [array for array in arrays if not isinstance(array.value, np.number)]
    floats = [array for array in arrays if arrays_in(array.value)[0].dtype.kind == "f"]
    parameters = [array for array in floats if array.part]
    held = parameters if MAX_PARAMETERS < len(parameters) < len(floats) else []
    floats = [array for array in floats if array not in held]

    def is_linear(chosen: list[Input]) -> bool:
        others = [array for array in arrays if array not in chosen]
        try:
            oa.route(script.function(chosen, last, others), *(array.value for array in chosen))
        except Exception:
            return False
        return True

    if len(floats) > 1 and not is_linear(floats):
        linear = [array for array in floats if is_linear([array])]
        main = max(floats, key=lambda array: (size_of(array), array in linear))
        data = [main, *linear, *(a for a in floats if a.part or script.is_random(a))]
        held = held + [array for array in floats if array not in data]
    return [array for array in arrays if array not in held], held


def lifted(script: Script, last: int) -> tuple[Script, int]:
    """A last line that names no array is cut up: `x1 = np.eye(2)`, and then `np.flip(x1)`."""
    line = copy.deepcopy(script.lines[last])
    if script.arrays_read(last) or getattr(line, "value", None) is None:
        return script, last
    lifter = _Lifter(script.names_before(last))
    if isinstance(line.value, ast.Call) and _has_lanes(line.value, lifter.names):
        return script, last
    line.value = lifter.generic_visit(line.value)
    lines = [*script.lines[:last], *lifter.lines, line]
    longer = Script([*map(ast.fix_missing_locations, lines)], script.library)
    longer.names_before(len(lines), is_noted=True)
    return longer, len(lines) - 1


def _has_lanes(call: ast.Call, names: Names) -> bool:
    entry = entry_of(eval(ast.unparse(call.func), names))
    return bool(entry and entry.lanes)


class _Lifter(ast.NodeTransformer):
    """Gives a line of its own to each innermost call that makes an array."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.lines: list[ast.stmt] = []

    def visit_Call(self, call: ast.Call) -> ast.AST:
        before = len(self.lines)
        self.generic_visit(call)
        if len(self.lines) > before or not arrays_in(eval(ast.unparse(call), self.names)):
            return call
        name = f"x{before + 1}"
        self.lines.append(ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], call), call))
        return ast.copy_location(ast.Name(name, ast.Load()), call)
