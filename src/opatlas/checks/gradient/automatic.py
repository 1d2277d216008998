"""A function of one library's tensors, and that library's gradient of it."""

from collections.abc import Collection
from copy import copy

import numpy as np

from opatlas.calls.library import Stateful
from opatlas.calls.marked import unmarked
from opatlas.calls.subject import Request, Subject
from opatlas.calls.tree import Path, flatten
from opatlas.calls.undo import undoing
from opatlas.checks.gradient.inputs import Inputs
from opatlas.checks.gradient.passes import Arrays, Hand, Passes, dense
from opatlas.checks.gradient.report import Spot
from opatlas.checks.progress import Progress
from opatlas.values.dtypes import FLOAT32, FLOAT64, widest
from opatlas.values.libraries import owner_of
from opatlas.values.messages import describe


class Automatic(Passes):
    """A module's parameters are varied in place, and everything else is handed over as a copy.

    Attributes:
        unasked: The arrays that could be differentiated too, if they were named as `extras`.
    """

    def __init__(
        self, inputs: Inputs, extras: Collection[Spot] = (), constants: Collection[Spot] = ()
    ) -> None:
        self.inputs, self.library = inputs, inputs.library()
        f = inputs.f if self.library is inputs.adapter else unmarked(inputs.f)
        self.subject = Subject(f, inputs.args, inputs.leaves, self.library)
        self.has_strides = self.library.is_mutable
        self.detached: set[Path] | None = None
        self.xs, self.paths, self.names = [], [], []
        self.state, self.progress = self.subject.state, Progress()
        chosen, varied = [spot for spot in self._choose() if spot not in constants], set()
        self._read_what_is_not_given()
        self.unasked = [spot for spot in inputs.floats.keys() - chosen if self._could_ask(spot)]
        chosen += [spot for spot in inputs.floats if spot in extras]
        for spot in chosen:
            tensor, name = inputs.given.get(spot), spot
            if self._stays_in_place(tensor):
                self.subject.vary_in_place(spot.whole_path, tensor)
                if id(tensor) in varied:  # tied weights are one variable
                    continue
                varied.add(id(tensor))
                name = Spot(spot.position, spot.path or self.subject.state.held[id(tensor)].path)
            self.paths.append(spot.whole_path)
            self.xs.append(inputs.floats[spot])
            self.names.append(name)
        inputs.leave_out(chosen)

    def _read_what_is_not_given(self) -> None:
        given = set(map(id, self.inputs.given.values()))
        for key, (tensor, library, way, path) in self.state.held.items():
            if key not in given and library.name == self.library.name:
                self.inputs.read_part(Spot(None, way + path), tensor)

    def _could_ask(self, spot: Spot) -> bool:
        tensor = self.inputs.given.get(spot)
        if spot in self.inputs.in_modules:
            return self._stays_in_place(tensor)
        is_own = owner_of(tensor) == self.library.name
        return is_own and bool(np.isfinite(self.inputs.floats[spot]).all())

    def answered(self) -> set[Spot]:
        """The arrays for which the backward gives a gradient, and one that is finite."""
        rng = np.random.default_rng(0)
        gs = [rng.standard_normal(y.shape).astype(y.dtype) for y in self.forward(self.xs)]
        gradients = self.backward(self.xs, list(map(np.asarray, gs)))
        found = zip(self.paths, gradients)
        return {Spot.at(path) for path, g in found if g.any() and np.isfinite(g).all()}

    def _stays_in_place(self, tensor: object) -> bool:
        """f may use it without being handed it. A parameter's module may even be out of reach."""
        library = self.library
        if not isinstance(library, Stateful) or not library.is_tracked(tensor):
            return False
        is_shared = id(tensor) in self.subject.state.held or library.is_parameter(tensor)
        return is_shared and owner_of(tensor) == library.name and library.can_lend(tensor)

    def _choose(self) -> list[Spot]:
        """The arrays to differentiate."""
        inputs, library = self.inputs, self.library
        asking = {spot for spot in inputs.floats if library.is_tracked(inputs.given.get(spot))}
        # If some arguments ask for a gradient, the rest are meant as constants.
        takes_all = asking <= inputs.in_modules
        is_converted = library.name == "opatlas" or library is inputs.adapter

        def is_chosen(spot: Spot) -> bool:
            if spot in inputs.in_modules:
                return self._stays_in_place(inputs.given[spot])
            if owner_of(inputs.given.get(spot)) != library.name:
                return is_converted
            return spot in asking or takes_all

        if not (chosen := list(filter(is_chosen, inputs.floats))):
            rule = "must include a floating-point array, or f a parameter that is not frozen"
            raise TypeError(f"{inputs.caller}: inputs {rule}, got none")
        return chosen

    def next_order(self, gs: Arrays) -> "Automatic":
        """The backward as a new forward: a function of the inputs and of the cotangents."""
        higher = copy(self)
        higher.subject = self.subject.derived(self.paths, self.output_paths)
        positions = range(len(self.subject.args), len(higher.subject.args))
        higher.paths = self.paths + [(k,) for k in positions]
        higher.names = self.names + [Spot(k) for k in positions]
        higher.xs, higher.detached = self.xs + gs, set()
        return higher

    def _request(self, xs: Arrays, is_hurried: bool = False) -> Request:
        """If xs are in a wider dtype than they were given in, everything else is widened too."""
        widened = [x.dtype for x, own in zip(xs, self.xs) if x.dtype != own.dtype]
        least = None
        if widened:
            least = FLOAT64 if widest(widened[0]) == widened[0] else FLOAT32
        values = dict(zip(self.paths, xs))
        return Request(values, self.paths, least, may_reuse_forward=True, is_hurried=is_hurried)

    def forward(self, xs: Arrays, lend: bool = False) -> Arrays:
        self.progress.step("call")
        outcome = self.subject.run(self._request(xs))
        results = flatten(outcome.found, f"{self.inputs.caller}: the result")
        if all(isinstance(y, np.ndarray | np.generic | float) for y in results.values()):
            raise TypeError(
                f"{self.inputs.caller}: f must return {self.library.name} tensors, got "
                f"{describe(next(iter(results.values()), ()))} from NumPy. For a NumPy f, pass vjp="
            )
        floats = self.read_outputs(results | dict.fromkeys(self.detached or ()))
        for path in outcome.written:
            raise self.refusal_of_write("f", path)
        if self.detached is None:
            self.detached = self._find_detached(xs) if len(floats) > 1 else set()
            if self.detached:
                return self.forward(xs)
        return floats

    def _find_detached(self, xs: Arrays) -> set[Path]:
        """A result that is cut off beside one that is not was meant to have no gradient."""
        flags = undoing(self.subject.attached, self._request(xs), self.output_paths)
        found = [k for k, flag in enumerate(flags) if not flag] if any(flags) else []
        for k in found:
            self.inputs.skip(self.outputs[k].name("output"))
        return {self.output_paths[k] for k in found}

    def backward(self, xs: Arrays, gs: Arrays, hand: Hand | None = np.ndarray.copy) -> Arrays:
        request = self._request(xs, is_hurried=hand is None)
        if hand is None:
            outcome = self.subject.backward(request, dict(zip(self.output_paths, gs)))
        else:
            g = dict(zip(self.output_paths, map(hand, gs)))
            outcome = undoing(self.subject.backward, request, g)
        self.has_written |= outcome.has_written_cotangent
        for path in outcome.written:
            raise self.refusal_of_write("The backward", path)
        return list(map(dense, outcome.found, xs))
