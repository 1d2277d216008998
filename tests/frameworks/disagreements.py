"""Calls on which the frameworks part ways, each with the sentence that the book says of it.

A sentence names just those frameworks whose result is not ours, or `make record` stops. No call may
crash a framework, or turn a float that is out of range into an integer, which varies by CPU.
"""

import re

# Each framework runs these through its own spelling. With no sentence, they must all agree.
CALLS = {
    "tile(x(2), 2)": "PyTorch, ONNX and a static Paddle program need the counts in a list.",
    "tile(x(2), (2.0,))": "JAX takes a float as a count.",
    "tile(x(2), (True,))": "NumPy and JAX take `True` as a count of 1.",
    "tile(x(0), (-1,))": "NumPy and PyTorch let a negative count through if `x` is empty.",
    "tile(x(2), (1, 1, 1, 1, 1, 1, 1, 2))": "Paddle tiles at most seven axes.",
    "eye(1, 2, None)": "With no dtype, NumPy makes float64. So does JAX, if 64-bit types are on.",
    "eye(1, 2, bool)": "Paddle and ONNX Runtime have no `eye` of bools.",
    "eye(True, 2, float32)": "Paddle and JAX take `True` as a size of 1.",
    "eye(2.5, 2, float32)": "",
    "full((1,), 2**53 + 1, int64)": (
        "A static Paddle program passes the fill through float64, so a large integer loses its "
        "last bit."
    ),
    "full((1,), 1, None)": (
        "With no dtype, NumPy, PyTorch and JAX make integers of an integer fill."
    ),
    "full((1,), 1.5, None)": (
        "With no dtype, NumPy makes float64 of a float. So does JAX, if 64-bit types are on."
    ),
    "full((1,), 300, uint8)": "Paddle and JAX wrap round a fill that the dtype cannot hold.",
    "full((1,), 1e40, float32)": "PyTorch will not round a large fill to infinity.",
    "full((2,), x(2), float32)": "NumPy and JAX take a whole array as the fill.",
    "full_like(x(1), 300, uint8)": "JAX wraps round a fill that the dtype cannot hold.",
    "full_like(x(1), 2**53 + 1, int64)": (
        "Paddle passes the fill through float64, so a large integer loses its last bit."
    ),
    "full_like(x(1), 0.1, float64)": "A static Paddle program rounds the fill to float32 first.",
    "full_like(x(1, dtype=int64), 2.5, None)": "",
    "ones((2,), None)": "With no dtype, NumPy makes float64. So does JAX, if 64-bit types are on.",
    "ones(2, float32)": "Paddle and ONNX need the shape in a list, if a dtype follows it.",
    "ones((1,) * 10, float32)": "A Paddle tensor has at most nine axes.",
    "ones_like(x(2, dtype=int32), None)": "",
    "zeros((2,), None)": "With no dtype, NumPy makes float64. So does JAX, if 64-bit types are on.",
    "zeros(2, float32)": "Paddle and ONNX need the shape in a list, if a dtype follows it.",
    "zeros_like(x(2, dtype=int32), None)": "",
    "reshape(x(2, 3), (0, -1))": (
        'To NumPy, PyTorch and JAX a 0 is a size, and does not mean "keep this size". The same '
        "goes for ONNX with `allowzero=1`."
    ),
    "reshape(x(2, 0), (0, -1))": "NumPy, PyTorch and JAX cannot work out a −1 beside a size of 0.",
    "reshape(x(2, 3), (-2, 3))": "NumPy reads any negative size as −1.",
    "expand(x(1, 3), (2, -1))": 'NumPy, JAX and ONNX do not read −1 as "keep this size".',
    "expand(x(2, 3), (1, 3))": (
        "ONNX broadcasts both ways, so a 1 in `shape` keeps the size of `x`."
    ),
    "expand(x(1, 3), (-2, 3))": "Paddle turns a size of −2 into an empty axis.",
    "split_ids(tensor([-1, 4]), 3)": "",
    "split_ids(tensor([1.5, 4.0]), 2)": (
        "The code for Paddle, NumPy, PyTorch and JAX does not check that the ids are integers."
    ),
    "merge_ids(tensor([1, 0]), [x(1), x(1, dtype=float64)])": (
        "NumPy, PyTorch and JAX convert shards of different dtypes to a common one."
    ),
    "transpose(x(2, 3, 2), (1, 0))": "Eager Paddle takes a `perm` that leaves out the last axes.",
    "transpose(x(2, 2), None)": "Given `None`, NumPy and JAX reverse the order of the axes.",
    "repeat_interleave(x(2), 0, 0)": "Paddle refuses a count of 0.",
    "repeat_interleave(x(2), tensor([2]), 0)": (
        "Paddle does not share a tensor of one count among all the elements."
    ),
    "repeat_interleave(x(2), [2, 1], 0)": (
        "Paddle, PyTorch and JAX need the counts in a tensor, not in a list."
    ),
    "repeat_interleave(x(3), tensor([1, -1, 2]), 0)": (
        "JAX takes a negative count, and loses an element that it should have kept."
    ),
    "concat([x(1), x(1, dtype=float64)], 0)": (
        "NumPy, PyTorch and JAX convert parts of different dtypes to a common one."
    ),
    "concat([x(2, 2), x(0)], 0)": "PyTorch skips an empty vector, whatever the others' shapes.",
    "concat([x(1, 2), x(1, 2)], None)": "Given `axis=None`, NumPy and JAX flatten the parts first.",
    "stack([x(1), x(1, dtype=float64)], 0)": (
        "NumPy, PyTorch and JAX convert parts of different dtypes to a common one."
    ),
    "stack([x(1), x(1, dtype=int32)], 0)": (
        "For float32 with int32, NumPy chooses float64, and PyTorch and JAX choose float32."
    ),
    "stack(x(2, 2), 1)": "NumPy and JAX take one array as a list of its rows.",
    "split(x(5), 2, 0)": (
        "If the parts cannot be equal, PyTorch and ONNX make the last one shorter."
    ),
    "split(x(4), (1, -1), 0)": 'PyTorch, JAX and ONNX do not read a size of −1 as "the rest".',
    "split(x(2), (2, -1), 0)": (
        "Paddle refuses a −1 when nothing is left for it. PyTorch, JAX and ONNX refuse it anyway."
    ),
    "slice(x(2, 3), (2,), (0,), (1,))": (
        "Given an axis that is too large, Paddle cuts the last one."
    ),
    "slice(x(2, 3), (-3,), (0,), (1,))": "Given an axis that is too small, Paddle cuts the first.",
    "slice(x(5), (0, 0), (1, 2), (4, 3))": (
        "Eager Paddle cuts an axis twice if it is named twice. A static program keeps only the "
        "last bounds, as does the code for NumPy, PyTorch and JAX."
    ),
    "flip(x(), (0,))": "PyTorch flips axis 0 of a tensor that has no axes.",
    "flip(x(3), 0)": "PyTorch needs even a single axis in a list.",
    "flip(x(2, 2), None)": "Given `None`, NumPy and JAX flip every axis.",
    "roll(x(2, 2), 1, (0, 1))": "NumPy and JAX share one shift among several axes.",
    "roll(x(2, 2), (1, 1), None)": "Given several shifts and no axis, NumPy and JAX add them up.",
    "pad(x(1, dtype=float64), (1, 0), 'constant', 0.1)": (
        "A static Paddle program rounds `value` to float32 first."
    ),
    "pad(x(3), (-1, 1), 'constant', 0)": (
        "A negative number does not cut in NumPy or JAX, nor in Paddle if `x` is a vector."
    ),
    "pad(x(3), (1, 1), 'reflect', 0)": "Paddle and PyTorch will not mirror a plain vector.",
    "pad(x(2, 3), (1, 2), 'reflect', 0)": (
        "Paddle will not mirror a matrix either. Pad `x[None]`, and take `[0]` of the result."
    ),
    "pad(x(1, 1, 1, 2), (1, 0), 'reflect', 0)": (
        "To mirror NCHW images, Paddle and PyTorch need a pair for the height too."
    ),
    "pad(x(1, 1, 3), (3, 0), 'reflect', 0)": (
        "Paddle, PyTorch and ONNX Runtime mirror only once, so the border must be shorter than "
        "the axis."
    ),
    "pad(x(1, 1, 3), (4, 0), 'circular', 0)": "PyTorch wraps round only once.",
    "gather(x(3), tensor([3]), 0)": "JAX gives NaN for an index that is out of range.",
    "gather(x(3), tensor([[0], [2]]), 0)": (
        "NumPy, JAX and ONNX keep the shape of a column of indices, and PyTorch refuses one."
    ),
    "gather(x(3), tensor([[0, 2]]), 0)": "NumPy, JAX and ONNX take an index of any shape.",
    # With another index, Paddle would write outside the gradient.
    "gradient of index_select(x(3), tensor([-1]), 0)": (
        "For a negative index, Paddle sends the gradient to the wrong place. It may even write "
        "outside it, and crash."
    ),
    "gather_nd(x(2, 2), tensor([[0, 2]]))": "For an index past the end, JAX reads the last place.",
    "gather_nd(x(2, 2), tensor([[-3, 0]]))": (
        "JAX reads the first place for an index before the start."
    ),
    "gather_nd(x(2), x(2, 0, dtype=int64))": (
        "If the rows of `index` are empty, the brackets of NumPy, PyTorch and JAX give `x` only "
        "once."
    ),
    "take_along_axis(x(2, 3), tensor([[3], [0]]), 1, True)": (
        "PyTorch's `take_along_dim` wraps round an index past the end, and JAX gives NaN."
    ),
    "take_along_axis(x(2, 3), tensor([[-4], [0]]), 1, True)": (
        "PyTorch also wraps round an index before the start, and JAX again gives NaN."
    ),
    "put_along_axis(x(3), tensor([3]), tensor([9], float32), 0, 'assign')": (
        "JAX drops a write whose index is out of range."
    ),
    "put_along_axis(x(3), tensor([0]), tensor([9], float64), 0, 'assign')": (
        "NumPy and JAX convert `values` to the dtype of `arr`."
    ),
    "gradient of put_along_axis(x(3), tensor([1, 1]), x(2), 0, 'assign')": (
        "PyTorch gives a gradient to a value that a later one overwrote."
    ),
    "gradient of put_along_axis(x(2, 2), tensor([[0], [-1]]), x(2, 1), 1, 'assign')": (
        "For a negative index, Paddle clears the gradient of `arr` in the wrong place."
    ),
    "scatter(x(3), tensor([3, 0]), 10 * x(2), True)": (
        "JAX drops a write whose index is out of range."
    ),
    "scatter(x(3), tensor([0]), 10 * x(2), True)": "Paddle ignores an update that has no index.",
    "scatter(x(3), tensor([0, 2]), 10 * x(1), True)": (
        "NumPy and JAX share one update among several rows."
    ),
    "gradient of scatter(x(3), tensor([1, 1]), x(2), True)": (
        "Paddle and PyTorch give a gradient to an update that a later one overwrote."
    ),
    "gradient of embedding(tensor([0] * 4096), x(1, 1, dtype=float16), None)": (
        "Paddle, PyTorch and JAX add up a float16 gradient in float16. For an id that is looked "
        "up 4,096 times, the total stops growing halfway."
    ),
    "embedding(tensor([3]), x(3, 2), None)": "JAX gives a row of NaN for an id that is too large.",
    "embedding(tensor([-2]), x(3, 2), None)": (
        "NumPy, JAX and ONNX count a negative id from the end."
    ),
    "embedding(tensor([1]), x(3), None)": (
        "NumPy, JAX and ONNX do not need `weight` to be a matrix."
    ),
    "one_hot(tensor([-1]), 3)": (
        "For a label of −1, NumPy and JAX give a row of zeros, and ONNX marks the last class."
    ),
    "one_hot(tensor([3]), 3)": "For a label that is too large, NumPy, JAX and ONNX give zeros.",
    "one_hot(tensor([0, 2]), -1)": (
        "NumPy, JAX and ONNX cannot work out the number of classes from the labels."
    ),
    "tril(x(3), 0)": "NumPy takes a vector, and repeats it as the rows of a matrix.",
    "tril(x(2, 2), 0.5)": "NumPy takes a fraction as the diagonal.",
    "triu(x(3), 0)": "NumPy takes a vector, and repeats it as the rows of a matrix.",
    "triu(x(2, 2), 0.5)": "NumPy takes a fraction as the diagonal.",
    "diag(x(), 0, 0)": "NumPy, PyTorch and JAX refuse a tensor that has no axes.",
    "diag(x(2, dtype=int64), 0, 2**24 + 1)": (
        "Paddle passes `padding_value` through float32, so a large integer changes."
    ),
    "diag(x(1, dtype=float64), 1, 0.1)": "Paddle also rounds a float64 padding to float32.",
    "unfold(x(1, 2, 2), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1))": (
        "PyTorch takes a single image, with no batch axis."
    ),
    "squeeze(x(2, 1), (0,))": "NumPy, JAX and ONNX refuse to squeeze an axis whose size is not 1.",
    "squeeze(x(1, 2, 1), ())": "Given an empty list, NumPy, PyTorch and JAX drop no axis.",
    "squeeze(x(1, 2), (0, 0))": "NumPy, PyTorch and JAX refuse an axis that is named twice.",
    "squeeze(x(1, 2), (2,))": "",
    "unsqueeze(x(2), (2,))": "",
    "moveaxis(x(2, 3), (0, 1), (0, 0))": "JAX lets two axes have the same destination.",
    "meshgrid([x(2), x(1, dtype=float64)])": "NumPy and JAX take vectors of different dtypes.",
    "meshgrid([x(1, 2), x(1)])": "NumPy flattens an argument that is not a vector.",
    "meshgrid([x(), x(2)])": "JAX does not take a single number as a vector.",
    "gradient of meshgrid([x(2)])": "Paddle has no gradient for the grid of a single vector.",
    "where(tensor([True, False]), x(2, dtype=int64), 10 * x(2))": (
        "For int64 with float32, NumPy chooses float64. Paddle and ONNX need one dtype."
    ),
    "where(tensor([True, False]), -0.0 * x(2), x(2))": "ONNX Runtime turns a chosen −0.0 into 0.0.",
    "where(tensor([1, 0]), x(2), 10 * x(2))": "NumPy and JAX take numbers as the condition.",
    "where(tensor([True, False]), x(2), 0)": (
        "Eager Paddle refuses a Python integer beside a float tensor."
    ),
    "gradient of masked_fill(x(2), tensor([True, True]), tensor(9, float32))": (
        "Eager Paddle sends no gradient to `value`, if `x` wants one too."
    ),
    "masked_fill(x(2, dtype=int64), tensor([True, False]), 0.5)": (
        "NumPy and JAX convert `x` to suit the value."
    ),
    "masked_fill(x(2, dtype=float16), tensor([True, False]), -1e9)": (
        "PyTorch refuses a value that overflows float16, as the usual −1e9 does."
    ),
    "masked_fill(x(2), tensor([1, 0]), tensor(9, float32))": (
        "PyTorch and ONNX need a mask of bools."
    ),
    "masked_fill(x(2), tensor([True, False]), 10 * x(2))": "PyTorch takes only a single value.",
    "masked_select(x(2), tensor([1, 0]))": (
        "In the brackets of NumPy and JAX, a mask of 0s and 1s is read as indices."
    ),
    "arange(1, 1.3, 0.1, float32)": (
        "Rounding decides whether a range of fractions reaches its end. Here it does in NumPy, "
        "PyTorch and JAX. Prefer `linspace`."
    ),
    "arange(0, 0.3, 0.1, float32)": "This range reaches its end only in ONNX.",
    "arange(2**53, 2**53 + 3, 1, int64)": (
        "A static Paddle program rounds a large end, and may then include it."
    ),
    "arange(0, 1, 0.5, None)": (
        "With no dtype, NumPy makes float64. So does JAX, if 64-bit types are on."
    ),
    "arange(0, 2, 0.5, int64)": (
        "NumPy and JAX cut a fractional step down to an integer, here to 0."
    ),
    "arange(3, 0, 1, int64)": "PyTorch refuses a step that leads away from the end.",
    "arange(0, 3, 0, int64)": "",
    "linspace(-3, 0, 3, int64)": "For integers, NumPy and JAX round down, and not towards zero.",
    "linspace(0, 1, 3, None)": (
        "With no dtype, NumPy makes float64. So does JAX, if 64-bit types are on."
    ),
    "unstack(x(0, 2), 0)": "",
    "diagonal(x(2, 2), 0, 1, 1)": "",
    "scatter_nd_add(x(3), tensor([[3]]), 10 * x(1))": (
        "JAX drops an update whose index is out of range."
    ),
    "scatter_nd_add(x(3), tensor([[0], [2]]), 10 * x(1))": (
        "NumPy, PyTorch and JAX share one update among several places."
    ),
    "scatter_nd_add(x(3), x(0, 1, dtype=int64), x(0))": "Eager Paddle refuses an empty index.",
    "gradient of pixel_shuffle(x(0, 4, 1, 1), 2, 'NCHW')": (
        "PyTorch has no gradient for an empty batch."
    ),
    "pixel_unshuffle(x(0, 1, 2, 2), 2, 'NCHW')": (
        "PyTorch leaves the shape of an empty batch as it was."
    ),
    "fold(x(1, 1, 3), (1, 2), (1, 1), (1, 1), (0, 1, 0, 0), (1, 1))": (
        "Paddle refuses paddings that differ on opposite sides."
    ),
    "shard_index(tensor([[4]]), 4, 2, 1, -1)": (
        "The code for NumPy, PyTorch, JAX and ONNX does not check that an id is in range."
    ),
    "shard_index(tensor([3, 0]), 4, 2, 1, -1)": (
        "Paddle needs the ids to have a last axis of size 1."
    ),
    "shard_index(tensor([[2**32]]), 2**33, 2, 1, -1)": "Paddle needs `index_num` to fit in int32.",
    "gradient of put_along_axis(x(2), tensor([0]), tensor([0], float32), 0, 'mul')": (
        "For a factor of 0, Paddle's gradient is NaN. JAX has none unless the indices are declared "
        "unique."
    ),
    "gradient of put_along_axis(x(2), tensor([0, 0]), tensor([5, 5], float32), 0, 'amax')": "",
    "put_along_axis(x(2), tensor([0]), tensor([nan], float32), 0, 'amax')": (
        "When it keeps the greatest, Paddle passes over a NaN."
    ),
}
# ONNX has no defaults, and in these calls it is the Python round the node that would answer.
NOT_ONNX = re.compile(
    r"^(?!embedding).*None|^tile.*True|^eye.True|^(full|repeat_interleave|roll|diag|unfold)"
    r"|^stack.x|^flip.x.3|^(meshgrid|moveaxis)|^(where|masked_fill).*\d\)$"
)


