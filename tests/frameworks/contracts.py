"""What each framework promises, so that the support matrix calls only a broken promise wrong.

A failure that nothing here accounts for stops `make record`. Read the framework's documentation,
and add a line.
"""

import re
from typing import NamedTuple

from probes import COLUMNS, operator_of

# How the frameworks say that they lack a kernel for one mode or one shape of an operator.
NO_KERNEL = re.compile("does not accept dtype bool|data type is not supported with")
# Calls that are refused with an error, and of which the documentation says nothing.
LIMITS = {
    r"^Paddle.*meshgrid vjp\(1 g.*raised": "The grid of a single vector has no gradient.",
    r"^Paddle.*shard_index.*exceeds int32": "An index_num beyond int32 is refused.",
    r"^Paddle.*scatter_nd_add.*index\(0.*raised": "An empty index is refused.",
    r"^PyTorch.*pixel_shuffle vjp\(g\(0.*raised": "An empty batch has no gradient.",
}
# Every spelling offers what these rules ask for, so they excuse no failure.
OFFERED = {"more-reductions", "channels-last"}
DOCUMENTATION = {
    "paddle": "https://www.paddlepaddle.org.cn/documentation/docs/en/api/{path}_en.html",
    "torch": "https://docs.pytorch.org/docs/stable/generated/{function}.html",
}


class Promise(NamedTuple):
    """One that is broken. A test finds the `phrase` in the docstring of the `function`."""

    call: str  # one in disagreements.py that shows it
    symptom: str  # matches the failure's case and message
    function: str
    phrase: str
    says: str

    @property
    def library(self):
        return self.function.partition(".")[0]

    @property
    def reason(self):
        return f"{self.function} says that {self.says}"

    @property
    def link(self):
        path = self.function.replace(".", "/")
        return DOCUMENTATION[self.library].format(function=self.function, path=path)


_ROUNDED = r"should be (?!-0\.0).* but is"
_GRADIENT = (
    "paddle.grad",
    "sum of gradients of `outputs`",
    "the result is the gradient of what the forward computed",
)
BROKEN = [
    Promise(
        "arange(2**53, 2**53 + 3, 1, int64)",
        "should have shape",
        "paddle.arange",
        "The interval does not include this value",
        "the end is left out",
    ),
    Promise(
        "diag(x(2, dtype=int64), 0, 2**24 + 1)",
        _ROUNDED,
        "paddle.diag",
        "value to fill the area",
        "padding_value fills the other places",
    ),
    Promise(
        "fold(x(1, 1, 3), (1, 2), (1, 1), (1, 1), (0, 1, 0, 0), (1, 1))",
        r"to match the calculated number|padding\(.*\) are inconsistent",
        "paddle.nn.functional.fold",
        "[padding_top, padding_left, padding_bottom, padding_right]",
        "each of the four sides has a padding of its own",
    ),
    Promise(
        "full((1,), 2**53 + 1, int64)",
        _ROUNDED,
        "paddle.full",
        "constant value used to",
        "the tensor holds fill_value",
    ),
    Promise(
        "full_like(x(1), 2**53 + 1, int64)",
        _ROUNDED,
        "paddle.full_like",
        "filled with ``fill_value``",
        "the tensor holds fill_value",
    ),
    Promise(
        "gradient of masked_fill(x(2), tensor([True, True]), tensor(9, float32))",
        r"value.grad should be .* but is 0\.0",
        *_GRADIENT,
    ),
    Promise(
        "pad(x(1, dtype=float64), (1, 0), 'constant', 0.1)",
        rf"constant.*{_ROUNDED}",
        "paddle.nn.functional.pad",
        "value to fill the padded areas",
        "the border holds value",
    ),
    Promise(
        "pixel_unshuffle(x(0, 1, 2, 2), 2, 'NCHW')",
        r"x\(0,.*shape",
        "torch.nn.functional.pixel_unshuffle",
        r"to a tensor of shape :math:`(*, C \times r^2, H, W)`",
        "the result has r² times as many channels",
    ),
    # It takes a negative index in the forward, so that call has a gradient to be right about.
    Promise(
        "gradient of put_along_axis(x(2, 2), tensor([[0], [-1]]), x(2, 1), 1, 'assign')",
        r"vjp.*negative-indices",
        *_GRADIENT,
    ),
    Promise(
        "gradient of put_along_axis(x(2), tensor([0]), tensor([0], float32), 0, 'mul')",
        r"vjp.*mul\).*but is nan",
        *_GRADIENT,
    ),
]


def finding(column, failure):
    """The verdict on a failure, the reason for it, and a link to the promise that it breaks."""
    name, text = failure.case.name, " ".join([failure.lines()[0], *failure.rules])
    if failure.kind == "unsupported" or NO_KERNEL.search(text):
        return "no kernel", "", ""
    for symptom, limit in LIMITS.items():
        if re.search(symptom, f"{column}: {text}"):
            return "no kernel", limit, ""
    if column.startswith("Paddle"):
        if "repeats should be larger than zero" in text:
            return "differs", "zero-copies", ""
        if name.startswith("full") and failure.case.dtype.kind == "c":
            return "differs", "complex-fills", ""  # its documentation lists only real dtypes
    for promise in BROKEN:
        is_theirs = promise.library == COLUMNS[column][0] and operator_of(promise.call) == name
        if is_theirs and re.search(promise.symptom, text):
            return "wrong", promise.reason, promise.link
    if rules := [rule for rule in failure.rules if rule not in OFFERED]:
        # The spellings take negative indices, so that rule explains a failure only by itself.
        return "differs", min(rules, key=lambda rule: rule == "negative-indices"), ""
    raise LookupError(f"{column}: no contract accounts for {failure.case.id}: {text}")
