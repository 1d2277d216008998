"""The record that the book is built from must be what the frameworks do now."""

import operator

import paddle
import pytest

from frameworks import record
from frameworks.contracts import BROKEN_BY_PADDLE
from opatlas.checks.kernel.reading import checkable
from opatlas.frameworks.recorded import load

STALE = "the frameworks no longer do what was recorded; run `make record` and read the diff"


def test_the_versions():
    assert record.versions() == load()["versions"], STALE


@pytest.mark.parametrize("name", checkable())
def test_an_operator(name):
    assert record.entry(name) == load()["operators"][name], STALE


@pytest.mark.parametrize("promise", BROKEN_BY_PADDLE.values(), ids=BROKEN_BY_PADDLE)
def test_a_cross_rests_on_the_frameworks_own_words(promise):
    function = operator.attrgetter(promise.function.removeprefix("paddle."))(paddle)
    assert promise.phrase in " ".join(function.__doc__.split())
