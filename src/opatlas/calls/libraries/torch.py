"""PyTorch."""

import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import cache, partial
from typing import Any

import numpy as np

from opatlas.calls import undo
from opatlas.calls.layouts import in_its_buffer
from opatlas.calls.library import Draws, Stateful, Tensors
from opatlas.values.dtypes import BFLOAT16, require_bfloat16
from opatlas.values.libraries import register
from opatlas.values.nesting import map_leaves

OLDEST = "2.6"  # before it, a backward cannot be run in float64


@register
class PyTorch(Stateful):
    name, title, packages = "torch", "PyTorch", ("torch",)
    lacks_dtype = r"not implemented for '"

    def load(self) -> None:
        self.torch = self.require("torch")
        self.cpu = self.torch.device("cpu")
        _require_recent(self.torch.__version__)

    def find_device(self, device: str) -> Any:
        try:
            self.torch.ones(1, device=device).cpu()
        except Exception as error:  # its type depends on the device and the build
            raise self.no_device(error) from None
        return self.torch.device(device)

    def device_of(self, tensor: Any) -> Any:
        return tensor.device

    @staticmethod
    def to_host(tensor: Any) -> np.ndarray:
        if str(tensor.dtype) == "torch.bfloat16":  # which it cannot export as such
            return tensor.detach().float().numpy(force=True).astype(require_bfloat16("PyTorch"))
        return tensor.numpy(force=True)

    def from_host(self, array: np.ndarray) -> Any:
        # PyTorch keeps any strides but negative ones, and has no tensor that cannot be written to.
        if min(array.strides, default=0) < 0 or not array.flags.writeable:
            array = array.copy()
        if array.dtype == BFLOAT16:
            tensor = self.torch.from_numpy(array.view(np.int16)).view(self.torch.bfloat16)
        else:
            tensor = self.torch.from_numpy(array)
        return tensor if self.place in (None, tensor.device) else tensor.to(self.place)

    def view_of(self, array: np.ndarray) -> Any:
        if (found := in_its_buffer(array)) is None:
            return self.from_host(array)
        line, strides, offset = found
        return self.from_host(line).as_strided(array.shape, strides, offset)

    def dtype(self, dtype: np.dtype) -> Any:
        return getattr(self.torch, dtype.name)

    def overwrite(self, tensor: Any, array: np.ndarray) -> None:
        tensor.data.copy_(self.from_host(array))

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        # Only a mode can make another device the default, and asking which is slow.
        is_default = self.place == self.cpu and not self.torch.overrides._len_torch_function_stack()
        if self.place is None or is_default or self.place == self.torch.get_default_device():
            return nullcontext()
        return self.place

    def widening(self) -> AbstractContextManager:
        modes = self.uncompiled()  # or a compiled f would be compiled at every call
        mode = _widening_mode(self.torch)()
        # After Ctrl-C, a stranded generator of PyTorch's may push the mode again at any time.
        undo.later(partial(setattr, mode, "is_over", True))
        modes.enter_context(mode)
        return modes

    def uncompiled(self) -> ExitStack:
        modes = ExitStack()
        if "torch._dynamo" in sys.modules:
            undo.later(partial(self._set_stance, self.torch._dynamo.eval_frame._stance))
            modes.enter_context(self.torch.compiler.set_stance("force_eager"))
        return modes

    def _set_stance(self, stance: Any) -> None:
        self.torch._dynamo.eval_frame._set_stance(stance)

    def recording(self) -> AbstractContextManager:
        modes = ExitStack()
        modes.push(_explain_inference_tensors)
        if self.torch.is_inference_mode_enabled():
            modes.enter_context(self.torch.inference_mode(False))
        if not self.torch.is_grad_enabled():
            modes.enter_context(self.torch.enable_grad())
        return modes

    def keep_settings(self) -> None:
        torch, modes = self.torch, self.torch.overrides
        dtype, has_grad = torch.get_default_dtype(), torch.is_grad_enabled()
        depth = modes._len_torch_function_stack()

        def restore() -> None:
            while modes._len_torch_function_stack() > depth:
                modes._pop_mode()
            if torch.get_default_dtype() != dtype:
                torch.set_default_dtype(dtype)
            if torch.is_grad_enabled() != has_grad:
                torch.set_grad_enabled(has_grad)
            torch.clear_autocast_cache()

        undo.later(restore)
        torch.clear_autocast_cache()  # it would go on using a parameter's old values

    def own_draws(self) -> list[Draws]:
        on_gpus = self.torch.cuda.default_generators  # none, until CUDA is first used
        return [_draws(self.torch, each) for each in (self.torch.default_generator, *on_gpus)]

    @staticmethod
    def draws_of(value: Any) -> Draws | None:
        torch = sys.modules.get("torch")
        return _draws(torch, value) if torch and isinstance(value, torch.Generator) else None

    @staticmethod
    def is_module(value: Any) -> bool:
        torch = sys.modules.get("torch")
        return bool(torch) and isinstance(value, torch.nn.Module)  # type: ignore[union-attr]

    def parts(self, module: Any) -> dict[str, Any]:
        parts = super().parts(module)
        if any(map(self.torch.nn.parameter.is_lazy, parts.values())):
            rule = "is a lazy module, and a call would change it; call it once first"
            raise ValueError(f"{type(module).__name__} {rule}")
        return parts

    def named_layers(self, module: Any) -> dict[str, Any]:
        return dict(module.named_modules())

    def hook(self, layer: Any, before: Callable, after: Callable) -> list[Any]:
        return [layer.register_forward_pre_hook(before), layer.register_forward_hook(after)]

    def is_parameter(self, tensor: Any) -> bool:
        return isinstance(tensor, self.torch.nn.Parameter)

    def can_lend(self, tensor: Any) -> bool:
        is_dense = tensor.layout == self.torch.strided and not tensor.is_meta
        return tensor.is_leaf and is_dense and not tensor.is_inference()

    def tracked(self, tensor: Any) -> Any:
        return tensor.requires_grad_()

    def is_tracked(self, tensor: Any) -> bool:
        return getattr(tensor, "requires_grad", False)

    def set_tracked(self, tensor: Any, is_tracked: bool) -> None:
        tensor.requires_grad_(is_tracked)

    def grad(self, ys: Tensors, xs: Tensors, gs: Tensors, again: bool, keep: bool) -> Tensors:
        autograd = self.torch.autograd
        if _has_reentrant_checkpoint(ys):  # which works only with a plain backward()
            for x in xs:
                x.retain_grad()
            autograd.backward(ys, gs, retain_graph=keep)
            found = [self.taken_gradient(x) for x in xs]
        elif self.torch.overrides.has_torch_function(xs):
            # Given tensors, autograd.grad would leave the mode of `widening`.
            ends, starts = ([autograd.graph.get_gradient_edge(t) for t in ts] for ts in (ys, xs))
            found = autograd.grad(ends, starts, gs, keep, again, allow_unused=True)
        else:
            found = autograd.grad(ys, xs, gs, keep, again, allow_unused=True)
        return [g if g is None else g.to_dense() for g in found]

    def zeros_like(self, x: Any) -> Any:
        return self.torch.zeros_like(x)


