"""The result of `analyze`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api.analysis import descriptions
from groundswell.api.analysis.outlooks import ReturnLevel, SeriesForecast
from groundswell.api.densities import Density, stationary_density
from groundswell.api.distributions import TAILS, Distribution, checked_levels
from groundswell.api.fits import Fit, Model
from groundswell.api.results import DEFAULT_SEED, Result, Seed, write_report
from groundswell.api.trends import Trend
from groundswell.data.observations import Observations
from groundswell.data.periods import times_in
from groundswell.data.times import spoken_time
from groundswell.marginal.distribution import EstimatedLaw
from groundswell.models.search.choice import choose_model
from groundswell.presentation import wording
from groundswell.presentation.summary import Summary
from groundswell.support.errors import InputError, check_choice, check_positive, check_probability
from groundswell.support.lazy import cached_property
from groundswell.support.text import number
from groundswell.workflows.moving.extremes import MOST_YEARS, Extremes
from groundswell.workflows.moving.fitting import SeriesModel
from groundswell.workflows.moving.moment import Moment
from groundswell.workflows.moving.outlook import Outlook, times_after
from groundswell.workflows.moving.pooling import pooled_law
from groundswell.workflows.transform_choice import Transform

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Result):
    """`trend` is that of the transformed series. `fit` and `density` describe its steadied noise."""

    _observations: Observations
    choice: Transform
    trend: Trend
    smooth: Trend
    """The trend as first estimated, which is `trend` unless that was found to be flat."""
    density: Density
    _model: SeriesModel
    _options: Mapping[str, Any]
    _source: Mapping[str, Any] | None

    @property
    def transform(self) -> str:
        """One of "none", "log", "diff" or "log-returns". `choice.reason` says why."""
        return self.choice.name

    @property
    def fit(self) -> Fit:
        return self.density.fit

    @property
    def is_flat(self) -> bool:
        """Whether the trend was no different from flat, and so is taken as a constant."""
        return self.trend.method == "constant"

    @property
    def level(self) -> Any:
        """The trend with a logarithm undone, which makes it a geometric mean."""
        return np.exp(self.trend.values) if self.transform == "log" else self.trend.values

    def distribution(self, at: Any = None) -> Distribution:
        """The distribution of the series itself, or of its changes, at one time or over the whole record."""
        if at is None:
            return self._pooled
        law, noise, time = self._model.law, self.density._core.noise, self._one_time(at)
        moment = Moment(law, noise, time, self._model.known_states(time))
        title = f"Distribution of {self._subject} at {self.trend._timeline.spoken(time[0])}"
        core = EstimatedLaw(noise, moment, law.limits.is_whole)
        return Distribution(core, self._subject, title, _is_level=not self._model.is_market)

    def quantiles(self, p: Any, at: Any = None) -> "pd.DataFrame":
        """Those of `distribution`: a row for each of the caller's, or of `at`, and a column for each `p`."""
        import pandas as pd

        levels, model, ppf = checked_levels(p), self._model, self.density._core.table.ppf
        if at is not None:
            times = self.trend._timeline.parse(at)
            return pd.DataFrame(model.law.quantiles(levels, model.known_states(times), ppf), times, levels)
        table = model.law.quantiles(levels, model.states_on(self._observations), ppf)
        columns = {str(order): column for order, column in enumerate(table.T)}
        return self._observations.frame(columns).set_axis(levels, axis=1)

    def forecast(self, horizon: Any = 1, *, level: float = 0.95, rng: Seed = DEFAULT_SEED) -> SeriesForecast:
        """The series itself over the next `horizon`: a number of steps, or a duration such as "3 years"."""
        times, seed = times_after(self._observations, horizon), np.random.default_rng(rng).integers(2**63)
        outlook = Outlook(self._model, self.density._core.table, len(times), int(seed))
        return SeriesForecast(self._observations, outlook, times, check_probability("level", level))

    def return_level(
        self, years: float, at: Any = None, tail: str = "upper", level: float = 0.95
    ) -> ReturnLevel:
        """What a year's extreme passes with probability 1 / `years`, in the climate `at` or the record's."""
        if not 1 < check_positive("years", years) <= MOST_YEARS:
            raise InputError(f"years={years!r} must be over 1, and at most {MOST_YEARS:,}.")
        side, word = (1, "high") if check_choice("tail", tail, TAILS) == "upper" else (-1, "low")
        model, level = self._model, check_probability("level", level)
        climate = None if at is None else model.position(self._times_in(at))
        extremes = Extremes(model.law, self.density._core.table, model.series.values, side, climate)
        value, low, high = extremes.levels(np.array([years]), level)[:, 0].tolist()
        when = "the whole record" if at is None else spoken_time(at)
        name = f"The {number(years)}-year {word} of {self._subject}, in the climate of {when}"
        return ReturnLevel(name, value, low, high, level, _extremes=extremes, _subject=self._subject)

    @property
    def next_step(self) -> dict[str, float]:
        """The first step of `forecast`, in the units of `distribution`, at the level `p`."""
        return dict(self._next_step)

    def summary(self) -> Summary:
        return wording.summary(self._figures())

    def to_dict(self) -> dict[str, Any]:
        trend = descriptions.apart_from_noise(self.trend).to_dict()
        del trend["noise"]
        return {
            "name": self._observations.name,
            "transform": self.transform,
            "reason": self.choice.reason,
            "warning": self.choice.warning,
            "trend": trend | {"flat": self.is_flat},
            "fit": self.fit.to_dict(),
            "density": self.density.to_dict(),
            "distribution": self.distribution().to_dict(),
            "latest": self._latest.to_dict(),
            "spread": self._model.law.spread(),
            "next_step": self.next_step,
        }

    def to_frame(self) -> "pd.DataFrame":
        """A row for each transformed value, with its trend, band, season, residual and volatility."""
        frame, model = self.trend.to_frame(), self._model
        rows = self.trend._observations
        states = model.states_on(rows)
        frame["scale"] = np.asarray(rows.restore(states.scale[:, 0]))
        frame["volatility"] = np.asarray(self.fit.volatility) * np.asarray(
            rows.restore(model.noise_units(states))
        )
        if self.transform == "log":
            frame["geometric_mean"] = np.asarray(self.level)
        return frame

    def plot(self, ax: Any = None) -> Any:
        """The series and its trend, with a logarithm undone."""
        from groundswell.presentation.plots.trend import draw_geometric_mean

        if self.transform != "log":
            return self.trend.plot(ax)
        series, frame = self._observations, self.trend.to_frame()
        logs = [series.in_time_order(frame[column]) for column in ("trend", "low", "high")]
        return draw_geometric_mean(ax, series.time, series.values, logs, series.name)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one HTML file that needs nothing else, and return its path."""
        source = self._source
        # pandas hands attrs on to slices and to arithmetic, which are no longer what was read.
        is_as_read = source is not None and source["rows"] == len(self._observations.values)
        model = self._options["model"]
        name = model.model if isinstance(model, Fit) else getattr(model, "name", model)
        call = wording.python_call({**self._options, "model": name})
        inputs = [Path(source["file"])] if source else []
        return write_report(path, inputs, lambda: self._report_page(source if is_as_read else None, call))

    @property
    def _subject(self) -> str:
        return self._model.series.name or "the series"

    def _times_in(self, at: Any) -> Any:
        if np.ndim(at):
            raise InputError(f"at={str(at)[:60]} must be one time: call once for each.")
        return times_in(self.trend._timeline, at)

    def _one_time(self, at: Any) -> Any:
        """A year or a month stands for the series' one time in it, or else for its own start."""
        times = self._times_in(at)
        return times if len(times) == 1 else self.trend._timeline.parse(at)

    @cached_property
    def _latest(self) -> Distribution:
        return self.distribution(self._model.last_time)

    @cached_property
    def _pooled(self) -> Distribution:
        model, title = self._model, f"Distribution of {self._subject} over the whole record"
        if law := pooled_law(model.law, self.density._core.noise, model.series.values):
            return Distribution(law, self._subject, title, _is_level=not model.is_market)
        series = model.series
        # A model of values that have a season or a trend only sizes their errors, so a rough one will do.
        own: Model = (
            "auto"
            if model.is_returns or not model.law.moves
            else Fit(choose_model(series.values, rough=True).best, series)
        )
        return replace(
            stationary_density(series, own), _name=self._subject, _title=title, _is_level=not model.is_market
        )

    @cached_property
    def _next_step(self) -> dict[str, float]:
        return Outlook(self._model, self.density._core.table, 1).next_figures(self.fit.forecast().level)

    def _figures(self) -> wording.AnalysisFigures:
        model = self._model
        latest = self._latest if model.law.moves and not model.is_market else None
        return descriptions.figures(
            self._observations, model, self.choice, self.trend, self._pooled, latest, self._next_step
        )

    def _report_page(self, source: Mapping[str, Any] | None, call: str) -> str:
        from groundswell.api import reports
        from groundswell.presentation.report.page import render

        figures = self._figures()
        trend = reports.trend_parts(self.smooth, figures.trend)._replace(curve=self.plot)
        contents = reports.analysis_contents(
            self._observations, self._model, figures, trend, self.density, self._pooled
        )
        return render(self._observations.name, source, contents, call)
