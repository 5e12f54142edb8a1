"""The mean of a series at any time: its trend and cycles, carried on past the end."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from groundswell.data.future import OpenTimeline
from groundswell.smoothing.curves import Curve
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

_END = np.ones(1)


@dataclass(frozen=True, eq=False)
class Course:
    """Past the end, the slope wanders as it did in the record, and forgets its last value over one window."""

    curve: Curve
    timeline: OpenTimeline

    def cycles(self, times: Any) -> Floats:
        terms = (replace(term, timeline=self.timeline) for term in self.curve.terms)  # type: ignore[call-arg]
        nothing = np.zeros(self.timeline.length if times is None else len(times))
        return sum((term.combined(term.columns(times)) for term in terms), nothing)

    @cached_property
    def _slopes(self) -> tuple[float, float, float, float]:
        """The last slope and its error, and the mean and the variance of the slope over the record."""
        grid = np.linspace(0, 1, 129)
        slopes, errors = self.curve.at(grid, 1), self.curve.error(grid, 1)
        return slopes[-1], errors[-1], slopes.mean(), slopes.var() + np.mean(errors**2)

    def trend(self, x: Floats) -> Floats:
        """At positions from 0, where the record ends at 1."""
        inside, ahead, memory = self.curve.at(np.minimum(x, 1)), np.maximum(x - 1, 0), self.curve.bandwidth
        if not ahead.any():
            return inside
        last, _, usual, _ = self._slopes
        return inside + usual * ahead - (last - usual) * memory * np.expm1(-ahead / memory)

    def error(self, x: Floats, known: Floats | float = 0.0) -> Floats:
        """The trend's standard error, less a share of that at the end which the latest values make `known`."""
        inside, memory = self.curve.error(np.minimum(x, 1)) * (1 - known), self.curve.bandwidth
        if x.max() <= 1:
            return inside
        (_, error, _, variance), ahead = self._slopes, np.maximum(x - 1, 0) / memory
        reach = -np.expm1(-ahead)
        # The variance of an Ornstein-Uhlenbeck process's integral, given its start.
        wandering = variance * memory**2 * np.maximum(2 * (ahead - reach) - reach**2, 0)
        return np.sqrt((np.abs(inside) + error * memory * reach) ** 2 + wandering)
