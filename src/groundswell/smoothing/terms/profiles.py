"""A figure that follows the cycles and drifts slowly, as far as the data show: a log scale, or log odds.

Each cycle, and the drift, adds a sum of waves whose coefficients have a normal prior that falls with their
order. The prior's size is the likeliest, and is zero unless the evidence for it is clear. How noisy the data
are is measured by their scatter from one turn to the next, so they need not be independent.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from groundswell.data.cycles import Cycle, turns
from groundswell.data.timeline import Timeline
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

DRIFT = "drift"
Slots = Mapping[str, NDArray[np.intp]]
"""For each dial, the bin in which each of some times falls."""

# The prior standard deviation of a wave falls as this power of its order: between a rough and a smooth curve.
_DECAY = 1.5
# Those of the first wave that are tried. The largest lets a chance come within 0.01% of 0 or 1.
_SIZES = np.geomspace(0.01, 30, 24)[:, None]
# The log likelihood ratio that a dial must reach. Chance does so about once in a hundred.
_LEAST_EVIDENCE = 3.0
# A residual counts for at most this many times the usual size, so that one wild value makes no season.
_LARGEST_SIZE = 5.0
# A day needs fine detail, such as the first minutes of trading. Other cycles have as much as their mean may.
_DAILY_HARMONICS, _DRIFT_WAVES, _VALUES_PER_WAVE = 144, 8, 15
_MOST_BINS, _DRIFT_BINS, _GROUPS, _MOST_SWEEPS, _SETTLED = 1440, 256, 32, 25, 0.01


@dataclass(frozen=True, eq=False)
class Dial:
    """One way to read the time: the phase of a cycle, or without one the place in the record."""

    timeline: Timeline
    cycle: Cycle | None = None

    @property
    def name(self) -> str:
        return self.cycle.name if self.cycle else DRIFT

    @cached_property
    def waves(self) -> Floats:
        """A row for each bin, and a column for each wave at the size of its prior."""
        if not self.cycle:
            orders = np.arange(1, 1 + min(self.timeline.length // _VALUES_PER_WAVE, _DRIFT_WAVES))
            return np.cos(np.outer(np.linspace(0, np.pi, _DRIFT_BINS), orders)) / orders**_DECAY
        steps = self.cycle.length / (1 if self.cycle.counts_working_days else self.timeline.step)
        bins = min(round(steps), _MOST_BINS)
        orders = np.arange(
            1, 1 + min(bins // 2, _DAILY_HARMONICS if self.name == "day" else self.cycle.harmonics)
        )
        waves = np.exp(2j * np.pi * np.outer(np.arange(bins) / bins, orders)) / orders**_DECAY
        return waves.view(np.float64)

    def passed(self, times: Any = None) -> Floats:
        if self.cycle:
            return turns(self.timeline, self.cycle, times)
        return self.timeline.positions if times is None else self.timeline.locate(times)

    def slots(self, times: Any = None) -> NDArray[np.intp]:
        """At parsed times, or at the series' own."""
        return self.bins_at(self.passed(times))

    def bins_at(self, passed: Floats) -> NDArray[np.intp]:
        """Past the end, the drift stays where it was."""
        bins = len(self.waves)
        return np.rint(passed * bins if self.cycle else passed.clip(0, 1) * (bins - 1)).astype(np.intp) % bins

    @cached_property
    def cells(self) -> NDArray[np.intp]:
        """Each row's bin within its group, which is some whole turns or a stretch of the record."""
        passed = self.passed()
        length = np.ceil(passed[-1] / _GROUPS) if self.cycle else 1 / _GROUPS
        return np.minimum(passed / length, _GROUPS - 1).astype(np.intp) * len(self.waves) + self.bins_at(
            passed
        )


class Profile(NamedTuple):
    constant: float
    variance: float
    """Of the constant."""
    parts: Mapping[str, Floats]
    """For each dial that matters, two rows: what it adds in each bin, and the variance of that."""

    def at(self, slots: Slots) -> Floats:
        """Two rows: the figure, and its variance."""
        total = np.outer([self.constant, self.variance], np.ones(len(slots[DRIFT])))
        return sum((part[:, slots[name]] for name, part in self.parts.items()), total)


