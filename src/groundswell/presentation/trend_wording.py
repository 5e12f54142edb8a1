"""A trend in words: where it stands, how fast it moves, and what changed when."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from groundswell.presentation.summary import Facts
from groundswell.support.text import Figure, number, pvalue

BRACKETS = "Brackets hold 95% intervals."
CYCLES = {"day": "daily", "week": "weekly", "year": "yearly"}
_SIGNIFICANCE = 0.05
_WALK_WORTH_SAYING = 0.25
_MOST_SHOWN = 4

Span = tuple[str, str]


class StepFigures(NamedTuple):
    size: Figure
    time: str
    span: Span
    probability: float


@dataclass(frozen=True)
class TrendFigures:
    """What is said of a trend. The numbers are on the scale on which it was fitted."""

    span: Span
    level: Figure
    """At the last time."""
    rate: Figure
    overall_rate: Figure
    per: str
    change: Figure
    flat_pvalue: float
    straight_pvalue: float
    is_flat: bool
    rising: Sequence[Span]
    falling: Sequence[Span]
    steps: Sequence[StepFigures]
    regressors: Sequence[tuple[str, Figure]]
    periods: Sequence[str]
    drifting: Sequence[str]
    swing: float
    """Of the cycles, from trough to peak."""
    walk_probability: float
    outliers: Sequence[str]
    is_logged: bool = False

    def size(self, change: Figure) -> str:
        return in_percent(change) if self.is_logged else str(change)


def at(time: str) -> str:
    """With its preposition, to start a sentence."""
    is_day, is_longer = re.fullmatch(r"\d+-\d\d-\d\d", time), re.fullmatch(r"\d{4}(?:-\d\d| Q\d)?", time)
    return f"{'On' if is_day else 'In' if is_longer else 'At'} {time}"


def in_percent(logs: Figure) -> str:
    return logs.mapped(lambda change: 100 * np.expm1(min(change, 100.0))).text("%")


def facts(trend: TrendFigures) -> Facts:
    found = [("now", _now(trend))]
    if not trend.is_flat:
        found.append(("so far", _so_far(trend)))
    found += [("step", _step(trend, step)) for step in trend.steps]
    found += [
        ("regressor", f"Each unit of {name} adds {trend.size(size)}.") for name, size in trend.regressors
    ]
    return [*found, ("cycle", _cycles(trend))] if trend.periods else found


def _now(trend: TrendFigures) -> str:
    level = trend.level.mapped(np.exp) if trend.is_logged else trend.level
    apart = ", without its cycle," if trend.periods else ""
    if trend.is_flat:
        limits = trend.size(trend.overall_rate).partition("(")[2].rstrip(")")
        bound = f" Any steady change is within {limits} per {trend.per}." if limits else ""
        return f"No trend is clear. The {'typical ' if trend.is_logged else 'mean '}level is {level}.{bound}"
    stands = f"{at(trend.span[1])} the trend{apart} stands at {level}"
    if trend.straight_pvalue > _SIGNIFICANCE and not trend.steps:
        return f"{stands}. A straight line fits, {_moving(trend, trend.overall_rate)}."
    if trend.rate.low <= 0 <= trend.rate.high:
        is_unknown = trend.is_logged and trend.rate.high - trend.rate.low > 1
        pace = "" if is_unknown else f": it moves by {trend.size(trend.rate)} per {trend.per}"
        return f"{stands}. Its direction is unclear{pace}."
    return f"{stands}, {_moving(trend, trend.rate)}."


def _moving(trend: TrendFigures, rate: Figure) -> str:
    return f"{_signed(trend, rate, 'rising', 'falling')} per {trend.per}"


def _signed(trend: TrendFigures, change: Figure, up: str, down: str) -> str:
    """The verb carries the sign."""
    sign, unit = (-1 if change.value < 0 else 1), "%" if trend.is_logged else ""
    size = change.mapped(lambda one: sign * (100 * np.expm1(min(one, 100.0)) if trend.is_logged else one))
    return f"{up if sign > 0 else down} by {size.text(unit)}"


def _so_far(trend: TrendFigures) -> str:
    sentences = [f"Since {trend.span[0]} it has {_signed(trend, trend.change, 'risen', 'fallen')}."]
    if trend.change.low < 0 < trend.change.high:
        sentences = [f"Its net change since {trend.span[0]} is unclear: {trend.size(trend.change)}."]
    for verb, found in {"rose": trend.rising, "fell": trend.falling}.items():
        spans = [span for span in found if span[0] != span[1]]
        if spans and trend.straight_pvalue <= _SIGNIFICANCE:
            when = "throughout" if spans == [trend.span] else f"from {spans_in_words(spans)}"
            sentences.append(f"It clearly {verb} {when}.")
    if _WALK_WORTH_SAYING < trend.walk_probability <= 0.5:
        sentences.append(f"That may be only a random walk (probability {trend.walk_probability:.0%}).")
    return " ".join(sentences)


def spans_in_words(spans: Sequence[Span]) -> str:
    return _listed([f"{start} to {end}" for start, end in spans])


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def _step(trend: TrendFigures, step: StepFigures) -> str:
    when = step.time if step.span[0] == step.span[1] else f"{step.time} ({step.span[0]} to {step.span[1]})"
    sentence = f"The level {_signed(trend, step.size, 'jumped', 'dropped')} from {when}."
    doubt = f" The chance that this was sudden, and not gradual, is {step.probability:.0%}."
    return sentence + doubt if step.probability < 0.995 else sentence


def _cycles(trend: TrendFigures) -> str:
    names = [CYCLES.get(name, name) for name in trend.periods]
    size = f"a factor of {number(np.exp(trend.swing), 3)}" if trend.is_logged else number(trend.swing, 3)
    if len(names) == 1:
        drift = " Its size or shape has changed." if trend.drifting else ""
        return f"A {names[0]} cycle spans {size} from trough to peak.{drift}"
    changed = _listed([CYCLES.get(name, name) for name in trend.drifting])
    drift = f" The {changed} pattern has changed." if changed else ""
    return f"Its {_listed(names)} cycles span {size} from trough to peak.{drift}"


def tests(trend: TrendFigures) -> str:
    def verdict(chance: float) -> str:
        return f"{'rejected' if chance <= _SIGNIFICANCE else 'not rejected'} (p {pvalue(chance)})"

    return f"A constant is {verdict(trend.flat_pvalue)}. A straight line is {verdict(trend.straight_pvalue)}."


def warnings(trend: TrendFigures) -> list[str]:
    found = []
    if trend.walk_probability > 0.5:
        found.append(
            f"The series is probably a random walk (probability {min(trend.walk_probability, 0.99):.0%}). "
            "The curve then shows where it has been, and says nothing of where it will go."
        )
    if trend.outliers:
        more = len(trend.outliers) - _MOST_SHOWN
        times = _listed([*trend.outliers[:_MOST_SHOWN], *([f"{more} more"] if more > 0 else [])])
        found.append(f"The trend sets aside wild values at {times}. Check that they are real.")
    return found
