"""A browser has no ml_dtypes. Only bfloat16 may be missed there, and it must say why."""

import subprocess
import sys

SCRIPT = """
import sys
sys.modules["ml_dtypes"] = None
import numpy as np, opatlas as oa

x = np.arange(6, dtype="float16").reshape(2, 3)
assert oa.sum(oa.tile(x, [2, 1])).numpy() == 30
assert oa.check_grad(lambda x: oa.sin(oa.flip(x, 0)), x.astype("float64"))
assert oa.check_same(np.flip, lambda x: x[::-1], lambda n: (np.zeros(n),))
assert oa.show_grad(oa.tile, x, [2])
assert oa.check_op("zeros", np.zeros)
assert oa.check_op("flip", lambda x, axis: x, dtypes="float32").failures

for call in [
    lambda: oa.zeros([2], "bfloat16"),
    lambda: oa.to_tensor(x, "BFloat16"),
    lambda: oa.bfloat16_to_bits(1.0),
    lambda: oa.bfloat16_from_bits([1]),
    lambda: oa.check_op("zeros", np.zeros, dtypes="bfloat16"),
    lambda: oa.check_same(np.flip, np.flip, [(x,)], dtypes=["bfloat16"]),
]:
    try:
        print(call())
    except ValueError as error:
        print(error)
"""


def test_only_bfloat16_is_lost():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    messages = run.stdout.splitlines()
    assert len(messages) == 6
    assert all("bfloat16 needs the package ml_dtypes" in message for message in messages)
