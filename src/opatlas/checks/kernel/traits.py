"""What some failing cases share, and the passing ones do not."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opatlas.checks.kernel.case import Case
from opatlas.values.nesting import leaves
from opatlas.values.shapes import Shape

# A trait's key is a phrase with a place for its values. A number may also be a threshold.
Traits = dict[str, Any]
RANK = "at rank {}"
_OF_RULES = {
    "negative-indices": "with negative indices",
    "smaller-indices": "with an index that is smaller than arr",
    "infinite-gradients": "with infinities in g",
    "duplicate-writes": "with several writes to one place",
}
MOST_CONDITIONS = 3


def traits_of(case: Case) -> Traits:
    named = dict(zip(case.operator.parameters, case.args))
    moved = [named[name] for name in case.operator.moves if name in named]
    indices = [a for name, a in named.items() if name not in case.operator.moves and _is_index(a)]
    shape = (leaves(moved) or leaves(case.args) or [case.expected()])[0].shape
    axes = named.get("axis", named.get("axes"))
    axes = [axes] if isinstance(axes, int) else [*(axes or ())]
    lists = [arg for arg in moved if isinstance(arg, list)]
    layouts = {*case.layouts.values()}
    inputs = sum(array.size for array in leaves(case.args))
    # Among equals, the earlier trait is preferred.
    traits: Traits = {
        RANK: len(shape),
        "with a last axis of {:,} or more": _from(4, shape[-1] if shape else 0),
        "with an axis of {:,} or more": _from(4, max(shape, default=0)),
        "with a first axis of {:,} or more": _from(4, shape[0] if shape else 0),
        "with {:,} or more along the axis": _from(4, (*shape, 0)[axes[0]] if axes else 0),
        "with {:,} indices or more": _from(5, indices[0].size if indices else 0),
        "with {:,} parts or more": _from(3, len(lists[0]) if lists else 0),
        "with {:,} elements or more in the last two axes": _from(25, math.prod(shape[-2:])),
        "with {:,} elements or more": _from(13, math.prod(shape)),
        "with a result of {:,} elements or more": _from(13, case.size - inputs),
        "in {}": case.dtype.name,
        "with {} indices": indices[0].dtype.name if indices else None,
    }
    for name, arg in named.items():
        if isinstance(arg, str | bool):
            traits[f"with {name} {{}}"] = repr(arg)
        elif name == "padding_idx" or (name == "axis" and arg is None):
            traits[f"with {'no' if arg is None else 'a'} {name}"] = True
    traits |= {f"with {slot} {{}}": layout for slot, layout in case.layouts.items()}
    traits["with an input that is {}"] = min(layouts) if len(layouts) == 1 else None
    facts = {
        "with an input that is not plainly contiguous": layouts,
        "with extreme or fractional values": case.is_hard,
        "with a setting past 32 bits": any(map(_is_far, case.args)),
        **_facts_of_axes(shape, axes),
        **{phrase: rule in case.rules for rule, phrase in _OF_RULES.items()},
    }
    return traits | {phrase: True for phrase, holds in facts.items() if holds}


def _from(least: int, count: int) -> int:
    """A count that is too small to say anything is taken for 0."""
    return count if count >= least else 0


def _facts_of_axes(shape: Shape, axes: list[int]) -> dict[str, Any]:
    is_first, is_last = {0, -len(shape)} & {*axes}, {-1, len(shape) - 1} & {*axes}
    return {
        "with an empty tensor": 0 in shape,
        "with a negative axis": any(axis < 0 for axis in axes),
        "with an axis that comes twice": len({*axes}) < len(axes),
        "along the first axis": is_first,
        "along the last axis": is_last,
        "along an axis that is not the first": axes and not is_first,
        "along an axis that is not the last": axes and not is_last,
        "with a last axis that is a multiple of 4": shape and not shape[-1] % 4,
        "with a last axis that is no multiple of 4": shape and shape[-1] % 4,
    }


def _is_index(arg: Any) -> bool:
    return isinstance(arg, np.ndarray) and arg.dtype.kind in "iu"


def _is_far(arg: Any) -> bool:
    return any(type(n) is int and abs(n) >= 2**31 for n in (arg if type(arg) is tuple else [arg]))


def shared(failing: Sequence[Traits], passing: Sequence[Traits]) -> str:
    """A few conditions that hold in every failing case and in the fewest passing ones, or ""."""
    held = {}  # for each condition, a bit for each passing case that it holds in
    for words, phrase, allowed in _conditions(failing):
        held[words] = sum((traits.get(phrase) in allowed) << k for k, traits in enumerate(passing))

    def left(conditions: tuple[str, ...]) -> int:
        bits = -1
        for words in conditions:
            bits &= held[words]
        return bits.bit_count()

    counts = range(1, MOST_CONDITIONS + 1)
    choices = [choice for count in counts for choice in itertools.combinations(held, count)]
    # One more condition has to rule out a few passes, or it may only be chance.
    best = min(choices, key=lambda choice: left(choice) + 2.5 * len(choice), default=())
    is_telling = best and left(best) <= min(len(failing), len(passing) // 4)
    return ", ".join(best) if is_telling and passing else ""


def _conditions(failing: Sequence[Traits]) -> Iterator[tuple[str, str, Any]]:
    """Each condition that every failing case meets: its words, its trait, and the values of it."""
    for phrase in failing[0]:
        values: list[Any] = [traits.get(phrase) for traits in failing]
        if phrase == RANK:
            low, high = min(values), max(values)
            yield f"at rank {low} and above", phrase, range(low, 99)
            ranks = f"{low} to {high}" if high > low else low
            yield f"at rank {ranks}", phrase, range(low, high + 1)
        elif " or more" in phrase:
            if low := min(values):
                yield phrase.format(low), phrase, range(low, 2**62)
        elif all(values) and len(found := sorted({*values})) <= 3:
            yield phrase.format(" or ".join(map(str, found))), phrase, found
