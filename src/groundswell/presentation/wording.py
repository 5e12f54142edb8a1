"""An analysis in words: its summary, and the findings that open its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from groundswell.presentation.summary import Summary
from groundswell.support.compiled import Floats
from groundswell.support.text import number, percent, pvalue

_CYCLES = {"day": "daily", "week": "weekly", "year": "yearly"}
_WALK_WORTH_SAYING = 0.25
_OUTLIERS_SHOWN = 5


@dataclass(frozen=True)
class TrendFigures:
    """What is said of a trend. The numbers are on the scale on which it was fitted."""

    name: str | None
    """Of the transformed series."""
    is_logged: bool
    first: float
    last: float
    flat_pvalue: float
    slope: tuple[float, float, float] | None
    """Overall, and the ends of its 95% interval; or None where the trend is taken as flat."""
    per: str
    facts: Sequence[tuple[str, str]]
    periods: Sequence[str]
    swing: float
    """Of the cycles, from trough to peak."""
    notes: Sequence[str]


@dataclass(frozen=True)
class AnalysisFigures:
    """What is said of an analysis. `distribution` and `next_step` are as in the JSON."""

    count: int
    transform: str
    transform_sentence: str
    trend: TrendFigures
    model: str
    params: Mapping[str, float]
    diagnostics: Sequence[tuple[str, str]]
    verdict: str
    reliance: float
    subject: str
    """What the distribution describes."""
    digits: int
    has_losses: bool
    is_returns: bool
    """Whether the model is of the values themselves, and not of what their trend leaves."""
    distribution: Mapping[str, Any]
    latest: Mapping[str, Any] | None
    """The distribution at `last_time`, where that differs from the whole record's."""
    last_time: str
    spread: Mapping[str, float]
    shaped: bool
    """Whether the noise's shape follows the season."""
    density_notes: Sequence[str]
    next_step: Mapping[str, float]


def summary(analysis: AnalysisFigures) -> Summary:
    trend = analysis.trend
    parameters = ", ".join(
        f"{name} {number(value, 3)}" for name, value in analysis.params.items() if name != "mean"
    )
    facts = [
        ("series", f"{trend.name or 'unnamed'}, {analysis.count:,} values"),
        ("trend", trend_finding(trend, analysis.digits)),
        *(fact for fact in trend.facts if fact[0] in ("method", "step", "regressor", "rising", "falling")),
        *([("cycles", cycle_finding(trend))] if trend.periods else []),
        *([("spread", spread_finding(analysis))] if analysis.spread or analysis.shaped else []),
        ("noise", f"{analysis.model}: {parameters}"),
        *analysis.diagnostics,
        ("density", f"relies {percent(round(analysis.reliance, 2))} on the model"),
    ]
    remarks = [*notes(analysis), analysis.verdict]
    return Summary(analysis.transform_sentence, facts, risk_table(analysis), remarks)


def trend_finding(trend: TrendFigures, digits: int) -> str:
    mean, chance = "geometric mean" if trend.is_logged else "mean", pvalue(trend.flat_pvalue)
    first, last = (
        number(np.exp(end) if trend.is_logged else end, digits) for end in (trend.first, trend.last)
    )
    if trend.slope is None:
        return f"The trend is no different from flat (p {chance}): it is a constant {mean} of {first}."
    rate, low, high = (
        f"{number(100 * np.expm1(rate), 3)}%" if trend.is_logged else number(rate, 3) for rate in trend.slope
    )
    return (
        f"The {mean} goes from {first} to {last} (flat: p {chance}). "
        f"Overall it changes by {rate} per {trend.per} (95%: {low} to {high})."
    )


def cycle_finding(trend: TrendFigures) -> str:
    names = [_CYCLES.get(name, name) for name in trend.periods]
    size = f"a factor of {number(np.exp(trend.swing), 3)}" if trend.is_logged else number(trend.swing, 3)
    cycles = f"A {names[0]} cycle spans" if len(names) == 1 else f"Cycles ({', '.join(names)}) span"
    return f"{cycles} {size} from trough to peak."


def spread_finding(analysis: AnalysisFigures) -> str:
    factors = {name: number(factor, 3) for name, factor in analysis.spread.items()}
    drift = factors.pop("drift", None)
    sentences = []
    if drift:
        sentences.append(f"The noise's spread drifts, and ends at {drift} times its first size.")
    elif not analysis.has_losses:
        sentences.append("The noise's spread shows no lasting change.")
    if factors:
        cycles = (f"{factor} over the {_CYCLES.get(name, name)} cycle" for name, factor in factors.items())
        sentences.append(
            f"{'It' if sentences else 'The spread'} varies by a factor of {' and '.join(cycles)}."
        )
    if analysis.shaped:
        sentences.append("The noise's shape follows the season.")
    return " ".join(sentences)


