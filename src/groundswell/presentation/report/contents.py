"""What goes into the report of each kind of result. A drawing is a function of the axes to draw on."""

from collections.abc import Sequence
from typing import NamedTuple

from groundswell.presentation import wording
from groundswell.presentation.report.page import Chart, Contents, Drawing, Section
from groundswell.presentation.summary import Summary
from groundswell.presentation.wording import AnalysisFigures
from groundswell.support.compiled import Floats


class TrendParts(NamedTuple):
    summary: Summary
    curve: Drawing
    slope: Drawing
    cycles: Drawing | None
    selection: Drawing | None


class ModelParts(NamedTuple):
    summary: Summary
    name: str
    mean: Floats
    volatility: Floats
    residuals: Drawing
    autocorrelations: Drawing


class DensityParts(NamedTuple):
    centre: Drawing
    tails: Drawing


def trend_contents(trend: TrendParts) -> Contents:
    charts = _trend_charts(trend, "The trend in its 95% band.")
    return Contents([], [_section("Trend", trend.summary, charts)])


def model_contents(model: ModelParts) -> Contents:
    return Contents(
        [wording.noise_finding(model.name, model.mean, model.volatility)], [_model_section(model)]
    )


def density_contents(summary: Summary, density: DensityParts, model: ModelParts) -> Contents:
    return Contents([], [_section("Distribution", summary, _density_charts(density)), _model_section(model)])


def analysis_contents(
    analysis: AnalysisFigures,
    trend: TrendParts,
    model: ModelParts,
    density: DensityParts,
    series: Drawing | None,
    seasons: Drawing | None,
    pooled: Drawing | None,
) -> Contents:
    """`series` draws the values whose changes were analysed, and `pooled` the law of the whole record."""
    findings = [
        analysis.transform_sentence,
        wording.trend_finding(analysis.trend, analysis.digits),
        *([wording.cycle_finding(analysis.trend)] if analysis.trend.periods else []),
        wording.spread_finding(analysis),
        wording.noise_finding(model.name, model.mean, model.volatility),
        *wording.risk_findings(analysis),
    ]
    whole = _charts((pooled, "The series itself over the whole record, with its trend and cycle put back."))
    moving = _charts(
        (seasons, "The quantiles at each time: over the last two cycles, or else the whole record.")
    )
    sections = [
        _analysed_trend_section(analysis, trend, series),
        Section("Distribution", moving + _density_charts(density) + whole),
        _risk_section(analysis),
        _model_section(model),
    ]
    return Contents([finding for finding in findings if finding], sections)


def _analysed_trend_section(analysis: AnalysisFigures, trend: TrendParts, series: Drawing | None) -> Section:
    charts = _charts((series, "The series as read. The rest of this report is about its changes."))
    charts += _trend_charts(trend, "The trend. At each time, the band holds the true trend 95 times in 100.")
    notes = []
    if analysis.trend.slope is None:
        notes.append(
            "The trend is taken as flat. These figures, the slope and the criterion are of the curve tested."
        )
    if analysis.trend.is_logged:
        notes.append("These figures, the slope and the cycle are in natural logs: 0.01 is about 1%.")
    return Section("Trend", charts, [fact for fact in trend.summary.facts if fact[0] != "noise"], notes=notes)


def _risk_section(analysis: AnalysisFigures) -> Section:
    guide = (
        "Long-run figures pool the whole record, calm and wild. The next step's start from the latest values."
        + " A loss is a positive number." * analysis.has_losses
        + " A log return of 0.01 is about 1%." * (analysis.transform == "log-returns")
    )
    return Section("Risk", table=wording.risk_table(analysis), notes=[guide, *wording.notes(analysis)])


def _model_section(model: ModelParts) -> Section:
    charts = _charts(
        (model.residuals, "Volatility: what the model did not foresee, inside the size that it expected."),
        (
            model.autocorrelations,
            "What the model leaves. Bars well outside the grey are structure that it missed.",
        ),
    )
    facts = [("model", model.name), *model.summary.facts]
    return Section("Volatility and the model", charts, facts, model.summary.table, model.summary.notes)


def _trend_charts(trend: TrendParts, caption: str) -> list[Chart]:
    return _charts(
        (trend.curve, caption),
        (trend.slope, "The slope. The trend is clearly rising or falling where the band leaves zero."),
        (trend.cycles, "The seasonal part, over the last two cycles."),
        (trend.selection, "How much to smooth. The data favour bandwidths with a low score."),
    )


def _density_charts(density: DensityParts) -> list[Chart]:
    return _charts(
        (density.centre, "The density of the noise, beside a histogram and a kernel estimate."),
        (density.tails, "The same on a log scale, which shows the tails. A normal law would be a parabola."),
    )


def _charts(*captioned: tuple[Drawing | None, str]) -> list[Chart]:
    return [Chart(drawing, caption) for drawing, caption in captioned if drawing]


def _section(title: str, summary: Summary, charts: Sequence[Chart]) -> Section:
    return Section(title, charts, summary.facts, summary.table, summary.notes)
