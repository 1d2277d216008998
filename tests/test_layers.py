"""Imports run one way, so each part can be read knowing only those before it."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

from opatlas.core.registry import OPERATORS

PACKAGE = Path(__file__).parents[1] / "src" / "opatlas"
SOURCES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})
ENGINE = [PACKAGE / "core" / f"{name}.py" for name in ("tensor", "operator", "backward")]
LAYERS = [
    *["stored", "markup", "values", "core", "declare", "ops", "exported", "eager", "static"],
    *["calls", "routing", "pictures", "exercises", "explorer", "cases", "frameworks", "checks"],
    *["cli", "__main__"],
]
UPWARD = {("static/program.py", "pictures")}  # on first need: a notebook asks for its picture


def label(path):
    return path.relative_to(PACKAGE).as_posix()


def imported(path):
    """The parts that a file imports, by a statement or by a string."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = []
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.Constant) and re.fullmatch(r"opatlas\.[\w.]+", str(node.value)):
            names = [node.value] * (node.value != "opatlas.ops.")  # a prefix, and no module
        yield from (name.split(".")[1] for name in names if name.startswith("opatlas."))


def test_imports_run_one_way():
    upward = {
        (label(path), part)
        for path in SOURCES
        for part in set(imported(path)) - {"__version__"}
        if LAYERS.index(part) > LAYERS.index(label(path).partition("/")[0].removesuffix(".py"))
    }
    assert upward == UPWARD


def strings(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    found = [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in docstrings]
    return [node.value for node in found if isinstance(node.value, str)]


@pytest.mark.parametrize("path", ENGINE, ids=label)
def test_the_engine_knows_no_operator(path):
    assert not OPERATORS.keys() & strings(path)
    assert "OPERATORS" not in path.read_text(encoding="utf-8")


def test_one_module_builds_html():
    element = re.compile(r"</?(div|p|b|i|a|br|pre|code|img|table|details|style|html|body)\b[ >]")
    pages = sorted((PACKAGE.parents[1] / "book" / "pages").glob("*.py"))
    building = [path.name for path in SOURCES + pages if any(map(element.search, strings(path)))]
    assert set(building) <= {"markup.py"}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


def test_no_files_import_each_other_in_a_circle():
    """An import that only a type checker or a later call makes is not at the top of its file."""
    modules = {module_of(path): path for path in SOURCES}
    needs = {module: set() for module in modules}
    for module, path in modules.items():
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                inner = f"{node.module}.{alias.name}"
                needs[module].add(inner if inner in modules else node.module)
    assert "opatlas.calls.undo" in needs["opatlas.calls.state"]
    graphlib.TopologicalSorter(needs).prepare()


def test_no_two_classes_have_one_name():
    names = Counter(
        node.name
        for path in SOURCES
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
