"""Every operator record, by name. `opatlas.ops` fills it as it is imported."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opatlas.core.operator import Operator

OPERATORS: dict[str, "Operator"] = {}
