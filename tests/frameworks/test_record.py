"""The record that the book is built from must be what the frameworks do now."""

import os
import pkgutil

import pytest

from frameworks import record
from frameworks.contracts import BROKEN
from opatlas.cases import CASES
from opatlas.checks.kernel.reading import checkable
from opatlas.frameworks import BACKENDS
from pages.recorded import load
from probes import operator_of

STALE = "the frameworks no longer do what was recorded; run `make record` and read the diff"
ALWAYS = "OPATLAS_RECORD_AGAIN"  # the GitHub workflow sets it
DIGESTS = load()["digests"]


def must_run_again(name):
    return os.environ.get(ALWAYS) == "1" or record.digest(name) != DIGESTS.get(name)


def test_the_versions():
    assert record.versions() == load()["versions"], STALE


@pytest.mark.parametrize("name", checkable())
def test_an_operator(name):
    if not must_run_again(name):
        pytest.skip(f"its versions, spellings and cases are those of the record; set {ALWAYS}=1")
    assert record.entry(name) == load()["operators"][name], STALE


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setenv(ALWAYS, "1"),
        lambda patch: patch.setattr(record, "version", lambda package: "99"),
        lambda patch: patch.setitem(BACKENDS["torch"].spellings, "flip", "x.flip(axis)"),
        lambda patch: patch.setitem(record.CALLS, "flip(x(2), (5,))", ""),
        lambda patch: patch.setattr(CASES["flip"], "sized", lambda x, n, rng: [(x(3, n), (1,))]),
    ],
    ids=["asked", "a version", "a spelling", "a call", "a case"],
)
def test_an_operator_runs_again_after_a_change(change, monkeypatch):
    monkeypatch.delenv(ALWAYS, raising=False)
    monkeypatch.setitem(DIGESTS, "flip", record.digest("flip"))
    assert not must_run_again("flip")
    change(monkeypatch)
    assert must_run_again("flip")


@pytest.mark.parametrize("promise", BROKEN, ids=lambda promise: promise.call)
def test_a_cross_rests_on_the_frameworks_own_words(promise):
    assert promise.phrase in " ".join(pkgutil.resolve_name(promise.function).__doc__.split())
    entry = load()["operators"][operator_of(promise.call)]
    findings = [finding for found in entry["support"].values() for finding in found["findings"]]
    assert promise.reason in [finding["reason"] for finding in findings]
    assert promise.reason in entry["examples"][promise.call]["promise"]
