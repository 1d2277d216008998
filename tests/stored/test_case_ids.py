"""Users' `known_failures` name case ids, so an id must keep the arguments that it had."""

import json

import pytest

from stored.case_ids import HERE, cases_digest

DIGESTS = [
    pytest.param(name, digest, id=f"{path.parent.name}-{name}")
    for path in sorted(HERE.glob("*/case_ids.json"))
    for name, digest in json.loads(path.read_text(encoding="utf-8")).items()
]


@pytest.mark.parametrize(("name", "digest"), DIGESTS)
def test_the_cases_keep_their_ids_and_their_arguments(name, digest):
    assert cases_digest(name) == digest
