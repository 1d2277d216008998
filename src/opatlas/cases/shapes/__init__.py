"""Shapes and copies"""

from opatlas.cases.shapes import tile, reshape, transpose, copies, pixels  # noqa: F401, I001
