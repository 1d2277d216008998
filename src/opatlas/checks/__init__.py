"""Checks of other people's code: gradients against differences, kernels against the operators."""

from opatlas.checks import gradient, kernel

__all__ = ["gradient", "kernel"]
