"""src/opatlas/exported.pyi, which tells type checkers what the package finds in `ops/`."""

from pathlib import Path

from opatlas import exported

STUB = Path(exported.__file__).with_suffix(".pyi")


def up_to_date():
    found = sorted((getattr(exported, name).__module__, name) for name in exported.__all__)
    lines = [f"from {module} import {name} as {name}\n" for module, name in found]
    return f"# `make record` writes this file.\n{''.join(lines)}"
