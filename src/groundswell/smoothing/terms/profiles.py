"""A figure that follows the cycles and drifts slowly, as far as the data show: a log scale, or log odds.

Each cycle, and the drift, adds waves whose coefficients have a normal prior of the likeliest size. How noisy
the data are is measured by their scatter from one turn to the next, so they need not be independent.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from groundswell.data.cycles import Cycle, turns
from groundswell.data.timeline import Timeline
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

# The prior standard deviation of a wave falls as this power of its order: between a rough and a smooth curve.
_DECAY = 1.5
# Those of the first wave that are tried. The largest lets a chance come close to 0 or 1.
_SIZES = np.geomspace(0.01, 30, 24)[:, None]
# The log likelihood ratio that a dial must reach. Chance does so about once in a hundred.
_LEAST_EVIDENCE = 3.0
# A residual counts for at most this many times the usual size, so that one wild value makes no season.
_LARGEST_SIZE = 5.0
# A day needs fine detail, such as the first minutes of trading. Other cycles have as much as their mean may.
_DAILY_WAVES, _DRIFT_WAVES, _ROWS_PER_WAVE = 144, 8, 15
_MOST_BINS, _DRIFT_BINS, _GROUPS, _MOST_SWEEPS, _SETTLED = 1440, 256, 32, 25, 0.01


@dataclass(frozen=True, eq=False)
class Dial:
    """One way to read the time: the phase of a cycle, or without one the place in the record."""

    timeline: Timeline
    cycle: Cycle | None

    @cached_property
    def waves(self) -> Floats:
        """A row for each bin, and a column for each wave at the size of its prior."""
        if not (cycle := self.cycle):
            orders = np.arange(1, 1 + min(self.timeline.length // _ROWS_PER_WAVE, _DRIFT_WAVES))
            return np.cos(np.outer(np.linspace(0, np.pi, _DRIFT_BINS), orders)) / orders**_DECAY
        bins = min(round(cycle.length / (1 if cycle.counts_working_days else self.timeline.step)), _MOST_BINS)
        orders = np.arange(1, 1 + min(bins // 2, _DAILY_WAVES if cycle.name == "day" else cycle.harmonics))
        return (np.exp(2j * np.pi * np.outer(np.arange(bins) / bins, orders)) / orders**_DECAY).view(float)

    def bins(self, times: Any, positions: Floats) -> Any:
        """At parsed times, or None for the series' own. Past the end, the drift stays where it was."""
        count = len(self.waves)
        if not self.cycle:
            return np.rint(positions.clip(0, 1) * (count - 1)).astype(np.intp)
        return np.rint(turns(self.timeline, self.cycle, times) * count).astype(np.intp) % count

    @cached_property
    def cells(self) -> Any:
        """Each row's bin within its group, which is some whole turns or a stretch of the record."""
        passed = turns(self.timeline, self.cycle) if self.cycle else self.timeline.positions * _GROUPS
        groups = np.minimum(passed / np.ceil(passed[-1] / _GROUPS), _GROUPS - 1).astype(np.intp)
        return groups * len(self.waves) + self.bins(None, self.timeline.positions)


class Profile(NamedTuple):
    constant: Floats
    """Its value and its variance."""
    parts: Mapping[Dial, Floats]
    """For each dial that matters, what it adds to both in each bin."""

    def at(self, times: Any, positions: Floats) -> Floats:
        """Two rows: the figure and its variance."""
        total = np.outer(self.constant, np.ones(len(positions)))
        return sum((part[:, dial.bins(times, positions)] for dial, part in self.parts.items()), total)


def scale_profile(dials: Sequence[Dial], residuals: Floats) -> Profile:
    """The log of a factor that the residuals' size follows, whose mean square is 1. NaN is missing."""
    sizes = np.abs(residuals[rows := ~np.isnan(residuals)])

    def scores(logs: Floats) -> tuple[Floats, Floats]:
        return np.minimum(sizes / np.exp(logs), _LARGEST_SIZE) - 1, np.ones(len(sizes))

    usual = np.minimum(sizes, np.partition(sizes, -1 - len(sizes) // 100)[-1 - len(sizes) // 100] or np.inf)
    constant, parts, logs = _fitted(dials, rows, scores, np.log(usual.mean()))
    return Profile(np.array([-np.log(np.mean(np.exp(2 * (logs - constant)))) / 2 * bool(parts), 0.0]), parts)


def chance_profile(dials: Sequence[Dial], rows: Any, happened: Any) -> Profile:
    """The log odds of an event, on a mask of `rows` where it must both happen and fail to."""

    def scores(odds: Floats) -> tuple[Floats, Floats]:
        chances = expit(odds)
        return happened[rows] - chances, chances * (1 - chances) + 1e-12

    constant, parts, odds = _fitted(dials, rows, scores, logit(happened[rows].mean()))
    errors, weights = scores(odds)
    scatter = np.square(np.bincount(np.flatnonzero(rows) * _GROUPS // len(rows), errors)).sum()
    return Profile(np.array([constant, max(scatter, weights.sum()) / max(weights.sum(), 1) ** 2]), parts)


def _fitted(dials: Sequence[Dial], rows: Any, scores: Callable[..., Any], constant: float) -> tuple[Any, ...]:
    """By penalised scoring, a dial at a time: the constant, the parts, and the figure on each of the rows."""
    figures, parts = np.full(np.count_nonzero(rows), constant), dict[Dial, Floats]()
    errors, weights = scores(figures)
    least_noise = errors @ errors / weights.sum() + 1e-12
    for _ in range(_MOST_SWEEPS):
        before = figures
        for dial in dials:
            cells, bins = dial.cells[rows], len(dial.waves)
            sums, totals = (
                np.bincount(cells, one, _GROUPS * bins).reshape(-1, bins) for one in (errors, weights)
            )
            own = parts[dial][0] if dial in parts else np.zeros(bins)
            shift, part, evidence = _step(dial, sums + totals * own, totals, least_noise)
            if dial in parts or evidence > _LEAST_EVIDENCE:
                constant, parts[dial] = constant + shift, part
                errors, weights = scores(figures := figures + (shift + part[0] - own)[cells % bins])
        if np.abs(figures - before).max() < _SETTLED:
            break
    return constant, parts, figures


def _step(dial: Dial, sums: Floats, totals: Floats, least_noise: float) -> tuple[float, Floats, float]:
    """The change in the constant, the dial's part and its evidence, from weighted sums by group and bin."""
    weights, groups = totals.sum(axis=0), np.count_nonzero(totals.any(axis=1))
    waves, shift = dial.waves - weights @ dial.waves / weights.sum(), sums.sum() / weights.sum()
    information, directions = np.linalg.eigh((waves.T * weights) @ waves)
    waves, information = waves @ directions[:, information > 1e-9], information[information > 1e-9]
    effects, freedom = sums.sum(axis=0) @ waves, groups - 1 - (0 if dial.cycle else len(information))
    if freedom < 1 or not len(effects):
        return 0.0, np.zeros((2, len(waves))), 0.0
    scatter = np.square((sums - totals * (shift + waves @ (effects / information))) @ waves).sum()
    # The last factor allows for the doubt in a scatter that few groups give.
    noise = max(scatter / information.sum() * groups / freedom, least_noise) * (1 + 2 / freedom)
    variances = 1 / (information / noise + 1 / _SIZES**2)
    evidence = np.sum(variances * (effects / noise) ** 2 + np.log(variances / _SIZES**2), axis=1) / 2
    best = variances[evidence.argmax()]
    return shift, np.array([waves @ (best * effects / noise), waves**2 @ best]), evidence.max()
