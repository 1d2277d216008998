"""What a line of code reads and writes, told without running it."""

import ast
import contextlib
import textwrap


def parse(source: str, filename: str) -> list[ast.stmt]:
    """Code from inside a function may be indented, perhaps not its first line, and may return."""
    first, newline, rest = source.partition("\n")
    for text in (source, textwrap.dedent(source), first.lstrip() + newline + textwrap.dedent(rest)):
        with contextlib.suppress(IndentationError):
            statements = ast.parse(text, filename).body
            return [_without_return(statement) for statement in statements]
    return ast.parse(textwrap.dedent(source), filename).body


def _without_return(statement: ast.stmt) -> ast.stmt:
    if isinstance(statement, ast.Return) and statement.value:
        return ast.copy_location(ast.Expr(statement.value), statement)
    return statement


def names_in(node: ast.AST, context: type) -> list[str]:
    found = [n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)]
    found.sort(key=lambda name: (name.lineno, name.col_offset))
    return list(dict.fromkeys(name.id for name in found))


def reads(statement: ast.stmt) -> list[str]:
    """The names from outside that it uses, if it runs or if what it defines is called."""
    own = {part.arg for part in ast.walk(statement) if isinstance(part, ast.arg)}
    for part in ast.walk(statement):
        if isinstance(part, ast.FunctionDef | ast.comprehension):
            own.update(names_in(part, ast.Store))
    updated = [statement.target] if isinstance(statement, ast.AugAssign) else []
    used = [name.id for name in updated if isinstance(name, ast.Name)]
    return [name for name in used + names_in(statement, ast.Load) if name not in own]


def binds(statement: ast.stmt) -> list[str]:
    is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
    return [statement.name] if is_definition else names_in(statement, ast.Store)


def root(node: ast.expr) -> ast.expr:
    """`x`, of `x[0].T`."""
    return root(node.value) if isinstance(node, ast.Subscript | ast.Attribute) else node


def writes_into(statement: ast.stmt) -> list[str]:
    """The names whose arrays it may change in place."""
    found = []
    for part in ast.walk(statement):
        if isinstance(part, ast.Subscript | ast.Attribute) and isinstance(part.ctx, ast.Store):
            found.append(root(part))
        is_a_call = isinstance(part, ast.Expr) and isinstance(part.value, ast.Call)
        if is_a_call and not is_a_look(part):
            found += [root(part.value.func), *part.value.args[:1]]
    return [name.id for name in found if isinstance(name, ast.Name)]


def is_a_look(statement: ast.stmt) -> bool:
    """Whether it only prints or checks what there is already."""
    text = ast.unparse(statement)
    is_shape = isinstance(statement, ast.Expr) and text.endswith((".shape", ".size()"))
    return is_shape or text.startswith(("print(", "display(", "assert "))
