"""What can be said of the frameworks' record without the frameworks."""

import html
import json
import re
import sys

import pytest

import opatlas as oa
import probes
from opatlas.checks.kernel.reading import checkable
from opatlas.cli import main
from opatlas.core.registry import OPERATORS
from opatlas.frameworks import BACKENDS, in_other_frameworks
from opatlas.frameworks.recorded import RENDERED
from opatlas.frameworks.spellings import NAMES, SAME_AS, TITLES
from pages.comparison import REFUSED, SILENT, comparison, rendered
from pages.everyday import uses
from pages.recorded import load

RECORDED = load()["operators"]


def test_the_package_holds_what_the_book_would_render_now():
    stored, fresh = json.loads(RENDERED.read_text(encoding="utf-8")), rendered()
    stale = [name for name in stored | fresh if stored.get(name) != fresh.get(name)]
    assert stale == [], "run `make lists`"
    shown, made = in_other_frameworks("pad"), comparison("pad")
    assert (repr(shown), shown._repr_html_()) == (repr(made), made._repr_html_())


@pytest.mark.parametrize("name", checkable())
def test_the_book_shows_the_code_that_runs(name):
    assert name in RECORDED, "run `make record`"
    shown = comparison(name)
    running = [(b.title, b.spellings[name]) for b in BACKENDS.values() if name in b.spellings]
    assert shown.spellings == running and len(running) >= 4
    words = re.sub("<[^>]*>", "", shown._repr_html_())
    everyday = [code for use in shown.uses for code in use.lines.values()]
    for code in everyday + [code for _, code in running if name not in SAME_AS]:
        assert code.replace("\n", "") in html.unescape(words)
    assert all(code.splitlines()[-1] in repr(shown) for code in everyday)


@pytest.mark.parametrize("name", NAMES)
def test_the_first_thing_shown_is_what_a_person_would_type(name):
    for use in uses(name):
        assert [*use.lines] == [*TITLES]
        for code in use.lines.values():
            assert len(code.splitlines()) <= 3
            assert not re.search(r"(?<![.\w])(F|np|jnp|xp)\.|slice\(None| if .* else ", code)


@pytest.mark.parametrize(("name", "original"), SAME_AS.items())
def test_another_name_says_so_and_shares_the_rest(name, original):
    assert f"Another name for :func:`{original}`" in OPERATORS[name].function.__doc__
    assert f"another name for {original}" in repr(in_other_frameworks(name))
    assert [*RECORDED[name]["support"]] == ["Paddle", "Paddle static"]
    assert f"paddle.{name}(" in BACKENDS["paddle"].spellings[name]
    oa.assert_op(name, BACKENDS["numpy"]().kernel(name), dtypes=["int8"])


def test_a_disagreement_is_told_in_sentences():
    shown = repr(in_other_frameworks("scatter"))
    given = "x = [1, 2, 3], index = [3, 0] and updates = [10, 20]"
    assert (
        "  JAX drops a write whose index is out of range.\n"
        f"    scatter(x, index, updates), with {given}:\n"
        "    opatlas, Paddle, NumPy, PyTorch and ONNX Runtime raise an error.\n"
        "    JAX gives [20, 2, 3].\n"
    ) in shown
    assert "Paddle and PyTorch give [1, 0, 1] for x and [1, 1] for updates." in shown
    both = "numpy.pad(x, (1, 0)) and jax.numpy.pad(x, (1, 0)) give [[0, 0], [0, 1], [0, 2]]."
    assert both in repr(in_other_frameworks("pad"))
    assert "NumPy, PyTorch and JAX give [1] in int64." in repr(in_other_frameworks("full"))


def test_a_silent_difference_says_who_sides_with_us():
    assert (
        "opatlas and Paddle give [[3, 1], [6, 4]]. So do numpy.take_along_axis(arr, indices, 1)"
    ) in repr(in_other_frameworks("take_along_axis"))
    assert "x.repeat(2, 1) in NumPy and x.repeat(2, 1) in JAX give" in repr(
        in_other_frameworks("tile")
    )
    for name in RECORDED:
        for kind, _, example in comparison(name).disagreements():
            assert kind != SILENT or "Paddle" in " ".join(example)


def test_a_chapter_folds_all_but_the_first_calls_and_the_silent_differences():
    shown, _, folded = in_other_frameworks("pad")._repr_html_().partition("<details>")
    assert SILENT in shown and SILENT not in folded
    for words in [REFUSED, "Run on a CPU", "replicate"]:
        assert words in folded and words not in shown


