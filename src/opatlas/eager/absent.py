"""What Paddle has and opatlas does not. Each gets an error that says so, and what to use."""

from typing import Any, NoReturn

import numpy as np

from opatlas.core.registry import OPERATORS
from opatlas.core.tensor import Tensor

# Each remedy, after the names that it serves. They may be functions or methods.
_REMEDIES = {
    "nn": "for nn.functional use the top level, as in oa.pad, oa.one_hot and oa.embedding",
    "cuda cpu to place device pin_memory set_device get_device CPUPlace CUDAPlace": (
        "every tensor is on the CPU, so leave it out; to change a dtype use x.astype"
    ),
    "contiguous is_contiguous strides stride as_strided": (
        "a tensor has no layout of its own, so leave it out, or use x.numpy()"
    ),
    "enable_static disable_static in_dynamic_mode": "there is no mode, so leave it out",
    "default_startup_program InputSpec": "use oa.static.data in a program_guard of one program",
    "dtype": "use np.dtype",
    "Size": "use a list",
    "autograd enable_grad set_grad_enabled is_grad_enabled is_leaf grad_fn": (
        "use oa.grad, x.backward, x.stop_gradient and oa.no_grad"
    ),
    "set_default_dtype get_default_dtype": "the default is float32; use dtype= for another",
    "rand randn randint randperm uniform normal seed": "use np.random, and then oa.to_tensor",
    "empty empty_like new_empty new_zeros new_ones new_full": "use oa.zeros, oa.ones or oa.full",
    "as_tensor asarray from_numpy from_dlpack": "use oa.to_tensor",
    "tensor": "use oa.to_tensor to make one, and the top level for a function, as in oa.triu",
    "assign": "use y = x.clone(), or oa.to_tensor for an array",
    "set_value copy_": "a tensor never changes, so use x = oa.to_tensor(value)",
    "fill_ zero_": "a tensor never changes, so use x = oa.full_like(x, value)",
    "requires_grad_": "use x.stop_gradient = False",
    "gradient register_hook": "use x.grad, after x.retain_grads() if x is computed",
    "data": "use x.detach()",
    "is_tensor": "use isinstance(x, oa.Tensor)",
    "rank ndimension": "use x.ndim",
    "bool float double half int long type_as float32 float64 int32 int64": (
        "use x.astype, or dtype=, with a name such as oa.float32 or oa.int64"
    ),
    "view view_as unflatten ravel": "use reshape",
    "permute swapaxes t matrix_transpose": "use transpose, x.T or x.mT",
    "cat concatenate hstack vstack": "use concat",
    "repeat": "use tile",
    "broadcast_tensors": "use expand",
    "tensor_split split_with_sizes": "use split",
    "narrow strided_slice crop": "use x[start:stop:step]",
    "unfold": "use gather for windows along one axis; oa.unfold is nn.functional.unfold",
    "reverse rot90": "use flip and transpose",
    "take": "use gather on x.flatten()",
    "index_sample take_along_dim": "use take_along_axis",
    "index_add": "use oa.scatter_nd_add(x, index[:, None], value), which adds to rows",
    "index_put scatter_nd scatter_add": "use scatter_nd_add, scatter or put_along_axis",
    "index_fill masked_scatter": "use where, or put_along_axis",
    "add subtract multiply divide pow floor_divide mod remainder neg scale add_n": (
        "use the signs + - * / ** // %"
    ),
    "equal not_equal less_than less_equal greater_than greater_equal": (
        "use the signs == != < <= > >="
    ),
    "logical_and logical_or logical_xor logical_not": "use the signs & | ^ ~",
    "bmm mm mv dot outer": "use x @ y, or oa.einsum",
    "rsqrt square": "use x ** -0.5 or x ** 2",
    "amax amin argmin": "use max, min or (-x).argmax",
    "relu": "use oa.where(x > 0, x, 0)",
    "minimum": "use oa.where(x < y, x, y)",
    "clip clamp": "use oa.where(x < low, low, oa.where(x > high, high, x))",
    "sigmoid": "use 1 / (1 + oa.exp(-x))",
    "nonzero argwhere": "use oa.stack(oa.where(x != 0), 1)",
    "topk": "use np.argsort(x.numpy()), and then take_along_axis",
    "finfo iinfo inf nan pi newaxis": "use NumPy's of the same name",
}
REMEDIES = {name: remedy for names, remedy in _REMEDIES.items() for name in names.split()}


def error(owner: str, name: str) -> AttributeError:
    """An AttributeError, so that hasattr goes on working."""
    if name.startswith("_"):  # libraries ask for these all the time
        return AttributeError(f"{owner} has no attribute {name!r}")
    return AttributeError(f"{owner}: {name} is not offered; {_remedy(name)}")


def _remedy(name: str) -> str:
    if name in REMEDIES:
        return REMEDIES[name]
    if name in OPERATORS:
        function = f"oa.{name}" if OPERATORS[name].is_built_in else name
        return f"it is no method, so use the function {function}"
    if name.endswith("_"):
        stem = name.rstrip("_")
        instead = f"use x = x.{stem}(...)" if hasattr(Tensor, stem) else _remedy(stem)
        return f"a tensor never changes, so {instead}"
    if callable(vars(np).get(name)):
        return f"use np.{name} on x.numpy(), which carries no gradient"
    return "opatlas creates and moves data, so for the rest use NumPy on x.numpy()"


def _attribute(self: Tensor, name: str) -> NoReturn:
    raise error("Tensor", name)


def _assignment(self: Tensor, key: Any, value: Any) -> NoReturn:
    remedy = "use where, scatter or put_along_axis, which give a new one"
    raise TypeError(f"Tensor: x[key] = value is not offered; a tensor never changes, so {remedy}")


MEMBERS = {"__getattr__": _attribute, "__setitem__": _assignment}
