"""Static programs: describe a computation once, on placeholders, then run it on any data."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from opatlas.eager import absent as _absent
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

if not _TYPE_CHECKING:  # which should go on seeing a mistaken name

    def __getattr__(name: str) -> object:
        raise _absent.error("static", name)
