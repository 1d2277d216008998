"""A released import path."""

from opatlas.values.samples import *  # noqa: F403
