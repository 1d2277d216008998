"""What every adapter offers, and what they share."""

import importlib
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, ClassVar

import numpy as np

from opatlas.core.registry import OPERATORS
from opatlas.frameworks.spellings import SAME_AS, SPELLINGS, Spelling, as_function, sources
from opatlas.values.dtypes import INEXACT, promote, read_dtype
from opatlas.values.libraries import to_host
from opatlas.values.nesting import Path, each_array, leaves

Function = Callable[..., Any]
OfList = Callable[[list[Any]], list[Any]]
OVERHANG = 160  # elements after a view's last that go with it, where a block of 128 may stray


class _Sources:
    def __get__(self, instance: Any, owner: Any) -> dict[str, str]:
        return sources(owner.name)


class Backend:
    """A library on one device. Making one raises ValueError if it cannot really run there.

    With no device it uses that of `like`, or else the library's default.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    lacks_dtype: ClassVar[str] = "(?!)"  # matches the errors that mean "no kernel for this dtype"
    has_gradients: ClassVar[bool] = True
    is_mutable: ClassVar[bool] = False  # whether a function can write to one of its tensors
    spellings = _Sources()  # for each operator, the code that runs, as the book prints it

    def __init__(
        self, device: str | None = "cpu", compiled: bool = False, *, like: Any = None
    ) -> None:
        self.device, self.compiled = device, compiled
        self.scope = self.load()
        self.place = None if like is None else self.device_of(like)
        if device is not None:
            self.place = self.find_device(device)

    def load(self) -> dict[str, Any]:
        """Import the library, and give the names that its spellings may use."""
        return {}

    def find_device(self, device: str) -> Any:
        if device != "cpu":
            raise self.no_device("it runs only on the cpu")

    def device_of(self, tensor: Any) -> Any:
        return None

    def require(self, module: str) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                return importlib.import_module(module)
        except ImportError as error:
            remedy = f"in a clone of opatlas, run pip install '.[{self.name}]'"
            raise ValueError(f"{self.title} cannot be imported ({error}); {remedy}") from None

    def no_device(self, reason: object) -> ValueError:
        reason = str(reason).strip().partition("\n")[0]
        return ValueError(f"{self.title} has no device {self.device!r} here: {reason}")

    # Arrays

    @staticmethod
    def to_host(tensor: Any) -> np.ndarray:
        """The tensor as an array, which may share its memory."""
        return np.asarray(tensor)

    def from_host(self, array: np.ndarray) -> Any:
        """The array as a tensor on this device, which may share its memory."""
        return array

    def view_of(self, array: np.ndarray) -> Any:
        """`from_host`, keeping the strides and the offset as far as the library can."""
        return self.from_host(array)

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        """The mode in which tensors keep these dtypes, and new ones are made on this device."""
        return nullcontext()

    def widening(self) -> AbstractContextManager:
        """The mode in which a function works in float64 even where it asks for less, if any."""
        return nullcontext()

    def dtype(self, dtype: np.dtype) -> Any:
        """The library's own object for a dtype."""
        return dtype

    def copy_of(self, tensor: Any, least: np.dtype | None = None) -> Any:
        """A constant that a function may write to. Floats may be widened to `least`."""
        return tensor

    # Modules and pytrees. These may be asked of a library that has not been imported.

    @staticmethod
    def parts(value: Any) -> dict[Path, Any]:
        """What one of the library's own containers holds. Anything else holds nothing."""
        return {}

    # Differentiation

    def recording(self, arrays: list[np.ndarray]) -> AbstractContextManager:
        """The mode in which functions of `arrays` can be differentiated."""
        return nullcontext()

    def tracked(self, tensor: Any) -> Any:
        """The tensor, made to want a gradient."""
        return tensor

    def is_tracked(self, tensor: Any) -> bool:
        return False

    def variable(self, array: np.ndarray) -> Any:
        """A copy of `array` that wants a gradient, and that a function may write to."""
        return self.tracked(self.from_host(array.copy()))

    def pull_back(self, f: OfList, xs: list[Any], gs: list[Any], again: bool = False) -> list[Any]:
        """The gradients of `xs`; `again` if they are to be differentiated in their turn."""
        raise NotImplementedError(f"{self.title} has no gradients")

    def pullback_of(self, f: OfList, xs: list[Any], again: bool = False) -> OfList:
        """`pull_back`, as a function of the cotangents."""
        return partial(self.pull_back, f, xs, again=again)

    def attached(self, f: OfList, xs: list[Any]) -> list[bool]:
        """For each result of f, whether a gradient can flow back from it."""
        return [self.is_tracked(y) for y in f(xs)]

    @staticmethod
    def in_our_convention(gradient: Any) -> Any:
        """To or from the convention that a complex gradient is dL/dreal + i dL/dimag."""
        return gradient

    # Spellings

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
            if re.search(self.lacks_dtype, str(error)):
                raise NotImplementedError(str(error)) from error
            raise
        return [to_host(part) for part in out] if isinstance(out, list | tuple) else to_host(out)

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        """``function(*tensors)`` or, given a cotangent, the gradient of each float among them."""
        floats = [position for position, array in enumerate(arrays) if array.dtype in INEXACT]

        def backward(*tensors: Any) -> list[Any]:
            args, gs = tensors[: len(arrays)], tensors[len(arrays) :]

            def of_floats(xs: list[Any]) -> list[Any]:
                changed = dict(zip(floats, xs))
                out = function(*[changed.get(n, arg) for n, arg in enumerate(args)])
                return list(out) if isinstance(out, list | tuple) else [out]

            return self.pull_back(of_floats, [self.tracked(args[n]) for n in floats], list(gs))

        return self.execute(function if g is None else backward, arrays + leaves(g))

    def execute(self, function: Function, arrays: list[np.ndarray]) -> Any:
        with self.holding([array.dtype for array in arrays]):
            return function(*map(self.from_host, arrays))


