"""A variable is a tensor of a static program: a shape and a dtype, but no values yet."""

import math
from typing import Any, NoReturn

import numpy as np

from opatlas.core.int_array import IntArray
from opatlas.core.tensor import Step, Tensor
from opatlas.declare.decorators import composing
from opatlas.values.arrays import read_flag
from opatlas.values.dtypes import INEXACT
from opatlas.values.messages import brief
from opatlas.values.shapes import OPEN, UNKNOWN, ListLikeShape, Shape, Spec


class Variable(Tensor):
    """A placeholder from :func:`data`, or the result of an operator called on one.

    It has a ``name``, a ``dtype`` and a ``shape`` in which -1 is a size not known yet.
    Arithmetic on that gives -1 again; compute with ``sizes``.
    """

    def __init__(
        self, program: Any, name: str, spec: Spec, step: Step | None = None, slot: int | None = None
    ) -> None:
        self.program = program
        self.name = name
        self._spec = spec
        self.step = step
        self.slot = slot
        self.used = False
        self.composite = composing.get()  # the operator that the user called, if not the step's
        self._stop_gradient = not (step and step.tracked and spec.dtype in INEXACT)

    @property
    def shape(self) -> Shape:
        return ListLikeShape(OPEN if n is UNKNOWN else n for n in self._spec.shape)

    @property
    def dtype(self) -> np.dtype:
        return self._spec.dtype

    @property
    def spec(self) -> Spec:
        return self._spec

    @property
    def ndim(self) -> int:
        return len(self._spec.shape)

    @property
    def size(self) -> int:
        return OPEN if (size := math.prod(self._spec.shape)) is UNKNOWN else size

    @property
    def _array(self) -> NoReturn:  # type: ignore[override]
        raise TypeError(
            f"{self} has no value until its program runs: "
            "fetch it with Executor().run(program, feed, fetch_list)"
        )

    @Tensor.stop_gradient.setter  # type: ignore[attr-defined, untyped-decorator]
    def stop_gradient(self, value: bool) -> None:
        value = read_flag(value, "Tensor: stop_gradient")
        if self.used and self._stop_gradient and not value:
            raise ValueError(
                f"{self}: stop_gradient must be set to False before the variable is used, "
                "or the steps so far would send it no gradient"
            )
        self._stop_gradient = value

    def backward(self, grad_tensor: Any = None, retain_graph: Any = None) -> NoReturn:
        raise TypeError(f"backward: {self} has no value; use opatlas.static.gradients")

    def __len__(self) -> int:
        return self.shape[0] if self.shape and self.shape[0] >= 0 else super().__len__()

    def __repr__(self) -> str:
        return f"Variable({brief(self.name)}, shape={self.shape}, dtype={self.dtype})"


def tensors_of(step: Step | None) -> list[Tensor]:
    """Every tensor that a step reads, those inside its shape-like arguments included."""
    if step is None:
        return []
    found = []
    for arg in step.args:
        if isinstance(arg, Tensor):
            found.append(arg)
        elif isinstance(arg, IntArray):
            found += arg.tensors
    return found


def substitute(step: Step, replace: Any) -> list[Any]:
    """A step's arguments, with `replace(tensor)` for each tensor."""
    args = list(step.args)
    for position, arg in enumerate(args):
        if isinstance(arg, Tensor):
            args[position] = replace(arg)
        elif isinstance(arg, IntArray):
            args[position] = arg.with_tensors(replace)
    return args
