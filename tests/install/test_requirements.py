"""What the project tells people to install is enough, and is ours."""

import ast
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
# The bare name, unless `@` follows it with a URL, is looked up on an index.
BY_NAME = re.compile(
    r"""(\b(pipx?3?|uv\ tool)\ install|\b(uv|poetry)\ add|\buvx)(\ [^\s`]+)*?
    \ (\\?["'])?opatlas(?!(\[[^]]*\])?\ ?@|[-/.\w])""",
    re.VERBOSE,
)


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imports(path):
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            for node in ast.walk(ast.parse(TransformerManager().transform_cell(cell.source))):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield node.module.partition(".")[0]


def test_the_notebook_extra_has_all_that_the_chapters_import(project):
    listed = project["dependencies"] + project["optional-dependencies"]["notebook"]
    provided = names(listed) | {"ipython"}  # the kernel itself
    owners = packages_distributions()
    used = {
        (path.name, module)
        for path in ROOT.glob("notebooks/*.ipynb")
        for module in imports(path)
        if module not in {"opatlas", *sys.stdlib_module_names}
    }
    assert ("tile.ipynb", "numpy") in used
    assert not [pair for pair in used if not names(owners.get(pair[1], [])) & provided]


def test_each_extra_repeats_the_smaller_one_and_none_names_opatlas(project):
    extras = project["optional-dependencies"]
    assert not [extra for extra in extras if "opatlas" in names(extras[extra])]
    assert set(extras["notebook"]) < set(extras["book"]) < set(extras["dev"])


def test_the_pins_satisfy_the_project(project):
    pins = re.findall(r"^(\S+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    for line in project["dependencies"] + project["optional-dependencies"]["dev"]:
        versions = [version for name, version in pins if name in names([line])]
        allowed = Requirement(line).specifier
        assert versions and all(map(allowed.contains, versions)), f"{line}: run `make requirements`"


def test_no_command_installs_opatlas_by_name(files):
    found = [
        (name, match[0])
        for name in files - {Path(__file__).relative_to(ROOT).as_posix()}
        for match in BY_NAME.finditer((ROOT / name).read_text(encoding="utf-8", errors="replace"))
    ]
    assert not found


@pytest.mark.parametrize(
    ("command", "by_name"),
    [
        ("pip install opatlas", True),
        ("pip install -U numpy 'opatlas[torch]'", True),
        ("uv add opatlas==0.1.0", True),
        ("pip install 'opatlas[notebook] @ git+file:///clone'", False),
        ("pip install opatlas-0.1.0-py3-none-any.whl", False),
        ("run `pip install .` in a clone of opatlas", False),
    ],
)
def test_an_install_by_name_is_recognised(command, by_name):
    assert bool(BY_NAME.search(command)) == by_name
