"""Whether agreement on all that was tried makes a pass, and what the verdict must add."""

import re

from opatlas.calls.library import package_of
from opatlas.calls.reach import hides_arrays
from opatlas.checks.examples.fresh import is_constant
from opatlas.checks.examples.given import Given
from opatlas.checks.same.defaults import defaults_of, is_a_librarys
from opatlas.checks.same.sides import Sides
from opatlas.values.libraries import owner_of, to_host
from opatlas.values.messages import some_of

FEWEST = 5  # choices of sizes that must be left


def too_few_sizes(sides: Sides, givens: list[Given], names: list[str], refusals: list[str]) -> str:
    refusal = f" For example, {refusals[0].rstrip('.')}." if refusals else ""
    if not givens and re.search("numpy|ndarray", refusal):
        refusal += f" {sides.reference.advice('reference')}".rstrip()
    if not givens and any(map(_is_one_list, sides.counterparts)):
        refusal += " inputs returned a list, which is one argument; return a tuple for several."
    if len(givens) < (FEWEST if names else 1):
        count = f"Only {len(givens)}" if givens else "None"
        return f"{count} of the choices of arguments could be used.{refusal}"
    for name in names:
        if len(seen := {given.sizes[name] for given in givens}) == 1:
            rule = "If it is fixed, write it into inputs as a number."
            return f"Only {name}={min(seen)} was accepted. {rule}{refusal}"
    return ""


def _is_one_list(given: Given) -> bool:
    return len(given.args) == 1 and isinstance(given.args[0], list)


def out_of_our_hands(sides: Sides, given: Given) -> str:
    """Arrays that cannot be changed may be constants, if they vary and are not all there is."""
    for path, leaf in given.leaves.items():
        name = given.name_of(path)
        if hides_arrays(leaf):
            arrays = list(filter(owner_of, vars(leaf).values()))
            remedy = (
                f"The arrays inside {name} are not refilled. Pass them in dicts or dataclasses."
            )
        elif _is_unknown_array(leaf):
            arrays = [leaf]
            remedy = (
                f"{name} is an array of {package_of(type(leaf))}, which cannot be refilled. "
                "Pass a NumPy array, and convert it inside the functions."
            )
        else:
            continue
        if not given.floats or any(map(_says_nothing, arrays)):
            return remedy
        sides.note(f"The arrays inside {name} were taken as constants.")
    return ""


def _is_unknown_array(leaf: object) -> bool:
    is_array = hasattr(leaf, "dtype") and isinstance(getattr(leaf, "shape", None), tuple | list)
    return is_array and not owner_of(leaf) and package_of(type(leaf)) != "numpy"


def _says_nothing(tensor: object) -> bool:
    try:
        array = to_host(tensor)
    except Exception:  # an unknown library may refuse in any way
        return False
    return array.size > 1 and is_constant(array)


def note_never_passed(sides: Sides, given: Given) -> None:
    if is_a_librarys(sides.reference):
        return
    passed = {name for given in sides.counterparts for name in given.argument_names}
    names = [name for name in defaults_of(sides.reference, given) if name not in passed]
    if names:
        sides.note(f"Never passed, so only its default was tried: {some_of(names)}.")
