"""Reads an expression as a function of its arrays, so that it can be drawn."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import opatlas as oa
from opatlas.calls.tree import walk
from opatlas.core.registry import entry_of
from opatlas.markup import tag

Names = dict[str, Any]
Call = tuple[Callable[..., Any], list[Any], Names]


def given_names() -> Names:
    return {"np": np, "oa": oa, "x": np.arange(1.0, 7.0).reshape(2, 3)}


@dataclass
class Remark:
    element: str
    words: str

    def _repr_html_(self) -> str:
        return tag(self.element, self.words)


def views(value: Any, expression: ast.expr, names: Names) -> Iterator[Any]:
    """The two pictures, or why there are none, and then the value."""
    if _holds_arrays(value):
        try:
            f, args, kwargs = _as_call(expression, names)
            forward, backward = oa.show(f, *args, **kwargs), oa.show_grad(f, *args, **kwargs)
        except Exception as error:
            reason = str(error).removeprefix("show: ")
            yield Remark("p", f"There is no picture of this: {reason}")
        else:
            yield from [Remark("h2", "Forward"), forward, Remark("h2", "Backward"), backward]
        yield Remark("h2", "Value")
    yield value


def _holds_arrays(value: Any) -> bool:
    kinds = np.ndarray | np.number | oa.Tensor | oa.SelectedRows
    return any(isinstance(leaf, kinds) for _, leaf in walk(value))


def _evaluate(node: ast.expr, names: Names) -> Any:
    return eval(ast.unparse(node), names)


def _as_call(expression: ast.expr, names: Names) -> Call:
    """Follow the arrays that it names, or else those that it makes, or else its arguments."""
    arrays = _named_arrays(expression, names)
    if not arrays:
        lifter = _Lifter(names)
        expression, arrays = lifter.generic_visit(expression), lifter.arrays
    names = names | arrays
    if isinstance(expression, ast.Call) and (not arrays or _is_one_operator(expression, names)):
        capture = ast.Call(ast.Name("_capture"), expression.args, expression.keywords)
        args, kwargs = _evaluate(capture, names | {"_capture": lambda *a, **k: (a, k)})
        return _evaluate(expression.func, names), args, kwargs
    f = eval(f"lambda {', '.join(arrays)}: {ast.unparse(expression)}", names)
    return f, list(arrays.values()), {}


def _named_arrays(node: ast.AST, names: Names) -> Names:
    found = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
    found.sort(key=lambda name: (name.lineno, name.col_offset))
    own = {name.id for name in found if isinstance(name.ctx, ast.Store)}
    own |= {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
    used = [name.id for name in found if name.id not in own]
    return {name: names[name] for name in used if _holds_arrays(names.get(name))}


def _is_one_operator(call: ast.Call, names: Names) -> bool:
    """An operator that is handed its arrays as they are has a richer picture of its own."""
    for part in [call.func, *call.args, *(keyword.value for keyword in call.keywords)]:
        for item in part.elts if isinstance(part, ast.List | ast.Tuple) else [part]:
            if not isinstance(item, ast.Name) and _named_arrays(item, names):
                return False
    return entry_of(_evaluate(call.func, names)) is not None


class _Lifter(ast.NodeTransformer):
    """Names the innermost calls that make arrays: `np.flip(np.eye(2))` becomes `np.flip(x1)`."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self.arrays: Names = {}

    def visit_Call(self, call: ast.Call) -> ast.AST:
        before = len(self.arrays)
        self.generic_visit(call)
        if len(self.arrays) > before or not _holds_arrays(value := _evaluate(call, self._names)):
            return call
        name = f"x{before + 1}"
        self.arrays[name] = value
        return ast.copy_location(ast.Name(name, ast.Load()), call)
