"""Names for a picture's axes, and the choice of the two that run down and across."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opatlas.stored import storable
from opatlas.values.messages import brief, describe
from opatlas.values.shapes import Shape

MAX_NAME = 16  # characters


@dataclass(frozen=True)
class Naming:
    """How one tensor is laid out."""

    names: tuple[str, ...]  # "" for an axis that has none
    order: tuple[int, ...]  # from the outermost frame inwards; the last two run down and across

    @classmethod
    def plain(cls, shape: Shape) -> "Naming":
        """The last two axes, except that an image with one channel last is drawn as an image."""
        order = [*range(len(shape))]
        if len(shape) >= 4 and shape[-1] == 1 and min(shape[-3:-1]) > 1:
            order.insert(-2, order.pop())
        return cls(("",) * len(shape), tuple(order))

    def spell_shape(self, shape: Shape) -> str:
        sizes = [f"{name}={n}" if name else str(n) for name, n in zip(self.names, shape)]
        return f"({', '.join(sizes)})" if any(self.names) else str(shape)

    def compass(self) -> str:
        """Which axes run down and across, unless that goes without saying."""
        is_turned = [*self.order] != sorted(self.order)
        if len(self.order) < 2 or not (any(self.names) or is_turned):
            return ""
        down, across = (self.names[axis] or f"axis {axis}" for axis in self.order[-2:])
        return f"{down} ↓ {across} →"

    def spell_frame(self, path: Sequence[int]) -> str:
        fixed = dict(zip(self.order, path))
        if all(self.names[axis] for axis in fixed):
            return " ".join(f"{self.names[axis]}={i}" for axis, i in fixed.items())
        return f"[{', '.join(str(fixed.get(axis, ':')) for axis in range(max(fixed) + 1))}]"


@storable
@dataclass(frozen=True)
class Axes:
    """What the user asked of `Picture.with_axes`."""

    names: Any = None
    down: str | int | None = None
    across: str | int | None = None

    def namings(self, tensors: Sequence[tuple[str, np.ndarray]]) -> list[Naming]:
        """One for each tensor, given its title and, for each element, the number of its source.

        The first tensor's names follow its elements to the others.
        """
        if self.names is self.down is self.across is None:
            return [Naming.plain(sources.shape) for _, sources in tensors]
        given = self._given({title: sources.shape for title, sources in tensors})
        first, shape = given.get(tensors[0][0], ()), tensors[0][1].shape
        every_name = [given.get(title) or _carried(first, shape, s) for title, s in tensors]
        for word, choice in (("down", self.down), ("across", self.across)):
            if choice is not None and all(_axis(choice, names) is None for names in every_name):
                rule = "must be the name or the number of an axis"
                error = ValueError if isinstance(choice, str | int) else TypeError
                raise error(f"with_axes: {word} {rule}, got {describe(choice)}")
        return [self._laid_out(names, s.shape) for names, (_, s) in zip(every_name, tensors)]

    def _given(self, shapes: dict[str, Shape]) -> dict[str, tuple[str, ...]]:
        if self.names is None:
            return {}
        asked = self.names if isinstance(self.names, Mapping) else {next(iter(shapes)): self.names}
        unknown = [title for title in asked if title not in shapes]
        if unknown:
            rule = f"must be for tensors of the picture ({', '.join(shapes)})"
            raise ValueError(f"with_axes: names {rule}, got {brief(unknown[0])}")
        return {title: _read(names, title, shapes[title]) for title, names in asked.items()}

    def _laid_out(self, names: tuple[str, ...], shape: Shape) -> Naming:
        order = [*Naming.plain(shape).order]
        down, across = _axis(self.down, names), _axis(self.across, names)
        if down is not None and down == across:
            raise ValueError(f"with_axes: down and across must differ, but both are axis {down}")
        order = [axis for axis in order if axis not in (down, across)]
        if across is not None:
            order.append(across)
        if down is not None:
            order.insert(-1, down)
        return Naming(names, tuple(order))


def _read(names: Any, title: str, shape: Shape) -> tuple[str, ...]:
    words = names.replace(",", " ").split() if isinstance(names, str) else names
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise TypeError(f"with_axes: names must be like 'n h w c', got {describe(names)}")
    words = [*words[0]] if len(words) == 1 and len(words[0]) == len(shape) else words  # "NHWC"
    if not len(shape) == len(words) == len(set(words)) or any(len(w) > MAX_NAME for w in words):
        rule = f"must be {len(shape)} different words of up to {MAX_NAME} characters"
        raise ValueError(f"with_axes: names {rule}, for {title} {shape}, got {brief(names)}")
    return tuple(words)


def _axis(choice: Any, names: tuple[str, ...]) -> int | None:
    if type(choice) is int and -len(names) <= choice < len(names):
        return choice % len(names)
    return names.index(choice) if isinstance(choice, str) and choice and choice in names else None


def _carried(names: tuple[str, ...], shape: Shape, sources: np.ndarray) -> tuple[str, ...]:
    """An axis takes a name if walking along it, and along no other, walks along the named axis."""
    is_ours = (sources >= 0) & (sources < np.prod(shape))
    if not names or not is_ours.any():
        return ("",) * sources.ndim
    places = np.unravel_index(np.where(is_ours, sources, 0), shape)
    walks = []  # for each axis here, the named axes along which its sources change
    for axis in range(sources.ndim):
        both = np.delete(is_ours, 0, axis) & np.delete(is_ours, -1, axis)
        walks.append({a for a, place in enumerate(places) if np.diff(place, axis=axis)[both].any()})

    found = []
    for axis, walked in enumerate(walks):
        own = walked.difference(*walks[:axis], *walks[axis + 1 :])
        own = walked if len(walked) == 1 == walks.count(walked) else own
        found.append(names[min(own)] if len(own) == 1 else "")

    # Nothing can be walked along an axis of size 1. It keeps its name if it cannot be mistaken.
    unused = [names[a] for a, size in enumerate(shape) if size == 1]
    idle = [axis for axis, walked in enumerate(walks) if not walked]
    is_in_place = len(found) == len(names) and all(f in ("", n) for f, n in zip(found, names))
    for axis in idle:
        if is_in_place and names[axis] in unused:
            found[axis] = names[axis]
        elif len(idle) == len(unused) == sources.shape[axis] == 1:
            found[axis] = unused[0]
    return tuple(found)
