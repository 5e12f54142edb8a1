"""A trend or its slope at the times that a caller asks for, with its band."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from groundswell.api.results import Band, Seed
from groundswell.data.adapters import shaped_like
from groundswell.data.observations import Observations
from groundswell.data.periods import read_at
from groundswell.data.timeline import Timeline
from groundswell.smoothing.bands import Edges, asymptotic_multiple, band_edges, bootstrap_multiple
from groundswell.smoothing.curves import Curve
from groundswell.support.compiled import Floats
from groundswell.support.errors import check_choice, check_probability


@dataclass(frozen=True, eq=False)
class CurveView:
    """A curve, or its slope times `factor`, read at the caller's times."""

    observations: Observations
    curve: Curve
    derivative: int = 0
    factor: float = 1.0

    @property
    def timeline(self) -> Timeline:
        return self.observations.timeline

    def at(self, x: Floats) -> Floats:
        return self.factor * self.curve.at(x, self.derivative)

    def read(self, at: Any, function: Callable[[Floats], Floats]) -> Any:
        """A function of the position, at the caller's times."""
        times, values = read_at(self.timeline, at, lambda times: function(self.timeline.locate(times)))
        return shaped_like(at, values, times)

    def _edges(self, multiple: float, level: float, simultaneous: bool) -> Callable[[Floats], Edges]:
        edges = band_edges(self.curve, self.derivative, multiple, level, simultaneous)
        return lambda x: Edges(*(self.factor * edge for edge in edges(x)))

    def usual_edges(self, rows: Any = slice(None)) -> Edges:
        """The pointwise 95% band at these rows of the time order."""
        multiple = asymptotic_multiple(self.curve, self.derivative, 0.95, False)
        return self._edges(multiple, 0.95, False)(self.timeline.positions[rows])

    def band(self, at: Any, level: float, simultaneous: bool, method: str, rng: Seed) -> Band:
        level, simultaneous = check_probability("level", level), bool(simultaneous)
        if check_choice("method", method, ("auto", "asymptotic", "bootstrap")) == "bootstrap":
            generator = np.random.default_rng(rng)
            multiple = bootstrap_multiple(self.curve, self.derivative, level, simultaneous, generator)
        else:
            method = "asymptotic"
            multiple = asymptotic_multiple(self.curve, self.derivative, level, simultaneous)
        edges = self._edges(multiple, level, simultaneous)
        if at is None:
            return self.at_own_rows(edges(self.timeline.positions), level, simultaneous, method)
        times, table = read_at(self.timeline, at, lambda own: edges(self.timeline.locate(own)))
        estimate, low, high = (shaped_like(at, column, times) for column in table)
        return Band(times, estimate, low, high, level, simultaneous, method)

    def at_own_rows(self, edges: Edges, level: float, simultaneous: bool, method: str) -> Band:
        restore = partial(self.observations.restore, same_units=not self.derivative)
        estimate, low, high = map(restore, edges, Edges._fields)
        return Band(self.own_times(), estimate, low, high, level, simultaneous, method)

    def own_times(self) -> Any:
        """In the caller's rows."""
        time, order = self.observations.time, self.observations.order
        if time is None:
            return np.arange(self.timeline.length)
        return time if order is None else time[np.argsort(order)]
