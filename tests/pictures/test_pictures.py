"""Pictures are tested through what they say. tests/browser/ sees how they behave."""

import html
import re
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest

import loops
import opatlas as oa
from opatlas.exercises import check
from opatlas.explorer import Explorer
from opatlas.pictures.difference import draw_difference
from scenes import cells, still_in, texts

X = np.arange(6.0).reshape(2, 3)
IDS = [4, 9, 1, 6, 4, 12, 7]
NASTY = '<b>&"'


def test_every_cell_of_tile_has_its_sources_letter():
    letters = np.array(list("abcdef")).reshape(2, 3)
    picture = oa.show(oa.tile, X, [2, 1, 3])
    assert texts(picture) == [*letters.flat, *loops.tile(letters, [2, 1, 3]).flat]
    assert ("out[1, 1, 5] = x[1, 2]", "f") in cells(picture)
    assert picture.notes == ["out[i, j, k] = x[j, k % 3]"]
    assert texts(picture.with_values())[-3:] == ["3", "4", "5"]


def test_the_backward_picture_has_the_true_gradient_and_spells_out_its_sums():
    g = np.arange(1.0, 37).reshape(4, 9)
    picture = oa.show_grad(oa.tile, X, [2, 3])
    assert [*map(float, texts(picture))] == [*loops.tile_grad(g, (2, 3), [2, 3]).flat, *g.flat]
    assert "x.grad[1, 1] = 11 + 14 + 17 + 29 + 32 + 35 = 138" in picture.captions.values()


def test_gaps_mark_the_copies():
    lefts = re.findall(r'<rect x="([\d.]+)"', oa.show(oa.tile, [1, 2], [2]).still())[2:]
    inside, between, inside_again = np.diff([*map(float, lefts)])
    assert inside == inside_again < between


def test_sums_constants_and_dropped_elements():
    picture = oa.show(lambda x: np.append(x[0] + x[1], 7), np.zeros(3))
    assert cells(picture)[3:] == [("out[0] = x[0] + x[1]", "a+b"), ("out[1] = 7, a constant", "7")]
    assert "x[2] goes nowhere" in picture.captions.values()


def test_rank_0_and_empty_tensors():
    assert cells(oa.show(oa.tile, 1.0, [])) == [("x goes to out", "a"), ("out = x", "a")]
    empty = oa.show_grad(oa.tile, X, [0, 2])
    assert texts(empty) == ["0"] * 6
    assert ">empty<" in empty.still() and "(0, 6)" in empty.still()


def test_lanes():
    picture = oa.show(oa.split_ids, [*IDS, -1], 3)
    assert [*map(int, texts(picture))] == [*IDS, -1, 9, 6, 12, -1, 4, 1, 4, 7]
    assert picture.captions["id4"] == "4 % 3 = 1: id 4 has place 2 in shard 1"
    assert picture.captions["id7"].startswith("(2**64 - 1) % 3 = 0")
    assert picture.still().count(">empty<") == 1


def test_rows_travel_with_their_ids():
    forward = oa.show(oa.merge_ids, [1, 0, 3], [[0.5], [1.5, 3.5]])
    assert " ".join(texts(forward)) == "1 1.5 0 0.5 3 3.5 0 0.5 1 1.5 3 3.5"
    backward = oa.show_grad(oa.merge_ids, [1, 0, 3], [[0.5], [1.5, 3.5]])
    assert " ".join(texts(backward)[3:]) == "0 2 1 1 3 3"


def test_eye_picks_rows():
    assert "".join(texts(oa.show(oa.eye, 2, 3))) == "100010" + "abcdef" + "abcd"
    assert "".join(texts(oa.show_grad(oa.eye, 2, 3, "bool"))) == "100100" + "1234" + "123400"


