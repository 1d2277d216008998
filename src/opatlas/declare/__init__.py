"""Declaring an operator: a decorator for the function, and a kind for each of its parameters."""

from opatlas.core.registry import Kind as Kind
from opatlas.declare.decorators import composite as composite
from opatlas.declare.decorators import operator as operator
from opatlas.declare.decorators import primitive as primitive
from opatlas.declare.kinds import *  # noqa: F403
from opatlas.declare.parameters import Alias as Alias
