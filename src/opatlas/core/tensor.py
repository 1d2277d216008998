"""A tensor is an array that never changes, and a note of the step that made it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opatlas.core import dtypes
from opatlas.core.arrays import SEQUENCES, describe, map_leaves, read_array
from opatlas.core.messages import renaming
from opatlas.core.registry import OPERATORS
from opatlas.core.shapes import MAX_PLACES, Shape

if TYPE_CHECKING:
    from opatlas.core.operator import Operator


class Step(NamedTuple):
    """One call of an operator. The steps behind a tensor are its tape."""

    operator: Operator
    args: tuple[Any, ...]
    tracked: tuple[int, ...]  # positions of the arguments that wanted a gradient at the time


def _method(name: str, reflected: bool = False) -> Callable[..., Tensor]:
    """A method that calls an operator, looked up late because operators are built on Tensor."""
    if reflected:
        return lambda self, other: OPERATORS[name].function(other, self)
    return lambda self, *args, **kwargs: OPERATORS[name].function(self, *args, **kwargs)


def _comparison(name: str) -> Callable[..., Any]:
    def compare(self: Tensor, other: Any) -> Any:
        if hasattr(other, "__array__") or isinstance(other, (int, float, complex, *SEQUENCES)):
            return OPERATORS[name].function(self, other)
        return NotImplemented

    return compare


class Tensor:
    """An n-dimensional array that can be differentiated. Make one with :func:`to_tensor`.

    It supports ``+ - * / ** @``, comparisons, and indexing by integers and slices. As in Paddle,
    most operators are also its methods: ``x.tile([2])`` is ``tile(x, [2])``.

    >>> x = oa.to_tensor([1.0, 2.0], stop_gradient=False)
    >>> (x * x).sum().backward()
    >>> x.grad
    Tensor([2., 4.], dtype=float32)
    """

    __array_priority__ = 100  # so that `array + tensor` is ours to compute
    program: Any = None  # the static program that this is a variable of
    _stop_gradient = True
    _retains_grad = False
    _grad_total: Any = None  # an array, or a SelectedRows

    def __init__(
        self, array: np.ndarray, step: Step | None = None, slot: int | None = None
    ) -> None:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"Tensor: data must go through to_tensor, got {describe(array)}")
        self._array = array
        self.step = step
        self.slot = slot  # which of the step's results this is, if it has several
        if step is not None:
            self._stop_gradient = not step.tracked

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._array.shape

    @property
    def dtype(self) -> np.dtype:
        """The type of the elements."""
        return self._array.dtype

    @property
    def ndim(self) -> int:
        """How many axes there are, which is called the rank."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """How many elements there are."""
        return self._array.size

    @property
    def stop_gradient(self) -> bool:
        """True for a constant. Set it to False, before using the tensor, to get its gradient."""
        return self._stop_gradient

    @stop_gradient.setter
    def stop_gradient(self, value: bool) -> None:
        self._set_stop_gradient(read_flag(value, "Tensor: stop_gradient"))

    def _set_stop_gradient(self, value: bool) -> None:
        self._stop_gradient = value

    @property
    def grad(self) -> Any:
        """The sum of the gradients that :meth:`backward` has brought here, or None.

        It is a :class:`SelectedRows` if all of them came from a sparse :func:`embedding`.
        """
        total = self._grad_total
        return Tensor(dtypes.cast(total, self.dtype)) if isinstance(total, np.ndarray) else total

    def backward(self, grad_tensor: Any = None) -> None:
        """Send ``grad_tensor`` (ones by default) back along the tape, adding to each ``grad``."""
        from opatlas.core.backward import backward

        backward(self, grad_tensor)

    def retain_grads(self) -> None:
        """Keep the gradient of this computed tensor too. By default only inputs keep theirs."""
        self._retains_grad = True

    def clear_grad(self) -> None:
        """Set ``grad`` back to None."""
        self._grad_total = None

    def detach(self) -> Tensor:
        """The same values as a constant, cut off from the tape."""
        return OPERATORS["detach"].function(self)

    def astype(self, dtype: Any) -> Tensor:
        """The values converted to another dtype. Gradients pass between floating-point types."""
        return OPERATORS["astype"].function(self, dtype)

    def numpy(self) -> np.ndarray:
        """A copy of the values, free to be written to."""
        return self._array.copy()

    def tolist(self) -> Any:
        """The values as nested Python lists."""
        if not self.size and (rows := math.prod(self.shape[: self.shape.index(0)])) > MAX_PLACES:
            raise ValueError(
                f"Tensor: tolist would give {rows:,} empty lists, above the limit of {MAX_PLACES:,}"
            )
        return self._array.tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self._array.size != 1:
            raise ValueError(f"Tensor: a number needs exactly one element, got shape {self.shape}")
        return self._array.item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("Tensor: its values can only be copied, got copy=False")
        return np.array(self._array, dtype)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        # Otherwise np.sum would call our sum method, with arguments that only NumPy's has.
        def plain(value: Any) -> Any:
            return map_leaves(lambda v: v.numpy() if isinstance(v, Tensor) else v, value)

        return function(*plain(args), **{name: plain(value) for name, value in kwargs.items()})

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self._array.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"Tensor: an index must be a 0-d integer, got {describe(self)}")
        return self.item()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("Tensor: a 0-d tensor has no length")
        return len(self._array)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        shown = self._array.astype(np.float32) if self.dtype == dtypes.BFLOAT16 else self._array
        values = np.array2string(shown, separator=", ", prefix="Tensor(")
        shape = "" if self.size else f", shape={self.shape}"
        tracking = "" if self.stop_gradient else ", stop_gradient=False"
        return f"Tensor({values}{shape}, dtype={self.dtype}{tracking})"

    __add__, __radd__ = _method("add"), _method("add", reflected=True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", reflected=True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", reflected=True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", reflected=True)
    __pow__, __rpow__ = _method("pow"), _method("pow", reflected=True)
    __matmul__, __rmatmul__ = _method("matmul"), _method("matmul", reflected=True)
    __neg__, __getitem__ = _method("negative"), _method("index")
    __eq__, __ne__ = _comparison("equal"), _comparison("not_equal")
    __lt__, __le__ = _comparison("less"), _comparison("less_equal")
    __gt__, __ge__ = _comparison("greater"), _comparison("greater_equal")
    __hash__ = object.__hash__
    sum, mean = _method("sum"), _method("mean")
    exp, log, tanh = _method("exp"), _method("log"), _method("tanh")
    sin, cos = _method("sin"), _method("cos")
    tile, reshape, expand = _method("tile"), _method("reshape"), _method("expand")
    transpose, flip, roll = _method("transpose"), _method("flip"), _method("roll")
    split, slice, repeat_interleave = (
        _method("split"),
        _method("slice"),
        _method("repeat_interleave"),
    )
    gather, gather_nd, scatter = _method("gather"), _method("gather_nd"), _method("scatter")
    take_along_axis, put_along_axis = _method("take_along_axis"), _method("put_along_axis")
    tril, triu, diag = _method("tril"), _method("triu"), _method("diag")


class Sparse(ABC):
    """All that the engine knows of a sparse gradient. SelectedRows is the one kind."""

    @abstractmethod
    def to_dense(self) -> Tensor: ...

    @abstractmethod
    def joined(self, others: list[Any]) -> Sparse: ...


def to_tensor(data: Any, dtype: Any = None, stop_gradient: bool = True) -> Tensor:
    """Copy a number, nested lists, an array or any library's tensor into a new tensor.

    Python floats become float32; an array keeps its dtype. Pass ``stop_gradient=False`` to get
    gradients with respect to the result.

    >>> oa.to_tensor([[1.5, 2.0]])
    Tensor([[1.5, 2. ]], dtype=float32)
    """
    wanted = None if dtype is None else dtypes.read_dtype(dtype, "to_tensor: dtype")
    tensor = Tensor(read_array(data, "to_tensor: data", wanted))
    tensor._stop_gradient = read_flag(stop_gradient, "to_tensor: stop_gradient")
    return tensor


def as_tensor(value: Any, name: str) -> Tensor:
    """An operator's tensor argument. `name` is the operator and the argument, for errors."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Sparse):
        with renaming("SelectedRows: the result", name):
            return value.to_dense()
    return Tensor(read_array(value, name))


def read_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {describe(value)}")
    return bool(value)
