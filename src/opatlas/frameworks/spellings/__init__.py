"""Each operator as the frameworks spell it, grouped by the parts of the book."""

from opatlas.frameworks.spellings import (  # noqa: F401 (each fills in the tables)
    arithmetic,
    cutting,
    ids,
    making,
    picking,
    shapes,
)
from opatlas.frameworks.spellings.table import (
    NAMES,
    SAME_AS,
    SPELLINGS,
    TITLES,
    Spelling,
    as_function,
    sources,
    translate,
)

__all__ = [
    "NAMES",
    "SAME_AS",
    "SPELLINGS",
    "TITLES",
    "Spelling",
    "as_function",
    "sources",
    "translate",
]
