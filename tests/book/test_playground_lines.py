"""How the playground follows several lines. Expected routes are written out by hand."""

import pytest

import opatlas as oa
from live import reading
from live.choosing import followed, lifted
from live.playground import views
from live.script import Script
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.picture import Picture


def after_running(code, library="numpy"):
    script = Script(reading.parse(code, "<test>"), library)
    names = script.names_before(len(script.lines), is_noted=True)
    return script, names


def shown(code, library="numpy"):
    script, names = after_running(code, library)
    last = len(script.lines) - 1
    value = script.result(last, script.names_before(last))
    return list(views(script, value, names))


def words(code):
    return " ".join(getattr(view, "html", "") for view in shown(code))


@pytest.mark.parametrize(
    ("code", "titles", "out", "terms"),
    [
        ("y = x.T", ["x"], (2, 0), {(0, (0, 2)): 1}),
        ("k = x.reshape(3, 2)\nk = k.T\nk", ["x"], (1, 1), {(0, (1, 0)): 1}),
        ("a = x.T\n        b = a[::-1]\n        return b", ["x"], (0, 1), {(0, (1, 2)): 1}),
        ("x = np.ones(3)\nx = x[::-1]\nx *= 2", ["x"], 0, {(0, (2,)): 2}),
        ("v = np.ones(2)\nm = v.mean()\nv - m", ["v"], 0, {(0, (0,)): 0.5, (0, (1,)): -0.5}),
        ("def f():\n    return x[1]\nf()", ["x"], 2, {(0, (1, 2)): 1}),
        ("b = np.ones(3)\nunused = np.ones(2)\nx[0] = b", ["x", "b"], (0, 1), {(1, (1,)): 1}),
        (
            "p = []\nfor r in x:\n    p.append(r[::-1])\nnp.stack(p)",
            ["x"],
            (1, 0),
            {(0, (1, 2)): 1},
        ),
        ("y = np.flip(np.arange(4.0))", ["x1"], 0, {(0, (3,)): 1}),
    ],
)
def test_the_route_runs_from_the_first_arrays_to_the_last_value(code, titles, out, terms):
    script, _ = after_running(code)
    script, last = lifted(script, len(script.lines) - 1)
    inputs, held = followed(script, script.first_arrays(last), last)
    assert [array.title for array in inputs] == titles
    route = oa.route(script.function(inputs, last, held), *(array.value for array in inputs))
    assert dict(zip(route.sources(out), route.weights(out))) == terms


def test_the_arrow_has_the_readers_code_and_each_line_is_a_step():
    code = "k = x.reshape(3, 2)\nk = k.T\nprint(k.shape)"
    forward = next(view for view in shown(code) if isinstance(view, Picture))
    [arrow] = [part for part in forward.parts if isinstance(part, Arrow)]
    assert arrow.label == "k = x.reshape(3, 2); k = k.T"
    assert "through 1: k = x.reshape(3, 2), then 2: k = k.T" in words(code)


@pytest.mark.parametrize(
    ("code", "next_step"),
    [("def f(a, n): pass", "f(x, n)"), ("n = 3", "x.T"), ("x.repeat(2, 1)", "choose PyTorch")],
)
def test_what_is_not_drawn_or_may_mean_something_else_gets_a_next_step(code, next_step):
    assert next_step in words(code)


def test_the_readers_text_stays_text():
    assert "<b>" not in words("a = x[: len('<b>')]\na * len('<b>')")


@pytest.mark.parametrize("library", ["numpy", "torch", "paddle"])
def test_einops_works_in_each_library(library):
    value = shown("reduce(repeat(x, 'h w -> (w r) h', r=2), 'a h -> a', 'max')", library)[-1]
    assert value.tolist() == [4, 4, 5, 5, 6, 6]
