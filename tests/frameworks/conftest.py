"""Less time in the JAX compiler and in the garbage collector, for the same checks."""

import gc
import os

# They compile thousands of tiny functions, and XLA's older code generator is the quicker at it.
# `make record` keeps the default one, and test_record.py holds both to the same results.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
)
# The tensors are small, and a second thread would only spin while it waits for a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(50_000)


def pytest_collection_finish():
    """The frameworks' own objects never die, so the collector need not walk through them again."""
    gc.freeze()
