"""What each framework promises, so that the support matrix calls only a broken promise wrong.

A failure that nothing here accounts for stops `make record`. Read the framework's documentation,
and add a line.
"""

import re
from typing import NamedTuple

# How the frameworks say that they lack a kernel for one mode or one shape of an operator.
NO_KERNEL = re.compile("does not accept dtype bool|data type is not supported with")
PADDLE = "https://www.paddlepaddle.org.cn/documentation/docs/en/api/"


class Promise(NamedTuple):
    """One that Paddle breaks. A test finds the `phrase` in the docstring of the `function`."""

    symptom: str  # matches the failure's case and message
    function: str
    phrase: str
    says: str

    @property
    def link(self):
        return f"{PADDLE}{self.function.replace('.', '/')}_en.html"


_ROUNDED = r"should be (?!-0\.0).* but is"
BROKEN_BY_PADDLE = {
    "diag": Promise(
        _ROUNDED, "paddle.diag", "value to fill the area", "padding_value fills the other places"
    ),
    "full": Promise(
        _ROUNDED, "paddle.full", "constant value used to", "the tensor holds fill_value"
    ),
    "full_like": Promise(
        _ROUNDED, "paddle.full_like", "filled with ``fill_value``", "the tensor holds fill_value"
    ),
    "pad": Promise(
        rf"constant.*{_ROUNDED}",
        "paddle.nn.functional.pad",
        "value to fill the padded areas",
        "the border holds value",
    ),
    # It takes a negative index in the forward, so that call has a gradient to be right about.
    "put_along_axis": Promise(
        r"vjp.*negative-indices",
        "paddle.grad",
        "sum of gradients of `outputs`",
        "the result is the gradient of what the forward computed",
    ),
}


def finding(column, failure):
    """The verdict on a failure, the reason for it, and a link to the promise that it breaks."""
    text = " ".join([failure.lines()[0], *failure.rules])
    if failure.kind == "unsupported" or NO_KERNEL.search(text):
        return "no kernel", "", ""
    if column.startswith("Paddle"):
        if "repeats should be larger than zero" in text:
            return "differs", "zero-copies", ""
        if failure.case.name.startswith("full") and failure.case.dtype.kind == "c":
            return "differs", "complex-fills", ""  # its documentation lists only real dtypes
        promise = BROKEN_BY_PADDLE.get(failure.case.name)
        if promise and re.search(promise.symptom, text):
            return "wrong", f"{promise.function} says that {promise.says}", promise.link
    if failure.rules:
        # The spellings take negative indices, so that rule explains a failure only by itself.
        return "differs", min(failure.rules, key=lambda rule: rule == "negative-indices"), ""
    raise LookupError(f"{column}: no contract accounts for {failure.case.id}: {text}")
