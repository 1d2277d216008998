"""The recipes pass as written, and fail with a piece taken out. tests/models has the other two."""

import pytest

from recipes import SCRIPTS, run

PIECES = {
    "autograd.Function": " - y * (g * y).sum(-1, keepdim=True)",
    "custom_vjp": " * jax.nn.sigmoid(x)",
    "PyLayer": " * (1 - share)",
}


@pytest.mark.parametrize("word", PIECES)
def test_a_recipe_passes_and_would_catch_a_fault(word, tmp_path):
    run(word, tmp_path)
    with pytest.raises(AssertionError, match="Fail"):
        run(word, tmp_path, without=PIECES[word])


def test_no_recipe_is_left_out():
    assert len(SCRIPTS) == len(PIECES) + 2
