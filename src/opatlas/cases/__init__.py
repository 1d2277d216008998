"""The calls that each operator is tried on, and the mistakes that a kernel of it might make.

Importing this fills in the operators' entries. Each family is a part of the book, and its
docstring is that part's title. The API reference lists its operators in the order of their import.
"""

from opatlas.cases import cutting, ids, making, picking, shapes
from opatlas.cases.base import CASES

FAMILIES = [shapes, cutting, picking, making, ids]

__all__ = ["CASES", "FAMILIES"]
