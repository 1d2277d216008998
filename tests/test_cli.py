import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import opatlas as oa
from opatlas.checks.kernel.worker import load_function
from opatlas.cli import main
from opatlas.frameworks import BACKENDS
from scenes import still_in

needs_posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals or a pseudo-terminal")

KERNELS = """
import ctypes, os, pathlib, subprocess, sys, time
import numpy as np

def tile(x, repeats):
    return np.tile(x, repeats)

def tile_grad(g, x, repeats):
    return np.zeros_like(x)

def chatty(shape, dtype):
    print("launching")
    return np.ones(shape, dtype)

def segfaults(shape, dtype):
    if shape == (33,):
        ctypes.string_at(1)
    return np.ones(shape, dtype)

def forks_and_aborts(shape, dtype):
    if os.fork() == 0:
        time.sleep(100)
    os.abort()

def complains(shape, dtype):
    raise RuntimeError(chr(0x5F62))

def always_exits(shape, dtype):
    os._exit(7)

def aborts_on_invalid(shape, dtype):
    if -1 in shape:
        os.abort()
    return np.ones(shape, dtype)

def hangs(shape, dtype):
    if shape == (33,):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        pathlib.Path("pids.part").write_text(f"{os.getpid()} {child.pid}")
        os.rename("pids.part", "pids")
        time.sleep(100)
    return np.ones(shape, dtype)
"""


@pytest.fixture
def opatlas(tmp_path, monkeypatch, capfd):
    """Runs a command line in a folder that has kernels.py; gives (status, stdout, stderr)."""
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "broken.py").write_text("def kernel(:\n")
    (tmp_path / "fatal.py").write_text("import os\nos._exit(3)\n")
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capfd.readouterr())


def eventually(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def is_running(pid):
    # An orphan that has died stays listed, as a zombie, until init collects it.
    try:
        os.kill(pid, 0)
        return not Path("/proc").exists() or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def all_ended():
    pids = [int(pid) for pid in Path("pids").read_text().split()]
    return eventually(lambda: not any(map(is_running, pids)))


def test_a_pass(opatlas):
    status, out, err = opatlas("check tile --dtypes float32,bfloat16 kernels:tile")
    assert (status, err) == (0, "")
    assert out.startswith("Pass: tile passes") and "in bfloat16, float32." in out


def test_a_failure_with_its_files(opatlas):
    files = "--json r.json --html r.html"
    status, out, _ = opatlas(
        f"check tile kernels.py:tile --vjp kernels.py:tile_grad --dtypes float32 {files}"
    )
    assert status == 1 and "x.grad should be" in out
    written = json.loads(Path("r.json").read_text())
    assert written["status"] == "fail"
    assert written["reports"][0]["failures"][0]["case"] == "float32-x()-()-vjp"
    assert "<svg" in still_in(Path("r.html").read_text())


def test_what_a_kernel_prints_stays_out_of_the_report(opatlas):
    status, out, err = opatlas("check ones kernels.py:chatty --cases int8-(3,3)")
    assert (status, out) == (0, "Pass: ones passes 1 case in int8.\n") and "launching" in err


def test_no_case_is_no_pass(opatlas):
    status, out, _ = opatlas("check ones numpy:ones --cases none")
    assert status == 1 and "nothing was checked" in out


def test_a_whole_back_end(opatlas, monkeypatch):
    monkeypatch.setattr(BACKENDS["numpy"], "spellings", {"eye": "", "split_ids": "", "ones": ""})
    status, out, _ = opatlas("check --backend numpy --dtypes float16")
    assert status == 0 and "Pass: eye" in out and "Pass: ones" in out and "split_ids" not in out


@needs_posix
def test_a_crash_is_reported_and_the_rest_is_run(opatlas):
    status, out, _ = opatlas("check ones kernels.py:segfaults --dtypes int8")
    assert status == 1 and "fails 1 of" in out and "not run" not in out
    assert "ones((33,), int8): killed the process (SIGSEGV)" in out


@needs_posix
def test_a_crash_is_a_crash_though_a_child_lives_on(opatlas):
    status, out, _ = opatlas("check ones kernels.py:forks_and_aborts --cases int8-(3,)")
    assert status == 1 and "killed the process (SIGABRT)" in out


def test_each_file_gets_its_own_neighbours(opatlas):
    bodies = {"a": "np.flip(x, axes)", "b": "x"}
    for folder, body in bodies.items():
        Path(folder).mkdir()
        Path(folder, "impl.py").write_text(f"import numpy as np\nflip = lambda x, axes: {body}\n")
    Path("a/fw.py").write_text("from impl import flip as k\n")
    Path("b/bw.py").write_text("import impl\nv = lambda g, x, axes: impl.flip(g, axes)\n")
    status, out, _ = opatlas("check flip a/fw.py:k --vjp b/bw.py:v --cases float32-x(3,)*")
    assert status == 1 and "flip vjp(" in out and "\nflip(" not in out


def test_a_file_may_end_in_capitals(opatlas):
    Path("k.PY").write_text("from numpy import ones\n")
    assert opatlas("check ones k.PY:ones --cases int8-(3,)")[0] == 0


@needs_posix
@pytest.mark.parametrize("is_closed", [False, True], ids=["cp1252", "a closed pipe"])
def test_the_status_and_the_json_do_not_depend_on_the_terminal(opatlas, is_closed):
    line = "-m opatlas check ones kernels.py:complains --cases int8-(3,) --json r.json"
    reader, writer = os.pipe()
    if is_closed:
        os.close(reader)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run(
        [sys.executable, *line.split()], stdout=writer, stderr=subprocess.PIPE, env=environment
    )
    os.close(writer)
    assert (run.returncode, run.stderr) == (1, b"")
    assert "形" in json.loads(Path("r.json").read_text())["reports"][0]["failures"][0]["message"]
    if not is_closed:
        with open(reader) as shown:
            assert "\\u5f62" in shown.read()


def test_a_rule_may_be_waived(opatlas):
    Path("k.py").write_text("gather = lambda x, index, axis: x.take(index, axis, mode='clip')\n")
    line = "check gather k.py:gather --dtypes int8 --cases int8-x(3,)*"
    status, out, _ = opatlas(line)
    assert status == 1 and "--waive negative-indices" in out
    status, out, _ = opatlas(f"{line} --waive negative-indices")
    assert status == 0 and "Waived, so not checked: negative-indices." in out


def test_a_kernel_that_always_dies_is_given_up(opatlas):
    status, out, _ = opatlas("check ones kernels.py:always_exits")
    assert status == 1 and "(exit 7)" in out and "fails 3 of 3" in out and "not run" in out


@needs_posix
def test_a_crash_on_invalid_input_is_listed_apart(opatlas):
    status, out, _ = opatlas("check ones kernels.py:aborts_on_invalid --dtypes int8")
    assert status == 0 and "ones((2, -1), float32), which killed the process (SIGABRT)" in out


@needs_posix
def test_a_stall_is_reported_and_ended(opatlas):
    status, out, _ = opatlas("check ones kernels.py:hangs --dtypes int8 --timeout 2")
    assert status == 1 and "ones((33,), int8): did not return within 2 s" in out
    assert all_ended()


@needs_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupt_leaves_no_process(opatlas, name):
    sent = signal.Signals[name]
    command = [sys.executable, "-m", "opatlas", "check", "ones", "kernels.py:hangs"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's & ignores it
    ) as process:
        assert eventually(Path("pids").exists)
        process.send_signal(sent)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-sent if sent == signal.SIGKILL else 130)
    assert all_ended()


