"""The recipes that need Triton, or PyTorch's exporter to ONNX."""

import pytest

from recipes import run


def test_the_triton_kernel_passes_and_needs_a_contiguous_input(tmp_path):
    pytest.importorskip("triton")  # it is built for Linux alone
    run("triton", tmp_path)
    with pytest.raises(AssertionError, match="in memory"):
        run("triton", tmp_path, without="        x = x.contiguous()\n")


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_the_onnx_export_passes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("onnxruntime", tmp_path)
