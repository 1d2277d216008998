"""The record that the book is built from must be what the frameworks do now."""

import pytest

from frameworks import record
from opatlas.checks.kernel.reading import checkable
from opatlas.frameworks.recorded import load

STALE = "the frameworks no longer do what was recorded; run `make record` and read the diff"


def test_the_versions():
    assert record.versions() == load()["versions"], STALE


@pytest.mark.parametrize("name", checkable())
def test_an_operator(name):
    assert record.entry(name) == load()["operators"][name], STALE
