"""What ten times the input costs, for every operator and both checks; and what the import costs."""

from _measure import race, store  # isort: skip

import subprocess
import sys

from test_costs import ARGUMENTS, peak_bytes, work

ROWS = 10_000
IMPORT = """
from time import process_time as now
start = now(); import numpy; middle = now(); import opatlas; print(middle - start, now() - middle)
"""


def scaling():
    for name in sorted(ARGUMENTS):
        # One small input would stay in the cache and be unfairly quick, so ten take turns.
        small, large = [work(name, ROWS) for _ in range(10)], work(name, 10 * ROWS)
        times = race({"small": lambda small=small: [run() for run in small], "large": large}, 3)
        yield {
            "case": name,
            "seconds": {"small": float(f"{times['small'] / 10:.4g}"), "large": times["large"]},
            "peak bytes": {"small": peak_bytes(small[0]), "large": peak_bytes(large)},
        }


def importing():
    runs = [subprocess.check_output([sys.executable, "-c", IMPORT]).split() for _ in range(15)]
    numpy, opatlas = (round(min(map(float, column)), 4) for column in zip(*runs))
    yield {"case": "import opatlas", "seconds": {"opatlas": opatlas, "NumPy": numpy}}


if __name__ == "__main__":
    store("import", importing())
    store("scaling", scaling())
