"""What a release pickled still opens, and holds what it held."""

import json
import pickle

import pytest

from stored.pickles import HERE, account

SAMPLES = [
    pytest.param(path.with_name(f"{name}.pickle"), then, id=f"{path.parent.name}-{name}")
    for path in sorted(HERE.glob("*/accounts.json"))
    for name, then in json.loads(path.read_text(encoding="utf-8")).items()
]


@pytest.mark.parametrize(("path", "then"), SAMPLES)
def test_a_sample_opens_whole_and_can_be_stored_again(path, then):
    opened = pickle.loads(path.read_bytes())
    assert account(opened) == then
    assert account(pickle.loads(pickle.dumps(opened))) == then


def test_a_leaf_sizes_selected_rows_a_route_and_a_report_in_one_pickle():
    x, sizes, sparse, route, report = pickle.loads((HERE / "0.1.0/values.pickle").read_bytes())
    (x * 3).backward()
    assert (x.tolist(), x.grad.tolist(), sizes) == ([1, 2], [5, 7], (3, 4))
    assert sparse.to_dense().tolist() == [[0], [0], [5]]
    assert route.sources(0) == [(0, (1,))]
    assert (report.status, report.got) == ("fail", 1)
