"""A route that holds for all values, drawn with letters, and its gradient on the same layout."""

from dataclasses import replace

import numpy as np

from opatlas.pictures.arrow import Arrow
from opatlas.pictures.labels import MAX_TERMS, Content, names_of, spell_sum, spell_total
from opatlas.pictures.layout import RouteLayout
from opatlas.pictures.motion import Motion
from opatlas.pictures.svg import Cell, Drawing
from opatlas.routing.ports import name_of, rounding_of


class FixedForward(RouteLayout):
    @property
    def most(self) -> int:
        return 6 if self.labels.are_letters else 2

    def source_caption(self, source: int) -> str:
        where = names_of(self.targets, self.leaving[source], ", ", self.most)
        name = name_of(self.sources, source)
        return f"{name} goes to {where}" if where else f"{name} goes nowhere"

    def target_caption(self, target: int) -> str:
        name = name_of(self.targets, target)
        return Content.of(self.route, target).equation(name, self.sources, self.most)

    def notes(self) -> list[str]:
        return super().notes() + self.labels.note()

    def motion(self) -> Motion:
        return self.arrivals(self._so_far)

    def _so_far(self, target: int, arrived: list[int]) -> str | None:
        whole = Content.of(self.route, target)
        if len(arrived) == len(whole.sources):
            return None
        weights = dict(zip(whole.sources, whole.weights))
        part = whole._replace(sources=arrived, weights=[weights[source] for source in arrived])
        return "…" if self.labels.values else self.labels.cell(part).text


class FixedBackward(RouteLayout):
    backward = True

    @property
    def most(self) -> int:
        return MAX_TERMS if self.labels.are_letters else 4

    def source_caption(self, source: int) -> str:
        name, targets = name_of(self.sources, source), self.leaving[source]
        if not targets:
            return f"{name} = 0: it went nowhere, so nothing comes back"
        terms = [str(target + 1) for target in targets[: self.most]]
        if len(targets) == 1:
            terms = [name_of(self.targets, targets[0])]
        spelled = spell_sum(terms, [weight.conjugate() for weight in self.weights[source]])
        return f"{name} = {spelled} = {self._total(source, targets)}"

    def target_caption(self, target: int) -> str:
        where = names_of(self.route.inputs, self.arriving[target], ", ", self.most // 2)
        name = name_of(self.targets, target)
        return f"{name} goes back to {where}" if where else f"{name} stops at a constant"

    def source_cell(self, source: int) -> Cell:
        return replace(super().source_cell(source), text=self._total(source, self.leaving[source]))

    def parts(self, label: str) -> list[Drawing | Arrow]:
        if self.route.edge_weights is not None:
            return super().parts("sent back, times the same weights")
        longest = max(map(len, self.leaving.values()), default=0)
        return super().parts({0: "no gradient", 1: "sent back"}.get(longest, "sum of copies"))

    def motion(self) -> Motion:
        return self.arrivals(self._total)

    def _total(self, source: int, targets: list[int]) -> str:
        """A complex gradient goes back times the conjugate."""
        places = np.searchsorted(self.leaving[source], targets)
        weights = np.conjugate(self.weights[source])[places]
        terms = np.add(targets, 1) * weights
        is_rounded = 16 * weights != np.round(16 * weights)  # as a third was, when it was measured
        eps = max(2**-48, rounding_of(self.route.outputs))
        return spell_total(terms.tolist(), eps * np.abs(terms[is_rounded]).sum())
