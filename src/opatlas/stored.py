"""A pickle of a tensor, a route or a picture names only `load`, so all else is free to move.

Stored files depend on this module's path, on the keys of `HOMES`, and on each class's fields. A new
field needs a default, and a renamed one a `__setstate__` that reads the old name.
"""

import copyreg
import pkgutil
from functools import cache
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

# Where each stored name lives now. It is imported when a pickle asks for it.
HOMES = {
    "Tensor": "core.tensor",
    "SelectedRows": "ops.selected_rows",
    "Port": "routing.ports",
    "Route": "routing.route",
    "Kink": "routing.route",
    "Steering": "routing.steering",
    "Arrow": "pictures.arrow",
    "Axes": "pictures.naming",
    "Drawing": "pictures.svg",
    "Motion": "pictures.motion",
    "Move": "pictures.motion",
    "Picture": "pictures.picture",
    "View": "pictures.picture",
    "draw_backward": "pictures.routes",
    "draw_chain": "pictures.chain",
    "draw_forward": "pictures.routes",
    "draw_routes": "pictures.difference",
}


@cache
def find(name: str) -> Any:
    if name not in HOMES:
        raise ValueError(f"pickle: this opatlas has no {name!r}; a later version may open the file")
    return pkgutil.resolve_name(f"opatlas.{HOMES[name]}:{name}")


def load(name: str, *items: Any) -> Any:
    """A named tuple of these items, or a blank object, whose fields pickle then fills in."""
    kind = find(name)
    return kind.__new__(kind, *items)


def storable(kind: Class) -> Class:
    """Pickle a class of `HOMES` by its name there. A subclass is pickled in the usual way."""
    copyreg.pickle(kind, _reduce)
    return kind


def _reduce(value: Any) -> Any:
    name = type(value).__name__
    if isinstance(value, tuple):
        return load, (name, *value)
    return load, (name,), value.__getstate__()
