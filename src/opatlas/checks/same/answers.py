"""What the two sides give for one set of values, brought under the same names."""

from contextlib import suppress
from functools import cache, partial

import numpy as np

from opatlas.calls.compare import has_changed
from opatlas.checks.examples.given import Values
from opatlas.checks.failure import Failure, spell_error, where_raised
from opatlas.checks.same.counterparts import Link, is_live
from opatlas.checks.same.parts import Part
from opatlas.checks.same.side import Side
from opatlas.checks.same.sides import Sides, outline_of
from opatlas.checks.same.snippet import PortCase
from opatlas.checks.same.trial import Trial
from opatlas.values.dtypes import FLOATS, INT64, cast


class Answers:
    """Making one runs the reference, and raises `Refused` if that does."""

    def __init__(self, sides: Sides, trial: Trial, values: Values, g: Values | None = None) -> None:
        self.sides, self.trial, self.values = sides, trial, values
        self.g = g or sides.cotangents(trial, values)
        self.expected = sides.expected(trial, values, self.g)
        if not trial.gradient:  # so that the trial of its gradients need not make this call again
            sides.outlines.setdefault(trial, outline_of(self.expected))
        self.case = PortCase(trial, sides)
        self.got: Values = {}
        self.links: list[Link] = []
        self.wrong: Values = {}

    def _run_candidate(self) -> Failure[PortCase] | None:
        candidate = self.sides.candidate
        try:
            self.got = candidate.run(self.trial, self.values, self.g)
        except (Exception, SystemExit) as error:
            kind = "unsupported" if candidate.adapter.declines(error) else "raised"
            whose = "the candidate" if self.g is None else "differentiating the candidate"
            return Failure(
                self.case, kind, f"{whose} {spell_error(error)}", where=where_raised(error)
            )
        return None

    def _align(self) -> Failure[PortCase] | None:
        """Set aside what differs only as the libraries do, and compare the structures."""
        reference, candidate = self.sides.both
        for path, name in self.trial.given.names.items():
            update = f"new {name}"
            if update in self.got and path not in reference.written:
                return Failure(self.case, "misbehaved", f"the candidate wrote to its input {name}")
            if update in self.expected and path not in candidate.written:
                self._doubt_write(name, self.values[path], self.expected[update])
            if (update in self.got) != (update in self.expected):
                del (self.got if update in self.got else self.expected)[update]
        self._link_parts()
        if self.expected.keys() != self.got.keys():
            should, has = (", ".join([*r][:8]) or "nothing" for r in (self.expected, self.got))
            return Failure(self.case, "structure", f"the result should hold {should} but has {has}")
        coarse = self.sides.leeway.dtype
        for name, array in self.expected.items() if coarse is not None else ():
            if self.got[name].dtype == coarse and array.dtype in FLOATS:
                self.got[name] = cast(self.got[name], array.dtype)
        if "jax" in (reference.adapter.name, candidate.adapter.name):  # its indices have 32 bits
            for name, array in self.expected.items():
                if {array.dtype.name, self.got[name].dtype.name} == {"int32", "int64"}:
                    self.expected[name] = array.astype(INT64)
                    self.got[name] = self.got[name].astype(INT64)
        return None

    def _doubt_write(self, name: str, before: np.ndarray, after: np.ndarray) -> None:
        """A reference that works in place, and returns its argument, has hidden nothing there."""
        results = [array for key, array in self.expected.items() if key.startswith("out")]
        is_shown = any(not has_changed(after, array) for array in [before, *results])
        if not is_shown and not self.trial.given.variation:
            self.sides.doubt = self.sides.doubt or (
                f"Only the reference writes to {name}. Let both return the new {name} or, if it is "
                "not needed, let the reference work on a copy."
            )

    def _link_parts(self) -> None:
        """Keep the results of the parts that have counterparts, under the reference's names."""
        sides, given = self.sides, self.trial.given
        ours, theirs = sides.reference.parts[given], sides.candidate.parts[given]
        is_read = cache(partial(sides.is_read, self.trial, self.values))
        self.links = sides.counterparts[given].links(self.expected, self.got, is_read)
        linked = {part for link in self.links for part in link[:2]}
        for whose, parts, results in [
            ("reference", ours, self.expected),
            ("candidate", theirs, self.got),
        ]:
            if lone := [p.name for p in parts if p not in linked and is_live(p, results)]:
                sides.note_lone(whose, lone, is_trainable=self.trial.gradient)
        # A buffer that was not written to holds what it was given.
        expected = self._as_lent(sides.reference, [link.ours for link in self.links])
        expected = {name: self.expected.get(name, array) for name, array in expected.items()}
        got = self._as_lent(sides.candidate, [link.theirs for link in self.links])
        got = self._under_our_names(got | self.got)
        # Two caches may grow in steps of their own.
        alike = [name for name, array in expected.items() if array.shape == got[name].shape]
        labels = {part.label for part in ours}
        self.expected = {name: a for name, a in self.expected.items() if name not in labels}
        self.got = {name: a for name, a in got.items() if name not in labels}
        self.expected |= {name: expected[name] for name in alike}
        self.got |= {name: got[name] for name in alike}

    def _as_lent(self, side: Side, parts: list[Part]) -> Values:
        moved = side.moved(self.trial)
        return {part.label: moved.get(part.path, part.values) for part in parts}

    def _under_our_names(self, got: Values) -> Values:
        labels = {part.label for part in self.sides.candidate.parts[self.trial.given]}
        renamed = {name: array for name, array in got.items() if name not in labels}
        for link in self.links:
            if link.theirs.label in got:
                renamed[link.ours.label] = link.turned(got[link.theirs.label])
        return renamed

    def _run(self, side: Side, values: Values, g: Values | None, wide: bool = False) -> Values:
        with suppress(Exception):  # then there is nothing to measure
            results = side.run(self.trial, values, g, wide)
            return results if side is self.sides.reference else self._under_our_names(results)
        return {}
