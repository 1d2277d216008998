"""The operators, one short file per family."""

# These are reached only as a tensor's methods, so nothing else would put them in the registry.
from opatlas.ops import indexing, matmul  # noqa: F401
