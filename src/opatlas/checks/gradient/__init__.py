"""The gradient check. It has seven `stages`: screen, diagnose, ladder, locate, confirm, fit and
handover. `noise` and `twin` help them where the arithmetic is narrow.

They see only a `Problem`: a function from one flat vector to another, and its backward. Beneath
it the `Passes`, `HandWritten` or `Automatic`, call the user's code on the `Inputs`.

Beside each constant stands the case that needs it. `0.04 breaks "ripple"` means that with that
value, the case "ripple" in tests/checks/gradient gets a wrong verdict; a test holds this. Other
constants are `derived`, are there for `speed`, limit `effort`, or have `no case` that shows them.
"""

from opatlas.checks.gradient.check import assert_grad, check_grad
from opatlas.checks.gradient.report import GradReport

__all__ = ["GradReport", "assert_grad", "check_grad"]
