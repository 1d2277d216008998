"""What the frameworks did when `make record` last ran them, so that the book needs none of them."""

import json
from pathlib import Path
from typing import Any

RECORD = Path(__file__).parents[1] / "recorded.json"


def load() -> dict[str, Any]:
    return json.loads(RECORD.read_text(encoding="utf-8"))
