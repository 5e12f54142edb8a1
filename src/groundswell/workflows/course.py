"""The mean of a series at any time: its trend and cycles, carried on past the end."""

from typing import Any, NamedTuple

import numpy as np

from groundswell.data.timeline import Timeline
from groundswell.smoothing.curves import Curve
from groundswell.support.compiled import Floats

_GRID = np.linspace(0, 1, 129)


class Course(NamedTuple):
    """Past the end, the slope wanders as it did in the record, and forgets its last value over one window."""

    curve: Curve
    timeline: Timeline

    def level(self, times: Any, x: Floats) -> Floats:
        """The cycles at parsed times, plus the trend at the positions `x`, which are 1 at the last time."""
        slopes, ahead, memory = self.curve.at(_GRID, 1), np.maximum(x - 1, 0), self.curve.bandwidth
        rise = slopes.mean() * ahead - (slopes[-1] - slopes.mean()) * memory * np.expm1(-ahead / memory)
        cycles = (term.combined(term.columns(times)) for term in self.curve.terms)
        return sum(cycles, self.curve.at(np.minimum(x, 1)) + rise)

    def error(self, x: Floats, known: Floats | float = 0.0) -> Floats:
        """The trend's standard error, less the share of it that the latest values make `known`."""
        memory, slopes, errors = self.curve.bandwidth, self.curve.at(_GRID, 1), self.curve.error(_GRID, 1)
        reach = -np.expm1(-(ahead := np.maximum(x - 1, 0) / memory))
        # The variance of an Ornstein-Uhlenbeck process's integral, given its start.
        wandering = (slopes.var() + np.mean(errors**2)) * np.abs(2 * (ahead - reach) - reach**2)
        carried = self.curve.error(np.minimum(x, 1)) * (1 - known) + errors[-1] * memory * reach
        return np.sqrt(carried**2 + memory**2 * wandering)
