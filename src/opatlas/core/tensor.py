"""A tensor is an array that never changes, and a note of the step that made it.

This file has the note. The array's side, such as `shape` and `numpy`, is in `values/frozen.py`.
The operators are built on Tensor, so `eager/methods.py` attaches `+` and `backward` afterwards.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from opatlas.stored import storable
from opatlas.values import dtypes
from opatlas.values.arrays import read_array, read_flag
from opatlas.values.frozen import Frozen
from opatlas.values.messages import describe
from opatlas.values.shapes import Spec, require_within_limits

if TYPE_CHECKING:
    from opatlas.core.operator import Primitive

# What Paddle makes of a list of arrays, or of NumPy scalars.
_OF_LISTS = {np.half: np.single, np.double: np.single, np.cdouble: np.csingle, np.int32: np.int64}


@dataclass(eq=False, slots=True)
class Step:
    """One call of an operator. The steps behind a tensor are its tape."""

    operator: Primitive
    args: tuple[Any, ...]
    tracked: tuple[int, ...]  # positions of the arguments that wanted a gradient at the time


@storable
class Tensor(Frozen):
    """An n-dimensional array that can be differentiated. Make one with :func:`to_tensor`.

    It supports ``+ - * / ** @``, comparisons, indexing by integers and slices, and for integers
    ``//`` and ``%``. As in Paddle, most operators are also its methods: ``x.tile([2])`` is
    ``tile(x, [2])``.

    >>> x = oa.to_tensor([1.0, 2.0], stop_gradient=False)
    >>> (x * x).sum().backward()
    >>> x.grad
    Tensor([2., 4.], dtype=float32)
    """

    _stop_gradient = True
    _retains_grad = False
    _was_cleared = False  # a flag, since adding to real zeros would slow each step of training
    _grad_total: Any = None  # what `backward` has added up: an array, or a Sparse

    def __init__(
        self, array: np.ndarray, step: Step | None = None, slot: int | None = None
    ) -> None:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"Tensor: data must go through to_tensor, got {describe(array)}")
        self._array = array
        self.step = step
        self.slot = slot  # which of the step's results this is, if it has several
        self._stop_gradient = step is None

    @property
    def stop_gradient(self) -> bool:
        """True for a constant, and False to get a gradient. A change holds for later steps only."""
        return self._stop_gradient

    @stop_gradient.setter
    def stop_gradient(self, value: bool) -> None:
        self._stop_gradient = read_flag(value, "Tensor: stop_gradient")

    @property
    def requires_grad(self) -> bool:
        """The opposite of ``stop_gradient``. Setting either sets both."""
        return not self.stop_gradient

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        self.stop_gradient = not read_flag(value, "Tensor: requires_grad")

    @property
    def grad(self) -> Any:
        """The sum of the gradients that :meth:`backward` has brought here, or None.

        It is a :class:`SelectedRows` if all of them came from a sparse :func:`embedding`.
        """
        total = self._grad_total
        if total is None and self._was_cleared:
            return Tensor(np.zeros(*self.spec))
        return Tensor(dtypes.cast(total, self.dtype)) if isinstance(total, np.ndarray) else total

    @grad.setter
    def grad(self, value: None) -> None:
        if value is not None:
            raise AttributeError("Tensor: setting grad is not offered, but to None; use x.backward")
        self.clear_grad(set_to_zero=False)

    def retain_grads(self) -> None:
        """Keep the gradient of this computed tensor too. By default only inputs keep theirs."""
        self._retains_grad = True

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Set a dense ``grad`` to zeros, or else to None. Also called ``clear_gradient``."""
        is_dense = self._was_cleared or isinstance(self._grad_total, np.ndarray)
        self._was_cleared = read_flag(set_to_zero, "clear_grad: set_to_zero") and is_dense
        self._grad_total = None

    clear_gradient = clear_grad

    def __repr__(self) -> str:
        return f"Tensor({self._spelled()}{'' if self.stop_gradient else ', stop_gradient=False'})"

    if TYPE_CHECKING:
        # Only for type checkers, which cannot see what is attached afterwards.
        def __getattr__(self, method: str) -> Any: ...
        def _sign(self, other: Any = ...) -> Tensor: ...

        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _sign
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _sign
        __matmul__ = __rmatmul__ = __neg__ = __getitem__ = __lt__ = __le__ = __gt__ = __ge__ = _sign


class Sparse(ABC):
    """A gradient that stores only its rows that are not zero. SelectedRows is the one kind."""

    @property
    @abstractmethod
    def spec(self) -> Spec: ...

    @abstractmethod
    def to_dense(self) -> Tensor: ...


def to_tensor(data: Any, dtype: Any = None, stop_gradient: bool = True) -> Tensor:
    """Copy a number, nested lists, an array or any library's tensor into a new tensor.

    An array keeps its dtype. Python floats become float32, and as in Paddle so does a list of float
    arrays. Pass ``stop_gradient=False`` to get gradients with respect to the result.

    >>> oa.to_tensor([[1.5, 2.0]])
    Tensor([[1.5, 2. ]], dtype=float32)
    """
    wanted = None if dtype is None else dtypes.read_dtype(dtype, "to_tensor: dtype")
    array = read_array(data, "to_tensor: data", wanted)
    is_listed = dtype is None and type(data) in (list, tuple) and array.dtype.type in _OF_LISTS
    if is_listed and not any(isinstance(entry, Tensor) for entry in data):
        array = dtypes.cast(array, np.dtype(_OF_LISTS[array.dtype.type]))
    tensor = Tensor(array)
    tensor._stop_gradient = read_flag(stop_gradient, "to_tensor: stop_gradient")
    return tensor


def as_tensor(value: Any, name: str) -> Tensor:
    """An operator's tensor argument. `name` is the operator and the argument, for errors."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Sparse):
        require_within_limits(*value.spec, name)
        return value.to_dense()
    return Tensor(read_array(value, name))
