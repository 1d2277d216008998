"""Each operator's chapter, and one small call of it.

The gallery draws the call, and the tests put bad values into it. An operator that is not listed
here has them as `chapter` and `example` in its class of cases.
"""

import numpy as np

from opatlas.cases import CASES
from opatlas.cases.base import x
from opatlas.values.dtypes import FLOAT32, INT64
from opatlas.values.samples import ints
from pages import arithmetic  # noqa: F401 (it adds its cases)

_WINDOW = (1, 1), (0, 0, 0, 0), (1, 1)  # strides, paddings and dilations


def _mask(*rows):
    return np.array(rows, bool)


def _writing(shape, index, written, summed=False):
    target, updates = x.each(shape, written, summed=summed)
    return target, ints(index), updates


_BY_CHAPTER = {
    "tile": {"tile": (x(2, 2), (2, 2))},
    "reshape": {
        "reshape": (x(2, 3), (3, 2)),
        "squeeze": (x(2, 1, 3), (1,)),
        "unsqueeze": (x(3), (1,)),
        "flatten": (x(2, 3), 0, -1),
    },
    "transpose": {"transpose": (x(2, 3), (1, 0)), "moveaxis": (x(2, 3), (0,), (1,))},
    "expand": {"expand broadcast_to": (x(3), (3, 3)), "meshgrid": (x.each((2,), (3,)),)},
    "repeat_interleave": {"repeat_interleave": (x(2, 2), 2, 1)},
    "pixel_shuffle": {
        "pixel_shuffle": (x(1, 4, 1, 2), 2, "NCHW"),
        "pixel_unshuffle": (x(1, 1, 2, 4), 2, "NCHW"),
    },
    "concat": {
        "concat": (x.each((2,), (3,)), 0),
        "stack": (x.each((3,), (3,)), 1),
        "split": (x(4), (1, 3), 0),
        "chunk": (x(2, 4), 2, 1),
        "unstack unbind": (x(2, 3), 0),
    },
    "slice": {"slice": (x(2, 4), (1,), (1,), (3,))},
    "pad": {"pad": (x(2, 2), (1, 1, 1, 1), "constant", 0.0)},
    "flip": {"flip": (x(2, 3), (1,))},
    "roll": {"roll": (x(2, 4), (1,), (1,))},
    "tril": {"tril triu": (x(3, 3), 0), "diag": (x(3), 0, 0), "diagonal": (x(3, 3), 0, 0, 1)},
    "unfold": {
        "unfold": (x(1, 1, 2, 4), (2, 2), *_WINDOW),
        "fold": (x(1, 2, 3), (1, 4), (1, 2), *_WINDOW),
    },
    "gather": {"gather index_select": (x(3, 2), ints([2, 0, 2]), 0)},
    "gather_nd": {
        "gather_nd": (x(2, 3), ints([[1, 2], [0, 0]])),
        "scatter_nd_add": _writing((2, 3), [[1, 2], [0, 0]], (2,), summed=True),
    },
    "take_along_axis": {"take_along_axis": (x(2, 3), ints([[2], [0]]), 1, True)},
    "put_along_axis": {"put_along_axis": (*_writing((2, 3), [[2], [0]], (2, 1)), 1, "assign")},
    "scatter": {"scatter": (*_writing((3, 2), [1], (1, 2)), True)},
    "where": {
        "where": (_mask([1, 0, 1], [0, 0, 1]), *x.each((2, 3), (2, 3))),
        "masked_fill": (x(2, 3), _mask([0, 1, 1], [0, 0, 1]), np.array(0.0)),
        "masked_select": (x(2, 3), _mask([1, 0, 1], [0, 1, 0])),
    },
    "eye": {"eye": (3, 4, FLOAT32)},
    "full": {
        "full": ((2, 3), 7.0, FLOAT32),
        "full_like": (x(2, 3), 7.0, FLOAT32),
        "arange": (1, 8, 2, INT64),
        "linspace": (0, 8, 5, FLOAT32),
    },
    "ones_like": {"ones zeros": ((2, 3), FLOAT32), "ones_like zeros_like": (x(2, 3), FLOAT32)},
    "one_hot": {"one_hot": (ints([2, 0, 1]), 3)},
    "embedding": {"embedding": (ints([1, 2, 0, 1]), x(3, 2), 0)},
    "split_ids": {
        "split_ids": (ints([4, 7, 2, 5, 8]), 2),
        "merge_ids": (ints([1, 0, 3, 2]), [x(4)[[1, 3]], x(4)[[0, 2]]]),
        "shard_index": (ints([5, 0, 3, 2, 4, 1]), 6, 2, 1, -1),
    },
}
_LISTED = {
    name: (chapter, call)
    for chapter, calls in _BY_CHAPTER.items()
    for names, call in calls.items()
    for name in names.split()
}


def chapter_of(name):
    return _LISTED[name][0] if name in _LISTED else getattr(CASES[name], "chapter", name)


def example_of(name):
    return _LISTED[name][1] if name in _LISTED else CASES[name].example
