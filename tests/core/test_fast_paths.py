import copy

import pytest

from fast_paths import CALLS, SHORTCUTS
from loops import assert_same
from opatlas.values import fast


def test_every_fast_path_is_listed():
    public = {
        name for name, f in vars(fast).items() if getattr(f, "__module__", "") == fast.__name__
    }
    assert set(CALLS) == set(SHORTCUTS) == {name for name in public if name[0] != "_"} - {"blocks"}


@pytest.mark.parametrize(
    ("name", "number"), [(name, k) for name in CALLS for k in range(len(CALLS[name]))]
)
def test_a_fast_path_agrees_with_its_plain_definition(name, number):
    (plain, applies, shortcut), args = SHORTCUTS[name], CALLS[name][number]()
    assert applies(*args)
    got, expected = shortcut(*copy.deepcopy(args)), plain.definition(*args)
    for pair in zip(got, expected, strict=True) if type(got) is tuple else [(got, expected)]:
        assert_same(*pair)
