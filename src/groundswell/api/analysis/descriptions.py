"""The plain figures that an analysis's summary and report speak of."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from groundswell.api.densities import Density
from groundswell.api.distributions import Distribution
from groundswell.api.trends import Trend
from groundswell.data.times import spoken_time
from groundswell.presentation import wording
from groundswell.support.text import digits_for
from groundswell.workflows.moving.fitting import SeriesModel
from groundswell.workflows.transform_choice import Transform


def apart_from_noise(trend: Trend) -> Trend:
    """An analysis speaks of its own model of the noise, so the trend need not search for one."""
    return replace(trend, _noise_option="white")


def trend_figures(trend: Trend, smooth: Trend, is_logged: bool) -> wording.TrendFigures:
    """`smooth` is the curve that was tested, and `trend` the one taken."""
    slope, is_flat = trend.slope(), trend.method == "constant"
    first, last = trend._observations.in_time_order(trend.values)[[0, -1]]
    return wording.TrendFigures(
        name=trend._observations.name,
        is_logged=is_logged,
        first=first,
        last=last,
        flat_pvalue=smooth.test_flat().pvalue,
        slope=None if is_flat else (slope.overall, *slope.overall_interval()),
        per=slope.per,
        facts=apart_from_noise(trend).summary().facts
        if trend._curve.problem.regressors or not is_flat
        else (),
        periods=trend.periods,
        swing=float(np.ptp(np.asarray(trend.seasonal))),
        notes=wording.trend_notes(smooth.walk_probability, [*map(spoken_time, trend.outliers)]),
    )


def figures(
    model: SeriesModel,
    transform: Transform,
    trend: wording.TrendFigures,
    density: Density,
    pooled: Distribution,
    latest: Distribution | None,
    next_step: Mapping[str, float],
) -> wording.AnalysisFigures:
    fit, series = density.fit, model.series
    described = pooled if isinstance(pooled, Density) else density
    return wording.AnalysisFigures(
        count=series.count,
        transform=transform.name,
        transform_sentence=transform.sentence,
        trend=trend,
        model=fit.model,
        params=fit.params,
        diagnostics=fit.diagnostics.summary().facts,
        verdict=fit.diagnostics.verdict,
        reliance=density.reliance,
        subject=series.name or "the series",
        digits=digits_for(series.low, series.high),
        has_losses=model.has_losses,
        is_returns=model.is_returns,
        distribution=pooled.to_dict(),
        latest=latest.to_dict() if latest else None,
        last_time=spoken_time(model.last_time),
        spread=model.law.spread(),
        shaped=bool(model.law.shape.splits),
        density_notes=(*density._model_notes, *described._value_notes),
        next_step=next_step,
    )
