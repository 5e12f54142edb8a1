"""From a series and its mean to the whole model: its law at any time, and the model of its steady noise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from groundswell.data import markets
from groundswell.data.cycles import cycles_of
from groundswell.data.future import check_reach, observed_length, place, until_last_value
from groundswell.data.observations import Observations
from groundswell.data.residuals import residual_series
from groundswell.data.slots import is_working_week
from groundswell.data.times import spoken_time
from groundswell.models.fitted import FittedModel
from groundswell.models.parameters import Specification
from groundswell.models.search.choice import LARGEST, RankedModel, choose_model
from groundswell.models.search.estimation import fit_model
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.workflows.moving.course import Course
from groundswell.workflows.moving.law import MovingLaw, States, fit_law
from groundswell.workflows.moving.limits import Limits
from groundswell.workflows.moving.shapes import Shape
from groundswell.workflows.returns import Rhythm, are_gains_and_losses, turn_like_returns
from groundswell.workflows.transform_choice import is_tamed_by_logs
from groundswell.workflows.transforms import CHANGES

# In standard deviations. A share drifts by 0.15 of one in a month, and an economy by 0.8 in a quarter.
_MOST_DRIFT = 0.4


class Options(NamedTuple):
    transform: str
    """The one taken."""
    may_take_logs: bool
    period: Any
    model: Specification | None
    """None leaves it to be chosen."""
    course_of: Callable[[Observations], Course]
    """Fits the mean of other values on the same rows."""


class Noise(NamedTuple):
    """The steady noise and its model."""

    series: Observations
    """It may have further rows, in the place of gaps."""
    fitted: FittedModel
    ranking: tuple[RankedModel, ...] = ()


@dataclass(frozen=True, eq=False)
class SeriesModel:
    series: Observations
    """What the law describes: the series in its own units, or its changes, up to the last value."""
    transform: str
    law: MovingLaw
    noise: Noise
    has_losses: bool
    """Whether the values are gains and losses, for which value at risk is the natural figure."""
    is_returns: bool
    """Whether the noise is the values themselves, apart from any time of day."""

    @property
    def is_market(self) -> bool:
        """Whether these are a price's returns. Other values about zero are if their volatility clusters."""
        is_clustered = self.transform == "none" and self.noise.fitted.has_moving_volatility
        if not (self.is_returns and (self.transform == "log-returns" or is_clustered)):
            return False
        return bool(abs(np.nanmean(self.series.values)) < _MOST_DRIFT * np.nanstd(self.series.values))

    @property
    def last_time(self) -> Any:
        """Of the last observed value."""
        return self.law.course.timeline.time_of(observed_length(self.series.values) - 1)

    def position(self, times: Any) -> float:
        """In the record, of the middle of some parsed times."""
        timeline = self.law.course.timeline
        return float(place(timeline, check_reach(timeline, times)).mean())

    def known_states(self, times: Any) -> States:
        """At parsed times, which must be ones at which any regressors are known."""
        course = self.law.course
        check_reach(course.timeline, times)
        is_unknown = course.expected_effects(place(course.timeline, times))[1] > 0
        if is_unknown.any():
            raise InputError(
                f"The regressors are unknown at {spoken_time(times[int(is_unknown.argmax())])}: give them a "
                "row there, with the series missing, or use forecast."
            )
        return self.law.states(times)

    def states_on(self, given: Observations) -> States:
        """On the rows as they were `given`. One that has no change of its own takes a neighbour's state."""
        states, timeline = self.law.states(), self.law.course.timeline
        if len(given.values) == timeline.length:
            return states
        if given.time is None:
            rows = np.arange(len(given.values))
            if self.transform in CHANGES and not given.are_changes:
                rows = np.maximum(np.cumsum(~np.isnan(given.values)) - 2, 0)
            return self.law.states(rows)
        times = given.timeline.time
        return self.law.states(times[np.maximum(np.arange(len(times)), times.searchsorted(timeline.time[0]))])

    def noise_units(self, states: States) -> Floats:
        """What a unit of steady noise is worth at each state, on the scale of the transform."""
        is_only_bulk_logged = self.law.is_logged and self.transform != "log"
        return (states.scale * np.exp(states.level) if is_only_bulk_logged else states.scale)[:, 0]


