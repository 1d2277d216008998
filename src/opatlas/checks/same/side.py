"""One of the two functions, run on its own library's arrays. All that comes back is NumPy."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from opatlas.calls import undo
from opatlas.calls.arguments import apply
from opatlas.calls.layouts import lay_out
from opatlas.calls.libraries import LIBRARIES, adapter_of
from opatlas.calls.library import Library
from opatlas.calls.marked import Marked, unmarked
from opatlas.calls.reach import module_library
from opatlas.calls.subject import Request, Subject, library_of
from opatlas.calls.taps import Recorder
from opatlas.calls.tree import Field, Path, replaced, results_in, spell_path
from opatlas.checks.examples.given import Given, Values
from opatlas.checks.examples.variations import IN_EVAL
from opatlas.checks.same.leeway import Leeway, only_at, require_fit
from opatlas.checks.same.parts import Part, folded, parts_of, written_buffers
from opatlas.checks.same.trial import COTANGENT, Trial
from opatlas.core.registry import entry_of
from opatlas.values.dtypes import FLOAT64, FLOATS, INEXACT, SUPPORTED, cast, widest
from opatlas.values.libraries import is_array_like, to_host
from opatlas.values.messages import brief, describe


class Side:
    """A function, and what has been learned of it: its library, and the arguments it writes to."""

    def __init__(self, f: Callable[..., Any], scope: dict[str, Any], leeway: Leeway) -> None:
        self.leeway = leeway
        self.works_in: np.dtype | None = None  # a coarser dtype, to which its floats are cast
        self.function = unmarked(f)
        self.name, self.inner_name = _name_in(scope, f), _name_in(scope, self.function)
        self.f = Marked(LIBRARIES["opatlas"](), f) if entry_of(f) else f
        self.is_marked = isinstance(self.f, Marked)
        self.adapter: Library = library_of(self.f, {})
        self.returned: dict[str, np.dtype] = {}  # the dtype of each result
        self.written: set[Path] = set()
        self.subjects: dict[Given, Subject] = {}
        self.parts: dict[Given, list[Part]] = {}  # those that are compared
        self.all_parts: dict[Given, list[Part]] = {}
        self.moves: dict[Path, np.ndarray] = {}  # other values for the parts that are fresh

    def meet(self, given: Given) -> None:
        library, own = library_of(self.f, given.tensors), module_library(self.function)
        if own and own.name != library.name and not self.is_marked:  # it can use only its own
            library = adapter_of(next(iter(own.parts(self.function).values()), None))
            library = library if library.name == own.name else own
            self.f = Marked(library, self.function)
        if library.name != "numpy":
            self.adapter = library
        subject = self.subjects[given] = self._subject(given, given.args)
        subject.written = self.written
        self.all_parts[given] = parts_of(subject, given.argument_names, self.leeway.dtype)
        self.parts[given] = [part for part in self.all_parts[given] if part.is_compared]

    def _subject(self, given: Given, args: tuple[Any, ...]) -> Subject:
        return Subject(self.f, args, given.leaves, self.adapter, given.keywords)

    def moved(self, trial: Trial) -> Values:
        in_place = self.subjects[trial.given].in_place if trial.moves_parts else {}
        return {path: self.moves[path] for path in in_place if path in self.moves}

    def title(self, role: str) -> str:
        name = self.name or self.inner_name or getattr(self.function, "__name__", "<lambda>")
        return f"{role if name == '<lambda>' else name} on {self.adapter.title}"

    def advice(self, role: str) -> str:
        """What to try if it raised an error."""
        if self.is_marked or self.adapter.name != "numpy":
            return ""
        return f"The {role} got NumPy arrays. If it wants others, mark it with oa.using."

    def marked(self, keywords: list[str]) -> Marked:
        """It takes the arguments that go by keyword too by position."""
        return Marked(
            self.adapter, partial(apply, self.function, keywords) if keywords else self.function
        )

    def spelled(self) -> str:
        """Code for a function that takes NumPy arrays, or "" if it has no name."""
        if self.name and (self.is_marked or self.adapter.name == "numpy"):
            return self.name
        device = "" if self.adapter.device is None else f', "{self.adapter.device}"'
        return self.inner_name and f'oa.using("{self.adapter.name}", {self.inner_name}{device})'

    def run(
        self, trial: Trial, values: Values, g: Values | None = None, wide: bool = False
    ) -> Values:
        """The results by name or, given their cotangents `g`, the gradients by name."""
        return undo.undoing(self._run, trial, values, g, wide)

    def _run(self, trial: Trial, values: Values, g: Values | None, wide: bool) -> Values:
        undo.ignore_warnings()
        if trial.given.variation is IN_EVAL:
            self.subjects[trial.given].state.stop_training()
        if earlier := trial.earlier:
            self._leave_traces(earlier, wide)
        given, places = trial.given, self.leeway.counted_places(trial.given, values)
        request = self._request(trial, values, wide)
        recorder = (
            Recorder(self.subjects[given].state, g is not None) if trial.is_recorded else None
        )
        with self.adapter.uncompiled() if recorder else nullcontext():
            if g is None:
                results = self._forward(given, request, places)
            else:
                results = self._backward(given, request, self._cotangents(trial, g, places, wide))
        if recorder:
            results |= only_at(places, recorder.values if g is None else recorder.gradients)
        return results

    def _cotangents(self, trial: Trial, g: Values, places: np.ndarray | None, wide: bool) -> Values:
        layout = trial.variant_of(COTANGENT)
        if places is not None and trial.repeats_cotangent:  # it would repeat into the padding
            layout = ""
        g = {name: self._typed(array, wide) for name, array in only_at(places, g).items()}
        if self.leeway.dtype is not None and not wide:
            g = {name: cast(a, self.returned.get(name, a.dtype)) for name, a in g.items()}
        return {name: lay_out(array, layout) for name, array in g.items()}

    def _leave_traces(self, earlier: Trial, wide: bool) -> None:
        """Make a call whose effects stay. Its lists and dicts are its own."""
        given = earlier.given
        subject = self._subject(given, replaced(given.args, given.leaves))
        subject.forward(self._request(earlier, earlier.values(), wide))

    def _request(self, trial: Trial, values: Values, wide: bool) -> Request:
        def hand(path: Path, array: np.ndarray) -> np.ndarray:
            return lay_out(array, trial.variant_of(path))

        values = {path: self._typed(a, wide) for path, a in (self.moved(trial) | values).items()}
        if self.works_in is not None and not wide:
            floats = [path for path in trial.given.arrays if values[path].dtype in FLOATS]
            values |= {path: cast(values[path], self.works_in) for path in floats}
        return Request(
            values, (), FLOAT64 if wide else None, hand, skipped_draws=trial.skipped_draws
        )

    def _typed(self, array: np.ndarray, wide: bool) -> np.ndarray:
        if array.dtype.kind in "iu":
            return self.adapter.as_users_get_it(array)
        return cast(array, widest(array.dtype)) if wide and array.dtype in INEXACT else array

    def _forward(self, given: Given, request: Request, places: np.ndarray | None) -> Values:
        subject = self.subjects[given]
        result, written, _ = subject.forward(request)
        arguments = {path: written.get(path, request.values[path]) for path in given.tensors}
        updates = [path for path in arguments if path in self.written]
        if result is None:
            result, updates = subject.in_place_of_none(arguments), []
        results = {}
        for path, leaf in results_in(result).items():
            # A dataclass may be ported as a dict.
            keys = tuple(str(key) if isinstance(key, Field) else key for key in path)
            name, results[name] = _read(spell_path("out", keys), leaf)
            given.outputs[name] = path
        if request.least is None:
            self.returned |= {name: array.dtype for name, array in results.items()}
        if self.leeway.where and places is not None:
            require_fit(places, results)
        results = only_at(places, results)
        results |= {f"new {given.names[path]}": arguments[path].copy() for path in updates}
        return results | written_buffers(subject, self.parts[given], request.values)

    def _backward(self, given: Given, request: Request, g: Values) -> Values:
        names = {path: f"{given.names[path]}.grad" for path in given.floats}
        names |= {part.path: part.label for part in self.parts[given] if part.is_differentiated}
        cotangents = {given.outputs[name]: array for name, array in g.items()}
        outcome = self.subjects[given].backward(request._replace(wanted=list(names)), cotangents)
        large = {part.label for part in self.parts[given] if part.is_large}
        gradients = {}
        for name, gradient in zip(names.values(), outcome.found):
            gradients[name] = (
                folded(to_host(gradient)) if name in large else _read(name, gradient)[1]
            )
        for path, character in given.characters.items():
            if character.tangent and gradients[names[path]].shape == request.values[path].shape:
                gradient, values = gradients[names[path]], request.values[path]
                along = character.tangent(gradient.astype(float), values.astype(float))
                gradients[names[path]] = cast(along, gradient.dtype)
        return gradients


def _name_in(scope: dict[str, Any], f: Any) -> str:
    """What the function is called among some globals, or in a module among them, or ""."""
    own = str(getattr(f, "__name__", ""))
    public = {name: value for name, value in scope.items() if not name.startswith("_")}
    modules = {name: value for name, value in public.items() if isinstance(value, ModuleType)}
    known = {own: scope.get(own)} | {f"{n}.{own}": vars(m).get(own) for n, m in modules.items()}
    return next((name for name, value in (known | public).items() if value is f), "")


def _read(name: str, leaf: Any) -> tuple[str, np.ndarray]:
    """A word or a None among the results is part of their structure, so it joins the name."""
    if leaf is None or isinstance(leaf, str):
        return f"{name} = {brief(leaf)}", np.empty(0)
    is_readable = is_array_like(leaf) or isinstance(leaf, int | float | complex)
    if not is_readable or (array := to_host(leaf)).dtype not in SUPPORTED:
        rule = "must be an array, a number, or a list, tuple or dict of them"
        raise TypeError(f"{name} {rule}, got {describe(leaf)}")
    return name, array.copy()
