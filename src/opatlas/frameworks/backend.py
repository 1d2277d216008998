"""Running the operators' spellings in a framework, one step at a time or compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opatlas.calls.libraries.jax import Jax
from opatlas.calls.libraries.numpy import NumPy
from opatlas.calls.libraries.paddle import Paddle, as_numpy_reads, as_paddle_reads
from opatlas.calls.libraries.torch import PyTorch
from opatlas.calls.library import Library, Tensors
from opatlas.calls.marked import own_gradients
from opatlas.core.registry import OPERATORS
from opatlas.frameworks.spellings import SAME_AS, SPELLINGS, Spelling, as_function, sources
from opatlas.values.dtypes import DTYPES, INEXACT
from opatlas.values.libraries import to_host
from opatlas.values.nesting import each_array, leaves

Function = Callable[..., Any]


class _Sources:
    def __get__(self, instance: Any, owner: Any) -> dict[str, str]:
        return sources(owner.name)


class Backend(Library):
    spellings = _Sources()  # for each operator, the code that runs, as the book prints it

    def __init__(self, device: str = "cpu", compiled: bool = False) -> None:
        self.compiled = compiled
        super().__init__(device)
        self.scope = self.names()

    def names(self) -> dict[str, Any]:
        """Those that its spellings may use."""
        raise NotImplementedError

    def kernel(self, name: str) -> Function:
        return partial(self.call, name, SPELLINGS[name][self.name], None)

    def vjp(self, name: str) -> Function | None:
        differentiable = self.has_gradients and OPERATORS[name].has_gradient
        return partial(self.call, name, SPELLINGS[name][self.name]) if differentiable else None

    def call(self, name: str, spelling: Spelling, g: Any, *args: Any) -> Any:
        """Run a spelling on NumPy arguments. Given a cotangent, give the gradients."""
        parameters = OPERATORS[SAME_AS.get(name, name)].parameters[: len(args)]
        spelled = as_function(spelling, parameters, self.scope)
        static = {parameters.index(key) for key in getattr(spelling, "static", ())}
        try:
            native = [self.dtype(arg) if isinstance(arg, np.dtype) else arg for arg in args]
            traced = [None if k in static else arg for k, arg in enumerate(native)]

            def function(*tensors: Any) -> Any:
                rest = iter(tensors)
                given = each_array(lambda _: next(rest), traced)
                return spelled(*(native[k] if k in static else arg for k, arg in enumerate(given)))

            out = self.run(function, leaves(traced), g)
        except Exception as error:
            if self.declines(error):
                raise NotImplementedError(str(error)) from error
            raise
        return [to_host(part) for part in out] if isinstance(out, list | tuple) else to_host(out)

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        """``function(*tensors)`` or, given a cotangent, the gradient of each float among them."""
        floats = [(k,) for k, array in enumerate(arrays) if array.dtype in INEXACT]

        def backward(*tensors: Any) -> list[Any]:
            args, gs = tensors[: len(arrays)], tensors[len(arrays) :]
            return own_gradients(self, function, args, floats, gs)

        return self.execute(function if g is None else backward, arrays + leaves(g))

    def execute(self, function: Function, arrays: list[np.ndarray]) -> Any:
        with self.holding([array.dtype for array in arrays]):
            return function(*map(self.from_host, arrays))


class NumPyBackend(Backend, NumPy):
    def names(self) -> dict[str, Any]:
        if self.compiled:
            raise ValueError("NumPy has no compiled mode")
        return {"numpy": np, "xp": np}


class PyTorchBackend(Backend, PyTorch):
    def names(self) -> dict[str, Any]:
        return {"torch": self.torch}

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        if self.compiled:
            self.torch.compiler.reset()  # or, after a few shapes, it would quietly run eagerly
            function = self.torch.compile(function, fullgraph=True, dynamic=False)
        return super().run(function, arrays, g)


class JaxBackend(Backend, Jax):
    def names(self) -> dict[str, Any]:
        return {"jax": self.jax, "xp": self.jax.numpy}

    def execute(self, function: Function, arrays: list[np.ndarray]) -> Any:
        with self.jax.enable_x64(True):
            return super().execute(self.jax.jit(function) if self.compiled else function, arrays)


class PaddleBackend(Backend, Paddle):
    """Compiled, it builds a static program."""

    def names(self) -> dict[str, Any]:
        return {"paddle": self.paddle}

    def grad(self, ys: Tensors, xs: Tensors, gs: Tensors, again: bool, keep: bool) -> Tensors:
        if self.compiled:
            return self.paddle.static.gradients(ys, xs, gs)
        return super().grad(ys, xs, gs, again, keep)

    def execute(self, function: Function, arrays: list[np.ndarray]) -> Any:
        if not self.compiled:
            return super().execute(function, arrays)
        paddle, static = self.paddle, self.paddle.static
        specs = {f"x{n}": (array.shape, self.dtype(array.dtype)) for n, array in enumerate(arrays)}
        feed = dict(zip(specs, map(as_paddle_reads, arrays)))
        paddle.enable_static()
        try:
            with self.holding([]):
                with static.program_guard(program := static.Program(), static.Program()):
                    out = function(*[static.data(name, *spec) for name, spec in specs.items()])
                fetched = out if isinstance(out, list) else [out]
                results = static.Executor(self.place).run(program, feed, fetched)
        finally:
            paddle.disable_static()
        for n, y in enumerate(fetched):
            if results[n] is None:  # an empty result that happened to be given no memory
                results[n] = np.empty(0, DTYPES[y.dtype.name.lower()]).reshape(y.shape)
        results = [as_numpy_reads(array) for array in results]
        return results if isinstance(out, list) else results[0]
