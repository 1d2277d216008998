"""Tries each stated limit. It runs as a process of its own, with a cap on memory and on time."""

import sys

import numpy as np

import opatlas as oa
from bad_input.rules import capped

GIB, MILLION = 2**30, 10**6
ONE = oa.to_tensor([1.0])


def spread(shape, dtype="float32"):
    """An array of any size that takes no memory."""
    return np.broadcast_to(np.ones((), dtype), shape)


def nested(depth):
    return [nested(depth - 1)] if depth else np.ones(1)


def tracked(array):
    return oa.to_tensor(array, stop_gradient=False)


def tiled_at_the_run(counts):
    with oa.static.program_guard(oa.static.Program()):
        y = oa.tile(ONE, oa.static.data("counts", [len(counts)], "int64"))
        return oa.static.Executor().run(feed={"counts": counts}, fetch_list=[y])[0]


def gradient(f, array):
    return oa.grad(f(x := tracked(array)), x)[0]


def first(x, *rest):
    return x


FULL, BYTES = spread(4 * GIB), spread(2 * GIB + 1, "int8")  # 16 GiB, and one too many to number

# The start of the message, the limit that it must name, and a call just past that limit.
PAST = [
    ("to_tensor", "32", lambda: oa.to_tensor(np.ones([1] * 33))),
    ("tile", "32", lambda: oa.tile(ONE, [1] * 33)),
    ("stack", "32", lambda: oa.stack([np.ones([1] * 32)])),
    ("one_hot", "32", lambda: oa.one_hot(np.ones([1] * 32, int), 2)),
    ("gather_nd", "32", lambda: oa.gather_nd(np.ones([1] * 32), np.zeros([1] * 3, int))),
    ("index", "32", lambda: ONE[(None,) * 32]),
    ("data", "32", lambda: oa.static.data("x", [1] * 33)),
    ("to_tensor", "16 GiB", lambda: oa.to_tensor(spread(4 * GIB + 1))),
    ("to_tensor", "16 GiB", lambda: oa.to_tensor(range(2 * GIB + 1))),
    ("to_tensor", "16 GiB", lambda: oa.to_tensor([[[]] * 2**16] * (2**15 + 1))),
    ("ones", "16 GiB", lambda: oa.ones([4 * GIB + 1])),
    ("expand", "16 GiB", lambda: oa.expand(ONE, [4 * GIB + 1])),
    ("tile", "16 GiB", lambda: oa.tile(FULL, [2])),
    ("tile", "16 GiB", lambda: tiled_at_the_run([4 * GIB + 1])),
    ("eye", "16 GiB", lambda: oa.eye(2**16, 2**16 + 1)),
    ("pad", "16 GiB", lambda: oa.pad(FULL, [0, 1])),
    ("diag", "16 GiB", lambda: oa.diag(ONE, 2**16)),
    ("one_hot", "16 GiB", lambda: oa.one_hot([4 * GIB])),
    ("repeat_interleave", "16 GiB", lambda: oa.repeat_interleave(ONE, 4 * GIB + 1)),
    ("gather", "16 GiB", lambda: oa.gather(spread((1, 4 * GIB)), [0, 0])),
    ("unfold", "16 GiB", lambda: oa.unfold(spread((1, 1, 1, 1)), 1, paddings=2**15)),
    ("concat", "16 GiB", lambda: oa.concat([oa.to_tensor(FULL), ONE])),
    ("concat", "16 GiB", lambda: oa.concat([np.ones(2**21)] * 1025)),
    ("stack", "16 GiB", lambda: oa.stack([range(GIB)] * 3)),
    ("add", "16 GiB", lambda: oa.to_tensor(spread((2**16, 1))) + spread(2**16 + 1)),
    ("sum", "16 GiB", lambda: oa.sum(BYTES)),
    ("gather", "16 GiB", lambda: oa.gather(spread(2, "int8"), BYTES)),
    ("SelectedRows", "16 GiB", lambda: oa.SelectedRows([0], ONE, 4 * GIB + 1).to_dense()),
    ("flip", "16 GiB", lambda: oa.flip(oa.SelectedRows([0], ONE, 4 * GIB + 1), 0)),
    ("grad", "16 GiB", lambda: gradient(lambda x: oa.gather_nd(x, [0]), FULL)),
    ("backward", "16 GiB", lambda: oa.gather_nd(tracked(FULL), [0]).backward()),
    ("check_grad", "16 GiB", lambda: oa.check_grad(oa.sin, FULL)),
    ("pad", "2,147,483,648", lambda: oa.pad([True], [0, 2 * GIB], "circular")),
    ("put_along_axis", "2,147,483,648", lambda: oa.put_along_axis(BYTES, [0], 1, 0)),
    ("take_along_axis", "2,147,483,648", lambda: oa.take_along_axis(BYTES[None], [[0]], 0)),
    ("unfold", "2,147,483,648", lambda: oa.unfold(BYTES[None, None, None], 1)),
    ("arange", "16 GiB", lambda: oa.arange(2 * GIB + 1)),
    ("arange", "2,147,483,648", lambda: oa.arange(2.0 * GIB + 1)),
    ("linspace", "2,147,483,648", lambda: oa.linspace(0, 1, 2 * GIB + 1)),
    ("where", "16 GiB", lambda: oa.where(spread((2**16, 1), bool), spread(2**16 + 1), 0)),
    ("meshgrid", "16 GiB", lambda: oa.meshgrid([spread(2**16), spread(2**16 + 1)])),
    ("unsqueeze", "32", lambda: oa.unsqueeze(ONE, [0] * 32)),
    ("fold", "2,147,483,648", lambda: oa.fold([[[True]]], [2, GIB + 1], 1, 2**31 - 1)),
    ("unstack", "1,000,000", lambda: oa.unstack(spread(MILLION + 1))),
    ("chunk", "1,000,000", lambda: oa.chunk([], MILLION + 1)),
    ("Tensor", "2,147,483,648", lambda: oa.zeros([2 * GIB + 1, 0]).tolist()),
    ("unfold", "2**31 - 1", lambda: oa.unfold(spread((1, 1, 1, 1)), 1, strides=2**31)),
    ("split_ids", "1,000,000", lambda: oa.split_ids([0], MILLION + 1)),
    ("merge_ids", "1,000,000", lambda: oa.merge_ids([0], [ONE] * (MILLION + 1))),
    ("concat", "1,000,000", lambda: oa.concat([ONE] * (MILLION + 1))),
    ("stack", "1,000,000", lambda: oa.stack([ONE] * (MILLION + 1))),
    ("split", "1,000,000", lambda: oa.split([], MILLION + 1)),
    ("split", "1,000,000", lambda: oa.split([], [0] * (MILLION + 1))),
    ("IntArray", "1,000,000", lambda: oa.IntArray(range(MILLION + 1))),
    ("route", "1,000,000", lambda: oa.route(first, ONE, [0] * (MILLION + 1))),
    ("route", "32", lambda: oa.route(first, nested(33))),
    ("route", "33,554,432", lambda: oa.route(first, spread(2**25 + 1))),
    ("route", "33,554,432", lambda: oa.route(oa.flip, range(GIB), 0)),
    ("route", "16,384", lambda: oa.route(np.sum, np.ones(2**14 + 1))),
    ("show_steps", "12", lambda: oa.show_steps([first] * 13, ONE)),
    ("show_difference", "12", lambda: oa.show_difference([first] * 13, ONE)),
    ("check_grad", "8", lambda: oa.check_grad(oa.sin, ONE, order=9)),
]

