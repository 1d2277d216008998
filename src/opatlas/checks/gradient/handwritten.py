"""A forward and a backward that the user wrote, on NumPy arrays."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from opatlas.calls import undo
from opatlas.calls.compare import LARGE_ARRAY, has_changed
from opatlas.calls.libraries.numpy import NumPy
from opatlas.calls.marked import Marked
from opatlas.calls.state import State
from opatlas.calls.subject import Request, Subject, containers_in
from opatlas.calls.tree import Path, branches, flatten, replaced
from opatlas.checks.gradient.inputs import Inputs
from opatlas.checks.gradient.passes import Arrays, Hand, Passes, dense, is_numeric
from opatlas.checks.gradient.report import NoPass, Spot
from opatlas.values.libraries import to_host


class HandWritten(Passes):
    """The state is put back before each forward, and not before the vjp, which may read it."""

    may_remember = True  # a layer's backward often reads what its last forward saved
    has_strides = may_refuse = True

    def __init__(self, inputs: Inputs, vjp: Callable) -> None:
        self.vjp, self.inputs, self.library = vjp, inputs, NumPy()
        self.convention = (vjp.adapter if isinstance(vjp, Marked) else NumPy).in_our_convention
        self.state = State([inputs.f, vjp], containers_in(inputs.args), self.library)
        self.start = undo.mark()
        self.candidates = [spot for spot in inputs.floats if spot not in inputs.in_modules]
        if not self.candidates:
            rule = "must include a floating-point array, since a vjp cannot answer for a module"
            raise TypeError(f"{inputs.caller}: inputs {rule}, got none")
        self._vary(self.candidates)
        if any(map(self._is_optional, self.names)):  # ask vjp which arrays it answers for
            with suppress(Exception):  # the stages will say what is wrong
                gs = [np.ones_like(y) for y in self.forward(self.xs)]
                answers = self._answers(self._call_vjp(self.xs, gs, np.ndarray.copy))
                answered = [s for s in answers if answers[s] is not ... or not self._is_optional(s)]
                self._vary(answered or self.names)
        inputs.leave_out(self.names)

    def _vary(self, spots: list[Spot]) -> None:
        inputs = self.inputs
        self.names = spots
        self.xs = [inputs.floats[spot] for spot in spots]
        self.paths = [spot.whole_path for spot in spots]
        self.constants: dict[Path, np.ndarray] = {}
        others = inputs.in_modules.union(spots)
        for spot, tensor in inputs.given.items():
            if spot not in others:
                with suppress(TypeError):  # a random key has no values to read
                    self.constants[spot.whole_path] = to_host(tensor)
        f = partial(inputs.f)  # which hides a mark: like vjp, f then converts the arrays itself
        self.subject = Subject(
            f, inputs.args, self._values(self.xs), self.library, state=self.state
        )

    def _is_optional(self, spot: Spot) -> bool:
        """A vjp may answer for the real, top-level arrays alone."""
        return bool(spot.path) or self.inputs.floats[spot].dtype.kind == "c"

    def _values(self, xs: Arrays) -> dict[Path, np.ndarray]:
        if len(xs) == 1 and not self.constants:  # the usual case, quickly
            return {self.paths[0]: xs[0]}
        return dict(zip(self.paths, xs)) | self.constants

    def forward(self, xs: Arrays, lend: bool = False) -> Arrays:
        undo.back_to(self.start)
        request = Request(self._values(xs))
        if lend and xs[0].size >= LARGE_ARRAY:  # forbidding a write is quicker than finding one
            request = request._replace(hand=self._read_only, is_hurried=True)
        outcome = self.subject.forward(request)
        for path in outcome.written:
            if path not in self.constants:  # which may be a cache for f to fill
                raise self.refusal_of_write("f", path)
        results = flatten(outcome.found, "the result of f")
        floats = self.read_outputs(results)
        # A lone array need not be kept in memory.
        self.nest = None if () in results else (outcome.found, results)
        return floats

    def _read_only(self, path: Path, array: np.ndarray) -> np.ndarray:
        if path in self.constants:
            return array.copy("K")
        array.flags.writeable = False
        return array

    def backward(self, xs: Arrays, gs: Arrays, hand: Hand | None = np.ndarray.copy) -> Arrays:
        result = self._call_vjp(xs, gs, hand)
        if type(result) is np.ndarray and len(self.candidates) == 1:  # the usual case, quickly
            return [self.convention(dense(result, xs[0]))]
        answers = self._answers(result)
        found = [answers.get(spot) for spot in self.names]
        return [
            np.zeros_like(x) if g is None or g is ... else self.convention(dense(g, x))
            for x, g in zip(xs, found)
        ]

    def _call_vjp(self, xs: Arrays, gs: Arrays, hand: Hand | None) -> Any:
        gs = list(map(self.convention, gs))
        handed = list(map(hand, gs)) if hand else gs
        request = Request(self._values(xs), is_hurried=hand is None)
        result, written, _ = self.subject.call(partial(self.vjp, self._nested(handed)), request)
        for path in written:
            raise self.refusal_of_write("vjp", path)
        if hand:
            self.has_written |= any(map(has_changed, gs, handed))
        return result

    def _nested(self, gs: Arrays) -> Any:
        """The cotangents, nested as the results are. A result that has no gradient gets zeros."""
        if self.nest is None:
            return gs[0]
        nest, results = self.nest
        cotangents = dict(zip(self.output_paths, gs))
        for path, y in results.items():
            if path not in cotangents and is_numeric(y):
                cotangents[path] = np.zeros_like(to_host(y))
        g = replaced(nest, cotangents)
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
        is_nested = any(spot.path for spot in self.candidates)
        nests = ", each nested as its argument is" if is_nested else ""
        raise NoPass(
            "fail",
            f"vjp returned {len(entries)} gradients, but must return one for each of the "
            f"floating-point array arguments, which are at positions {positions}{nests}.",
        )

    def _orders(self) -> Iterator[list[Spot]]:
        """What the entries of vjp's result may stand for, the likeliest first."""
        spots = self.candidates
        yield spots
        yield list(dict.fromkeys(Spot(spot.position) for spot in spots))
        yield [Spot(k) for k in range(len(self.inputs.args))]
        yield [spot for spot in spots if not self._is_optional(spot)]
        yield list(dict.fromkeys(Spot(s.position) for s in spots if s in self.inputs.given))

    def _looked_up(self, entries: dict[Spot, Any]) -> dict[Spot, Any]:
        """Raise KeyError if the entries cannot stand for these spots."""
        answers = {}
        nests: dict[Spot, dict[Spot, Any]] = {}
        for spot in self.candidates:
            whole = Spot(spot.position)
            if spot in entries:
                entry = entries[spot]
                if self._is_nest(entry, spot):
                    raise KeyError(spot)
                answers[spot] = ... if entry is None else entry
            elif whole in entries:
                if whole not in nests:
                    nests[whole] = self._opened(entries[whole], whole)
                answers[spot] = nests[whole][spot]
        return answers

    def _is_nest(self, entry: Any, spot: Spot) -> bool:
        """For a whole argument, a list of numbers will do as a gradient."""
        if isinstance(entry, list | tuple) and not spot.path:
            return False
        return branches(entry) is not None

    def _opened(self, nest: Any, whole: Spot) -> dict[Spot, Any]:
        leaves = {} if nest is None else flatten(nest, "a gradient")
        found = {Spot(whole.position, path): leaf for path, leaf in leaves.items()}
        # A dict may leave a key out, as long as it has none that is misspelt.
        if found.keys() <= self.inputs.given.keys():
            return defaultdict(lambda: ..., found)
        return found