def test_differences_are_by_route_and_not_by_colour_alone():
    picture = oa.show_difference([np.tile, np.repeat], np.zeros(3), 2)
    assert "".join(texts(picture)) == "abc" + "abcabc" + "aabbcc"
    assert picture.still().count("l5 5m0-5l-5 5") == 4  # the crosses
    assert oa.show_difference([np.flip, np.flip], X).notes == [
        "0 of 6 elements differ. Both ran on NumPy."
    ]
    three = oa.show_difference([np.flip, np.ravel, np.transpose], X)
    assert (
        three.summary == "flip (2, 3) beside ravel (6,) beside transpose (3, 2). All ran on NumPy."
    )
    assert "at [2, 0], transpose has m[0, 2]" in three.captions.values()
    assert "shapes differ" in oa.show_difference([np.flip, np.ravel], X).notes[0]
    padded = [lambda x, fill=fill: np.pad(x, (0, 1), constant_values=fill) for fill in (0, 1)]
    assert oa.show_difference(padded, np.zeros(2)).notes[0].startswith("1 of 3")


def test_a_difference_in_the_hidden_middle_is_brought_into_view():
    got = np.zeros((50, 50))
    got[25, 30] = 7
    assert ("at [25, 30], expected has 0.0 and your kernel has 7.0", "7") in cells(
        draw_difference(np.zeros((50, 50)), got)
    )


def test_a_chain_follows_one_element():
    steps = [np.transpose, lambda x: np.tile(x[1], 2), lambda x: x[1:2]]
    picture = oa.show_steps(steps, X, follow=(0, -2))
    assert "".join(texts(picture)) == "abcdef" + "adbecf" + "bebe" + "e"
    assert picture.example == "x[0, 1] → [1, 0] → [0] [2] → dropped"
    assert picture.still().count('stroke-width="3"') == 4


LARGE = {
    "square": (np.transpose, np.zeros((1000, 1000))),
    "just too large": (np.transpose, np.zeros((16, 16))),
    "high rank": (np.transpose, np.zeros((2,) * 18)),
    "rank 32": (oa.tile, np.zeros((1,) * 31 + (150,)), [2] * 5 + [1] * 27),
    "deep": (oa.tile, np.zeros((2,) * 8 + (1,) * 24), [1]),
    "many copies": (oa.tile, X, [300, 300]),
    "dense sums": (lambda x: np.cumsum(x).reshape(x.shape), np.zeros((13, 13))),
    "all to all": (lambda x: x @ np.arange(1.0, 22501).reshape(150, 150), np.zeros(150)),
    "square, all to all": (lambda x: x + x.mean(), np.zeros((13, 13))),
    "many outputs": (np.split, np.zeros((500, 30)), 500),
    "eye": (oa.eye, 1000, 100),
    "ids": (oa.split_ids, np.arange(100_000), 1000),
}


@pytest.mark.parametrize("show", [oa.show, oa.show_grad])
@pytest.mark.parametrize("name", LARGE)
def test_a_large_picture_is_small_and_says_what_it_left_out(name, show):
    picture = show(*LARGE[name])
    assert len(picture._repr_html_().encode()) < 300_000
    assert "left out" in " ".join(picture.notes)


def test_elided_cells_keep_their_true_positions():
    assert ("out[999, 0] = a[0, 999]", "#999") in cells(oa.show(*LARGE["square"]))


def nasty_pictures():
    def f(x, label):
        return x

    f.__name__ = NASTY
    with oa.static.program_guard(oa.static.Program()) as program:
        oa.static.data(NASTY, [1]) * 2
    return [
        oa.show(f, X, NASTY + "\0"),
        oa.show_grad(f, X, NASTY),
        oa.show_difference({NASTY: np.flip, "other": np.flip}, X),
        oa.show_steps({NASTY: np.flip}, X),
        oa.show(np.flip, X).with_axes([NASTY, "c"]),
        oa.show_tape(result := oa.to_tensor(1.0, stop_gradient=False) * 2, **{NASTY: result}),
        program,
    ]


@pytest.mark.parametrize("picture", nasty_pictures())
def test_users_text_stays_text(picture, tmp_path):
    markup = picture._repr_html_()
    assert "<b>" not in markup + still_in(markup) and html.escape(NASTY) in still_in(markup)
    if hasattr(picture, "save"):
        picture.save(tmp_path / "p.svg")
        assert NASTY in "".join(ElementTree.parse(tmp_path / "p.svg").getroot().itertext())


