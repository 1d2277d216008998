"""A change to the user's example, and what it takes for a difference under it to be a failure."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opatlas.calls.tree import Path

Changes = dict[Path, Any]


class Variation(NamedTuple):
    """`words` say what was changed, and `remedy` how to hold it fixed.

    Attributes:
        readings: An example may be meant in several ways. A port fails only if it differs in each.
        if_refused: The variation is tried only if the reference refuses these changes.
        controls: A port fails only if it agrees under one of these, which shows that it was not
            written for the example alone.
        tolerated: Kinds of failure that right code may have here.
        may_be_ignored: Whether right code may read the same thing from a shape.
        keywords: Arguments that the example leaves at their defaults, and that are now passed.
    """

    words: str
    remedy: str
    readings: list[Changes]
    if_refused: Changes | None = None
    controls: Sequence[Changes] = ()
    tolerated: tuple[str, ...] = ()
    may_be_ignored: bool = False
    keywords: tuple[tuple[str, Any], ...] = ()


IN_EVAL = Variation("the modules in eval", "To hold that fixed, set the mode inside both.", [{}])
