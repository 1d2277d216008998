"""What the chapters say of the frameworks in prose, beyond what their tables show."""

import json
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch
import torch.nn.functional as F

import opatlas as oa
from opatlas.frameworks import BACKENDS

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
# Each library's module, and its way to make an array.
LIBRARIES = {
    "NumPy": (np, np.array),
    "PyTorch": (torch, torch.tensor),
    "Paddle": (paddle, paddle.to_tensor),
    "JAX": (jnp, jnp.array),
    "opatlas": (oa, oa.to_tensor),
}


def table(chapter, corner):
    """The rows of the chapter's table whose first heading is `corner`, the headings first."""
    cells = json.loads((NOTEBOOKS / f"{chapter}.ipynb").read_text(encoding="utf-8"))["cells"]
    text = "\n\n".join("".join(cell["source"]) for cell in cells)
    [found] = re.findall(rf"^\| {re.escape(corner)} \|.*(?:\n\|.*)+", text, re.MULTILINE)
    head, _, *rows = re.sub(r"`|\*\*", "", found).splitlines()
    return [line[2:-2].split(" | ") for line in [head, *rows]]


def claims(chapter, corner):
    """A table with a line of code for each row, and libraries for each column, cell by cell."""
    [_, *columns], *rows = table(chapter, corner)
    return [
        (code, library, said)
        for code, *cells in rows
        for libraries, said in zip(columns, cells, strict=True)
        for library in libraries.split(", ")
    ]


def array(library, *shape):
    return LIBRARIES[library][1](np.arange(1, np.prod(shape) + 1, dtype="float32").reshape(shape))


def gradient(library, f, values):
    x = LIBRARIES[library][1](values)
    if library == "JAX":
        return jax.grad(lambda x: f(x).sum())(x).tolist()
    x.requires_grad = True
    f(x).sum().backward()
    return x.grad.tolist()


def test_pytorch_refuses_a_negative_step():
    with pytest.raises(ValueError, match="step must be greater than zero"):
        torch.ones(3)[::-1]


def test_pytorch_has_a_default_seed_only_for_a_single_number():
    with pytest.raises(RuntimeError, match="only for scalar outputs"):
        (2 * torch.ones(2, requires_grad=True)).backward()


def test_pytorch_withholds_the_padding_rows_gradient_and_relies_on_its_being_zero():
    layer = torch.nn.Embedding(2, 1, padding_idx=0)
    layer(torch.tensor([0, 1])).sum().backward()
    assert layer.weight[0].item() == 0 and layer.weight.grad.tolist() == [[0], [1]]


def test_onnx_reads_a_zero_in_a_shape_as_paddle_does():
    op = BACKENDS["onnx"]().scope["op"]
    assert op.Reshape(np.ones((2, 3, 4), np.float32), [0, -1]).shape == (2, 12)


def test_pytorch_and_paddle_shuffle_pixels_alike():
    report = oa.assert_same(
        oa.using("torch", torch.nn.functional.pixel_shuffle),
        oa.using("paddle", paddle.nn.functional.pixel_shuffle),
        lambda c, r, h: (np.zeros((1, c * r * r, h, h), "float32"), r),
    )
    assert report.gradients


def test_numpy():
    assert np.eye(3)[[-1]].tolist() == [[0, 0, 1]]
    assert np.put_along_axis(x := np.zeros(2), np.array([1]), 7, 0) is None and x[1] == 7


@pytest.mark.parametrize("library", ["PyTorch", "Paddle", "JAX"])
def test_the_branch_not_taken_spoils_a_gradient_until_it_is_guarded_twice(library):
    where, values = LIBRARIES[library][0].where, [4.0, -1.0, 0.0]
    once = gradient(library, lambda v: where(v > 0, v**0.5, 0.0), values)
    twice = gradient(library, lambda v: where(v > 0, where(v > 0, v, 1.0) ** 0.5, 0.0), values)
    np.testing.assert_equal([once, twice], [[0.25, np.nan, np.nan], [0.25, 0, 0]])


def test_jit_refuses_a_shape_that_depends_on_values():
    with pytest.raises(jax.errors.NonConcreteBooleanIndexError):
        jax.jit(lambda x: x[x > 0])(jnp.ones(3))


