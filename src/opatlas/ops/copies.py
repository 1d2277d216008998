"""A released import path."""

from opatlas.ops.primitives import sizes as sizes
