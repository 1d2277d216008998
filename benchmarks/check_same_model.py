"""A passing port check of distilgpt2, beside one forward and backward pass of both sides.

It downloads the model, so `make bench` leaves it to `make bench-models`.
"""

from _measure import race, seconds, store  # isort: skip

import copy
import resource
import sys

import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

import opatlas as oa

NAME = "distilbert/distilgpt2"
TEXTS = ["The capital of France is Paris, and", "A port is a copy of a model"]


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def measure():
    batch = AutoTokenizer.from_pretrained(NAME)(TEXTS, return_tensors="pt")
    before = peak_bytes()
    model = GPT2LMHeadModel.from_pretrained(NAME, attn_implementation="eager").eval()
    port = copy.deepcopy(model)
    port.set_attn_implementation("sdpa")  # so that the two round differently

    def both_passes():
        for side in (model, port):
            torch.autograd.grad(side(**batch).logits.square().sum(), list(side.parameters()))

    times = race({"both passes": both_passes}, rounds=3)
    times["check_same"] = round(seconds(lambda: oa.assert_same(model, port, [batch])), 1)
    return {
        "case": "distilgpt2, eager attention against SDPA",
        "tokens": batch["input_ids"].numel(),
        "seconds": times,
        "bytes": sum(part.nbytes for side in (model, port) for part in side.parameters()),
        "peak bytes": peak_bytes() - before,
    }


if __name__ == "__main__":
    store("check_same model", [measure()])
