"""The rules that are opatlas's and not everyone's. A kernel that does not promise one waives it."""

RULES = {
    "negative-indices": "an index may be negative",
    "duplicate-writes": "of several writes to one place, the last wins",
    "more-reductions": "writes to one place may be combined by mul, amin or amax",
    "scalar-index": "a 0-d index drops its axis",
    "padding-row": "the id padding_idx gives zeros, whatever its row holds",
    "channels-last": "an image may have its channels last, as data_format NHWC says",
    "fill-gradient": "the value of masked_fill gets a gradient, as a tensor would",
    "wide-totals": "a sum of 16-bit floats is no worse than one added in pairs",
    "signed-zeros": "-0.0 stays -0.0",
}
# Every framework gives the padding row no gradient, so that is checked in any case.
FORWARD_ONLY = {"padding-row"}
