"""An atlas of tensor operators: where each element goes, and where its gradient comes back."""

from opatlas import static
from opatlas.checks.gradient import assert_grad, check_grad
from opatlas.checks.kernel import assert_op, check_op
from opatlas.core.backward import grad
from opatlas.core.int_array import IntArray
from opatlas.core.tensor import Tensor, to_tensor
from opatlas.ops.arithmetic import cos, exp, log, sin, tanh
from opatlas.ops.bfloat16 import bfloat16_from_bits, bfloat16_to_bits
from opatlas.ops.eye import eye
from opatlas.ops.full import full, full_like, ones, ones_like, zeros, zeros_like
from opatlas.ops.reductions import mean, sum
from opatlas.ops.reshape import expand, reshape
from opatlas.ops.selected_rows import SelectedRows
from opatlas.ops.sharding import merge_ids, split_ids
from opatlas.ops.tile import tile
from opatlas.pictures.show import show, show_difference, show_grad, show_steps
from opatlas.routing.route import route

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
    "cos",
    "exp",
    "expand",
    "eye",
    "full",
    "full_like",
    "grad",
    "log",
    "mean",
    "merge_ids",
    "ones",
    "ones_like",
    "reshape",
    "route",
    "show",
    "show_difference",
    "show_grad",
    "show_steps",
    "sin",
    "split_ids",
    "static",
    "sum",
    "tanh",
    "tile",
    "to_tensor",
    "zeros",
    "zeros_like",
]
