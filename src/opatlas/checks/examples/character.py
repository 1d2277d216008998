"""What an array of floats is meant as, told from its values. It is refilled only with its like."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from opatlas.calls.tree import Path
from opatlas.checks.examples.fresh import is_constant
from opatlas.values.dtypes import FLOATS

FAR = -1e3  # and below: what an additive mask holds at a masked place
TOTAL = 2e-2  # by which a row may miss its total, as it does in 16 bits
FEWEST_NEGATIVE = 8  # numbers, for their sign to be no accident
POSITIVE_NAME = re.compile(r"(?i)(^|_)(var|variance|std|temperature|dt|radius|mass)($|_)")
EYE = "np.eye(a.shape[-1])"
BOX_NAME = re.compile("(?i)box|anchor|roi|proposal|prior")
EVENT_NAME = re.compile("(?i)done|terminal|terminated|truncated")
MASK_NAME = re.compile(f"{EVENT_NAME.pattern}|mask|keep|valid")
WHOLE_NAME = re.compile(
    r"(?i)label|target|(\b|_)(ids?|idx|pos|len)\b|posit|index|indic|length|count"
)


class Character(NamedTuple):
    """`code` makes such an array from `{values}`. With none, the user's own values are kept."""

    words: str
    fits: Callable[[np.ndarray], bool]
    code: str = ""
    fewest: int = 2  # elements along the last axis, for it to be no accident
    is_plain_to_see: bool = False  # even if there is no other array to be the data
    # Along other directions than these, the gradients of two right functions may differ.
    tangent: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


def _is_near_one(totals: np.ndarray) -> bool:
    room = TOTAL if totals.size > 2 else TOTAL / 4  # a row or two may come near by chance
    return bool((np.abs(totals - 1) < room).all())


def _across(gradient: np.ndarray, normal: np.ndarray, axis: int) -> np.ndarray:
    """The gradient without its part along `normal`."""
    share = (gradient * normal).sum(axis, keepdims=True) / (normal**2).sum(axis, keepdims=True)
    return gradient - share * normal


def _distributions(axis: int) -> list[Character]:
    """Classes lie along the last axis or, in an image, along the second."""
    code = f"(lambda p: p / p.sum({axis}, keepdims=True))(np.exp({{values}}))"

    def are_probabilities(a: np.ndarray) -> bool:
        return a.ndim > max(axis, 0) and a.min() >= 0 and _is_near_one(a.sum(axis))

    def of_probabilities(gradient: np.ndarray, p: np.ndarray) -> np.ndarray:
        return _across(gradient, np.ones_like(p), axis)

    def of_logarithms(gradient: np.ndarray, log_p: np.ndarray) -> np.ndarray:
        return _across(gradient, np.exp(log_p), axis)

    return [
        Character("probabilities", are_probabilities, code, 2, True, of_probabilities),
        Character(
            "log-probabilities",
            lambda a: a.max() <= 0 and are_probabilities(np.exp(a)),
            f"np.log({code})",
            2,
            True,
            of_logarithms,
        ),
    ]


def is_square(a: np.ndarray) -> bool:
    return a.ndim > 1 and a.shape[-1] == a.shape[-2]


def _is_doubled(a: np.ndarray) -> bool:
    """As a table of rotary embeddings is."""
    if not a.ndim or a.shape[-1] % 2:
        return False
    first, second = np.split(a, 2, -1)
    return np.array_equal(first, second) or np.array_equal(a[..., ::2], a[..., 1::2])


def _rises(a: np.ndarray) -> bool:
    """Along each row. A table that rises throughout is just counting."""
    is_counting = a.ndim > 1 and (np.diff(a.ravel()) > 0).all()
    return a.ndim > 0 and bool((np.diff(a) > 0).all()) and not is_counting


def _are_boxes(a: np.ndarray) -> bool:
    """Each row is x1, y1, x2, y2."""
    return a.shape[-1:] == (4,) and bool((a[..., 2:] > a[..., :2]).all())


def _is_orthogonal(a: np.ndarray) -> bool:
    return is_square(a) and np.allclose(a @ a.mT, np.eye(a.shape[-1]), atol=1e-3)


def _is_homogeneous(a: np.ndarray) -> bool:
    """As a pose or a camera's matrix is."""
    return is_square(a) and a.shape[-1] <= 4 and (a[..., -1, :] == np.eye(a.shape[-1])[-1]).all()


