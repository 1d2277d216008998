"""playground.md: what the page shows before anything has run."""

import ast

from IPython.display import display

from live.playground import given_names, views


def show(expression: str) -> None:
    names = given_names()
    display(*views(eval(expression, names), ast.parse(expression, mode="eval").body, names))