def owner_of_memory(array: np.ndarray) -> np.ndarray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def in_its_buffer(array: np.ndarray) -> tuple[np.ndarray, list[int], int] | None:
    """The line of memory that a view looks into, with its strides and offset there in elements."""
    owner = owner_of_memory(array)
    start = array.ctypes.data - owner.ctypes.data
    is_view = owner is not array and owner.dtype == array.dtype and owner.flags.forc
    if not (is_view and array.size) or any(n < 0 or n % array.itemsize for n in array.strides):
        return None
    strides, offset = [n // array.itemsize for n in array.strides], start // array.itemsize
    last = offset + sum((n - 1) * s for n, s in zip(array.shape, strides))
    line = owner.ravel("K")[: last + 1 + OVERHANG]
    return line if array.flags.writeable else line.copy(), strides, offset


class Taped(Backend):
    """A library that keeps a tape while it computes."""

    def pull_back(self, f: OfList, xs: list[Any], gs: list[Any], again: bool = False) -> list[Any]:
        # What is off the tape has a gradient of zero, and that claim is checked like any other.
        pairs = [(y, g) for y, g in zip(f(xs), gs) if self.is_tracked(y)]
        found = [None] * len(xs)
        if pairs:
            found = self.grad([y for y, _ in pairs], xs, [g for _, g in pairs], again)
        return [self.zeros_like(x) if g is None else g for x, g in zip(xs, found)]

    def tracked(self, tensor: Any) -> Any:
        tensor.stop_gradient = False
        return tensor

    def is_tracked(self, tensor: Any) -> bool:
        return not getattr(tensor, "stop_gradient", True)

    def grad(self, ys: list[Any], xs: list[Any], gs: list[Any], again: bool) -> list[Any]:
        """Dense gradients, with None for an input that went unused."""
        raise NotImplementedError

    def zeros_like(self, x: Any) -> Any:
        raise NotImplementedError


class Stateful(Taped):
    """A library whose modules own their tensors, and whose random numbers come from a global."""

    is_mutable = True

    def copy_of(self, tensor: Any, least: np.dtype | None = None) -> Any:
        tensor = tensor.detach().clone()
        if least is None or not tensor.is_floating_point():
            return tensor
        return tensor.to(self.dtype(promote(read_dtype(tensor.dtype, "a constant"), least)))

    def is_parameter(self, tensor: Any) -> bool:
        raise NotImplementedError

    def layers(self, module: Any) -> list[Any]:
        """The module and those inside it."""
        raise NotImplementedError

    def is_generator(self, value: Any) -> bool:
        return False

    def randomness_kept(self, generators: list[Any]) -> AbstractContextManager:
        """Afterwards the library's own generators, and these, are as they were."""
        raise NotImplementedError

    def taken_gradient(self, tensor: Any) -> Any:
        """The tensor's `grad`, which is left at None."""
        gradient, tensor.grad = tensor.grad, None
        return gradient

    @contextmanager
    def lending(self, loans: list[tuple[Any, Any]], modules: list[Any]) -> Iterator[None]:
        """For a while, each tensor holds its partner's values. Then all is as it was before."""
        layers = [layer for module in modules for layer in self.layers(module)]
        tables = [table for layer in layers for table in (vars(layer), layer._buffers)]
        tables = [table for table in tables if isinstance(table, dict)]  # TorchScript's are not
        entries = [dict(table) for table in tables]
        before = [(tensor, tensor.detach(), self.taken_gradient(tensor)) for tensor, _ in loans]
        try:
            for tensor, values in loans:
                tensor.data = values
            yield
        finally:
            for tensor, values, gradient in before:
                self.taken_gradient(tensor)
                tensor.data = values
                if gradient is not None:
                    tensor.grad = gradient
            for table, old in zip(tables, entries):  # a forward may replace a buffer or a cache
                table.clear()
                table.update(old)


def module_parts(module: Any) -> dict[Path, Any]:
    named = [*module.named_parameters(), *module.named_buffers()]
    return {tuple(name.split(".")): tensor for name, tensor in named}
