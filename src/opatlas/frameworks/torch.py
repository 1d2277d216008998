"""PyTorch, eager or through torch.compile."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np

from opatlas.frameworks.backend import Function, Stateful, in_its_buffer, module_parts
from opatlas.frameworks.spellings import TITLES
from opatlas.values.dtypes import BFLOAT16, require_bfloat16
from opatlas.values.nesting import Path, map_leaves


class PyTorch(Stateful):
    name, title = "torch", TITLES["torch"]
    lacks_dtype = r"not implemented for '"

    def load(self) -> dict[str, Any]:
        self.torch = self.require("torch")
        return {"torch": self.torch}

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
        tensor = tensor.detach().cpu()
        if str(tensor.dtype) == "torch.bfloat16":  # which it cannot export as such
            return tensor.float().numpy(force=True).astype(require_bfloat16("PyTorch"))
        return tensor.numpy(force=True)

    def from_host(self, array: np.ndarray) -> Any:
        # PyTorch keeps any strides but negative ones, and has no tensor that cannot be written to.
        if min(array.strides, default=0) < 0 or not array.flags.writeable:
            array = array.copy()
        if array.dtype == BFLOAT16:
            tensor = self.torch.from_numpy(array.view(np.int16)).view(self.torch.bfloat16)
        else:
            tensor = self.torch.from_numpy(array)
        return tensor if self.place is None else tensor.to(self.place)

    def view_of(self, array: np.ndarray) -> Any:
        if (found := in_its_buffer(array)) is None:
            return self.from_host(array)
        line, strides, offset = found
        return self.from_host(line).as_strided(array.shape, strides, offset)

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        if self.place is None or self.place == self.torch.get_default_device():
            return nullcontext()
        return self.place

    @contextmanager
    def widening(self) -> Iterator[None]:
        torch = self.torch
        narrow = (torch.float32, torch.float16, torch.bfloat16)
        casts = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16)

        def widen(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                return value.double() if value.dtype in narrow else value
            return torch.float64 if isinstance(value, torch.dtype) and value in narrow else value

        class Widening(torch.overrides.TorchFunctionMode):  # type: ignore[name-defined, misc]
            def __torch_function__(
                self, f: Any, types: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                if f is torch.Tensor.view and isinstance(args[-1], torch.dtype):
                    raise TypeError("the bits of a wider dtype would mean something else")
                kwargs = {key: map_leaves(widen, value) for key, value in (kwargs or {}).items()}
                f = torch.Tensor.double if f in casts else f
                return f(*map_leaves(widen, args), **kwargs)

        with ExitStack() as modes:
            modes.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float64)
            if "torch._dynamo" in sys.modules:  # or a compiled f would be compiled at every call
                modes.enter_context(torch.compiler.set_stance("force_eager"))
            modes.enter_context(Widening())
            yield

    def dtype(self, dtype: np.dtype) -> Any:
        return getattr(self.torch, dtype.name)

    @staticmethod
    def parts(value: Any) -> dict[Path, Any]:
        torch = sys.modules.get("torch")
        return module_parts(value) if torch and isinstance(value, torch.nn.Module) else {}

    def is_parameter(self, tensor: Any) -> bool:
        return isinstance(tensor, self.torch.nn.Parameter)

    def layers(self, module: Any) -> list[Any]:
        return list(module.modules())

    def is_generator(self, value: Any) -> bool:
        return isinstance(value, self.torch.Generator)

    def randomness_kept(self, generators: list[Any]) -> AbstractContextManager:
        on_gpus = self.torch.cuda.default_generators  # none, until CUDA is first used
        undoing = ExitStack()
        for generator in [self.torch.default_generator, *on_gpus, *generators]:
            undoing.callback(generator.set_state, generator.get_state())
        return undoing

    @contextmanager
    def recording(self, arrays: list[np.ndarray]) -> Iterator[None]:
        self.torch.clear_autocast_cache()  # it would go on using a parameter's old values
        try:
            with self.torch.inference_mode(False), self.torch.enable_grad():
                yield
        except RuntimeError as error:
            if "Inference tensors" not in str(error):
                raise
            raise ValueError(
                "f uses a tensor that was made under torch.inference_mode(), and PyTorch cannot "
                "differentiate through it; make it outside, or pass it as an argument"
            ) from error
        finally:
            self.torch.clear_autocast_cache()

    def tracked(self, tensor: Any) -> Any:
        return tensor.requires_grad_()

    def is_tracked(self, tensor: Any) -> bool:
        return getattr(tensor, "requires_grad", False)

    def variable(self, array: np.ndarray) -> Any:
        # A clone is no leaf, so a write to it is ours to report and not PyTorch's to refuse.
        return self.tracked(self.from_host(array.copy(order="K"))).clone()

    def grad(self, ys: list[Any], xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        autograd = self.torch.autograd
        if _has_reentrant_checkpoint(ys):  # which works only with a plain backward()
            for x in xs:
                x.retain_grad()
            autograd.backward(ys, gs, retain_graph=again)
            found = [self.taken_gradient(x) for x in xs]
        else:
            # Given tensors, autograd.grad would leave the mode of `widening`.
            ends, starts = ([autograd.graph.get_gradient_edge(t) for t in ts] for ts in (ys, xs))
            found = autograd.grad(ends, starts, gs, create_graph=again, allow_unused=True)
        return [g if g is None else g.to_dense() for g in found]

    def zeros_like(self, x: Any) -> Any:
        return self.torch.zeros_like(x)

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        if self.compiled:
            self.torch.compiler.reset()  # or, after a few shapes, it would quietly run eagerly
            function = self.torch.compile(function, fullgraph=True, dynamic=False)
        return super().run(function, arrays, g)


def _has_reentrant_checkpoint(ys: list[Any]) -> bool:
    nodes, seen = {y.grad_fn for y in ys}, {None}
    while nodes := nodes - seen:
        if any("CheckpointFunction" in node.name() for node in nodes):
            return True
        seen |= nodes
        nodes = {before for node in nodes for before, _ in node.next_functions}
    return False
