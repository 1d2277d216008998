"""tile: out[i, j] = x[i % rows, j % columns]."""

from operator import mul as times
from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Alias, Data, Sizes, operator
from opatlas.ops.primitives import sum_like
from opatlas.values.places import fill_with_copies
from opatlas.values.shapes import Shape, Spec, pad_left, require_sizes


def aligned(shape: Any, repeats: Any) -> list[tuple[Any, Any]]:
    """Each axis's size with its count. The shorter of the two is padded with 1s on the left."""
    return list(zip(pad_left(shape, len(repeats)), pad_left(repeats, len(shape))))


def _tiled(shape: Shape, repeats: Shape) -> Shape:
    return tuple(map(times, pad_left(shape, len(repeats)), pad_left(repeats, len(shape))))


def _shape(x: Spec, repeat_times: Shape) -> Spec:
    """The shape rule. It sees x's shape and dtype, but no values."""
    require_sizes(repeat_times, "tile: repeat_times")
    return Spec(_tiled(x.shape, repeat_times), x.dtype)


def _vjp(g: Tensor, x: Tensor, repeat_times: Shape) -> Tensor:
    """The gradient rule. Cut g into blocks of x's shape, one for each copy, and add them up."""
    return sum_like(g, x)


def _equation(x: Tensor, repeat_times: Shape) -> str:
    axes = aligned(x.shape, repeat_times)
    letters = list("ijklmn"[: len(axes)]) if len(axes) <= 6 else [f"i{k}" for k in range(len(axes))]
    terms = [i if count == 1 else f"{i} % {size}" for i, (size, count) in zip(letters, axes)]
    source = terms[len(axes) - x.ndim :]  # the axes that were padded on are not x's
    return f"out[{', '.join(letters) or '()'}] = x[{', '.join(source) or '()'}]"


@operator(shape=_shape, vjp=_vjp, equation=_equation)
def tile(
    x: Annotated[Data, Alias("input")], repeat_times: Annotated[Sizes, Alias("dims")]
) -> np.ndarray:
    """Lay whole copies of ``x`` side by side, ``repeat_times[k]`` of them along axis k.

    The shorter of ``x.shape`` and ``repeat_times`` is padded with 1s on the left. A count of 0
    gives an empty result. ``input`` and ``dims`` are other names for the two arguments.

    >>> oa.tile([1, 2, 3], [2, 2])
    Tensor([[1, 2, 3, 1, 2, 3],
            [1, 2, 3, 1, 2, 3]], dtype=int64)
    """
    # The forward, on NumPy arrays. The decorator unwraps the tensors, and wraps the result.
    return fill_with_copies(x, _tiled(x.shape, repeat_times))