# Each call is at a limit, or has a huge input and a small result. Each must give True.
WITHIN = [
    lambda: oa.tile(ONE, [1] * 31 + [2]).shape == (1,) * 31 + (2,),
    lambda: gradient(lambda x: oa.tile(x, [1] * 31 + [2]), np.ones([1] * 32)).item() == 2,
    lambda: oa.roll(np.ones([2] * 31 + [0]), [1] * 31, range(31)).size == 0,
    lambda: oa.expand(ONE, [4 * GIB]).size == oa.to_tensor(FULL).size == 4 * GIB,
    lambda: oa.gather(FULL, [0, -1]).tolist() == [1, 1],
    lambda: oa.gather_nd(FULL, [[-1]]).tolist() == [1],
    lambda: oa.embedding([GIB], spread((2 * GIB, 2))).tolist() == [[1, 1]],
    lambda: oa.take_along_axis(FULL, [-1], 0).tolist() == [1],
    lambda: oa.slice(oa.flip(FULL, 0), 0, -1, 4 * GIB).tolist() == [1],
    lambda: oa.pad(FULL, [1 - 4 * GIB, 1], "replicate").tolist() == [1, 1],
    lambda: oa.diag(spread((2, 2 * GIB))).tolist() == [1, 1],
    lambda: oa.to_tensor(FULL)[[0, -1]].tolist() == [1, 1],
    lambda: oa.split(FULL, [1, -1])[0].tolist() == [1],
    lambda: oa.sum(np.ones((2, 2**40, 0)), [0, 2, 1]).item() == 0,
    lambda: oa.sum(np.ones((2, 0, 2**40)), [1, 2]).tolist() == [0, 0],
    lambda: oa.repeat_interleave(np.ones((1, 0), bool), 2**53 + 1, 0).shape == (2**53 + 1, 0),
    lambda: gradient(lambda x: oa.repeat_interleave(x, 2, 0), np.ones((GIB, 0))).size == 0,
    lambda: not oa.scatter(np.ones((GIB, 0)), [0], tracked(np.ones((1, 0)))).backward(),
    lambda: oa.unfold(spread((1, 1, 1, 1)), 1, 2**31 - 1, 2**31 - 1).sum().item() == 1,
    lambda: len(oa.IntArray(range(MILLION))) == MILLION,
    lambda: len(oa.route(first, nested(32)).outputs) == 1,
    lambda: "through" in repr(oa.show_steps([first] * 12, ONE)),
    lambda: "beside" in repr(oa.show_difference([first] * 12, ONE)),
    lambda: oa.check_grad(oa.sin, np.ones(1), order=8).status == "pass",
]

