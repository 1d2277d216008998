"""A failing case in a file, to be run again in another process."""

import pickle
from pathlib import Path
from typing import Any

from opatlas.calls.arguments import Args, apply, args
from opatlas.calls.libraries import LIBRARIES
from opatlas.calls.tree import at, replaced
from opatlas.checks.examples.given import Saved
from opatlas.checks.same.trial import Trial
from opatlas.values.libraries import owner_of

FORMAT = "opatlas case 1"


def save(trial: Trial, path: str | Path) -> None:
    given = trial.given
    stored = {
        "format": FORMAT,
        "values": replaced(given.args, trial.values()),
        "keywords": given.keywords,
        "libraries": {path: owner_of(tensor) for path, tensor in given.tensors.items()},
    }
    Path(path).write_bytes(pickle.dumps(stored))


def load(path: str | Path) -> Args:
    """The arguments that :meth:`SameReport.save` stored, for the list of ``inputs``.

    The file is a pickle, which can run code, so load only files that you trust.
    """
    stored: Any = pickle.loads(Path(path).read_bytes())
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f"load: path must name a file that report.save wrote, got '{path}'")
    tensors = {}
    for way, name in stored["libraries"].items():
        library, array = LIBRARIES[name](), at(stored["values"], way)
        with library.holding([array.dtype]):
            tensors[way] = library.from_host(array)
    return Saved(*apply(args, stored["keywords"], *replaced(stored["values"], tensors)))
