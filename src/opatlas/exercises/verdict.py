"""What a reader is told about an answer, and the comparison behind it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from opatlas.calls.compare import differ
from opatlas.markup import card, lines, tag
from opatlas.pictures.difference import draw_difference
from opatlas.pictures.picture import Picture
from opatlas.values.arrays import read_array
from opatlas.values.dtypes import INEXACT, widest

TOLERANCE = 1e-6  # so that an answer may work in float32


@dataclass(frozen=True, repr=False)
class Verdict:
    """What a check of an answer says. Only a right answer is truthy."""

    is_right: bool
    message: str
    picture: Picture | None = None
    report: Any = None  # of check_grad, check_same or check_op
    error: Exception | None = None  # what was raised, for the author of the exercise

    def __bool__(self) -> bool:
        return self.is_right

    def __repr__(self) -> str:
        return self.message if self.report is None else f"{self.message}\n{self.report!r}"

    def _repr_html_(self) -> str | None:
        if self.is_right or self is UNANSWERED:
            return None
        words = tag("div", lines(self.message.splitlines()))
        if self.report is not None:
            return tag("div", words, self.report._repr_html_())
        return card("fail", words, self.picture._repr_html_() if self.picture else "")


RIGHT = Verdict(True, "✓ Right.")
UNANSWERED = Verdict(False, "Not answered yet.")


def not_yet(problem: str, picture: Picture | None = None, report: Any = None) -> Verdict:
    return Verdict(False, f"✗ Not yet: {problem}", picture, report)


def read_widened(value: Any, name: str) -> np.ndarray:
    dtype = read_array(value, name).dtype
    return read_array(value, name, widest(dtype) if dtype in INEXACT else dtype)


def wrong_elements(wanted: np.ndarray, got: np.ndarray, slack: float = 0) -> np.ndarray:
    """Where two arrays of one shape differ by more than rounding, and by more than `slack`."""
    wrong = differ(wanted, got)
    if wanted.dtype in INEXACT:
        wrong = np.asarray(wrong & ~np.isclose(got, wanted, rtol=TOLERANCE, atol=slack))
    return wrong


def difference(wanted: np.ndarray, got: np.ndarray, slack: float = 0) -> tuple[str, Picture] | None:
    """How an array is wrong, in words and as a picture, or None if it is right."""
    wrong = wrong_elements(wanted, got, slack) if got.shape == wanted.shape else None
    if wrong is None:
        problem = f"the shape is {got.shape}, and should be {wanted.shape}."
    elif not wrong.any():
        return None
    elif got.ndim:
        problem = f"{wrong.sum()} of {wrong.size} elements differ."
    else:
        problem = f"it is {got.item()}, and should be {wanted.item()}."
    return problem, draw_difference(wanted, got, names=("expected", "yours"), wrong=wrong)
