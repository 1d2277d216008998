"""What nbval would not notice, and proof that it notices what it should."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted((ROOT / "notebooks").glob("*.ipynb"))
every_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def code_cells(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


@every_chapter
def test_it_is_in_the_book_and_stored_as_one_clean_run(path):
    assert f"notebooks/{path.stem}\n" in (ROOT / "_toc.yml").read_text()
    cells = code_cells(path)
    # nbval silently skips a cell with no execution count.
    counts = [cell["execution_count"] for cell in cells]
    assert counts == list(range(counts[0], counts[0] + len(cells)))
    for cell in cells:
        for output in cell["outputs"]:
            kinds = output.get("data", {})
            assert "image/png" not in kinds or cell["metadata"]["mystnb"]["image"]["alt"]


@every_chapter
def test_it_opens_with_a_picture(path):
    first = code_cells(path)[0]
    assert "opening" in first["metadata"]["tags"]  # the site shows its output above its code
    [shown] = [output["data"] for output in first["outputs"]]
    assert "image/png" in shown or "<opatlas-player" in "".join(shown["text/html"])


# Each is the body of a new forward, which may call the right one.
SWAPS = {
    "interleaving": (
        "tile",
        "tile",
        "x, r: np.kron(x, np.ones(r, x.dtype)).reshape(right(x, r).shape)",
    ),
    "swapped axes": ("eye", "eye", "rows, columns, dtype: right(columns, rows, dtype)"),
    "de-duplicating": ("split_ids", "split_ids", "ids, n: right(np.unique(ids, axis=0), n)"),
    "answers joined, not put back": ("split_ids", "merge_ids", "ids, *s: np.concatenate(s)"),
    "dtype lost": ("ones_like", "ones_like", "x, dtype: right(x, np.dtype('float32'))"),
    "fill through a float": ("full", "full", "s, v, d: right(s, v * 1.0, d)"),
    "duplicates overwritten": (
        "selected_rows",
        "add_rows",
        "v, rows, h: right(v[(k := np.unique(rows, return_index=True)[1])], rows[k], h)",
    ),
}


def run_chapter_with(chapter, operator, forward, tmp_path):
    startup = tmp_path / "profile_default" / "startup"
    startup.mkdir(parents=True)
    (startup / "swap.py").write_text(
        "def swap():\n"
        "    import gc, numpy as np\n"
        "    from opatlas.core.operator import Primitive\n"
        "    steps = [p for p in gc.get_objects() if issubclass(type(p), Primitive)]\n"
        f"    [step] = [p for p in steps if p.name == {operator!r}]\n"
        "    right = step.forward\n"
        f"    step.forward = lambda {forward}\n"
        "swap()\n"
    )
    command = [sys.executable, "-m", "pytest", "--nbval", "-x", "-q", "-p", "no:cacheprovider"]
    return subprocess.run(
        [*command, f"notebooks/{chapter}.ipynb"],
        cwd=ROOT,
        env=os.environ | {"IPYTHONDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("fault", SWAPS)
def test_a_wrong_operator_fails_its_chapter(fault, tmp_path):
    run = run_chapter_with(*SWAPS[fault], tmp_path)
    assert run.returncode == 1
    assert "Cell outputs differ" in run.stdout or "AssertionError" in run.stdout, run.stdout[-2000:]


@pytest.mark.slow
def test_swapping_in_the_right_operator_fails_nothing(tmp_path):
    run = run_chapter_with("eye", "eye", "*args: right(*args)", tmp_path)
    assert run.returncode == 0, run.stdout[-2000:]
