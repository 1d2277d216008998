"""Pictures that real code asks for, and that were once refused or told wrongly."""

import numpy as np
import pytest

import opatlas as oa
from scenes import flights, scene, texts


@pytest.mark.parametrize(
    "f",
    [lambda s, mask: np.where(mask == 0, -np.inf, s), lambda s, m: np.where(m == 1, s, -np.inf)],
)
def test_a_mask_of_floats_steers(f):
    picture = oa.show(f, np.zeros((2, 2)), np.tril(np.ones((2, 2))))
    assert " ".join(texts(picture)) == "a b c d 1 0 1 1 a -inf c d"
    assert picture.captions["i1"].endswith("[0, 1] is 0: a constant → out[0, 1]")


def test_a_mask_of_floats_has_no_slopes_but_a_weight_of_ones_has():
    s, mask = np.array([1.0, 2.0]), np.array([1.0, 0.0])
    assert oa.slopes(lambda s, m: np.where(m == 0, 0, s * s), s, mask).weights(1) == []
    assert oa.slopes(lambda s, m: m * s * s, s, mask).weights(1) == [4]


def test_ids_that_look_up_a_table_steer():
    picture = oa.show(lambda ids: np.eye(3)[ids], np.array([2, 0, 1]))
    assert "".join(texts(picture)) == "201" + "001" + "100" + "010"
    assert picture.captions["i0"] == "ids[0] is 2: a constant → out[0, :]"


def test_windows_with_gaps_and_flat_windows_are_played_as_windows():
    dilated = oa.show(oa.unfold, np.zeros((1, 1, 3, 4)), 2, dilations=2)
    assert flights(dilated) == ["a c i k", "b d j l"]
    assert scene(dilated)["beats"][0] == "x[0, 0, 0:3:2, 0:3:2] → out[0, :, 0]"
    flat = oa.show(oa.unfold, np.zeros((1, 1, 2, 4)), [1, 3])
    assert flights(flat) == ["a b c", "b c d", "e f g", "f g h"]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("n", [3, 7])
def test_terms_that_cancel_leave_no_rounding(dtype, n):
    picture = oa.show_grad(lambda x: x - x.mean(1, keepdims=True), np.zeros((2, n), dtype))
    assert texts(picture)[: 2 * n] == [str(k - n // 2) for k in range(n)] * 2


def test_a_beat_counts_what_is_not_drawn():
    summed = oa.show(lambda x: x.sum(0), np.zeros((40, 3)))
    assert scene(summed)["beats"][0] == "x[:, 0] → out[0] (32 not drawn)"
    turned = oa.show(np.transpose, np.zeros((40, 3)))
    assert scene(turned)["beats"][0] == "a[:, 0] → out[0, :] (32 not drawn)"


@pytest.mark.parametrize("copies", [20, 4000])
def test_a_sum_never_jumps_over_terms_unsaid(copies):
    picture = oa.show_grad(lambda q: np.tile(q, copies), np.zeros(2))
    played, last = scene(picture), 2 * copies - 1
    totals = [int(move[4]) for move in played["moves"] if move[1] == 0]
    assert np.diff([0, *totals]).tolist()[:4] == [1, 3, last - 2, last]
    assert totals[4:] == [copies**2]
    hidden = f"{2 * copies - 8:,} in all"
    assert played["beats"][-1] == f"the terms that are not drawn, {hidden} → q.grad"


def test_the_tape_shows_its_sums_and_lights_the_value_that_a_rule_uses():
    x = oa.to_tensor(2.0, stop_gradient=False)
    picture = oa.show_tape(x * 30 + x * 10, x=x)
    played, text = scene(picture), texts(picture)
    assert played["beats"][-1].endswith("adds 1·30 = 30 to x: 10 + 30 = 40")
    assert [text[guide] for guide in played["moves"][-1][3]] == ["30"]


def test_a_comparison_says_what_each_step_fills():
    picture = oa.show_difference({"up": np.flipud, "left": np.fliplr}, np.zeros((2, 2)))
    assert scene(picture)["beats"] == [f"filling up[{i}, :] and left[{i}, :]" for i in (0, 1)]
