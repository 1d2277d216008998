"""What a release pickled still opens, and holds what it held. A new pickle names one loader."""

import copy
import io
import json
import pickle
import subprocess
import sys

import pytest

import opatlas as oa
from opatlas import stored
from stored.pickles import HERE, account, pictures, routes, tensors

SAMPLES = [
    pytest.param(path.with_name(f"{name}.pickle"), then, id=f"{path.parent.name}-{name}")
    for path in sorted(HERE.glob("*/accounts.json"))
    for name, then in json.loads(path.read_text(encoding="utf-8")).items()
]


class OnlyTheLoader(pickle.Unpickler):
    def find_class(self, module, name):
        if module.partition(".")[0] == "opatlas":
            assert (module, name) == ("opatlas.stored", "load")
        return super().find_class(module, name)


def round_trip(value):
    return OnlyTheLoader(io.BytesIO(pickle.dumps(value))).load()


@pytest.mark.parametrize(("path", "then"), SAMPLES)
def test_a_sample_opens_whole_and_can_be_stored_again(path, then):
    opened = pickle.loads(path.read_bytes())
    assert account(opened) == then
    assert account(round_trip(opened)) == then


@pytest.mark.parametrize("make", [tensors, routes, pictures])
def test_a_new_sample_comes_back_whole_from_a_pickle_and_a_copy(make):
    for sample in make().values():
        for again in (round_trip, copy.copy, copy.deepcopy):
            assert account(again(sample)) == account(sample)


def test_a_tensor_keeps_a_sparse_gradient_and_what_a_user_hung_on_it():
    table = oa.to_tensor([[1.0], [2.0]], stop_gradient=False)
    oa.embedding([1, 1], table, sparse=True).sum().backward()
    table.itself = table
    twin, same = round_trip([table, table])
    assert twin is same is twin.itself
    assert twin.grad.to_dense().tolist() == [[0], [2]]


def test_a_pickle_opens_in_a_process_that_has_imported_nothing():
    picture = pictures()["product"]
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).with_values().live())"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(picture))
    assert printed.decode().strip() == picture.with_values().live()


def test_every_stored_name_is_found_and_another_is_refused():
    assert [stored.find(name).__name__ for name in stored.HOMES] == list(stored.HOMES)
    with pytest.raises(ValueError, match="has no 'Film'; a later version"):
        stored.load("Film")


def test_a_leaf_sizes_selected_rows_a_route_and_a_report_in_one_pickle():
    x, sizes, sparse, route, report = pickle.loads((HERE / "0.1.0/values.pickle").read_bytes())
    (x * 3).backward()
    assert (x.tolist(), x.grad.tolist(), sizes) == ([1, 2], [5, 7], (3, 4))
    assert sparse.to_dense().tolist() == [[0], [0], [5]]
    assert route.sources(0) == [(0, (1,))]
    assert (report.status, report.got) == ("fail", 1)
