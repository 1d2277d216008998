import faulthandler
import sys

import pytest


@pytest.fixture(autouse=True)
def _end_a_hang():
    """No signal handler runs during a loop in C, so the last resort is to end the process."""
    faulthandler.dump_traceback_later(150, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()
