"""Products with letters. Each caption is read as arithmetic, and compared with NumPy."""

import re

import numpy as np
import pytest

import opatlas as oa
from scenes import flights, scene, texts

A, B = np.zeros((2, 2)), np.ones((2, 2))


def conv2d(x, w):
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape)
    return (windows * w).sum((2, 3))


def by_fft(x, w):
    return np.fft.irfft(np.fft.rfft(x) * np.fft.rfft(w), len(x))


PRODUCTS = {
    "matmul": (lambda x, w: x @ w, (2, 3), (3, 2)),
    "matmul of a transpose": (lambda x, w: x @ w.T, (2, 2), (2, 2)),
    "the other way round": (lambda x, w: w @ x, (2, 2), (2, 2)),
    "broadcast": (lambda x, w: x * w, (2, 3), (3,)),
    "einsum": (lambda x, w: oa.einsum("bi,bj->ij", x, w), (2, 2), (2, 3)),
    "convolution": (conv2d, (3, 3), (2, 2)),
    "a bias and a constant": (lambda x, w, b: x @ w / 4 - b + 3, (2,), (2, 2), (2,)),
    "signs": (lambda x, w: np.cross(x, w), (3,), (3,)),
    "several partners in one sum": (lambda x, w: x.sum() * w.mean(), (2,), (2,)),
    "the FFT": (lambda x, w: by_fft(x, w), (5,), (5,)),
    "two products": (lambda x, w, b: x * w + w * b - x, (2,), (2,), (2,)),
}


def worked_out(caption, names):
    return eval(caption.split(" = ")[1].replace("·", "*"), {}, names)


@pytest.mark.parametrize("name", PRODUCTS)
def test_every_caption_is_true(name):
    f, *shapes = PRODUCTS[name]
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in shapes]
    forward, backward = (show(f, *map(np.zeros, shapes)) for show in (oa.show, oa.show_grad))
    elements = np.concatenate([array.ravel() for array in arrays])
    cells = re.findall(r'data-k="s(\d+)".*?<text[^>]*>(\w)<', forward.parts[0].markup)
    letters = {letter: elements[int(number)] for number, letter in cells}
    out = np.asarray(f(*arrays))
    got = [worked_out(forward.captions[f"t{k}"], letters) for k in range(out.size)]
    assert got == pytest.approx(out.ravel())

    g = np.arange(1.0, out.size + 1).reshape(out.shape)
    gradients = []
    for array in arrays:
        for index in np.ndindex(array.shape):  # f is linear in each, so a step of 1 is exact
            array[index] += 1
            gradients.append((g * (np.asarray(f(*arrays)) - out)).sum())
            array[index] -= 1
    # The letter g and the gradient g are told apart by the index.
    captions = [backward.captions[f"s{k}"] for k in range(elements.size)]
    captions = [re.sub(r"g(?=\[)" if g.ndim else "g", "G", caption) for caption in captions]
    assert [worked_out(words, letters | {"G": g}) for words in captions] == pytest.approx(gradients)


def test_matmul_is_played_term_by_term_on_a_blackboard():
    picture = oa.show(lambda a, b: a @ b, A, B)
    assert picture.example == "out[0, 0] = a·p + b·r" and len(picture.parts) == 1
    assert texts(picture)[8:] == ["ap+br", "aq+bs", "cp+dr", "cq+ds"]
    assert flights(picture)[:3] == ["a p", "b r", "a q"]
    assert scene(picture)["beats"][:2] == ["out[0, 0] gets a·p", "out[0, 0] adds b·r"]


def test_its_gradients_are_two_more_products():
    picture = oa.show_grad(lambda a, b: a @ b, A, B)
    first = "1 2 3 4  p r q s  1p+2q 1r+2s 3p+4q 3r+4s"
    second = "a c b d  1 2 3 4  1a+3c 2a+4c 1b+3d 2b+4d"
    assert texts(picture) == f"{first} {second}".split()
    text = texts(picture)
    met = [(text[g], text[other]) for _, _, [g], [other], _ in scene(picture)["moves"]]
    assert met[:2] + met[-2:] == [("1", "p"), ("2", "q"), ("2", "b"), ("4", "d")]


def test_with_values_it_shows_the_arithmetic():
    a, b = np.array([[1, -2]]), np.array([[3], [4]])
    assert oa.show(np.matmul, a, b).with_values().example == "out[0, 0] = 1·3 + (-2)·4 = -5"
    backward = oa.show_grad(np.matmul, a, b).with_values()
    assert [backward.captions[f"s{k}"].split()[-1] for k in range(4)] == ["3", "4", "1", "-2"]


@pytest.mark.parametrize(
    "f",
    [
        lambda x, w: np.maximum(x @ w, -50),
        lambda x, w: x * x * w,
        lambda x, w: x / w,
        lambda x, w: (x * w).clip(-1e3, 1e3),
    ],
)
def test_what_is_only_nearly_a_product_is_drawn_at_its_values(f):
    assert oa.show(f, B + 1, B + 2).notes == ["This holds at these values only."]


def test_a_convolution_is_played_window_by_window():
    picture = oa.show(conv2d, np.zeros((3, 3)), B)
    assert flights(picture) == ["a b d e", "b c e f", "d e g h", "e f h i"]
