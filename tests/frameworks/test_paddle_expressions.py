"""Short random expressions in opatlas and in Paddle. OPATLAS_CALLS=2000 makes a long run of it.

Each is compared after every step. The two agree, or one refuses, or book/differences.md says so.
"""

import os
import random
import warnings
from collections import Counter

import numpy as np
import paddle
import pytest

import opatlas as oa
from frameworks.test_paddle_lines import listed_differences
from opatlas.values.dtypes import DTYPES, INEXACT, float_limits

COUNT = 10 * int(os.environ.get("OPATLAS_CALLS", "60"))
SHARED_DTYPES = [name for name in DTYPES if name not in ("uint16", "uint32", "uint64")]
VALUES = {"matrix": [[3, 0, 2], [1, 5, 2]], "line": [2, 1, 4], "point": 2}

NUMBERS = ["True", "0", "2", "-3", "0.5", "-1.5", "2j", "line.size", "matrix.shape[0]"]
NUMBERS += ["np.int64(2)", "np.int32(3)", "np.float64(0.5)", "np.sqrt(4)", "np.float32(1.5)"]
NUMBERS += ["np.array(2)", "np.array(0.5)"]
SIGNS = {
    "arithmetic": ["+", "-", "*", "/", "+", "-", "*", "/", "//", "%", "**"],
    "comparisons": ["==", "!=", "<", "<=", ">", ">="],
    "masks": ["&", "|", "^", "+", "*"],
}
ALONE = {
    "arithmetic": ["-{}", "+{}"],
    "masks": ["~{}", "({} > 1)", "{}.astype('bool')"],
    "sums": ["{}.sum()", "{}.sum(-1)", "{}.sum(0, keepdim=True)", "{}.mean()", "{}.mean(-1)"],
    "indexing": [
        *["{}[0]", "{}[-1]", "{}[..., 1:]", "{}[::-1]", "{}[None]", "{}[..., line.size - 1]"],
        *["{}[[1, 0]]", "{}[..., ids]", "{}[ids[1]]", "{}[np.int64(1)]", "{}[..., line > 1]"],
        *["{}[: matrix.shape[0]]", "{0}[{0} > 1]", "{0}[({0} > 1) * ({0} < 4)]"],
    ],
}
PICKS = ["api.where(line > 1, {}, {})", "{}.masked_fill(line > 1, {})"]
KINDS = sorted(SIGNS.keys() | ALONE.keys())


def tensors(make):
    scope = {
        f"{shape}_{dtype}": make(f"{shape}_{dtype}", np.array(values), dtype)
        for shape, values in VALUES.items()
        for dtype in SHARED_DTYPES
    }
    scope |= {shape: scope[f"{shape}_float32"] for shape in VALUES}
    return scope | {"ids": make("ids", np.array([2, 0]), "int64"), "np": np}


def eager_scope(api):
    return tensors(lambda name, array, dtype: api.to_tensor(array).astype(dtype)) | {"api": api}


OURS, THEIRS = eager_scope(oa), eager_scope(paddle)


def steps(kind, seed):
    """Three expressions, each inside the next, as (expression, sign, operands)."""
    rng = random.Random(f"{kind} {seed}")
    usual = "bool" if kind == "masks" else rng.choice(SHARED_DTYPES)

    def tensor():
        return f"{rng.choice([*VALUES])}_{rng.choice([usual, rng.choice(SHARED_DTYPES)])}"

    text = tensor()
    for step_kind in (kind, rng.choice(KINDS), rng.choice(KINDS)):
        operands = [text, rng.choice([tensor(), f"({rng.choice(NUMBERS)})"])]
        if step_kind not in SIGNS or (step_kind in ALONE and rng.random() < 0.15):
            sign, operands = rng.choice(ALONE[step_kind]), [text]
        elif step_kind == "masks" and rng.random() < 0.3:
            sign = rng.choice(PICKS)
        else:
            sign = f"{{}} {rng.choice(SIGNS[step_kind])} {{}}"
            rng.shuffle(operands)
        text = f"({sign.format(*operands)})"
        yield text, sign, operands


def outcome(text, scope):
    """The values and the name of their dtype, or None for a refusal."""
    refusals = Exception if scope is THEIRS else (TypeError, ValueError, IndexError)
    try:
        with warnings.catch_warnings(action="ignore" if scope is THEIRS else "error"):
            out = eval(text, scope)
    except refusals:
        return None
    dtype = str(out.dtype).removeprefix("paddle.")
    return (out.astype("float32") if dtype == "bfloat16" else out).numpy(), dtype


