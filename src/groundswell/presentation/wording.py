"""An analysis in words, for the person who asked: a price's risk, or where a level stands and may go."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from groundswell.presentation import trend_wording
from groundswell.presentation.summary import Facts, Summary
from groundswell.presentation.trend_wording import BRACKETS, CYCLES, TrendFigures, at, in_percent
from groundswell.support.text import Figure, number, percent

# A spread that moves by less is not worth a reader's time.
_NOTABLE_FACTOR = 1.1
_COMMON_VALUE = 0.05


@dataclass(frozen=True)
class AnalysisFigures:
    """What is said of an analysis. `pooled`, `latest` and `next_step` are as in the JSON."""

    name: str
    count: int
    span: trend_wording.Span
    step: str
    """The word for one, such as "day"."""
    last_value: float
    transform: str
    reason: str
    is_market: bool
    """Whether the values are a market's returns."""
    trend: TrendFigures
    pooled: Mapping[str, Any]
    latest: Mapping[str, Any] | None
    """The distribution at the last time, where that differs from the whole record's."""
    spread: Mapping[str, float]
    volatility_ratio: float | None
    """The next step's over the usual one, where it moves."""
    next_step: Mapping[str, float]
    warnings: Sequence[str]

    @property
    def are_changes(self) -> bool:
        return self.transform in ("diff", "log-returns")

    def size(self, figure: Figure) -> str:
        return in_percent(figure) if self.transform == "log-returns" else str(figure)

    def sizes(self, *values: float) -> list[str]:
        """With the digits that the distance between them supports."""
        is_logs = self.transform == "log-returns"
        shown = (100 * np.expm1(values) if is_logs else np.array(values)).tolist()
        gaps = np.diff(np.unique(shown))
        width, unit = gaps.min() if len(gaps) else 0.0, "%" if is_logs else ""
        return [Figure(one, one, one + width).parts(unit)[0] if one else "0" for one in shown]


def summary(analysis: AnalysisFigures) -> Summary:
    title = f"{analysis.name}, {analysis.span[0]} to {analysis.span[1]}: {analysis.count:,} values"
    return Summary(title, findings(analysis), table(analysis), notes(analysis), warnings(analysis))


def warnings(analysis: AnalysisFigures) -> list[str]:
    """A market's crashes are its risk, and no errors to check."""
    return [*analysis.warnings, *([] if analysis.is_market else trend_wording.warnings(analysis.trend))]


def findings(analysis: AnalysisFigures) -> Facts:
    if analysis.is_market:
        found = [("risk", _next_risk(analysis)), ("long run", _long_run_risk(analysis))]
        found += [("volatility", _spread(analysis)), ("drift", _drift(analysis))]
    elif analysis.are_changes:
        now = f"{at(analysis.span[1])} it stands at {number(analysis.last_value, 6)}."
        found = [("now", f"{now} {_drift(analysis)}"), ("spread", f"{_range(analysis)} {_spread(analysis)}")]
        found.append(("next", _next_value(analysis)))
    else:
        found = [*trend_wording.facts(analysis.trend), ("spread", f"{_range(analysis)} {_spread(analysis)}")]
        found.append(("next", _next_value(analysis)))
    return [(label, words.strip()) for label, words in found if words]


def _loss(analysis: AnalysisFigures, loss: Figure) -> Figure:
    is_logs = analysis.transform == "log-returns"
    return loss.mapped(lambda one: -100 * np.expm1(-one)) if is_logs else loss


def _next_risk(analysis: AnalysisFigures) -> str:
    step, unit = analysis.next_step, "%" if analysis.transform == "log-returns" else ""
    risks = Figure(step["value_at_risk"], step["value_at_risk"], step["expected_shortfall"])
    risk, _, shortfall = _loss(analysis, risks).parts(unit)
    return (
        f"There is 1 chance in {round(1 / (1 - step['p']))} of losing more than {risk} in the "
        f"{analysis.step} after {analysis.span[1]}. Such a loss would average {shortfall}."
    )


def _long_run_risk(analysis: AnalysisFigures) -> str:
    rows = analysis.pooled["value_at_risk"], analysis.pooled["expected_shortfall"]
    unit = "%" if analysis.transform == "log-returns" else ""
    risk, shortfall = (_loss(analysis, Figure.of(row)).text(unit) for row in rows)
    return (
        f"Over calm and wild times together, 1 {analysis.step} in {round(1 / (1 - rows[0]['p']))} loses more "
        f"than {risk}, and those losses average {shortfall}."
    )


def _drift(analysis: AnalysisFigures) -> str:
    trend, mean = analysis.trend, analysis.size(analysis.trend.level)
    when = "Over the record it moves" if trend.is_flat else "Its drift has varied, and it now moves"
    unclear = "No drift is clear. " if trend.is_flat and trend.level.low < 0 < trend.level.high else ""
    cycle = " Its changes follow a cycle." if trend.periods and not analysis.is_market else ""
    return f"{unclear}{when} by {mean} per {analysis.step} on average.{cycle}"


