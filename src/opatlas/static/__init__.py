"""Static programs: describe a computation once, on placeholders, then run it on any data."""

from opatlas.static import tile_rules  # noqa: F401 (it fills in tile's entry)
from opatlas.static.decompose import decompose
from opatlas.static.executor import Executor
from opatlas.static.program import Program, data, default_main_program, gradients, program_guard
from opatlas.static.variable import Variable

__all__ = [
    "Executor",
    "Program",
    "Variable",
    "data",
    "decompose",
    "default_main_program",
    "gradients",
    "program_guard",
]
