"""An operator computes its result, and leaves a step behind for the backward pass to follow."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from opatlas.core.registry import Entry
from opatlas.core.tensor import Step, Tensor
from opatlas.values.dtypes import INEXACT
from opatlas.values.shapes import Spec, require_within_limits, same_spec

Share = Tensor | Callable[[], Tensor] | None

# Off under no_grad, and while working out a gradient that will not be differentiated in its turn.
taping: ContextVar[bool] = ContextVar("taping", default=True)


@dataclass(eq=False, repr=False)
class Primitive:
    """The three rules that make an operator one step on the tape.

    Attributes:
        forward: NumPy arrays and plain values in; an array, or a list of arrays, out. It may
            return a view of an input, since nothing ever writes to a tensor's array.
        infer: The shape rule. It takes the same arguments, with only the ``shape`` and ``dtype``
            of each tensor, refuses what is invalid, and returns a Spec or a list of them.
        gradient: ``gradient(g, out, *args)`` gives each argument's share of the gradient ``g``.
            It uses other operators, so that it can be differentiated again. A share may be a
            function, called only if that share is wanted. With several results, ``g`` is a dict
            from the positions of those that were used. None if the result is a constant.
    """

    name: str
    forward: Callable[..., Any]
    infer: Callable[..., Spec | list[Spec]]
    gradient: Callable[..., Sequence[Share]] | None = None

    def __call__(self, *args: Any) -> Any:
        """Run the forward on the arguments' arrays, and note the step on each result."""
        tracked = _tracked(args) if self.gradient and taping.get() else ()
        arrays = []
        for arg in args:
            if (program := getattr(arg, "program", None)) is not None:
                # A static program's tensors have no values yet, so it only writes the step down.
                return program.record(Step(self, args, tracked))
            arrays.append(arg._array if isinstance(arg, Tensor) else arg)
        result = self.compute(*arrays)
        step = Step(self, args, tracked) if tracked else None
        # A result keeps its step only if a gradient could come back through it.
        if isinstance(result, list):
            return [
                Tensor(y, step if y.dtype in INEXACT else None, k) for k, y in enumerate(result)
            ]
        return Tensor(result, step if step and result.dtype in INEXACT else None)

    @np.errstate(all="ignore")  # as in every framework, overflow gives inf and no warning
    def compute(self, *args: Any) -> np.ndarray | list[np.ndarray]:
        """The shape rule speaks first, so the forward may trust its arguments."""
        self.result_spec(*args)
        result = self.forward(*args)
        return result if isinstance(result, list) else np.asarray(result)

    def result_spec(self, *args: Any) -> Spec | list[Spec]:
        """The shape rule, and then the limits on size."""
        specs = self.infer(*args)
        for spec in specs if isinstance(specs, list) else (specs,):
            require_within_limits(spec.shape, spec.dtype, f"{self.name}: the result")
        return specs

    def __repr__(self) -> str:
        return f"<operator {self.name}>"


@dataclass(eq=False, repr=False)
class Operator(Entry, Primitive):
    """A primitive with an entry in the atlas, which the pictures and the checks read.

    `@operator` makes one and registers it. One made by hand, from a Primitive's four arguments,
    is only a step on the tape.
    """


identity = Primitive("identity", lambda x: x, same_spec, lambda g, out, x: [g])


def _tracked(args: tuple[Any, ...]) -> tuple[int, ...]:
    positions = []
    for position, arg in enumerate(args):
        if isinstance(arg, Tensor) and not arg._stop_gradient and arg.dtype in INEXACT:
            positions.append(position)
    return tuple(positions)