@pytest.mark.parametrize("name", checkable())
def test_silent_disagreements_come_first(name):
    def is_silent(example):
        _, ours, *theirs = example
        return "an error" not in ours and any("an error" not in line for line in theirs)

    silent = [is_silent(found.example) for found in comparison(name).disagreements()]
    assert silent == sorted(silent, reverse=True)
    assert len(silent) == len(RECORDED[name]["calls"]) + len(RECORDED[name]["namesakes"])


def test_frameworks_that_agree_share_a_line():
    shown = comparison("full")
    assert shown.calls["full((1,), 1, None)"] == [
        ("opatlas, Paddle", "float32 [1.0]"),
        ("NumPy, PyTorch, JAX", "int64 [1]"),
    ]
    assert "(i &lt; 0)" in in_other_frameworks("split_ids")._repr_html_()


def test_our_own_results_are_as_recorded_and_as_listed():
    calls = [item for e in RECORDED.values() for item in (e["calls"] | e["namesakes"]).items()]
    ours = [(call, results["opatlas"]) for call, results in calls]
    ours += [(c, shown) for c, column, shown in probes.listed_differences() if column == "opatlas"]
    assert len(ours) > 40
    assert [(call, probes.result("opatlas", call)) for call, _ in ours] == ours


def test_every_recorded_difference_from_paddle_is_listed():
    listed = {call for call, _, _ in probes.listed_differences()}
    for name, entry in RECORDED.items():
        if re.match(rf"paddle\.(nn\.functional\.)?{name}\(", BACKENDS["paddle"].spellings[name]):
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
    with pytest.raises(ValueError, match=r"name must name an operator, got 'abacus'; .*tile"):
        in_other_frameworks("abacus")


def test_a_namesake_is_shown_because_it_differs():
    found = [results for entry in RECORDED.values() for results in entry["namesakes"].values()]
    assert len(found) > 15
    for results in found:
        assert list(results.values()).count(results["opatlas"]) == 1
    shown = in_other_frameworks("split")
    assert "torch.split(x, 2) gives the parts [1, 2], [3, 4], [5, 6]." in repr(shown)
    assert "torch.split(x, 2)" in shown._repr_html_()


def test_every_operator_has_its_names():
    assert set(NAMES) == {*OPERATORS, "x[key]"}


@pytest.mark.parametrize(
    ("word", "answer"),
    [
        ("cat", "PyTorch's cat is 'concat' here"),
        ("torch.index_select", "PyTorch's index_select is 'gather' here"),
        ("np.expand_dims", "NumPy's expand_dims is 'unsqueeze' here"),
        ("torch.gather", "PyTorch's gather is 'take_along_axis' here"),
        ("torch.scatter", "PyTorch's scatter is 'put_along_axis' here"),
        ("paddle.gather", "Paddle's gather is 'gather' here"),
        ("paddle.nn.functional.unfold", "Paddle's unfold is 'unfold' here"),
        ("jax.numpy.repeat", "NumPy's repeat is 'repeat_interleave' here"),
        ("torch.Tensor.repeat", "PyTorch's repeat is 'tile' here"),
        ("torch.nn.functional.unfold", "PyTorch's unfold is 'unfold' here"),
        (
            "torch.Tensor.unfold",
            "PyTorch's Tensor.unfold is not here: 'unfold' is its nn.functional.unfold",
        ),
        ("ScatterElements", "ONNX's ScatterElements is 'put_along_axis' here"),
        ("jnp.broadcast_to", "NumPy's broadcast_to is 'expand' here"),
        (
            "repeat",
            "PyTorch's repeat is 'tile' here, and NumPy's repeat is 'repeat_interleave' here",
        ),
    ],
)
def test_another_frameworks_name_is_answered_with_ours(word, answer, capsys):
    with pytest.raises(ValueError, match=f"; {answer}$"):
        in_other_frameworks(word)
    with pytest.raises(ValueError, match=f"; {answer}$"):
        oa.check_op(word, print)
    assert main(["check", word, "kernels.py:kernel"]) == 2
    assert capsys.readouterr().err.endswith(f"; {answer}\n")


def test_the_list_of_operators_is_in_two_columns(capsys):
    main(["list"])
    assert len({line.index("  kernel(") for line in capsys.readouterr().out.splitlines()}) == 1
