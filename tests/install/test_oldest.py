"""The lower bounds in pyproject.toml are versions that work."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
TESTS = ["tests/core", "tests/stored", "tests/ops/test_tile.py", "tests/ops/test_movement.py"]
IN_JAX = """
import jax, numpy as np, opatlas as oa
from opatlas.cli import main
assert oa.check_grad(jax.numpy.sin, jax.numpy.arange(3.0), order=2)
assert oa.route(jax.numpy.flip, jax.numpy.zeros(3)).sources(0) == [(0, (2,))]
assert main("check split --backend jax --dtypes float64 --cases *x(6,)*".split()) == 0
"""
WITH_WIDGETS = """
import numpy as np, opatlas as oa
from opatlas.explorer import Explorer
explorer = Explorer(oa.tile, lambda n: (np.zeros(2), [n]), [dict(n=2)])
explorer._ipython_display_()
_, field, view = explorer._widget().children
field.value = "3"
assert "(6,)" in view.value
"""


def oldest(lines):
    found = map(Requirement, lines)
    return [f"{r.name}=={s.version}" for r in found for s in r.specifier if s.operator == ">="]


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="the oldest NumPy has no wheel for it")
def test_the_oldest_numpy_ml_dtypes_jax_and_ipywidgets(project, tmp_path):
    extras = project["optional-dependencies"]
    widgets = [line for line in extras["notebook"] if line.startswith("ipywidgets")]
    pins = oldest(project["dependencies"] + extras["jax"])
    assert len(pins) == 3 and widgets
    builder = venv.EnvBuilder()
    builder.create(tmp_path)
    python = builder.ensure_directories(tmp_path).env_exe
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    for command in (
        [*pip, *pins, "pytest", "hypothesis", "ipykernel", "ipython_genutils"],
        # Its other dependencies are a whole Jupyter server.
        [*pip, "--no-deps", *oldest(widgets)],
        [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *TESTS],
        [python, "-c", IN_JAX],
        [python, "-c", WITH_WIDGETS],
    ):
        environment = os.environ | {"PYTHONPATH": str(ROOT / "src"), "JAX_PLATFORMS": "cpu"}
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