def test_saving(tmp_path):
    picture = oa.show(oa.tile, X, [2])
    picture.save(str(tmp_path / "p.HTML"))
    page = (tmp_path / "p.HTML").read_text()
    assert picture.live() in page and not re.search(r'(src|href)="(?!data:)', page)
    with pytest.raises(ValueError, match=r"\.svg or \.html"):
        picture.save(tmp_path / "p.png")
    assert not (tmp_path / "p.png").exists()


def test_the_same_call_gives_the_same_bytes():
    first, second = (oa.show(lambda x, _: x.T, X, object())._repr_html_() for _ in range(2))
    assert first == second


def test_a_program_has_a_shape_on_every_edge():
    with oa.static.program_guard(oa.static.Program()) as program:
        x = oa.static.data("x", [-1, 4])
        oa.tile(x, [2, 2]).sum() + x
    shown = re.findall(r"<text[^>]*>([^<]*)<", still := still_in(program._repr_html_()))
    nodes = {"x": "(-1, 4)", "tile_0": "(-1, 8)", "sum_0": "()", "add_0": "(-1, 4)"}
    assert dict(zip(shown[::2], shown[1::2])) == nodes
    assert still.count("l4 6l4-6") == 4  # arrowheads
    assert ">empty<" in still_in(oa.static.Program()._repr_html_())


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: oa.show_difference([np.flip], X)),
        (TypeError, lambda: oa.show_difference(np.flip, np.flip, X)),
        (ValueError, lambda: oa.show_steps([np.flip, lambda x: (x, x)], X)),
        (ValueError, lambda: oa.show_steps([np.flip] * 13, X)),
        (IndexError, lambda: oa.show_steps([np.flip], X, follow=(2, 0))),
    ],
)
def test_errors(error, call):
    with pytest.raises(error, match=r"^show_"):
        call()


def test_an_answer_is_right_only_in_shape_and_value():
    assert check([0.1, 2], oa.to_tensor([0.1, 2])) and check(np.nan, np.nan)
    for wrong in (1, [[1, 1]], [1, 1.001], "one", None, ...):
        assert not check(wrong, [1.0, 1.0])
    assert not check(2**53, 2**53 + 1)
    assert texts(check([1, 3], [1, 2]).picture) == ["1", "2", "1", "3"]
    assert "ZeroDivisionError" in repr(check(0, 1, via=lambda n: 1 / n))
    assert "Not answered" in repr(check(lambda: ..., 1, via=lambda f: f()))


def test_an_explorer_redraws_or_explains():
    explorer = Explorer(oa.tile, lambda repeats: (X, repeats), [{"repeats": [1]}])
    _, field, view = explorer._widget().children
    field.value = "[2, 2]"
    assert oa.show(oa.tile, X, [2, 2]).live() in view.value
    assert oa.show_grad(oa.tile, X, [2, 2]).live() in view.value
    field.value = "[-1]"
    assert "must not hold a negative number" in view.value
    field.value = NASTY
    assert html.escape(NASTY) in view.value and "<b>" not in view.value


@pytest.mark.parametrize(
    ("f", "huge"),
    [
        (oa.tile, [10_000, 10_000]),
        (oa.repeat_interleave, 10**7),
        (lambda x, n: oa.expand(x, [n, *x.shape]), 10**7),
        (lambda x, n: oa.pad(x, [n, n, n, n]), 5_000),
    ],
)
def test_an_explorer_refuses_a_huge_setting_before_computing_it(f, huge):
    explorer = Explorer(f, lambda n: (X, n), [{"n": huge}])
    tracemalloc.start()
    shown = explorer._repr_mimebundle_()["text/html"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "250,000" in shown and peak < 20e6


def test_a_long_label_breaks_between_arguments():
    def three_views(buffer, shape, strides):
        return buffer

    still = oa.show(three_views, X, (3, 2), [0, 1]).still()
    assert ">three_views(buffer,<" in still and ">(3, 2), [0, 1])<" in still


def test_the_tape_goes_through_a_tensor_that_was_stopped_after_its_use():
    x = oa.to_tensor([2.0], stop_gradient=False)
    y = x * x
    z = y + x
    before = oa.show_tape(z, x=x)._repr_html_()
    y.stop_gradient = True
    assert oa.show_tape(z, x=x)._repr_html_() == before
