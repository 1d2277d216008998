import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import loops
import opatlas as oa
from checks.kernel import zoo
from opatlas.calls.layouts import EVERYDAY
from opatlas.checks.kernel import assert_case, find_case, pytest_cases, reference
from opatlas.checks.kernel.cases import listed_cases, make_cases
from opatlas.checks.kernel.reading import checkable
from opatlas.core.registry import OPERATORS
from opatlas.values.dtypes import DTYPES, FLOAT64
from opatlas.values.nesting import leaves
from scenes import still_in


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kernel", "vjp"), zoo.RIGHT)
def test_right_kernels_pass_in_every_dtype(name, kernel, vjp):
    report = oa.assert_op(name, kernel, vjp)
    assert len({case.dtype for case in report.passed}) == (8 if name == "split_ids" else 15)
    assert any(case.gradient for case in report.passed) == bool(vjp)


@pytest.mark.parametrize("fault", zoo.WRONG_KERNELS)
def test_wrong_kernels_fail_and_are_explained(fault):
    name, kernel, dtypes, words = zoo.WRONG_KERNELS[fault]
    report = oa.check_op(name, kernel, dtypes=dtypes)
    assert report.status == "fail" and not report
    assert words in repr(report)


@pytest.mark.slow
@pytest.mark.parametrize("fault", zoo.WRONG_TILE_VJPS)
def test_wrong_vjps_fail_and_are_explained(fault):
    vjp, dtypes, words = zoo.WRONG_TILE_VJPS[fault]
    report = oa.check_op("tile", np.tile, vjp, dtypes)
    assert report.failures and all(failure.case.gradient for failure in report.failures)
    assert words in repr(report)


@pytest.mark.slow
def test_complex_gradients_are_checked_on_request():
    def real_only(g, x, repeats):
        return zoo.tile_vjp(g.real, x, repeats).astype(g.dtype)

    assert oa.check_op("tile", np.tile, zoo.tile_vjp, ["complex64"])
    assert "imaginary" in repr(oa.check_op("tile", np.tile, real_only, ["complex64"]))


def test_a_gradient_sent_to_the_wrong_shard_is_named():
    def reversed_rows(g, ids, shards):
        return None, [part[::-1] for part in zoo.merge_vjp(g, ids, shards)]

    report = oa.check_op("merge_ids", zoo.merge_ids, reversed_rows, ["float32"])
    assert re.match(r"shards\[\d\]\.grad\[0(, 0)?\] should be", report.failures[0].message)


def test_the_reference_agrees_with_plain_loops():
    for case in make_cases(OPERATORS["tile"], [FLOAT64], gradients=True):
        if case.size < 300 and case.gradient:
            x, repeats = case.args
            loops.assert_same(reference.forward(case.operator, case.args), loops.tile(x, repeats))
            [got] = reference.backward(case.operator, case.args, case.g)
            np.testing.assert_allclose(got, loops.tile_grad(case.g, x.shape, repeats), rtol=1e-12)


def test_the_smallest_failure_comes_first_with_its_wrong_element():
    report = oa.check_op("tile", zoo.interleaves, dtypes=["int32"])
    first = report.failures[0]
    (x, _) = first.case.arguments()
    assert (first.case.id, first.index) == ("int32-x(2,)-(2,)", (1,))
    assert (first.expected, first.got) == (x[1], x[0])
    assert first.message == "out[1] should be x[1] but is x[0]; 2 of 4 elements differ"
    assert [len(group) for group in report.groups] == [len(report.failures)]
    assert "<svg" in still_in(report._repr_html_())
    assert json.loads(json.dumps(report.to_dict()))["failures"][0]["index"] == [1]


def test_two_faults_get_two_groups():
    def kernel(x, repeats):
        return zoo.ignores_strides(x.astype(np.float32), repeats).astype(x.dtype)

    causes = [group[0].cause or "" for group in oa.check_op("tile", kernel, None, "int32").groups]
    assert any("contiguous" in cause for cause in causes)
    assert any("float32" in cause for cause in causes)


def test_no_cause_is_named_on_a_lucky_match():
    rng = np.random.default_rng(0)

    def shuffles(x, repeats):
        out = np.tile(x, repeats)
        return rng.permutation(out.ravel()).reshape(out.shape)

    report = oa.check_op("tile", shuffles, dtypes=["bool", "int8"])
    assert any(any(failure.evidence.values()) for failure in report.failures)
    assert {failure.cause for failure in report.failures} == {None}


@pytest.mark.parametrize("name", ["tile", "full_like", "merge_ids"])
def test_every_snippet_makes_the_same_call(name):
    operator = OPERATORS[name]
    cases = make_cases(operator, [DTYPES["bfloat16"], DTYPES["complex64"]], operator.has_gradient)
    written = [case for case in cases if "find_case" not in case.snippet()]
    assert {case.variant for case in written} >= {"hard", "strided"}
    for case in [*written, cases[-1]]:
        calls = []

        def note(*args, calls=calls):
            calls.append(args)

        exec(case.snippet(), {"vjp" if case.gradient else "kernel": note})
        assert repr(calls) == repr([case.arguments()])
        for a, b in zip(leaves(calls), leaves(case.arguments()), strict=True):
            assert a.tobytes() == b.tobytes()
            assert a.size < 2 or a.strides == b.strides


