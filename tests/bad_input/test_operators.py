"""Every argument of every operator, eagerly and in a program: the right value, or a clear error."""

import math

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import opatlas as oa
from bad_input.operators import ALIASES, CALLS, TAKES, assert_right
from bad_input.rules import ERRORS, THOROUGH, capped, for_each, outcome, parameters
from bad_input.values import NONSENSE, NOT_INTEGERS, TEXT, VALUES
from opatlas.core.registry import OPERATORS
from opatlas.values.dtypes import DTYPES, INEXACT, SUPPORTED
from opatlas.values.nesting import leaves

# Two lists that are ragged as one tensor may be fine as two, and split_ids deals out sparse rows.
SENSIBLE = {("parts", "ragged"), ("parts", "number beside list"), ("ids", "sparse")}


def tensors_of(result):
    """A SelectedRows gives its rows and its values."""
    if isinstance(result, list | tuple):
        return [tensor for part in result for tensor in tensors_of(part)]
    return [result.rows, result.values] if isinstance(result, oa.SelectedRows) else [result]


def attempt(name, args):
    return outcome(lambda: getattr(oa, name)(**args), [name], args)


def is_fed(value):
    is_plain = type(value) is np.ndarray and value.dtype in SUPPORTED
    return is_plain and value.ndim <= 32 and value.size < 1000


def with_arrays(change, args):
    def changed(value):
        if type(value) is list and len(value) < 4 and all(map(is_fed, value)):
            return [change(part) for part in value]
        return change(value) if is_fed(value) else value

    return {key: changed(value) for key, value in args.items()}


def check_gradient(name, args):
    inputs = []

    def track(array):
        inputs.append(oa.to_tensor(array, stop_gradient=False))
        return inputs[-1] if array.dtype in INEXACT else inputs.pop()

    result = attempt(name, with_arrays(track, args))
    if name == "mean" and is_fed(args["x"]) and not inputs:
        assert isinstance(result, TypeError)  # it takes an array of integers, but not a tensor
        return
    outputs = [y for y in tensors_of(result) if not y.stop_gradient]
    if outputs and inputs and name != "to_tensor":
        found = outcome(lambda: oa.grad(outputs, inputs), ["grad"], ["a step of the gradient"])
        if isinstance(found, Exception):
            assert max(n for x in inputs + outputs for n in x.shape) >= 2**20, found
        else:
            assert [g.shape for g in found] == [x.shape for x in inputs]


def statically(name, args, unknown):
    """What a program gives with a placeholder for each array, or None if it gives no array."""
    feed = {}

    def placeholder(array):
        feed[label := f"v{len(feed)}"] = array
        return oa.static.data(label, [-1] * array.ndim if unknown else array.shape, array.dtype)

    with oa.static.program_guard(oa.static.Program()) as program:
        built = attempt(name, with_arrays(placeholder, args))
    if isinstance(built, Exception):
        return None
    fetch, run = tensors_of(built), oa.static.Executor().run
    # At a run, an error is that of the step, which for a conversion is called astype.
    results = outcome(lambda: run(program, feed, fetch), [name, "astype"], args)
    if isinstance(results, Exception) or len(results) != (len(built) if type(built) is list else 1):
        return None
    return results if type(built) is list else results[0]


def check(name, args, unknown):
    """Make the call eagerly, differentiate it, and run it as a program. Gives the eager outcome."""
    eager = attempt(name, args)
    is_refused = isinstance(eager, Exception)
    if not is_refused:
        if any(tensor.program is not None for tensor in tensors_of(eager)):
            return eager
        assert_right(name, args, eager)
        check_gradient(name, args)
    elif "stranger" in str(eager) or (type(eager) is TypeError and not THOROUGH):
        return eager  # a wrong kind is refused before a program is joined
    if (static := statically(name, args, unknown)) is not None:
        assert not is_refused, f"only a program accepts what gives {eager!r}"
        assert_right(name, args, static)
    return eager


@pytest.mark.parametrize("name", CALLS)
def test_the_table_has_a_valid_call_with_every_argument(name):
    assert {*CALLS[name], *ALIASES.get(name, ())} == set(parameters(getattr(oa, name)))
    assert assert_right(name, CALLS[name], getattr(oa, name)(**CALLS[name]))


@pytest.mark.parametrize(("name", "key"), [(name, key) for name in CALLS for key in CALLS[name]])
def test_each_value_at_each_argument(name, key):
    kind = TAKES[name][key]
    wrong_kind = NONSENSE | TEXT | (NOT_INTEGERS if kind in ("ids", "int", "ints") else {})

    def throw(label):
        result = check(name, CALLS[name] | {key: VALUES[label]}, unknown=len(label) % 2)
        if label in wrong_kind and (kind, label) not in SENSIBLE:
            error = ValueError if label in TEXT and kind in ("dtype", "word") else TypeError
            assert type(result) is error and key in str(result), repr(result)

    for_each(VALUES, throw)


