"""Cutting, joining and turning. The tables keep the order of these imports."""

from opatlas.frameworks.spellings.cutting import joining, borders, reorder, diagonals, windows  # noqa: F401, I001