def agree(ours, theirs):
    (a, dtype), (b, other) = ours, theirs
    if (dtype, a.shape) != (other, b.shape):
        return False
    if DTYPES[dtype] not in INEXACT:
        return np.array_equal(a, b)
    roundings = 128 if a.dtype.kind == "c" else 8  # Paddle's complex power goes by a logarithm
    rounding = roundings * float(float_limits(DTYPES[dtype]).eps)
    return np.allclose(a, b, rtol=rounding, atol=rounding, equal_nan=True)


def is_mask(value):
    return value is True or getattr(value, "dtype", None) == np.bool_


def is_narrowed_by_paddle(number, tensor):
    """Paddle casts a NumPy scalar to the dtype of the tensor, unless it is a float64."""
    if isinstance(number, np.float32):
        return tensor.dtype not in INEXACT
    return isinstance(number, np.integer) and is_mask(tensor)


def listed_as(sign, operands):
    """The line of the page that stands for this step, if one does."""
    x, y = (eval(operand, OURS) for operand in (operands[0], operands[-1]))
    tensor, other = (x, y) if isinstance(x, oa.Tensor) else (y, x)
    if ".sum(" in sign and x.dtype in (oa.int8, oa.uint8, oa.int16):
        return 'i.astype("int8").sum()'
    if sign.startswith("{} ") and is_narrowed_by_paddle(other, tensor):
        return "i * np.float32(0.5)"
    if sign == "{} / {}" and is_mask(x) and is_mask(y):
        return "(v > 1) / True"
    if sign in ("{} & {}", "{} | {}", "{} ^ {}") and is_mask(y) and not is_mask(x):
        return "1 ^ (v > 1)" if isinstance(x, int) or not y.size else None
    if sign == "{} ** {}" and (x**y).dtype.kind == "c" and np.any((x == 0) & (y == 0)):
        return "(v[:1] * 0j) ** (v[:1] * 0)"
    return None


def gains_an_axis(sign, operands, ours, theirs):
    """Under some signs Paddle makes a line of a number, and of a complex one a complex64 line."""
    numbers = [x for text in operands if np.isscalar(x := eval(text, OURS))]
    if ours[0].ndim or not numbers or sign in ("{} + {}", "{} - {}", "{} * {}"):
        return False
    is_narrowed = 2j in numbers and (ours[1], theirs[1]) == ("complex128", "complex64")
    return agree((ours[0][None], "complex64" if is_narrowed else ours[1]), theirs)


def in_a_program(text):
    feed = {}

    def placeholder(name, array, dtype):
        if name.partition("_float32")[0] not in text:
            return None
        feed[name] = OURS[name].numpy()
        return oa.static.data(name, array.shape, dtype)

    with oa.static.program_guard(oa.static.Program()):
        out = eval(text, tensors(placeholder) | {"api": oa})
        return oa.static.Executor().run(feed=feed, fetch_list=[out])[0]


@pytest.mark.parametrize("kind", KINDS)
def test_they_agree_or_one_refuses_or_the_page_lists_it(kind):
    listed, counts = {line for line, _, _ in listed_differences()}, Counter()
    for seed in range(COUNT):
        for text, sign, operands in steps(kind, seed):
            # Ours first: what it refuses, such as an integer to a negative power, can hang Paddle.
            if not (ours := outcome(text, OURS)) or not (theirs := outcome(text, THEIRS)):
                counts["refused"] += 1
                break
            if not agree(ours, theirs):
                line = "i[0] // 2" if gains_an_axis(sign, operands, ours, theirs) else None
                assert (line or listed_as(sign, operands)) in listed, (text, ours, theirs)
                counts["listed"] += 1
                break
            counts["agreed"] += 1
            if ours[0].tobytes() != theirs[0].tobytes():
                break  # the next step could make much of a rounding, or of the sign of a zero
    print(kind, dict(counts))
    assert counts["agreed"] > COUNT * 0.75


@pytest.mark.parametrize("kind", KINDS)
def test_a_static_program_gives_the_eager_result(kind):
    for seed in range(COUNT // 5):
        accepted = [text for text, _, _ in steps(kind, seed) if outcome(text, OURS)]
        for text in accepted[-1:]:
            expected = eval(text, OURS).numpy()
            got = in_a_program(text)
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape), text
            assert got.tobytes() == expected.tobytes(), text
