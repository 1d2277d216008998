"""A released import path."""

from opatlas.declare.readers import *  # noqa: F403
