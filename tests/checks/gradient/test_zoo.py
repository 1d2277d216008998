import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opatlas as oa
from checks.gradient.compositions import composition, passes_with_errors, trial
from checks.gradient.zoo import awkward_functions, edge_cases, wrong_gradients

SEEDS = range(3)
WRONG = [wrong_gradients(seed) for seed in SEEDS]
AWKWARD = [awkward_functions(seed) for seed in SEEDS]
ON_A_KINK = {"wrong beside a kink"}


def claimed(case, vjp, report):
    """The entry that the report names, read from a backward."""
    outputs = case.f(*case.inputs)
    several = isinstance(outputs, tuple)
    gs = [np.zeros_like(y) for y in (outputs if several else [outputs])]
    gs[report.output][report.output_index] = 1
    gradients = vjp(tuple(gs) if several else gs[0], *case.inputs)
    gradient = gradients[report.argument] if isinstance(gradients, tuple) else gradients
    return 0.0 if gradient is None else float(gradient[report.input_index])


@pytest.mark.parametrize("name", WRONG[0])
def test_a_wrong_gradient_fails_at_an_entry_that_is_wrong(name):
    for seed, zoo in zip(SEEDS, WRONG):
        case = zoo[name]
        report = oa.check_grad(case.f, *case.inputs, vjp=case.wrong, seed=seed)
        assert report.status == "fail"
        right, wrong = (claimed(case, vjp, report) for vjp in (case.right, case.wrong))
        assert report.got == wrong != right
        assert abs(report.expected - right) < abs(wrong - right) / 8


@pytest.mark.parametrize("name", WRONG[0])
def test_the_same_gradient_put_right_passes(name):
    case = WRONG[0][name]
    report = oa.check_grad(case.f, *case.inputs, vjp=case.right)
    assert report.status == ("inconclusive" if name in ON_A_KINK else "pass")


@pytest.mark.parametrize("name", AWKWARD[0])
def test_an_awkward_function_passes(name):
    for seed, zoo in zip(SEEDS, AWKWARD):
        f, vjp, inputs = zoo[name]
        oa.assert_grad(f, *inputs, vjp=vjp, seed=seed)


@pytest.mark.parametrize("name", edge_cases())
def test_an_edge_case_gets_its_verdict(name):
    status, f, vjp, inputs = edge_cases()[name]
    for seed in SEEDS:
        assert oa.check_grad(f, *inputs, vjp=vjp, seed=seed).status == status


def test_errors_planted_in_random_compositions_are_located():
    outcomes = [trial(seed) for seed in range(300)]
    clean = [outcome.clean for outcome in outcomes]
    planted = [outcome.planted for outcome in outcomes if outcome.planted]
    assert "fail" not in clean
    assert clean.count("inconclusive") <= 0.02 * len(clean)
    assert planted.count("located") >= 0.995 * len(planted) > 250


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([np.float64, np.float32, np.float16]))
def test_a_correct_composition_never_fails(seed, dtype):
    f, vjp, x = composition(seed, dtype)
    assert oa.check_grad(f, x, vjp=vjp, seed=seed).status != "fail"


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_resolution_is_a_fair_estimate(dtype):
    seen = [passes_with_errors(seed, dtype, multiples=(1, 10)) for seed in range(100)]
    at_once, at_ten_times = np.array([row for row in seen if row]).T
    assert len(at_once) > 90
    assert at_once.mean() <= 0.02
    assert not at_ten_times.any()
