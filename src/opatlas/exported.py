"""Every operator that a file in `ops/` declares, under its own name.

Type checkers and editors read `exported.pyi`, which `make lists` writes.
"""

import importlib
import pkgutil

from opatlas import ops
from opatlas.core.registry import OPERATORS

for _module in pkgutil.iter_modules(ops.__path__, "opatlas.ops."):
    importlib.import_module(_module.name)

__all__ = sorted(OPERATORS)
globals().update({name: entry.function for name, entry in OPERATORS.items()})
