"""Declaring an operator: a decorator for the function, and a kind for each of its parameters."""

from opatlas.core.registry import Kind
from opatlas.declare.decorators import composite, operator, primitive
from opatlas.declare.kinds import (
    Axes,
    Axis,
    Data,
    DType,
    Flag,
    Index,
    Int,
    Mask,
    Number,
    Parts,
    Size,
    Sizes,
    Template,
    Updates,
    one_of,
)
from opatlas.declare.parameters import Alias

__all__ = [
    "Alias",
    "Axes",
    "Axis",
    "DType",
    "Data",
    "Flag",
    "Index",
    "Int",
    "Kind",
    "Mask",
    "Number",
    "Parts",
    "Size",
    "Sizes",
    "Template",
    "Updates",
    "composite",
    "one_of",
    "operator",
    "primitive",
]
