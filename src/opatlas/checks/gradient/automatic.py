"""A function of one library's tensors, and that library's gradient of it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from opatlas.checks.gradient.arguments import Call
from opatlas.checks.gradient.pairs import Arrays, Hand, Pair, dense, refuse_writes
from opatlas.checks.gradient.report import Spot
from opatlas.checks.gradient.state import Surroundings
from opatlas.checks.gradient.trees import leaves
from opatlas.frameworks.backend import OfList, Stateful
from opatlas.frameworks.libraries import adapter_of, owner_of
from opatlas.frameworks.marked import Marked
from opatlas.values.dtypes import FLOAT32, FLOAT64, widest
from opatlas.values.libraries import to_host
from opatlas.values.messages import describe
from opatlas.values.nesting import Path


class Automatic(Pair):
    """A module's parameters are varied in place, and everything else is handed over as a copy."""

    def __init__(self, call: Call) -> None:
        self.call, self.library = call, call.library()
        self.has_strides = self.library.is_mutable
        self.around = around = Surroundings(call, self.library)
        self.lower: Automatic | None = None  # the order before
        self.detached: set[Path] | None = None
        self.lent: dict[int, int] = {}  # for each tensor that is varied in place, its place in xs
        self.kept: dict[tuple[np.dtype, ...], tuple[Arrays, OfList]] = {}
        self.spots: list[Spot] = []
        self.names = []
        chosen = self._choose()
        for spot in chosen:
            key = id(call.given.get(spot))
            if key in self.lent:  # tied weights are one variable
                continue
            if key in around.held and self.library.is_tracked(call.given[spot]):
                self.lent[key] = len(self.spots)
            self.spots.append(spot)
            self.names.append(spot._replace(path=spot.path or around.paths.get(key, ())))
        self.xs = [call.floats[spot] for spot in self.spots]
        self.constants = {
            spot: (tensor, adapter_of(tensor))
            for spot, tensor in call.given.items()
            if spot not in chosen and id(tensor) not in around.held
        }
        call.leave_out(chosen)

    def _choose(self) -> list[Spot]:
        """The arrays to differentiate."""
        call, library = self.call, self.library
        asking = {spot for spot in call.floats if library.is_tracked(call.given.get(spot))}
        is_converted = library.name == "opatlas" or library is call.adapter

        def is_chosen(spot: Spot) -> bool:
            if spot in call.in_modules:
                return spot in asking and owner_of(call.given[spot]) == library.name
            if owner_of(call.given.get(spot)) != library.name:
                return is_converted
            # If some arguments ask for a gradient, the rest are meant as constants.
            return spot in asking or asking <= call.in_modules

        if not (chosen := list(filter(is_chosen, call.floats))):
            rule = "must include a floating-point array, or f a parameter that is not frozen"
            raise TypeError(f"{call.caller}: inputs {rule}, got none")
        return chosen

    def next_order(self, gs: Arrays, first: int) -> "Automatic":
        """The backward as a new forward: a function of the inputs and of the cotangents."""
        higher = copy(self)
        higher.lower, higher.xs, higher.detached = self, self.xs + gs, set()
        higher.kept = {}
        higher.names = self.names + [Spot(first + k) for k in range(len(gs))]
        return higher

    @contextmanager
    def _running(self, xs: Arrays) -> Iterator[list[Any]]:
        """The variables and then the constants, in the mode in which f runs. Wide xs widen all."""
        library, call = self.library, self.call
        widened = [x.dtype for x, own in zip(xs, self.xs) if x.dtype != own.dtype]
        least = None if not widened else FLOAT64 if widest(widened[0]) == widened[0] else FLOAT32
        with ExitStack() as modes:
            modes.enter_context(library.recording(xs))
            given = {s: own.copy_of(tensor, least) for s, (tensor, own) in self.constants.items()}
            if library is call.adapter:
                arrays = [x for x in given.values() if isinstance(x, np.ndarray)]
                modes.enter_context(library.holding([x.dtype for x in arrays]))
                given = Marked(library, lambda constants: constants)(given)
            values = {key: xs[k] for key, k in self.lent.items()}
            modes.enter_context(self.around.lending(values, least))
            held = {k: self.around.held[key] for key, k in self.lent.items()}
            variables = [held[k] if k in held else library.variable(x) for k, x in enumerate(xs)]
            if least is FLOAT64:
                modes.enter_context(library.widening())
            yield [*variables, given]

    def _results(self, variables: list[Any], given: dict[Spot, Any]) -> dict[Path, Any]:
        if self.lower:
            count = len(self.lower.xs)
            xs, f = variables[:count], partial(self.lower._floats, given=given)
            pullback = self.library.pullback_of(f, xs, again=True)
            found = self.lower._gradients(pullback, xs, variables[count:])
            return {(k,): gradient for k, gradient in enumerate(found)}
        lent = self.lent.values()
        values = {
            spot: x for k, (spot, x) in enumerate(zip(self.spots, variables)) if k not in lent
        }
        results = leaves(self.call.f(*self.call.arguments(given | values)))
        if all(isinstance(y, np.ndarray | np.generic | float) for y in results.values()):
            raise TypeError(
                f"{self.call.caller}: f must return {self.library.name} tensors, got "
                f"{describe(next(iter(results.values()), ()))} from NumPy. For a NumPy f, pass vjp="
            )
        return results

    def forward(self, xs: Arrays, lend: bool = False) -> Arrays:
        with self._running(xs) as (*variables, given):
            results = self._results(variables, given)
            floats = self.read_outputs(results | dict.fromkeys(self.detached or ()))
            refuse_writes("f", self.names, xs, [to_host(x) for x in variables])
            floats = [y.copy() for y in floats] if self.around.held else floats
        if self.detached is None:
            self.detached = self._find_detached(xs) if len(floats) > 1 else set()
            if self.detached:
                return self.forward(xs)
        return floats

    def _find_detached(self, xs: Arrays) -> set[Path]:
        """A result that is cut off beside one that is not was meant to have no gradient."""
        with self._running(xs) as (*variables, given):
            flags = self.library.attached(lambda xs: self._floats(xs, given), variables)
        found = [k for k, flag in enumerate(flags) if not flag and any(flags)]
        self.call.unchecked += [self.outputs[k].name("output") for k in found]
        return {self.output_paths[k] for k in found}

    def _floats(self, variables: list[Any], given: dict[Spot, Any]) -> list[Any]:
        results = self._results(variables, given)
        return [results[path] for path in self.output_paths]

    def backward(self, xs: Arrays, gs: Arrays, hand: Hand = np.ndarray.copy) -> Arrays:
        library = self.library
        with self._running(xs) as (*variables, given):
            handed = [library.view_of(hand(g)) for g in gs]
            if not library.is_mutable:
                found = self._gradients(self._kept_pullback(xs, variables, given), [], handed)
                return [dense(g, x) for g, x in zip(found, xs)]
            saved: dict[Spot, np.ndarray] = {}

            def f(variables: list[Any]) -> list[Any]:
                ys = self._floats(variables, given)
                # Only now, since f itself may fill a constant, as it does a cache.
                saved.update({s: to_host(given[s]).copy() for s in given if s in self.call.floats})
                return ys

            found = self._gradients(library.pullback_of(f, variables), variables, handed)
            self.watch_cotangents(gs, [to_host(g) for g in handed])
            after = map(to_host, [*variables, *(given[spot] for spot in saved)])
            refuse_writes("The backward", [*self.names, *saved], [*xs, *saved.values()], after)
            return [dense(g, x) for g, x in zip(found, xs)]

    def _kept_pullback(self, xs: Arrays, variables: list[Any], given: dict[Spot, Any]) -> OfList:
        """Nothing can change what an immutable library has saved, so one forward will do."""
        dtypes = tuple(x.dtype for x in xs)
        if dtypes not in self.kept or self.kept[dtypes][0] is not xs:
            f = partial(self._floats, given=given)
            self.kept[dtypes] = xs, self.library.pullback_of(f, variables)
        return self.kept[dtypes][1]

    def _gradients(self, pullback: OfList, variables: list[Any], gs: list[Any]) -> list[Any]:
        library = self.library
        found = list(pullback(list(map(library.in_our_convention, gs))))
        for k in self.lent.values():  # a backward that recomputes may add to `grad` by itself
            assert isinstance(library, Stateful)
            if (added := library.taken_gradient(variables[k])) is not None:
                found[k] = found[k] + added
        return list(map(library.in_our_convention, found))