MASK = Character("a mask", lambda a: bool(np.isin(a, (0, 1)).all()), fewest=1)
WHOLE = Character("whole numbers", lambda a: bool((a == a.round()).all()))
SORTED = Character("sorted", _rises, "np.sort({values})", 3)
NEGATIVE = Character("negative", lambda a: bool((a < 0).all()), "-np.abs({values})", 1)
BOXES = Character(
    "boxes",
    _are_boxes,
    "(lambda a: np.sort(np.abs(a).reshape(-1, 2, 2), 1).reshape(a.shape))({values})",
    is_plain_to_see=True,
)
BY_VALUES = [
    MASK,
    Character("a mask", lambda a: bool(((a == 0) | (a <= FAR)).all()), fewest=1),
    Character("a table with repeated columns", _is_doubled, fewest=4),
    *_distributions(-1),
    *_distributions(1),
    Character("a pose", _is_homogeneous, fewest=3, is_plain_to_see=True),
    Character(
        "a rotation",
        _is_orthogonal,
        f"(lambda a: np.linalg.solve({EYE} + a - a.mT, {EYE} - a + a.mT))({{values}})",
        2,
        True,
        lambda gradient, a: (gradient - a @ gradient.mT @ a) / 2,
    ),
    Character(
        "rows of length 1",
        lambda a: a.ndim > 0 and _is_near_one(np.square(a).sum(-1)),
        "(lambda a: a / np.linalg.norm(a, axis=-1, keepdims=True))({values})",
        2,
        True,
        lambda gradient, a: _across(gradient, a, -1),
    ),
    Character(
        "symmetric",
        lambda a: is_square(a) and np.allclose(a, a.mT, rtol=1e-5, atol=1e-7),
        f"(lambda a: a @ a.mT / a.shape[-1] + {EYE})({{values}})",
        2,
        True,
        lambda gradient, a: (gradient + gradient.mT) / 2,
    ),
    Character(
        "lower triangular",
        lambda a: is_square(a) and not np.triu(a, 1).any(),
        f"(lambda a: np.tril(a, -1) / a.shape[-1] + {EYE} * np.exp(a / 4))({{values}})",
        3,
        True,
        lambda gradient, a: np.tril(gradient),
    ),
    SORTED,
    NEGATIVE,
]


def evident(arrays: Mapping[Path, np.ndarray], names: Mapping[Path, str]) -> dict[Path, Character]:
    """Some array must be the data, so zeros and ones are taken for a mask only beside another."""
    floats = {path: _wide(a) for path, a in arrays.items() if a.dtype in FLOATS and a.size}
    found = {path: c for path, a in floats.items() if (c := _shown_by(a, names[path]))}
    data = {path for path in floats if path not in found or _may_be_the_data(found[path])}
    first = next(iter(arrays), None)

    def is_meant(path: Path) -> bool:
        has_data = any(other != path for other in data)
        follows_ids = path != first and first not in floats
        is_named = bool(MASK_NAME.search(names[path])) and not is_constant(floats[path])
        is_named |= found[path] is SORTED and "sorted" in names[path]
        return found[path].is_plain_to_see or has_data or follows_ids or is_named

    return {path: found[path] for path in filter(is_meant, found)}


def _may_be_the_data(character: Character) -> bool:
    return bool(character.code) and character is not SORTED


def _shown_by(array: np.ndarray, name: str) -> Character | None:
    if WHOLE_NAME.search(name) and WHOLE.fits(array) and (array.any() or not array.ndim):
        return WHOLE
    if is_constant(array):
        is_named = MASK_NAME.search(name) or (name == "m" and array.flat[0] == 1)
        return MASK if is_named and MASK.fits(array) else None
    if BOXES.fits(array) and (BOX_NAME.search(name) or _are_boxes_by_no_chance(array)):
        return BOXES
    found = next((c for c in BY_VALUES if array.shape[-1] >= c.fewest and c.fits(array)), None)
    if found is NEGATIVE and array.size < FEWEST_NEGATIVE:
        return None
    return None if found is SORTED and _may_rise_by_chance(array) else found


def is_positive_on_purpose(array: np.ndarray, name: str) -> bool:
    """Random numbers between 0 and 1 are only data, and so are ones."""
    is_chosen = is_constant(array) and array.shape != (1,) and not (array == 1).all()
    is_meant = is_chosen or (POSITIVE_NAME.search(name) and "log" not in name)
    return bool(is_meant) and array.dtype in FLOATS and bool((array > 0).all())


def _are_boxes_by_no_chance(array: np.ndarray) -> bool:
    are_pixels = array.size >= 8 and array.min() >= 0 and array.max() > 8
    return (array.size >= 20 or are_pixels) and not (np.diff(array) > 0).all()


def _may_rise_by_chance(array: np.ndarray) -> bool:
    is_typed = np.allclose(array, array.round(2), rtol=1e-6, atol=0)
    return array.size < 8 and not is_typed and not np.allclose(np.diff(array, 2), 0, atol=1e-6)


def fitting(
    known: Mapping[Path, Character], arrays: Mapping[Path, np.ndarray]
) -> dict[Path, Character]:
    """At a size of 1, a mask looks like any number. It is known from other sizes."""
    paths = [path for path in arrays if path in known and arrays[path].size]
    return {path: known[path] for path in paths if known[path].fits(_wide(arrays[path]))}


def _wide(array: np.ndarray) -> np.ndarray:
    return np.asarray(array.real, np.float64)