@pytest.mark.parametrize("name", checkable())
def test_cases_have_unique_ids_and_cover_the_edges(name):
    cases = listed_cases(OPERATORS[name], [DTYPES["int64"]], gradients=False)
    assert len({case.id for case in cases}) == len(cases)
    outputs = [leaves(reference.forward(case.operator, case.args)) for case in cases]
    sizes = [sum(y.size for y in parts) for parts in outputs]
    assert min(sizes) == 0 and max(sizes) > 1024
    inputs = [a for case in cases if case.variant in EVERYDAY for a in leaves(case.arguments())]
    assert any(not a.flags.c_contiguous for a in inputs) == bool(leaves(cases[0].args))
    assert find_case(name, cases[-1].id).size == cases[-1].size


def test_invalid_input_is_listed_apart():
    def truncates(rows, columns, dtype):
        return np.eye(int(rows), int(columns), dtype=dtype)

    report = oa.check_op("eye", truncates, dtypes="float32")
    assert report and report.accepted == ["eye(2.5, 2, float32)", "eye(True, 2, float32)"]
    assert "eye(2.5, 2, float32)" in repr(report)


def declining(refuses):
    def kernel(shape, dtype):
        if refuses(shape, dtype):
            raise NotImplementedError
        return np.ones(shape, dtype)

    return kernel


def test_a_missing_dtype_is_unsupported_unless_it_was_asked_for():
    kernel = declining(lambda shape, dtype: dtype.name == "bfloat16")
    report = oa.check_op("ones", kernel)
    assert report and report.unsupported == ["bfloat16"]
    assert not oa.check_op("ones", kernel, dtypes=["float32", "bfloat16"])


def test_declining_some_shapes_is_a_failure():
    report = oa.check_op("ones", declining(lambda shape, dtype: 0 in shape))
    assert report.failures and not report.unsupported


def test_checking_nothing_is_not_a_pass():
    def no_vjp(*args):
        raise NotImplementedError

    for report in [
        oa.check_op("ones", np.ones, dtypes=[]),
        oa.check_op("ones", declining(lambda shape, dtype: True)),
        oa.check_op("split_ids", zoo.split_ids, dtypes=["float32"]),
        oa.check_op("reshape", np.reshape, no_vjp),
    ]:
        assert report.status == "fail" and "checked" in report.incomplete


def test_assert_op_raises_the_report():
    with pytest.raises(AssertionError, match="repeat_interleave"):
        oa.assert_op(oa.tile, zoo.interleaves, dtypes=np.int8)


def test_a_kernels_message_is_escaped():
    def kernel(shape, dtype):
        raise RuntimeError("<script>alert(1)</script>")

    html = oa.check_op("ones", kernel, dtypes="int8")._repr_html_()
    assert "<script>" not in html and "&lt;script&gt;" in html


@pytest.mark.parametrize(
    ("error", "words", "args"),
    [
        (ValueError, "name .* got 'tiel'; did you mean 'tile'", ("tiel", np.tile)),
        (TypeError, "name must be an operator's name", (np.tile, "tile")),
        (TypeError, "kernel must be a function, got NoneType", ("tile", None)),
        (TypeError, "vjp must be a function, got list", ("tile", np.tile, ["float32"])),
        (ValueError, "eye has no gradient", ("eye", np.eye, np.eye)),
        (ValueError, "dtypes .* did you mean 'bfloat16'", ("tile", np.tile, None, ["bfloat"])),
        (TypeError, "dtypes must be one of", ("tile", np.tile, None, [32])),
    ],
)
def test_bad_arguments(error, words, args):
    with pytest.raises(error, match=f"^check_op: {words}"):
        oa.check_op(*args)


SUITE = """
import numpy as np
import pytest
from opatlas.checks.kernel import assert_case, pytest_cases

def kernel(rows, columns, dtype):
    return np.eye(rows or 1, columns if columns != 1025 else 1, dtype=dtype)

@pytest.mark.parametrize("case", pytest_cases("eye", "int8", known_failures={"*-0-*": "no rows"}))
def test_eye(case):
    assert_case(case, kernel)
"""


def test_the_cases_run_in_a_users_own_suite(tmp_path):
    (tmp_path / "test_mine.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "FAILED test_mine.py::test_eye[int8-2-1025]" in output
    assert "1 failed" in output and "2 xfailed" in output


def test_pytest_cases_refuses_to_check_nothing():
    with pytest.raises(ValueError, match="must match some id, got 'flaot32-"):
        pytest_cases("eye", known_failures={"flaot32-*": "a typo"})
    with pytest.raises(ValueError, match="must hold one that split_ids has"):
        pytest_cases("split_ids", "float32")
    with pytest.raises(TypeError, match="vjp must be a function"):
        assert_case(find_case("tile", "float32-x(2,)-(2,)-vjp"), np.tile)


def test_the_books_pytest_example(monkeypatch):
    page = (Path(__file__).parents[3] / "book" / "kernel-checker.md").read_text(encoding="utf-8")
    kernels = SimpleNamespace(tile=np.tile, tile_grad=zoo.tile_vjp)
    monkeypatch.setitem(sys.modules, "my_kernels", kernels)
    exec(re.search(r"```python\n(import pytest.*?)```", page, re.S)[1], names := {})
    assert {bool(param.marks) for param in names["CASES"]} == {True, False}
    for param in names["CASES"][:50]:
        names["test_tile"](*param.values)
