"""`trend` and its result."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api.estimates import TrendEstimates
from groundswell.api.fits import Fit, Model, fit, resolve_model
from groundswell.api.results import DEFAULT_SEED, Band, HypothesisTest, Seed, Summary
from groundswell.api.selections import BandwidthSelection
from groundswell.api.slopes import Slope
from groundswell.data.adapters import shaped_like
from groundswell.data.alignment import difference, regressors_for
from groundswell.data.durations import describe, duration, rate, unit_within
from groundswell.data.future import observed_length
from groundswell.data.observations import observe
from groundswell.data.periods import read_at
from groundswell.data.residuals import residual_series
from groundswell.data.times import plain_time
from groundswell.models.names import parse_model
from groundswell.models.specification import NamedModel
from groundswell.presentation import trend_wording as wording
from groundswell.presentation.summary import Facts
from groundswell.smoothing.curves import FlatCurve
from groundswell.smoothing.decomposition import curve_through, pose, timeline_of
from groundswell.smoothing.kernel.asymptotics import AsymptoticError
from groundswell.smoothing.options import break_positions, smoothing_options, timescale_share
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property
from groundswell.support.text import Figure, number
from groundswell.workflows.flatness import gives_way

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Trend(TrendEstimates):
    """A series split into `values`, the trend; `seasonal`, its cycles; regressors' `effects`; and noise."""

    _noise_option: Model

    def std_error(self, at: Any = None) -> Any:
        """The trend's root mean squared error, smoothing bias included, at each row or at the times `at`."""
        if at is None:
            return self._observations.restore(self._curve.error(self._timeline.positions), "std_error")
        return self._view.read(at, self._curve.error)

    @property
    def method(self) -> str:
        return self._curve.method

    @cached_property
    def noise(self) -> Fit:
        """The model of the residuals."""
        if not self.has_noise:
            raise InputError("The trend passes through every value, which leaves no noise to model.")
        residuals = residual_series(self._observations, self._residuals)
        own = self._curve.noise_of(residuals.values) if resolve_model(self._noise_option) is None else None
        return Fit(own.best, residuals, own.ranking) if own else fit(residuals, self._noise_option)

    @property
    def effective_n(self) -> float:
        """How many independent values would fix the mean level as well as these do."""
        return self._curve.problem.effective_count(self._residuals)

    @property
    def walk_probability(self) -> float:
        """The probability that the series is a random walk, whose wandering is no trend."""
        return self._curve.problem.claims.walk_probability

    @property
    def outliers(self) -> tuple[Any, ...]:
        """The times of the wild values, if any, that the default method set aside."""
        rows = np.flatnonzero(~np.isnan(self._observations.values))[self._curve.outliers]
        return tuple(map(self._timeline.time_of, rows.tolist()))

    @property
    def bandwidth(self) -> float:
        """The half-width as a share of the span. For the default, that of an equally supple kernel."""
        return self._curve.bandwidth

    @property
    def window(self) -> Any:
        """The same half-width in the units of time: a Timedelta where there are dates."""
        return duration(self._timeline, self.bandwidth * self._timeline.extent)

    @cached_property
    def selection(self) -> BandwidthSelection | None:
        """The search behind the bandwidth, or None where there was none."""
        choice = self._curve.choice
        return BandwidthSelection(choice) if choice else None

    def asymptotics(self) -> AsymptoticError:
        """The asymptotic error `mase(h)` and its `best_bandwidth`, from the estimated curvature and noise."""
        return self._curve.asymptotic_error()

    def predict(self, at: Any, *, seasonal: bool = False) -> Any:
        """The trend at any times in the span, plus the cycles if `seasonal`. A year or month has its mean."""

        def level(times: Any) -> Floats:
            values = self._curve.at(self._timeline.locate(times))
            return values + self._season_at(times) if seasonal else values

        times, values = read_at(self._timeline, at, level)
        return shaped_like(at, values, times)

    def band(
        self,
        at: Any = None,
        *,
        level: float = 0.95,
        simultaneous: bool = False,
        method: str = "auto",
        rng: Seed = DEFAULT_SEED,
    ) -> Band:
        """An error band for the trend, which allows for smoothing bias, correlation and volatility.

        A simultaneous band holds the whole curve at once. `method` may be "asymptotic" or "bootstrap".
        """
        return self._view.band(at, level, simultaneous, method, rng)

    def slope(self, per: Any = None) -> Slope:
        """The rate of change for each `per`: a duration such as "decade", or a number of units of time."""
        length, name = rate(self._timeline, per)
        return Slope(replace(self._view, derivative=1, factor=length / self._timeline.span), name)

    def minus(self, other: Any, **options: Any) -> "Trend":
        """The trend of this series less another series or `Trend`. The noise that they share cancels.

        It covers the times that both have, and takes the options of `trend`.
        """
        own, theirs = self._observations, other._observations if isinstance(other, Trend) else observe(other)
        return trend(difference(own, theirs), **options)

    def test_flat(self) -> HypothesisTest:
        """Test whether the mean is constant, apart from its cycles."""
        return HypothesisTest("the trend is flat", *self._curve.problem.claims.test_flat)

    def test_linear(self) -> HypothesisTest:
        """Test whether a straight line describes the trend."""
        return HypothesisTest("the trend is a straight line", *self._curve.problem.claims.test_linear)

    def flattened(self) -> "Trend":
        """The same series with a constant level, its mean, in place of the trend. The cycles stay."""
        return replace(self, _curve=FlatCurve(self._curve.problem, self._curve.kernel))

    def summary(self) -> Summary:
        figures, notes = self._figures(), [wording.BRACKETS]
        if self.method != "auto" and self.selection and self.selection.at_edge:
            notes.append("The criterion is least at an end of the range that was searched.")
        name = f" of {self._observations.name}" if self._observations.name else ""
        title = f"Trend{name}, from {self._observations.count:,} values"
        facts = [*wording.facts(figures), *self._method_facts(figures)]
        return Summary(title, facts, notes=notes, warnings=wording.warnings(figures))

    def _method_facts(self, figures: wording.TrendFigures) -> Facts:
        width = f"{self._window_in_words} ({self.bandwidth:.{1 + (self.bandwidth < 0.01)}%} of the span)"
        method = self._curve.in_words(width)
        return [("tests", wording.tests(figures)), ("smoothing", method), ("noise", self._noise_in_words())]

    def _figures(self) -> wording.TrendFigures:
        """Its "now" is the time of the last observed value."""
        timeline, row = self._timeline, observed_length(self._observations.values) - 1
        slope = self.slope(unit_within(timeline, self.bandwidth * timeline.extent))
        first, last, spoken = timeline.time_of(0), timeline.time_of(row), timeline.spoken
        level, pace = (
            Figure(*np.ravel(view.usual_edges([row])).tolist()) for view in (self._view, slope._view)
        )
        return wording.TrendFigures(
            span=(spoken(first), spoken(last)),
            level=level,
            rate=pace,
            overall_rate=slope._overall_figure,
            per=slope.per,
            change=self.change(first, last)._figure,
            flat_pvalue=self.test_flat().pvalue,
            straight_pvalue=self.test_linear().pvalue,
            is_flat=self.method == FlatCurve.method or gives_way(self._curve),
            rising=slope._spoken(slope.rising),
            falling=slope._spoken(slope.falling),
            steps=[
                wording.StepFigures(
                    step.size._figure,
                    spoken(step.time),
                    (spoken(step.earliest), spoken(step.latest)),
                    step.probability,
                )
                for step in self.breaks
            ],
            regressors=[(one.name, one._figure) for one in self._coefficients],
            periods=self.periods,
            drifting=self.drifting,
            swing=float(np.ptp(self._season)),
            walk_probability=self.walk_probability,
            outliers=[*map(spoken, self.outliers)],
        )

    @property
    def _window_in_words(self) -> str:
        return describe(self._timeline, self.bandwidth * self._timeline.extent)

    def _noise_in_words(self) -> str:
        if not self.has_noise:
            return "none"
        spread, count = number(float(np.nanstd(self._residuals)), 3), number(float(f"{self.effective_n:.2g}"))
        return (
            f"standard deviation {spread}; the values are worth {count} independent one{'s' * (count != '1')}"
        )

    def to_dict(self) -> dict[str, Any]:
        tests = {"test_flat": self.test_flat(), "test_linear": self.test_linear()}
        return {
            "method": self.method,
            "n": self._observations.count,
            "bandwidth": self.bandwidth,
            "window": self._window_in_words,
            "selection": self.selection.to_dict() if self.selection else None,
            "periods": list(self.periods),
            "drifting": list(self.drifting),
            "outliers": list(map(plain_time, self.outliers)),
            "breaks": [step.to_dict() for step in self.breaks],
            "coefficients": [one.to_dict() for one in self._coefficients],
            "first": float(self._trend[0]),
            "last": float(self._trend[-1]),
            "slope": self.slope().to_dict(),
            **{name: {"statistic": test.statistic, "pvalue": test.pvalue} for name, test in tests.items()},
            "walk_probability": self.walk_probability,
            "effective_n": self.effective_n,
            "noise": self.noise.to_dict() if self.has_noise else None,
        }

    def to_frame(self) -> "pd.DataFrame":
        """A row for each of the caller's rows, with the trend's pointwise 95% band."""
        _, low, high = self._view.usual_edges()
        columns = (self._observations.values, self._trend, low, high, self._season, self._residuals)
        names = ("value", "trend", "low", "high", "seasonal", "residuals")
        effects = {"effects": self._effects} if self._curve.problem.regressors else {}
        return self._observations.frame(dict(zip(names, columns, strict=True)) | effects)

    def plot(self, ax: Any = None) -> Any:
        """The series, and the trend in its pointwise 95% band, with any steps and regressors."""
        from groundswell.presentation.plots.trend import draw_terms, draw_trend

        time, series = self._timeline.time, self._observations
        ax = draw_trend(
            ax, time, series.values, self._view.usual_edges(), "trend, with its 95% band", series.name
        )
        with_effects = self._trend + self._effects if self._curve.problem.regressors else None
        steps = [
            np.searchsorted(self._timeline.positions, step.interval(0.95)) for step in self._curve.breaks
        ]
        return draw_terms(ax, time, self._timeline.length, steps, with_effects)


