"""What ties the engine to the operators: a tensor's methods, `grad`, and copying a tape."""

from opatlas.eager import methods  # noqa: F401 (it attaches what it defines to Tensor)