@cache
def _require_recent(version: Any) -> None:
    if version < OLDEST:  # PyTorch's version compares as a version, not as text
        raise ValueError(f"opatlas needs PyTorch {OLDEST} or later, got {version}; upgrade it")


def _draws(torch: Any, generator: Any) -> Draws:
    def skip(count: int) -> None:
        torch.rand(count, generator=generator, device=generator.device)

    return Draws(generator.get_state, generator.set_state, skip)


def _explain_inference_tensors(kind: Any, error: Any, traceback: Any) -> None:
    if isinstance(error, RuntimeError) and "Inference tensors" in str(error):
        raise ValueError(
            "f uses a tensor that was made under torch.inference_mode(), and PyTorch cannot "
            "differentiate through it; make it outside, or pass it as an argument"
        ) from error


def _has_reentrant_checkpoint(ys: Tensors) -> bool:
    nodes, seen = {y.grad_fn for y in ys}, {None}
    while nodes := nodes - seen:
        if any("CheckpointFunction" in node.name() for node in nodes):
            return True
        seen |= nodes
        nodes = {before for node in nodes for before, _ in node.next_functions}
    return False


@cache
def _widening_mode(torch: Any) -> type:
    """A mode belongs to one thread. The default dtype belongs to all, so that is left alone."""
    narrow = (torch.float32, torch.float16, torch.bfloat16)
    casts = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16)

    def widen(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.double() if value.dtype in narrow else value
        return torch.float64 if isinstance(value, torch.dtype) and value in narrow else value

    def as_double(value: Any) -> Any:
        return value.double() if isinstance(value, torch.Tensor) else value

    class Widening(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        is_over = False

        def __torch_function__(self, f: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if self.is_over:
                return f(*args, **kwargs or {})
            if f is torch.Tensor.view and isinstance(args[-1], torch.dtype):
                raise TypeError("the bits of a wider dtype would mean something else")
            name, kwargs = getattr(f, "__name__", ""), kwargs or {}
            if re.fullmatch("randn?(_like)?", name):  # float64 would draw other numbers
                return f(*args, **kwargs | {"dtype": torch.float32}).double()
            f = torch.Tensor.double if f in casts else f
            args = map_leaves(widen, args)
            kwargs = {key: map_leaves(widen, value) for key, value in kwargs.items()}
            result = f(*args, **kwargs)
            if not isinstance(result, torch.Tensor) or result.dtype != torch.float32:
                return result
            # That is the default dtype: of a new tensor, or of arithmetic on integers.
            with suppress(TypeError, RuntimeError):
                if any(isinstance(arg, torch.Tensor) for arg in args):
                    return f(*map(as_double, args), **kwargs).double()
                if name != "normal":
                    return f(*args, **kwargs | {"dtype": torch.float64})
            return result.double()

    return Widening
