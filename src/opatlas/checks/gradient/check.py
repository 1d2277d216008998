"""The entry points: the user's own input first, and then others of its kind."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opatlas.calls import undo
from opatlas.calls.library import Stateful
from opatlas.calls.marked import Marked
from opatlas.calls.state import State, guarded
from opatlas.checks.gradient.automatic import Automatic
from opatlas.checks.gradient.handwritten import HandWritten
from opatlas.checks.gradient.inputs import Inputs
from opatlas.checks.gradient.passes import Passes
from opatlas.checks.gradient.report import GradReport, Spot
from opatlas.checks.gradient.stages import check_orders
from opatlas.checks.reading import require_integer
from opatlas.values.messages import brief, describe, require_function, some_of

if TYPE_CHECKING:  # a plain check has no need of the variations, so they are loaded late
    from opatlas.checks.gradient.variations import Setting

MAX_UNASKED = 2**22  # elements that are checked though nobody asked for their gradient
CONSTANT = "If {} is a constant, make the other arguments ask for a gradient."
MAX_ORDER = 8  # each order costs several times the last


def check_grad(
    f: Callable, *inputs: Any, vjp: Callable | None = None, order: int = 1, seed: int = 0
) -> GradReport:
    """Compare the gradient of ``f(*inputs)`` with finite differences, and name a wrong entry.

    With ``vjp``, both functions get NumPy arrays, and ``vjp(g, *inputs)`` returns the gradient of
    each floating-point array argument. Without it, the gradient is that of the inputs' own
    library: PyTorch, JAX, Paddle, or opatlas for its tensors and for plain arrays. Then
    ``order=k`` checks every order up to k. The report is truthy only if it is a pass.

    Arguments and results may be nested in lists, tuples, dicts, dataclasses and pytrees. If ``f``
    or an argument is a PyTorch or Paddle module, its trainable parameters are checked too.
    Flags are tried both ways, and weights that are all ones or all zeros also at other values.

    >>> x = np.array([1.0, 2.0, 3.0])
    >>> oa.check_grad(np.square, x, vjp=lambda g, x: 2 * g * np.minimum(x, 2))
    Fail at order 1: A derivative is wrong.
      argument 0, index (2,)
      output   0, index (2,)
      expected 6
      got      4
    """
    return _check("check_grad", f, inputs, vjp, order, seed)


def assert_grad(
    f: Callable, *inputs: Any, vjp: Callable | None = None, order: int = 1, seed: int = 0
) -> GradReport:
    """:func:`check_grad` for a test suite: raise AssertionError unless the verdict is a pass.

    >>> oa.assert_grad(lambda x: oa.tile(x, [2]) ** 3, np.array([1.0, 2.0]), order=3).status
    'pass'
    """
    __tracebackhide__ = True  # pytest then points at the caller
    return _check("assert_grad", f, inputs, vjp, order, seed).asserted()


def _check(
    caller: str, f: Callable, args: tuple[Any, ...], vjp: Callable | None, order: int, seed: int
) -> GradReport:
    _require_valid(caller, f, vjp, order, seed)
    # For plain NumPy, keeping generators that the code never names would double the time.
    keeping = guarded if vjp is None or isinstance(f, Marked) else undo.undoing
    return keeping(_Check(caller, f, vjp, order, seed).run, args)


class _Check(NamedTuple):
    caller: str
    f: Callable
    vjp: Callable | None
    order: int
    seed: int

    @np.errstate(all="ignore")  # a step may well leave the domain of f
    def run(self, args: tuple[Any, ...]) -> GradReport:
        undo.keep_warning_filters()
        report, passes = self._at(args)
        if not report or _is_plain(passes.inputs, passes.state):
            return report
        from opatlas.checks.gradient.variations import other_inputs

        others = other_inputs(passes.inputs, passes.state, report.unchecked)
        for words, remedy, settings, if_refused in others:
            if if_refused and undo.undoing(self._takes, if_refused):
                continue
            taken = [setting for setting in settings if undo.undoing(self._takes, setting)]
            found = [undo.undoing(self._at_other, passes.state, setting) for setting in taken]
            if not found:
                continue
            # A backward that is written for these very shapes may return them whatever it gets.
            if all(
                _is_wrong(other) and "has the wrong shape" not in other.message for other in found
            ):
                return _remarked(found[0], [f"That is with {words}.", remedy])
            if not any(found):
                report = _remarked(report, [f"With {words}: {found[0].message}"])
        return report

    def _takes(self, setting: "Setting") -> bool:
        """An input for which f raises an error, or gives NaN, is not one that it is meant for."""
        try:
            inputs = Inputs(self.caller, self.f, setting.args)
            other = Automatic(inputs) if self.vjp is None else HandWritten(inputs, self.vjp)
            return not any(np.isnan(y).any() for y in other.forward(other.xs))
        except Exception:
            return False

    def _at_other(self, state: State, setting: "Setting") -> GradReport:
        state.lend(setting.lent)
        try:
            return self._at(setting.args)[0]
        except Exception as error:
            return GradReport("inconclusive", f"f raised {type(error).__name__}: {error!s:.200}.")

    def _at(self, args: tuple[Any, ...]) -> tuple[GradReport, Passes]:
        inputs = Inputs(self.caller, self.f, args)
        if self.vjp is not None:
            return self._report(HandWritten(inputs, self.vjp))
        report, passes = self._with_constants(args, Automatic(inputs), ())
        spot = Spot(report.argument, report.path or ())
        is_left_at_zero = report.got == 0 and report.order == 1 and spot.position
        if not is_left_at_zero or inputs.library().is_tracked(inputs.given.get(spot)):
            return report, passes
        from opatlas.checks.gradient.variations import masks_and_tables

        # Nobody said which arguments want a gradient, and a mask or a table is not meant to.
        if spot in (constants := masks_and_tables(inputs)):
            passes = Automatic(Inputs(self.caller, self.f, args), constants=constants)
            return self._with_constants(args, passes, constants)
        if isinstance(inputs.library(), Stateful):
            report = _remarked(report, [CONSTANT.format(spot.name())])
        return report, passes

    def _with_constants(
        self, args: tuple[Any, ...], passes: Automatic, constants: Collection[Spot]
    ) -> tuple[GradReport, Passes]:
        if extras := self._answered(args, passes.unasked, passes.inputs):
            inputs = Inputs(self.caller, self.f, args)
            report, more = self._report(Automatic(inputs, extras, constants))
            if report or _is_wrong(report):
                return report, more
        return self._report(passes)

    def _answered(self, args: tuple[Any, ...], unasked: list[Spot], inputs: Inputs) -> set[Spot]:
        """What did not ask for a gradient, and gets one when it does. The rest are constants."""
        if not unasked or sum(inputs.floats[spot].size for spot in unasked) > MAX_UNASKED:
            return set()
        try:
            passes = Automatic(Inputs(self.caller, self.f, args), set(unasked))
            return passes.answered().intersection(unasked)
        except Exception:  # f may write to one of them, or have no derivative for it
            handed = [spot for spot in unasked if spot not in inputs.in_modules]
            groups = [[spot] for spot in handed] + [[s for s in unasked if s not in handed]]
            if len(list(filter(None, groups))) == 1:
                return set()
            return {spot for group in groups for spot in self._answered(args, group, inputs)}

    def _report(self, passes: Passes) -> tuple[GradReport, Passes]:
        report, inputs = check_orders(passes, self.order, self.seed), passes.inputs
        if passes.has_written:
            inputs.note("The backward writes to g, its cotangent, which other layers may share.")
        remarks = list(inputs.notes)
        if inputs.unchecked:
            remarks.append(f"Not checked: {some_of(list(inputs.unchecked))}.")
            report = replace(report, unchecked=tuple(inputs.unchecked))
        return _remarked(report, remarks), passes


def _is_plain(inputs: Inputs, state: State) -> bool:
    """Many checks have just one array, with no axis of size 1, and need look no further."""
    if len(inputs.leaves) > 1 or state.held:
        return False
    return all(1 not in array.shape for array in inputs.floats.values())


def _is_wrong(report: GradReport) -> bool:
    """What is of our own making, a backward may refuse with an error."""
    return report.status == "fail" and not report.message.startswith("The backward raised")


def _remarked(report: GradReport, remarks: list[str]) -> GradReport:
    return replace(report, message=" ".join([report.message, *remarks])) if remarks else report


def _require_valid(caller: str, f: Any, vjp: Any, order: Any, seed: Any) -> None:
    require_function(f, f"{caller}: f")
    if vjp is not None and not callable(vjp):
        raise TypeError(f"{caller}: vjp must be a function or None, got {describe(vjp)}")
    require_integer(order, 1, f"{caller}: order")
    require_integer(seed, 0, f"{caller}: seed")
    if order > MAX_ORDER:
        raise ValueError(f"{caller}: order is above the limit of {MAX_ORDER}, got {brief(order)}")
    if vjp is not None and order > 1:
        raise ValueError(
            f"{caller}: order must be 1 with a vjp, got {order}. A NumPy vjp has no backward of "
            "its own; to check one that you wrote, pass the vjp as f and that backward as vjp"
        )
