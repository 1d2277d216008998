"""The port check. `search` takes each of the `sizes` through the `gate`, runs the trials of its
`plan` on both `sides`, and has `judge` compare them as closely as `rounding` allows. The `parts` of
modules go with their `counterparts`. A failure goes through `shrink` and `explaining` to a report.
"""

from opatlas.checks.same.check import assert_same, check_same
from opatlas.checks.same.report import SameReport
from opatlas.checks.same.saving import load
from opatlas.checks.same.snippet import recall

__all__ = ["SameReport", "assert_same", "check_same", "load", "recall"]
