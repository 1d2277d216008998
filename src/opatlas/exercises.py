"""Exercises that check themselves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opatlas.markup import tag
from opatlas.pictures.difference import draw_difference
from opatlas.pictures.picture import Picture
from opatlas.routing.comparison import differs
from opatlas.values.arrays import read_array
from opatlas.values.dtypes import INEXACT, widest
from opatlas.values.messages import describe


@dataclass(frozen=True, repr=False)
class Verdict:
    """What :func:`check` says. Only a right answer is truthy."""

    is_right: bool
    message: str
    picture: Picture | None = None

    def __bool__(self) -> bool:
        return self.is_right

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str | None:
        if self.picture is None:
            return None
        return tag("div", tag("p", self.message), self.picture._repr_html_())


_UNANSWERED = Verdict(False, "Not answered yet.")


def check(answer: Any, expected: Any, via: Callable[[Any], Any] | None = None) -> Verdict:
    """Compare an answer, or ``via(answer)``, with what is expected. It never raises for an answer.

    Shapes must be equal, and floats agree to six digits. An answer of ``...`` is still to come.

    >>> check([2], [1, 2, 1, 2], via=lambda repeats: oa.tile([1, 2], repeats))
    ✓ Right.
    >>> check([1, 1, 2, 2], [1, 2, 1, 2])
    ✗ Not yet: 2 of 4 elements differ.
    """
    wanted = _read(expected, "check: expected")
    if via is not None and not callable(via):
        raise TypeError(f"check: via must be a function or None, got {describe(via)}")
    try:
        if via is not None and answer is not ...:
            answer = via(answer)
        if answer is ...:
            return _UNANSWERED
        got = _read(answer, "the answer")
    except Exception as error:
        return Verdict(False, f"✗ Not yet: {type(error).__name__}: {error!s:.800}")

    wrong = None
    if got.shape != wanted.shape:
        problem = f"the shape is {got.shape}, and should be {wanted.shape}"
    else:
        wrong = differs(wanted, got)
        if wanted.dtype in INEXACT:
            wrong = np.asarray(wrong & ~np.isclose(got, wanted, rtol=1e-6, atol=0))
        if not wrong.any():
            return Verdict(True, "✓ Right.")
        problem = f"{wrong.sum()} of {wrong.size} elements differ" if got.ndim else "it differs"
    picture = draw_difference(wanted, got, names=("expected", "yours"), wrong=wrong)
    return Verdict(False, f"✗ Not yet: {problem}.", picture)


def _read(value: Any, name: str) -> np.ndarray:
    dtype = read_array(value, name).dtype
    return read_array(value, name, widest(dtype) if dtype in INEXACT else dtype)
