"""The rules that are opatlas's and not everyone's. A kernel that does not promise one waives it."""

RULES = {
    "negative-indices": "an index may be negative",
    "int32-indices": "an index may be int32",
    "broadcast-indices": "indices and values are broadcast along the other axes",
    "smaller-indices": "indices may be smaller than arr along the other axes",
    "duplicate-writes": "of several writes to one place, the last wins",
    "adding-writes": "put_along_axis adds if reduce is 'add'",
    "more-reductions": "writes to one place may be combined by mul, amin or amax",
    "scalar-index": "a 0-d index drops its axis",
    "padding-row": "the id padding_idx gives zeros, whatever its row holds",
    "pad-modes": "pad may also reflect, replicate or wrap round",
    "pad-order": "a pad with a pair for every axis starts from the first axis",
    "cut-wraps": "a circular pad that also cuts wraps round x as it was before the cut",
    "channels-last": "an image may have its channels last, as data_format NHWC says",
    "fill-gradient": "the value of masked_fill gets a gradient, as a tensor would",
    "wide-totals": "a sum of 16-bit floats is no worse than one added in pairs",
    "signed-zeros": "-0.0 stays -0.0",
    "infinite-gradients": "an infinity or a NaN in g reaches only the elements that it is for",
}
# Each of these asks for a whole feature, which this choice of a mixed case turns on.
FEATURES = {
    "int32-indices": "index_dtype",
    "broadcast-indices": "form",
    "smaller-indices": "form",
    "adding-writes": "reduce",
    "pad-modes": "mode",
    "pad-order": "list",
    "channels-last": "data_format",
}
