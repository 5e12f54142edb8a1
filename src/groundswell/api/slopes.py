"""The rate at which a trend changes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from groundswell.api.curve_views import CurveView
from groundswell.api.results import DEFAULT_SEED, Band, Interval, Result, Seed, Summary
from groundswell.data.times import plain_time
from groundswell.presentation.trend_wording import BRACKETS, Span, spans_in_words
from groundswell.support.compiled import Floats
from groundswell.support.errors import check_probability
from groundswell.support.lazy import cached_property
from groundswell.support.text import Figure
from groundswell.workflows.flatness import is_taken_as_flat

if TYPE_CHECKING:
    import pandas as pd

_STRETCHES_SHOWN = 3


class Stretch(NamedTuple):
    """The times of the first and the last row of a run."""

    start: Any
    end: Any


@dataclass(frozen=True, eq=False, repr=False)
class Slope(Result):
    """The slope of a trend, in the series' units for each `per`."""

    _view: CurveView
    per: str

    @cached_property
    def _values(self) -> Floats:
        return self._view.at(self._view.timeline.positions)

    @property
    def values(self) -> Any:
        return self._view.observations.restore(self._values, "slope", same_units=False)

    def predict(self, at: Any) -> Any:
        """The slope at any times in the span."""
        return self._view.read(at, self._view.at)

    def band(
        self,
        at: Any = None,
        *,
        level: float = 0.95,
        simultaneous: bool = False,
        method: str = "auto",
        rng: Seed = DEFAULT_SEED,
    ) -> Band:
        """An error band for the slope, with the options of `Trend.band`."""
        return self._view.band(at, level, simultaneous, method, rng)

    @cached_property
    def overall(self) -> float:
        """The slope of the least-squares line through the trend."""
        return self._view.factor * self._view.curve.overall_slope()

    def overall_interval(self, level: float = 0.95) -> Interval:
        """A confidence interval for `overall`, which allows for every noise that the data do not rule out."""
        low, high = self._view.curve.problem.claims.slope.interval(check_probability("level", level))
        return Interval(self._view.factor * low, self._view.factor * high)

    @cached_property
    def _edges(self) -> tuple[Floats, Floats, Floats]:
        return self._view.usual_edges()

    @property
    def rising(self) -> tuple[Stretch, ...]:
        """Where the pointwise 95% band lies above zero, in a trend that is not flat."""
        return self._stretches(self._edges[1] > 0)

    @property
    def falling(self) -> tuple[Stretch, ...]:
        """Where the pointwise 95% band lies below zero, in a trend that is not flat."""
        return self._stretches(self._edges[2] < 0)

    def _stretches(self, flags: Any) -> tuple[Stretch, ...]:
        if not flags.any() or is_taken_as_flat(self._view.curve.problem.claims.test_flat[1]):
            return ()
        changes = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
        time_of = self._view.timeline.time_of
        return tuple(Stretch(time_of(start), time_of(stop - 1)) for start, stop in changes.tolist())

    def summary(self) -> Summary:
        facts = [("overall slope", f"{self._overall_figure} per {self.per}")]
        for label, stretches in (("rising", self.rising), ("falling", self.falling)):
            facts.append((label, spans_in_words(self._spoken(stretches)) or "nowhere clearly"))
        return Summary("Slope of the trend", facts, notes=[BRACKETS])

    @property
    def _overall_figure(self) -> Figure:
        return Figure(self.overall, *self.overall_interval())

    def _spoken(self, stretches: tuple[Stretch, ...]) -> list[Span]:
        """The few longest, in time order."""
        longest = sorted(stretches, key=lambda one: one.end - one.start)[-_STRETCHES_SHOWN:]
        spoken = self._view.timeline.spoken
        return [(spoken(start), spoken(end)) for start, end in sorted(longest)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "per": self.per,
            "overall": self.overall,
            "overall_interval": list(self.overall_interval()),
            "rising": [list(map(plain_time, stretch)) for stretch in self.rising],
            "falling": [list(map(plain_time, stretch)) for stretch in self.falling],
        }

    def to_frame(self) -> "pd.DataFrame":
        """The slope and its pointwise 95% band, in the caller's rows."""
        return self._view.observations.frame(dict(zip(("slope", "low", "high"), self._edges, strict=True)))

    def plot(self, ax: Any = None) -> Any:
        from groundswell.presentation.plots.trend import draw_slope

        return draw_slope(ax, self._view.timeline.time, self._edges, self.per)
