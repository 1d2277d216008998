"""The port check. `check` asks `sizes` what to try, makes each `trial`, runs it on each `side`, has
`judge` compare the two as closely as `rounding` allows, and gives a `report`. The `parts` of their
modules are compared with their `counterparts`.
"""

from opatlas.checks.same.check import assert_same, check_same
from opatlas.checks.same.report import SameReport
from opatlas.checks.same.snippet import recall

__all__ = ["SameReport", "assert_same", "check_same", "recall"]
