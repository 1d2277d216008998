"""A program written against a release keeps working."""

import json

import pytest

from released.surface import PINNED, cases_digest, find, signature

RELEASED = json.loads(PINNED.read_text(encoding="utf-8"))
PASSED_ON = ["self positional_or_keyword", "args var_positional", "kwargs var_keyword"]


@pytest.mark.parametrize("path", RELEASED["signatures"])
def test_a_name_is_still_there_and_takes_what_it_took(path):
    before, now = RELEASED["signatures"][path], signature(find(path))
    if before == PASSED_ON:  # a method, which takes what its operator takes
        before = RELEASED["signatures"][path.replace("Tensor:", "")]
    assert now[: len(before)] == before
    assert all(" = " in added for added in now[len(before) :])


@pytest.mark.parametrize("name", RELEASED["cases"])
def test_the_cases_keep_their_ids_and_their_arguments(name):
    assert cases_digest(name) == RELEASED["cases"][name]
