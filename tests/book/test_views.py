"""The chapter on views sorts operators by whether strides can describe their results."""

import re
from pathlib import Path

import numpy as np
import pytest

import opatlas as oa

CHAPTER = (Path(__file__).parents[2] / "notebooks/views.ipynb").read_text(encoding="utf-8")
# Each element is its own place in the buffer, for a contiguous input and for one that is not.
PLAIN = np.arange(12.0).reshape(3, 1, 4)
TURNED = np.arange(12.0).reshape(4, 1, 3).T
CALLS = {
    "transpose": ([2, 0, 1],),
    "moveaxis": (0, 2),
    "slice": ([2], [1], [4]),
    "split": (2, 2),
    "unstack": (2,),
    "flip": ([0],),
    "expand": ([3, 3, 4],),
    "squeeze": (1,),
    "unsqueeze": (0,),
    "diagonal": (1, 0, 2),
    "reshape": ([12],),
    "flatten": (),
    "tile": ([2],),
    "repeat_interleave": (2, 0),
    "roll": (1, 0),
    "pad": ([1, 1], "reflect"),
    "gather": ([2, 0, 1],),
}


def takes_even_steps(name, x):
    out = oa.concat([x, x]) if name == "concat" else getattr(oa, name)(x, *CALLS[name])
    parts = [part.numpy() for part in (out if isinstance(out, list | tuple) else [out])]
    return all(len(np.unique(np.diff(a, axis=k))) <= 1 for a in parts for k in range(a.ndim))


@pytest.mark.parametrize(
    ("row", "expected"),
    [("always", [1, 1]), ("if the strides allow", [1, 0]), ("not in general", [0, 0])],
)
def test_which_operators_can_be_a_view(row, expected):
    names = re.findall(r"`(\w+)`", re.search(rf"\| {row} \|(.*)\|", CHAPTER)[1])
    assert len(names) > 1
    for name in names:
        assert [takes_even_steps(name, x) for x in (PLAIN, TURNED)] == expected, name
