"""The operator record. Eager mode, static programs, pictures and checks all read it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from opatlas.core.dtypes import INEXACT
from opatlas.core.registry import OPERATORS
from opatlas.core.shapes import Spec, require_within_limits
from opatlas.core.tensor import Step, Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
Case = tuple[Any, ...]  # a function's arguments by position: arrays, tuples of ints, dtypes
Gradients = Sequence[Tensor | Callable[[], Tensor] | None]

taping: ContextVar[bool] = ContextVar("taping", default=True)


@dataclass(eq=False, repr=False)
class Operator:
    """All that there is to know about one operator.

    Attributes:
        forward: NumPy arrays and plain values in; an array, or a list of arrays, out. It may
            return a view of an input, since nothing ever writes to a tensor's array.
        infer: The shape rule. It takes the same arguments, with only the ``shape`` and ``dtype``
            of each tensor, refuses what is invalid, and returns a Spec or a list of them.
        gradient: ``gradient(g, out, *args)`` gives the gradient of each argument in turn, using
            other operators so that it can be differentiated again. An entry may be a function,
            called only if that gradient is wanted. None if the result is a constant. With a list
            of results, ``g`` is a dict by position that is complete only when such a function runs.
        cases: Given a dtype, valid arguments for ``function``.
        rejected: Invalid arguments for ``function``, each after the error that it must raise.
        kernel_cases: Given a dtype and a seeded generator, the arguments that a kernel is checked
            on, large and random ones included. None if the operator is not offered for checking.
        lookalikes: Believable wrong kernels, each under the words that name its mistake.
        wrong_gradients: Believable wrong vjps, in the same way.
        moves: The parameters of ``function`` whose elements are only copied and added.
        adds: Given a kernel's arguments, whether the result holds sums, whose order is free.
        selects: Whether the result is 0s and 1s, best drawn by the rows that it picks in a product.
        equation: The index equation under its picture, or a function of the arguments giving it.
        decompose: The same result from simpler operators.
        static_rule: Raises for arguments that only a static program refuses.
        function: What users call. It reads the arguments, then calls this record.
    """

    name: str
    forward: Callable[..., Any]
    infer: Callable[..., Spec | list[Spec]]
    gradient: Callable[..., Gradients] | None = None
    cases: Callable[[np.dtype], Iterable[Case]] = lambda dtype: ()
    rejected: Sequence[tuple[type[Exception], Case]] = ()
    kernel_cases: Callable[[np.dtype, np.random.Generator], Iterable[Case]] | None = None
    lookalikes: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    wrong_gradients: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    moves: tuple[str, ...] = ()
    adds: Callable[..., bool] = lambda *args: False
    selects: bool = False
    equation: str | Callable[..., str] = ""
    decompose: Callable[..., Tensor] | None = None
    static_rule: Callable[..., None] | None = None
    function: Callable[..., Any] = field(init=False)

    def __post_init__(self) -> None:
        OPERATORS[self.name] = self

    def __repr__(self) -> str:
        return f"<operator {self.name}>"

    def entry(self, function: Function) -> Function:
        """Decorate the function that users call."""
        self.function = function
        return function

    @cached_property
    def parameters(self) -> list[str]:
        """The names of the arguments that ``function`` takes by position."""
        return inspect.getfullargspec(self.function).args

    def __call__(self, *args: Any) -> Any:
        """Run at once and note the step on the tape, or join the program of a static argument."""
        tracked = self._tracked(args) if self.gradient and taping.get() else ()
        values = []
        for arg in args:
            if (program := getattr(arg, "program", None)) is not None:
                return program.record(Step(self, args, tracked))
            values.append(arg._array if isinstance(arg, Tensor) else arg)
        result = self.compute(*values)
        step = Step(self, args, tracked) if tracked else None
        if isinstance(result, list):
            return [Tensor(array, step, slot) for slot, array in enumerate(result)]
        return Tensor(result, step if step and result.dtype in INEXACT else None)

    def declare(self, *args: Any) -> Spec | list[Spec]:
        """The shape rule, and then the limits."""
        specs = self.infer(*args)
        for spec in specs if isinstance(specs, list) else (specs,):
            require_within_limits(spec.shape, spec.dtype, f"{self.name}: the result")
        return specs

    @np.errstate(all="ignore")  # as in every framework, overflow gives inf and no warning
    def compute(self, *args: Any) -> np.ndarray | list[np.ndarray]:
        self.declare(*args)
        result = self.forward(*args)
        return result if isinstance(result, list) else np.asarray(result)

    def _tracked(self, args: tuple[Any, ...]) -> tuple[int, ...]:
        positions = []
        for position, arg in enumerate(args):
            if isinstance(arg, Tensor) and not arg._stop_gradient and arg.dtype in INEXACT:
                positions.append(position)
        return tuple(positions)