def test_what_true_means_in_each_mask():
    # One query, and two keys whose values are 1 and 2. The mask is True at the first.
    q, v, mask = torch.zeros(1, 1), torch.tensor([[1.0], [2.0]]), torch.tensor([[True, False]])
    layer = torch.nn.MultiheadAttention(1, 1, bias=False)
    for weight in layer.parameters():
        torch.nn.init.ones_(weight)
    heads = [jnp.array(a.numpy())[:, None] for a in (q, v, v)]
    seen = {
        "masked_fill": v.T.masked_fill(mask, 0).sum(),
        "MultiheadAttention": layer(q, v, v, attn_mask=mask)[0],
        "scaled_dot_product_attention": F.scaled_dot_product_attention(q, v, v, attn_mask=mask),
        "dot_product_attention": jax.nn.dot_product_attention(*heads, mask=mask.numpy()),
    }
    said = {place.split()[-1]: meaning for place, meaning in table("where", "In")[1:]}
    assert said == {name: {1: "keep", 2: "hide"}[out.item()] for name, out in seen.items()}


@pytest.mark.parametrize("key, library, shape", claims("indexing", "Key"))
def test_where_the_axes_of_a_key_go(key, library, shape):
    assert str(tuple(eval(key, {"x": array(library, 2, 3, 4)}).shape)) == shape


@pytest.mark.parametrize("library", ["PyTorch", "Paddle"])
def test_plain_numbers_in_a_key_are_applied_first(library):
    x = array(library, 2, 3, 4)
    assert x[0, :, [1, 2, 3]].tolist() == np.array(x.tolist())[0][:, [1, 2, 3]].tolist()
    assert tuple(array(library, 8, 3, 32, 24)[:, 0, :, [1, 5]].shape) == (8, 32, 2)
    assert tuple(array(library, 2, 3, 4, 5)[:, [0] * 7, :, [0] * 7].shape) == (7, 2, 4)


@pytest.mark.parametrize("library", ["PyTorch", "Paddle"])
def test_adding_in_place_loses_a_duplicate(library):
    counts = LIBRARIES[library][1]([0.0, 0.0, 0.0])
    counts[[2, 0, 2]] += 1
    assert counts.tolist() == [1, 0, 1]


@pytest.mark.parametrize("library", ["PyTorch", "Paddle", "JAX"])
def test_the_gradient_of_a_key_adds_its_duplicates(library):
    votes = LIBRARIES[library][1]([2, 0, 2])
    assert gradient(library, lambda x: x[votes], [0.0, 0.0, 0.0]) == [1, 0, 2]


@pytest.mark.parametrize("libraries, code", table("indexing", "In")[1:])
def test_the_spellings_that_count_every_vote(libraries, code):
    for library in libraries.split(", "):
        make = LIBRARIES[library][1]
        counts, votes, ones = make([0.0] * 3), make([2, 0, 2]), make([1.0] * 3)
        out = eval(code, {"np": np, "counts": counts, "votes": votes, "ones": ones})
        assert (counts if library == "NumPy" else out).tolist() == [1, 0, 2]


@pytest.mark.parametrize("code, library, said", claims("views", "Of a contiguous `x`"))
def test_who_sees_a_write(code, library, said):
    module, x = LIBRARIES[library][0], array(library, 2, 3)
    out = eval(code, {"x": x, "flip": module.flip, "broadcast_to": module.broadcast_to})
    x[...] = 0
    assert ("copy" if float(out.sum()) else "view") == said


@pytest.mark.parametrize("library", ["PyTorch", "Paddle"])
def test_view_refuses_to_copy(library):
    turned = array(library, 2, 3).T
    assert tuple(turned.stride()) == (1, 3)
    with pytest.raises((RuntimeError, ValueError), match="view"):
        turned.view([6])
    assert turned.contiguous().view([6]).tolist() == [1, 4, 2, 5, 3, 6]


@pytest.mark.parametrize("library", ["PyTorch", "Paddle"])
def test_backward_notices_a_write_to_what_it_kept(library):
    def square_then_write(leaf):
        weights = leaf * 1
        squared = weights[:1] * weights[:1]
        weights[:] = 0
        return squared

    with pytest.raises(RuntimeError, match="inplace"):
        gradient(library, square_then_write, [3.0, 5.0])