def scale_profile(dials: Sequence[Dial], residuals: Floats) -> Profile:
    """The log of a factor that the residuals' size follows, whose mean square is 1. NaN is missing."""
    rows = np.flatnonzero(~np.isnan(residuals))
    sizes = np.abs(residuals[rows])

    def scores(logs: Floats) -> tuple[Floats, Floats]:
        return np.minimum(sizes / np.exp(logs), _LARGEST_SIZE) - 1, np.ones(len(rows))

    start = np.log(np.minimum(sizes, np.quantile(sizes, 0.99) or np.inf).mean())
    profile, logs = _fitted(dials, rows, scores, start)
    level = np.log(np.mean(np.exp(2 * (logs - profile.constant)))) / 2 if profile.parts else 0.0
    return Profile(-level, 0.0, profile.parts)


def chance_profile(dials: Sequence[Dial], among: NDArray[np.bool_], happened: NDArray[np.bool_]) -> Profile:
    """The log odds of an event, on the rows `among`, where it must both happen and fail to."""
    rows, hits = np.flatnonzero(among), happened[among]

    def scores(odds: Floats) -> tuple[Floats, Floats]:
        chances = expit(odds)
        return hits - chances, chances * (1 - chances) + 1e-12

    profile, odds = _fitted(dials, rows, scores, logit(hits.mean()))
    errors, weights = scores(odds)
    scatter = np.square(np.bincount(rows * _GROUPS // len(among), errors)).sum()
    return profile._replace(variance=max(scatter, weights.sum()) / max(weights.sum(), 1) ** 2)


def _fitted(
    dials: Sequence[Dial],
    rows: NDArray[np.intp],
    scores: Callable[[Floats], tuple[Floats, Floats]],
    start: float,
) -> tuple[Profile, Floats]:
    """By penalised scoring, a dial at a time. Also gives the figure on each of the rows."""
    constant, figures, parts = float(start), np.full(len(rows), start), dict[str, Floats]()
    errors, weights = scores(figures)
    least_noise = errors @ errors / weights.sum() + 1e-12
    for _ in range(_MOST_SWEEPS):
        before = figures
        for dial in dials:
            cells, bins = dial.cells[rows], len(dial.waves)
            sums, totals = (
                np.bincount(cells, one, _GROUPS * bins).reshape(-1, bins) for one in scores(figures)
            )
            own = parts[dial.name][0] if dial.name in parts else np.zeros(bins)
            shift, part, evidence = _step(dial, sums + totals * own, totals, least_noise)
            if dial.name in parts or evidence > _LEAST_EVIDENCE:
                constant, parts[dial.name] = constant + shift, part
                figures = figures + (shift + part[0] - own)[cells % bins]
        if np.abs(figures - before).max() < _SETTLED:
            break
    return Profile(constant, 0.0, parts), figures


def _step(dial: Dial, sums: Floats, totals: Floats, least_noise: float) -> tuple[float, Floats, float]:
    """The change in the constant, the dial's part and its evidence, from weighted sums by group and bin."""
    weights, groups = totals.sum(axis=0), np.count_nonzero(totals.any(axis=1))
    waves, shift = dial.waves - weights @ dial.waves / weights.sum(), sums.sum() / weights.sum()
    _, roots, directions = np.linalg.svd(
        (waves * np.sqrt(weights)[:, None])[weights > 0], full_matrices=False
    )
    kept = roots > 1e-6
    waves, information = waves @ directions[kept].T, roots[kept] ** 2
    effects = sums.sum(axis=0) @ waves
    freedom = groups - 1 - (0 if dial.cycle else len(effects))
    if freedom < 1 or not len(effects):
        return 0.0, np.zeros((2, len(waves))), 0.0
    scatter = np.square((sums - totals * (shift + waves @ (effects / information))) @ waves).sum()
    # The last factor allows for the doubt in a scatter that few groups give.
    noise = max(scatter / information.sum() * groups / freedom, least_noise) * (1 + 2 / freedom)
    variances = 1 / (information / noise + 1 / _SIZES**2)
    evidence = np.sum(variances * (effects / noise) ** 2 + np.log(variances / _SIZES**2), axis=1) / 2
    best = variances[evidence.argmax()]
    return shift, np.array([waves @ (best * effects / noise), waves**2 @ best]), evidence.max()