@pytest.mark.parametrize(
    ("name", "alias", "key"), [(name, *pair) for name in ALIASES for pair in ALIASES[name].items()]
)
def test_each_value_at_an_alias(name, alias, key):
    others = {other: value for other, value in CALLS[name].items() if other != key}

    def throw(label):
        by_alias, by_name = ({**others, word: VALUES[label]} for word in (alias, key))
        got = outcome(lambda: getattr(oa, name)(**by_alias), [name], [key])
        expected = attempt(name, by_name)
        assert (got.args == expected.args) if type(got) in ERRORS else got.shape == expected.shape

    for_each(VALUES, throw)


AXES = [(n, key) for n in CALLS for key in CALLS[n] if key in ("axis", "axes", "perm")]
INDICES = [
    (name, key)
    for name, operator in OPERATORS.items()
    for key, kind in operator.kinds.items()
    if (kind.takes, kind.role) == ("ids", "steers") and not operator.lanes  # any id has a shard
]
INDICES += [("embedding", "padding_idx"), ("SelectedRows", "rows")]


@pytest.mark.parametrize("number", [3, -4, 2**40, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize(("name", "key"), AXES + INDICES)
def test_out_of_range_is_an_index_error(name, key, number):
    # Just past the longest axis of the example, and past its rank.
    reach = max([3, *(n for x in leaves([*CALLS[name].values()]) for n in (x.ndim, *x.shape))])
    number = {3: reach, -4: -reach - 1}.get(number, number)
    bad = np.full_like(CALLS[name][key], number)
    with pytest.raises(IndexError, match=rf"^{name}: {key}\b.* got {number}$"):
        getattr(oa, name)(**CALLS[name] | {key: bad})


BASES = [(2**40, 0), (0, 2**40), (2**40, 2, 0), (2, 0, 2**40), (1, 0, 2**40, 2)]
BASES += [(0, 2, 2**40, 3), (2**40, 0, 2, 2), (2,) + (1,) * 31, (2,) * 6 + (1,) * 25 + (0,)]
HUGE = [2**40, 2**53 + 1, 2**62, 2**63 - 1, -(2**40), -(2**63)]


def random_call(name, random):
    """Arrays often share a shape or a rank, since otherwise few calls would get far."""
    pick = random.choice
    rank = (
        4 if name in ("unfold", "pixel_shuffle", "pixel_unshuffle") else pick([0, 1, 2, 2, 2, 3, 4])
    )
    base = pick(BASES) if random.random() < 0.3 else (*random.choices([0, 1, 2, 2, 3, 3], k=rank),)
    dtype = pick(["f8", "f8", "f2", "i1", "?", "c8"])

    def numbers(count):
        choices = pick([[0], [0, 1], [1, 2], range(-3, 4), [-1, 0, 1, 2, *HUGE]])
        return random.choices(choices, k=count)

    def array(valid):
        near = tuple(pick([n, n, 0, 1, 2]) for n in base)
        shape = pick(
            [base, base, base, near, near, valid.shape, base[1:], base[:1], (0, *base[1:])]
        )
        if (size := math.prod(shape)) > 200:
            return valid
        if valid.dtype.kind == "i":
            return (
                np.array(numbers(size), int).astype(pick(["i8", "i8", "i1", "u8"])).reshape(shape)
            )
        return (np.arange(size) + pick(range(-4, 4)) / 2).astype(dtype).reshape(shape)

    def argument(key, valid):
        match TAKES[name][key]:
            case "ints" | "int" if random.random() < 0.1 * len(CALLS[name]):
                return valid
            case "ids" if name in ("gather", "scatter") and random.random() < 0.7:
                return np.array(numbers(min([*base[:1], 3])), int)
            case "tensor" | "ids":
                return array(np.asarray(valid))
            case "mask":
                return array(valid).astype(bool)
            case "parts":
                return [array(valid[0]) for _ in range(pick([1, 2, 3]))]
            case "ints":
                every, some = (
                    range(len(base[:4] if name == "pad" else base)),
                    numbers(pick([0, 1, 2, 2, 4, len(base[:6])])),
                )
                return pick(
                    [valid, some, some, numbers(np.size(valid)), numbers(1)[0], base[:6], every]
                )
            case "word":
                return pick([valid, *OPERATORS[name].kinds[key].words])
            case "flag":
                return pick([True, False])
            case "dtype":  # a sum in a narrow dtype has no one right value
                return valid if name == "sum" else pick([*DTYPES])
        return pick([valid, *numbers(2)])

    return {key: argument(key, valid) for key, valid in CALLS[name].items()}


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=100 if THOROUGH else 2, phases=[Phase.generate])
@given(random=st.randoms(use_true_random=True))
def test_all_arguments_at_once(name, random):
    with capped(seconds=10):
        for _ in range(10):
            check(name, random_call(name, random), unknown=random.random() < 0.5)
