"""The mean of a series at any time: its trend and cycles, carried on past the end."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from groundswell.data.future import OpenTimeline
from groundswell.smoothing.curves import Curve
from groundswell.support.compiled import Floats

_GRID = np.linspace(0, 1, 129)


class Course(NamedTuple):
    """Past the end, the slope wanders as it did in the record, and forgets its last value over one window."""

    curve: Curve
    timeline: OpenTimeline

    def level(self, times: Any, x: Floats) -> Floats:
        """The cycles at parsed times, plus the trend at the positions `x`, which are 1 at the last time."""
        level, ahead, memory = self.curve.at(np.minimum(x, 1)), np.maximum(x - 1, 0), self.curve.bandwidth
        if ahead.any():
            slopes = self.curve.at(_GRID, 1)
            level = (
                level
                + slopes.mean() * ahead
                - (slopes[-1] - slopes.mean()) * memory * np.expm1(-ahead / memory)
            )
        terms: Any = self.curve.terms
        return sum(
            (term.combined(replace(term, timeline=self.timeline).columns(times)) for term in terms), level
        )

    def error(self, x: Floats, known: Floats | float = 0.0) -> Floats:
        """The trend's standard error, less a share of that at the end which the latest values make `known`."""
        memory, errors = self.curve.bandwidth, self.curve.error(_GRID, 1)
        reach = -np.expm1(-(ahead := np.maximum(x - 1, 0) / memory))
        # The variance of an Ornstein-Uhlenbeck process's integral, given its start.
        wandering = (self.curve.at(_GRID, 1).var() + np.mean(errors**2)) * np.abs(
            2 * (ahead - reach) - reach**2
        )
        carried = self.curve.error(np.minimum(x, 1)) * (1 - known) + errors[-1] * memory * reach
        return np.sqrt(carried**2 + memory**2 * wandering)
