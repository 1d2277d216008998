"""Everything that has a gradient is checked, or is named as left out."""

from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

import opatlas as oa

rng = np.random.default_rng(0)
X, W, B = (rng.standard_normal(shape) for shape in [(5, 4), (4, 3), 3])
Named = namedtuple("Named", "w b")


@dataclass(frozen=True)
class Frozen:
    w: np.ndarray
    b: np.ndarray


# How to pack two arrays, how to unpack them, and the path to the second.
NESTS = {
    "list": (lambda w, b: [w, b], tuple, (1,)),
    "named tuple": (Named, tuple, (1,)),
    "dataclass": (Frozen, lambda p: (p.w, p.b), ("b",)),
    "deep": (lambda w, b: {"w": w, "more": [b]}, lambda p: (p["w"], *p["more"]), ("more", 0)),
}


@pytest.mark.parametrize(("pack", "unpack", "path"), NESTS.values(), ids=NESTS)
def test_a_failure_has_the_path_to_the_wrong_array(pack, unpack, path):
    def f(x, p):
        w, b = unpack(p)
        return {"y": x @ w + b, "cache": None}

    def check(total):
        def vjp(g, x, p):
            return g["y"] @ unpack(p)[0].T, pack(x.T @ g["y"], total(g["y"], axis=0))

        return oa.check_grad(f, X, pack(W, B), vjp=vjp)

    assert (check(np.sum).status, check(np.sum).unchecked) == ("pass", ())
    report = check(np.mean)
    assert (report.argument, report.path, report.output_path) == (1, path, ("y",))
    assert (report.expected, report.got) == pytest.approx((1, 1 / 5))


def test_a_nest_is_differentiated_by_opatlas_too():
    def f(p, cut=lambda b: b):
        return [p["w"] * cut(p["b"]), None]

    assert oa.check_grad(f, {"w": W, "b": B}, order=2)
    report = oa.check_grad(f, {"w": W, "b": B}, lambda b: b.detach())
    assert (report.path, report.got) == (("b",), 0)
    assert "argument 0 at b, index" in str(report)


def dense(x, p):
    return x @ p["w"] + p["b"]


@pytest.mark.parametrize(
    ("vjp", "left_out"),
    [
        (lambda g, x, p: g @ p["w"].T, "wb"),
        (lambda g, x, p: (g @ p["w"].T, None), "wb"),
        (lambda g, x, p: (g @ p["w"].T, {"w": x.T @ g}), "b"),
    ],
)
def test_what_a_vjp_does_not_answer_for_is_named_in_the_first_line(vjp, left_out):
    report = oa.assert_grad(dense, X, {"w": W, "b": B}, vjp=vjp)
    assert report.unchecked == tuple(f"argument 1 at {key}" for key in left_out)
    assert f"Not checked: {', '.join(report.unchecked)}." in str(report).splitlines()[0]


def test_a_misspelt_key_is_not_taken_for_one_left_out():
    def vjp(g, x, p):
        return g @ p["w"].T, {"dw": x.T @ g, "db": g.sum(0)}

    assert "nested as its argument" in oa.check_grad(dense, X, {"w": W, "b": B}, vjp=vjp).message


@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
def test_a_complex_gradient_needs_its_conjugate(dtype):
    z = (X[0] + 1j * X[1]).astype(dtype)
    assert oa.check_grad(np.square, z, vjp=lambda g, z: g * np.conj(2 * z))
    assert oa.check_grad(lambda z: z * z, z, order=2)
    assert oa.check_grad(np.fft.fft, z.real, vjp=lambda g, x: (4 * np.fft.ifft(g)).real)
    report = oa.check_grad(np.square, z, vjp=lambda g, z: g * 2 * z)
    assert report.got == pytest.approx(-report.expected, rel=1e-4)
    assert "imaginary part" in report.message
