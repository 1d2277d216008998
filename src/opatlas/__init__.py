"""An atlas of tensor operators: where each element goes, and where its gradient comes back."""

import importlib as _importlib
import typing as _typing

from opatlas.core.backward import grad
from opatlas.core.int_array import IntArray
from opatlas.core.tensor import Tensor, to_tensor
from opatlas.ops.along_axis import put_along_axis, take_along_axis
from opatlas.ops.arithmetic import cos, exp, log, sin, tanh
from opatlas.ops.bfloat16 import bfloat16_from_bits, bfloat16_to_bits
from opatlas.ops.diagonals import diag, tril, triu
from opatlas.ops.embedding import embedding, one_hot
from opatlas.ops.eye import eye
from opatlas.ops.full import full, full_like, ones, ones_like, zeros, zeros_like
from opatlas.ops.gather import gather, gather_nd
from opatlas.ops.joining import concat, split, stack
from opatlas.ops.pad import pad
from opatlas.ops.reductions import mean, sum
from opatlas.ops.reorder import flip, roll
from opatlas.ops.repeat import repeat_interleave
from opatlas.ops.reshape import expand, reshape
from opatlas.ops.scatter import scatter
from opatlas.ops.selected_rows import SelectedRows
from opatlas.ops.sharding import merge_ids, split_ids
from opatlas.ops.slice import slice
from opatlas.ops.tile import tile
from opatlas.ops.transpose import transpose
from opatlas.ops.unfold import unfold

if _typing.TYPE_CHECKING:
    from opatlas import checks as checks
    from opatlas import static
    from opatlas.checks.gradient import assert_grad, check_grad
    from opatlas.checks.kernel import assert_op, check_op
    from opatlas.pictures.show import show, show_difference, show_grad, show_steps
    from opatlas.routing.route import route
else:
    # Each is imported on first use, since together they take longer than all the rest.
    _CHECKS = ["checks", "assert_grad", "check_grad", "assert_op", "check_op"]
    _LAZY = {
        "static": ["static"],
        "checks.gradient": _CHECKS,
        "checks.kernel": _CHECKS,
        "pictures.show": ["show", "show_difference", "show_grad", "show_steps"],
        "routing.route": ["route"],
    }

    def __getattr__(name: str) -> object:
        for module in [_importlib.import_module(f"opatlas.{m}") for m in _LAZY if name in _LAZY[m]]:
            if hasattr(module, name):  # if it names a subpackage, the import has put it here
                globals()[name] = getattr(module, name)
        if name not in globals():
            raise AttributeError(f"module 'opatlas' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, "checks"})


__version__ = "0.1.0"

__all__ = [
    "IntArray",
    "SelectedRows",
    "Tensor",
    "assert_grad",
    "assert_op",
    "bfloat16_from_bits",
    "bfloat16_to_bits",
    "check_grad",
    "check_op",
    "concat",
    "cos",
    "diag",
    "embedding",
    "exp",
    "expand",
    "eye",
    "flip",
    "full",
    "full_like",
    "gather",
    "gather_nd",
    "grad",
    "log",
    "mean",
    "merge_ids",
    "one_hot",
    "ones",
    "ones_like",
    "pad",
    "put_along_axis",
    "repeat_interleave",
    "reshape",
    "roll",
    "route",
    "scatter",
    "show",
    "show_difference",
    "show_grad",
    "show_steps",
    "sin",
    "slice",
    "split",
    "split_ids",
    "stack",
    "static",
    "sum",
    "take_along_axis",
    "tanh",
    "tile",
    "to_tensor",
    "transpose",
    "tril",
    "triu",
    "unfold",
    "zeros",
    "zeros_like",
]
