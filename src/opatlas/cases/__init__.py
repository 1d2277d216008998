"""The calls that each operator is tried on, and the mistakes that a kernel of it might make.

Each file has one family of operators. Importing this package fills in all their entries.
"""

import importlib
import pkgutil

from opatlas.cases.base import CASES as CASES

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
