"""What the frameworks did when they were last recorded, as book/pages/comparison.py typeset it."""

import json
from dataclasses import dataclass
from pathlib import Path

from opatlas.frameworks.spellings import translate

RENDERED = Path(__file__).with_name("rendered.json")


@dataclass(frozen=True, repr=False)
class Rendering:
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def in_other_frameworks(name: str) -> Rendering:
    """An operator's spelling in each framework, and the calls on which they disagree.

    >>> print(*repr(in_other_frameworks("expand")).splitlines()[:4], sep="\\n")
    expand(x, shape)
      Paddle: paddle.expand(x, shape)
      NumPy: numpy.broadcast_to(x, shape)
      PyTorch: x.expand(shape)
    """
    rendered = json.loads(RENDERED.read_text(encoding="utf-8"))
    if not isinstance(name, str) or name not in rendered:
        hint = translate(str(name), rendered) or f"choose from {', '.join(rendered)}"
        raise ValueError(f"in_other_frameworks: name must name an operator, got {name!r}; {hint}")
    return Rendering("\n".join(rendered[name]["lines"]), rendered[name]["html"])