def _range(analysis: AnalysisFigures) -> str:
    figures, things = analysis.latest or analysis.pooled, "changes" if analysis.are_changes else "values"
    ends = [row for row in figures["quantiles"] if row["p"] in (0.05, 0.95)]
    when = f"{at(analysis.span[1])}, expect" if analysis.latest else "Expect"
    low, high = (analysis.size(Figure.of(row)).partition(" (")[0] for row in ends)
    high = low if ends[0]["estimate"] == ends[1]["estimate"] else high
    where = f"to be {low}" if low == high else f"to lie from {low} to {high}"
    masses = sorted(figures["point_masses"], key=lambda mass: -mass["probability"])[:2]
    common = [
        f"{mass['probability']:.0%} to be exactly {number(mass['value'], 6)}"
        for mass in masses
        if mass["probability"] > _COMMON_VALUE and low != high
    ]
    return f"{when} 9 {things} in 10 {', and '.join([where, *common])}."


def _has_few_values(analysis: AnalysisFigures) -> bool:
    return math.isclose(sum(mass["probability"] for mass in analysis.pooled["point_masses"]), 1)


def _spread(analysis: AnalysisFigures) -> str:
    factors = {name: one for name, one in analysis.spread.items() if max(one, 1 / one) > _NOTABLE_FACTOR}
    drift, ratio, sentences = factors.pop("drift", None), analysis.volatility_ratio, []
    if drift:
        relative = " relative" if analysis.transform == "log" else ""
        sentences.append(f"The{relative} spread is now {number(drift, 2)} times what it was at the start.")
    elif not (analysis.are_changes or analysis.is_market or _has_few_values(analysis)):
        sentences.append("The spread shows no lasting change.")
    if factors:
        cycles = (
            f"{number(one, 2)} over the {CYCLES.get(name, name)} cycle" for name, one in factors.items()
        )
        sentences.append(
            f"{'It' if sentences else 'The spread'} varies by a factor of {' and '.join(cycles)}."
        )
    if ratio and (analysis.are_changes or analysis.is_market):
        sentences.insert(0, volatility_finding(ratio))
    return " ".join(sentences)


def volatility_finding(ratio: float) -> str:
    return f"Volatility is now {'at' if round(ratio, 1) == 1 else f'{ratio:.1f} times'} its usual level."


def _next_value(analysis: AnalysisFigures) -> str:
    step, thing = analysis.next_step, "change" if analysis.are_changes else "value"
    low, median, high = analysis.sizes(step["low"], step["median"], step["high"])
    odds, sure = round(1 / (1 - step["p"])), round(100 * (2 * step["p"] - 1))
    if not sure:
        median = analysis.sizes(
            step["median"], *(row["estimate"] for row in analysis.pooled["quantiles"][1::2])
        )[0]
        return f"The next {thing} should be near {median}. The record is too short to say how near."
    if low == high:
        return f"The next {thing} will be {median}, with a chance of at least {sure}%."
    if low == median:
        return f"The next {thing} is most likely {median}, with 1 chance in {odds} of passing {high}."
    chance = f"{'an' if 80 <= sure < 90 else 'a'} {sure}% chance"
    return f"The next {thing} should be near {median}, with {chance} of lying from {low} to {high}."


def table(analysis: AnalysisFigures) -> list[tuple[str, ...]]:
    columns = {"whole record": analysis.pooled}
    if analysis.latest:
        columns = {analysis.span[1]: analysis.latest} | columns
    rows = [
        (
            "median" if same[0]["p"] == 0.5 else percent(same[0]["p"]),
            *(analysis.size(Figure.of(row)) for row in same),
        )
        for same in zip(*(figures["quantiles"] for figures in columns.values()), strict=True)
    ]
    subject = f"quantile of a {analysis.step}'s change" if analysis.are_changes else "quantile"
    return [(subject, *columns), *rows]


def notes(analysis: AnalysisFigures) -> list[str]:
    rows = [row for figures in (analysis.pooled, analysis.latest) if figures for row in figures["quantiles"]]
    is_open = not all(np.isfinite([row["low"], row["high"]]).all() for row in rows)
    remark = f"{BRACKETS} A ? is an end that the record is too short to fix." if is_open else BRACKETS
    return [remark] if analysis.transform == "none" else [analysis.reason, remark]


def python_call(options: Mapping[str, Any]) -> str:
    arguments = ""
    for name, value in options.items():
        is_default = value is None if name in ("timescale", "regressors") else str(value) == "auto"
        if not is_default:
            arguments += f", {name}={name if name == 'regressors' else repr(value)}"
    return f'import groundswell as gs\n\ngs.analyze(y{arguments}).report("report.html")'
