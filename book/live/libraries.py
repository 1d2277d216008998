"""What the playground's code is given, for each library that it can be read as."""

import builtins
import importlib
import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import einops
import numpy as np
from einops import _backends

import opatlas as oa

from .like_torch import arithmetic, making, torch
from .like_torch.memory import Tensor, missing

Names = dict[str, Any]
TITLES = {"numpy": "NumPy", "torch": "PyTorch", "paddle": "Paddle"}


def _paddle() -> ModuleType:
    """opatlas has Paddle's names already. It lacks the submodules, and random numbers."""

    def random(make: Callable[..., Tensor]) -> Callable[..., oa.Tensor]:
        return lambda shape, dtype="float32": make(shape).value.astype(dtype)

    paddle, nn = ModuleType("like_paddle"), ModuleType("like_paddle.nn")
    vars(nn).update(functional=oa)
    vars(paddle).update(nn=nn, randn=random(making.randn), rand=random(making.rand))
    vars(paddle).update(seed=making.manual_seed, __getattr__=lambda name: getattr(oa, name))
    return paddle


STAND_INS = {"torch": torch, "paddle": _paddle()}


def _import(name: str, scope: Any = None, _: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    """The stand-ins stay out of sys.modules, where opatlas and einops would take them for real."""
    package, *path = name.split(".")
    if package not in STAND_INS:
        return importlib.__import__(name, scope, None, fromlist, level)
    module = STAND_INS[package]
    for part in path:
        module = getattr(module, part)
    for wanted in fromlist or ():
        if wanted != "*":
            getattr(module, wanted)  # its message says more than an ImportError
    return module if fromlist else STAND_INS[package]


def given_names(library: str) -> Names:
    """A clean start, with the same random numbers each time."""
    making.manual_seed(0)
    x = np.arange(1.0, 7.0).reshape(2, 3)
    names = {"np": np, "oa": oa, "math": math, "einops": einops, "x": x, **STAND_INS}
    names |= {name: getattr(einops, name) for name in ("rearrange", "repeat", "reduce", "einsum")}
    if library != "numpy":
        nn = STAND_INS[library].nn
        make = Tensor if library == "torch" else oa.to_tensor
        names |= {"nn": nn, "F": nn.functional, "x": make(x.astype("float32"))}
    return names | {
        "__name__": "__main__",
        "__builtins__": vars(builtins) | {"__import__": _import},
    }


class ForTorch(_backends.AbstractBackend):
    """Tells einops how to move the tensors of `like_torch`."""

    framework_name = "PyTorch's spellings"

    def is_appropriate_type(self, tensor: Any) -> bool:
        return isinstance(tensor, Tensor)

    def transpose(self, x: Tensor, axes: list[int]) -> Tensor:
        return x.permute(axes)

    def reduce(self, x: Tensor, operation: str, axes: tuple[int, ...]) -> Tensor:
        if operation not in ("sum", "mean", "max", "min"):
            raise missing(f"einops's {operation}")
        return getattr(x, {"max": "amax", "min": "amin"}.get(operation, operation))(axes)

    def stack_on_zeroth_dimension(self, tensors: list[Tensor]) -> Tensor:
        return torch.stack(tensors)

    def add_axis(self, x: Tensor, new_position: int) -> Tensor:
        return x.unsqueeze(new_position)

    def tile(self, x: Tensor, repeats: tuple[int, ...]) -> Tensor:
        return x.tile(repeats)

    def concat(self, tensors: list[Tensor], axis: int) -> Tensor:
        return torch.cat(tensors, axis)

    def is_float_type(self, x: Tensor) -> bool:
        return x.dtype.kind == "f"

    def einsum(self, pattern: str, *tensors: Tensor) -> Tensor:
        return arithmetic.einsum(pattern, *tensors)


class ForOpatlas(ForTorch):
    """And those of opatlas, which stand for Paddle's."""

    framework_name = "opatlas's tensors"

    def is_appropriate_type(self, tensor: Any) -> bool:
        return isinstance(tensor, oa.Tensor)

    def shape(self, x: oa.Tensor) -> tuple[int, ...]:
        return tuple(x.shape)

    def transpose(self, x: oa.Tensor, axes: list[int]) -> oa.Tensor:
        return x.transpose(axes)

    def reduce(self, x: oa.Tensor, operation: str, axes: tuple[int, ...]) -> oa.Tensor:
        return super().reduce(Tensor(x), operation, axes).value

    def stack_on_zeroth_dimension(self, tensors: list[oa.Tensor]) -> oa.Tensor:
        return oa.stack(tensors)

    def concat(self, tensors: list[oa.Tensor], axis: int) -> oa.Tensor:
        return oa.concat(tensors, axis)

    def einsum(self, pattern: str, *tensors: oa.Tensor) -> oa.Tensor:
        return super().einsum(pattern, *map(Tensor, tensors)).value


for _backend in (ForTorch(), ForOpatlas()):
    _backends._loaded_backends[_backend.framework_name] = _backend
