"""A figure that follows the cycles and drifts slowly, as far as the data show: a log scale, or log odds.

Each cycle, and the drift, adds waves whose coefficients have a normal prior of the likeliest size. How noisy
the data are is measured by their scatter from one turn to the next, so they need not be independent.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from groundswell.data.cycles import Cycle, turns
from groundswell.data.timeline import Timeline
from groundswell.support.arrays import Flags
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
_DAILY_WAVES = 144
# The night's news lands on the first step of a market's day, which is often several times the next.
_OPENING_SIZE = 3.0
# It is then digested, and this share is left after each step.
_OPENING_KEPT = 0.8
# The drift is slow: four swings in the record at most, and fewer in a short one.
_DRIFT_WAVES, _ROWS_PER_WAVE = 8, 15
# A day has a bin for each minute.
_MOST_BINS, _DRIFT_BINS = 1440, 256
# The scatter is taken between so many stretches of the record.
_GROUPS = 32
_MOST_SWEEPS, _SETTLED, _TINY = 25, 0.01, 1e-9

Scores = Callable[[Floats], tuple[Floats, Floats]]
"""From the figure on each row, the slope of that row's log likelihood and its expected curvature."""


@dataclass(frozen=True, eq=False)
class Dial:
    """One way to read the time: the phase of a cycle, or without one the place in the record."""

    timeline: Timeline
    cycle: Cycle | None

    @cached_property
    def waves(self) -> Floats:
        """A row for each bin, and a column for each wave at the size of its prior."""
        cycle = self.cycle
        if cycle is None:
            orders = np.arange(1, 1 + min(self.timeline.length // _ROWS_PER_WAVE, _DRIFT_WAVES))
            return np.cos(np.outer(np.linspace(0, np.pi, _DRIFT_BINS), orders)) / orders**_DECAY
        steps = cycle.length if cycle.counts_working_days else cycle.length / self.timeline.step
        bins, most = min(round(steps), _MOST_BINS), _DAILY_WAVES if cycle.name == "day" else cycle.harmonics
        orders = np.arange(1, 1 + min(bins // 2, most))
        angles = 2 * np.pi * np.outer(np.arange(bins) / bins, orders)
        waves = np.hstack([np.cos(angles), np.sin(angles)]) / np.tile(orders, 2) ** _DECAY
        if cycle.name != "day":
            return waves
        return np.hstack([waves, _openings(self._phases(cycle, None, bins), bins)])

    def _phases(self, cycle: Cycle, times: Any, count: int) -> NDArray[np.intp]:
        return np.rint(turns(self.timeline, cycle, times) * count).astype(np.intp) % count

    def bins(self, times: Any, positions: Floats) -> NDArray[np.intp]:
        """At parsed times, or None for the series' own. Past the end, the drift stays where it was."""
        count = len(self.waves)
        if self.cycle is None:
            return np.rint(positions.clip(0, 1) * (count - 1)).astype(np.intp)
        return self._phases(self.cycle, times, count)

    @cached_property
    def own_bins(self) -> NDArray[np.intp]:
        return self.bins(None, self.timeline.positions)

    @cached_property
    def cells(self) -> NDArray[np.intp]:
        """Each row's bin within its group, which is some whole turns or a stretch of the record."""
        passed = turns(self.timeline, self.cycle) if self.cycle else self.timeline.positions * _GROUPS
        groups = np.minimum(passed / np.ceil(passed[-1] / _GROUPS), _GROUPS - 1).astype(np.intp)
        return groups * len(self.waves) + self.own_bins


def _openings(used: NDArray[np.intp], bins: int) -> Floats:
    """Where a day has closed hours, a column for the first step after them, and one that fades from it."""
    is_open = np.bincount(used, minlength=bins) > 0
    openings = np.flatnonzero(is_open & ~np.roll(is_open, 1))
    if not len(openings):
        return np.empty((bins, 0))
    since = np.min((np.arange(bins)[:, None] - openings) % bins, axis=1)
    return np.column_stack([_OPENING_SIZE * (since == 0), _OPENING_KEPT**since])


class Part(NamedTuple):
    """What a dial adds in each of its bins."""

    values: Floats
    variances: Floats


class Profile(NamedTuple):
    constant: float
    constant_variance: float
    parts: Mapping[Dial, Part]
    """Of the dials that matter."""

    def at(self, times: Any, positions: Floats) -> Floats:
        """At parsed times, or None for the series' own, which lie at these positions in the record."""
        total = np.full(len(positions), self.constant)
        for dial, part in self.parts.items():
            total += part.values[dial.own_bins if times is None else dial.bins(times, positions)]
        return total

    def error(self, times: Any, positions: Floats) -> Floats:
        variances = (part.variances[dial.bins(times, positions)] for dial, part in self.parts.items())
        return np.sqrt(sum(variances, np.full(len(positions), self.constant_variance)))


def scale_profile(dials: Sequence[Dial], residuals: Floats) -> Profile:
    """The log of a factor that the residuals' size follows, whose mean square is 1. NaN is missing."""
    if not dials:
        return Profile(0.0, 0.0, {})
    rows = ~np.isnan(residuals)
    sizes = np.abs(residuals[rows])

    def scores(logs: Floats) -> tuple[Floats, Floats]:
        return np.minimum(sizes / np.exp(logs), _LARGEST_SIZE) - 1, np.ones(len(sizes))

    usual = np.minimum(sizes, np.quantile(sizes, 0.99, method="lower")).mean() or sizes.mean()
    fitted, logs = _fitted(dials, rows, scores, np.log(usual))
    mean_square = np.mean(np.exp(2 * (logs - fitted.constant))) if fitted.parts else 1.0
    return fitted._replace(constant=-np.log(mean_square) / 2)


def chance_profile(dials: Sequence[Dial], rows: Flags, happened: Flags) -> Profile:
    """The log odds of an event, on `rows` where it must both happen and fail to."""
    outcomes = happened[rows]

    def scores(odds: Floats) -> tuple[Floats, Floats]:
        chances = expit(odds)
        return outcomes - chances, chances * (1 - chances) + _TINY

    fitted, odds = _fitted(dials, rows, scores, logit(outcomes.mean()))
    slopes, weights = scores(odds)
    by_group, information = np.bincount(np.flatnonzero(rows) * _GROUPS // len(rows), slopes), weights.sum()
    scatter = max(float(by_group @ by_group), information)
    return fitted._replace(constant_variance=scatter / max(information, 1) ** 2)


def _fitted(dials: Sequence[Dial], rows: Flags, scores: Scores, constant: float) -> tuple[Profile, Floats]:
    """By penalised scoring, a dial at a time. Also gives the figure on each of the rows."""
    figures, parts = np.full(np.count_nonzero(rows), constant), dict[Dial, Part]()
    slopes, weights = scores(figures)
    # What independent values would give.
    least_dispersion = slopes @ slopes / weights.sum() + _TINY
    for _ in range(_MOST_SWEEPS):
        before = figures
        for dial in dials:
            cells, bins = dial.cells[rows], len(dial.waves)
            sums, totals = _by_cell(cells, slopes, bins), _by_cell(cells, weights, bins)
            so_far = parts[dial].values if dial in parts else np.zeros(bins)
            step = _step(dial, sums + totals * so_far, totals, least_dispersion)
            if step and (dial in parts or step.evidence > _LEAST_EVIDENCE):
                constant, parts[dial] = constant + step.shift, step.part
                figures = figures + (step.shift + step.part.values - so_far)[dial.own_bins[rows]]
                slopes, weights = scores(figures)
        if np.abs(figures - before).max() < _SETTLED:
            break
    return Profile(constant, 0.0, parts), figures


def _by_cell(cells: NDArray[np.intp], values: Floats, bins: int) -> Floats:
    return np.asarray(np.bincount(cells, values, _GROUPS * bins), np.float64).reshape(_GROUPS, bins)


class _Step(NamedTuple):
    shift: float
    """Of the constant."""
    part: Part
    evidence: float
    """The log likelihood ratio of the likeliest size of waves against none."""


def _step(dial: Dial, sums: Floats, totals: Floats, least_dispersion: float) -> _Step | None:
    """Ridge regression on the waves, from weighted `sums` and their weights, by group and bin."""
    weights = totals.sum(axis=0)
    waves, shift = dial.waves - weights @ dial.waves / weights.sum(), sums.sum() / weights.sum()
    # Along these directions, both the data and the prior have independent coefficients.
    information, directions = np.linalg.eigh((waves.T * weights) @ waves)
    waves, information = waves @ directions[:, information > _TINY], information[information > _TINY]
    groups = np.count_nonzero(totals.any(axis=1))
    # Every group sees the whole of a cycle, but the drift's waves are paid for by the groups.
    freedom = groups - 1 - (0 if dial.cycle else len(information))
    if freedom < 1 or not len(information):
        return None
    effects = sums.sum(axis=0) @ waves
    left = sums - totals * (shift + waves @ (effects / information))
    dispersion = max(np.square(left @ waves).sum() / information.sum() * groups / freedom, least_dispersion)
    dispersion *= 1 + 2 / freedom  # For the doubt in a scatter that few groups give.
    variances = 1 / (information / dispersion + 1 / _SIZES**2)
    evidence = np.sum(variances * (effects / dispersion) ** 2 + np.log(variances / _SIZES**2), axis=1) / 2
    best = variances[evidence.argmax()]
    return _Step(shift, Part(waves @ (best * effects / dispersion), waves**2 @ best), evidence.max())
