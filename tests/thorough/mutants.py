"""Small changes to a solution: fix a size, move a threshold, swap an axis, drop a term."""

import ast
import copy

OTHER_SIGNS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.FloorDiv],
    ast.FloorDiv: [ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt],
    ast.Eq: [ast.LtE, ast.GtE],
    ast.NotEq: [ast.Eq],
}


def parsed(text):
    return ast.parse(text, mode="eval").body


def changed(node, **fields):
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def is_a_size(node, integers):
    text = ast.unparse(node)
    if isinstance(node, ast.Name):
        return node.id in integers
    if isinstance(node, ast.Call):
        return text.startswith("len(")
    if isinstance(node, ast.Subscript):
        return ast.unparse(node.value).endswith("shape") and ":" not in text
    return isinstance(node, ast.Attribute) and node.attr in ("size", "ndim")


def fixed_sizes(node, integers):
    if is_a_size(node, integers) or ast.unparse(node) == "-1":
        yield from map(ast.Constant, (1, 2, 3))
    if is_a_size(node, integers):
        yield parsed(f"min({ast.unparse(node)}, 3)")


def moved_thresholds(node):
    if isinstance(node, ast.Constant) and type(node.value) is int:
        yield from map(ast.Constant, (node.value + 1, node.value - 1))
    if isinstance(node, ast.Constant) and type(node.value) is float:
        yield ast.Constant(node.value * 1.5)
    if ast.unparse(node) == "np.inf":
        yield ast.Constant(1e9)
    if isinstance(node, ast.Compare):
        for sign in OTHER_SIGNS.get(type(node.ops[0]), []):
            yield changed(node, ops=[sign()])
        if isinstance(node.ops[0], ast.Gt | ast.Eq):
            for step in (0.2, 1e-6):
                moved = parsed(f"{ast.unparse(node.comparators[0])} + {step}")
                yield changed(node, comparators=[moved])


def swaps(node):
    for field in ("elts", "args"):
        items = getattr(node, field, None)
        for k in range(len(items) - 1) if isinstance(items, list) else ():
            yield changed(node, **{field: [*items[:k], items[k + 1], items[k], *items[k + 2 :]]})
    if isinstance(node, ast.BinOp):
        for sign in OTHER_SIGNS.get(type(node.op), []):
            yield changed(node, op=sign())


def dropped_terms(node):
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.BoolOp):
        yield from node.values
    elif isinstance(node, ast.IfExp):
        yield from (node.body, node.orelse)
    elif isinstance(node, ast.Attribute) and node.attr == "T":
        yield node.value
    elif isinstance(node, ast.Call):
        yield from node.args[:1]
        if isinstance(node.func, ast.Attribute):
            yield node.func.value
        for keyword in node.keywords:
            yield changed(node, keywords=[k for k in node.keywords if k is not keyword])


class Replacer(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old, self.new = old, new

    def visit(self, node):
        return self.new if node is self.old else self.generic_visit(node)


def mutants(code, integers):
    """The code with one change, in every way. `integers` are the names that hold a size."""
    code = ast.unparse(ast.parse(code))
    tree, seen = ast.parse(code), {code}
    for place, node in enumerate(ast.walk(tree)):
        if not isinstance(node, ast.expr) or isinstance(getattr(node, "ctx", None), ast.Store):
            continue
        kinds = [
            fixed_sizes(node, integers),
            moved_thresholds(node),
            swaps(node),
            dropped_terms(node),
        ]
        for new in (new for kind in kinds for new in kind):
            fresh = ast.parse(code)
            old = list(ast.walk(fresh))[place]
            mutant = ast.unparse(Replacer(old, new).visit(fresh))
            if mutant not in seen:
                seen.add(mutant)
                yield mutant
