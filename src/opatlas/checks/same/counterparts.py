"""Which parameter or buffer of the candidate stands for which of the reference.

Counterparts hold equal values, perhaps transposed. Fresh modules have many that are equal, such as
biases of zeros. Those go by their names if the names are the same, and otherwise by their results.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.compare import distance, has_changed
from opatlas.checks.examples.given import Values
from opatlas.checks.same.parts import Part

CLOSE = 1e-3  # of the largest value: two results this close need look for no better match


class Link(NamedTuple):
    ours: Part  # the reference's
    theirs: Part
    is_transposed: bool

    def turned(self, array: np.ndarray) -> np.ndarray:
        """One of the candidate's arrays, laid as the reference's is."""
        if array.shape != self.theirs.result_shape:  # a cache may have grown
            return array
        return (array.squeeze().T if self.is_transposed else array).reshape(self.ours.result_shape)


class Counterparts:
    """`groups` holds the parts of each side that are equal, for the values that both have."""

    def __init__(self, ours: list[Part], theirs: list[Part]) -> None:
        self._links = cache(_possible_links)
        alike: dict[Any, list[tuple[Part, list[Part], list[Part]]]] = {}
        for side, parts in enumerate((ours, theirs), 1):
            for part in parts:
                groups = alike.setdefault(_fingerprint(part), [])
                group = next((group for group in groups if _possible_links(group[0], part)), None)
                if group is None:
                    groups.append(group := (part, [], []))
                group[side].append(part)  # type: ignore[union-attr]
        self.groups = [(a, b) for groups in alike.values() for _, a, b in groups if a and b]
        for part in (part for a, b in self.groups for part in a + b):
            part.is_differentiated = part.is_trainable

    def links(self, expected: Values, got: Values, is_read: Callable[[Part], bool]) -> list[Link]:
        """Pair those that have a gradient, or were written to, in these results."""
        links: list[Link] = []
        for ours, theirs in self.groups:
            live = [p for p in ours if is_live(p, expected)], [p for p in theirs if is_live(p, got)]
            found = list(self._between(*live, expected, got))
            taken = {part for link in found for part in link[:2]}
            for link in self._with_idle(ours, theirs, *live):
                if taken.isdisjoint(link[:2]) and _is_an_omission(link, live[0], is_read):
                    found.append(link)
                    taken.update(link[:2])
            links += found
        return links

    def _between(
        self, ours: list[Part], theirs: list[Part], expected: Values, got: Values
    ) -> Iterator[Link]:
        def gap(link: Link) -> float:
            a, b = expected[link.ours.label], link.turned(got[link.theirs.label])
            largest = distance(a, np.zeros_like(a)).max(initial=0) or 1
            return np.nan_to_num(distance(a, b).max() / largest) if a.shape == b.shape else np.inf

        def best(a: Part, b: Part) -> Link:
            return min(self._links(a, b), key=gap)

        for key in (lambda part: id(part.tensor), lambda part: part.inner_name):
            by_key = {key(part): part for part in theirs}
            if len(by_key) == len(theirs) == len(ours) and by_key.keys() == set(map(key, ours)):
                yield from (best(part, by_key[key(part)]) for part in ours)
                return
        in_order = list(map(best, ours, theirs))
        if len(ours) == len(theirs) and all(gap(link) < CLOSE for link in in_order):
            yield from in_order
            return
        taken: set[Part] = set()
        for link in sorted((best(a, b) for a, b in product(ours, theirs)), key=gap):
            if taken.isdisjoint(link[:2]):
                taken.update(link[:2])
                yield link

    def _with_idle(
        self, ours: list[Part], theirs: list[Part], our_live: list[Part], their_live: list[Part]
    ) -> list[Link]:
        """Each live part beside each idle one of the other side, namesakes first."""
        our_idle = set(ours).difference(our_live)
        their_idle = set(theirs).difference(their_live)
        pairs = [
            *product(our_live, filter(their_idle.__contains__, theirs)),
            *product(filter(our_idle.__contains__, ours), their_live),
        ]
        pairs.sort(key=lambda pair: pair[0].inner_name != pair[1].inner_name)
        return [self._links(a, b)[0] for a, b in pairs]


def is_live(part: Part, results: Values) -> bool:
    return part.label in results and (not part.is_trainable or bool(results[part.label].any()))


def _is_an_omission(link: Link, our_live: list[Part], is_read: Callable[[Part], bool]) -> bool:
    """Whether the idle one should have a result too. A function may reach more than it uses."""
    is_ours_live = link.ours in our_live
    if link.ours.is_trainable:
        return is_read(link.theirs if is_ours_live else link.ours)
    return is_ours_live or link.ours.inner_name == link.theirs.inner_name


def _fingerprint(part: Part) -> tuple[Any, ...]:
    """The same for a matrix and its transpose, and quick to find."""
    values = part.likeness
    extremes = np.array([values.real.min(), values.real.max()]).tobytes()
    return part.is_trainable, values.dtype, tuple(sorted(values.squeeze().shape)), extremes


def _possible_links(ours: Part, theirs: Part) -> list[Link]:
    if ours.tensor is theirs.tensor:
        return [Link(ours, theirs, False)]
    a, b = ours.likeness.squeeze(), theirs.likeness.squeeze()
    turns = [False] if _are_equal(a, b) else []
    # A square of zeros is its own transpose. Under one name in one library, it is not meant so.
    is_namesake = ours.inner_name == theirs.inner_name and type(ours.tensor) is type(theirs.tensor)
    if a.ndim == 2 and not (turns and is_namesake) and _are_equal(a, b.T):
        turns.append(True)
    return [Link(ours, theirs, is_transposed) for is_transposed in turns]


def _are_equal(a: np.ndarray, b: np.ndarray) -> bool:
    return not has_changed(a, b)
