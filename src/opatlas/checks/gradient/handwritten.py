"""A forward and a backward that the user wrote, on NumPy arrays."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from opatlas.checks.gradient.arguments import Call
from opatlas.checks.gradient.pairs import (
    LARGE_ARRAY,
    Arrays,
    Hand,
    Pair,
    dense,
    is_numeric,
    refuse_writes,
)
from opatlas.checks.gradient.report import Spot, Verdict
from opatlas.checks.gradient.trees import leaves, rebuilt
from opatlas.frameworks.backend import Backend
from opatlas.frameworks.marked import Marked
from opatlas.values.libraries import to_host


class HandWritten(Pair):
    may_remember = True  # a layer's backward often reads what its last forward saved
    has_strides = may_refuse = True

    def __init__(self, f: Callable, vjp: Callable, call: Call) -> None:
        self.f, self.vjp, self.call = f, vjp, call
        self.convention = (vjp.adapter if isinstance(vjp, Marked) else Backend).in_our_convention
        self.candidates = [spot for spot in call.floats if spot not in call.in_modules]
        if not self.candidates:
            rule = "must include a floating-point array, since a vjp cannot answer for a module"
            raise TypeError(f"{call.caller}: inputs {rule}, got none")
        self._vary(self.candidates)
        if any(map(self._is_optional, self.spots)):  # ask vjp which arrays it answers for
            with suppress(Exception):  # the stages will say what is wrong
                gs = [np.ones_like(y) for y in self.forward(self.xs)]
                answers = self._answers(self._call_vjp(self.xs, gs, np.ndarray.copy))
                answered = [s for s in answers if answers[s] is not ... or not self._is_optional(s)]
                self._vary(answered or self.spots)
        call.leave_out(self.spots)

    def _vary(self, spots: list[Spot]) -> None:
        call = self.call
        self.spots = self.names = spots
        self.xs = [call.floats[spot] for spot in spots]
        self.constants = {}
        for spot, tensor in call.given.items():
            if spot not in spots and spot not in call.in_modules:
                with suppress(TypeError):  # a random key has no values to read
                    self.constants[spot] = to_host(tensor)

    def _is_optional(self, spot: Spot) -> bool:
        """A vjp may answer for the real, top-level arrays alone."""
        return bool(spot.path) or self.call.floats[spot].dtype.kind == "c"

    def _values(self, xs: Arrays) -> dict[Spot, np.ndarray]:
        values = dict(zip(self.spots, xs))
        for spot, array in self.constants.items():
            values[spot] = array.copy("K")
        return values

    def forward(self, xs: Arrays, lend: bool = False) -> Arrays:
        if lend and xs[0].size >= LARGE_ARRAY:  # forbidding a write is quicker than finding one
            for x in xs:
                x.flags.writeable = False
            result = self.f(*self.call.arguments(self._values(xs)))
        else:
            copies = [x.copy("K") for x in xs]
            result = self.f(*self.call.arguments(self._values(copies)))
            refuse_writes("f", self.names, xs, copies)
        floats = self.read_outputs(results := leaves(result))
        self.nest = None if () in results else result  # a lone array need not be kept in memory
        return floats

    def backward(self, xs: Arrays, gs: Arrays, hand: Hand = np.ndarray.copy) -> Arrays:
        return self._gradients(self._call_vjp(xs, gs, hand), xs)

    def hurried_backward(self, xs: Arrays, handed: Arrays) -> Arrays:
        if isinstance(self.vjp, Marked):  # its cotangents may need conjugating
            return super().hurried_backward(xs, handed)
        arguments = self.call.arguments(self._values([x.copy("K") for x in xs]))
        return self._gradients(self.vjp(self._nested(handed), *arguments), xs)

    def _gradients(self, result: Any, xs: Arrays) -> Arrays:
        if type(result) is np.ndarray and len(self.candidates) == 1:  # the usual case, quickly
            return [self.convention(dense(result, xs[0]))]
        answers = self._answers(result)
        found = [answers.get(spot) for spot in self.spots]
        return [
            np.zeros_like(x) if g is None or g is ... else self.convention(dense(g, x))
            for x, g in zip(xs, found)
        ]

    def _call_vjp(self, xs: Arrays, gs: Arrays, hand: Hand) -> Any:
        gs = list(map(self.convention, gs))
        handed, copies = list(map(hand, gs)), self._values([x.copy("K") for x in xs])
        result = self.vjp(self._nested(handed), *self.call.arguments(copies))
        refuse_writes("vjp", copies, [*xs, *self.constants.values()], copies.values())
        self.watch_cotangents(gs, handed)
        return result

    def _nested(self, gs: Arrays) -> Any:
        """The cotangents, nested as the results are. A result that has no gradient gets zeros."""
        if self.nest is None:
            return gs[0]
        rest = {p: np.zeros_like(to_host(y)) for p, y in leaves(self.nest).items() if is_numeric(y)}
        g = rebuilt(self.nest, rest | dict(zip(self.output_paths, gs)))
        return tuple(g) if isinstance(g, list) else g

    def _answers(self, result: Any) -> dict[Spot, Any]:
        """The gradient of each array that vjp answered for, or `...` where it declined to."""
        entries = list(result) if isinstance(result, tuple | list) else [result]
        for order in self._orders():
            is_one_nest = len(order) == 1 and order[0] not in self.candidates
            for found in ([result], entries) if is_one_nest else (entries,):
                if len(found) == len(order):
                    with suppress(KeyError):
                        return self._looked_up(dict(zip(order, found)))
        positions = list(dict.fromkeys(spot.position for spot in self.candidates))
        nests = ", each nested as its argument is" * any(spot.path for spot in self.candidates)
        raise Verdict(
            "fail",
            f"vjp returned {len(entries)} gradients, but must return one for each of the "
            f"floating-point array arguments, which are at positions {positions}{nests}.",
        )

    def _orders(self) -> Iterator[list[Spot]]:
        """What the entries of vjp's result may stand for, the likeliest first."""
        spots = self.candidates
        yield spots
        yield list(dict.fromkeys(Spot(spot.position) for spot in spots))
        yield [Spot(k) for k in range(len(self.call.inputs))]
        yield [spot for spot in spots if not self._is_optional(spot)]
        yield list(dict.fromkeys(Spot(s.position) for s in spots if s in self.call.given))

    def _looked_up(self, entries: dict[Spot, Any]) -> dict[Spot, Any]:
        answers = {}
        for spot in self.candidates:
            if spot in entries:
                entry = entries[spot]
                if isinstance(entry, dict) or (spot.path and isinstance(entry, list | tuple)):
                    raise KeyError(spot)
                answers[spot] = ... if entry is None else entry
            elif (whole := Spot(spot.position)) in entries:
                found = {} if entries[whole] is None else leaves(entries[whole])
                # A dict may leave a key out, as long as it has none that is misspelt.
                is_subset = all(Spot(spot.position, path) in self.call.given for path in found)
                answers[spot] = found.get(spot.path, ...) if is_subset else found[spot.path]
        return answers
