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
        return (
            f"No trend is clear. The {'typical ' if trend.is_logged else ''}level{apart} is {level}.{bound}"
        )
    stands = f"{at(trend.span[1])} the trend{apart} stands at {level}"
    if trend.straight_pvalue > _SIGNIFICANCE and not trend.steps:
        return f"{stands}. A straight line fits, {_moving(trend, trend.overall_rate)}."
    if trend.rate.low <= 0 <= trend.rate.high:
        return f"{stands}. Its direction is unclear: it moves by {trend.size(trend.rate)} per {trend.per}."
    return f"{stands}, {_moving(trend, trend.rate)}."


def _moving(trend: TrendFigures, rate: Figure) -> str:
    return f"{_signed(trend, rate, 'rising', 'falling')} per {trend.per}"


def _signed(trend: TrendFigures, change: Figure, up: str, down: str) -> str:
    """The verb carries the sign."""
    sign, unit = (-1 if change.value < 0 else 1), "%" if trend.is_logged else ""
    size = change.mapped(lambda one: sign * (100 * np.expm1(min(one, 100.0)) if trend.is_logged else one))
    return f"{up if sign > 0 else down} by {size.text(unit)}"


def _so_far(trend: TrendFigures) -> str:
    sentence = f"Since {trend.span[0]} it has {_signed(trend, trend.change, 'risen', 'fallen')}."
    moves = {"rose": trend.rising, "fell": trend.falling}
    clear = [
        f"{verb} throughout" if list(spans) == [trend.span] else f"{verb} in {spans_in_words(spans)}"
        for verb, spans in moves.items()
        if spans
    ]
    is_bent = trend.straight_pvalue <= _SIGNIFICANCE
    return f"{sentence} It clearly {'; and '.join(clear)}." if clear and is_bent else sentence


def spans_in_words(spans: Sequence[Span]) -> str:
    shown = [start if start == end else f"{start} to {end}" for start, end in spans[-_MOST_SHOWN:]]
    earlier = len(spans) - len(shown)
    return ", ".join(shown) + (f" and {earlier} earlier" if earlier else "")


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
    changed = " and ".join(CYCLES.get(name, name) for name in trend.drifting)
    drift = f" The {changed} pattern has changed." if changed else ""
    return f"Its {', '.join(names[:-1])} and {names[-1]} cycles span {size} from trough to peak.{drift}"


def tests(trend: TrendFigures) -> str:
    def verdict(chance: float) -> str:
        return f"{'rejected' if chance <= _SIGNIFICANCE else 'not rejected'} (p {pvalue(chance)})"

    return f"A constant is {verdict(trend.flat_pvalue)}. A straight line is {verdict(trend.straight_pvalue)}."


def warnings(trend: TrendFigures) -> list[str]:
    found = []
    if trend.walk_probability > _WALK_WORTH_SAYING:
        found.append(
            f"The series may be a random walk (probability {min(trend.walk_probability, 0.99):.0%}). "
            "The curve then shows where it has been, and says nothing of where it will go."
        )
    if trend.outliers:
        times = spans_in_words([(time, time) for time in trend.outliers])
        found.append(f"The trend sets aside wild values at {times}. Check that they are real.")
    return found
