"""What the build adds to the site: the runtime of the live cells, and the way to the package."""

import hashlib
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from sphinx.errors import ExtensionError

from extensions import live, package, runtime


def test_without_npm_a_line_says_so_and_no_page_offers_live_cells(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / live.FOLDER).mkdir(parents=True)  # left by a build that had npm
    added = []
    app = SimpleNamespace(outdir=tmp_path, builder=SimpleNamespace(format="html"))
    app.add_js_file = app.add_css_file = lambda name, **options: added.append(name)
    live._add_to_page(app, "notebooks/tile")
    assert added.pop() and added.pop()

    live._publish_if_possible(app)
    live._add_to_page(app, "notebooks/tile")
    [line] = capsys.readouterr().out.splitlines()
    assert "without live cells" in line
    assert not added


@pytest.fixture
def pins(tmp_path, monkeypatch):
    """Pins for one small wheel, which pip finds in a folder."""
    wheel = tmp_path / "part-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(
            "part-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: part\nVersion: 1"
        )
        archive.writestr("part-1.dist-info/WHEEL", "Wheel-Version: 1.0")
    for name in runtime.PINS:
        (tmp_path / name).touch()
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    (tmp_path / "requirements.txt").write_text(f"part==1 --hash=sha256:{digest}")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return tmp_path


@pytest.mark.skipif(not shutil.which("true"), reason="`true` and `false` stand in for npm")
def test_the_runtime_is_cached_and_its_hashes_are_checked(pins):
    def fetch(npm):
        return runtime.fetch(npm, pins, pins / "cache")

    [cached] = fetch("true").glob("*.whl")
    assert fetch("false") == cached.parent  # nothing is fetched again

    cached.write_bytes(b"damaged")
    with (pins / cached.name).open("ab") as source:
        source.write(b"another file under the same name")
    with pytest.raises(ExtensionError, match="DO NOT MATCH THE HASHES"):
        fetch("true")


def test_a_downloaded_chapter_says_how_to_get_the_package():
    chapter = nbformat.reads(package.with_guard(Path(package.ROOT, "notebooks/tile.ipynb")), 4)

    def run_first_cell(*options):
        command = [sys.executable, *options, "-c", chapter.cells[0].source]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert run_first_cell() == ""
    assert f'%pip install "./{package.WHEEL}[notebook]"' in run_first_cell("-I", "-S")
