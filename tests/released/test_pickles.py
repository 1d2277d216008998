"""What was pickled under the first release still opens."""

import pickle
from pathlib import Path


def test_tensors_routes_and_reports():
    stored = Path(__file__).with_name("values.pickle").read_bytes()
    x, sizes, sparse, route, report = pickle.loads(stored)
    (x * 3).backward()
    assert (x.tolist(), x.grad.tolist(), sizes) == ([1, 2], [5, 7], (3, 4))
    assert sparse.to_dense().tolist() == [[0], [0], [5]]
    assert route.sources(0) == [(0, (1,))]
    assert (report.status, report.got) == ("fail", 1)
