"""The numbers that a trend gives, each with its interval: rates, changes, steps and coefficients."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from groundswell.api.components import Components
from groundswell.api.results import Estimate
from groundswell.data.durations import rate
from groundswell.data.periods import period_of
from groundswell.data.times import plain_time, spoken_time
from groundswell.smoothing.questions import Answer, answer
from groundswell.smoothing.terms.breaks import Break
from groundswell.support.errors import check_probability
from groundswell.support.lazy import cached_property

if TYPE_CHECKING:
    import pandas as pd

_LEVEL = 0.95


class Step(NamedTuple):
    """`time` is the first on the new level, and lies from `earliest` to `latest` with probability 95%."""

    time: Any
    earliest: Any
    latest: Any
    size: Estimate
    """Given that there is a step at that time."""
    probability: float
    """That there is one, which is 1 if the caller gave it."""

    def to_dict(self) -> dict[str, Any]:
        times = {name: plain_time(getattr(self, name)) for name in ("time", "earliest", "latest")}
        return times | {"size": self.size.to_dict(), "probability": self.probability}


def _estimate(name: str, found: Answer, factor: float = 1.0, level: float = _LEVEL) -> Estimate:
    low, high = found.interval(check_probability("level", level))
    return Estimate(name, factor * found.value, factor * low, factor * high, level, found.law.pvalue)


@dataclass(frozen=True, eq=False, repr=False)
class TrendEstimates(Components):
    """The part of `Trend` that answers with an `Estimate`."""

    def rate(self, start: Any = None, end: Any = None, per: Any = None, *, level: float = 0.95) -> Estimate:
        """The least-squares slope of the trend over a period. A year or a month counts whole."""
        factor, unit = self._per(per)
        return _estimate(f"Rate per {unit}", self._answer(1, (start, end)), factor, level)

    def change(self, before: Any, after: Any, *, level: float = 0.95) -> Estimate:
        """The trend `after` less the trend `before`. Each is a time, or the mean of a (start, end) pair."""
        return _estimate("Change", self._answer(0, after, before), level=level)

    def rate_change(self, before: Any, after: Any, per: Any = None, *, level: float = 0.95) -> Estimate:
        """The rate over the (start, end) period `after`, less that over `before`. They may overlap."""
        factor, unit = self._per(per)
        return _estimate(f"Change in the rate per {unit}", self._answer(1, after, before), factor, level)

    def acceleration(
        self, start: Any = None, end: Any = None, per: Any = None, *, level: float = 0.95
    ) -> Estimate:
        """Twice the coefficient of the square in the trend's least-squares parabola over a period."""
        factor, unit = self._per(per)
        return _estimate(f"Acceleration per {unit} squared", self._answer(2, (start, end)), factor**2, level)

    def _per(self, per: Any) -> tuple[float, str]:
        """As a share of the span, and in words."""
        length, unit = rate(self._timeline, per)
        return length / self._timeline.span, unit

    def _answer(self, degree: int, *periods: Any) -> Answer:
        placed = (period_of(self._timeline, period, must_last=degree > 0) for period in periods)
        return answer(self._curve, degree, *placed)

    @cached_property
    def breaks(self) -> tuple[Step, ...]:
        """The steps in the level, which are part of `values`."""
        return tuple(map(self._step, self._curve.breaks))

    def _step(self, step: Break) -> Step:
        rows = np.searchsorted(self._timeline.positions, [step.place, *step.interval(_LEVEL)])
        time, earliest, latest = map(self._timeline.time_of, rows.tolist())
        law = self._curve.problem.claims.coefficient(step.place)
        size = _estimate(f"Step at {spoken_time(time)}", Answer(law.mean, law))
        return Step(time, earliest, latest, size, 1 - step.doubt)

    @cached_property
    def _coefficients(self) -> list[Estimate]:
        problem = self._curve.problem
        if problem.regressors is None:
            return []
        rows = zip(problem.regressors.names, problem.effects, problem.regressors.units.tolist(), strict=True)
        return [_estimate(name, Answer(law.mean, law), 1 / unit) for name, law, unit in rows]

    @property
    def coefficients(self) -> "pd.DataFrame":
        """A row for each regressor: its effect for each of its own units, with a 95% interval."""
        import pandas as pd

        rows = [one.to_dict() for one in self._coefficients]
        return pd.DataFrame(rows, columns=["name", "value", "low", "high", "pvalue"]).set_index("name")
