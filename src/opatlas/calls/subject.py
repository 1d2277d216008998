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
    is_hurried: bool = False  # if so, nobody looks for writes


class Outcome(NamedTuple):
    found: Any  # what the function returned, or the gradients of those that were wanted
    written: dict[Path, np.ndarray]  # the arrays that it wrote to, as they are now
    has_written_cotangent: bool = False


class Subject:
    """Each call gets fresh arrays, starts from the same state, and leaves that state as it was.

    `leaves` are those of the arguments, by their paths. A function that is not marked gets each
    array in that array's own library, and is differentiated by `library`. The `state` is all that
    f can reach, unless another is given.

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
        state: State | None = None,
    ) -> None:
        self.function, self.args = unmarked(f), args
        self.mark = f if isinstance(f, Marked) else None
        self.library = library or library_of(f, leaves)
        self.tensors: dict[Path, Any] = {}
        self._adapters: dict[Path, Library] = {}
        self._dtypes: dict[Path, np.dtype] = {}
        self._is_on_numpy = self.library.name == "numpy"
        for path, leaf in leaves.items():
            if owner := owner_of(leaf):
                self.tensors[path] = leaf
                is_own = self.mark or owner == self.library.name == "numpy"
                self._adapters[path] = self.library if is_own else adapter_of(leaf)
                self._is_on_numpy &= owner == "numpy"
            elif isinstance(leaf, np.dtype):
                self._dtypes[path] = leaf
        self.state = state or State([self.function], containers_in(args), self.library)
        if keywords:
            self.function = partial(apply, self.function, keywords)
        self.in_place: dict[Path, Any] = {}
        self.written: set[Path] = set()
        self._pullbacks: dict[Any, tuple[list[np.ndarray], OfList]] = {}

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

    # Each of the next four must be called within `undo.undoing`.

    def forward(self, request: Request) -> Outcome:
        self._lend(request)
        outcome = self.call(self.function, request)
        if outcome.written:
            self.written.update(outcome.written.keys() - self.in_place.keys())
        return outcome

    def call(self, function: Callable[..., Any], request: Request) -> Outcome:
        """Call any function of these arguments, such as a vjp, in the state that f has left."""
        values = request.values
        if self._is_on_numpy and values.keys() == self.tensors.keys():  # nothing to convert
            handed = {}
            for path, array in values.items():
                handed[path] = request.hand(path, array)
            result = function(*replaced(self.args, handed))
        else:
            with ExitStack() as modes:
                handed = self._hand_over(request, modes)
                for path in handed.keys() & request.wanted:
                    handed[path] = self.library.writable(handed[path])
                result = function(*replaced(self.args, handed))
        return Outcome(result, {} if request.is_hurried else self._writes(values, handed))

    def backward(self, request: Request, g: ByPath) -> Outcome:
        """The gradients, given a cotangent for some of the results. `g` is handed over as it is."""
        library, before = self.library, dict(request.values)
        if kept := self._kept_pullback(request, g):
            dtypes = [array.dtype for array in [*before.values(), *g.values()]]
            with library.holding(dtypes):
                gs = list(map(library.view_of, g.values()))
                return Outcome(self._gradients(kept, request.wanted, gs), {})
        may_write = library.is_mutable and not request.is_hurried
        sent = [array.copy() for array in g.values()] if may_write else []
        self._lend(request)
        with ExitStack() as modes:
            handed = self._hand_over(request, modes)
            args = replaced(self.args, handed)

            def forward(xs: list[Any]) -> list[Any]:
                ys = self._selected(args, request.wanted, list(g), xs)
                # Only now, since the function itself may fill a constant, as it does a cache.
                for path in self.tensors.keys() - before.keys():
                    if self._adapters[path].is_mutable and _is_readable(handed[path]):
                        before[path] = to_host(handed[path]).copy()
                return ys

            pullback = self._pullback(forward, self._variables(args, request.wanted), request, g)
            gs = list(map(library.view_of, g.values()))
            gradients = self._gradients(pullback, request.wanted, gs)
        if request.is_hurried:
            return Outcome(gradients, {})
        has_written = any(map(has_changed, sent, map(to_host, gs)))
        return Outcome(gradients, self._writes(before, handed), has_written)

    def attached(self, request: Request, outputs: list[Path]) -> list[bool]:
        """For each of some results, whether a gradient can flow back from it."""
        self._lend(request)
        with ExitStack() as modes:
            args = replaced(self.args, self._hand_over(request, modes))
            forward = partial(self._selected, args, request.wanted, outputs)
            return self.library.attached(forward, self._variables(args, request.wanted))

    def derived(self, wanted: Sequence[Path], outputs: list[Path]) -> "Subject":
        """The backward as a function, whose further arguments are cotangents of `outputs`."""
        count = len(self.args)

        def backward(*args: Any) -> list[Any]:
            forward = partial(self._selected, args[:count], wanted, outputs)
            xs = self._variables(args, wanted)
            pullback = self.library.pullback_of(forward, xs, again=True, keep=True)
            return self._gradients(pullback, wanted, list(args[count:]))

        higher = copy.copy(self)
        higher.function, higher.args = backward, (*self.args, *[None] * len(outputs))
        higher._pullbacks = {}
        return higher

    def _lend(self, request: Request) -> None:
        lent = {}
        for path, tensor in self.in_place.items():
            if path in request.values:
                lent[id(tensor)] = request.values[path]
        self.state.lend(lent, request.least)
        if request.skipped_draws:
            for draws in self.state.draws:
                draws.skip(request.skipped_draws)

    def _hand_over(self, request: Request, modes: ExitStack) -> dict[Path, Any]:
        """Enter the function's modes, and make what it is to be handed."""
        library, values, least = self.library, request.values, request.least
        arrays = {
            p: request.hand(p, array) for p, array in values.items() if p not in self.in_place
        }
        for path in self.tensors.keys() - values.keys():
            tensor = self.tensors[path]
            if self.mark and self.mark.is_foreign(tensor) and holds_numbers(tensor):
                arrays[path] = to_host(tensor).copy("K")

        dtypes = [*self._dtypes.values(), *(array.dtype for array in arrays.values())]
        modes.enter_context(library.holding(dtypes))
        if request.wanted:
            modes.enter_context(library.recording())
        wanted = set(request.wanted)
        handed = {path: self._tensor(path, array, path in wanted) for path, array in arrays.items()}
        for path in self.tensors.keys() - arrays.keys():
            handed[path] = self._adapters[path].copy_of(self.tensors[path], least)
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
        """A tape is kept only for hurried calls, since a backward may spoil what it has saved."""
        pullback = self.library.pullback_of(forward, xs, again=False, keep=request.is_hurried)
        if request.may_reuse_forward and (self.library.keeps_its_forward or request.is_hurried):
            self._pullbacks[request.least, *g] = list(request.values.values()), pullback
            if not self.library.keeps_its_forward:
                undo.later(self._pullbacks.clear)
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
            if _is_written(array, tensor):
                written[path] = to_host(tensor).copy()
        return written


def library_of(f: Callable[..., Any], leaves: Mapping[Path, Any]) -> Library:
    """A function that is not marked belongs to its arguments' library."""
    if isinstance(f, Marked):
        return f.adapter
    tensors = (leaf for leaf in leaves.values() if owner_of(leaf) not in (None, "numpy"))
    return adapter_of(next(tensors, None))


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
    if type(tensor) is np.ndarray:
        return has_changed(before, tensor)
    if owner := owner_of(tensor):
        return LIBRARIES[owner].is_mutable and has_changed(before, to_host(tensor))
    return not np.array_equal(before, tensor, equal_nan=True)  # a list or a number


def _is_readable(tensor: Any) -> bool:
    try:
        return is_floating(tensor) and to_host(tensor) is not None
    except TypeError:  # such as a sparse matrix or an 8-bit weight
        return False
