"""Faults that fire only when two conditions meet are planted in every operator, and are caught.

Each pair is taken from a call that is made up at random, with no help from the planner. So the
operator allows it, and nothing says that the check has a case for it. The calls use the check's own
choices, so this measures the planner, and says nothing of faults outside that vocabulary.
"""

import itertools
from random import Random

import numpy as np
import pytest

from opatlas.cases import CASES
from opatlas.cases.mixing import Mix
from opatlas.checks.kernel import assert_case, find_case, reference
from opatlas.checks.kernel.cases import make_cases
from opatlas.checks.kernel.mixed import REFUSALS, make, recorded
from opatlas.checks.kernel.plan import SIZES, shape_of
from opatlas.checks.kernel.reading import checkable
from opatlas.values.dtypes import FLOAT32, INT64
from opatlas.values.nesting import leaves
from stored.case_ids import spelled
from thorough.conditions import conditions

CALLS, FAULTS_FOR_EACH = 25, 4


def random_case(name, dtype, random):
    while True:
        rank = random.choice(CASES[name].ranks)
        axis, size = random.randrange(rank), random.choice([*SIZES])
        shape = shape_of(size, rank, axis, random.random() < 0.5, random)
        mix = Mix(shape, axis, dtype, lambda name, words, apart: random.choice(words))
        gradient = CASES[name].entry.has_gradient
        try:
            made = make(name, mix, gradient)
        except REFUSALS:
            continue
        if any(part.size for part in leaves(made.out)):
            return recorded(name, shape, made, gradient)


def with_a_fault(operator, pair):
    """A kernel and a vjp that are right, but for one element when both conditions hold."""

    def spoiled(parts, args, is_vjp=False):
        parts = [part.copy() for part in parts]
        if pair <= conditions(operator, args, is_vjp):
            for part in [part for part in parts if part.size][-1:]:
                part.flat[-1] = 99 if part.flat[-1] != 99 else 98
        return parts

    def vjp(g, *args):
        exact = reference.backward(operator, args, g)
        return spoiled([part.astype(FLOAT32) for part in exact], (g, *args), True)

    return lambda *args: spoiled(leaves(reference.forward(operator, args)), args), vjp


def is_caught(case, kernel, vjp):
    try:
        assert_case(case, kernel, vjp)
    except AssertionError as error:
        return "should be" in str(error)
    return False


def missed_pairs(name, seed=0):
    operator, random = checkable()[name], Random(seed)
    dtype = INT64 if name in ("one_hot", "split_ids", "shard_index") else FLOAT32
    pairs = []
    for _ in range(CALLS):
        case = random_case(name, dtype, random)
        held = conditions(operator, case.arguments(), case.gradient)
        pairs += random.choices([*itertools.combinations(sorted(held), 2)], k=FAULTS_FOR_EACH)
    missed = [frozenset(pair) for pair in pairs]
    for case in make_cases(operator, [dtype], operator.has_gradient):
        # Where its fault does not fire a kernel is the reference itself, and need not be run.
        held = conditions(operator, case.arguments(), case.gradient) if missed else set()
        firing = {pair for pair in missed if pair <= held}
        caught = {pair for pair in firing if is_caught(case, *with_a_fault(operator, pair))}
        missed = [pair for pair in missed if pair not in caught]
    return missed


@pytest.mark.parametrize("name", checkable())
def test_99_of_100_planted_faults_are_caught(name):
    with np.errstate(all="ignore"):
        assert len(missed := missed_pairs(name)) <= CALLS * FAULTS_FOR_EACH // 100, missed


@pytest.mark.parametrize("name", checkable())
def test_an_id_is_unique_and_makes_its_case_again(name):
    operator = checkable()[name]
    cases = make_cases(operator, None, operator.has_gradient)
    assert len({case.id for case in cases}) == len(cases)
    for case in [case for case in cases if "-mixed(" in case.id][::97]:
        assert spelled(find_case(name, case.id).arguments()) == spelled(case.arguments())
