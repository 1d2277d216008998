"""Finding the first layer that differs, forward or backward."""

from dataclasses import replace
from typing import NamedTuple

from opatlas.calls.taps import Mark
from opatlas.checks.same.layers import Layer, Seen, agreeing_rows, differing_rows
from opatlas.checks.same.sides import Sides
from opatlas.checks.same.trial import Trial


class Located(NamedTuple):
    layers: list[Layer]
    layer: str | None  # the first that differs
    words: str


def locate(sides: Sides, trial: Trial, parameter: str) -> Located | None:
    """None if one side has no layers. `parameter` names one whose gradient is wrong, if any."""
    forward = Seen(sides, replace(trial, gradient=False))
    if not (forward.ours and forward.theirs):
        return None
    rows, equals = agreeing_rows(forward)
    if trial.gradient:
        return _in_the_backward(Seen(sides, trial), list(forward.ours), equals, parameter)
    rows |= differing_rows(forward, equals)
    return _in_the_forward(list(forward.ours), rows)


def _in_the_forward(marks: list[Mark], rows: dict[Mark, Layer]) -> Located:
    outputs = [mark for mark in marks if not mark.is_input]
    layers = [rows.get(mark, Layer(mark.layer)) for mark in outputs]
    agreeing = [mark for mark in outputs if mark in rows and not rows[mark].differs]

    def is_made_good(mark: Mark) -> bool:
        """A port may scale a value early, and be right again by the end of the block."""
        later = agreeing[sum(marks.index(m) < marks.index(mark) for m in agreeing) :]
        return any(mark.layer.startswith(f"{block.layer}.") for block in later)

    first = next((m for m in marks if m in rows and rows[m].differs and not is_made_good(m)), None)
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
    return Located(layers, first.layer, f"The first layer that differs is {first.layer}.")


def _in_the_backward(
    run: Seen, marks: list[Mark], equals: dict[Mark, list[Mark]], parameter: str
) -> Located:
    """A layer's backward is wrong if it is given the right gradient, and hands on another."""
    rows: dict[Mark, Layer] = {}
    for ours in filter(run.ours.__contains__, equals):
        alike = [m for m in equals[ours] if m in run.theirs and m.is_input == ours.is_input]
        if alike:
            rows[ours] = run.row(ours, min(alike, key=lambda theirs: run.apart(ours, theirs)))
    outputs = [mark for mark in marks if not mark.is_input]
    layers = [rows.get(mark, Layer(mark.layer)) for mark in reversed(outputs)]
    is_right = {mark: not row.differs for mark, row in rows.items()}
    inputs: dict[str, Mark] = {}
    for mark in marks:
        if mark.is_input:
            inputs[mark.layer] = mark
        elif is_right.get(mark) and not is_right.get(inputs.get(mark.layer, mark), True):
            return Located(layers, mark.layer, f"The backward first differs in {mark.layer}.")
    wrong = [k for k, mark in enumerate(outputs) if not is_right.get(mark, True)]
    if not wrong and parameter:
        owner = parameter.rpartition(".")[0]
        name = max((m.layer for m in outputs if owner.endswith(m.layer)), key=len, default=None)
        return Located(
            layers,
            name,
            f"Every layer is given the right gradient, so look at how {parameter} gets its own.",
        )
    start = wrong[-1] + 1 if wrong else 0
    right = next((mark.layer for mark in outputs[start:] if mark in rows), None)
    before = f"and wrong at {outputs[start - 1].layer}" if wrong else "and wrong at the input"
    return Located(
        layers, right, f"Going back, the gradient is right at {right or 'the result'}, {before}."
    )
