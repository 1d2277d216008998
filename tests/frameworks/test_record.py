"""The record that the book is built from must be what the frameworks do now."""

import pkgutil

import pytest

from frameworks import record
from frameworks.contracts import BROKEN
from opatlas.checks.kernel.reading import checkable
from pages.recorded import load
from probes import operator_of

STALE = "the frameworks no longer do what was recorded; run `make record` and read the diff"


def test_the_versions():
    assert record.versions() == load()["versions"], STALE


@pytest.mark.parametrize("name", checkable())
def test_an_operator(name):
    assert record.entry(name) == load()["operators"][name], STALE


@pytest.mark.parametrize("promise", BROKEN, ids=lambda promise: promise.call)
def test_a_cross_rests_on_the_frameworks_own_words(promise):
    assert promise.phrase in " ".join(pkgutil.resolve_name(promise.function).__doc__.split())
    entry = load()["operators"][operator_of(promise.call)]
    findings = [finding for found in entry["support"].values() for finding in found["findings"]]
    assert promise.reason in [finding["reason"] for finding in findings]
    assert promise.reason in entry["examples"][promise.call]["promise"]
