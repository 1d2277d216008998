"""Running a kernel in another process, where it may crash or hang and the check goes on."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from opatlas.checks.kernel.attempt import Attempt, attempt
from opatlas.checks.kernel.case import Case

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
