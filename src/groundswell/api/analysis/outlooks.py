"""The results of `Analysis.forecast` and `Analysis.return_level`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api.distributions import checked_levels
from groundswell.api.results import Estimate, Result, Summary
from groundswell.data.observations import Observations
from groundswell.data.times import plain_time, spoken_time
from groundswell.support.text import digits_for, number, percent
from groundswell.workflows.moving.extremes import Extremes
from groundswell.workflows.moving.outlook import Outlook

if TYPE_CHECKING:
    import pandas as pd

_STEPS_SHOWN = 12
_PERIODS = 1 + np.geomspace(0.02, 999, 60)


@dataclass(frozen=True, eq=False, repr=False)
class SeriesForecast(Result):
    """The coming values of a series in its own units, with the errors of its trend, cycles and noise."""

    _series: Observations
    _outlook: Outlook
    _times: Any
    level: float

    def quantiles(self, p: Any) -> "pd.DataFrame":
        """A row for each coming time, and a column for each level."""
        import pandas as pd

        levels, own, times = checked_levels(p), self._series.time, pd.Index(self._times)
        index = times.to_period(own.freq) if isinstance(own, pd.PeriodIndex) else times
        return pd.DataFrame(self._outlook.series_quantiles(self._series, levels), index=index, columns=levels)

    def to_frame(self) -> "pd.DataFrame":
        """The `median`, and the `low` and `high` between which a value falls with probability `level`."""
        table = self.quantiles([0.5, (1 - self.level) / 2, (1 + self.level) / 2])
        return table.set_axis(["median", "low", "high"], axis=1)

    def to_dict(self) -> dict[str, Any]:
        times = list(map(plain_time, self._times.tolist()))
        return {"level": self.level, "time": times} | self.to_frame().to_dict("list")

    def summary(self) -> Summary:
        table, digits = self.to_frame(), digits_for(self._series.low, self._series.high)
        shown = table.iloc[np.unique(np.linspace(0, len(table) - 1, _STEPS_SHOWN).round().astype(int))]
        rows = [
            (spoken_time(time), *(number(end, digits) for end in row)) for time, *row in shown.itertuples()
        ]
        title = f"Forecast of {self._series.name or 'the series'}, with its {percent(self.level)} range"
        return Summary(title, table=[("", *table.columns), *rows])

    def plot(self, ax: Any = None) -> Any:
        """The latest values, and the forecast in its range."""
        from groundswell.presentation.plots.outlook import draw_outlook

        series = self._series
        return draw_outlook(ax, series.time, series.values, self.to_frame(), self.level, series.name)


@dataclass(frozen=True, eq=False, repr=False)
class ReturnLevel(Estimate):
    """A level that a year's extreme passes with a given probability."""

    _extremes: Extremes = field(kw_only=True)
    _subject: str = field(kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Estimate.__dataclass_fields__}

    def plot(self, ax: Any = None) -> Any:
        """The level of every return period in its band, against the observed annual extremes."""
        from groundswell.presentation.plots.outlook import draw_return_levels

        curve = self._extremes.levels(_PERIODS, self.level)
        return draw_return_levels(ax, _PERIODS, curve, self._extremes.observed(), self._subject, self.level)
