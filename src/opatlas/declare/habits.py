"""The other ways in which Paddle 3.3 lets a call be written. Most of them it took from PyTorch.

Such a call is rewritten as the declared one before anything reads it, so no operator knows of them.
"""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

from opatlas.core.registry import OPERATORS
from opatlas.declare.readers import read_axis
from opatlas.values.arrays import SEQUENCES, first_leaf, read_flag, shape_of
from opatlas.values.libraries import is_array_like
from opatlas.values.messages import brief, describe

Function = Callable[..., Any]
Args = tuple[Any, ...]
Keywords = dict[str, Any]
Written = tuple[Function, Args, Keywords]
F = TypeVar("F", bound=Function)

# Each stands for the first of these parameters that the function has.
SECOND_NAMES = {
    "input": "x arr",
    "tensors": "x",
    "other": "y",
    "size": "shape",
    "dim": "axis",
    "dims": "axis",
    "dim1": "axis1",
    "dim2": "axis2",
    "start_dim": "start_axis",
    "end_dim": "stop_axis",
    "n": "num_rows",
    "m": "num_columns",
    "end": "stop",
    "steps": "num",
    **{one: f"{one}s" for one in ("output_size", "kernel_size", "stride", "padding", "dilation")},
}
# Options that a function may lack: the values that ask for nothing, and what to do for the others.
_ON_THE_CPU = ([None, False, "cpu"], "every tensor is on the CPU, so leave it out")
LACKING: dict[str, tuple[list[Any], str]] = {
    **dict.fromkeys(["device", "place", "pin_memory"], _ON_THE_CPU),
    "out": ([None], "a tensor never changes, so use the one that is returned"),
    "dtype": ([None], "use x.astype(dtype) first"),
    "data_format": ([None, "NCL", "NCHW", "NCDHW"], "use transpose to put the channels on axis 1"),
    "max_norm": ([None], "use a weight whose rows are scaled already"),
    "norm_type": ([2.0], "it serves only max_norm, so leave it out"),
    "scale_grad_by_freq": ([False], "use np.bincount of the ids to divide the gradient"),
    "output_size": ([None], "it is worked out, so leave it out"),
    "only_inputs": ([True], "use backward"),
    "no_grad_vars": ([None], "use x.detach() on those tensors"),
}
# Keywords of a namesake, in which the numbers mean something else.
NAMESAKES = {
    "split": ("dim split_size_or_sections", "use num_or_sections, which counts parts, and axis"),
    "unfold": ("axis size step", "this is nn.functional.unfold, so use gather along one axis"),
}


def with_habits(function: F) -> F:
    """The function, made to take all these ways. Its signature stays as it was declared."""
    name = function.__name__
    has_forms = name in FORMS

    @wraps(function)
    def accepting(*args: Any, **kwargs: Any) -> Any:
        if not (kwargs or has_forms):
            return function(*args)
        wants_grad = read_flag(kwargs.get("requires_grad", False), f"{name}: requires_grad")
        meant, args, kwargs = as_declared(accepting, args, kwargs)
        out = meant.__wrapped__(*args, **kwargs)  # type: ignore[attr-defined]
        if wants_grad:
            out.stop_gradient = False
        return out

    return cast(F, accepting)


def as_declared(function: Function, args: Args, kwargs: Keywords) -> Written:
    """The call that is meant. It may be that of another operator."""
    name = function.__name__
    if form := FORMS.get(name):
        function, args, kwargs = form(function, args, dict(kwargs))
    if not kwargs:
        return function, args, kwargs
    parameters = _parameters(function)
    given, named = {*parameters[: len(args)], *kwargs}, {}
    theirs, instead = NAMESAKES.get(name, ("", ""))
    for key, value in kwargs.items():
        if key in parameters:
            named[key] = value
        elif key in theirs.split():
            raise TypeError(f"{name}: {key} is not offered; {instead}")
        elif meant := next((p for p in SECOND_NAMES.get(key, "").split() if p in parameters), ""):
            if meant in given or meant in named:
                rule = f"must be given once, as {meant} or as {key}"
                raise TypeError(f"{name}: {meant} {rule}, got both")
            named[meant] = value
        elif key in LACKING:
            harmless, remedy = LACKING[key]
            if not isinstance(value, str | float | int | None) or value not in harmless:
                raise TypeError(f"{name}: {key} is not offered, got {describe(value)}; {remedy}")
        elif key != "name" and not (key == "requires_grad" and _makes_a_leaf(parameters)):
            named[key] = value  # for the function to refuse
    return function, args, named


@cache
def _parameters(function: Function) -> list[str]:
    return list(inspect.signature(function).parameters)


