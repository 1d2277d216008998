import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opatlas as oa
from opatlas.checks.same import recall
from scenes import still_in


def itself(x):
    return x


def vector(n):
    return np.zeros(n, "float32")


def matrix(rows, n):
    return np.zeros((rows, n), "float32")


def watching(seen):
    def candidate(x):
        seen.append(x)
        return x

    return candidate


def test_the_sizes_and_layouts_are_those_that_the_reference_page_lists():
    oa.assert_same(itself, watching(seen := []), lambda a, b, c: np.zeros((a, b, c), "float32"))
    shapes = np.array([x.shape for x in seen])
    assert len(set(shapes[0])) == 3
    for sizes in shapes.T:
        assert {1, 2, 16, 33, 128, 259, 1024, 2053, 4099} <= set(sizes)
    assert len({tuple(is_large) for is_large in shapes == 259 if is_large.sum() == 2}) == 3
    assert any(min(x.strides) < 0 for x in seen)
    assert any(x.flags.f_contiguous and not x.flags.c_contiguous for x in seen)
    assert any(x.strides[-1] == 2 * x.itemsize for x in seen)


def test_a_size_to_the_fourth_stops_growing_before_its_memory_is_asked_for():
    asked = []

    def fourth(n):
        asked.append(n**4)
        return np.zeros((n, n, n, n), "int8")

    report = oa.assert_same(itself, itself, fourth)
    assert max(asked) <= 2**25 and report.reach["n"][1] >= 33


@settings(max_examples=5)
@given(rows=st.integers(1, 200), n=st.integers(1, 200))
def test_a_failure_is_shrunk_to_the_sizes_where_it_starts(rows, n):
    def candidate(x):
        return -x if x.shape[0] >= rows and x.shape[1] >= n else x

    assert oa.check_same(itself, candidate, matrix).sizes == {"rows": rows, "n": n}


@pytest.mark.parametrize(
    ("candidate", "kind", "words"),
    [
        (lambda x: (x, x), "structure", "should hold out but has out[0], out[1]"),
        (lambda x: None, "structure", "but has nothing"),
        (lambda x: x[None], "shape", "should have shape (1,) but has (1, 1)"),
        (lambda x: x.astype("float64"), "dtype", "should have dtype float32"),
        (lambda x: np.nextafter(x, 9), "values", "out[0] should be"),
        (lambda x: x[::-1], "values", "out[0] should be x[0] but is x[1]"),
        (lambda x: x[5], "raised", "raised IndexError"),
        (lambda x: [x.copy(), x.fill(0)][0], "misbehaved", "wrote to its input x"),
    ],
)
def test_each_kind_of_failure(candidate, kind, words):
    report = oa.check_same(itself, candidate, vector)
    assert not report and report.failure.kind == kind and words in report.failure.message
    with pytest.raises(AssertionError, match=r"^Fail: "):
        oa.assert_same(itself, candidate, vector)


def test_nested_arrays_are_named_by_their_keys():
    def reference(p):
        return {"y": [p["a"], p["b"][0]]}

    def inputs(n):
        return ({"a": vector(n), "b": [vector(n)]},)

    assert oa.check_same(reference, lambda p: {"y": (p["a"], *p["b"])}, inputs)
    report = oa.check_same(reference, lambda p: {"y": [p["a"], p["a"]]}, inputs)
    assert report.failure.message == "out['y'][1][0] should be p['b'][0][0] but is p['a'][0]"


def test_a_kernel_that_ignores_strides_fails_and_one_that_refuses_them_is_noted():
    def refusing(x):
        if not x.flags.c_contiguous:
            raise ValueError("contiguous only")
        return x.ravel()

    assert "transposed in" in repr(oa.check_same(np.ravel, lambda x: x.ravel("K"), matrix))
    assert "contiguous only" in repr(oa.assert_same(np.ravel, refusing, matrix)).splitlines()[0]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_arithmetic_is_judged_by_the_dtype(dtype):
    def total(x, order=1, scale=1):
        wide = x.astype(np.promote_types(x.dtype, "float32"))
        return (wide[:, ::order].sum(1) * scale).astype(x.dtype)

    off = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-4, "float64": 1e-12}[dtype]
    assert oa.check_same(total, lambda x: total(x, order=-1), matrix, dtypes=dtype)
    report = oa.check_same(total, lambda x: total(x, scale=1 + off), matrix, dtypes=dtype)
    assert report.status == "fail"


def test_the_users_own_values_are_tried():
    x = np.array([1, np.nan, np.inf])
    assert "2 of 3" in oa.check_same(itself, np.nan_to_num, [(x,)]).failure.message
    assert np.isnan(x[1])


def test_floats_that_had_to_keep_their_values_get_a_hint():
    def inputs(n):
        return vector(n), np.arange(n, dtype="float32") % 3 - 1

    report = oa.check_same(lambda x, sign: x * np.sign(sign), np.multiply, inputs)
    assert "They agree on your own values" in report.hint