@needs_posix
def test_progress_shows_on_a_terminal():
    screen, terminal = os.openpty()
    code = "import opatlas.cli as c, opatlas.checks.progress as p; p.QUIET = 0; c.main()"
    command = [sys.executable, "-c", code, "check", "ones", "numpy:ones", "--cases", "*-()"]
    environment = os.environ | {"OPATLAS_PROGRESS": "1"}
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, env=environment, check=True)
    os.write(terminal, b".")  # so that reading does not wait, if nothing was shown
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"Still checking: 1 case" in shown


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("chek", "did you mean 'check'?"),
        ("check", "needs one operator and one kernel"),
        ("check tile", "opatlas check tile my_kernels.py:kernel"),
        ("check tiel kernels.py:tile", "did you mean 'tile'?"),
        ("check ones kernels.py:tiles --dtypes int8", "did you mean 'tile'?"),
        ("check ones fatal.py:kernel --dtypes int8", "loading the kernel killed the process"),
        ("check ones numpy:ones --dtypes flaot32", "did you mean 'float32'?"),
        ("check ones numpy:ones --tmeout 3", "did you mean '--timeout'?"),
        ("check ones numpy:ones --timeout 0", "above 0"),
        ("check ones numpy:ones --timeout soon", "invalid float value"),
        ("check ones numpy:ones --json no/such.json", "folder that exists"),
        ("check ones numpy:ones --vjp numpy:ones", "ones has no gradient"),
        ("check ones numpy:ones --device cuda", "needs a --library or a --backend"),
        ("check ones numpy:ones --backend numpy", "not both"),
        ("check ones kernels.py:chatty --json kernels.py", "would overwrite 'kernels.py'"),
        ("check ones numpy:ones --html ./kernels.py", "would overwrite 'kernels.py'"),
        ("check ones numpy:ones --json r --html ./r", "two files"),
        (f"check ones numpy:ones --json {'r' * 300}.json", "too long"),
        ("check ones numpy:ones --waive negative-indexes", "did you mean 'negative-indices'?"),
        ("check ones numpy:ones --library pytorch", "did you mean 'torch'?"),
        ("check flip numpy:flip --gradients", "needs a --vjp, or a --library"),
        ("check --backend pytorch", "did you mean 'torch'?"),
        ("check split_ids --backend onnx", "no spelling of split_ids"),
        ("check ones --backend numpy --device cuda", "NumPy has no device 'cuda'"),
        ("list tile", "unrecognized arguments"),
    ],
)
def test_a_usage_error_is_one_line(opatlas, line, words):
    status, out, err = opatlas(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("kernels.py", "FILE.py:FUNCTION"),
        ("kernel.py:tile", "did you mean 'kernels.py'"),
        ("numpy:pi", "must be a function, got float"),
        ("broken.py:kernel", "raised SyntaxError"),
        ("no_such_module:kernel", "raised ModuleNotFoundError"),
    ],
)
def test_a_function_that_cannot_be_loaded(opatlas, monkeypatch, target, words):
    monkeypatch.setattr(sys, "path", [*sys.path])
    with pytest.raises(ValueError, match=words):
        load_function(target)


def test_list_and_version(opatlas):
    assert "kernel(num_rows, num_columns, dtype)" in opatlas("list")[1]
    assert opatlas("--version") == (0, f"opatlas {oa.__version__}\n", "")


def test_importing_loads_nothing_heavy():
    heavy = {"torch", "jax", "paddle", "onnx", "onnxruntime", "pytest", "matplotlib"}
    code = f"import sys, opatlas.cli; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
