"""Named axes, and the choice of which run down and across."""

import re

import numpy as np
import pytest

import opatlas as oa
from scenes import texts

IMAGE = np.zeros((1, 2, 3, 4))


def shapes(picture):
    return re.findall(r">(\([^<]*\))</text>", picture.still())


def places(picture, count):
    """The row and the column, within its frame, of each of the first cells."""
    found = re.findall(r'data-k="\d+"><rect x="([\d.]+)" y="([\d.]+)"', picture.still())[:count]
    xs, ys = (sorted({float(place[k]) for place in found}) for k in (0, 1))
    return [(ys.index(float(y)), xs.index(float(x))) for x, y in found]


def test_an_image_with_colours_last_is_drawn_a_colour_at_a_time():
    picture = oa.show(np.copy, IMAGE).with_axes("NHWC", down="H", across="W")
    letters = np.array([*"abcdefghijklmnopqrstuvwx"]).reshape(2, 3, 4)
    assert texts(picture)[:24] == [*letters.transpose(2, 0, 1).flat]
    assert places(picture, 6) == [*np.ndindex(2, 3)]
    assert ">N=0 C=3<" in picture.still()


def test_an_image_with_one_colour_last_needs_no_help():
    assert places(oa.show(np.copy, np.zeros((1, 4, 4, 1))), 16) == [*np.ndindex(4, 4)]


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: x.transpose(0, 3, 1, 2), "(n=1, c=4, h=2, w=3)"),
        (lambda x: x.reshape(1, 6, 4), "(n=1, 6, c=4)"),
        (lambda x: x.reshape(1, 2, 3, 2, 2), "(n=1, h=2, w=3, 2, 2)"),
        (lambda x: x.sum(axis=1), "(n=1, w=3, c=4)"),
        (lambda x: np.pad(x, [(0, 0), (1, 0), (0, 0), (0, 0)]), "(n=1, h=3, w=3, c=4)"),
        (np.zeros_like, "(1, 2, 3, 4)"),
    ],
)
@pytest.mark.parametrize("show", [oa.show, oa.show_grad, lambda f, x: oa.show_steps([f], x)])
def test_names_follow_their_elements(show, f, expected):
    assert shapes(show(f, IMAGE).with_axes("n h w c")) == ["(n=1, h=2, w=3, c=4)", expected]


def test_any_tensor_can_be_named_and_the_choices_combine():
    x = np.arange(6.0).reshape(2, 3)
    picture = oa.show_difference([np.ravel, np.fliplr], x)
    picture = picture.with_axes({"a": "r c", "ravel": ["flat"]}, down="c").with_values()
    assert shapes(picture) == ["(r=2, c=3)", "(flat=6)", "(r=2, c=3)"]
    assert "".join(texts(picture)) == "031425" + "012345" + "251403"


def test_steps_show_their_values():
    picture = oa.show_steps([np.flip], np.array([5.0, 7.0])).with_values()
    assert texts(picture) == ["5", "7", "7", "5"]


@pytest.mark.parametrize(
    ("names", "choice", "words"),
    [
        ("h w", {}, r"4 different words.*\(1, 2, 3, 4\)"),
        ("n h h c", {}, "4 different words"),
        (4, {}, "like 'n h w c'"),
        ({"y": "n h w c"}, {}, r"\(a, out\)"),
        ("n h w c", {"down": "z"}, "down must be the name or the number"),
        (None, {"across": 4}, "across must be the name or the number"),
        ("n h w c", {"down": "c", "across": -1}, "must differ"),
    ],
)
def test_bad_choices(names, choice, words):
    with pytest.raises((TypeError, ValueError), match=f"^with_axes: .*{words}"):
        oa.show(np.copy, IMAGE).with_axes(names, **choice)


def test_a_chinese_label_gets_room():
    def width(label):
        still = oa.show_steps({label: np.flip}, np.zeros(2)).still()
        return int(re.search(r'class="across" width="(\d+)', still)[1])

    assert width("交换最后两个轴然后展平") >= 11 * 13 > width("abcdefghijk")
