"""The kernel check. `check` takes each of the `cases`, makes an `attempt` at it, has the result
judged by `compare`, asks `causes` what went wrong, and gives a `report`.

All that it knows of any one operator comes from that operator's record.
"""

from opatlas.checks.failure import Failure
from opatlas.checks.kernel.cases import find_case
from opatlas.checks.kernel.check import assert_case, assert_op, check_op, pytest_cases
from opatlas.checks.kernel.report import OpReport

__all__ = [
    "Failure",
    "OpReport",
    "assert_case",
    "assert_op",
    "check_op",
    "find_case",
    "pytest_cases",
]
