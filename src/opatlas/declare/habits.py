"""The other ways in which Paddle 3.3 lets a call be written. Most of them it took from PyTorch.

Such a call is rewritten as the declared one before anything reads it, so no operator knows of them.
"""

import inspect
from functools import cache, wraps
from typing import Any, TypeVar, cast

from opatlas.declare.forms import FORMS, Args, Function, Keywords, Written
from opatlas.values.arrays import read_flag
from opatlas.values.messages import describe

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
    for key, value in kwargs.items():
        if key in parameters:
            named[key] = value
        elif meant := next((p for p in SECOND_NAMES.get(key, "").split() if p in parameters), ""):
            if meant in given or meant in named:
                rule = f"must be given once, as {meant} or as {key}"
                raise TypeError(f"{name}: {meant} {rule}, got both")
            named[meant] = value
        elif key in LACKING:
            harmless, remedy = LACKING[key]
            if not isinstance(value, str | float | bool | None) or value not in harmless:
                raise TypeError(f"{name}: {key} is not offered, got {describe(value)}; {remedy}")
        elif key != "name" and not (key == "requires_grad" and _makes_a_leaf(parameters)):
            named[key] = value  # for the function to refuse
    return function, args, named


@cache
def _parameters(function: Function) -> list[str]:
    return list(inspect.signature(function).parameters)


def _makes_a_leaf(parameters: list[str]) -> bool:
    return "dtype" in parameters and "axis" not in parameters