def _makes_a_leaf(parameters: list[str]) -> bool:
    return "dtype" in parameters and "axis" not in parameters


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
    rank = len(sizes) + len(shape_of(first))
    perm = list(range(rank))
    a, b = (read_axis(axis, rank, "transpose: an axis to swap") for axis in pair)
    perm[a], perm[b] = b, a
    return (function, (args[0], perm), kwargs) if args else (function, (), kwargs | {"perm": perm})


def _axis_before_index(args: Args, kwargs: Keywords) -> tuple[Args, Keywords] | None:
    """If the call has PyTorch's order, `(input, dim, index, ...)`: the same call in Paddle's."""
    if len(args) < 2:
        return (args, kwargs) if "dim" in kwargs else None
    x, axis, *rest = args
    index = rest[0] if rest else kwargs.get("index")
    has_index = is_array_like(index) or isinstance(index, list)
    return ((x, *rest), kwargs | {"dim": axis}) if isinstance(axis, int) and has_index else None


def _index_select(function: Function, args: Args, kwargs: Keywords) -> Written:
    return function, *(_axis_before_index(args, kwargs) or (args, kwargs))


def _gather(function: Function, args: Args, kwargs: Keywords) -> Written:
    """With `dim`, Paddle's gather is PyTorch's. But `gather(x, 1, axis)` takes the row 1."""
    may_be_an_axis = len(args) > 2 and not shape_of(args[2])
    call = None if may_be_an_axis else _axis_before_index(args, kwargs)
    return _along_axis("take_along_axis", *call) if call else (function, args, kwargs)


def _scatter(function: Function, args: Args, kwargs: Keywords) -> Written:
    """And so is its scatter. But `scatter(x, 1, updates, overwrite)` writes the row 1."""
    is_fourth = len(args) > 3 and not isinstance(args[3], bool | np.bool_)
    has_values = is_fourth or kwargs.keys() & {"src", "value"}
    call = _axis_before_index(args, kwargs) if has_values else None
    return _along_axis("put_along_axis", *call) if call else (function, args, kwargs)


def _along_axis(name: str, args: Args, kwargs: Keywords) -> Written:
    ours = {"index": "indices", "src": "values", "value": "values"}
    named = {ours.get(key, key): value for key, value in kwargs.items() if value is not None}
    return OPERATORS[name].function, args, named | {"broadcast": False}


def _named_from(start: int, names: str, is_meant: Callable[[Args], bool]) -> Callable[..., Written]:
    """Paddle's order of the arguments from `start` on. `is_meant` is asked about those."""

    def form(function: Function, args: Args, kwargs: Keywords) -> Written:
        if (rest := args[start:]) and is_meant(rest):
            named = dict(zip(names.split(), rest))
            if len(named) == len(rest) and not named.keys() & kwargs:
                return function, args[:start], named | kwargs
        return function, args, kwargs

    return form


def _starts_with_a_place(rest: Args) -> bool:
    return len(rest) > 1 or isinstance(rest[0], str | None)


def _is_paddles_grad(rest: Args) -> bool:
    if len(rest) == 1 and rest[0] is not False:
        meanings = "is retain_graph in Paddle, and create_graph here"
        raise TypeError(f"grad: a fourth argument {meanings}; pass the one you mean by its name")
    return True


def _extreme(function: Function, args: Args, kwargs: Keywords) -> Written:
    """With `dim`, PyTorch also gives the positions, and two rows would unpack as that pair."""
    if "dim" in kwargs:
        remedy = "use axis for the values, and argmax for the positions"
        raise TypeError(f"{function.__name__}: dim is not offered, as in Paddle; {remedy}")
    return function, args, kwargs


# Orders of arguments that Paddle takes beside the declared one. Each gives the call that is meant.
FORMS: dict[str, Callable[..., Written]] = {
    **dict.fromkeys(["ones", "zeros"], _spread_sizes(0)),
    **dict.fromkeys(["reshape", "expand"], _spread_sizes(1)),
    "meshgrid": _spread_tensors,
    "transpose": _two_axes,
    "index_select": _index_select,
    "gather": _gather,
    "scatter": _scatter,
    **dict.fromkeys(["max", "min"], _extreme),
    "sum": _named_from(2, "keepdim dtype", lambda rest: type(rest[0]) is bool),
    "pad": _named_from(4, "data_format", lambda rest: True),
    "to_tensor": _named_from(2, "place stop_gradient", _starts_with_a_place),
    "grad": _named_from(3, "retain_graph create_graph only_inputs allow_unused", _is_paddles_grad),
}
