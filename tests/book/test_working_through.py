"""Each chapter as a reader works through it: running cells again, and answering its exercises.

`answers.toml` has other answers to every exercise, as Python to run at the end of its chapter.
"""

import ast
import builtins
import re
import tomllib
from pathlib import Path

import pytest

from chapters import evaluate, opened, source, tags
from opatlas.exercises.blame import NO_RETURN, UNFIT

ANSWERS = tomllib.loads(Path(__file__).with_name("answers.toml").read_text(encoding="utf-8"))
LAZY_EVERYWHERE = ["None", "0", "True", "[]", "lambda *args: None", "lambda *args: args[0]"]


def assigned(cell):
    found = set()
    for statement in ast.parse(source(cell)).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found.add(statement.name)
        else:
            names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            found |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return found


# This one runs the whole kernel check in most cells, and for each answer.
SLOW = {"test_your_own_kernel": pytest.param("test_your_own_kernel", marks=pytest.mark.slow)}


@pytest.fixture(scope="module", params=[SLOW.get(name, name) for name in sorted(ANSWERS)])
def chapter(request):
    with opened(request.param) as chapter:
        yield chapter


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
            assert UNFIT not in said, (number, code)
        for code in answers["right"]:
            assert repr(chapter.check(number, code)) == "✓ Right.", (number, code)


def test_the_marking_owes_nothing_to_the_names_of_its_chapter(chapter):
    [cell] = [cell for cell in chapter.code.values() if "marking" in tags(cell)]
    changeable = [name for name in [*chapter.names, *vars(builtins)] if not name.startswith("__")]
    spoilt = dict.fromkeys(changeable, "changed by the reader")
    evaluate(source(cell), spoilt)
    for number in range(1, len(chapter.solutions) + 1):
        assert spoilt[f"exercise_{number}"].check(chapter.answer(chapter.solution(number))), number


def test_a_slip_in_a_function_is_named_and_the_marker_never_shows_its_own_error(chapter):
    for number, k in enumerate(chapter.solutions, 1):
        for odd in ["'text'", "{}", "lambda *args: {}", "lambda *args: object()"]:
            said = chapter.check(number, odd).message
            assert not re.match(r"✗ Not yet: \w+Error", said), (number, odd, said)
        if not source(chapter.cells[k - 2]).startswith("def "):
            continue
        head = re.search(r"def solution.*", chapter.solution(number))[0]
        said = chapter.check(number, f"{head}\n    pass\nsolution").message
        assert NO_RETURN in said, (number, said)
        said = chapter.check(number, f"{head}\n    k = 0\n    return 1 / k\nsolution").message
        assert "ZeroDivisionError" in said and "In solution, line 3" in said, (number, said)
