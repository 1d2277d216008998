"""Other inputs of the user's own kind, for what could hide a fault."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from opatlas.calls.libraries import adapter_of, tensor_like
from opatlas.calls.state import State
from opatlas.calls.subject import parameter_names
from opatlas.calls.tree import Path, replaced
from opatlas.checks.examples.fresh import is_fresh, moved
from opatlas.checks.examples.given import Given, is_on_cpu
from opatlas.checks.examples.ids import ids_and_masks_of, may_leave_its_range
from opatlas.checks.examples.resizing import enlargements_of
from opatlas.checks.examples.settings import settings_of
from opatlas.checks.examples.variations import Changes
from opatlas.checks.gradient.inputs import Inputs
from opatlas.checks.gradient.report import Spot
from opatlas.values.libraries import is_floating, to_host
from opatlas.values.messages import some_of


class Setting(NamedTuple):
    args: tuple[Any, ...]
    lent: dict[int, np.ndarray]  # for the tensors that are changed in place, by their ids


class OtherInput(NamedTuple):
    """It may be meant in several ways, and a backward is wrong only if it is so in each."""

    words: str
    remedy: str
    settings: list[Setting]
    if_refused: Setting | None = None  # it is tried only if f raises an error for this


def other_inputs(inputs: Inputs, state: State, unchecked: tuple[str, ...]) -> Iterator[OtherInput]:
    yield from _varied(inputs)
    if len(inputs.floats) + len(state.held) > 1:  # a lone array is the point that was asked about
        yield from _with_fresh_moved(inputs, state, unchecked)


def _example(inputs: Inputs) -> Given | None:
    names = parameter_names(inputs.f)
    names += [f"argument {k}" for k in range(len(names), len(inputs.args))]
    try:
        given = Given(inputs.args, {}, "", names)
        given.read({})
    except (TypeError, ValueError):  # a sparse matrix, say, or a list that holds itself
        return None
    given.is_on_cpu = all(is_on_cpu(adapter_of(tensor)) for tensor in inputs.given.values())
    return given


def masks_and_tables(inputs: Inputs) -> set[Spot]:
    given = _example(inputs)
    kept = given.characters.keys() - given.floats.keys() if given else ()
    return {Spot(path[0], path[1:]) for path in kept}


def _varied(inputs: Inputs) -> Iterator[OtherInput]:
    if not (given := _example(inputs)):
        return

    def setting(changes: Changes) -> Setting:
        tensors = {
            p: _like(given.tensors[p], new) for p, new in changes.items() if p in given.tensors
        }
        return Setting(replaced(inputs.args, changes | tensors), {})

    logits = {array.shape[:-1] for array in given.floats.values()}
    likeliest = {variation.words: variation for variation in reversed([*enlargements_of(given)])}
    # Each costs a whole check, so a setting gets only one other value.
    settings = [each[0] for each in settings_of(given, {}) if each and not each[0].may_be_ignored]
    points = {spot.whole_path for spot in inputs.floats}  # Python's floats may be what is checked
    settings = [each for each in settings if points.isdisjoint(each.readings[0])]
    for variation in [*likeliest.values(), *settings, *ids_and_masks_of(given, {})]:
        # Here f is the very kernel in doubt, so only labels are sent out of range.
        is_of_labels = all(np.shape(new) in logits for new in variation.readings[0].values())
        if may_leave_its_range(given, variation, list(inputs.floats.values())):
            continue
        if is_of_labels or not variation.if_refused:
            refused = setting(variation.if_refused) if variation.if_refused else None
            readings = list(map(setting, variation.readings))
            said = variation.words, variation.remedy
            words, remedy = (text.replace("the reference", "f") for text in said)
            yield OtherInput(words, remedy, readings, refused)


def _with_fresh_moved(
    inputs: Inputs, state: State, unchecked: tuple[str, ...]
) -> Iterator[OtherInput]:
    spots = {id(tensor): spot for spot, tensor in inputs.given.items()}
    names, lent = [], {}
    for key, (tensor, _, way, path) in state.held.items():
        name = spots.get(key, Spot(None, way + path)).name()
        if state.can_lend(tensor) and "mask" not in name and _holds_fresh(tensor):
            names.append(name)
            lent[key] = moved(to_host(tensor), name)
    as_weights: dict[Path, Any] = {}
    as_masks: dict[Path, Any] = {}
    for spot, array in inputs.floats.items():
        tensor = inputs.given.get(spot)
        is_handed = spot.whole_path in inputs.leaves and id(tensor) not in state.held
        if tensor is None or not is_handed or not is_fresh(array):
            continue
        names.append(spot.name())
        as_weights[spot.whole_path] = _like(tensor, moved(array, spot.name()))
        if spot.name() in unchecked:  # what has no gradient may be a mask
            bits = moved(np.zeros_like(array)) > 0
            as_masks[spot.whole_path] = _like(tensor, bits.astype(array.dtype))
    if names:
        readings = [as_weights, as_weights | as_masks] if as_masks else [as_weights]
        yield OtherInput(
            f"other values in {some_of(names)}, which held one value throughout",
            "Values of your own that vary are left as they are.",
            [Setting(replaced(inputs.args, changes), lent) for changes in readings],
        )


def _holds_fresh(tensor: Any) -> bool:
    try:
        return is_floating(tensor) and is_fresh(to_host(tensor))
    except TypeError:  # such as an 8-bit weight
        return False


def _like(tensor: Any, array: np.ndarray) -> Any:
    library, other = adapter_of(tensor), tensor_like(tensor, array)
    return library.tracked(other) if library.is_tracked(tensor) else other