def fit_series(given: Observations, course: Course, options: Options) -> SeriesModel:
    """Of a series in its own units, or of its changes. `course` is its mean, on the transform's scale."""
    are_changes, is_logged = options.transform in CHANGES, options.transform == "log"
    # Empty rows at the end must not sway the law. Those that hold regressors serve its forecasts.
    series = given if course.effects is not None else until_last_value(given)
    if series is not given:
        course = options.course_of(_on_scale(series, is_logged))
    trend = course.curve.at(course.timeline.positions)
    is_mixed = not is_logged and are_gains_and_losses(series.values, trend, course.residuals)
    may_be_returns = is_mixed and _may_be_returns(series, course, are_changes)
    if may_be_returns and (are_changes or is_working_week(course.timeline)):
        return _as_returns(given, series, course, options)
    law, steady = _moving_law(series, course, options)
    # Weather has seasons and floors, which a market that never closes has not.
    may_be_returns = may_be_returns and not law.chances and "year" not in law.spread()
    if may_be_returns and not law.moves:
        return _as_returns(given, series, course, options)
    rows = _on_scale(given, is_logged).with_values(_padded(steady, given))
    is_unchanged = steady is law.course.residuals
    noise = _steady_noise(residual_series(rows, rows.values), law, options, is_unchanged)
    # Other values about zero are returns if their volatility clusters even after any drift.
    if may_be_returns and noise.fitted.has_moving_volatility:
        return _as_returns(given, series, course, options)
    return SeriesModel(series, options.transform, law, noise, are_changes or is_mixed, is_returns=False)


def _on_scale(series: Observations, is_logged: bool) -> Observations:
    return series.logged if is_logged else series


def _padded(values: Floats, given: Observations) -> Floats:
    """With the empty rows at the end put back."""
    return np.append(values, np.full(len(given.values) - len(values), np.nan))


def _may_be_returns(series: Observations, course: Course, are_changes: bool) -> bool:
    """Their mean is flat, or else slight at a market's pace, where a past drift is not tomorrow's mean."""
    curve = course.curve
    is_asked_for = course.effects is not None or any(term.cycle.is_required for term in curve.terms)
    if is_asked_for or curve.breaks or curve.method not in ("auto", "constant"):
        return False
    if not (are_changes or turn_like_returns(series.values)):
        return False
    if curve.method == "constant" and not curve.terms:
        return True
    mean = course.level(None, course.timeline.positions)
    has_pace = series.time is None or markets.may_be_returns(series)
    return has_pace and are_gains_and_losses(series.values, mean, course.residuals)


def _as_returns(given: Observations, series: Observations, course: Course, options: Options) -> SeriesModel:
    """The model that `risk` takes."""
    rhythm = Rhythm.of(series.timeline, series.values, options.period)
    law = MovingLaw(course.at_zero(series.values), rhythm.profile, Limits(), Shape())
    steady = given.with_values(_padded(series.values / rhythm.own, given)) if rhythm.profile.parts else given
    if options.model is None:
        noise = Noise(steady, *choose_model(steady.values, like_returns=markets.may_be_returns(steady)))
    else:
        noise = Noise(steady, fit_model(steady.values, options.model))
    return SeriesModel(series, options.transform, law, noise, has_losses=True, is_returns=True)


def _moving_law(series: Observations, course: Course, options: Options) -> tuple[MovingLaw, Floats]:
    are_changes, is_logged = options.transform in CHANGES, options.transform == "log"
    limits = Limits.of(series)
    # Changes have no floor or ceiling, unless they take only a few values.
    limits = Limits() if are_changes and limits.is_bulk.any() else limits
    if course.effects is not None and not limits.is_bulk.any():
        raise InputError(
            f"The series takes only {len(limits.points)} values, whose chances regressors cannot move: "
            "leave them out, or use trend for their effect on the mean."
        )
    if bulk := limits.bulk_of(series):
        is_logged = is_logged or (options.may_take_logs and is_tamed_by_logs(bulk.values))
        course = options.course_of(_on_scale(bulk, is_logged))
    cycles = cycles_of(course.timeline, options.period, series.count)
    # A slow change in the size of steps is left to the model of their volatility.
    return fit_law(series.values, course, limits, cycles, is_logged=is_logged, drifts=not are_changes)


def _steady_noise(noise: Observations, law: MovingLaw, options: Options, is_unchanged: bool) -> Noise:
    """The trend's own choice of a model holds if its residuals are the noise, unchanged."""
    noise.require_variation("a model")
    if options.model is not None:
        return Noise(noise, fit_model(noise.values, options.model))
    if not law.limits.is_bulk.any():
        # A volatility would shrink onto the commonest of so few values.
        return Noise(noise, *choose_model(noise.values, largest=LARGEST._replace(shocks=0, variances=0)))
    own = law.course.curve.noise_of(noise.values) if is_unchanged else None
    return Noise(noise, *(own or choose_model(noise.values, like_returns=options.transform in CHANGES)))
