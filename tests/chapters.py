"""Running a chapter's cells in this process, as a reader would."""

import ast
import contextlib
import hashlib
import io
import json
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def source(cell):
    return "".join(cell["source"])


def tags(cell):
    return cell["metadata"].get("tags", [])


def evaluate(code, names):
    """Run it as a cell, and return the value of its last line."""
    tree = ast.parse(code)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    exec(compile(tree, "<cell>", "exec"), names)
    return eval(compile(ast.fix_missing_locations(ast.Expression(last)), "<cell>", "eval"), names)


def print_figure():
    plt.gcf().canvas.draw()
    print(hashlib.sha256(plt.gcf().canvas.buffer_rgba()).hexdigest())
    plt.close()


class Chapter:
    """A chapter after Run All."""

    def __init__(self, name):
        self.name, self.names = name, {"__name__": "__main__"}
        self.cells = json.loads((NOTEBOOKS / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
        self.code = {k: cell for k, cell in enumerate(self.cells) if cell["cell_type"] == "code"}
        self.solutions = [k for k in self.code if "solution" in tags(self.cells[k])]
        self.outputs = {k: self.run(k) for k in self.code}

    def run(self, k):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            value = evaluate(source(self.cells[k]), self.names)
        return printed.getvalue(), repr(value), getattr(value, "_repr_html_", lambda: None)()

    def solution(self, number):
        """Its code, without the check that ends it."""
        return source(self.cells[self.solutions[number - 1]]).rpartition("\nassert ")[0]

    def answer(self, solution):
        return evaluate(f"{solution}\nsolution", dict(self.names))

    def check(self, number, code):
        return self.names[f"exercise_{number}"].check(evaluate(code, dict(self.names)))


@contextlib.contextmanager
def opened(name):
    with pytest.MonkeyPatch.context() as patch:
        plt.switch_backend("agg")
        patch.setattr(plt, "show", print_figure)
        yield Chapter(name)
