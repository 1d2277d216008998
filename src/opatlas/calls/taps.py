"""Noting the values that pass through a model: at each of its layers, and at each `tap`."""

from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import numpy as np

from opatlas.calls import undo
from opatlas.calls.libraries import adapter_of
from opatlas.calls.library import Stateful
from opatlas.calls.state import State
from opatlas.calls.tree import flatten, replaced
from opatlas.values.libraries import is_floating, owner_of, to_host
from opatlas.values.messages import describe

T = TypeVar("T")


class Mark(str):
    """The name of a value that was seen, which says where."""

    layer: str
    caller: str  # the layer that called that one
    is_input: bool


class Recorder:
    """Make it within `undo.undoing`. Values are noted in the order in which they come about."""

    def __init__(self, state: State, wants_gradients: bool) -> None:
        self.values: dict[Mark, np.ndarray] = {}
        self.gradients: dict[Mark, np.ndarray] = {}
        self._wants_gradients = wants_gradients
        self._running = [""]
        _RECORDER.set(self)
        seen = set()
        for module, library in state.modules:
            for name, layer in library.named_layers(module).items():
                if id(layer) not in seen:
                    seen.add(id(layer))
                    self._hook(library, layer, name)

    def _hook(self, library: Stateful, layer: Any, name: str) -> None:
        try:
            hooks = library.hook(layer, partial(self._enter, name), partial(self._leave, name))
        except RuntimeError:  # a scripted module takes no hooks
            return
        undo.later(*(hook.remove for hook in hooks))

    def _enter(self, name: str, layer: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        first = self.note(name, inputs[0], is_input=True) if inputs and name else None
        self._running.append(name)
        return inputs if first is None else (first, *inputs[1:])

    def _leave(self, name: str, layer: Any, inputs: Any, result: Any) -> Any:
        self._running.pop()
        return self.note(name, result) if name else result

    def note(self, name: str, value: Any, is_input: bool = False) -> Any:
        """The value, to be used in its place. Of several arrays, the first stands for all."""
        leaves = flatten(value, name).items()
        floats = [(path, leaf) for path, leaf in leaves if owner_of(leaf) and is_floating(leaf)]
        if not floats:
            return value
        path, tensor = floats[0]
        library, mark = adapter_of(tensor), Mark(f"layer {len(self.values)}")
        mark.layer, mark.caller, mark.is_input = name, self._running[-1], is_input
        if not self._wants_gradients:
            self.values[mark] = to_host(tensor).copy()
            return value
        self.values[mark] = np.empty(0)  # under differentiation, a value may not be readable
        watched = library.watched(tensor, partial(self._note_gradient, mark))
        return value if watched is tensor else replaced(value, {path: watched})

    def _note_gradient(self, mark: Mark, gradient: Any) -> None:
        self.gradients[mark] = to_host(gradient).copy()


_RECORDER: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


def tap(name: str, value: T) -> T:
    """Name a value in a plain function, so that :func:`check_same` can say where a port strays.

    It returns ``value`` itself, and does nothing outside a check.

    >>> x = np.ones(2)
    >>> oa.tap("blocks.0", x) is x
    True
    """
    if not isinstance(name, str):
        raise TypeError(f"tap: name must be text, got {describe(name)}")
    recorder = _RECORDER.get()
    return value if recorder is None else recorder.note(name, value)
