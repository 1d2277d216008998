import shutil
import subprocess
import sys
from pathlib import Path

import nbformat


def test_a_chapter_under_test_cannot_see_the_files_beside_it(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "conftest.py", tmp_path)
    cell = nbformat.v4.new_code_cell("import os\nassert os.listdir() == []", execution_count=1)
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "chapter.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "chapter.ipynb"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in run.stdout, run.stdout[-2000:]
