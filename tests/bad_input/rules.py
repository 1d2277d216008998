"""What every call owes its caller: a value, or a clear error, soon and in little memory."""

import contextlib
import inspect
import os
import re
import signal
import sys
import warnings

ERRORS = (TypeError, ValueError, IndexError)
LONGEST_MESSAGE = 1000
THOROUGH = bool(os.environ.get("OPATLAS_THOROUGH"))  # search for minutes, not seconds


class Hang(BaseException):
    """Not an Exception, so that no handler in the package can swallow it."""


@contextlib.contextmanager
def capped(seconds, spare_bytes=2**30):
    """Turn a hang or a huge allocation into a failure. Only Linux enforces the cap on memory."""
    if sys.platform != "linux":
        yield
        return
    import resource

    def interrupt(*_):
        raise Hang(f"over {seconds} s of processor time")

    with open("/proc/self/statm") as sizes:
        in_use = int(sizes.read().split()[0]) * resource.getpagesize()
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_AS),
        signal.signal(signal.SIGPROF, interrupt),
    )
    resource.setrlimit(resource.RLIMIT_AS, (in_use + spare_bytes, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def outcome(call, callers, arguments):
    """What `call()` returns, or the error that it raises, once that is seen to be a clear one.

    A clear error starts with one of `callers`, and has one of `arguments`, a rule and what it got.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", ".*only its first element counts")  # documented
            return call()
    except ERRORS as error:
        message = str(error)
        caller, _, rest = message.partition(": ")
        said = f"{type(error).__name__}: {message[:LONGEST_MESSAGE]}"
        assert type(error) in ERRORS and caller in callers, f"not the caller's own: {said}"
        words = "|".join([*arguments, "the result", "every variable"])
        assert re.search(rf"\b({words})\b", rest), f"names no argument: {said}"
        assert re.search(r"(must|may|cannot)\b.*\b(got|but) |limit|64-bit|no position", rest), (
            f"no rule: {said}"
        )
        assert len(message) <= LONGEST_MESSAGE, f"too long: {said}"
        return error.with_traceback(None)


def for_each(labels, check):
    """Run `check(label)` on all, and report the failures together, without printing any value."""
    failures = []
    for label in labels:
        try:
            with capped(seconds=5):
                check(label)
        except (Exception, Hang) as error:
            failures.append(f"{label}: {type(error).__name__}: {str(error)[:300]}")
    assert not failures, "\n".join(failures)
