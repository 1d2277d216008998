"""A user's function with its arguments, to be called again and again with other values in them."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls import undo
from opatlas.calls.arguments import apply
from opatlas.calls.compare import has_changed
from opatlas.calls.libraries import LIBRARIES, adapter_of
from opatlas.calls.library import Library, OfList, Stateful
from opatlas.calls.marked import Marked, unmarked
from opatlas.calls.reach import module_library
from opatlas.calls.state import State
from opatlas.calls.tree import ATOMS, Path, at, flatten, replaced, results_in
from opatlas.values.dtypes import FLOAT64
from opatlas.values.libraries import holds_numbers, is_array_like, is_floating, owner_of, to_host

ByPath = Mapping[Path, np.ndarray]
LayOut = Callable[[Path, np.ndarray], np.ndarray]  # copies an array into the layout to be tried


def as_it_lies(path: Path, array: np.ndarray) -> np.ndarray:
    return array.copy("K")


class Request(NamedTuple):
    """What one call gets. An array that has no place in `values` gets a copy of its own."""

    values: ByPath
    wanted: Sequence[Path] = ()  # the arrays that want a gradient
    least: np.dtype | None = None  # the dtype to which all else that is floating is widened
    hand: LayOut = as_it_lies
    may_reuse_forward: bool = False  # if it is asked for many gradients at the same values
    skipped_draws: int = 0  # another number gives the function other random numbers


class Outcome(NamedTuple):
    found: Any  # what the function returned, or the gradients of those that were wanted
    written: dict[Path, np.ndarray]  # the arrays that it wrote to, as they are now
    has_written_cotangent: bool = False


class Subject:
    """Each call gets fresh arrays, starts from the same state, and leaves that state as it was.

    `leaves` are those of the arguments, by their paths. A function that is not marked gets each
    array in that array's own library, and is differentiated by `library`.

    Attributes:
        tensors: The arrays among the leaves.
        in_place: Those that are not handed over, as a module's are not, under any path.
        written: The arguments that the function has been seen to write to.
    """

    def __init__(
        self,
        f: Callable[..., Any],
        args: tuple[Any, ...],
        leaves: Mapping[Path, Any],
        library: Library | None = None,
        keywords: Sequence[str] = (),
    ) -> None:
        self.function, self.args = unmarked(f), args
        self.mark = f if isinstance(f, Marked) else None
        self.tensors = {path: leaf for path, leaf in leaves.items() if owner_of(leaf)}
        self.library = library or library_of(f, self.tensors)
        self.state = State([self.function], containers_in(args), self.library)
        if keywords:
            self.function = partial(apply, self.function, keywords)
        self.in_place: dict[Path, Any] = {}
        self.written: set[Path] = set()
        self._dtypes = {path: leaf for path, leaf in leaves.items() if isinstance(leaf, np.dtype)}
        self._adapters = {path: self._adapter_for(tensor) for path, tensor in self.tensors.items()}
        self._pullbacks: dict[Any, tuple[list[np.ndarray], OfList]] = {}

    def _adapter_for(self, tensor: Any) -> Library:
        return self.library if self.mark else adapter_of(tensor)

    def vary_in_place(self, path: Path, tensor: Any) -> None:
        self.state.hold(tensor)
        self.in_place[path] = tensor
        self.tensors.pop(path, None)

    def run(self, request: Request) -> Outcome:
        """`forward`, and then put everything back."""
        return undo.undoing(self._forward_and_keep, request)

    def _forward_and_keep(self, request: Request) -> Outcome:
        outcome = self.forward(request)
        if not self.state.has_memory:
            return outcome
        # A result may be a view of something that is about to be put back.
        leaves = flatten(outcome.found, "the result")
        copies = {path: adapter_of(y).copy_of(y) for path, y in leaves.items() if owner_of(y)}
        return outcome._replace(found=replaced(outcome.found, copies))

    # Each of the next three must be called within `undo.undoing`.

    def forward(self, request: Request) -> Outcome:
        with ExitStack() as modes:
            handed = self._begin(request, modes)
            for path in handed.keys() & request.wanted:
                handed[path] = self.library.writable(handed[path])
            result = self.function(*replaced(self.args, handed))
        written = self._writes(request.values, handed)
        self.written.update(written.keys() - self.in_place.keys())
        return Outcome(result, written)

    def backward(self, request: Request, g: ByPath) -> Outcome:
        """The gradients, given a cotangent for some of the results. `g` is handed over as it is."""
        library, before = self.library, dict(request.values)
        if kept := self._kept_pullback(request, g):
            with library.holding([array.dtype for array in [*before.values(), *g.values()]]):
                gs = list(map(library.view_of, g.values()))
                return Outcome(self._gradients(kept, request.wanted, gs), {})
        with ExitStack() as modes:
            handed = self._begin(request, modes)
            args = replaced(self.args, handed)

            def forward(xs: list[Any]) -> list[Any]:
                ys = self._selected(args, request.wanted, list(g), xs)
                # Only now, since the function itself may fill a constant, as it does a cache.
                for path in self.tensors.keys() - before.keys():
                    if self._adapters[path].is_mutable and _is_readable(handed[path]):
                        before[path] = to_host(handed[path]).copy()
                return ys

            xs = self._variables(args, request.wanted)
            gs = list(map(library.view_of, g.values()))
            sent = [array.copy() for array in g.values()] if library.is_mutable else []
            gradients = self._gradients(self._pullback(forward, xs, request, g), request.wanted, gs)
        has_written = any(map(has_changed, sent, map(to_host, gs)))
        return Outcome(gradients, self._writes(before, handed), has_written)

    def attached(self, request: Request, outputs: list[Path]) -> list[bool]:
        """For each of some results, whether a gradient can flow back from it."""
        with ExitStack() as modes:
            args = replaced(self.args, self._begin(request, modes))
            forward = partial(self._selected, args, request.wanted, outputs)
            return self.library.attached(forward, self._variables(args, request.wanted))

    def derived(self, wanted: Sequence[Path], outputs: list[Path]) -> "Subject":
        """The backward as a function, whose further arguments are cotangents of `outputs`."""
        count = len(self.args)

        def backward(*args: Any) -> list[Any]:
            forward = partial(self._selected, args[:count], wanted, outputs)
            pullback = self.library.pullback_of(forward, self._variables(args, wanted), again=True)
            return self._gradients(pullback, wanted, list(args[count:]))

        higher = copy.copy(self)
        higher.function, higher.args = backward, (*self.args, *[None] * len(outputs))
        higher._pullbacks = {}
        return higher

    def _begin(self, request: Request, modes: ExitStack) -> dict[Path, Any]:
        """Enter the function's modes, lend it its state, and make what it is to be handed."""
        library, (values, wanted, least, hand, _, skipped_draws) = self.library, request
        lent = {id(self.in_place[path]): values[path] for path in self.in_place.keys() & values}
        self.state.lend(lent, least)
        for draws in self.state.draws if skipped_draws else ():
            draws.skip(skipped_draws)
        arrays = {path: hand(path, a) for path, a in values.items() if path not in self.in_place}
        constants = self.tensors.keys() - values.keys()
        for path in constants:
            tensor = self.tensors[path]
            if self.mark and self.mark.is_foreign(tensor) and holds_numbers(tensor):
                arrays[path] = to_host(tensor).copy("K")

        dtypes = [*self._dtypes.values(), *(array.dtype for array in arrays.values())]
        modes.enter_context(library.holding(dtypes))
        if wanted:
            modes.enter_context(library.recording())
        handed = {
            p: self._adapters[p].copy_of(self.tensors[p], least) for p in constants - {*arrays}
        }
        wanting = set(wanted)
        for path, array in arrays.items():
            handed[path] = self._tensor(path, array, path in wanting)
        if self.mark:
            handed |= {path: library.dtype(dtype) for path, dtype in self._dtypes.items()}
        if least is FLOAT64:
            modes.enter_context(library.widening())
        return handed

    def _tensor(self, path: Path, array: np.ndarray, is_wanted: bool) -> Any:
        adapter = self._adapters.get(path)
        if not is_wanted:
            if adapter:
                return adapter.view_of(array)
            # A list has no dtype, and may have to take another argument's.
            return array if is_array_like(at(self.args, path)) else array.tolist()
        if not adapter or adapter.name != self.library.name:
            adapter = self.library
        return adapter.tracked(adapter.view_of(array))

    def _variables(self, args: Any, wanted: Sequence[Path]) -> list[Any]:
        return [self.in_place[p] if p in self.in_place else at(args, p) for p in wanted]

    def _selected(
        self, args: Any, wanted: Sequence[Path], outputs: list[Path], xs: list[Any]
    ) -> list[Any]:
        handed = {path: x for path, x in zip(wanted, xs) if path not in self.in_place}
        # A write must go to a copy, or the gradient would be that of the new values.
        for path in self.written & handed.keys():
            handed[path] = self.library.writable(handed[path])
        if any(at(args, path) is not x for path, x in handed.items()):
            args = replaced(args, handed)
        result = self.function(*args)
        if result is None:
            result = self.in_place_of_none({path: at(args, path) for path in self.written})
        results = results_in(result)
        return [results[path] for path in outputs]

    def in_place_of_none(self, arguments: Mapping[Path, Any]) -> Any:
        """What a function leaves in its arguments stands for its result, if it returns None."""
        updates = [arguments[path] for path in self.tensors if path in self.written]
        return updates[0] if len(updates) == 1 else updates

    def _pullback(self, forward: OfList, xs: list[Any], request: Request, g: ByPath) -> OfList:
        pullback = self.library.pullback_of(forward, xs)
        if request.may_reuse_forward and self.library.keeps_its_forward:
            self._pullbacks[request.least, *g] = list(request.values.values()), pullback
        return pullback

    def _kept_pullback(self, request: Request, g: ByPath) -> OfList | None:
        arrays, pullback = self._pullbacks.get((request.least, *g), ([], None))
        return pullback if list(map(id, arrays)) == list(map(id, request.values.values())) else None

    def _gradients(self, pullback: OfList, wanted: Sequence[Path], gs: list[Any]) -> list[Any]:
        library = self.library
        found = list(pullback(list(map(library.in_our_convention, gs))))
        for k, path in enumerate(wanted):
            if path in self.in_place and isinstance(library, Stateful):
                # A backward that recomputes may add to `grad` by itself.
                added = library.taken_gradient(self.in_place[path])
                if added is not None:
                    found[k] = found[k] + added
        return list(map(library.in_our_convention, found))

    def _writes(self, before: ByPath, handed: dict[Path, Any]) -> dict[Path, np.ndarray]:
        written = {}
        for path, array in before.items():
            tensor = handed[path] if path in handed else self.in_place[path]
            owner = owner_of(tensor)
            may_have_changed = LIBRARIES[owner].is_mutable if owner else True
            if may_have_changed and _is_written(array, tensor):
                written[path] = to_host(tensor).copy()
        return written


