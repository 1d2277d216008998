"""playground.md: what the page shows before anything has run, and the spellings that it reads."""

import ast

from IPython.display import HTML, display

from live import like_torch
from live.playground import views
from live.script import Script
from opatlas.markup import details, tag


def show(expression: str) -> None:
    script = Script(ast.parse(expression).body, "numpy")
    names = script.names_before(1, is_noted=True)
    display(*views(script, eval(expression, names), names))


def spellings() -> HTML:
    groups = {
        "torch": like_torch.FUNCTIONS,
        "Methods of a tensor": like_torch.METHODS,
        "torch.nn.functional": like_torch.FUNCTIONAL,
        "torch.nn": like_torch.LAYERS,
    }
    lists = [tag("p", tag("b", title), ": ", ", ".join(sorted(n))) for title, n in groups.items()]
    return HTML(details("Every PyTorch spelling that is mapped", lists))