# What a porter gets by trusting a name: a sentence, then code that is run on the call's arguments.
# A method does not show whose it is, so "in" and the framework follow it.
NAMESAKES = {
    "tile(x(2, 2), (2, 1))": (
        "In NumPy and JAX, the method `repeat` takes a count and an axis, and repeats each "
        "element. It is our `repeat_interleave`.",
        "x.repeat(2, 1) in NumPy",
        "x.repeat(2, 1) in JAX",
    ),
    "transpose(x(2, 2), (0, 1))": (
        "PyTorch's `transpose` swaps two axes. It is `permute` that takes their new order.",
        "torch.transpose(x, 0, 1)",
    ),
    "transpose(x(2, 2), (-1, 0))": (
        "ONNX does not count an axis in `perm` from the end.",
        "op.Transpose(x, perm=[-1, 0])",
    ),
    "repeat_interleave(x(2, 2), 2, 1)": (
        "PyTorch's `repeat` repeats the whole tensor, not each element. It is our `tile`.",
        "x.repeat(2, 1) in PyTorch",
    ),
    "split(x(6), 2, 0)": (
        "PyTorch's `split` reads a number as the size of each part, not as the number of parts.",
        "torch.split(x, 2)",
    ),
    "split(x(6), (2, 4), 0)": (
        "NumPy's and JAX's `split` read a list as the places to cut, not as sizes.",
        "numpy.split(x, [2, 4])",
        "jax.numpy.split(x, [2, 4])",
    ),
    "pad(x(1, 2), (1, 0, 0, 2), 'constant', 0)": (
        "PyTorch starts from the last axis even when there is a pair for every axis. Paddle then "
        "starts from the first, unless it is given `pad_from_left_axis=False`. NumPy and JAX need "
        "each pair in brackets of its own, first axis first.",
        "torch.nn.functional.pad(x, (1, 0, 0, 2))",
        "paddle.nn.functional.pad(x, (1, 0, 0, 2), pad_from_left_axis=False)",
        "jax.numpy.pad(x, (1, 0, 0, 2))",
        "numpy.pad(x, (1, 0, 0, 2))",
    ),
    "pad(x(1, 2), (0, 1, 0, 0), 'constant', 0)": (
        "ONNX does not read pairs. It takes all the befores, and then all the afters.",
        "op.Pad(x, (0, 1, 0, 0))",
    ),
    "pad(x(2, 1), (1, 0), 'constant', 0)": (
        "Given one pair, NumPy and JAX pad every axis, and not just the last.",
        "numpy.pad(x, (1, 0))",
        "jax.numpy.pad(x, (1, 0))",
    ),
    "gather(x(2, 2), tensor([[1], [0]]), 0)": (
        "PyTorch's `gather` picks single elements, not rows. It is our `take_along_axis`.",
        "torch.gather(x, 0, index)",
    ),
    "gather(x(2, 2), tensor([1, 0]), None)": (
        "With no axis, NumPy's and PyTorch's `take` flatten `x` first. `torch.gather` needs an "
        "index with as many axes as `x`.",
        "numpy.take(x, index)",
        "torch.take(x, index)",
        "torch.gather(x, 0, index)",
    ),
    "gather(x(3), tensor([-1]), 0)": (
        "PyTorch's `index_select` refuses a negative index.",
        "torch.index_select(x, 0, index)",
    ),
    "gather(x(3), tensor(1), 0)": (
        "PyTorch's `index_select` keeps the axis when the index is a single number.",
        "torch.index_select(x, 0, index)",
    ),
    "take_along_axis(x(2, 3), tensor([[2, 0]]), 1, True)": (
        "PyTorch's `gather` and ONNX do not broadcast, so one row of indices reads only one row. "
        "To get that from Paddle, pass `broadcast=False`.",
        "torch.gather(arr, 1, indices)",
        "op.GatherElements(arr, indices, axis=1)",
        "paddle.take_along_axis(arr, indices, 1, broadcast=False)",
    ),
    "take_along_axis(x(3), tensor([-1]), 0, True)": (
        "PyTorch's `gather` refuses a negative index.",
        "torch.gather(arr, 0, indices)",
    ),
    "put_along_axis(x(2, 2), tensor([[1]]), 9 * x(1, 1), 1, 'assign')": (
        "PyTorch and ONNX do not broadcast, so one row of indices writes to only one row. To get "
        "that from Paddle, pass `broadcast=False`.",
        "torch.scatter(arr, 1, indices, values)",
        "op.ScatterElements(arr, indices, values, axis=1)",
        "paddle.put_along_axis(arr, indices, values, 1, broadcast=False)",
    ),
    "put_along_axis(x(3), tensor([-1]), 9 * x(1), 0, 'assign')": (
        "PyTorch's `scatter` refuses a negative index.",
        "torch.scatter(arr, 0, indices, values)",
    ),
    "scatter(x(2, 2), tensor([[1]]), 10 * x(1, 2), True)": (
        "PyTorch's `scatter` writes single elements, not rows. It is our `put_along_axis`.",
        "torch.scatter(x, 0, index, updates)",
    ),
    "scatter(x(3), tensor([1, 1]), 10 * x(2), False)": (
        "PyTorch and ONNX add to the old row. `overwrite=False` clears it first.",
        "torch.index_add(x, 0, index, updates)",
        'op.ScatterElements(x, index, updates, reduction="add")',
    ),
    "scatter(x(3), tensor([-1]), 10 * x(1), True)": (
        "PyTorch's `index_copy` refuses a negative index.",
        "torch.index_copy(x, 0, index, updates)",
    ),
    "embedding(tensor([0, 1]), x(3, 2), 1)": (
        "For `padding_idx`, PyTorch gives whatever that row holds, and not zeros.",
        "torch.nn.functional.embedding(x, weight, padding_idx=1)",
    ),
    "one_hot(tensor([1]), 2)": (
        "PyTorch's result is of integers. JAX's is float64, if 64-bit types are on.",
        "torch.nn.functional.one_hot(x, 2)",
        "jax.nn.one_hot(x, 2)",
    ),
    "tril(x(2, 2), 0)": ("Without `upper=0`, ONNX keeps the upper triangle.", "op.Trilu(x)"),
    "unfold(x(1, 1, 1, 4), (1, 2), 2, 0, 1)": (
        "PyTorch's third argument is the dilation, not the stride.",
        "torch.nn.functional.unfold(x, (1, 2), 2)",
    ),
    "unfold(x(1, 1, 1, 3), (1, 2), 1, 0, 1)": (
        "PyTorch's method `unfold` is another operator, which slides along one axis.",
        "torch.Tensor.unfold(x, 3, 2, 1)",
    ),
    "unsqueeze(x(2), (1, 0))": (
        "NumPy, JAX and ONNX read a list as places in the result, and do not put the axes in one "
        "after another. PyTorch takes only one axis.",
        "numpy.expand_dims(x, (1, 0))",
        "jax.numpy.expand_dims(x, (1, 0))",
        "op.Unsqueeze(x, [1, 0])",
        "torch.unsqueeze(x, (1, 0))",
    ),
    "flatten(x(2, 2), 0, -1)": (
        "ONNX's `Flatten` always makes a matrix, of the axes before `axis` and those from it on.",
        "op.Flatten(x, axis=0)",
    ),
    "flatten(x(2, 1, 2), 0, 1)": (
        "JAX's `collapse` stops before its last argument.",
        "jax.lax.collapse(x, 0, 1)",
    ),
    "moveaxis(x(1, 2, 3), 0, 2)": (
        "NumPy's `swapaxes` exchanges two axes, and does not shift those between them.",
        "numpy.swapaxes(x, 0, 2)",
    ),
    "meshgrid([x(2), 10 * x(3)])": (
        'Without `indexing="ij"`, NumPy and JAX swap the first two axes.',
        "numpy.meshgrid(*args)",
        "jax.numpy.meshgrid(*args)",
    ),
    "masked_select(x(2, 2), tensor([True, False]))": (
        "NumPy's `extract` and ONNX's `Compress` do not broadcast a short mask. They stop where "
        "it ends.",
        "numpy.extract(mask, x)",
        "op.Compress(x, mask)",
    ),
    "chunk(x(5), 2, 0)": (
        "If the parts cannot be equal, PyTorch and ONNX make the last one shorter.",
        "torch.chunk(x, 2)",
        "op.Split(x, num_outputs=2)",
    ),
    "chunk(x(4), 3, 0)": (
        "PyTorch may even give fewer parts than you asked for.",
        "torch.chunk(x, 3)",
    ),
    "diagonal(x(2, 2, 2), 0, 0, 1)": (
        "NumPy's and PyTorch's `linalg.diagonal` read the last two axes, not the first two.",
        "numpy.linalg.diagonal(x)",
        "torch.linalg.diagonal(x)",
    ),
    "scatter_nd_add(x(3), tensor([[1], [1]]), 10 * x(2))": (
        "Unless they are told to add, PyTorch and ONNX overwrite.",
        "torch.index_put(x, (index[:, 0],), updates)",
        "op.ScatterND(x, index, updates)",
    ),
    "pixel_shuffle(x(1, 8, 1, 1), 2, 'NCHW')": (
        'Without `mode="CRD"`, ONNX reads the channels in the other order.',
        "op.DepthToSpace(x, blocksize=2)",
    ),
    "pixel_shuffle(x(4, 1, 1), 2, 'NCHW')": (
        "PyTorch takes a single image, with no batch axis.",
        "torch.nn.functional.pixel_shuffle(x, 2)",
    ),
    "pixel_unshuffle(x(1, 2, 2, 2), 2, 'NCHW')": (
        "ONNX's `SpaceToDepth` writes the channels in the other order.",
        "op.SpaceToDepth(x, blocksize=2)",
    ),
    "fold(x(1, 2, 2), (1, 4), (1, 2), 2, 0, 1)": (
        "PyTorch's fourth argument is the dilation, not the stride.",
        "torch.nn.functional.fold(x, (1, 4), (1, 2), 2)",
    ),
}

