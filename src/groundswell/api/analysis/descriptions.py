"""The plain figures that an analysis's summary and report speak of."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from groundswell.api.distributions import Distribution
from groundswell.api.trends import Trend
from groundswell.data.future import until_last_value
from groundswell.data.markets import step_name
from groundswell.data.observations import Observations
from groundswell.models.forecasting import at_last_value, next_moments
from groundswell.presentation.wording import AnalysisFigures
from groundswell.workflows.moving.fitting import SeriesModel
from groundswell.workflows.transform_choice import Transform


def apart_from_noise(trend: Trend) -> Trend:
    """An analysis speaks of its own model of the noise, so the trend need not search for one."""
    return replace(trend, _noise_option="white")


def figures(
    given: Observations,
    model: SeriesModel,
    transform: Transform,
    trend: Trend,
    pooled: Distribution,
    latest: Distribution | None,
    next_step: Mapping[str, float],
) -> AnalysisFigures:
    series, noise = until_last_value(given), at_last_value(model.noise.fitted)
    timeline = series.timeline
    ratio = next_moments(noise)[1] / np.median(noise.scale) if noise.has_moving_volatility else None
    return AnalysisFigures(
        name=given.name or "The series",
        count=given.count,
        span=(timeline.spoken(timeline.time_of(0)), timeline.spoken(timeline.time_of(timeline.length - 1))),
        step=step_name(model.series),
        last_value=series.values[-1],
        transform=transform.name,
        reason=transform.sentence,
        is_market=model.is_market,
        trend=replace(trend._figures(), is_logged=transform.name == "log"),
        pooled=pooled.to_dict(),
        latest=latest.to_dict() if latest else None,
        spread=model.law.spread(),
        volatility_ratio=ratio,
        next_step=next_step,
        warnings=[transform.warning] if transform.warning else [],
    )
