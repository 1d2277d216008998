"""The stated limits, in a process that is stopped if it takes too much memory or time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("side", ["past", "within"])
def test_each_limit(side):
    done = subprocess.run(
        [sys.executable, "-W", "error", "-m", "bad_input.limits", side],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, f"{done.stdout.splitlines()[-1:]}\n{done.stderr}"
