"""Finding the first layer that differs, forward or backward."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from opatlas.calls.taps import Mark
from opatlas.checks.failure import Failure
from opatlas.checks.same.layers import Layer, Seen, agreeing_rows, differing_rows
from opatlas.checks.same.sides import Sides

SLIGHT = 1e-2  # of a layer's largest value
FAINT = 1e-4  # of the wrong element: rounding in all the layers may add up to nearly as much
CLEAR, NEAR = 2, 16  # times its allowance


class Located(NamedTuple):
    layers: list[Layer]
    layer: str | None  # the first that differs
    words: str


def locate(sides: Sides, failure: Failure) -> Located | None:
    """None if one side has no layers."""
    trial = failure.case.trial
    forward = Seen(sides, replace(trial, gradient=False))
    if not (forward.ours and forward.theirs):
        return None
    rows, equals = agreeing_rows(forward)
    rows |= differing_rows(forward, equals)
    slips = {mark for mark, row in rows.items() if _is_a_slip(row, forward.ours[mark])}
    # A slip in the forward may be lost in the result's rounding, and show only in a gradient.
    if trial.gradient and not slips:
        return _in_the_backward(Seen(sides, trial), list(forward.ours), equals, failure)
    return _in_the_forward(list(forward.ours), rows, slips)


def _is_a_slip(row: Layer, values: np.ndarray) -> bool:
    """A clear error but a small one. A large one may be only another way to the same result."""
    is_small = row.excess < NEAR or row.error < SLIGHT * np.abs(values).max()
    return row.excess > CLEAR and is_small


def _in_the_forward(marks: list[Mark], rows: dict[Mark, Layer], slips: set[Mark]) -> Located:
    outputs = [mark for mark in marks if not mark.is_input]
    layers = [rows.get(mark, Layer(mark.layer)) for mark in outputs]
    agreeing = [mark for mark in outputs if mark in rows and not rows[mark].differs]

    def is_made_good(mark: Mark) -> bool:
        """A port may scale a value early, and be right again by the end of the block."""
        later = agreeing[sum(marks.index(m) < marks.index(mark) for m in agreeing) :]
        return any(mark.layer.startswith(f"{block.layer}.") for block in later)

    differing = [mark for mark in marks if mark in rows and rows[mark].differs]
    lasting = [mark for mark in differing if not is_made_good(mark)]
    # By the end of its block, larger values may hide a slip. It counts unless a fault dwarfs it.
    least = rows[lasting[0]].excess / NEAR if lasting else 0
    hidden = [mark for mark in slips if rows[mark].excess > least]
    first = min(lasting + hidden, key=marks.index, default=None)
    end = marks.index(first) if first else len(marks)
    last = next((mark for mark in reversed(agreeing) if marks.index(mark) < end), None)
    start = marks.index(last) + 1 if last else 0
    unpaired = [mark for mark in marks[start:end] if not mark.is_input]
    after = f"after {last.layer}" if last else "from the start"
    if not first:
        if not unpaired:
            return Located(
                layers, None, f"Every layer that has a counterpart agrees, so look {after}."
            )
        words = f"Nothing agrees {after}. The next layer, {unpaired[0].layer}, has no counterpart."
        return Located(layers, unpaired[0].layer, words)
    if unpaired:
        name = unpaired[-1].layer if first.is_input else first.layer
        span = f"The first difference arises {after}, and by {name}."
        return Located(layers, name, f"{span} Those between have no counterpart.")
    if first.is_input:
        owner = first.caller or "the model itself"
        words = f"The first difference is in {owner}, {after} and before {first.layer}."
        return Located(layers, first.caller or first.layer, words)
    words = f"The first layer that differs is {first.layer}."
    if any(mark.layer == first.layer and mark not in rows for mark in marks[start:end]):
        words += f" Its input has no counterpart, so the fault may be anywhere {after}."
    return Located(layers, first.layer, words)


def _in_the_backward(
    run: Seen, marks: list[Mark], equals: dict[Mark, list[Mark]], failure: Failure
) -> Located:
    """A layer's backward is wrong if it is given the right gradient, and hands on another."""
    rows: dict[Mark, Layer] = {}
    for ours in filter(run.ours.__contains__, equals):
        found = [theirs for theirs in equals[ours] if theirs in run.theirs]
        found.sort(key=lambda theirs: (run.apart(ours, theirs), theirs.is_input != ours.is_input))
        for theirs in found:
            row = run.row(ours, theirs)
            # An input's gradient counts one use of a value, and an output's counts all.
            if theirs.is_input == ours.is_input or not row.differs:
                rows[ours] = row
                break
    outputs = [mark for mark in marks if not mark.is_input]
    layers = [rows.get(mark, Layer(mark.layer)) for mark in reversed(outputs)]
    is_right = {mark: not row.differs for mark, row in rows.items()}
    wrong = [k for k, mark in enumerate(outputs) if not is_right.get(mark, True)]
    start = wrong[-1] + 1 if wrong else 0
    right = next((mark.layer for mark in outputs[start:] if mark in rows), None)
    culprit = _first_to_spoil(marks, is_right)
    is_narrower = wrong and right and right.startswith(f"{culprit}.")
    if culprit and not is_narrower:
        words = f"The backward of {culprit} gets a right gradient, and hands on a wrong one."
        return Located(layers, culprit, words)
    if not wrong and failure.index and np.isclose(failure.got, failure.expected, FAINT, 0):
        return Located(layers, None, "The difference is too faint to be traced to one layer.")
    if not wrong and failure.message.startswith("parameter "):
        parameter = failure.message.removeprefix("parameter ").partition(".grad")[0]
        owner = parameter.rpartition(".")[0]
        name = max((m.layer for m in outputs if owner.endswith(m.layer)), key=len, default=None)
        words = f"Every layer is given the right gradient, so look at how {parameter} gets its own."
        return Located(layers, name, words)
    before = outputs[start - 1].layer if wrong else "the input"
    words = f"Going back, the gradient is right at {right or 'the result'}, and wrong at {before}."
    return Located(layers, right, words)


def _first_to_spoil(marks: list[Mark], is_right: dict[Mark, bool]) -> str | None:
    inputs: dict[str, Mark] = {}
    for mark in marks:
        if mark.is_input:
            inputs[mark.layer] = mark
        elif is_right.get(mark) and not is_right.get(inputs.get(mark.layer, mark), True):
            return mark.layer
    return None
