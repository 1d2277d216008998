"""Checks of other people's code: gradients against differences, kernels against the operators."""
