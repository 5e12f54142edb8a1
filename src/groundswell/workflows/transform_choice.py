"""Choosing the scale on which a series is noise around a trend."""

from typing import Any, NamedTuple

import numpy as np

from groundswell.data.observations import Observations
from groundswell.data.slots import is_working_week
from groundswell.smoothing.decomposition import pose, timeline_of
from groundswell.smoothing.problem import TrendProblem
from groundswell.smoothing.significance import Claims
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats
from groundswell.workflows.wandering import turnover

_STRONG_SKEW = 1.25
# So that a few wild values do not count as skew.
_CLIPPED_SHARE = 0.005
_LEAST_FOR_SKEW = 30
_MOST_FOR_SKEW = 50_000
# Within a narrower range of levels, changes and log returns say the same, and returns are the custom.
_WIDE_RANGE = 3.0
_STRETCHES = 24
# Logs must leave the noise this much smaller, in like units.
_LOG_GAIN = 1.05
# A walk's is about 6. Far above it the noise hides any walk, and changes would only double that noise.
_MOST_TURNOVER = 200
# A rate is quoted in whole basis points, stays under 25%, and moves by a few of its last digit at a time.
_BASIS_POINT, _HIGHEST_RATE, _MOST_TICKS_A_STEP = 0.01, 25.0, 10
_SCALES = {
    "none": "with no transform",
    "log": "in logs",
    "diff": "as differences",
    "log-returns": "as log returns",
}


class Transform(NamedTuple):
    name: str
    reason: str
    warning: str = ""

    @property
    def sentence(self) -> str:
        return f"Analysed {_SCALES[self.name]}, because {self.reason}."


def choose_transform(series: Observations, period: Any, *, keeps_level: bool = False) -> Transform:
    """Changes are taken where the trend's own posterior finds a random walk likelier than not.

    A caller who `keeps_level` has ruled them out.
    """
    values, timeline = without_missing(series.values), timeline_of(series)
    not_positive = int(np.count_nonzero(values <= 0))
    is_wide = not not_positive and series.high > _WIDE_RANGE * series.low
    scales = [pose(series, period)]
    has_cycles = bool(scales[0].terms) and not not_positive
    if is_wide or has_cycles:
        scales.append(pose(series.logged, period))
    if keeps_level or not any(map(_wanders, scales[: 2 if is_wide else 1])) or _only_steps(series, period):
        if is_tamed_by_logs(values):
            return Transform("log", "the values are positive and strongly skewed, and return to a trend")
        if has_cycles and _cycles_are_a_factor(values, *(problem.y for problem in scales)):
            return Transform("log", "the cycles and the noise grow with the level, which returns to a trend")
        if is_wide and _is_slow(values) and _is_calmer_in_logs(values, values, np.log(values)):
            return Transform("log", "the noise grows with the level, which returns to a trend")
        if keeps_level:
            return Transform("none", "regressors and steps act on the level")
        return Transform("none", "the values return to a trend rather than wander")
    if not_positive:
        some = "one value is" if not_positive == 1 else f"{not_positive:,} values are"
        return Transform("diff", f"the level wanders, and {some} not positive, which rules out log returns")
    if _is_quoted_like_a_rate(values):
        return Transform("diff", "the level wanders, and is quoted like a rate, which could reach zero")
    if not is_working_week(timeline) and _steps_ignore_the_level(values, np.log(values)):
        return Transform("diff", "the level wanders, and its steps do not grow with it")
    return Transform("log-returns", "the level wanders like a price")


def _wanders(problem: TrendProblem) -> bool:
    """A level that moves more with its cycles than apart from them comes back with each turn."""
    if np.var(problem.total(*(term for term in problem.terms if not term.is_doubtful))) > np.var(problem.y):
        return False
    return _is_slow(problem.y) and Claims(problem.first, problem.walk_odds).wanders


def _is_slow(values: Floats) -> bool:
    return turnover(values) < min(_MOST_TURNOVER, 1.5 * len(values))


def _only_steps(series: Observations, period: Any) -> bool:
    """Whether the level stays put apart from the steps that the trend finds. Markets' jumps are no steps."""
    if is_working_week(series.timeline):
        return False
    problem = pose(series, period, breaks=None)
    return bool(problem.breaks) and not Claims(problem.first, problem.walk_odds).wanders


def _is_calmer_in_logs(values: Floats, plain: Floats, logged: Floats) -> bool:
    """Box and Cox's criterion, on second differences, which leave out the trend."""
    bends, log_bends = (np.abs(np.diff(own, 2)).mean() for own in (plain, logged))
    return bool(bends > _LOG_GAIN * log_bends * np.exp(np.log(values).mean()))


def _cycles_are_a_factor(values: Floats, plain: Floats, logged: Floats) -> bool:
    """Given the values and their logs, each less its cycles. A trough plus a low value must stay positive."""
    return _is_calmer_in_logs(values, plain, logged) or (values - plain).min() + np.quantile(plain, 0.01) < 0


def _is_quoted_like_a_rate(values: Floats) -> bool:
    points = values / _BASIS_POINT
    if values.max() > _HIGHEST_RATE or np.abs(points - np.rint(points)).max() > 0.001:
        return False
    steps = np.abs(np.diff(np.rint(points).astype(np.int64)))
    return bool(np.median(steps) <= _MOST_TICKS_A_STEP * np.gcd.reduce(steps))


def is_tamed_by_logs(values: Floats) -> bool:
    values = without_missing(values)
    if len(values) < _LEAST_FOR_SKEW or values.min() <= 0:
        return False
    stride = 1 + len(values) // _MOST_FOR_SKEW
    skew = _skewness(values[::stride])
    return skew > _STRONG_SKEW and abs(_skewness(np.log(values[::stride]))) < skew / 2


def _skewness(values: Floats) -> float:
    ordered = np.sort(values)
    clipped = 1 + int(_CLIPPED_SHARE * len(values))
    centred = np.clip(ordered, ordered[clipped], ordered[-1 - clipped])
    centred -= centred.mean()
    squares = centred * centred
    return float(np.mean(squares * centred) / np.mean(squares) ** 1.5) if squares.any() else 0.0


def _steps_ignore_the_level(values: Floats, logs: Floats) -> bool:
    """Whether the size of steps clearly grows more slowly than the root of the level."""
    if values.max() < _WIDE_RANGE * values.min():
        return False
    starts = np.linspace(0, len(values) - 1, min(_STRETCHES, len(values) // 3), endpoint=False).astype(int)
    lengths = np.diff(starts, append=len(values) - 1)
    sizes = np.add.reduceat(np.abs(np.diff(values)), starts) / lengths
    levels = np.add.reduceat(logs[1:], starts) / lengths
    x, y = levels[sizes > 0], np.log(sizes[sizes > 0])
    if len(x) < 4 or np.ptp(x) == 0:
        return False
    x, y = x - x.mean(), y - y.mean()
    elasticity = x @ y / (x @ x)
    error = np.sqrt(np.sum((y - elasticity * x) ** 2) / (len(x) - 2) / (x @ x))
    return bool(elasticity + error < 0.5)