def library_of(f: Callable[..., Any], tensors: Mapping[Path, Any]) -> Library:
    """A function that is not marked belongs to its arguments' library."""
    if isinstance(f, Marked):
        return f.adapter
    return adapter_of(next((t for t in tensors.values() if owner_of(t) != "numpy"), None))


def containers_in(args: tuple[Any, ...]) -> dict[Path, Any]:
    """The arguments that may hold something."""
    return {
        (k,): arg for k, arg in enumerate(args) if not (owner_of(arg) or isinstance(arg, ATOMS))
    }


def parameter_names(f: Callable[..., Any]) -> list[str]:
    if module_library(module := unmarked(f)):
        f = module.forward  # type: ignore[attr-defined]
    elif inspect.ismethod(module) and module.__name__ == "apply":  # of a custom autograd function
        f = getattr(module.__self__, "forward", f)
    try:
        parameters = [p for p in inspect.signature(f).parameters.values() if p.name != "ctx"]
    except (TypeError, ValueError):  # many compiled functions have no signature
        return ["x"]
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _is_written(before: np.ndarray, tensor: Any) -> bool:
    if isinstance(tensor, list | int | float | complex):
        return not np.array_equal(before, tensor, equal_nan=True)
    return has_changed(before, to_host(tensor))


def _is_readable(tensor: Any) -> bool:
    try:
        return is_floating(tensor) and to_host(tensor) is not None
    except TypeError:  # such as a sparse matrix or an 8-bit weight
        return False
