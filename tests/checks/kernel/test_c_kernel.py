"""The book's C kernel: every command on its page is run, and must print what the page shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

BOOK = Path(__file__).parents[3] / "book"


def test_the_page_tells_the_truth(tmp_path):
    shutil.copytree(BOOK / "examples", tmp_path, dirs_exist_ok=True)
    sessions = re.findall(r"```console\n(.*?)```", (BOOK / "c-kernel.md").read_text(), re.S)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    statuses = []
    for step in re.split(r"^\$ ", "".join(sessions), flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        run = subprocess.run(
            command,
            shell=True,
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert (run.stdout, run.stderr) == (shown, "")
        statuses.append(run.returncode)
    assert statuses == [0, 0, 0, 1]
