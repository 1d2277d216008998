"""Other values for the flags and the Python numbers of an example."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from opatlas.checks.examples.character import FAR
from opatlas.checks.examples.given import Given
from opatlas.checks.examples.variations import Variation

AXIS_NAME = re.compile(r"(?i)^(\w+_)?(axis|dim)$")
NO_NAME = re.compile(r"^(argument |x)\d+$")
BOUND_NAME = re.compile(r"(?i)min|max|^(lo|hi)|low|high|upper|start|end|stop|warm|total|decay_s")
COUNTER_NAME = re.compile(r"(?i)^(t|(\w+_|time)?step|epoch|it|iter|iteration)$")
PLACE_NAME = re.compile(r"(?i)(^|_)(pos|position|offset|shift|pad|padding|left|right|past)($|_)")
SPECIAL_ID_NAME = re.compile(r"(?i)ignore|(pad|padding|eos|bos|unk|mask)_\w*(id|idx|index)$|^blank")
WINDOW_NAME = re.compile(r"(?i)kernel|win|filter|^(k|ksize|size|width)$")
MOST_SETTINGS = 24  # past that many, they are data
UNIT_STEP = 1.0  # for a quantiser, since halves are then exact
OTHER_REDUCTION = {"mean": "sum", "sum": "mean"}


def settings_of(given: Given, defaults: Mapping[str, Any]) -> Iterator[list[Variation]]:
    """The variations of each setting, the likeliest first. `defaults` are those not passed."""
    # In a list, a number is part of a shape or of an order.
    paths = [path for path in given.leaves if len(path) == 1 or isinstance(path[-1], str)]
    passed = {given.name_of(path): path for path in paths}
    settings = {name: given.leaves[path] for name, path in passed.items()} | dict(defaults)
    together: list[Variation] = []
    plain = [name for name in settings if type(settings[name]) in (bool, int, float, str)]
    for name in plain[:MOST_SETTINGS]:
        value = settings[name]
        remedy = f"To hold {name} fixed, set it inside the function."
        may_be_ignored = _may_repeat_a_shape(given, name, value)
        variations = []
        for other in _other_values(given, settings, name):
            if _keeps_the_order(settings, name, other):
                variation = Variation(
                    f"{name}={other!r}",
                    remedy,
                    readings=[{passed[name]: other} if name in passed else {}],
                    tolerated=("shape",) if _flips_the_parity(value, other) else (),
                    may_be_ignored=may_be_ignored,
                    keywords=() if name in passed else ((name, other),),
                )
                variations.append(variation)
        yield variations
        if type(value) in (bool, float) and not BOUND_NAME.search(name):
            together += variations[:1]
    if len(together) > 1:
        yield [_combined(together)]


def _combined(variations: list[Variation]) -> Variation:
    """A fault may need two options at once."""
    return Variation(
        ", ".join(variation.words for variation in variations),
        "To hold one of those fixed, set it inside the function.",
        readings=[{path: new for each in variations for path, new in each.readings[0].items()}],
        keywords=tuple(pair for variation in variations for pair in variation.keywords),
    )


def _other_values(given: Given, settings: Mapping[str, Any], name: str) -> list[Any]:
    value = settings[name]
    if type(value) is bool:
        return [not value]
    if type(value) is str and name == "reduction" and value in OTHER_REDUCTION:
        return [OTHER_REDUCTION[value]]
    if type(value) is float and FAR < value < math.inf:
        is_a_step = name == "scale" and 0 < value < UNIT_STEP
        return [_other_float(value, settings.values()), *([UNIT_STEP] if is_a_step else [])]
    if type(value) is not int or value in given.sizes.values():
        return []
    if _integer_arrays(given) and not given.is_on_cpu:  # an index might leave its range
        return []
    rank = max((array.ndim for array in given.arrays.values()), default=0)
    is_an_axis = AXIS_NAME.search(name) or (value == -1 and NO_NAME.search(name))
    if is_an_axis and -rank <= value < rank:
        # Probabilities, say, lie along one axis only.
        return [] if given.characters else [axis for axis in (0, 1, -1) if axis != value]
    if value in (0, 1):
        return [value + 1]
    if value < 0 or SPECIAL_ID_NAME.search(name) or not given.is_on_cpu:
        return []
    others = dict.fromkeys(_other_integers(given, name, value))
    return [other for other in others if other != value]


def _other_float(value: float, settings: Iterable[Any]) -> float:
    """A quarter of the way to the next float nearer to 0, so that all keep their order."""
    if value in (0, 1):
        return 0.75 if value else 0.25
    floats = [0.0, 1.0, *(other for other in settings if type(other) is float)]
    nearest = max((other for other in floats if 0 <= other / value < 1), key=abs)
    return float(f"{value + (nearest - value) / 4:.6g}")


def _other_integers(given: Given, name: str, value: int) -> list[int]:
    """Mostly smaller ones, since a larger one may reach past the end of an array."""
    if COUNTER_NAME.search(name):
        counts = [leaf for leaf in given.leaves.values() if type(leaf) is int]
        return [value - 1, 1, 0, *(count + count // 2 for count in counts if count > value)]
    if PLACE_NAME.search(name):
        return [value - 1, 0]
    if any(array.max() == value - 1 for array in _integer_arrays(given)):  # it counts the ids
        return [value + 1]
    if value % 2 and WINDOW_NAME.search(name):  # it may need a middle
        return [value - 2, 5 if value == 3 else 3]
    if value <= 3:
        return [value + 1, value - 1]
    return [value - 1, value // 2, 2]


def _integer_arrays(given: Given) -> list[np.ndarray]:
    return [array for array in given.arrays.values() if array.dtype.kind in "iu" and array.size]


def _keeps_the_order(settings: Mapping[str, Any], name: str, other: Any) -> bool:
    """A lower bound stays below the upper one."""
    bounds = {n: v for n, v in settings.items() if BOUND_NAME.search(n) and type(v) in (int, float)}
    if (value := bounds.pop(name, None)) is None:
        return True
    return all((value - bound) * (other - bound) > 0 for bound in bounds.values() if bound != value)


def _flips_the_parity(value: Any, other: Any) -> bool:
    """Code that halves a number may round either way, if it is meant only for even ones."""
    return type(value) is int and value > 1 and value % 2 != other % 2


def _may_repeat_a_shape(given: Given, name: str, value: Any) -> bool:
    """As a length, a number of heads, or the length of a cache does."""
    if type(value) is not int or (value < 2 and not given.sizes):
        return False
    lengths = {length for array in given.arrays.values() for length in array.shape}
    counts = {value, value + 1} if "max" in name else {value}  # it may be the last index
    for a, b in itertools.product(lengths - {0}, repeat=2):
        parts = {a / 2, a / 3, a / 4}  # of an axis that holds several things side by side
        if counts & {a, a - b, a * b, a / b, math.sqrt(a), *parts}:
            return True
    return False
