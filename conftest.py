import numpy as np
import pytest
from hypothesis import settings

import opatlas as oa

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


def pytest_configure(config):
    if config.getoption("nbval", default=False):
        from nbval.plugin import IPyNbCell

        IPyNbCell.format_output_compare = _around_the_first_difference(
            IPyNbCell.format_output_compare
        )
