"""The parameters and buffers of one side's modules."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from opatlas.calls.compare import has_changed
from opatlas.calls.subject import ByPath, Subject
from opatlas.calls.tree import Path, spell_path
from opatlas.values.dtypes import FLOATS, SUPPORTED, cast
from opatlas.values.libraries import to_host

LARGE, FOLD = 2**18, 128  # the gradient of more elements is folded to so many along each axis


@dataclass(eq=False)
class Part:
    tensor: Any
    values: np.ndarray
    name: str
    inner_name: str  # within its module
    path: Path  # by which the subject knows it
    slot: Any  # where its module keeps it
    is_trainable: bool
    is_compared: bool  # one of another library can only be given other values
    coarse: np.dtype | None  # a dtype to which the other side may have rounded it
    is_differentiated: bool = False  # it is, once the other side is known to have its like

    @property
    def label(self) -> str:
        """What it is called among the results of a call."""
        if not self.is_trainable:
            return f"new buffer {self.name}"
        return f"parameter {self.name}.grad" + (", folded," if self.is_large else "")

    @property
    def is_large(self) -> bool:
        return self.values.size > LARGE

    @property
    def likeness(self) -> np.ndarray:
        """The values by which its counterpart is found."""
        is_rounded = self.coarse is not None and self.values.dtype in FLOATS
        return self.values.astype(self.coarse, copy=False) if is_rounded else self.values

    @property
    def result_shape(self) -> tuple[int, ...]:
        is_folded = self.is_trainable and self.is_large
        return tuple(min(n, FOLD) if is_folded else n for n in self.values.shape)


def folded(gradient: np.ndarray) -> np.ndarray:
    """Long axes are cut up and added with random signs, so that every element still counts."""
    total = gradient if gradient.itemsize > 2 else gradient.astype(np.float32)
    for axis, length in enumerate(gradient.shape):
        if length > FOLD:
            signs = np.random.default_rng(length).choice([-1, 1], length).astype(total.dtype)
            lines = np.moveaxis(total, axis, 0)
            sums = [np.tensordot(signs[k::FOLD], lines[k::FOLD], 1) for k in range(FOLD)]
            total = np.moveaxis(np.array(sums), 0, axis)
    return cast(total, gradient.dtype)


def parts_of(subject: Subject, argument_names: list[str], coarse: np.dtype | None) -> list[Part]:
    state, taken = subject.state, set()
    parts: list[Part] = []
    slots = {id(tensor): slot for slot, tensor in state.slots()}
    for key, (tensor, library, way, inside) in list(state.held.items()):
        if not state.can_lend(tensor):
            continue
        is_trainable = library.is_tracked(tensor)
        is_in_history = is_trainable and state.has_history  # a backward would use up that graph
        is_compared = library.name == subject.library.name and not is_in_history
        try:
            values = to_host(tensor)
        except TypeError:  # such as an 8-bit weight
            continue
        if values.dtype not in SUPPORTED or not values.size:
            continue
        if way and type(way[0]) is int:
            name = spell_path(argument_names[way[0]], way[1:] + inside)
        else:
            name = spell_path("", way + inside).removeprefix(".")
        if name in taken:  # two functions may each have a module of one name
            name += f" ({len(parts)})"
        taken.add(name)
        path = (None, key)
        subject.vary_in_place(path, tensor)
        inner_name, slot = ".".join(inside), slots.get(key)
        parts.append(
            Part(tensor, values, name, inner_name, path, slot, is_trainable, is_compared, coarse)
        )
    return parts


def written_buffers(subject: Subject, parts: list[Part], lent: ByPath) -> dict[str, np.ndarray]:
    """After a call, and before it is undone. Paddle keeps running totals in frozen parameters."""
    buffers = [part for part in parts if not part.is_trainable]
    now = dict(subject.state.slots()) if buffers else {}
    written = {}
    for part in buffers:
        after = to_host(now.get(part.slot, part.tensor))
        if has_changed(cast(lent.get(part.path, part.values), after.dtype), after):
            written[part.label] = after.copy()
    return written
