"""Running a kernel in another process, where it may crash or hang and the check goes on."""

import contextlib
import functools
import importlib
import importlib.machinery
import importlib.util
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opatlas.calls.marked import using
from opatlas.checks.kernel.attempt import Attempt, attempt
from opatlas.checks.kernel.case import Case
from opatlas.checks.reading import did_you_mean
from opatlas.frameworks import BACKENDS

Loader = Callable[[str], tuple[Any, Any]]  # an operator's name -> its kernel and vjp
LOADING_TIME = 120.0  # seconds; importing a framework is no part of any case


class Worker(contextlib.AbstractContextManager):
    """A process that attempts cases. If it dies or stalls, the next case gets a new one."""

    def __init__(self, load: Loader, timeout: float) -> None:
        self.load, self.timeout = load, timeout
        self.process: Any = None
        self.loaded = ""

    def prepare(self, name: str) -> None:
        """Have an operator's kernel loaded, or raise a ValueError that says why it cannot be."""
        if self.process is None:
            context = multiprocessing.get_context("spawn")  # CUDA and JAX do not survive a fork
            self.pipe, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, self.load))
            process.start()
            self.process, self.loaded = process, ""
            theirs.close()
        if self.loaded != name:
            outcome = self._ask(name, max(self.timeout, LOADING_TIME))
            if outcome.kind != "returned":
                loading = "" if outcome.kind == "raised" else "loading the kernel "
                raise ValueError(loading + outcome.detail)
            self.loaded = name

    def attempt(self, case: Case) -> Attempt:
        self.prepare(case.name)
        return self._ask(case, self.timeout)

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def _ask(self, request: str | Case, timeout: float) -> Attempt:
        try:
            self.pipe.send(request)
            deadline = time.monotonic() + timeout
            while time.monotonic() < deadline:
                if self.pipe.poll(min(timeout, 0.1)):
                    return self.pipe.recv()
                if not self.process.is_alive():  # a child of the kernel's may hold the pipe open
                    raise EOFError
        except (EOFError, OSError):
            if self.process.is_alive():
                self.process.join(5)
            code = self._stop()
            how = signal.Signals(-code).name if -code in list(signal.Signals) else f"exit {code}"
            return Attempt("crashed", f"killed the process ({how})")
        self._stop()
        return Attempt("stalled", f"did not return within {timeout:g} s")

    def _stop(self) -> int:
        if self.process is None:
            return 0
        with contextlib.suppress(AttributeError, OSError):  # Windows has no process groups
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()
        self.pipe.close()
        code, self.process = self.process.exitcode, None
        return code


def _serve(pipe: Any, load: Loader) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # a group of its own, so that whatever the kernel starts is ended with it
        threading.Thread(target=_die_with_parent, daemon=True).start()
    os.dup2(2, 1)  # what the kernel prints must not land in the report
    kernel = vjp = None
    with contextlib.suppress(EOFError):
        while request := pipe.recv():
            if isinstance(request, Case):
                pipe.send(attempt(request, kernel, vjp))  # type: ignore[arg-type]
                continue
            try:
                kernel, vjp = load(request)
                pipe.send(Attempt("returned"))
            except ValueError as error:
                pipe.send(Attempt("raised", str(error)))


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.killpg(0, signal.SIGKILL)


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
