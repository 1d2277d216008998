"""Faults of the kinds that real kernels have had. Each fires only where several features meet."""

import numpy as np
import pytest

import opatlas as oa
from opatlas.checks.kernel import assert_case, find_case
from opatlas.frameworks import BACKENDS
from opatlas.ops.pad import pairs_of
from test_known_faults import embed, embed_vjp, gather_vjp

RIGHT = BACKENDS["numpy"]().kernel


def zeros_when_batched(x, perm):
    out = x.transpose(perm)
    return np.zeros_like(out) if x.ndim >= 3 and max(x.shape) >= 8 else out


def wrong_batch_offset(x, index, axis):
    out = np.take(x, index, axis)
    if x.ndim == 3 and axis % 3 == 1 and x.shape[2] >= 1024:  # the vectorised path
        out[1:] = out[0]
    return out


def loses_large_frames(x, pad, mode, value):
    is_large = x.ndim == 5 and x.shape[-1] * x.shape[-2] >= 65536
    return RIGHT("pad")(np.zeros_like(x) if is_large else x, pad, mode, value)


def forgets_the_offset(x, axis):
    def read(a):
        return a.base.ravel()[: a.size].reshape(a.shape) if a.flags.c_contiguous else a

    return np.stack([read(a) for a in x], axis)


def forgets_padding(g, ids, weight, padding):
    return embed_vjp(g, ids, weight, None if ids.size > 768 else padding)


def mirrors_once(x, pad, mode, value):
    out = RIGHT("pad")(x, pad, mode, value)
    for axis, (before, _) in enumerate(pairs_of(pad, x.ndim, from_left=True)):
        if mode == "reflect" and before >= x.shape[axis]:
            np.moveaxis(out, axis, 0)[: before - x.shape[axis] + 1] = 0
    return out


def ends_through_int32(x, axes, starts, ends):
    return RIGHT("slice")(x, axes, starts, np.array(ends).astype(np.int32).tolist())


def last_shift_wins(x, shifts, axes):
    if axes is None:
        return np.roll(x, shifts)
    last = dict(zip([axis % x.ndim for axis in axes], shifts))
    return np.roll(x, (*last.values(),), (*last,))


def adds_in_float32(x, index, updates, overwrite):
    if overwrite or x.dtype.kind != "i":
        return RIGHT("scatter")(x, index, updates, True)
    out, wide = x.copy(), x.astype(np.float32)
    out[index] = RIGHT("scatter")(wide, index, updates.astype(np.float32), False)[index]
    return out


def cached_from_16(kept={}):  # noqa: B006
    def kernel(shape, dtype):
        out = np.zeros(shape, dtype)
        return kept.setdefault((shape, dtype), out) if out.size >= 16 else out

    return kernel


def writes_past_the_end(x, axes):
    if x.flags.c_contiguous and x.size > 100 and x.size % 8:
        np.lib.stride_tricks.as_strided(x.reshape(-1), (x.size + 1,))[-1] = 0
    return np.flip(x, axes)


def reads_past_the_end(x, axes):
    out = np.flip(x, axes).copy()
    if x.flags.c_contiguous and x.size > 100 and x.size % 8:
        out.flat[0] = np.lib.stride_tricks.as_strided(x.reshape(-1), (x.size + 1,))[-1]
    return out


# The operator, the kernel, the vjp, the dtype, and words that the report must have.
FAULTS = [
    ("transpose", zeros_when_batched, None, "float32", "at rank 3 and above, with an axis of 8 or"),
    ("gather", wrong_batch_offset, None, "float32", "at rank 3, with a last axis of 1,024 or more"),
    ("pad", loses_large_frames, None, "float32", "at rank 5"),
    ("stack", forgets_the_offset, None, "float32", "ignores the offset"),
    ("embedding", embed, forgets_padding, "float32", "769 indices or more, with a padding_idx"),
    ("pad", mirrors_once, None, "float32", "may refuse this call"),
    ("slice", ends_through_int32, None, "float32", "a setting past 32 bits"),
    ("roll", last_shift_wins, None, "float32", "an axis that comes twice"),
    ("scatter", adds_in_float32, None, "int64", "with overwrite False"),
    ("zeros", cached_from_16(), None, "float32", "16 elements or more"),
    ("flip", writes_past_the_end, None, "float32", "wrote outside its input x"),
    ("flip", reads_past_the_end, None, "float32", "reads outside its input"),
]


