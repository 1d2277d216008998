"""Run the kernel check on PyTorch and JAX on a GPU, and write what it finds for the support matrix.

With both installed: python tests/gpu/record.py book/gpu.json
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from opatlas.checks.kernel.reading import checkable

# JAX compiles every shape, so it gets fewer dtypes.
RUNS = {
    "JAX": ("jax", "int32,bfloat16,float32"),
    "PyTorch": ("torch", "bool,int32,int64,float16,bfloat16,float32,float64"),
}


def check(backend, dtypes, name):
    with TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        options = ["--backend", backend, "--device", "cuda", "--dtypes", dtypes, "--json", path]
        subprocess.run(
            [sys.executable, "-m", "opatlas", "check", name, *options], stdout=sys.stderr
        )
        [report] = json.loads(path.read_text())["reports"]
    faults = [
        {"cases": 1 + len(group["also"]), "message": group["message"], "cause": group["cause"]}
        for group in report["failures"]
    ]
    return {"faults": faults} | {
        key: report[key] for key in ("passed", "unsupported", "incomplete")
    }


if __name__ == "__main__":
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # many processes share the card
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {
            title: {name: pool.submit(check, *run, name) for name in checkable()}
            for title, run in RUNS.items()
        }
    frameworks = {
        title: {
            "version": version(backend),
            "dtypes": dtypes.split(","),
            "operators": {name: job.result() for name, job in jobs[title].items()},
        }
        for title, (backend, dtypes) in RUNS.items()
    }
    record = {"device": torch.cuda.get_device_name(), "frameworks": frameworks}
    Path(sys.argv[1]).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
