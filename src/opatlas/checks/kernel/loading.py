"""Loading what the command is to check. This runs in the worker's process."""

import functools
import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from typing import Any

from opatlas.calls.marked import using
from opatlas.checks.reading import did_you_mean
from opatlas.frameworks import BACKENDS


def load_backend(backend: str, device: str | None, compiled: bool, name: str) -> tuple[Any, Any]:
    started = BACKENDS[backend]("cpu" if device is None else device, compiled)
    return started.kernel(name), started.vjp(name)


def load_kernel(
    target: str, vjp: str | None, library: str | None, device: str | None, name: str
) -> tuple[Any, Any]:
    """With a library and no vjp, the vjp is that library's own, if it has one."""
    if library is None:
        return load_function(target), vjp and load_function(vjp)
    kernel = using(library, load_function(target), device)
    if vjp:
        return kernel, using(library, load_function(vjp), device)
    return kernel, kernel.vjp("--gradients") if kernel.adapter.has_gradients else None


def load_function(target: str) -> Any:
    place, _, path = target.rpartition(":")
    if not place or not path:
        raise ValueError(f"a function is named FILE.py:FUNCTION or MODULE:FUNCTION, got {target!r}")
    found = _load_module(place)
    for name in path.split("."):
        if not hasattr(found, name):
            known = [key for key in dir(found) if callable(getattr(found, key)) and key[0] != "_"]
            hint = did_you_mean(name, known) if known else "it has no functions"
            raise ValueError(f"{place} has no function {path!r}; {hint}")
        found = getattr(found, name)
    if not callable(found):
        raise ValueError(f"{target} must be a function, got {type(found).__name__}")
    return found


@functools.cache  # a kernel and its vjp share one copy of their file
def _load_module(place: str) -> Any:
    file = Path(place).expanduser() if place.lower().endswith(".py") else None
    if file and not file.is_file():
        nearby = sorted(str(other) for other in file.parent.glob("*.py"))
        hint = f"; {did_you_mean(place, nearby)}" if nearby else ""
        raise ValueError(f"there is no file {place}{hint}")
    sys.path.insert(0, str(file.parent.resolve() if file else Path.cwd()))
    try:
        if file is None:
            return importlib.import_module(place)
        loader = importlib.machinery.SourceFileLoader(file.stem, str(file))  # for .PY too
        spec = importlib.util.spec_from_file_location(file.stem, file, loader=loader)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(file.stem, module)
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        reason = str(error).strip().partition("\n")[0]
        raise ValueError(f"importing {place} raised {type(error).__name__}: {reason}") from None
    return module
