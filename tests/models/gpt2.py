"""distilgpt2 as Hugging Face has it, and a port in NumPy or JAX that can be given a fault."""

import functools

import numpy as np
import transformers
from scipy.special import erf

import opatlas as oa

NAME = "distilbert/distilgpt2"
TEXTS = ["The capital of France is Paris, and", "A port is a copy"]


@functools.cache
def pretrained(attention="eager"):
    load = transformers.AutoModelForCausalLM.from_pretrained
    return load(NAME, attn_implementation=attention).eval()


def tokens(texts=TEXTS[:1], side="right"):
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME, padding_side=side)
    tokenizer.pad_token = tokenizer.eos_token
    return tokenizer(texts, return_tensors="pt", padding=True)


class Port:
    def __init__(self, model, xp=np, fault=None):
        parts = model.transformer.named_parameters()
        self.weights = {name: xp.asarray(part.numpy(force=True)) for name, part in parts}
        self.config, self.xp, self.fault = model.config, xp, fault

    def linear(self, name, x):
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        if self.fault == "transposed" and name == "h.2.attn.c_proj":
            weight = weight.T
        if self.fault == "bias" and name == "h.3.mlp.c_fc":
            bias = 0 * bias
        return oa.tap(name, x @ weight + bias)

    def norm(self, name, x):
        eps = 1e-6 if self.fault == "epsilon" else 1e-5
        x = (x - x.mean(-1, keepdims=True)) / self.xp.sqrt(x.var(-1, keepdims=True) + eps)
        return oa.tap(name, x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"])

    def gelu(self, x):
        if self.fault == "gelu":
            return 0.5 * x * (1 + erf(x * 0.5**0.5))
        return 0.5 * x * (1 + self.xp.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))

    def attention(self, name, x, mask):
        xp, (batch, length, width) = self.xp, x.shape
        qkv = self.linear(f"{name}.c_attn", x).reshape(batch, length, 3, self.config.n_head, -1)
        q, k, v = qkv.transpose(2, 0, 3, 1, 4)
        scores = q @ k.swapaxes(-1, -2) * q.shape[-1] ** -0.5
        if self.fault == "scores" and name == "h.4.attn":
            scores = scores * 1.02
        is_seen = xp.tri(length, dtype=bool)
        if self.fault != "mask":
            is_seen = is_seen & (mask[:, None, None] != 0)
        scores = xp.where(is_seen, scores, np.finfo("float32").min)
        shares = xp.exp(scores - scores.max(-1, keepdims=True))
        mixed = shares / shares.sum(-1, keepdims=True) @ v
        mixed = oa.tap(f"{name}.mixed", mixed.swapaxes(1, 2).reshape(batch, length, width))
        return self.linear(f"{name}.c_proj", mixed)

    def blocks(self, x, mask):
        for k in range(self.config.n_layer):
            x = x + self.attention(f"h.{k}.attn", self.norm(f"h.{k}.ln_1", x), mask)
            h = self.linear(f"h.{k}.mlp.c_fc", self.norm(f"h.{k}.ln_2", x))
            h = oa.tap(f"h.{k}.gelu", self.gelu(h))
            x = oa.tap(f"h.{k}", x + self.linear(f"h.{k}.mlp.c_proj", h))
        return self.norm("ln_f", x)

    def __call__(self, input_ids, attention_mask):
        positions = (attention_mask.cumsum(1) - 1).clip(0)
        if self.fault == "positions":
            positions = 0 * input_ids + self.xp.arange(input_ids.shape[1])
        words = oa.tap("wte", self.weights["wte.weight"][input_ids])
        places = oa.tap("wpe", self.weights["wpe.weight"][positions])
        x = self.blocks(oa.tap("embedded", words + places), attention_mask)
        return x @ self.weights["wte.weight"].T


def logits(model):
    """The model as `generate` calls it, which counts positions from the first real token."""

    def reference(input_ids, attention_mask):
        positions = (attention_mask.cumsum(1) - 1).clip(0)
        return model(input_ids, attention_mask=attention_mask, position_ids=positions).logits

    return reference
