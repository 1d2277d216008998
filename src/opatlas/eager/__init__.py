"""What ties the engine to the operators: a tensor's methods, `grad`, and copying a tape."""

from opatlas.eager import copying, methods  # noqa: F401 (each attaches what it defines to Tensor)
