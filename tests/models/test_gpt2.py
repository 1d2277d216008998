"""distilgpt2 against its ports and its copies. No test gives a tolerance."""

import copy

import jax.numpy as jnp
import pytest
import torch
import transformers

import opatlas as oa
from models.gpt2 import TEXTS, Port, logits, pretrained, tokens


def real_tokens(input_ids, attention_mask):
    return attention_mask


def against_numpy(fault, batch, **options):
    port = oa.using("numpy", Port(pretrained(), fault=fault))
    return oa.check_same(logits(pretrained()), port, [batch], **options)


def test_the_numpy_port_passes():
    report = against_numpy(None, tokens())
    assert report, report


def test_the_jax_port_passes_under_left_padding():
    port = oa.using("jax", Port(pretrained(), jnp))
    oa.assert_same(logits(pretrained()), port, [tokens(TEXTS, "left")], where=real_tokens)


@pytest.mark.parametrize(
    ("fault", "layer"),
    [
        ("transposed", "transformer.h.2.attn.c_proj"),
        ("epsilon", "transformer.h.0.ln_1"),
        ("gelu", "transformer.h.0.mlp.act"),
        ("bias", "transformer.h.3.mlp.c_fc"),
        ("scores", "transformer.h.4.attn"),
    ],
)
def test_a_fault_in_the_port_is_located(fault, layer):
    report = against_numpy(fault, tokens())
    assert report.layer == layer, report


@pytest.mark.parametrize(
    ("fault", "layer"), [("mask", "transformer.h.0.attn"), ("positions", "transformer.wpe")]
)
def test_a_fault_under_left_padding_is_located(fault, layer):
    report = against_numpy(fault, tokens(TEXTS, "left"), where=real_tokens)
    assert report.layer == layer, report


def test_a_copy_passes_with_the_tokenizers_output_and_its_own_cache():
    assert oa.assert_same(pretrained(), copy.deepcopy(pretrained()), [tokens()]).gradients


def test_scores_that_are_two_percent_too_large_are_located_in_a_table_of_all_layers():
    port = copy.deepcopy(pretrained())
    port.transformer.h[4].attn.scaling *= 1.02
    report = oa.check_same(pretrained(), port, [tokens()])
    assert report.layer == "transformer.h.4.attn", report
    assert {f"transformer.h.{k}" for k in range(6)} <= {row.name for row in report.layers}


def test_a_wrong_backward_is_located():
    class Sigmoidal(torch.nn.Module):
        """The right GELU, with the slope of a cheaper one."""

        def forward(self, x):
            cheap = x * torch.sigmoid(1.702 * x)
            right = torch.nn.functional.gelu(x, approximate="tanh")
            return right.detach() + (cheap - cheap.detach())

    port = copy.deepcopy(pretrained())
    port.transformer.h[3].mlp.act = Sigmoidal()
    report = oa.check_same(pretrained(), port, [tokens()])
    assert report.layer == "transformer.h.3.mlp.act", report


def test_a_tiny_gpt2_with_the_exact_gelu():
    def tiny(activation):
        torch.manual_seed(0)
        sizes = {"n_layer": 3, "n_embd": 32, "n_head": 4, "vocab_size": 99}
        config = transformers.GPT2Config(**sizes, activation_function=activation)
        return transformers.GPT2LMHeadModel(config).eval()

    batch = {"input_ids": torch.arange(16).reshape(2, 8) * 5}
    report = oa.check_same(tiny("gelu_new"), tiny("gelu"), [batch])
    assert report.layer == "transformer.h.0.mlp.act", report


def test_eager_attention_and_sdpa_differ_only_at_the_padding():
    pair = pretrained(), pretrained("sdpa"), [tokens(TEXTS, "left")]
    assert "Only masked places differ" in repr(oa.check_same(*pair))
    assert oa.assert_same(*pair, where=real_tokens).gradients


def test_a_bfloat16_copy_passes_with_its_precision():
    pair = pretrained(), copy.deepcopy(pretrained()).bfloat16(), [tokens()]
    assert 'precision="bfloat16"' in repr(oa.check_same(*pair))
    oa.assert_same(*pair, precision="bfloat16")


def test_a_wrong_layer_fails_in_bfloat16_too():
    port = copy.deepcopy(pretrained()).bfloat16()
    port.transformer.h[3].mlp.c_fc.bias.data.zero_()
    report = oa.check_same(pretrained(), port, [tokens()], precision="bfloat16")
    assert report.layer == "transformer.h.3.mlp.c_fc", report
