"""What travels where and when, and which index entry is said to have steered it."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import opatlas as oa
from scenes import flights, scene, texts

X, LINE = np.zeros((2, 3)), np.zeros(4)
IMAGE = np.zeros((1, 1, 3, 3))

ORDERS = {
    "tile lays whole copies": ((oa.tile, X, [2, 2]), ["a b c d e f"] * 4),
    "so does NumPy's": ((np.tile, LINE, 2), ["a b c d"] * 2),
    "repeat finishes each element": ((np.repeat, np.zeros(2), 2), [*"aabb"]),
    "a window slides": ((oa.unfold, IMAGE, 2), ["a b d e", "b c e f", "d e g h", "e f h i"]),
    "and along a line": ((sliding_window_view, LINE, 3), ["a b c", "b c d"]),
    "one sum at a time": ((np.diff, LINE), ["a b", "b c", "c d"]),
    "a matrix goes by rows": ((np.transpose, X), ["a d", "b e", "c f"]),
    "pieces are joined in turn": ((oa.concat, [X[:, :1], X[:, :2]], 1), ["a b", "c d e f"]),
    "and cut in turn": ((oa.split, X, [1, 2], 1), ["a d", "b c e f"]),
    "updates follow the copy": ((oa.scatter, LINE, [3, 1], np.zeros(2)), ["a c", "e", "f"]),
    "eye picks rows": ((oa.eye, 2, 3), ["a b", "c d"]),
    "ids go one by one": ((oa.split_ids, [4, 9, 1], 3), ["4", "9", "1"]),
    "constants stay put": ((oa.full, [2], 7), []),
}


@pytest.mark.parametrize("name", ORDERS)
def test_the_order_of_play(name):
    call, expected = ORDERS[name]
    assert flights(oa.show(*call)) == expected


@pytest.mark.parametrize("name", ORDERS)
def test_a_cell_that_travels_alone_arrives_as_itself(name):
    picture = oa.show(*ORDERS[name][0])
    text = texts(picture)
    for _, target, sources, *_ in scene(picture)["moves"]:
        assert len(sources) != 1 or text[target] == text[sources[0]]


def test_gradients_add_up_as_they_come_home():
    picture = oa.show_grad(lambda x: np.concatenate([x, -x, 2 * x]), np.zeros(1))
    assert [move[4] for move in scene(picture)["moves"]] == ["1", "-1", "5"]
    assert scene(picture)["start"] == "0" and texts(picture)[0] == "5"


def test_a_sum_that_is_sent_in_parts_shows_its_terms_so_far():
    picture = oa.show(oa.put_along_axis, np.zeros(2), [1, 1], np.zeros(2), 0, "add")
    last = len(texts(picture)) - 1
    assert [move[4:] for move in scene(picture)["moves"] if move[1] == last] == [["b"], ["b+c"], []]
    assert texts(picture)[last] == "b+c+d"


def test_a_chain_moves_the_very_copy_that_the_next_step_takes():
    picture = oa.show_steps([lambda x: np.tile(x, 2), lambda x: x[1:]], np.zeros(1))
    assert [move[:3] for move in scene(picture)["moves"]] == [[0, 1, [0]], [0, 2, [0]], [1, 3, [2]]]


def test_a_still_of_the_backward_pass_outlines_one_sum():
    picture = oa.show_grad(oa.gather, np.zeros(3), [2, 0, 2])
    outlined = [k for k in range(9) if f'[data-k="{k}"]>rect' in picture.still()]
    assert [texts(picture)[k] for k in outlined] == ["4", "1", "3"]
    assert picture.example == "x.grad[2] = 1 + 3 = 4"


STEERED = {
    "gather": (
        (oa.gather, X, [1, 1, 0]),
        ["x[1, :] → out[0, :]", "x[1, :] → out[1, :]", "x[0, :] → out[2, :]"],
    ),
    "scatter, whose first update is overwritten": (
        (oa.scatter, LINE, [1, 3, 1], np.zeros(3)),
        ["", "updates[1] → out[3]", "updates[2] → out[1]"],
    ),
    "an address of two entries": ((oa.gather_nd, X, [[0, 2]]), ["x[0, 2] → out"] * 2),
    "the user's own lookup": (
        (lambda x, i: x[i], LINE, np.array([3, 0])),
        ["x[3] → out[0]", "x[0] → out[1]"],
    ),
    "a mask": (
        (lambda x, keep: np.where(keep, x, 0), np.zeros(2), np.array([True, False])),
        ["x[0] → out[0]", "a constant → out[1]"],
    ),
    "counts": (
        (lambda x, n: np.repeat(x, n), np.zeros(2), np.array([1, 2])),
        ["x[0] → out[0]", "x[1] → out[1:3]"],
    ),
    "integers that steer nothing": ((lambda x, _: x, LINE, np.array([1, 2])), []),
}


@pytest.mark.parametrize("name", STEERED)
def test_each_index_entry_says_what_it_steered(name):
    call, expected = STEERED[name]
    captions = oa.show(*call).captions
    said = [words.partition(": ")[2] for key, words in captions.items() if key.startswith("i")]
    assert said == expected


def test_the_users_function_is_given_no_index_beyond_those_it_had():
    seen = set()

    def lookup(x, index):
        seen.update(index.tolist())
        return x[index]

    oa.show(lookup, np.zeros(9), np.array([0, 2, -3]))
    assert min(seen) == -3 and max(seen) == 2


def test_the_tape_is_played_forward_and_back_and_leaves_no_gradient():
    x = oa.to_tensor([1.0, 2.0], stop_gradient=False)
    w = oa.to_tensor([3.0, 5.0])
    picture = oa.show_tape((x * w + x).sum(), x=x, w=w)
    assert scene(picture)["beats"] == [
        "forward, t1 = multiply(x, w) = [1 2] · [3 5] = [3 10]",
        "forward, t2 = add(t1, x) = [3 10] + [1 2] = [4 12]",
        "forward, t3 = sum(t2) = 16",
        "the gradient of t3 starts at 1",
        "backward, the rule of sum sends [1 1] to t2",
        "backward, the rule of add sends [1 1] to t1",
        "backward, the rule of add sends [1 1] to x",
        "backward, the rule of multiply adds [1 1]·[3 5] = [3 5] to x: [1 1] + [3 5] = [4 6]",
    ]
    assert texts(picture)[:3] == ["[1 2]", "[4 6]", "[3 5]"] and x.grad is None


def test_a_tape_with_several_results_of_one_step():
    x = oa.to_tensor([1.0, 2.0], stop_gradient=False)
    first, second = oa.split(x, 2)
    assert texts(oa.show_tape(first * second))[:2] == ["[1 2]", "[2 1]"]


def test_what_has_no_tape_or_too_long_a_one_is_refused():
    x = oa.to_tensor(1.0, stop_gradient=False)
    with pytest.raises(TypeError, match="result must be an eager tensor"):
        oa.show_tape(np.zeros(2))
    with pytest.raises(ValueError, match="has no tape"):
        oa.show_tape(x)
    with pytest.raises(ValueError, match="at most 16"):
        oa.show_tape(sum([x] * 20))
