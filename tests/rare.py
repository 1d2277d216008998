"""Calls that are valid, but beyond what most kernels set out to do. Only the tests run them."""

import numpy as np

from opatlas.cases.base import Sample, ones
from opatlas.values.samples import ints
from pages import arithmetic  # noqa: F401 (it adds its cases)


def _padding(x):
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield x(3), (-1, 2), mode, 0.0
        yield x(3), (-4, 2), mode, 0.0
        yield x(2, 3), (1, -1, -1, 2), mode, 0.0
    yield x(), (), "constant", 0.0
    yield x(2), (5, 4), "circular", 0.0
    yield x(3, 2), (2, 0), "reflect", 0.0
    yield x(1, 3), (2, 1, 9, 7), "reflect", 0.0


def _putting(x):
    arr, values = x.each((2, 3), (2, 3), summed=True)
    for reduce in ("add", "mul", "amin", "amax"):
        yield arr, ints([[1, 1, 1], [-1, 0, 2]]), values, 1, reduce, reduce != "add"
    yield arr, ints([[1, 1, 0]]), values[0, :1], 1, "mul", False
    yield arr, ints([[1, 1]]), values, 1, "assign", True, False


def _scattering(x):
    for index, shape in [(1, (2,)), ([[1], [1]], (2, 2))]:
        target, updates = x.each((3, 2), shape)
        yield target, ints(index), updates, True


def _adding_everywhere(x):
    target, updates = x.each((2,), (3, 2), summed=True)
    yield target, ones(3, 0, dtype="int64"), updates


def _filling(x):
    target, value = x.each((3,), ())
    yield target, _COLUMN, value


_COLUMN = np.ones((2, 1), bool)
_RARE = {
    "reshape": lambda x: [(x(2, 0), (0, -1)), (x(2, 3, 4), (0, -1))],
    "squeeze": lambda x: [(x(), (0,)), (x(1, 3, 1), (0, 1, -3))],
    "unsqueeze": lambda x: [(x(2), (0, 0)), (x(2), ())],
    "expand": lambda x: [(x(1, 3), (2, -1))],
    "broadcast_to": lambda x: [(x(1, 3), (2, -1))],
    "meshgrid": lambda x: [(x.each((), (2,)),)],
    "split": lambda x: [(x(6), (1, -1, 2), 0)],
    "chunk": lambda x: [(x(0), 2, 0)],
    "pad": _padding,
    "roll": lambda x: [(x(2, 3), (1, 1), (1, 1))],
    "diag": lambda x: [(x(), 1, 0)],
    "gather": lambda x: [(x(3), ints([[0], [2]]), None)],
    "index_select": lambda x: [(x(2, 3), ints(1), 1)],
    "gather_nd": lambda x: [(x(2), ones(3, 0, dtype="int64"))],
    "put_along_axis": _putting,
    "scatter": _scattering,
    "scatter_nd_add": _adding_everywhere,
    "where": lambda x: [(_COLUMN, *x.each((3,), (3,)))],
    "masked_fill": _filling,
    "masked_select": lambda x: [(x(3), _COLUMN)],
    "arange": lambda x: [(3, None, 1, x.dtype), (5, 1, 1, x.dtype)],
    "one_hot": lambda x: [(ints([0, 2]), -1)],
    "shard_index": lambda x: [(ints([3, 0]), 4, 2, 1, -1)],
}


def calls_of(entry, dtype):
    """An operator's small valid calls: a kernel's, and then the rare ones."""
    rare = _RARE[entry.name](Sample(dtype)) if entry.name in _RARE else []
    return [*entry.cases(dtype), *rare]
