"""Each operator's common calls, as a person would type them. The tests run every line."""

from pages.everyday import arithmetic, cutting, ids, making, picking, shapes  # noqa: F401 (they fill in the table)
from pages.everyday.table import EVERYDAY, Use, uses

__all__ = ["EVERYDAY", "Use", "uses"]
