import numpy as np
import pytest

import opatlas as oa


def table(height=4):
    return oa.to_tensor(np.arange(2.0 * height).reshape(height, 2), stop_gradient=False)


def test_the_gradient_arrives_unmerged_and_without_the_padding():
    weight = table()
    oa.embedding([[3, 0], [1, 3]], weight, 0, sparse=True).backward(np.arange(8.0).reshape(2, 2, 2))
    assert isinstance(weight.grad, oa.SelectedRows)
    assert (weight.grad.rows.tolist(), weight.grad.height) == ([3, 1, 3], 4)
    assert weight.grad.values.tolist() == [[0, 1], [4, 5], [6, 7]]
    assert np.asarray(weight.grad).tolist() == [[0, 0], [4, 5], [0, 0], [6, 8]]
    assert (weight - weight.grad).tolist() == [[0, 1], [-2, -2], [4, 5], [0, -1]]
    assert (0.5 * weight.grad).values.tolist() == [[0, 0.5], [2, 2.5], [3, 3.5]]
    assert (weight.grad * [1, 0]).tolist() == [[0, 0], [4, 0], [0, 0], [6, 0]]
    weight.clear_grad()
    assert weight.grad is None


def test_two_lookups_stay_sparse():
    weight = table()
    [gradient] = oa.grad([oa.embedding([k], weight, sparse=True) for k in (1, 1, 2)], weight)
    assert sorted(gradient.rows.tolist()) == [1, 1, 2]


@pytest.mark.parametrize("kinds", [(True, False), (False, True), (True, True, False, True)])
def test_a_dense_gradient_makes_the_total_dense(kinds):
    together, in_turn = table(2), table(2)
    sum(oa.embedding([1], together, sparse=kind) for kind in kinds).backward()
    for kind in kinds:
        oa.embedding([1], in_turn, sparse=kind).backward()
    for weight in (together, in_turn):
        assert weight.grad.tolist() == [[0, 0], [len(kinds)] * 2]


def test_higher_orders():
    def f(weight):
        return oa.sin(oa.embedding([3, 0, 3, 1], weight, 0, sparse=True))

    assert oa.check_grad(f, table(), order=3)
    weight = table(2)
    [first] = oa.grad(oa.embedding([1], weight, sparse=True) ** 3, weight, create_graph=True)
    assert oa.grad(first, weight)[0].numpy().tolist() == [[0, 0], [12, 18]]


def test_a_static_program_gives_the_dense_gradient():
    with oa.static.program_guard(oa.static.Program()) as program:
        weight = oa.static.data("weight", [-1, 1])
        weight.stop_gradient = False
        fetch = oa.static.gradients(oa.embedding([2, 2], weight, sparse=True), weight)
    [gradient] = oa.static.Executor().run(program, {"weight": [[5], [6], [7]]}, fetch)
    assert gradient.tolist() == [[0], [0], [2]]
