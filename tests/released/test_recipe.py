"""Adding an operator with an `Operator` record, as the first release's contributing page did."""

import numpy as np
import pytest

import opatlas as oa
from opatlas.core.operator import Operator
from opatlas.core.registry import OPERATORS
from opatlas.core.samples import and_sized, sample
from opatlas.core.shapes import Spec
from opatlas.core.tensor import as_tensor
from opatlas.ops.arguments import read_int
from opatlas.ops.origins import send_back


def forward(x, groups):
    cards = np.arange(x.shape[-1]).reshape(groups, x.shape[-1] // groups)
    return x[..., cards.T.ravel()]


def infer(x, groups):
    if not x.shape or groups < 1 or x.shape[-1] % groups != 0:
        rule = f"must divide the last size of shape {x.shape}"
        raise ValueError(f"shuffle: groups {rule}, got {groups}")
    return Spec(x.shape, x.dtype)


def cases(dtype):
    shapes = [((6,), 2), ((2, 6), 3), ((2, 0), 2)]
    return [(sample(shape, dtype), groups) for shape, groups in shapes]


def declare():
    def gradient(g, out, x, groups):
        return [send_back(g, x, lambda x: record(x, groups))]

    record = Operator(
        "shuffle",
        forward,
        infer,
        gradient,
        cases,
        rejected=[(ValueError, (np.ones(6), 4))],
        kernel_cases=and_sized(cases, lambda n, dtype, rng: [(sample((3 * n,), dtype), 3)]),
        lookalikes={
            "takes groups to be the size of a group": (
                lambda x, groups: forward(x, x.shape[-1] // groups)
            ),
        },
        moves=("x",),
    )

    @record.entry
    def shuffle(x, groups):
        x = as_tensor(x, "shuffle: x")
        return record(x, read_int(groups, "shuffle: groups"))

    return shuffle


@pytest.fixture
def shuffle():
    declare()  # a notebook's cell may be run twice
    yield declare()
    del OPERATORS["shuffle"]


def test_it_runs_and_is_drawn(shuffle):
    assert shuffle([0, 1, 2, 3, 4, 5], 2).tolist() == [0, 3, 1, 4, 2, 5]
    assert repr(oa.show(shuffle, np.zeros(6), 2)) == "<Picture: shuffle(x, 2): x (6,) to out (6,)>"
    assert oa.route(shuffle, [0, 1, 2, 3, 4, 5], 2).sources(1) == [(0, (3,))]


def test_it_has_gradients_and_joins_programs(shuffle):
    assert oa.check_grad(lambda x: oa.sin(shuffle(x, 2)), np.arange(6.0), order=3)
    with oa.static.program_guard(oa.static.Program()):
        y = shuffle(oa.static.data("x", [4, -1]), 2)
    assert repr(y) == "Variable('shuffle_0', shape=(4, -1), dtype=float32)"


def test_its_kernel_check_knows_its_lookalike(shuffle):
    def kernel(x, groups):
        pairs = x.reshape(*x.shape[:-1], x.shape[-1] // groups, groups)
        return pairs.swapaxes(-1, -2).reshape(x.shape)

    assert oa.check_op("shuffle", forward, dtypes=["int32"])
    cause = oa.check_op("shuffle", kernel, dtypes=["int32"]).failures[0].cause
    assert cause == "takes groups to be the size of a group"
