"""What the benchmarks share. Import it first, since it holds every library to one thread."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ.update(GLOG_minloglevel="2", JAX_PLATFORMS="cpu")
if hasattr(os, "sched_setaffinity"):  # JAX has no setting for its number of threads
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import datetime
import json
import platform
import re
import time
from importlib.metadata import version
from pathlib import Path

FIGURES = Path(__file__).parents[1] / "book" / "speed.json"
PACKAGES = {"NumPy": "numpy", "PyTorch": "torch", "Paddle": "paddlepaddle", "JAX": "jax"}
METHOD = (
    "Times are CPU time on one core, with every library held to one thread. The contestants take "
    "turns, and the best of at least three rounds counts. Memory is the peak that tracemalloc saw."
)


def seconds(run, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        run()
    return (time.process_time() - start) / repeats


def race(contestants, rounds=5, lap=0.02):
    """The best time of each. Taking turns spreads a busy spell of the machine over all of them."""
    repeats = {}
    for name, run in contestants.items():
        first = seconds(run)  # it compiles, and fills caches
        repeats[name] = 1 if first > 0.5 else max(1, round(lap / max(seconds(run), 1e-6)))
    laps = [{k: seconds(run, repeats[k]) for k, run in contestants.items()} for _ in range(rounds)]
    return {name: float(f"{min(lap[name] for lap in laps):.4g}") for name in contestants}


def _find(pattern, path):
    found = Path(path).exists() and re.search(pattern, Path(path).read_text())
    return found[1] if found else None


def setting():
    return {
        "date": datetime.date.today().isoformat(),
        "processor": _find(r"model name\s*: (.*)", "/proc/cpuinfo") or platform.processor(),
        "system": f"{platform.system()} on {platform.machine()}",
        "huge pages": _find(r"\[(\w+)\]", "/sys/kernel/mm/transparent_hugepage/enabled"),
        "versions": {"Python": platform.python_version()}
        | {name: version(package) for name, package in PACKAGES.items()},
        "method": METHOD,
    }


def store(section, rows):
    """Print the rows as they come, then put them in place of that section of the book's figures."""
    print(f"\n{section}", flush=True)
    kept = []
    for row in rows:
        print(" ", json.dumps(row, ensure_ascii=False), flush=True)
        kept.append(row)
    figures = json.loads(FIGURES.read_text(encoding="utf-8")) if FIGURES.exists() else {}
    figures |= {"setting": [setting()], section: kept}
    # One row to a line, so that two runs are easy to compare.
    sections = [
        f'"{name}": [\n  ' + ",\n  ".join(json.dumps(row) for row in figures[name]) + "\n]"
        for name in sorted(figures)
    ]
    FIGURES.write_text("{\n" + ",\n".join(sections) + "\n}\n", encoding="utf-8")
