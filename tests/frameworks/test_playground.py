"""The playground's PyTorch spellings, against PyTorch."""

import ast
import builtins
import itertools
import re
from pathlib import Path

import einops
import numpy as np
import pytest
import torch

import opatlas as oa
from live import like_torch, reading
from live.choosing import followed, lifted
from live.libraries import given_names
from live.like_torch.memory import Missing, Tensor
from live.playground import views
from live.script import Script
from opatlas.pictures.picture import Picture

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, on x.T of three axes

HERE = Path(__file__).parent
_ALIKE, _, _REFUSED = (HERE / "torch_lines.txt").read_text().partition("[refused]")
ALIKE = [line for line in _ALIKE.splitlines() if line and not line.startswith("#")]
PASTED = dict(s.split("\n", 1) for s in (HERE / "pasted.txt").read_text().split("## ")[1:])
# What each snippet that is not drawn must be told.
LACKS = {"rotary with complex numbers": "torch.polar", "upsampling": "functional.interpolate"}

_rng = np.random.default_rng(0)
SHAPES = {"x": (2, 3, 4), "m": (3, 4), "w": (3, 4), "v": (4,), "img": (1, 4, 4, 6)}
FLOATS = {name: _rng.normal(size=shape).astype("float32") for name, shape in SHAPES.items()}
OTHERS = {
    "k": np.array([[2, 0], [1, 2], [2, 1]]),
    "i": np.array([2, 0, 2]),
    "mask": np.array([[1, 0, 1, 0], [0, 0, 0, 1], [1, 1, 0, 0]], bool),
}


def real_names():
    names = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "np": np}
    return names | vars(einops) | {"__builtins__": builtins}


def flat(value):
    is_nest = isinstance(value, list | tuple)
    return [leaf for item in value for leaf in flat(item)] if is_nest else [value]


def run(code, names):
    *steps, last = ast.parse(code).body
    exec(ast.unparse(steps), names)
    return flat(eval(ast.unparse(last), names))


def in_both():
    """The names and the float inputs: ours, and then PyTorch's."""
    ours = {name: oa.to_tensor(a, stop_gradient=False) for name, a in FLOATS.items()}
    theirs = {name: torch.tensor(a, requires_grad=True) for name, a in FLOATS.items()}
    our_names = given_names("torch") | {n: Tensor(a) for n, a in (ours | OTHERS).items()}
    their_names = real_names() | theirs | {n: torch.tensor(a) for n, a in OTHERS.items()}
    return (our_names, list(ours.values())), (their_names, list(theirs.values()))


def assert_alike(ours, theirs):
    ours, theirs = np.asarray(ours), theirs.detach().numpy()
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    np.testing.assert_allclose(ours, theirs, rtol=2e-4, atol=2e-5)


def assert_gradients_alike(ours, our_inputs, theirs, their_inputs):
    g = np.random.default_rng(1).normal(size=ours.shape).astype(ours.dtype)
    options = {"retain_graph": True, "materialize_grads": True}
    expected = torch.autograd.grad(theirs, their_inputs, torch.tensor(g), **options)
    for found, wanted in zip(oa.grad(ours, our_inputs, oa.to_tensor(g)), expected, strict=True):
        assert_alike(found, wanted)


@pytest.mark.parametrize("line", ALIKE, ids=lambda line: line[:40])
def test_a_line_gives_the_same_values_and_gradients(line):
    (our_names, our_inputs), (their_names, their_inputs) = in_both()
    for ours, theirs in zip(run(line, our_names), run(line, their_names), strict=True):
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs
            continue
        assert_alike(ours, theirs)
        if theirs.grad_fn:
            assert_gradients_alike(ours.value, our_inputs, theirs, their_inputs)


@pytest.mark.parametrize("line", _REFUSED.split("\n")[1:-1])
def test_what_pytorch_refuses_is_refused(line):
    for names, _ in in_both():
        with pytest.raises((RuntimeError, ValueError, IndexError, TypeError, Missing)):
            run(line, names)


def test_every_spelling_is_pytorchs_own_and_has_a_line():
    used = set(re.findall(r"\.(\w+)", "\n".join(ALIKE)))
    for owner, spellings in [
        (torch, like_torch.FUNCTIONS),
        (torch.Tensor, like_torch.METHODS),
        (torch.nn.functional, like_torch.FUNCTIONAL),
        (torch.nn, like_torch.LAYERS),
    ]:
        assert [name for name in spellings if not hasattr(owner, name)] == []
        assert spellings.keys() - used == set()


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("torch.fft.fft(x)", "torch.fft"),
        ("x.detach()", "Tensor.detach"),
        ("nn.LSTM(2, 2)", "torch.nn.LSTM"),
        ("from torch.nn.functional import grid_sample; 0", "functional.grid_sample"),
        ("x.scatter(1, x, x, reduce='add')", "scatter .*'reduce'"),
        ("torch.add(x, x, alpha=2)", "add .*'alpha'"),
    ],
)
def test_a_missing_spelling_is_named(code, named):
    with pytest.raises(Missing, match=named):
        run(code, given_names("torch"))


def in_pytorch(script, last, values):
    """The snippet's result in PyTorch, with these values in its first arrays."""
    names = real_names()
    for k, line in enumerate(script.lines[: last + 1]):
        for array, value in values.items():
            if array.line == k and array.part:
                delattr(names[array.name], array.part)
                setattr(names[array.name], array.part, value)
            elif array.line == k:
                names[array.name] = value.clone()
        if k == last and isinstance(line, ast.Expr):
            return flat(eval(ast.unparse(line), names))
        exec(ast.unparse(line), names)
    return flat([names[name] for name in reading.binds(script.lines[last])])


@pytest.mark.parametrize("title", PASTED)
def test_pasted_code_is_drawn_and_what_is_drawn_is_what_pytorch_computes(title):
    script = Script(reading.parse(PASTED[title], title), "torch")
    if title in LACKS:
        with pytest.raises(Missing, match=LACKS[title]):
            script.names_before(len(script.lines))
        return
    names = script.names_before(len(script.lines), is_noted=True)
    last = max(k for k, line in enumerate(script.lines) if not reading.is_a_look(line))
    value = script.result(last, script.names_before(last))
    shown = views(script, value if last == len(script.lines) - 1 else None, names)
    pictures = (view for view in shown if isinstance(view, Picture))
    assert len(list(itertools.islice(pictures, 2))) == 2

    script, last = lifted(script, last)
    inputs, held = followed(script, script.first_arrays(last), last)
    floats = [array for array in inputs if array.value.dtype.kind == "f"]
    ours = {a: oa.to_tensor(a.value, stop_gradient=a not in floats) for a in inputs + held}
    theirs = {a: torch.tensor(a.value.numpy().copy(), requires_grad=a in floats) for a in ours}
    results = flat(script.function(inputs, last, held)(*(ours[array] for array in inputs)))
    for found, wanted in zip(results, in_pytorch(script, last, theirs), strict=True):
        assert_alike(found, wanted)
        assert_gradients_alike(
            found, [ours[a] for a in floats], wanted, [theirs[a] for a in floats]
        )
