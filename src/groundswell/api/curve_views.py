"""A trend or its slope at the times that a caller asks for, with its band."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from groundswell.api.results import Band, Seed
from groundswell.data.adapters import shaped_like
from groundswell.data.observations import Observations
from groundswell.data.timeline import Timeline
from groundswell.smoothing.bands import asymptotic_multiple, band_edges, bootstrap_multiple
from groundswell.smoothing.curves import Curve
from groundswell.support.compiled import Floats
from groundswell.support.errors import check_choice, check_probability


@dataclass(frozen=True, eq=False)
class CurveView:
    """A curve, or its slope times `factor`, read at the caller's times."""

    observations: Observations
    timeline: Timeline
    curve: Curve
    derivative: int = 0
    factor: float = 1.0

    def at(self, x: Floats) -> Floats:
        return self.factor * self.curve.at(x, self.derivative)

    def read(self, at: Any, function: Callable[[Floats], Floats]) -> Any:
        """A function of the position, at the caller's times."""
        times, values = self.timeline.read(at, lambda times: function(self.timeline.locate(times)))
        return shaped_like(at, values, times)

    def edges(self, x: Floats, multiple: float, risk: float = 0.05) -> tuple[Floats, Floats, Floats]:
        """The estimate, and the low and high edges of a band of so many errors."""
        estimate, low, high = (
            self.factor * edge for edge in band_edges(self.curve, x, self.derivative, multiple, risk)
        )
        return estimate, low, high

    def usual_edges(self) -> tuple[Floats, Floats, Floats]:
        """The pointwise 95% band at every row, in time order."""
        multiple = asymptotic_multiple(self.curve, self.derivative, 0.95, False)
        return self.edges(self.timeline.positions, multiple)

    def band(self, at: Any, level: float, simultaneous: bool, method: str, rng: Seed) -> Band:
        level, simultaneous = check_probability("level", level), bool(simultaneous)
        if check_choice("method", method, ("auto", "asymptotic", "bootstrap")) == "bootstrap":
            multiple = bootstrap_multiple(
                self.curve, self.derivative, level, simultaneous, np.random.default_rng(rng)
            )
        else:
            method, multiple = (
                "asymptotic",
                asymptotic_multiple(self.curve, self.derivative, level, simultaneous),
            )
        # A band for the whole curve spends a tenth of its risk on each side of a step's date.
        risk = (1 - level) / (10 if simultaneous else 1)
        if at is None:
            edges = self.edges(self.timeline.positions, multiple, risk)
            restore = partial(self.observations.restore, same_units=not self.derivative)
            estimate, low, high = map(restore, edges, ("estimate", "low", "high"))
            return Band(self.own_times(), estimate, low, high, level, simultaneous, method)
        times, table = self.timeline.read(
            at, lambda own: self.edges(self.timeline.locate(own), multiple, risk)
        )
        estimate, low, high = (shaped_like(at, column, times) for column in table)
        return Band(times, estimate, low, high, level, simultaneous, method)

    def own_times(self) -> Any:
        """In the caller's rows."""
        time, order = self.observations.time, self.observations.order
        if time is None:
            return np.arange(self.timeline.length)
        return time if order is None else time[np.argsort(order)]