def trend(
    y: Any,
    *,
    time: Any = None,
    method: str = "auto",
    bandwidth: str | float = "auto",
    window: Any = None,
    kernel: str = "biweight",
    noise: Model = "auto",
    variance: float | None = None,
    search: tuple[float, float] | None = None,
    period: Any = "auto",
    timescale: Any = None,
    regressors: Any = None,
    breaks: Any = "auto",
) -> Trend:
    """Estimate the smooth mean of a series.

    The default is the mean of one posterior over the trend's smoothness and the correlation of the noise.

    Parameters
    ----------
    y : array_like, Series or DataArray
        The values, where NaN is missing.
    time : array_like, optional
        Dates or numbers, in any order. By default the series' own labels, or else the row numbers.
    method : {"auto", "local-linear", "local-cubic", "priestley-chao"}
        "auto" is an adaptive spline. Any `bandwidth`, `window` or `search` turns it into "local-linear".
    bandwidth : str or float
        "auto", a criterion such as "gcv", or the window's half-width as a share of the span.
    window : float or duration, optional
        That half-width in the units of `time`, or as a duration such as "10 years".
    kernel : {"biweight", "epanechnikov", "triweight"}
    noise : str
        "auto", "white", or any model that `fit` takes. A named one makes the band and the tests.
    variance : float, optional
        The noise's known variance, for bandwidth="mallows".
    search : (float, float), optional
        The range of bandwidths to choose from.
    period
        "auto" finds daily, weekly and yearly cycles from the dates. A number, a duration or a list of them
        sets the cycles, and None fits none.
    timescale : float or duration, optional
        Swings with a shorter period than this are noise, and longer ones may be trend.
    regressors : Series, table, mapping or array, optional
        Other series that move the mean. They line up by time where both have times, and otherwise by row.
    breaks
        "auto" finds steps in the level, and None fits none. Times give the start of each new level.

    References
    ----------
    .. [1] K. Benhenni, D. Girard and S. Louhichi, "On bandwidth selection problems in nonparametric trend
       estimation under martingale difference errors".
    .. [2] G. Wahba, "Bayesian 'confidence intervals' for the cross-validated smoothing spline", Journal of
       the Royal Statistical Society B 45, 1983.

    Examples
    --------
    >>> import numpy as np
    >>> import groundswell as gs
    >>> years = np.arange(1900, 2020)
    >>> y = ((years - 1900) / 100) ** 2 + np.random.default_rng(0).normal(0, 0.1, 120)
    >>> warming = gs.trend(y, time=years)
    >>> round(warming.predict(2000), 1)
    1.0
    >>> warming.test_linear().pvalue < 0.05
    True
    >>> rate = warming.rate(1970, 2019, per="decade")
    >>> round(rate.value, 2), rate.pvalue < 0.05
    (0.19, True)
    """
    observations = observe(y, time)
    timeline = timeline_of(observations)
    smoothing = smoothing_options(timeline, method, bandwidth, window, kernel, variance, search)
    model = resolve_model(noise)
    named = parse_model(model.name) if isinstance(model, NamedModel) else None
    problem = pose(
        observations,
        period,
        named,
        timescale_share(timeline, timescale, smoothing),
        regressors_for(observations, regressors),
        break_positions(timeline, breaks, smoothing),
        may_drift=smoothing.method == "auto",
    )
    return Trend(observations, curve_through(problem, timeline, smoothing), noise)
