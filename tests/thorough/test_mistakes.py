"""Each mistake that an operator's cases list is made on purpose, and must be named."""

import pytest

import opatlas as oa
from opatlas.checks.kernel import reference
from opatlas.checks.kernel.reading import checkable
from opatlas.values.dtypes import FLOAT64


def where_it_runs(wrong, right):
    """A mistake that is made on every case that it can be made on."""

    def kernel(*args):
        try:
            return out if (out := wrong(*args)) is not None else right(*args)
        except Exception:
            return right(*args)

    return kernel


def our_vjp(operator):
    def vjp(g, *args):
        return reference.backward(operator, args, g)

    return vjp


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (name, cause)
        for name, operator in checkable().items()
        for cause in [*operator.lookalikes, *operator.wrong_gradients]
    ],
    ids=lambda text: text[:30],
)
def test_every_mistake_in_a_record_is_caught_and_named(name, cause):
    operator = checkable()[name]
    dtype = "int64" if name in ("split_ids", "one_hot", "shard_index") else FLOAT64
    if cause in operator.lookalikes:
        functions = [where_it_runs(operator.lookalikes[cause], operator.function)]
    else:
        functions = [
            operator.function,
            where_it_runs(operator.wrong_gradients[cause], our_vjp(operator)),
        ]
    report = oa.check_op(name, *functions, dtypes=[dtype])
    assert cause in [failure.cause for failure in report.failures]


def putting(wrong=""):
    def put(arr, indices, values, axis, reduce):
        if wrong == "refused" and reduce not in ("assign", "add"):
            raise NotImplementedError
        return oa.put_along_axis(arr, indices, values, axis, reduce, reduce != wrong).numpy()

    return put


def test_a_kernel_may_refuse_the_reductions_but_not_get_them_wrong():
    assert oa.check_op("put_along_axis", putting("refused"), dtypes="int8")
    report = oa.check_op("put_along_axis", putting("amax"), dtypes="int8")
    assert report.status == "fail" and "more-reductions" in repr(report)
