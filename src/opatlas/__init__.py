"""An atlas of tensor operators: where each element goes, and where its gradient comes back."""

import importlib as _importlib
import typing as _typing

from opatlas import exported as _exported
from opatlas.calls import libraries as _libraries  # noqa: F401 (they register themselves)
from opatlas.core.int_array import IntArray as IntArray
from opatlas.core.tensor import Tensor as Tensor
from opatlas.eager import absent as _absent
from opatlas.eager.conveniences import cast as cast
from opatlas.eager.conveniences import clone as clone
from opatlas.eager.conveniences import expand_as as expand_as
from opatlas.eager.conveniences import matmul as matmul
from opatlas.eager.conveniences import numel as numel
from opatlas.eager.conveniences import shape as shape
from opatlas.eager.conveniences import to_tensor as to_tensor
from opatlas.eager.gradients import grad as grad
from opatlas.eager.modes import no_grad as no_grad
from opatlas.exported import *  # noqa: F403
from opatlas.ops.bfloat16 import bfloat16_from_bits as bfloat16_from_bits
from opatlas.ops.bfloat16 import bfloat16_to_bits as bfloat16_to_bits
from opatlas.ops.einsum import einsum as einsum
from opatlas.ops.selected_rows import SelectedRows as SelectedRows
from opatlas.values.dtypes import DTYPES as _DTYPES

__version__ = "0.1.0"

# These are not in __all__, where `bool` would hide Python's.
bool = _DTYPES["bool"]
int8, int16, int32, int64 = (_DTYPES[f"int{bits}"] for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (_DTYPES[f"uint{bits}"] for bits in (8, 16, 32, 64))
float16, float32, float64 = (_DTYPES[f"float{bits}"] for bits in (16, 32, 64))
complex64, complex128 = _DTYPES["complex64"], _DTYPES["complex128"]
bfloat16 = _DTYPES.get("bfloat16", "bfloat16")  # without ml_dtypes, using it says what is missing

if _typing.TYPE_CHECKING:
    from opatlas import checks as checks
    from opatlas import static as static
    from opatlas.calls.arguments import args as args
    from opatlas.calls.marked import using as using
    from opatlas.calls.taps import tap as tap
    from opatlas.checks.gradient import assert_grad as assert_grad
    from opatlas.checks.gradient import check_grad as check_grad
    from opatlas.checks.kernel import assert_op as assert_op
    from opatlas.checks.kernel import check_op as check_op
    from opatlas.checks.same import assert_same as assert_same
    from opatlas.checks.same import check_same as check_same
    from opatlas.pictures.show import show as show
    from opatlas.pictures.show import show_difference as show_difference
    from opatlas.pictures.show import show_grad as show_grad
    from opatlas.pictures.show import show_steps as show_steps
    from opatlas.pictures.tape import show_tape as show_tape
    from opatlas.routing.fixed import route as route
    from opatlas.routing.slopes import slopes as slopes
else:
    # Each is imported on first use, since together they take longer than all the rest.
    _LAZY = {
        "static": "static",
        "checks": "checks",
        **dict.fromkeys(["assert_grad", "check_grad"], "checks.gradient"),
        **dict.fromkeys(["assert_op", "check_op"], "checks.kernel"),
        **dict.fromkeys(["assert_same", "check_same"], "checks.same"),
        **dict.fromkeys(["show", "show_difference", "show_grad", "show_steps"], "pictures.show"),
        "show_tape": "pictures.tape",
        "route": "routing.fixed",
        "args": "calls.arguments",
        "tap": "calls.taps",
        "slopes": "routing.slopes",
        "using": "calls.marked",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise _absent.error("opatlas", name)
        module = _importlib.import_module(f"opatlas.{_LAZY[name]}")
        globals()[name] = module if name == _LAZY[name] else getattr(module, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})

    __all__ = sorted(
        {"IntArray", "SelectedRows", "Tensor", "to_tensor", "grad", "no_grad"}
        | {"cast", "clone", "einsum", "expand_as", "matmul", "numel", "shape"}
        | {"bfloat16_from_bits", "bfloat16_to_bits", *_exported.__all__}
        | _LAZY.keys() - {"checks"}
    )
