"""Giving both sides' fresh parameters and buffers the same other values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.calls.tree import Path
from opatlas.checks.examples.character import MASK_NAME
from opatlas.checks.examples.fresh import is_fresh, moved
from opatlas.checks.same.parts import Part

Moves = dict[Path, np.ndarray]


def move_fresh(
    sides: tuple[list[Part], list[Part]],
    moves: tuple[Moves, Moves],
    is_read: Callable[[Part], bool],
) -> list[Part]:
    """Add to each side's `moves`, and give those of the reference that have no counterpart."""
    groups: dict[Any, tuple[list[Part], list[Part]]] = {}
    for k, parts in enumerate(sides):
        for part in parts:
            if is_fresh(part.values) and not MASK_NAME.search(part.inner_name):
                key = float(part.likeness.flat[0]), *sorted(part.values.squeeze().shape)
                groups.setdefault(key, ([], []))[k].append(part)
    stuck = []
    # Those that pair at once go first, since a gate of zeros hides what is read behind it.
    for (value, *_), (ours, theirs) in sorted(
        groups.items(), key=lambda item: _is_uneven(*item[1])
    ):
        if _is_uneven(ours, theirs):
            ours = list(filter(is_read, ours))
            theirs = list(filter(is_read, theirs)) if ours else []
        if not _is_uneven(ours, theirs):
            _move(ours, theirs, moves)
        elif len(ours) > len(theirs) and value in (0, 1):
            their_names = {part.inner_name for part in theirs}
            stuck += [part for part in ours if part.inner_name not in their_names] or ours
    return stuck


def _is_uneven(ours: list[Part], theirs: list[Part]) -> bool:
    return len(ours) != len(theirs)


def _move(ours: list[Part], theirs: list[Part], moves: tuple[Moves, Moves]) -> None:
    """Unless the names tell which is which, all get the same values."""
    names = [{part.inner_name for part in parts} for parts in (ours, theirs)]
    for parts, side in zip((ours, theirs), moves):
        for part in parts:
            side[part.path] = moved(part.values, part.inner_name if names[0] == names[1] else "")
