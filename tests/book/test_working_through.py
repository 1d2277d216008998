"""Each chapter as a reader works through it: running cells again, and answering its exercises.

`answers.toml` has other answers to every exercise, as Python to run at the end of its chapter.
"""

import ast
import contextlib
import hashlib
import io
import json
import re
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
ANSWERS = tomllib.loads(Path(__file__).with_name("answers.toml").read_text(encoding="utf-8"))
LAZY_EVERYWHERE = ["None", "0", "True", "[]", "lambda *args: None", "lambda *args: args[0]"]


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


def assigned(cell):
    found = set()
    for statement in ast.parse(source(cell)).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found.add(statement.name)
        else:
            names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            found |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return found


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

    def check(self, number, code):
        return self.names[f"exercise_{number}"].check(evaluate(code, dict(self.names)))


# This one runs the whole kernel check in most cells, and for each answer.
SLOW = {"test_your_own_kernel": pytest.param("test_your_own_kernel", marks=pytest.mark.slow)}


@pytest.fixture(scope="module", params=[SLOW.get(name, name) for name in sorted(ANSWERS)])
def chapter(request):
    with pytest.MonkeyPatch.context() as patch:
        plt.switch_backend("agg")
        patch.setattr(plt, "show", print_figure)
        yield Chapter(request.param)


def test_a_cell_run_again_gives_the_same_output(chapter):
    # Going up, no cell is helped by the ones before it having just been run.
    changed = [k for k in reversed(chapter.code) if chapter.run(k) != chapter.outputs[k]]
    assert not changed


def test_an_exercise_is_a_blank_then_a_hint_then_a_folded_solution(chapter):
    assert len(chapter.solutions) >= 3
    for number, k in enumerate(chapter.solutions, 1):
        blank, hint, solution = chapter.cells[k - 2 : k + 1]
        assert re.search(rf"\nexercise_{number}\.check\(\w+\)$", source(blank))
        assert chapter.outputs[k - 2][1] == "Not answered yet."
        assert source(hint).startswith("<details><summary>Hint</summary>\n\n")
        assert source(solution).startswith("# Solution\n")
        assert source(solution).endswith(f"\nassert exercise_{number}.check(solution)")
        # JupyterLab unfolds an output whenever its cell is run, so there must be none.
        assert not solution["outputs"]
        assert "hide-cell" in tags(solution) and solution["metadata"]["jupyter"]["source_hidden"]


def test_no_answer_or_solution_takes_a_name_that_another_cell_uses(chapter):
    for k in chapter.solutions:
        assert assigned(chapter.cells[k]) == {"solution"}
        [name] = assigned(chapter.cells[k - 2])
        others = [cell for place, cell in chapter.code.items() if place != k - 2]
        assert not any(name in assigned(cell) for cell in others), name


def test_two_exercises_or_more_ask_for_a_function(chapter):
    blanks = [source(chapter.cells[k - 2]) for k in chapter.solutions]
    assert sum(blank.startswith("def ") for blank in blanks) >= 2


def test_right_answers_are_accepted_after_wrong_ones_were_refused(chapter):
    assert len(ANSWERS[chapter.name]) == len(chapter.solutions)
    for number, answers in enumerate(ANSWERS[chapter.name], 1):
        assert answers["wrong"] and answers["right"]
        for code in [*LAZY_EVERYWHERE, *answers.get("lazy", [])]:
            assert repr(chapter.check(number, code)).startswith("✗ Not yet"), (number, code)
        for code in answers["wrong"]:
            said = repr(chapter.check(number, code))
            # A believable answer runs, and is refused for what it gives.
            assert said.startswith("✗ Not yet"), (number, code)
            assert not re.match(r"✗ Not yet: (\w+Error|do it without)", said), (number, code, said)
        for code in answers["right"]:
            assert repr(chapter.check(number, code)) == "✓ Right.", (number, code)
