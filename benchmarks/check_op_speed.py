"""The default kernel check of each operator, with its NumPy spelling as the kernel.

Each runs in a new process, so that the time includes planning the cases and the memory is the
whole process's. Beside it stands the time that the kernel itself took.
"""

from _measure import store  # isort: skip

import multiprocessing
import resource
import time

import opatlas as oa
from opatlas.checks.kernel.reading import checkable
from opatlas.frameworks import BACKENDS


def measure(name):
    kernel, inside = BACKENDS["numpy"]().kernel(name), []

    def timed(*args):
        start = time.process_time()
        out = kernel(*args)
        inside.append(time.process_time() - start)
        return out

    start = time.process_time()
    report = oa.assert_op(name, timed)
    seconds = {"check_op": time.process_time() - start, "kernel": sum(inside)}
    return {
        "case": name,
        "cases": len(report.passed),
        "seconds": {who: round(taken, 3) for who, taken in seconds.items()},
        "peak bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
    }


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        store("check_op", pool.imap(measure, checkable()))
