"""Checks of other people's code: gradients, kernels and ports."""

from opatlas.checks import gradient, kernel, same

__all__ = ["gradient", "kernel", "same"]
