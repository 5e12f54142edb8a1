"""The plain parts of each result that a report shows."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from groundswell.api.densities import Density, stationary_density
from groundswell.api.distributions import Distribution
from groundswell.api.fits import Fit
from groundswell.api.trends import Trend
from groundswell.data.cycles import turns
from groundswell.data.observations import Observations
from groundswell.presentation import wording
from groundswell.presentation.plots.canvas import MAX_MARKS, legible_cycle, time_axis
from groundswell.presentation.plots.density import draw_density
from groundswell.presentation.plots.outlook import SEASON_LEVELS, draw_seasons
from groundswell.presentation.plots.overview import (
    draw_comparison,
    draw_series,
    draw_tails,
    tail_share,
)
from groundswell.presentation.report import contents
from groundswell.presentation.report.page import Contents, Drawing, render
from groundswell.presentation.trend_wording import TrendFigures
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats
from groundswell.workflows.moving.fitting import SeriesModel
from groundswell.workflows.transforms import CHANGES

_TAIL_POINTS, _CYCLES_DRAWN = 400, 2


def report_page(result: Trend | Fit | Density, source: Mapping[str, Any] | None, call: str) -> str:
    """The HTML of a report."""
    if isinstance(result, Trend):
        return render(
            result._observations.name,
            source,
            contents.trend_contents(trend_parts(result, result._figures())),
            call,
        )
    if isinstance(result, Fit):
        return render(result._observations.name, source, contents.model_contents(model_parts(result)), call)
    parts = density_parts(result, result._name or "value"), model_parts(result.fit)
    return render(result._name, source, contents.density_contents(result.summary(), *parts), call)


def trend_parts(trend: Trend, figures: TrendFigures) -> contents.TrendParts:
    return contents.TrendParts(
        figures,
        trend._method_facts(figures),
        trend.plot,
        trend.slope().plot,
        trend.plot_cycles if trend.periods else None,
        trend.selection.plot if trend.selection else None,
    )


def model_parts(fit: Fit) -> contents.ModelParts:
    core = fit._core
    habits = {
        "carries over from step to step": core.has_moving_mean,
        "has calm and wild spells": core.has_moving_volatility,
    }
    found = (
        " and ".join(habit for habit, holds in habits.items() if holds)
        or "looks independent, and steady in size"
    )
    return contents.ModelParts(
        fit.summary(), f"{fit.model}: the noise {found}", fit.plot, fit.diagnostics.plot
    )


def density_parts(density: Density, name: str) -> contents.DensityParts:
    values, band = without_missing(density.fit._observations.values), density.band()
    kde = stationary_density(density.fit._observations, density.fit, method="kde")
    share = tail_share(len(values))
    low, high = density.ppf([share, 1 - share])
    wide = density.band(np.linspace(low, high, _TAIL_POINTS))
    return contents.DensityParts(
        partial(draw_comparison, band=band, kde=kde.pdf(band.at), values=values, name=name),
        partial(draw_tails, band=wide, kde=kde.pdf(wide.at), values=values, name=name),
        [("density", f"relies {density.reliance:.0%} on the model")],
        density.notes,
    )


def analysis_contents(
    given: Observations,
    model: SeriesModel,
    figures: wording.AnalysisFigures,
    trend: contents.TrendParts,
    density: Density,
    pooled: Distribution,
) -> Contents:
    as_read = partial(draw_series, time=given.time, values=given.values, name=given.name)
    return contents.analysis_contents(
        figures,
        trend,
        model_parts(density.fit),
        density_parts(density, (model.series.name or "value") if model.is_returns else "noise"),
        series=as_read if model.transform in CHANGES else None,
        seasons=_seasonal_quantiles(model, density),
        pooled=None if model.is_returns else _over_histogram(pooled, model.series.values),
    )


def _seasonal_quantiles(model: SeriesModel, density: Density) -> Drawing | None:
    """Over the last turns of a cycle that the law follows, or over a record whose noise drifts."""
    law, series = model.law, model.series
    cycles = [term.cycle for term in law.course.curve.terms]
    cycles += [dial.cycle for profile in law.profiles for dial in profile.parts if dial.cycle]
    if not (cycles or law.has_moving_noise):
        return None
    rows = np.arange(len(series.values))
    if cycles:
        each = [turns(law.course.timeline, cycle) for cycle in cycles]
        passed = each[legible_cycle(each)]
        rows = rows[passed >= passed[-1] - _CYCLES_DRAWN]
    rows = rows[:: 1 + len(rows) // MAX_MARKS]
    quantiles = law.quantiles(np.array(SEASON_LEVELS), law.states()[rows], density._core.table.ppf)
    time = time_axis(series.time, len(series.values))[rows]
    return lambda ax: draw_seasons(ax, time, series.values[rows], quantiles, series.name or "value")


def _over_histogram(law: Distribution, values: Floats) -> Drawing:
    band, observed = law.band(), without_missing(values)
    return lambda ax: draw_density(ax, band.at, band.estimate, band.low, band.high, observed, law._name)