def noise_name(analysis: AnalysisFigures) -> str:
    trend, parts = analysis.trend, [analysis.trend.name or "value"]
    if not analysis.is_returns:
        level = "mean" if trend.slope is None else "trend"
        parts.append(f"less its {level} and cycle" if trend.periods else f"less its {level}")
    if analysis.spread or analysis.shaped:
        parts.append("steadied")
    return ", ".join(parts)


def noise_finding(model: str, mean: Floats, volatility: Floats) -> str:
    parts = {
        "carries over from one step to the next": np.ptp(mean),
        "has calm and wild spells": np.ptp(volatility),
    }
    habits = " and ".join(habit for habit, moves in parts.items() if moves)
    finding = f"The noise {habits or 'looks independent, and steady in size'} (model {model})."
    if np.ptp(volatility):
        ratio = volatility[-1] / np.median(volatility)
        now = "at" if round(ratio, 1) == 1 else f"{ratio:.1f} times"
        finding += f" Its volatility is now {now} the usual level."
    return finding


def risk_findings(analysis: AnalysisFigures) -> list[str]:
    figures, step = analysis.distribution, analysis.next_step
    digits, odds = analysis.digits, round(1 / (1 - step["p"]))
    if analysis.has_losses:
        risk, shortfall = figures["value_at_risk"], figures["expected_shortfall"]
        return [
            f"In the long run, 1 step in {round(1 / (1 - risk['p']))} loses more than "
            f"{number(risk['estimate'], 3)} (95%: {_interval(risk, 3)}), and those losses average "
            f"{number(shortfall['estimate'], 3)}.",
            f"For the next step, given the latest values, the loss exceeded 1 time in {odds} is "
            f"{number(step['value_at_risk'], 3)}.",
        ]
    when = f"At {analysis.last_time}" if analysis.latest else "Over the whole record"
    quantiles = {
        row["p"]: number(row["estimate"], digits) for row in (analysis.latest or figures)["quantiles"]
    }
    low, high = (number(step[end], digits) for end in ("low", "high"))
    return [
        f"{when}, 90% of values lie from {quantiles[0.05]} to {quantiles[0.95]}, "
        f"and the median is {quantiles[0.5]}.",
        f"Given the latest values, the next one has 1 chance in {odds} of lying under {low}, "
        f"and the same of lying over {high}.",
    ]


def risk_table(analysis: AnalysisFigures) -> list[tuple[str, str, str]]:
    figures, step, digits = analysis.distribution, analysis.next_step, analysis.digits
    labelled = [(f"long-run {percent(row['p'])} quantile", row) for row in figures["quantiles"]]
    if analysis.latest:
        now = [
            (f"{percent(row['p'])} quantile at {analysis.last_time}", row)
            for row in analysis.latest["quantiles"]
        ]
        # The whole record keeps its median and its outer quantiles.
        labelled = now + labelled[::2]
    coming = {
        f"{percent(1 - step['p'])} quantile": "low",
        "median": "median",
        f"{percent(step['p'])} quantile": "high",
    }
    if analysis.has_losses:
        risks = {risk: risk.replace("_", " ") for risk in ("value_at_risk", "expected_shortfall")}
        labelled += [
            (f"long-run {percent(figures[risk]['p'])} {name}", figures[risk]) for risk, name in risks.items()
        ]
        coming = {f"{percent(step['p'])} {name}": risk for risk, name in risks.items()}
    return [
        (analysis.subject, "estimate", "95% interval"),
        *((label, number(row["estimate"], digits), _interval(row, digits)) for label, row in labelled),
        *((f"next step's {label}", number(step[key], digits), "") for label, key in coming.items()),
    ]


def trend_notes(walk_probability: float, outliers: Sequence[str]) -> list[str]:
    remarks = []
    if walk_probability > _WALK_WORTH_SAYING:
        remarks.append(
            f"The series may be a random walk (probability {percent(round(walk_probability, 2))}), and the "
            "curve then shows only where it has been."
            + " The tests and the overall slope's interval allow for that."
            * (walk_probability > 0.5)
        )
    if outliers:
        more = f", and {len(outliers) - _OUTLIERS_SHOWN} more" * (len(outliers) > _OUTLIERS_SHOWN)
        remarks.append(
            f"The trend sets aside the wild values at {', '.join(outliers[:_OUTLIERS_SHOWN])}{more}."
        )
    return remarks


def notes(analysis: AnalysisFigures) -> list[str]:
    return [*analysis.trend.notes, *analysis.density_notes]


def python_call(options: Mapping[str, Any]) -> str:
    arguments = ""
    for name, value in options.items():
        is_default = value is None if name in ("timescale", "regressors") else str(value) == "auto"
        if not is_default:
            arguments += f", {name}={name if name == 'regressors' else repr(value)}"
    return f'import groundswell as gs\n\ngs.analyze(y{arguments}).report("report.html")'


def _interval(row: Mapping[str, float], digits: int) -> str:
    low, high = (
        number(row[end], digits) if np.isfinite(row[end]) else "unbounded" for end in ("low", "high")
    )
    return f"{low} to {high}"
