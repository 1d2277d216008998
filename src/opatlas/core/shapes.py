"""A released import path."""

from opatlas.values.shapes import *  # noqa: F403
