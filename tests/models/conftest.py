"""Pretrained models are downloaded by name, so these tests have a make target of their own."""

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("TRITON_INTERPRET", "1")  # Triton's kernels then run on the CPU