def test_a_root_is_given_positive_values():
    report = oa.assert_same(np.sqrt, lambda x: x**0.5, vector)
    assert "positive" in report.left_out[0]
    assert oa.check_same(np.sqrt, lambda x: x**0.51, vector).status == "fail"


def test_gradients_are_compared_when_both_libraries_have_them():
    reference, frozen = (
        oa.using("opatlas", f) for f in (lambda x: x * x, lambda x: x * x.detach())
    )
    assert "x.grad" in oa.check_same(reference, frozen, vector).failure.message
    assert oa.assert_same(reference, reference, vector).gradients
    assert "NumPy has none" in repr(oa.assert_same(np.square, frozen, vector)).splitlines()[0]


class Box:
    def __init__(self, x):
        self.x = x


def lacking(x):
    raise NotImplementedError("no float32 here")


NOISE = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("reference", "candidate", "inputs", "words"),
    [
        (lambda x: x.reshape(7), itself, vector, "Only 1 of the choices"),
        (lambda x: x @ np.ones(4), lambda x: x @ np.ones(4), matrix, "Only n=4 was accepted"),
        (itself, itself, lambda n: 1 / 0, "inputs raised ZeroDivisionError"),
        (lambda x: None, lambda x: None, vector, "no number to compare"),
        (lambda box: box.x, lambda box: -box.x, lambda n: Box(vector(n)), "not refilled"),
        (lambda x: x * (NOISE.random(x.shape) < 0.5), lambda x: 0 * x, [(np.ones(99),)], "draws"),
        (
            lambda x: x * (np.random.default_rng().random(x.shape) < 0.5),
            lambda x: 0 * x,
            [(np.ones(99),)],
            "noisy",
        ),
        (itself, lacking, vector, "A kernel is missing"),
    ],
)
def test_agreement_that_shows_nothing_is_inconclusive(reference, candidate, inputs, words):
    report = oa.check_same(reference, candidate, inputs)
    assert report.status == "inconclusive" and not report and words in report.incomplete
    with pytest.raises(AssertionError, match=r"^Inconclusive: "):
        oa.assert_same(reference, candidate, inputs)


def test_refused_sizes_are_skipped_and_counted():
    def reference(x, heads):
        return x.reshape(heads, -1)

    def candidate(x, heads):
        assert len(x) % heads == 0
        return np.stack(np.split(x, heads))

    report = oa.assert_same(reference, candidate, lambda n, heads: (vector(n), heads))
    assert report.refused and report.reach["n"][1] > 4000


@pytest.mark.parametrize("candidate", [np.flip, lambda x: x[::-1]], ids=["named", "nameless"])
def test_a_snippet_shows_the_same_element(candidate):
    failure = oa.check_same(itself, candidate, matrix, dtypes="bfloat16").failure
    exec(failure.snippet, scope := {"itself": itself})
    assert scope["expected"][failure.index] == failure.expected
    assert scope["got"][failure.index] == failure.got != failure.expected


def test_a_forgotten_snippet_says_what_to_do():
    with pytest.raises(ValueError, match="run the check again"):
        recall(-1)


def test_a_failure_is_drawn_and_the_users_text_stays_text():
    page = oa.check_same(itself, lambda p: {"<u>": p["<u>"][::-1]}, lambda n: {"<u>": vector(n)})
    assert "<svg" in still_in(page._repr_html_()) and "<u>" not in page._repr_html_()


def test_a_seed_repeats_a_check_and_another_changes_it():
    reports = [repr(oa.check_same(np.sin, np.tanh, vector, seed=seed)) for seed in (3, 3, 4)]
    assert reports[0] == reports[1] != reports[2]


def test_a_default_is_no_size_and_eleven_sizes_are_refused():
    assert oa.check_same(np.sin, np.cos, lambda n, d=math.pi: vector(n)).sizes == {"n": 1}
    with pytest.raises(ValueError, match="11 sizes, past the limit of 10"):
        oa.check_same(itself, itself, lambda a, b, c, d, e, f, g, h, i, j, k: 0)


def test_an_element_that_padding_displaced_is_named():
    after, before = (lambda x, ends=ends: np.pad(x, ends) for ends in [(0, 1), (1, 0)])
    report = oa.check_same(after, before, lambda n: (np.zeros(n),))
    assert report.failure.message.startswith("out[0] should be x[0] but is 0.0")


def masked_softmax(fill, sign=1):
    def attend(x, mask):
        scores = np.where(mask, sign * fill, x) * sign
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True)

    return attend


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("fill", [-30, -100])
def test_a_mask_that_low_scores_can_undercut_differs_from_one_that_they_cannot(fill, sign, seed):
    def inputs(n, d):
        return matrix(n, d), np.triu(np.ones((n, d), bool), 1)

    weak, strong, endless = (masked_softmax(value, sign) for value in (fill, -1e9, -np.inf))
    assert oa.check_same(weak, strong, inputs, seed=seed).status == "fail"
    assert oa.check_same(endless, strong, inputs, seed=seed).status == "pass"
