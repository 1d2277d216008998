"""book/names.md against the real frameworks."""

import operator

import jax
import numpy as np
import onnx
import pytest
import torch

import opatlas as oa
from opatlas.frameworks.onnx import OPSET
from opatlas.frameworks.spellings import NAMES

MODULES = {"np": np, "jax": jax, "torch": torch, "F": torch.nn.functional}


@pytest.mark.parametrize("name", sorted({n for names in NAMES.values() for n in names.split()}))
def test_a_name_exists(name):
    prefix, _, path = name.partition(".")
    if prefix == "op":
        assert not onnx.defs.get_schema(path, OPSET).deprecated
    else:
        assert callable(operator.attrgetter(path)(MODULES[prefix]))
    if prefix == "np":
        assert hasattr(jax.numpy, path.partition(".")[0]) != path.endswith("sliding_window_view")


def test_the_names_that_mislead():
    x, i = torch.tensor([[1, 2], [3, 4]]), torch.tensor([[1, 0]])
    assert torch.gather(x, 0, i).tolist() == oa.take_along_axis(x, i, 0).tolist()
    assert torch.index_select(x, 0, i[0]).tolist() == oa.gather(x, i[0]).tolist()
    assert torch.scatter(x, 0, i, 9).tolist() == oa.put_along_axis(x, i, 9, 0).tolist()
    assert x.repeat(2, 1).tolist() == oa.tile(x, [2, 1]).tolist()
    assert x.numpy().repeat(2, 0).tolist() == oa.repeat_interleave(x, 2, 0).tolist()
