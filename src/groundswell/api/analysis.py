"""`analyze` and its result: the trend, the noise's model and the distribution of one series."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api import densities
from groundswell.api.densities import Density, stationary_density
from groundswell.api.distributions import TAILS, Distribution, checked_levels
from groundswell.api.fits import Fit, Model, fit, resolve_model
from groundswell.api.outlooks import ReturnLevel, SeriesForecast
from groundswell.api.results import DEFAULT_SEED, Result, Seed
from groundswell.api.trends import Trend, trend
from groundswell.data.cycles import cycles_of
from groundswell.data.future import following, place
from groundswell.data.observations import Observations, observe
from groundswell.data.residuals import residual_series
from groundswell.data.slots import is_working_week
from groundswell.data.timeline import Timeline
from groundswell.data.times import spoken_time
from groundswell.marginal.convolution.bandwidths import RULES
from groundswell.marginal.convolution.estimator import RATE_RULES
from groundswell.marginal.distribution import EstimatedLaw
from groundswell.marginal.irregular import LEAST_VALUES
from groundswell.presentation import wording
from groundswell.presentation.summary import Summary
from groundswell.smoothing import options as trend_options
from groundswell.smoothing.kernel.criteria import CRITERIA
from groundswell.support.errors import InputError, check_choice, check_positive, check_probability
from groundswell.support.lazy import cached_property
from groundswell.support.outputs import check_targets, write_whole
from groundswell.support.text import digits_for, number
from groundswell.workflows.course import Course
from groundswell.workflows.extremes import MOST_YEARS, Extremes
from groundswell.workflows.flatness import are_gains_and_losses, is_taken_as_flat
from groundswell.workflows.limits import Limits
from groundswell.workflows.moving_law import Moment, MovingLaw, fit_law
from groundswell.workflows.outlook import Outlook
from groundswell.workflows.pooling import pooled_law
from groundswell.workflows.transform_choice import Transform, is_tamed_by_logs
from groundswell.workflows.transforms import CHANGES, TRANSFORMS, transform_series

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
    _law: MovingLaw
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
        return np.exp(self.trend.values) if self._is_logged else self.trend.values

    def distribution(self, at: Any = None) -> Distribution:
        """The distribution of the series itself, or of its changes, at one time or over the whole record."""
        if at is None:
            return self._pooled
        law, noise, time = self._law, self.density._core.noise, self._one_time(at)
        core = EstimatedLaw(noise, Moment(law, noise, time, law.states(time)), law.limits.is_whole)
        return Distribution(core, self._subject, f"Distribution of {self._subject} at {spoken_time(time[0])}")

    def quantiles(self, p: Any, at: Any = None) -> "pd.DataFrame":
        """Those of `distribution`: a row for each of the caller's, or of `at`, and a column for each `p`."""
        import pandas as pd

        levels, law, series = checked_levels(p), self._law, self._observations
        times = None if at is None else self.trend._timeline.parse(at)
        table = law.quantiles(levels, law.states(times), self.density._core.table.ppf)
        if at is not None:
            return pd.DataFrame(table, index=times, columns=levels)
        if self.transform in CHANGES:  # A row without a change of its own takes the law of a neighbour's.
            own = self._described.time
            rows = np.arange(len(series.values)) - 1 if own is None else own.searchsorted(series.time)
            table = table[rows.clip(0, len(table) - 1)]
        return series.frame(dict(enumerate(table.T))).set_axis(levels, axis=1)

    def forecast(self, horizon: Any = 1, *, level: float = 0.95, rng: Seed = DEFAULT_SEED) -> SeriesForecast:
        """The series itself over the next `horizon`: a number of steps, or a duration such as "3 years"."""
        series, is_changes = self._observations, self.transform in CHANGES
        outlook = self._outlook(horizon, int(np.random.default_rng(rng).integers(2**63)))
        quantiles = partial(outlook.levels, series, self.transform) if is_changes else outlook.quantiles
        skipped = len(series.values) - len(self._described.values)  # Changes have their own row numbers.
        times = outlook.times + skipped if series.time is None else outlook.times
        return SeriesForecast(series, quantiles, times, check_probability("level", level))

    def return_level(
        self, years: float, at: Any = None, tail: str = "upper", level: float = 0.95
    ) -> ReturnLevel:
        """What a year's extreme passes with probability 1 / `years`, in the climate `at` or the record's."""
        if not 1 < check_positive("years", years) <= MOST_YEARS:
            raise InputError(f"years={years!r} must be over 1, and at most {MOST_YEARS:,}.")
        side, word = (1, "high") if check_choice("tail", tail, TAILS) == "upper" else (-1, "low")
        climate = None if at is None else place(self.trend._timeline, self._one_time(at))[0]
        extremes = Extremes(self._law, self.density._core.table, self._described.values, side, climate)
        value, low, high = extremes.levels(np.array([years]), check_probability("level", level))[
            :, 0
        ].tolist()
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
        trend = {name: value for name, value in self.trend.to_dict().items() if name != "noise"}
        return {
            "name": self._observations.name,
            "transform": self.transform,
            "reason": self.choice.reason,
            "trend": trend | {"flat": self.is_flat},
            "fit": self.fit.to_dict(),
            "density": self.density.to_dict(),
            "distribution": self.distribution().to_dict(),
            "latest": self._latest.to_dict(),
            "spread": self._law.spread(),
            "next_step": self.next_step,
        }

    def to_frame(self) -> "pd.DataFrame":
        """A row for each transformed value, with its trend, band, season, residual and volatility."""
        frame = self.trend.to_frame()
        frame["scale"] = np.asarray(self._described.restore(np.exp(self._law.states()[:, 1])))
        frame["volatility"] = np.asarray(self.fit.volatility) * frame["scale"]
        if self._is_logged:
            frame["geometric_mean"] = np.asarray(self.level)
        return frame

    def plot(self, ax: Any = None) -> Any:
        """The series and its trend, with a logarithm undone."""
        from groundswell.presentation.plots.trend import draw_geometric_mean

        if not self._is_logged:
            return self.trend.plot(ax)
        series, frame = self._observations, self.trend.to_frame()
        logs = [series.in_time_order(frame[column]) for column in ("trend", "low", "high")]
        return draw_geometric_mean(ax, series.time, series.values, logs, series.name)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one HTML file that needs nothing else, and return its path."""
        target, source = Path(path).expanduser(), self._source
        check_targets([target], [Path(source["file"])] if source else [])
        # pandas hands attrs on to slices and to arithmetic, which are no longer what was read.
        is_as_read = source is not None and source["rows"] == len(self._observations.values)
        model = self._options["model"]
        name = model.model if isinstance(model, Fit) else getattr(model, "name", model)
        call = wording.python_call({**self._options, "model": name})
        page = self._report_page(source if is_as_read else None, call)
        write_whole({target: lambda draft: draft.write_text(page, encoding="utf-8")})
        return target

    @property
    def _is_logged(self) -> bool:
        return self.transform == "log"

    @property
    def _described(self) -> Observations:
        """What `distribution` describes: the series in its own units, or its changes."""
        return self.trend._observations if self.transform in CHANGES else self._observations

    @property
    def _subject(self) -> str:
        return self._described.name or "the series"

    @property
    def _has_losses(self) -> bool:
        """Whether the values are gains and losses, for which value at risk is the natural figure."""
        return _has_losses(self.transform, self.trend)

    def _one_time(self, at: Any) -> Any:
        if np.ndim(at):
            raise InputError(f"at={str(at)[:60]} must be one time: call once for each.")
        return self.trend._timeline.parse(at)

    @cached_property
    def _latest(self) -> Distribution:
        timeline = self.trend._timeline
        return self.distribution(timeline.time_of(timeline.length - 1))

    @cached_property
    def _pooled(self) -> Distribution:
        title = f"Distribution of {self._subject} over the whole record"
        if law := pooled_law(self._law, self.density._core.noise, self._described.values):
            return Distribution(law, self._subject, title)
        return replace(stationary_density(self._described), _name=self._subject, _title=title)

    def _outlook(self, horizon: Any, seed: int = 0) -> Outlook:
        """From the last observed value. Empty rows after it are not time that has passed."""
        series, model = self._described, self.fit._core
        stop = len(series.values) - (empty := int(np.argmin(np.isnan(series.values[::-1]))))
        times = following(Timeline.of(None if series.time is None else series.time[:stop], stop), horizon)
        noise = model.until(len(model.data) - empty), self.density._core.table
        is_returns = _is_returns(self.transform, self.trend)
        return Outlook(self._law, *noise, series.values[:stop], is_returns, times, seed)

    @cached_property
    def _next_step(self) -> dict[str, float]:
        own = self.fit.forecast()
        return self._outlook(1).next_figures(own.level, float(own.volatility[0]))

    def _figures(self) -> wording.AnalysisFigures:
        trend, fit, pooled = self.trend, self.fit, self._pooled
        slope, moves = trend.slope(), np.ptp(self._law.states(), axis=0).any()
        first, last = trend._observations.in_time_order(trend.values)[[0, -1]]
        return wording.AnalysisFigures(
            name=trend._observations.name,
            count=trend._observations.count,
            transform=self.transform,
            transform_sentence=self.choice.sentence,
            trend=wording.TrendFigures(
                is_logged=self._is_logged,
                first=first,
                last=last,
                flat_pvalue=self.smooth.test_flat().pvalue,
                slope=None if self.is_flat else (slope.overall, *slope.overall_interval()),
                per=slope.per,
                facts=() if self.is_flat else trend.summary().facts,
                periods=trend.periods,
                swing=float(np.ptp(np.asarray(trend.seasonal))),
                notes=wording.trend_notes(self.smooth.walk_probability, [*map(spoken_time, trend.outliers)]),
            ),
            model=fit.model,
            params=fit.params,
            diagnostics=fit.diagnostics.summary().facts,
            verdict=fit.diagnostics.verdict,
            reliance=self.density.reliance,
            subject=self._subject,
            digits=digits_for(self._described.low, self._described.high),
            has_losses=self._has_losses,
            distribution=pooled.to_dict(),
            latest=self._latest.to_dict() if moves and not self._has_losses else None,
            last_time=spoken_time(trend._timeline.time_of(trend._timeline.length - 1)),
            spread=self._law.spread(),
            shaped=bool(self._law.shape.splits),
            density_notes=(pooled if isinstance(pooled, Density) else self.density).notes,
            next_step=self._next_step,
        )

    def _report_page(self, source: Mapping[str, Any] | None, call: str) -> str:
        from groundswell.api import reports
        from groundswell.presentation.plots.overview import draw_series
        from groundswell.presentation.report.contents import analysis_contents
        from groundswell.presentation.report.page import render

        series, figures = self._observations, self._figures()
        as_read = partial(draw_series, time=series.time, values=series.values, name=series.name)
        contents = analysis_contents(
            figures,
            reports.trend_parts(self.smooth)._replace(curve=self.plot),
            reports.model_parts(self.fit),
            reports.density_parts(self.density, wording.noise_name(figures)),
            series=as_read if self.transform in CHANGES else None,
            seasons=reports.seasonal_quantiles(self._law, self.density, self._described),
            pooled=None if figures.has_losses else reports.over_histogram(self._pooled, series.values),
        )
        return render(series.name, source, contents, call)


def analyze(
    y: Any,
    *,
    time: Any = None,
    transform: str = "auto",
    period: Any = "auto",
    timescale: Any = None,
    model: Model = "auto",
    trend_method: str = "auto",
    trend_bandwidth: str | float = "auto",
    density_method: str = "auto",
    density_bandwidth: str | float = "auto",
) -> Analysis:
    """Find the trend of the series `y`, a model of its noise, and its distribution.

    A default trend that is no different from flat at the 5% level is taken as a constant.

    Parameters
    ----------
    y : array_like, Series or DataArray
        The values, where NaN is missing.
    transform : {"auto", "none", "log", "diff", "log-returns"}
        "auto" takes changes of a level that wanders like a price, and logs of skewed positive values.
    time, period, timescale, trend_method, trend_bandwidth
        As in `trend`.
    model
        The model of the noise, as in `fit`.
    density_method, density_bandwidth
        As in `density`.

    References
    ----------
    .. [1] K. Benhenni, D. Girard and S. Louhichi, "On bandwidth selection problems in nonparametric trend
       estimation under martingale difference errors".
    .. [2] L. Truquet, "Root-n consistent estimation of the marginal density in some time series models".

    Examples
    --------
    >>> import numpy as np
    >>> import groundswell as gs
    >>> y = np.linspace(10, 20, 500) + np.random.default_rng(0).standard_normal(500)
    >>> analysis = gs.analyze(y)
    >>> analysis.transform, analysis.is_flat
    ('none', False)
    >>> round(analysis.distribution(at=499).ppf(0.5))
    20
    """
    options = {name: value for name, value in locals().items() if name not in ("y", "time")}
    check_options(**options)
    observations = observe(y, time)
    observations.require(LEAST_VALUES, "An analysis")
    observations.require_variation("an analysis")
    series, chosen = transform_series(observations, transform, period)
    described = series if chosen.name in CHANGES else observations
    smooth, final = _trends(series, options)
    law, noise = _noise(described, chosen.name, final, options)
    density = stationary_density(
        noise._observations, noise, method=density_method, bandwidth=density_bandwidth
    )
    source = getattr(y, "attrs", {}).get("source")
    is_ours = isinstance(source, Mapping) and "rows" in source and "file" in source
    return Analysis(observations, chosen, final, smooth, density, law, options, source if is_ours else None)


def _trends(series: Observations, options: Mapping[str, Any]) -> tuple[Trend, Trend]:
    """The trend as estimated, and as taken."""
    method, bandwidth = options["trend_method"], options["trend_bandwidth"]
    shared = {name: options[name] for name in ("period", "timescale")}
    smooth = trend(series, method=method, bandwidth=bandwidth, noise=options["model"], **shared)
    is_flat = method == bandwidth == "auto" and is_taken_as_flat(smooth.test_flat().pvalue)
    final = smooth.flattened() if is_flat else smooth
    if not final.has_noise:
        raise InputError(
            "The trend passes through every value, which leaves no noise to describe: use trend."
        )
    return smooth, final


def _has_losses(transform: str, mean: Trend) -> bool:
    values = mean._observations.values
    return transform in CHANGES or (
        transform == "none" and are_gains_and_losses(values, mean._trend, mean._residuals)
    )


def _is_returns(transform: str, mean: Trend) -> bool:
    return transform in CHANGES or (not mean.periods and _has_losses(transform, mean))


def _noise(
    described: Observations, transform: str, mean: Trend, options: Mapping[str, Any]
) -> tuple[MovingLaw, Fit]:
    """The law of the series at any time, and the model of the steady noise that it leaves."""
    is_returns, is_logged = _is_returns(transform, mean), transform == "log"
    limits = Limits() if transform in CHANGES else Limits.of(described)
    if bulk := limits.bulk_of(described):
        is_logged = is_logged or (options["transform"] == "auto" and is_tamed_by_logs(bulk.values))
        mean = _trends(transform_series(bulk, "log" if is_logged else "none")[0], options)[1]
    course = Course(mean._curve, mean._timeline)
    cycles = cycles_of(course.timeline, options["period"], described.count)
    # The volatility of returns is the model's. Others about zero may drift, if that leaves the model none.
    for drifts in (transform not in CHANGES and not (is_returns and is_working_week(course.timeline)), False):
        law, steady = fit_law(course, is_logged, limits, cycles, drifts, described.values, mean._residuals)
        if steady is mean._residuals:
            return law, mean.noise
        noise = fit(residual_series(mean._observations, mean._timeline, steady), options["model"])
        if not (is_returns and "drift" in law.spread() and noise._core.has_moving_volatility):
            break
    return law, noise


def check_options(
    transform: str = "auto",
    model: Model = "auto",
    trend_method: str = "auto",
    trend_bandwidth: str | float = "auto",
    density_method: str = "auto",
    density_bandwidth: str | float = "auto",
    period: Any = "auto",
    timescale: Any = None,
) -> None:
    """Refuse, before any work, the options that no series could make right."""
    check_choice("transform", transform, TRANSFORMS)
    check_choice("trend_method", trend_method, trend_options.METHODS)
    check_choice("density_method", density_method, densities.METHODS)
    resolve_model(model)
    if isinstance(trend_bandwidth, str):
        check_choice("trend_bandwidth", trend_bandwidth, ("auto", *CRITERIA))
    if isinstance(density_bandwidth, str):
        check_choice(
            "density_bandwidth",
            density_bandwidth,
            ("auto", *(RULES if density_method == "kde" else RATE_RULES)),
        )
