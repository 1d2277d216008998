"""What an adapter says of its library. Each has one file in `libraries`, and needs no other."""

import importlib
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import compress
from typing import Any, ClassVar, NamedTuple

import numpy as np

from opatlas.calls import undo
from opatlas.values.dtypes import promote, read_dtype

Tensors = list[Any]
OfList = Callable[[Tensors], Tensors]


class Draws(NamedTuple):
    """A source of random numbers."""

    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]
    skip: Callable[[int], object]  # draws so many

    def keep(self) -> None:
        undo.later(partial(self.set_state, self.get_state()))


class Library:
    """A library on one device. Making one raises ValueError if it cannot really run there.

    With no device it uses that of `like`, or else the library's default. The static methods may
    be asked of a library that has not been imported.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    packages: ClassVar[tuple[str, ...]] = ()  # that its code is in
    lacks_dtype: ClassVar[str] = "(?!)"  # matches the errors that mean "no kernel for this dtype"
    has_gradients: ClassVar[bool] = True
    is_mutable: ClassVar[bool] = False  # whether a function can write to one of its tensors
    checks_bounds: ClassVar[bool] = True  # whether, on a CPU, an index past the end is an error
    keeps_its_forward: ClassVar[bool] = False  # whether a pullback stays true whatever happens next

    def __init__(self, device: str | None = None, *, like: Any = None) -> None:
        self.device = device
        self.load()
        self.place = None if like is None else self.device_of(like)
        if device is not None:
            self.place = self.find_device(device)

    def load(self) -> None:
        """Import the library."""

    def require(self, module: str) -> Any:
        try:
            return sys.modules.get(module) or undo.undoing(_import_quietly, module)
        except ImportError as error:
            remedy = f"in a clone of opatlas, run pip install '.[{self.name}]'"
            raise ValueError(f"{self.title} cannot be imported ({error}); {remedy}") from None

    def find_device(self, device: str) -> Any:
        if device != "cpu":
            raise self.no_device("it runs only on the cpu")

    def device_of(self, tensor: Any) -> Any:
        return None

    def no_device(self, reason: object) -> ValueError:
        reason = str(reason).strip().partition("\n")[0]
        return ValueError(f"{self.title} has no device {self.device!r} here: {reason}")

    @classmethod
    def declines(cls, error: BaseException) -> bool:
        """Whether an error means that there is no kernel for the call."""
        is_known = re.search(cls.lacks_dtype, str(error))
        return isinstance(error, NotImplementedError) or bool(is_known)

    # Arrays

    @classmethod
    def owns(cls, kind: type) -> bool:
        """Whether this is a type of its tensors."""
        packages = {package_of(base) for base in kind.__mro__}
        return hasattr(kind, "__array__") and not packages.isdisjoint(cls.packages)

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

    def dtype(self, dtype: np.dtype) -> Any:
        """The library's own object for a dtype."""
        return dtype

    def as_users_get_it(self, array: np.ndarray) -> np.ndarray:
        """An array of integers, in the dtype that the library would give it by its own settings."""
        return array

    def copy_of(self, tensor: Any, least: np.dtype | None = None) -> Any:
        """A constant that a function may do as it likes with. Floats may be widened to `least`."""
        return tensor

    def overwrite(self, tensor: Any, array: np.ndarray) -> None:
        """Write into the memory of a tensor, if the library `is_mutable`."""
        tensor[...] = array

    @staticmethod
    def branches(value: Any) -> tuple[dict[Any, Any], Callable[[Any], Any]] | None:
        """What one of the library's own containers holds, and how to make one from such values."""
        return None

    # Modes and settings

    def holding(self, dtypes: list[np.dtype]) -> AbstractContextManager:
        """The mode in which tensors keep these dtypes, and new ones are made on this device."""
        return nullcontext()

    def widening(self) -> AbstractContextManager:
        """The mode in which a function works in float64 even where it asks for less, if any."""
        return nullcontext()

    def recording(self) -> AbstractContextManager:
        """The mode in which functions can be differentiated."""
        return nullcontext()

    def keep_settings(self) -> None:
        """Note how to undo a change to these modes, or to the library's defaults."""

    def own_draws(self) -> list[Draws]:
        """The generators that the library's functions use unasked."""
        return []

    @staticmethod
    def draws_of(value: Any) -> Draws | None:
        """If the value is one of the library's generators."""
        return None

    @staticmethod
    def is_module(value: Any) -> bool:
        return False

    # Differentiation

    def tracked(self, tensor: Any) -> Any:
        """The tensor, made to want a gradient."""
        return tensor

    def is_tracked(self, tensor: Any) -> bool:
        return False

    def writable(self, tensor: Any) -> Any:
        """A tracked tensor as one that may be written to, with a gradient that goes back to it."""
        return tensor

    def pullback_of(self, f: OfList, xs: Tensors, again: bool, keep: bool) -> OfList:
        """From cotangents to the gradients of `xs`.

        Say `again` if those are to be differentiated, and `keep` if the tape is to outlast a use.
        """
        raise NotImplementedError(f"{self.title} has no gradients")

    def attached(self, f: OfList, xs: Tensors) -> list[bool]:
        """For each result of f, whether a gradient can flow back from it."""
        return [self.is_tracked(y) for y in f(xs)]

    def watched(self, tensor: Any, note: Callable[[Any], None]) -> Any:
        """A tensor to use in its place. Its gradient is given to `note`, if the library can."""
        return tensor

    def uncompiled(self) -> AbstractContextManager:
        """The mode in which a compiled function runs step by step, so its values can be read."""
        return nullcontext()

    @staticmethod
    def in_our_convention(gradient: Any) -> Any:
        """To or from the convention that a complex gradient is dL/dreal + i dL/dimag."""
        return gradient


