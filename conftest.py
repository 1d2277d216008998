import numpy as np
import pytest
from hypothesis import settings

import opatlas as oa

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _names_for_doctests(doctest_namespace):
    doctest_namespace.update(oa=oa, np=np)
