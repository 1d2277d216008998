"""Cutting, joining and turning"""

from opatlas.cases.cutting import joining, borders, reorder, diagonals, windows  # noqa: F401, I001
