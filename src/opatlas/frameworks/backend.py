"""What every back end shares: turning a spelling into a kernel."""

import importlib
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from opatlas.core.arrays import each_array, leaves, to_host
from opatlas.core.dtypes import INEXACT
from opatlas.core.registry import OPERATORS

Function = Callable[..., Any]


class Backend:
    """A framework on one device. Making one raises ValueError if it cannot really run there.

    A spelling is source code, so that the book prints the very text that runs. It sees the
    operator's parameters by name, and its last line is the result.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    spellings: ClassVar[dict[str, str]]
    lacks_dtype: ClassVar[str] = "(?!)"  # matches the errors that mean "no kernel for this dtype"
    has_gradients: ClassVar[bool] = True
    scope: dict[str, Any]  # the other names that a spelling may use

    def __init__(self, device: str = "cpu", compiled: bool = False) -> None:
        self.device, self.compiled = device, compiled
        self.start()

    def start(self) -> None:
        """Import the framework, find the device, and set ``scope``."""
        raise NotImplementedError

    def dtype(self, dtype: np.dtype) -> Any:
        """The framework's own object for a dtype."""
        return dtype

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        """``function(*tensors)`` or, given a cotangent, the gradient of each float among them."""
        raise NotImplementedError

    def kernel(self, name: str) -> Function:
        return partial(self.call, name, self.spellings[name], None)

    def vjp(self, name: str) -> Function | None:
        differentiable = self.has_gradients and OPERATORS[name].gradient
        return partial(self.call, name, self.spellings[name]) if differentiable else None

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

    def call(self, name: str, spelling: str, g: Any, *args: Any) -> Any:
        *steps, result = spelling.splitlines()
        body = "\n    ".join([*steps, f"return {result}"])
        scope = dict(self.scope)
        exec(f"def spelled({', '.join(OPERATORS[name].parameters)}):\n    {body}", scope)
        spelled = scope["spelled"]
        try:
            native = [self.dtype(arg) if isinstance(arg, np.dtype) else arg for arg in args]

            def function(*tensors: Any) -> Any:
                rest = iter(tensors)
                return spelled(*each_array(lambda _: next(rest), native))

            out = self.run(function, leaves(args), g)
        except Exception as error:
            if re.search(self.lacks_dtype, str(error)):
                raise NotImplementedError(str(error)) from error
            raise
        return [to_host(part) for part in out] if isinstance(out, list | tuple) else to_host(out)


def floats(arrays: list[np.ndarray]) -> list[int]:
    """The positions of the arrays that carry a gradient."""
    return [position for position, array in enumerate(arrays) if array.dtype in INEXACT]