def test_jax_allows_no_write_and_opatlas_has_views_inside():
    with pytest.raises(TypeError, match="immutable"):
        jnp.ones(2)[0] = 0
    x = array("opatlas", 2, 3)
    assert all(np.shares_memory(x._array, y._array) for y in (x.T, x.expand([2, 2, 3])))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.filterwarnings("ignore:torch.meshgrid")  # it, too, says to write indexing=
def test_defaults_of_the_small_operators(library):
    module, x = LIBRARIES[library][0], array(library, 2, 3)
    like_numpy = library in ("NumPy", "JAX")
    if like_numpy:
        with pytest.raises(ValueError, match="size not equal to one"):
            x.squeeze(0)
    else:
        assert tuple(x.squeeze(0).shape) == (2, 3)
    grid = module.meshgrid(array(library, 2), array(library, 3))[0]
    assert tuple(grid.shape) == ((3, 2) if like_numpy else (2, 3))
    assert module.diagonal(array(library, 2, 2, 2)).tolist() == [[1, 7], [2, 8]]
    assert len(module.arange(1, 1.3, 0.1)) == (3 if library in ("Paddle", "opatlas") else 4)


def test_four_parts_of_six_elements():
    assert [len(part) for part in np.array_split(np.ones(6), 4)] == [2, 2, 1, 1]
    assert [len(part) for part in torch.ones(6).chunk(4)] == [2, 2, 2]
    with pytest.raises(ValueError, match="evenly divisible"):
        paddle.ones([6]).chunk(4)


def test_transpose_is_only_the_swap_in_pytorch_and_only_the_list_in_numpy():
    with pytest.raises(TypeError):
        torch.ones(2, 3, 4).transpose([1, 2, 0])
    with pytest.raises(ValueError, match="axes don't match"):
        np.ones((2, 3, 4)).transpose(0, -1)


def test_the_order_of_its_arguments_chooses_paddles_gather():
    x, index = array("Paddle", 3, 2), paddle.to_tensor([[1], [0], [1]])
    assert paddle.gather(x, index, 1).tolist() == [[2, 1, 2], [4, 3, 4], [6, 5, 6]]
    each_row = torch.gather(array("PyTorch", 3, 2), 1, torch.tensor(index.tolist()))
    assert paddle.gather(x, 1, index).tolist() == each_row.tolist() == [[2], [3], [6]]


def test_scatter_reduce_is_pytorchs_name_for_the_other_reductions():
    index, values = torch.tensor([0, 0, 0]), torch.tensor([-1.0, -3, -1], requires_grad=True)
    assert torch.zeros(2).scatter_reduce(0, index, values, "amax").tolist() == [0, 0]
    torch.zeros(2).scatter_reduce(0, index, values, "amax", include_self=False).sum().backward()
    assert values.grad.tolist() == [0.5, 0, 0.5]


ADDRESSES, HIDDEN = [[0, 0, 1], [0, 0, 1], [0, 1, 0]], [True, False]
PARTNERS = {
    "stack": (lambda x: oa.stack([x], 1), lambda g: oa.unstack(g, 1)[0]),
    "squeeze": (lambda x: oa.squeeze(x, 0), lambda g: oa.unsqueeze(g, 0)),
    "moveaxis": (lambda x: oa.moveaxis(x, 1, 3), lambda g: oa.moveaxis(g, 3, 1)),
    "pixel_shuffle": (lambda x: oa.pixel_shuffle(x, 2), lambda g: oa.pixel_unshuffle(g, 2)),
    "masked_fill": (lambda x: oa.masked_fill(x, HIDDEN, 0), lambda g: oa.masked_fill(g, HIDDEN, 0)),
    "gather_nd": (
        lambda x: oa.gather_nd(x, ADDRESSES),
        lambda g: oa.scatter_nd_add(np.zeros((1, 4, 3, 2)), ADDRESSES, g),
    ),
    "unfold": (lambda x: oa.unfold(x, 2), lambda g: oa.fold(g, [3, 2], 2)),
}


@pytest.mark.parametrize("f, partner", PARTNERS.values(), ids=PARTNERS)
def test_the_partners_in_the_table_of_pairs(f, partner):
    oa.assert_grad(f, np.arange(24.0).reshape(1, 4, 3, 2), vjp=lambda g, x: partner(g))
