"""One of the two functions, run on its own library's arrays. All that comes back is NumPy."""

import re
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import numpy as np

from opatlas.checks.failure import differ
from opatlas.checks.same.trial import COTANGENT, Given, Trial, Values
from opatlas.checks.variants import lay_out
from opatlas.core.registry import entry_of
from opatlas.frameworks.backend import Backend
from opatlas.frameworks.libraries import LIBRARIES, adapter_of, owner_of
from opatlas.frameworks.marked import Marked
from opatlas.values.dtypes import INT64, SUPPORTED, cast, widest
from opatlas.values.libraries import is_array_like, to_host
from opatlas.values.messages import brief, describe
from opatlas.values.nesting import Path, replaced, require_walkable, spell_path, walk


class Side:
    """A function, and what has been learned of it: its library, and the arguments it writes to."""

    def __init__(self, f: Callable[..., Any], scope: dict[str, Any]) -> None:
        self.f, self.function = f, f.function if isinstance(f, Marked) else f
        self.is_marked = isinstance(f, Marked) or entry_of(f) is not None
        default = LIBRARIES["opatlas" if self.is_marked else "numpy"](None)
        self.adapter: Backend = f.adapter if isinstance(f, Marked) else default
        self.name, self.inner_name = _name_in(scope, f), _name_in(scope, self.function)
        self.written: set[Path] = set()
        self.narrows = False  # whether int64 arrays go in as int32

    def meet(self, given: Given) -> None:
        """An unmarked function belongs to its arguments' library."""
        foreign = [t for t in given.tensors.values() if owner_of(t) != "numpy"]
        if foreign and not self.is_marked:
            self.adapter = adapter_of(foreign[0])

    def title(self, role: str) -> str:
        name = self.name or self.inner_name or getattr(self.function, "__name__", "<lambda>")
        return f"{role if name == '<lambda>' else name} on {self.adapter.title}"

    def advice(self, role: str) -> str:
        """What to try if it raised an error."""
        if self.is_marked or self.adapter.name != "numpy":
            return ""
        return f"The {role} got NumPy arrays. If it wants others, mark it with oa.using."

    def marked(self) -> Marked:
        return Marked(self.adapter, self.function)

    def spelled(self) -> str:
        """Code for a function that takes NumPy arrays, or "" if it has no name."""
        if self.name and (self.is_marked or self.adapter.name == "numpy"):
            return self.name
        device = f', "{self.adapter.device}"' * (self.adapter.device is not None)
        return self.inner_name and f'oa.using("{self.adapter.name}", {self.inner_name}{device})'

    def lacks_kernel(self, error: BaseException) -> bool:
        is_known = re.search(self.adapter.lacks_dtype, str(error))
        return isinstance(error, NotImplementedError) or bool(is_known)

    def run(
        self, trial: Trial, values: Values, g: Values | None = None, wide: bool = False
    ) -> Values:
        """The results by name or, given their cotangents `g`, the gradients by name."""
        adapter, given = self.adapter, trial.given
        values = {
            path: lay_out(self._typed(array, wide and path in given.floats), trial.variant_of(path))
            for path, array in values.items()
        }
        dtypes = [leaf for _, leaf in walk(given.args) if isinstance(leaf, np.dtype)]
        with ExitStack() as modes, warnings.catch_warnings(action="ignore"):
            modes.enter_context(adapter.holding(dtypes + [a.dtype for a in values.values()]))
            if g is not None:
                modes.enter_context(adapter.recording([]))
            if wide:
                modes.enter_context(adapter.widening())
            if g is None:
                return self._forward(given, values)
            layout = trial.variant_of(COTANGENT)
            g = {name: lay_out(self._typed(array, wide), layout) for name, array in g.items()}
            return self._backward(given, values, g)

    def _typed(self, array: np.ndarray, wide: bool) -> np.ndarray:
        if self.narrows and array.dtype == INT64 and (np.abs(array) < 2**31).all():
            return array.astype(np.int32)
        return cast(array, widest(array.dtype)) if wide else array

    def _tensors(self, given: Given, values: Values) -> dict[Path, Any]:
        adapters = [
            self.adapter if self.is_marked else adapter_of(given.tensors[p]) for p in values
        ]
        return {path: a.view_of(array) for a, (path, array) in zip(adapters, values.items())}

    def _call(self, given: Given, tensors: dict[Path, Any]) -> Any:
        dtypes = {
            path: self.adapter.dtype(leaf)
            for path, leaf in walk(given.args)
            if self.is_marked and isinstance(leaf, np.dtype)
        }
        # Every list and dict is a copy, so a function that appends to one spoils no later call.
        return self.function(*replaced(given.args, dict(walk(given.args)) | dtypes | tensors))

    def _named(self, result: Any, tensors: dict[Path, Any]) -> dict[str, Any]:
        """What a function leaves in its arguments stands for its result, if it returns None."""
        if result is None:
            updates = [tensor for path, tensor in tensors.items() if path in self.written]
            result = updates[0] if len(updates) == 1 else updates
        require_walkable(result, "the result")
        return {spell_path("out", path): leaf for path, leaf in walk(result)}

    def _forward(self, given: Given, values: Values) -> Values:
        before = {path: array.copy() for path, array in values.items()}
        result = self._call(given, tensors := self._tensors(given, values))
        after = {path: to_host(tensor) for path, tensor in tensors.items()}
        self.written |= {path for path, array in before.items() if _has_changed(array, after[path])}
        results = dict(_read(*item) for item in self._named(result, tensors).items())
        updates = [] if result is None else [path for path in after if path in self.written]
        return results | {f"new {given.names[path]}": after[path].copy() for path in updates}

    def _backward(self, given: Given, values: Values, g: Values) -> Values:
        adapter, tensors = self.adapter, self._tensors(given, values)
        xs = [adapter.tracked(tensors[path]) for path in given.floats]

        def f(xs: list[Any]) -> list[Any]:
            # A write must go to a copy, or the gradient would be that of the new values.
            copies = {p: x * 1 if p in self.written else x for p, x in zip(given.floats, xs)}
            passed = tensors | copies
            results = self._named(self._call(given, passed), passed)
            return [results[name] for name in g]

        gradients = adapter.pull_back(f, xs, [adapter.view_of(array) for array in g.values()])
        names = [f"{given.names[path]}.grad" for path in given.floats]
        return dict(map(_read, names, gradients))