# These take from seconds to a minute, so they run only when this file is given the word `slow`.
SLOW = [
    lambda: len(oa.split_ids([0], MILLION)) == MILLION,
    lambda: oa.merge_ids([0], [ONE] + [ONE[:0]] * (MILLION - 1)).tolist() == [1],
    lambda: len(oa.split(spread(MILLION), MILLION)) == MILLION,
    lambda: oa.stack([ONE] * MILLION).shape == (MILLION, 1),
    lambda: gradient(lambda x: oa.concat([x] * MILLION), [1.0]).item() == MILLION,
    lambda: len(oa.route(np.sum, np.ones(2**14)).sources(())) == 2**14,
]


def is_refused(case):
    caller, limit, call = case
    try:
        with capped(seconds=1, spare_bytes=2**26):
            call()
    except ValueError as error:
        assert str(error).startswith(f"{caller}: ") and limit in str(error), error
    else:
        raise AssertionError("it was accepted")


def works(call, seconds=5, spare_bytes=2**27):
    with capped(seconds, spare_bytes):
        assert call()


def main(word):
    cases = {"past": PAST, "within": WITHIN, "slow": SLOW}[word]
    check = {"past": is_refused, "within": works, "slow": lambda call: works(call, 120, 2 * GIB)}
    lines = {(c[-1] if word == "past" else c).__code__.co_firstlineno: c for c in cases}
    for line, case in lines.items():
        print(f"line {line}", flush=True)
        check[word](case)


if __name__ == "__main__":
    main(sys.argv[1])
