"""PyTorch's everyday spellings, mapped onto opatlas. PyTorch itself cannot run in a browser.

This file gathers them into `torch`, `torch.nn`, `torch.nn.functional` and the methods of a tensor.
"""

import functools
import inspect
import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

import opatlas as oa

from . import arithmetic, copies, functional, making, nn, views
from .memory import Size, Tensor, missing

Spellings = dict[str, Any]

DTYPES = {name: np.dtype(name) for name in ("bool", "int32", "int64", "float32", "float64")}
CASTS = {"bool": "bool", "int": "int32", "long": "int64", "float": "float32", "double": "float64"}
ONLY_METHODS = {"view", "view_as", "reshape_as", "expand", "expand_as", "repeat", "unfold"}
ONLY_METHODS |= {"contiguous", "is_contiguous", "new_zeros", "new_ones", "new_full"}
ONLY_FUNCTIONS = {"cat", "concat", "stack", "where", "meshgrid", "einsum"}
IN_PLACE = ["add", "sub", "mul", "div", "clamp", "tril", "triu", "masked_fill"]
IN_PLACE += ["scatter", "scatter_add", "index_add", "index_copy"]
SIGNS = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "pow": "pow"}
SIGNS |= {"matmul": "matmul", "floordiv": "floor_divide", "mod": "remainder"}
KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}  # PyTorch takes NumPy's too


def _spelling(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A form of the call that is not mapped is refused by name, like a missing function."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        kwargs = {KEYWORDS.get(key, key): value for key, value in kwargs.items()}
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            raise missing(f"This call of {name} ({error})") from None
        return function(*args, **kwargs)

    return call


def _defined_in(module: ModuleType) -> Spellings:
    found = {
        name: held
        for name, held in vars(module).items()
        if getattr(held, "__module__", None) == module.__name__
        if not name.startswith("_") and name not in ("promoted", "Picked")
    }
    return {n: f if isinstance(f, type) else _spelling(n, f) for n, f in found.items()}


def _module(name: str, spellings: Spellings) -> ModuleType:
    def refuse(absent: str) -> None:
        raise missing(f"{name}.{absent}")

    module = ModuleType(f"like_{name}")  # opatlas knows the real one by its name
    vars(module).update(spellings, __getattr__=refuse)
    return module


def _to(input: Tensor, *targets: Any, dtype: Any = None, device: Any = None) -> Tensor:
    dtypes = [getattr(t, "dtype", t) for t in targets if not isinstance(t, str)]
    dtype = dtypes[0] if dtypes else dtype
    return input if dtype is None or dtype == input.dtype else Tensor(input.value.astype(dtype))


def _in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def change(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        new = function(input, *args, **kwargs)
        if new.dtype.kind == "f" and input.dtype.kind != "f":
            raise RuntimeError("a result of floats cannot be written into a tensor of integers")
        return input.write(new)

    return change


def _reflected(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda right, left: function(left, right)


def _signs() -> Spellings:
    found = {f"__{name}__": OPERATORS[name] for name in ("eq", "ne", "lt", "le", "gt", "ge")}
    found |= {"__neg__": arithmetic.neg, "__abs__": arithmetic.abs, "__hash__": object.__hash__}
    found["__invert__"] = lambda x: Tensor(~x.value)
    for sign, name in SIGNS.items():
        found[f"__{sign}__"] = function = getattr(arithmetic, name)
        found[f"__r{sign}__"] = _reflected(function)
        found[f"__i{sign}__"] = _in_place(function)
    del found["__imatmul__"]
    for sign in (operator.and_, operator.or_, operator.xor):
        found[f"__{sign.__name__.strip('_')}__"] = arithmetic._elementwise(sign)
    for kind in (bool, int, float):
        found[f"__{kind.__name__}__"] = lambda x, kind=kind: kind(x.item())
    found["__index__"] = lambda x: operator.index(x.item())
    return found


def _methods() -> Spellings:
    found = {name: f for name, f in OPERATORS.items() if name not in ONLY_FUNCTIONS}
    found |= {name: f for name, f in MAKERS.items() if name in ONLY_METHODS}
    found |= {f"{name}_": _in_place(OPERATORS[name]) for name in IN_PLACE}
    found |= {name: functools.partialmethod(_to, DTYPES[dtype]) for name, dtype in CASTS.items()}
    return found | {
        "to": _to,
        "type_as": _to,
        "copy_": Tensor.write,
        "fill_": Tensor.write,
        "zero_": lambda x: x.write(0),
        "cpu": lambda x: x,
        "requires_grad_": lambda x, requires_grad=True: x,
        "size": lambda x, dim=None: x.shape if dim is None else x.shape[dim],
        "dim": lambda x: x.ndim,
        "numel": lambda x: x.places.size,
        "item": lambda x: x.numpy().item(),
        "tolist": lambda x: x.numpy().tolist(),
        "T": property(lambda x: x.seen_at(x.places.T)),
        "mT": property(lambda x: x.transpose(-2, -1)),
    }


OPERATORS = _defined_in(views) | _defined_in(copies) | _defined_in(arithmetic)
MAKERS = _defined_in(making)
METHODS = _methods()
for _name, _method in (METHODS | _signs()).items():
    setattr(Tensor, _name, _method)

_SHARED = {name: OPERATORS[name] for name in ("relu", "sigmoid", "tanh", "softmax", "log_softmax")}
FUNCTIONAL = _defined_in(functional) | _SHARED
LAYERS = _defined_in(nn)
FUNCTIONS = {name: f for name, f in (OPERATORS | MAKERS).items() if name not in ONLY_METHODS}

_F = _module("torch.nn.functional", FUNCTIONAL)
_NN = _module("torch.nn", LAYERS | {"functional": _F})
torch = _module("torch", FUNCTIONS | DTYPES | {name: DTYPES[to] for name, to in CASTS.items()})
vars(torch).update(
    nn=_NN, Tensor=Tensor, Size=Size, device=str, inf=np.inf, pi=np.pi, finfo=np.finfo
)
vars(torch)["LongTensor"] = lambda data: Tensor(oa.to_tensor(list(data), "int64"))
vars(torch)["FloatTensor"] = lambda data: Tensor(oa.to_tensor(list(data), "float32"))
