"""Orders of arguments that one operator takes in Paddle, beside the one that it declares.

Each function here gives the call that is meant. A call in the declared order comes back as it is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.core.registry import OPERATORS
from opatlas.declare.readers import read_axis
from opatlas.values.arrays import SEQUENCES, first_leaf, shape_of
from opatlas.values.libraries import is_array_like
from opatlas.values.messages import brief

Function = Callable[..., Any]
Args = tuple[Any, ...]
Keywords = dict[str, Any]
Written = tuple[Function, Args, Keywords]


def _is_one_number(value: Any) -> bool:
    """Or a 0-d tensor. The reader of the sizes will see that it is an integer."""
    return isinstance(value, int | np.integer) or (is_array_like(value) and not shape_of(value))


def _spread_sizes(start: int) -> Callable[..., Written]:
    """`ones(2, 3)` and `x.reshape(3, 2)`, where the shape is the argument at `start`."""

    def form(function: Function, args: Args, kwargs: Keywords) -> Written:
        sizes = args[start:]
        if len(sizes) > 1 and all(map(_is_one_number, sizes)):
            args = (*args[:start], list(sizes))
        return function, args, kwargs

    return form


def _spread_tensors(function: Function, args: Args, kwargs: Keywords) -> Written:
    """`meshgrid(a, b)`."""
    is_listed = not args or (len(args) == 1 and isinstance(args[0], SEQUENCES))
    return function, args if is_listed else (list(args),), kwargs


def _two_axes(function: Function, args: Args, kwargs: Keywords) -> Written:
    """`x.transpose(0, 1)` swaps two axes."""
    named = [kwargs.pop(key) for key in ("dim0", "axis0", "dim1", "axis1") if key in kwargs]
    pair = [*args[1:], *named]
    if len(pair) < 2 and not named:
        return function, args, kwargs
    if len(pair) != 2 or not all(map(_is_one_number, pair)) or "perm" in kwargs:
        raise TypeError(f"transpose: perm must be one list, or two axes to swap, got {brief(pair)}")
    sizes, first = first_leaf(args[0] if args else kwargs.get("x", kwargs.get("input")))
    perm = list(range(rank := len(sizes) + len(shape_of(first))))
    a, b = (read_axis(axis, rank, "transpose: an axis to swap") for axis in pair)
    perm[a], perm[b] = b, a
    return (function, (args[0], perm), kwargs) if args else (function, (), kwargs | {"perm": perm})


def _axis_before_index(args: Args, kwargs: Keywords) -> tuple[Args, Keywords] | None:
    """If the call has PyTorch's order, `(input, dim, index, ...)`: the same call in Paddle's."""
    if len(args) < 2:
        return (args, kwargs) if "dim" in kwargs else None
    x, axis, *rest = args
    has_index = is_array_like(rest[0]) if rest else "index" in kwargs
    return ((x, *rest), kwargs | {"dim": axis}) if type(axis) is int and has_index else None


def _index_select(function: Function, args: Args, kwargs: Keywords) -> Written:
    if len(args) == 3 and type(args[1]) is int and isinstance(args[2], list):
        return function, (args[0], args[2], args[1]), kwargs
    return function, *(_axis_before_index(args, kwargs) or (args, kwargs))


def _gather(function: Function, args: Args, kwargs: Keywords) -> Written:
    """With `dim`, Paddle's gather is PyTorch's. But `gather(x, 1, axis)` takes the row 1."""
    may_be_an_axis = len(args) > 2 and shape_of(args[2]) in ((), (1,))
    if may_be_an_axis or not (call := _axis_before_index(args, kwargs)):
        return function, args, kwargs
    return _along_axis("take_along_axis", *call)


def _scatter(function: Function, args: Args, kwargs: Keywords) -> Written:
    """And so is its scatter. But `scatter(x, 1, updates, overwrite)` writes the row 1."""
    is_fourth = len(args) > 3 and not isinstance(args[3], bool | np.bool_)
    has_values = is_fourth or kwargs.keys() & {"src", "value"}
    if not has_values or not (call := _axis_before_index(args, kwargs)):
        return function, args, kwargs
    return _along_axis("put_along_axis", *call)


def _along_axis(name: str, args: Args, kwargs: Keywords) -> Written:
    ours = {"index": "indices", "src": "values", "value": "values"}
    named = {ours.get(key, key): value for key, value in kwargs.items() if value is not None}
    return OPERATORS[name].function, args, named | {"broadcast": False}


def _split(function: Function, args: Args, kwargs: Keywords) -> Written:
    """Paddle refuses PyTorch's names here, since there the number is the size of a part."""
    if theirs := min(kwargs.keys() & {"dim", "split_size_or_sections"}, default=""):
        remedy = "use split(x, num_or_sections, axis), where one number counts the parts"
        raise TypeError(f"split: {theirs} is not offered, as in Paddle; {remedy}")
    return function, args, kwargs


def _sum(function: Function, args: Args, kwargs: Keywords) -> Written:
    """`x.sum(1, True)` has keepdim before dtype."""
    if len(args) > 2 and type(args[2]) is bool and "keepdim" not in kwargs:
        return function, (*args[:2], *args[3:]), kwargs | {"keepdim": args[2]}
    return function, args, kwargs


def _pad(function: Function, args: Args, kwargs: Keywords) -> Written:
    """Its fifth argument is data_format."""
    if len(args) == 5:
        return function, args[:4], kwargs | {"data_format": args[4]}
    return function, args, kwargs


def _to_tensor(function: Function, args: Args, kwargs: Keywords) -> Written:
    """Paddle's third argument is the place, and its fourth is stop_gradient."""
    if len(args) == 4 or (len(args) == 3 and isinstance(args[2], str | None)):
        return function, (*args[:2], *args[3:]), kwargs | {"place": args[2]}
    return function, args, kwargs


def _unfold(function: Function, args: Args, kwargs: Keywords) -> Written:
    """Paddle has two. `paddle.unfold(x, axis, size, step)` is the one that is not here."""
    if theirs := min(kwargs.keys() & {"axis", "size", "step"}, default=""):
        remedy = "use gather for windows along one axis"
        raise TypeError(f"unfold: {theirs} is not offered, as in nn.functional.unfold; {remedy}")
    return function, args, kwargs


def _extreme(function: Function, args: Args, kwargs: Keywords) -> Written:
    """With `dim`, PyTorch also gives the positions, and two rows would unpack as that pair."""
    if "dim" in kwargs:
        remedy = "use axis for the values, and argmax for the positions"
        raise TypeError(f"{function.__name__}: dim is not offered, as in Paddle; {remedy}")
    return function, args, kwargs


FORMS: dict[str, Callable[..., Written]] = {
    **dict.fromkeys(["ones", "zeros"], _spread_sizes(0)),
    **dict.fromkeys(["reshape", "expand"], _spread_sizes(1)),
    "meshgrid": _spread_tensors,
    "transpose": _two_axes,
    "index_select": _index_select,
    "gather": _gather,
    "scatter": _scatter,
    "split": _split,
    "sum": _sum,
    "pad": _pad,
    **dict.fromkeys(["max", "min"], _extreme),
    "to_tensor": _to_tensor,
    "unfold": _unfold,
}
