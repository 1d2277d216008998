"""One adapter for each framework: its arrays, its differentiation, and the operators' spellings.

A framework is imported only when its adapter is made.
"""

from opatlas.frameworks.libraries import BACKENDS
from opatlas.frameworks.recorded import in_other_frameworks

__all__ = ["BACKENDS", "in_other_frameworks"]
