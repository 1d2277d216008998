"""Verdicts on the example that a user has at hand, for wrong ports and for right ones."""

import io
import itertools
import sys
import time

import numpy as np
import pytest

import opatlas as oa
from opatlas.checks import progress

rng = np.random.default_rng(0)


def R(*shape):
    return rng.standard_normal(shape).astype("float32")


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def masked_mean(x, mask):
    return (x * mask.astype(x.dtype)).sum(-1) / mask.sum(-1).astype(x.dtype)


def mean_by_lengths(x, mask):
    return np.stack([row[: int(n)].mean() for row, n in zip(x, mask.sum(-1))])


def top_two(x):
    kept = np.argsort(x, -1, kind="stable")[..., -2:]
    out = np.zeros_like(x)
    np.put_along_axis(out, kept, np.take_along_axis(x, kept, -1), -1)
    return out


def at_least_the_second(x):
    return np.where(x >= np.sort(x, -1)[..., -2:-1], x, 0)


def unit_rows(x):
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)


def rotate(x, cos):
    return x * np.tile(cos[..., : x.shape[-1] // 2], 2)


def store(cache, x):
    cache[0] = x
    return x * 2


def written(x, ids):
    out = np.zeros(5)
    out[ids] = x
    return out


def attend(x, causal):
    return np.cumsum(x, -1) if causal else x.sum(-1, keepdims=True) + 0 * x


def loss(logits, labels):
    if ((labels < 0) & (labels != -100)).any():
        raise IndexError("out of range")
    picked = np.where(labels < 0, 0, logits[np.arange(len(labels)), labels.clip(0)])
    return picked.sum() / np.float32((labels >= 0).sum())


def last_token(x, attention_mask):
    return x[np.arange(len(x)), -1 - attention_mask[:, ::-1].argmax(1)]


def bag_sums(x, offsets):
    return np.stack([part.sum() for part in np.split(x, offsets[1:])])


def returns(rewards, dones):
    return rewards[:-1] + rewards[1:] * (1 - dones[:-1])


def areas(boxes):
    return (boxes[:, 2:] - boxes[:, :2]).prod(-1)


def rotation(angle):
    cos, sin = np.cos(angle), np.sin(angle)
    return np.float32([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


TURN = rotation(0.4)[::-1, ::-1] @ rotation(1.1)
POSE = rotation(0.7) + np.float32([[0, 0, 2], [0, 0, -1], [0, 0, 0]])
BOXES = np.float32([[0, 0, 10, 10], [5, 5, 15, 12]])
TABLE, ONES = R(9, 3), np.ones((3, 6), int)
WRONG = {
    "mask of ones": (masked_mean, lambda x, mask: x.mean(-1), (R(3, 6), ONES), "values in mask"),
    "mask of True": (
        masked_mean,
        lambda x, mask: x.mean(-1),
        (R(3, 6), ONES > 0),
        "values in mask",
    ),
    "float mask": (masked_mean, lambda x, m: x.mean(-1), (R(3, 6), R(3, 6) ** 0), "values in mask"),
    "additive": (
        lambda x, mask: softmax(x + mask),
        lambda x, m: softmax(x),
        (R(6), R(6) * 0),
        "mask",
    ),
    "ids flipped": (
        lambda i: TABLE[i],
        lambda i: TABLE[i[::-1]],
        (np.zeros(5, int),),
        "values in i",
    ),
    "ids sorted": (
        lambda i: TABLE[i],
        lambda i: TABLE[np.sort(i)],
        (np.zeros(5, int),),
        "values in i",
    ),
    "positions": (
        lambda x, p: x * TABLE[p],
        lambda x, p: x * TABLE[:5],
        (R(5, 3), np.arange(5)),
        "in p",
    ),
    "inverse": (
        lambda x, p: x[p],
        lambda x, p: x[np.argsort(p)],
        (R(5), np.arange(5)),
        "values in p",
    ),
    "lengths": (
        lambda x, n: x.sum(-1) / n,
        lambda x, n: x.sum(-1) / (n * 0 + 6),
        (R(3, 6), np.full(3, 6)),
        "in n",
    ),
    "offset": (
        lambda x, at: TABLE[at] * x,
        lambda x, at: TABLE[0] * x,
        (R(3), np.array(0)),
        "in at",
    ),
    "ignored labels": (
        loss,
        lambda x, y: loss(x, y) * np.float32((y >= 0).mean()),
        (R(6, 4), rng.integers(0, 4, 6)),
        "-100",
    ),
    "batch of one": (
        lambda x: x - x.mean(-1, keepdims=True),
        lambda x: x - x.mean(),
        (R(1, 16),),
        "batch of 3",
    ),
    "one head": (lambda x: x.sum(1), lambda x: x.mean(1), (R(2, 1, 4),), "axis 1 of x of size 2"),
    "batch of ids": (
        lambda i: TABLE[i].sum(1),
        lambda i: TABLE[i].sum(1)[::-1],
        (np.array([[3, 8, 1, 4]]),),
        "batch of 3",
    ),
    "scale of 1": (lambda x, t: x / t, lambda x, t: x * t, (R(3), 1.0), "t=0.75"),
    "start of 0": (lambda x, start: x + start, lambda x, start: x, (R(3), 0), "start=1"),
    "repeated ids": (
        lambda x, ids: np.bincount(ids, x, 5),
        lambda x, ids: written(x, ids),
        (R(5), np.arange(5)),
        "in ids",
    ),
    "padding id": (
        lambda ids: TABLE[ids] * (ids > 0)[:, None],
        lambda ids: TABLE[ids],
        (np.array([3, 1, 7]),),
        "0 in ids",
    ),
    "one head of keys": (
        lambda q, k: q * np.repeat(k, 4 // k.shape[1], 1),
        lambda q, k: q * np.tile(k, (1, 4 // k.shape[1], 1)),
        (R(2, 4, 3), R(2, 1, 3)),
        "axis 1 of k",
    ),
    "rows padded alike": (
        masked_mean,
        lambda x, m: masked_mean(x, m[:1]),
        (R(3, 6), np.tile([1, 1, 1, 1, 0, 0], (3, 1))),
        "in mask",
    ),
    "even offsets": (
        lambda x, o: np.add.reduceat(x, o[:-1]),
        lambda x, o: x.reshape(3, -1).sum(1),
        (R(9), np.arange(0, 10, 3)),
        "in o",
    ),
    "a reversal": (
        lambda x, p: x[p],
        lambda x, p: x[np.argsort(p)],
        (R(5), np.arange(5)[::-1]),
        "in p",
    ),
    "ids that never repeat": (
        lambda x, ids: np.bincount(ids, x, 5),
        written,
        (R(4), np.array([3, 0, 1, 4])),
        "a repeated id",
    ),
    "one timestep": (
        lambda a, t: np.sqrt(a[t]),
        lambda a, t: np.sqrt(a[t * 0 + t[0]]),
        (np.linspace(1, 0.1, 9), np.full(6, 6)),
        "in t",
    ),
    "padded on the left": (
        last_token,
        lambda x, mask: x[np.arange(len(x)), mask.sum(1) - 1],
        (R(3, 6), ONES),
        "on the left",
    ),
    "an id to ignore": (
        lambda x, labels, ignore_index=255: x[labels != ignore_index].mean(),
        lambda x, labels: x.mean(),
        (R(6), np.array([3, 0, 1, 1, 2, 0])),
        "255 in labels",
    ),
    "ignored alike": (
        lambda x, labels: loss(x.reshape(-1, 4), labels.ravel()),
        lambda x, labels: np.mean([loss(*row) for row in zip(x, labels)]),
        (R(2, 6, 4), np.array([[-100, 3, 0, 1, 1, 2], [-100, 1, 1, 0, 3, 2]])),
        "-100",
    ),
    "an empty bag": (bag_sums, np.add.reduceat, (R(8), np.array([0, 3, 5])), "an empty segment"),
    "even segments": (
        lambda x, batch: np.bincount(batch, x),
        lambda x, batch: x.reshape(batch.max() + 1, -1).sum(1),
        (np.float64(R(6)), np.repeat([0, 1, 2], 2)),
        "in batch",
    ),
    "positions alike": (
        lambda x, pos: x * TABLE[pos],
        lambda x, pos: x * TABLE[pos[:1]],
        (R(2, 5, 3), np.tile(np.arange(5), (2, 1))),
        "in pos",
    ),
    "blocks in order": (
        lambda x, blocks: x[blocks],
        lambda x, blocks: x.reshape(blocks.shape),
        (R(6), np.arange(6).reshape(2, 3)),
        "in blocks",
    ),
    "ends alike": (
        returns,
        lambda rewards, dones: returns(rewards, dones[:, :1]),
        (R(5, 3), np.float32([[0], [0], [1], [0], [0]]).repeat(3, 1)),
        "dones at other places",
    ),
    "identity covariance": (
        lambda x, cov: np.linalg.solve(cov, x),
        lambda x, cov: x / np.diag(cov),
        (R(3), np.eye(3, dtype="f")),
        "other than the identity",
    ),
    "identity rotation": (
        lambda x, rot: rot @ x,
        lambda x, rot: x @ rot,
        (R(3), np.eye(3, dtype="f")),
        "other than the identity",
    ),
    "edges both ways": (
        lambda x, edge_index: np.bincount(edge_index[1], x[edge_index[0]], 3),
        lambda x, edges: np.bincount(edges[0], x[edges[1]], 3),
        (R(3), np.array([[0, 1, 1, 2], [1, 0, 2, 1]])),
        "goes one way",
    ),
    "a probability of 0": (
        lambda p: p * np.log(np.where(p > 0, p, 1)),
        lambda p: p * np.log(p),
        (softmax(R(3, 4)),),
        "a probability of 0 in p",
    ),
    "halves of a step": (
        lambda x, scale: np.round(x / scale),
        lambda x, scale: np.floor(x / scale + 0.5),
        (R(3, 4), 0.03),
        "scale=1.0",
    ),
    "every class": (
        lambda x, labels: np.bincount(labels, minlength=x.shape[1]),
        lambda x, labels: np.bincount(labels),
        (R(6, 3), np.array([2, 0, 1, 1, 2, 0])),
        "no 2 in labels",
    ),
    "early positions": (
        lambda x, position_ids: x + position_ids,
        lambda x, position_ids: x + position_ids % 256,
        (R(5), np.arange(5)),
        "moved on by 259",
    ),
    "flag": (attend, lambda x, causal: attend(x, True), (R(5), True), "causal=False"),
    "halves": (
        lambda x: np.round(x * 4),
        lambda x: np.floor(x * 4 + 0.5),
        (np.array([0.125, 0.625]),),
        "as given",
    ),
    "one half among many": (
        lambda x: np.round(x * 4),
        lambda x: np.floor(x * 4 + 0.5),
        (np.array([0.125, 9.3, 30.1]),),
        "as given",
    ),
    "own tie": (
        np.argmax,
        lambda x: len(x) - 1 - x[::-1].argmax(),
        (np.array([0.3, 0.7, 0.7]),),
        "as given",
    ),
    "row of zeros": (
        unit_rows,
        lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True),
        (R(3, 4),),
        "row of zeros",
    ),
    "keeps too many": (top_two, at_least_the_second, (R(3, 6),), "equal values"),
    "marks both": (
        lambda x: np.arange(5) == x.argmax(),
        lambda x: x == x.max(),
        (R(5),),
        "equal values",
    ),
    "lone identity": (np.square, lambda x: x**3, (np.eye(3),), "x(3, 3)"),
    "data that counts": (np.sort, lambda x: x, (np.arange(6.0),), "(6,)"),
}
RIGHT = {
    "float mask": (
        lambda x, m: x * m,
        lambda x, m: np.where(m == 0, 0, x),
        (R(2, 5), np.float32(R(2, 5) > 0)),
    ),
    "float ones": (masked_mean, mean_by_lengths, (R(3, 6), R(3, 6) ** 0)),
    "padded on the right": (masked_mean, mean_by_lengths, (R(3, 6), ONES)),
    "additive": (
        lambda x, b: softmax(x + b),
        lambda x, b: softmax(np.where(b < 0, -np.inf, x)),
        (R(4, 4), np.triu(np.full((4, 4), -np.inf, "f"), 1)),
    ),
    "additive zeros": (
        lambda x, mask: softmax(x + mask),
        lambda x, m: softmax(np.where(m < 0, -np.inf, x)),
        (R(6), R(6) * 0),
    ),
    "one is masked": (
        lambda x, mask: x * (1 - mask),
        lambda x, m: np.where(m > 0, 0, x),
        (R(6), R(6) * 0),
    ),
    "one-hot": (
        lambda x, t: (x * t).sum(-1),
        lambda x, t: x[np.arange(3), t.argmax(-1)],
        (R(3, 4), np.eye(4, dtype="f")[[2, 0, 2]]),
    ),
    "soft targets": (
        lambda x, t: (t * (x + 1)).sum(-1),
        lambda x, t: (t * x).sum(-1) + 1,
        (R(3, 4), softmax(R(3, 4))),
    ),
    "log-probabilities": (lambda p: np.exp(p), softmax, (np.log(softmax(R(3, 4))),)),
    "unit rows": (
        lambda a: a @ a.T,
        lambda a: unit_rows(a) @ unit_rows(a).T,
        (unit_rows(R(3, 4)),),
    ),
    "symmetric": (lambda a, x: a @ x, lambda a, x: x @ a, (np.cov(R(4, 9), dtype="f"), R(4))),
    "triangular": (lambda a: np.linalg.det(a), lambda a: np.diag(a).prod(), (np.tril(R(3, 3)),)),
    "boxes": (areas, lambda b: np.abs(areas(b)), (BOXES,)),
    "rotation": (lambda a, x: np.linalg.solve(a, x), lambda a, x: x @ a, (TURN, R(3))),
    "pose": (np.linalg.det, lambda a: np.linalg.det(a[:2, :2]), (POSE,)),
    "sorted rows": (
        lambda x, z: x[:, 1:] * np.diff(z),
        lambda x, z: x[:, 1:] * np.abs(np.diff(z)),
        (R(3, 6), np.sort(R(3, 6))),
    ),
    "a first state": (
        lambda p, steps: p @ steps,
        lambda p, steps: p @ steps / (p @ steps).sum(),
        (np.array([1.0, 0]), np.array([[0.9, 0.1], [0.5, 0.5]])),
    ),
    "sorted by name": (
        lambda sorted_x: sorted_x.max(),
        lambda x: x[-1],
        (np.arange(4.0),),
    ),
    "places of a mask": (
        lambda x, indices: np.bincount(indices, x, 5),
        written,
        (R(3), np.array([0, 2, 4])),
    ),
    "a chosen length": (
        lambda x, box: x / box,
        lambda x, box: x / np.abs(box),
        (R(5, 3), np.full(3, 6, "f")),
    ),
    "a variance": (
        lambda x, var: x / var,
        lambda x, var: x / np.sqrt(var) ** 2,
        (R(5, 3), np.exp(R(3))),
    ),
    "negative rates": (
        lambda x, a: x * a,
        lambda x, a: -x * np.exp(np.log(-a)),
        (R(4, 3), -np.exp(R(4, 3))),
    ),
    "kept places": (
        lambda x, keep_idx: np.bincount(keep_idx, x, 5),
        written,
        (R(3), np.array([4, 0, 2])),
    ),
    "padded with an id": (
        lambda ids, pad_id=8: (ids != pad_id).sum(1),
        lambda ids: np.cumprod(ids != 8, 1).sum(1),
        (np.array([[3, 0, 1, 4], [2, 2, 5, 1]]),),
    ),
    "rotary table": (np.multiply, rotate, (R(3, 8), np.tile(R(3, 4), 2))),
    "bins": (
        lambda x, b: np.searchsorted(b, x),
        lambda x, b: (x[:, None] > b).sum(1),
        (R(9), np.linspace(-1, 1, 5, dtype="f")),
    ),
    "permutation": (
        lambda x, p: x[np.argsort(p)],
        lambda x, p: np.bincount(p, x, 5).astype("f"),
        (R(5), np.arange(5)),
    ),
    "order in a list": (
        lambda x, p: x[np.argsort(p)],
        lambda x, p: np.bincount(p, x, 3).astype("f"),
        (R(3), [2, 0, 1]),
    ),
    "sorted offsets": (lambda x, o: np.sort(o) * x, lambda x, o: o * x, (R(5), np.arange(5))),
    "segments": (
        lambda x, segment: np.sort(segment) * x,
        lambda x, s: s * x,
        (R(5), np.zeros(5, int)),
    ),
    "another top two": (top_two, lambda x: top_two(x[..., ::-1])[..., ::-1], (R(3, 6),)),
    "last argmax": (np.argmax, lambda x: len(x) - 1 - x[::-1].argmax(), (R(5),)),
    "weight with an axis of 1": (
        lambda x, weight: x * weight,
        lambda x, w: x * w[0],
        (R(1, 4), R(1, 4)),
    ),
    "one step of decoding": (lambda q: q * 2, lambda q: q[:, :1] * 2, (R(2, 1, 4),)),
    "in place, and returned": (lambda x: np.negative(x, x), lambda x: -x, (R(4),)),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_fault_that_the_example_hides_is_found_and_its_variation_named(name):
    reference, candidate, args, words = WRONG[name]
    report = oa.check_same(reference, candidate, [args])
    assert report.status == "fail" and words in report.failure.lines()[0], report
    oa.assert_same(reference, reference, [args])


@pytest.mark.parametrize("name", RIGHT)
def test_a_port_that_depends_on_what_its_example_is_passes(name):
    reference, candidate, args = RIGHT[name]
    oa.assert_same(reference, candidate, [args])
    assert not oa.check_same(reference, lambda *a: np.asarray(candidate(*a)) * 2, [args])


def test_a_mask_is_known_at_sizes_where_it_looks_like_a_number():
    def inputs(b, t):
        return np.zeros((b, t)), (np.arange(b * t).reshape(b, t) % 3 < 2) * 1.0

    report = oa.assert_same(lambda x, k: x * k, lambda x, k: np.where(k == 0, 0, x), inputs)
    assert "Not refilled, so little but your own was tried: k." in repr(report)


def test_a_failure_under_a_variation_is_shrunk_and_says_how_to_hold_it_fixed():
    report = oa.check_same(attend, lambda x, c: attend(x, True), lambda n: (np.zeros(n), True))
    assert report.sizes == {"n": 2} and "To hold causal fixed" in report.hint


def test_a_variation_that_is_refused_aloud_is_named_and_is_no_failure():
    def only_causal(x, causal):
        assert causal, "only causal"
        return attend(x, True)

    assert "With causal=False, the candidate raised" in repr(
        oa.assert_same(attend, only_causal, [(R(5), True)])
    )


def test_parameters_that_were_never_passed_are_named():
    def model(x, labels=None, scale=1.0):
        return x * scale

    said = "Never passed, so only its default was tried: labels"
    assert f"{said}, scale." in repr(oa.assert_same(model, np.positive, [(R(3),)]))
    assert f"{said}." in repr(oa.assert_same(model, model, [(R(3),)]))


def test_a_forgotten_write_is_no_pass():
    report = oa.check_same(store, lambda cache, x: x * 2, [(R(2, 3), R(3))])
    assert report.status == "inconclusive" and "Only the reference writes to cache" in repr(report)


def test_dtypes_that_could_cast_nothing_are_refused():
    with pytest.raises(ValueError, match="inputs has none"):
        oa.check_same(TABLE.__getitem__, TABLE.__getitem__, [(np.array([2, 0]),)], dtypes="float16")


class Unknown:
    def __init__(self, array):
        self.shape, self.dtype, self.read = array.shape, array.dtype, lambda: array

    def __array__(self, dtype=None, copy=None):
        return self.read()


def test_an_array_of_an_unknown_library_is_no_ground_for_a_pass():
    report = oa.check_same(np.sin, np.tanh, lambda n: Unknown(np.zeros(n)))
    assert report.status == "inconclusive" and "cannot be refilled" in report.incomplete
    assert not oa.check_same(
        lambda x, u: x + np.sin(u), lambda x, u: x, [(R(3), Unknown(R(3) * 0))]
    )


def test_each_size_reaches_259_however_slow_the_machine(monkeypatch):
    clock = itertools.count(step=10)
    for name in ("perf_counter", "process_time"):
        monkeypatch.setattr(time, name, clock.__next__)
    report = oa.check_same(np.cumsum, lambda x: np.cumsum(x * (np.arange(len(x)) < 256)), np_zeros)
    assert report.sizes == {"n": 257}


def np_zeros(n):
    return np.zeros(n)


@pytest.mark.slow
def test_each_size_reaches_259_with_a_whole_vocabulary_for_each_token():
    def logits(ids):
        return np.broadcast_to(ids[:, None].astype("int8"), (len(ids), 50_257))

    def windowed(ids):
        return logits(ids * (np.arange(len(ids)) < 256))

    assert oa.check_same(logits, windowed, lambda t: np.arange(t) % 7 + 1).sizes == {"t": 257}


def test_a_long_check_shows_its_progress_and_wipes_it(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("OPATLAS_PROGRESS", "1")
    oa.assert_same(np.sin, np.sin, [(R(3),)])
    assert not terminal.getvalue()
    monkeypatch.setattr(progress, "QUIET", 0)
    oa.assert_same(np.sin, np.sin, [(R(3),)])
    *shown, last, end = terminal.getvalue().split("\r")
    assert "Still checking: 1 case" in "".join(shown) and not (last + end).strip()


def test_the_gradient_check_tries_a_flag_both_ways():
    def vjp(g, x, causal):
        return np.cumsum(g[::-1])[::-1]

    report = oa.check_grad(attend, np.arange(4.0), True, vjp=vjp)
    assert report.status == "fail" and "causal=False" in report.message


def test_the_gradient_check_moves_a_weight_of_ones():
    x, weight = np.arange(4.0), np.ones(4)
    oa.assert_grad(np.multiply, x, weight, vjp=lambda g, x, w: (g * w, g * x))
    report = oa.check_grad(np.multiply, x, weight, vjp=lambda g, x, w: (g, g * x))
    assert report.status == "fail" and "other values in argument 1" in report.message


@pytest.mark.parametrize(
    ("f", "vjp", "args", "words"),
    [
        (
            masked_mean,
            lambda g, x, mask: g[:, None] / 6 + 0 * x,
            (np.float64(R(3, 6)), ONES),
            "other values",
        ),
        (
            lambda x, b: x + b,
            lambda g, x, b: (g, g.mean(0)),
            (np.float64(R(1, 4)), np.float64(R(4))),
            "a batch of 3",
        ),
        (lambda x, i: x[i], lambda g, x, i: g, (np.float64(R(5)), np.arange(5)), "other values"),
        (
            loss,
            lambda g, x, y: g * np.eye(4)[y.clip(0)] / len(y),
            (np.float64(R(6, 4)), np.array([3, 0, 1, 1, 2, 0])),
            "-100",
        ),
    ],
)
def test_the_gradient_check_varies_masks_batches_ids_and_labels(f, vjp, args, words):
    report = oa.check_grad(f, *args, vjp=vjp)
    assert report.status == "fail" and words in report.message, report


def test_a_backward_may_count_on_a_permutation():
    oa.assert_grad(
        lambda x, p: x[p], np.arange(5.0) ** 2, np.arange(5), vjp=lambda g, x, p: g[np.argsort(p)]
    )


def test_a_few_random_numbers_that_rise_are_not_taken_as_sorted():
    args = np.float32([0.3, -1.2, 0.8]), np.float32([-0.7321, 0.1234, 1.6182])
    assert oa.check_same(np.add, lambda a, b: a + np.sort(b), [args]).status == "fail"


def test_a_backward_for_its_own_shapes_is_not_failed_on_a_larger_batch():
    def vjp(g, x, bias):
        return g, g.sum().reshape(1)

    oa.assert_grad(np.add, np.float64(R(1, 4)), np.float64(R(1)), vjp=vjp)
    oa.assert_grad(np.squeeze, np.float64(R(1, 4)), vjp=lambda g, x: g[None])