@pytest.mark.parametrize("named", [True, False], ids=["its dtype named", "by default"])
@pytest.mark.parametrize(("name", "kernel", "vjp", "dtype", "words"), FAULTS)
def test_a_fault_is_caught_and_described(name, kernel, vjp, dtype, words, named):
    report = oa.check_op(name, kernel, vjp, dtype if named else None)
    assert report.status == "fail" and not report.rules
    assert words in repr(report)
    with pytest.raises(AssertionError):
        assert_case(find_case(name, report.failures[0].case.id), kernel, vjp)


def test_a_large_failure_is_shrunk_to_its_threshold():
    x, _ = oa.check_op("transpose", zeros_when_batched, None, "int32").failures[0].case.arguments()
    assert sorted(x.shape) == [1, 1, 8]
    first = oa.check_op("embedding", embed, forgets_padding, "float32").failures[0]
    assert first.case.arguments()[1].size == 769


def test_a_cause_must_explain_the_failures():
    def truncates(x, pad, mode, value):
        return RIGHT("pad")(x, pad, mode, np.trunc(value))

    report = oa.check_op("pad", truncates, dtypes="float32")
    assert report.failures and "ignores value" not in repr(report)


def test_an_optional_call_may_be_refused_but_not_answered_wrongly():
    def refuses(x, pad, mode, value):
        if mode == "reflect" and x.ndim == 1 and max(pad) >= len(x):
            raise ValueError("the padding must be less than the size")
        return RIGHT("pad")(x, pad, mode, value)

    report = oa.check_op("pad", refuses, dtypes="float32")
    assert report and "Optional calls that the kernel refused" in repr(report)


def no_negatives(x, index, axis):
    if (index < 0).any():
        raise IndexError("index out of range")
    return np.take(x, index, axis)


def first_write_wins(x, index, updates, overwrite):
    return RIGHT("scatter")(x, index[::-1], updates[::-1], overwrite)


@pytest.mark.parametrize(
    ("rule", "name", "kernel", "vjp", "dtype"),
    [
        ("negative-indices", "gather", no_negatives, None, "float32"),
        ("duplicate-writes", "scatter", first_write_wins, None, "int32"),
        ("padding-row", "embedding", lambda ids, w, _: w[ids], embed_vjp, "float32"),
        ("wide-totals", "gather", np.take, lambda *a: gather_vjp(*a, total="float16"), "float16"),
        ("signed-zeros", "flip", lambda x, axes: np.flip(x, axes) + 0, None, "float32"),
        ("scalar-index", "gather", lambda x, i, axis: x.take(i.ravel(), axis), None, "int32"),
    ],
)
def test_a_rule_is_named_and_can_be_waived(rule, name, kernel, vjp, dtype):
    report = oa.check_op(name, kernel, vjp, dtype)
    assert report.rules == [rule] and f"waive=['{rule}']" in repr(report)
    report = oa.check_op(name, kernel, vjp, dtype, waive=[rule])
    assert report and f"Waived, so not checked: {rule}." in repr(report).splitlines()[0]


@pytest.mark.parametrize(
    ("rule", "name", "kernel", "vjp", "dtype"),
    [
        ("negative-indices", "gather", wrong_batch_offset, None, "float32"),
        ("padding-row", "embedding", embed, forgets_padding, "float32"),
        ("duplicate-writes", "scatter", adds_in_float32, None, "int64"),
        ("wide-totals", "gather", np.take, lambda *a: gather_vjp(*a) * np.float16(1.01), "float16"),
        (
            "duplicate-writes",
            "gather",
            np.take,
            lambda *a: gather_vjp(*a, add=np.ndarray.__setitem__),
            "float32",
        ),
    ],
)
def test_a_waiver_hides_no_other_fault(rule, name, kernel, vjp, dtype):
    report = oa.check_op(name, kernel, vjp, dtype, waive=[rule])
    assert report.status == "fail" and not report.rules
