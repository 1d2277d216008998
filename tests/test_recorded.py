"""What can be said of the frameworks' record without the frameworks."""

import sys

import pytest

import probes
from opatlas.checks.kernel.cases import checkable
from opatlas.frameworks import BACKENDS, in_other_frameworks
from opatlas.frameworks.recorded import load

RECORDED = load()["operators"]


@pytest.mark.parametrize("name", checkable())
def test_the_book_shows_the_code_that_runs(name):
    shown = in_other_frameworks(name)
    running = [(b.title, b.spellings[name]) for b in BACKENDS.values() if name in b.spellings]
    assert shown.spellings == running and len(running) >= 4
    assert all(code.splitlines()[-1] in repr(shown) for _, code in running)


def test_frameworks_that_agree_share_a_line():
    shown = in_other_frameworks("full")
    assert shown.calls["full((1,), 1, None)"] == [
        ("opatlas, Paddle", "float32 [1.0]"),
        ("NumPy, PyTorch, JAX", "int64 [1]"),
    ]
    assert "(i &lt; 0)" in in_other_frameworks("split_ids")._repr_html_()


def test_our_own_results_are_as_recorded_and_as_listed():
    ours = [(c, r["opatlas"]) for entry in RECORDED.values() for c, r in entry["calls"].items()]
    ours += [(c, shown) for c, column, shown in probes.listed_differences() if column == "opatlas"]
    assert len(ours) > 40
    assert [(call, probes.result("opatlas", call)) for call, _ in ours] == ours


def test_every_recorded_difference_from_paddle_is_listed():
    listed = {call for call, _, _ in probes.listed_differences()}
    for name, entry in RECORDED.items():
        if entry["spellings"]["Paddle"].startswith(f"paddle.{name}("):  # it has the operator
            differing = {c for c, r in entry["calls"].items() if r["opatlas"] != r["Paddle"]}
            assert differing <= listed


def test_a_missing_framework_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"PyTorch cannot be imported.*install '\.\[torch\]'"):
        BACKENDS["torch"]()


def test_numpy_does_not_pretend_to_compile():
    with pytest.raises(ValueError, match="no compiled mode"):
        BACKENDS["numpy"](compiled=True)


def test_an_unknown_operator():
    with pytest.raises(ValueError, match=r"name must be one of .*tile.* got 'repeat'"):
        in_other_frameworks("repeat")