# Where a namesake differs in silence, the nearest calls that give our result, or `make record`
# stops. Paddle's own call is always tried.
ALLIES = {
    "tile(x(2, 2), (2, 1))": ["x.repeat(2, 1) in PyTorch", "xp.tile(x, (2, 1))"],
    "transpose(x(2, 2), (0, 1))": ["xp.transpose(x, (0, 1))", "torch.permute(x, (0, 1))"],
    "repeat_interleave(x(2, 2), 2, 1)": ["x.repeat(2, 1) in NumPy", "x.repeat(2, 1) in JAX"],
    "split(x(6), 2, 0)": ["xp.split(x, 2)", "torch.chunk(x, 2)"],
    "split(x(6), (2, 4), 0)": ["torch.split(x, [2, 4])", "op.Split(x, [2, 4])"],
    "pad(x(1, 2), (1, 0, 0, 2), 'constant', 0)": ["xp.pad(x, [(1, 0), (0, 2)])"],
    "pad(x(1, 2), (0, 1, 0, 0), 'constant', 0)": ["op.Pad(x, (0, 0, 1, 0))"],
    "pad(x(2, 1), (1, 0), 'constant', 0)": ["torch.nn.functional.pad(x, (1, 0))"],
    "gather(x(2, 2), tensor([1, 0]), None)": [
        "torch.index_select(x, 0, index)",
        "xp.take(x, index, 0)",
        "op.Gather(x, index)",
    ],
    "gather(x(3), tensor(1), 0)": ["xp.take(x, index, 0)", "op.Gather(x, index)"],
    "take_along_axis(x(2, 3), tensor([[2, 0]]), 1, True)": [
        "xp.take_along_axis(arr, indices, 1)",
        "torch.take_along_dim(arr, indices, 1)",
    ],
    "put_along_axis(x(2, 2), tensor([[1]]), 9 * x(1, 1), 1, 'assign')": [
        "jax.numpy.put_along_axis(arr, indices, values, 1, inplace=False)"
    ],
    "tril(x(2, 2), 0)": ["xp.tril(x)", "torch.tril(x)"],
    "unfold(x(1, 1, 1, 4), (1, 2), 2, 0, 1)": ["torch.nn.functional.unfold(x, (1, 2), stride=2)"],
    "unfold(x(1, 1, 1, 3), (1, 2), 1, 0, 1)": ["torch.nn.functional.unfold(x, (1, 2))"],
    "flatten(x(2, 2), 0, -1)": ["torch.flatten(x)", "xp.ravel(x)"],
    "flatten(x(2, 1, 2), 0, 1)": ["torch.flatten(x, 0, 1)"],
    "moveaxis(x(1, 2, 3), 0, 2)": ["xp.moveaxis(x, 0, 2)", "torch.movedim(x, 0, 2)"],
    "meshgrid([x(2), 10 * x(3)])": ["torch.meshgrid(*args)"],
    "masked_select(x(2, 2), tensor([True, False]))": ["torch.masked_select(x, mask)"],
    "diagonal(x(2, 2, 2), 0, 0, 1)": ["xp.diagonal(x)", "torch.diagonal(x)"],
    "scatter_nd_add(x(3), tensor([[1], [1]]), 10 * x(2))": [
        "torch.index_put(x, (index[:, 0],), updates, accumulate=True)",
        'op.ScatterND(x, index, updates, reduction="add")',
    ],
    "pixel_shuffle(x(1, 8, 1, 1), 2, 'NCHW')": ["torch.nn.functional.pixel_shuffle(x, 2)"],
    "pixel_unshuffle(x(1, 2, 2, 2), 2, 'NCHW')": ["torch.nn.functional.pixel_unshuffle(x, 2)"],
    "fold(x(1, 2, 2), (1, 4), (1, 2), 2, 0, 1)": [
        "torch.nn.functional.fold(x, (1, 4), (1, 2), stride=2)"
    ],
}