def _name_in(scope: dict[str, Any], f: Any) -> str:
    """What the function is called among some globals, or in a module among them, or ""."""
    own = str(getattr(f, "__name__", ""))
    public = {name: value for name, value in scope.items() if not name.startswith("_")}
    modules = {name: value for name, value in public.items() if isinstance(value, ModuleType)}
    known = {own: scope.get(own)} | {f"{n}.{own}": vars(m).get(own) for n, m in modules.items()}
    return next((name for name, value in (known | public).items() if value is f), "")


def _has_changed(before: np.ndarray, after: np.ndarray) -> bool:
    is_alike = (before.shape, before.dtype) == (after.shape, after.dtype)
    return not is_alike or bool(differ(before, after).any())


def _read(name: str, leaf: Any) -> tuple[str, np.ndarray]:
    """A word or a None among the results is part of their structure, so it joins the name."""
    if leaf is None or isinstance(leaf, str):
        return f"{name} = {brief(leaf)}", np.empty(0)
    is_readable = is_array_like(leaf) or isinstance(leaf, int | float | complex)
    if not is_readable or (array := to_host(leaf)).dtype not in SUPPORTED:
        rule = "must be an array, a number, or a list, tuple or dict of them"
        raise TypeError(f"{name} {rule}, got {describe(leaf)}")
    return name, array.copy()
