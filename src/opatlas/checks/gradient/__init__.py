"""The gradient check. `check` runs the stages in order: screen, diagnose, ladder, locate, confirm.

They see only a `Problem`: a function from one flat vector to another, and its backward.
"""

from opatlas.checks.gradient.check import assert_grad, check_grad
from opatlas.checks.gradient.report import GradReport

__all__ = ["GradReport", "assert_grad", "check_grad"]
