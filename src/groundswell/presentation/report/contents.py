"""What goes into the report of each kind of result. A drawing is a function of the axes to draw on."""

from collections.abc import Sequence
from typing import NamedTuple

from groundswell.presentation import trend_wording, wording
from groundswell.presentation.report.page import Chart, Contents, Drawing, Section
from groundswell.presentation.summary import Facts, Summary
from groundswell.presentation.wording import AnalysisFigures


class TrendParts(NamedTuple):
    figures: trend_wording.TrendFigures
    method: Facts
    curve: Drawing
    slope: Drawing
    cycles: Drawing | None
    selection: Drawing | None


class ModelParts(NamedTuple):
    summary: Summary
    description: str
    residuals: Drawing
    autocorrelations: Drawing


class DensityParts(NamedTuple):
    centre: Drawing
    tails: Drawing
    facts: Facts
    notes: Sequence[str]


def trend_contents(trend: TrendParts) -> Contents:
    method = _charts((trend.selection, "How much to smooth. The data favour bandwidths with a low score."))
    sections = [
        Section("Trend", _trend_charts(trend), notes=[trend_wording.BRACKETS]),
        Section("Method", method, trend.method),
    ]
    findings = [finding for _, finding in trend_wording.facts(trend.figures)]
    return Contents(findings, sections, warnings=trend_wording.warnings(trend.figures))


def model_contents(model: ModelParts) -> Contents:
    return Contents([], [_model_section(model)])


def density_contents(summary: Summary, density: DensityParts, model: ModelParts) -> Contents:
    section = Section("Distribution", _density_charts(density), summary.facts, summary.table, summary.notes)
    return Contents([], [section, _model_section(model)])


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
    charts = _charts((series, "The series as read. The rest of this report is about its changes."))
    if analysis.is_market:
        charts += _charts((model.residuals, "Each return, inside the size that was expected of it."))
    if not (analysis.is_market and analysis.trend.is_flat):
        charts += _trend_charts(trend, has_slope=not (analysis.trend.is_flat or analysis.are_changes))
    spread = _charts(
        (seasons, "The range to expect at each time."),
        (pooled, "All the values together, whatever their time."),
    )
    if not pooled:
        spread += _density_charts(density)
    method = _model_section(
        model, has_volatility_chart=bool(analysis.volatility_ratio) and not analysis.is_market
    )
    sections = [
        Section("Volatility" if analysis.is_market else "Trend", charts),
        Section("Distribution", spread, table=wording.table(analysis), notes=wording.notes(analysis)[-1:]),
        Section(
            "Method",
            method.charts,
            [("scale", analysis.reason), *trend.method[:2], *method.facts, *density.facts],
            method.table,
            [*method.notes, *density.notes],
        ),
    ]
    findings = [finding for _, finding in wording.findings(analysis)]
    return Contents(findings, sections, warnings=wording.warnings(analysis))


def _model_section(model: ModelParts, *, has_volatility_chart: bool = True) -> Section:
    charts = _charts(
        (
            model.residuals if has_volatility_chart else None,
            "Volatility: what the model did not foresee, inside the size that it expected.",
        ),
        (
            model.autocorrelations,
            "What the model leaves. Bars well outside the grey are structure that it missed.",
        ),
    )
    facts = [("model", model.description), *model.summary.facts]
    return Section("Volatility and the model", charts, facts, model.summary.table, model.summary.notes)


def _trend_charts(trend: TrendParts, *, has_slope: bool = True) -> list[Chart]:
    logs = " In natural logs, so 0.01 is about 1%." if trend.figures.is_logged else ""
    return _charts(
        (trend.curve, "The trend. At each time, the band holds the true trend 95 times in 100."),
        (trend.slope if has_slope else None, f"Its slope, coloured where the band leaves zero.{logs}"),
        (trend.cycles, f"The cycle, on its first turn and on its last.{logs}"),
    )


def _density_charts(density: DensityParts) -> list[Chart]:
    return _charts(
        (density.centre, "The density, beside a histogram and a kernel estimate."),
        (density.tails, "The same on a log scale, which shows the tails. A normal law would be a parabola."),
    )


def _charts(*captioned: tuple[Drawing | None, str]) -> list[Chart]:
    return [Chart(drawing, caption) for drawing, caption in captioned if drawing]