class Taped(Library):
    """A library that keeps a tape while it computes."""

    def pullback_of(self, f: OfList, xs: Tensors, again: bool, keep: bool) -> OfList:
        ys = f(xs)
        # What is off the tape has a gradient of zero, and that claim is checked like any other.
        on_tape = list(map(self.is_tracked, ys))
        ends = list(compress(ys, on_tape))

        def pullback(gs: Tensors) -> list[Any]:
            found = [None] * len(xs)
            if ends:
                found = self.grad(ends, xs, list(compress(gs, on_tape)), again, keep)
            return [self.zeros_like(x) if g is None else g for x, g in zip(xs, found)]

        return pullback

    def tracked(self, tensor: Any) -> Any:
        tensor.stop_gradient = False
        return tensor

    def is_tracked(self, tensor: Any) -> bool:
        return not getattr(tensor, "stop_gradient", True)

    def grad(self, ys: Tensors, xs: Tensors, gs: Tensors, again: bool, keep: bool) -> Tensors:
        """Dense gradients, with None for an input that went unused."""
        raise NotImplementedError

    def zeros_like(self, x: Any) -> Any:
        raise NotImplementedError


class Stateful(Taped):
    """A library whose modules own their tensors, and whose tensors can be written to."""

    is_mutable = True

    def copy_of(self, tensor: Any, least: np.dtype | None = None) -> Any:
        tensor = tensor.detach().clone()
        if least is None or not tensor.is_floating_point():
            return tensor
        return tensor.to(self.dtype(promote(read_dtype(tensor.dtype, "a constant"), least)))

    def writable(self, tensor: Any) -> Any:
        return tensor.clone()  # which is no leaf, so the library does not refuse a write

    def parts(self, module: Any) -> dict[str, Any]:
        """The parameters and the buffers of a module and of those inside it."""
        return dict([*module.named_parameters(), *module.named_buffers()])

    def named_layers(self, module: Any) -> dict[str, Any]:
        """The module, whose name is "", and those inside it."""
        raise NotImplementedError

    def hook(self, layer: Any, before: Callable, after: Callable) -> list[Any]:
        """Have each call of a layer begin and end with these. Each hook has a `remove`."""
        raise NotImplementedError

    def watched(self, tensor: Any, note: Callable[[Any], None]) -> Any:
        if not self.is_tracked(tensor):
            return tensor
        tensor = tensor.clone()  # so that only this one use of it counts
        tensor.register_hook(lambda gradient: None if gradient is None else note(gradient))
        return tensor

    def is_parameter(self, tensor: Any) -> bool:
        raise NotImplementedError

    def can_lend(self, tensor: Any) -> bool:
        return tensor.is_leaf

    def gradient_of(self, tensor: Any) -> Any:
        """The tensor's `grad`, in a form that outlasts setting that to None."""
        return tensor.grad

    def taken_gradient(self, tensor: Any) -> Any:
        gradient = self.gradient_of(tensor)
        if gradient is not None:
            tensor.grad = None
        return gradient

    def set_tracked(self, tensor: Any, is_tracked: bool) -> None:
        tensor.stop_gradient = not is_tracked

    def lend(self, tensor: Any, values: Any) -> None:
        """Until it is undone, the tensor holds these values, and has no `grad`."""
        own, gradient = tensor.detach(), self.gradient_of(tensor)
        was_tracked = self.is_tracked(tensor)

        def restore() -> None:
            self.taken_gradient(tensor)
            tensor.data = own
            self.set_tracked(tensor, was_tracked)
            if gradient is not None:
                tensor.grad = gradient

        undo.later(restore)
        self.taken_gradient(tensor)
        tensor.data = values


def package_of(code: Any) -> str:
    """The package that a class or a function comes from."""
    return str(getattr(code, "__module__", "")).partition(".")[0]


def _import_quietly(module: str) -> Any:
    undo.ignore_warnings()
    return importlib.import_module(module)
