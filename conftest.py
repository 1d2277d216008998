import functools
import itertools
import os
import tempfile

import numpy as np
import pytest
from hypothesis import settings

import opatlas as oa

os.environ["OPATLAS_PROGRESS"] = "0"  # a slow machine must not change what a chapter prints
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _names_for_doctests(doctest_namespace):
    doctest_namespace.update(oa=oa, np=np)


def _around_the_first_difference(format_difference):
    """A picture is one long line of HTML, and a full diff of two such lines takes minutes."""

    def clipped(cell, key, stored, fresh):
        if isinstance(stored, str) and isinstance(fresh, str):
            differences = (k for k, (a, b) in enumerate(zip(stored, fresh)) if a != b)
            start = max(next(differences, min(len(stored), len(fresh))) - 100, 0)
            stored, fresh = stored[start : start + 400], fresh[start : start + 400]
        format_difference(cell, key, stored, fresh)

    return clipped


def _without_widgets(compare):
    """An explorer's fields are stored by JupyterLab and not by `make outputs`. Both are fine."""

    def is_widget(output):
        return any("widget-view" in kind for kind in output.get("data", {}))

    def compare_the_rest(cell, fresh, stored, *rest):
        fresh, stored = ([*itertools.filterfalse(is_widget, side)] for side in (fresh, stored))
        return compare(cell, fresh, stored, *rest)

    return compare_the_rest


def _in_an_empty_folder(start_kernel, scratch):
    """A downloaded chapter has no files beside it, so it is tested with none."""

    def start(*args, cwd, **options):
        return start_kernel(*args, cwd=tempfile.mkdtemp(dir=scratch), **options)

    return start


def pytest_configure(config):
    if config.getoption("nbval", default=False):
        from nbval import kernel, plugin

        # A notebook's cells share one kernel, so pytest-xdist must hand out whole files. Left in
        # order, the notebooks come last, and are short enough for the processes to end together.
        if config.getoption("dist", default="no") == "load":
            config.option.dist, config.option.loadscopereorder = "loadfile", False

        cell = plugin.IPyNbCell
        cell.format_output_compare = _around_the_first_difference(cell.format_output_compare)
        cell.compare_outputs = _without_widgets(cell.compare_outputs)

        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        config.add_cleanup(scratch.cleanup)
        plugin.RunningKernel = _in_an_empty_folder(plugin.RunningKernel, scratch.name)
        if os.name == "posix":  # kernels that start together can pick the same TCP port
            kernel.KernelManager = functools.partial(
                kernel.KernelManager, transport="ipc", ip=os.path.join(scratch.name, "kernel")
            )
