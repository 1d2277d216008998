"""The package as a stranger gets it: built, and installed far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

import opatlas as oa
from opatlas.frameworks import BACKENDS
from scenes import still_in

ROOT = Path(__file__).parents[2]
# Nothing may lead Python or git back to the checkout.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONPATH", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
}


def run(*command, cwd, status=0):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == status, done.stdout[-2000:] + done.stderr[-2000:]
    return done


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and a wheel that is built from the sdist alone."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(dist):
    return dist / f"opatlas-{oa.__version__}-py3-none-any.whl"


@pytest.fixture(scope="module")
def git_url(tmp_path_factory, files):
    """A repository of the working tree, so that what is not yet committed is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    settings = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "--all"], ["commit", "--no-verify", "--message=test"]):
        run("git", *settings, *step, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module", params=["wheel", "git_url"])
def installed(request, tmp_path_factory):
    """The programs of an environment that held nothing, not even pip, before the package."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", request.getfixturevalue(request.param), cwd=folder)
    return folder / "bin"


@pytest.fixture
def python(installed, tmp_path):
    """Runs some code there, in an empty folder, and gives what it printed."""
    start = "import numpy as np, opatlas as oa\n"
    return lambda code: (
        run(installed / "python", "-W", "error", "-c", start + code, cwd=tmp_path).stdout
    )


def test_the_sdist_holds_what_a_build_needs_and_nothing_else(dist, files):
    needed = {name for name in files if name.startswith("src/")}
    needed |= {"pyproject.toml", "README.md", "CHANGELOG.md", ".gitignore"}
    path = dist / f"opatlas-{oa.__version__}.tar.gz"
    with tarfile.open(path) as archive:
        assert {name.partition("/")[2] for name in archive.getnames()} == needed | {"PKG-INFO"}
    assert path.stat().st_size < 5e6


def test_the_wheel_holds_the_package_and_nothing_else(wheel, files):
    with zipfile.ZipFile(wheel) as archive:
        shipped = {f"src/{name}" for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {name for name in files if name.startswith("src/")}


def test_it_brings_only_numpy_and_ml_dtypes(python):
    code = "from importlib.metadata import distributions as d; print(*(p.name for p in d()))"
    assert sorted(python(code).replace("-", "_").split()) == ["ml_dtypes", "numpy", "opatlas"]


def test_the_data_files_are_installed(python, installed):
    package = Path(python("print(oa.__file__)").strip()).parent
    assert package.is_relative_to(installed.parent)
    assert (package / "py.typed").is_file()
    rendered = Path("frameworks", "rendered.json")
    assert (package / rendered).read_bytes() == (ROOT / "src" / "opatlas" / rendered).read_bytes()


def test_every_module_imports(python, files):
    paths = [Path(name) for name in files if re.fullmatch(r"src/.*/(?!__)\w+\.py", name)]
    modules = [".".join(path.with_suffix("").parts[1:]) for path in paths]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    assert set(python(code).split()) >= {"opatlas.cli", *modules}


def test_the_command_tells_a_right_kernel_from_a_wrong_one(installed, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\ndef tile(x, repeats):\n    return np.flip(np.tile(x, repeats))\n"
    )
    check = [installed / "opatlas", "check", "tile", "--dtypes", "float32,bfloat16"]
    assert run(*check, "numpy:tile", cwd=tmp_path).stdout.startswith("Pass: tile passes")
    run(*check, "mine.py:tile", "--json", "r.json", "--html", "r.html", cwd=tmp_path, status=1)
    assert json.loads((tmp_path / "r.json").read_text())["status"] == "fail"
    assert "<svg" in still_in((tmp_path / "r.html").read_text(encoding="utf-8"))


def test_a_picture_is_drawn_and_saved(python, tmp_path):
    python("p = oa.show(np.tile, np.zeros(2), 3); p.save('p.svg'); p.save('p.html')")
    texts = ElementTree.parse(tmp_path / "p.svg").iterfind(".//{*}text")
    assert "".join(text.text for text in texts if text.text in ("a", "b")) == "ab" * 4
    assert "customElements.define" in (tmp_path / "p.html").read_text(encoding="utf-8")


def test_check_grad_tells_a_right_gradient_from_a_wrong_one(python):
    code = """
x = np.array([1.0, 3.0])
print(oa.check_grad(oa.tanh, x, order=2).status)
print(oa.check_grad(np.square, x, vjp=lambda g, x: 2 * g * x).status)
report = oa.check_grad(np.square, x, vjp=lambda g, x: g * (x + 1))
print(report.status, report.input_index)
"""
    assert python(code) == "pass\npass\nfail (1,)\n"


def test_an_explorer_does_without_widgets(python):
    code = """
from opatlas.explorer import Explorer
print(*Explorer(oa.tile, lambda n: (np.zeros(2), [n]), [dict(n=2)])._repr_mimebundle_())
"""
    assert python(code) == "text/plain text/html\n"


@pytest.mark.parametrize("name", sorted(BACKENDS.keys() - {"numpy"}))
def test_a_missing_framework_names_its_extra(name, installed, project, tmp_path):
    command = [installed / "opatlas", "check", "eye", "--dtypes", "float32", "--backend", name]
    done = run(*command, cwd=tmp_path, status=2)
    [message] = done.stderr.splitlines()
    assert f"pip install '.[{name}]'" in message
    assert name in project["optional-dependencies"]
