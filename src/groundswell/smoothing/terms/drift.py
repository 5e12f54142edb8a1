"""A cycle whose size and shape drift.

The residuals of each run of whole turns give one estimate of each of a few waves. Along the runs, those
estimates are a constant, a line plus a random walk of unknown strength, and white noise of unknown size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.posterior import normalised
from groundswell.smoothing.terms.cycles import CycleTerm, runs_of
from groundswell.smoothing.terms.whitening import TINY
from groundswell.support.compiled import Floats


def _waves(cycle: CycleTerm, turns: Floats) -> Iterator[Floats]:
    """The whole shape, whose drift is one of size, and then its first harmonics."""
    yield cycle.combined(cycle.columns_at(turns))
    yield from islice(cycle.columns_at(turns), 2 * tuning.DRIFTING_HARMONICS)


@dataclass(frozen=True, eq=False)
class DriftingCycle(CycleTerm):
    """What the drift adds is one more column. Past either end, the cycle keeps its shape there."""

    still: CycleTerm
    knots: Floats
    """In turns."""
    moments: Floats
    """For each wave, the mean and the variance of its drift at each knot."""

    def _sum(self, turns: Floats, moment: int) -> Floats:
        pairs = zip(self.moments[:, moment], _waves(self.still, turns), strict=True)
        return np.asarray(
            sum(np.interp(turns, self.knots, row) * wave ** (1 + moment) for row, wave in pairs)
        )

    def columns_at(self, turns: Floats) -> Iterator[Floats]:
        harmonics = self.still.columns_at(turns)
        yield from islice(harmonics, 2)
        yield self._sum(turns, 0)
        yield from harmonics

    def variance(self, rows: Any, residuals: Floats, solved: Floats) -> Floats:
        return self.still.variance(rows, residuals, np.delete(solved, 2)) + self._sum(self.turns(), 1)


def fit_drift(cycle: CycleTerm, rows: Any, residuals: Floats) -> CycleTerm:
    """The cycle, with the drift of those waves that are likelier to have one than not."""
    turns = cycle.turns()[rows]
    starts = runs_of(turns)
    if len(starts) < tuning.FEWEST_RUNS:
        return cycle
    middles = np.add.reduceat(turns, starts) / np.diff(starts, append=len(turns))
    knots, found = np.concatenate(([turns[0]], middles, [turns[-1]])), []
    for wave in _waves(cycle, turns):
        found.append(_smoothed((knots - knots[0]) / np.ptp(knots), starts, wave, residuals))
        if found[-1].any():
            residuals = residuals - np.interp(turns, knots, found[-1][0]) * wave
    if not np.any(found):
        return cycle
    own: dict[str, Any] = vars(cycle) | {"coefficients": np.insert(cycle.coefficients, 2, 1.0)}
    return DriftingCycle(**own, still=cycle, knots=knots, moments=np.array(found))


def _smoothed(x: Floats, starts: NDArray[np.intp], wave: Floats, residuals: Floats) -> Floats:
    """The mean and the variance of a wave's drift at x: the two ends, and between them each run."""
    weights = np.add.reduceat(wave**2, starts)
    if weights.min() <= TINY**0.5 * (np.abs(wave).max() ** 2 + TINY**0.5):
        return np.zeros((2, len(x)))
    estimates, weights = np.add.reduceat(wave * residuals, starts) / weights, weights / weights.sum()
    centring = np.eye(len(x)) - np.pad(weights, 1)
    prior = centring @ (np.outer(x, x) + np.minimum.outer(x, x)) @ centring.T
    # The first direction is the constant, which the cycle itself holds.
    sizes, directions = np.linalg.eigh(np.sqrt(np.outer(weights, weights)) * prior[1:-1, 1:-1])
    sizes, contrasts = sizes[1:], directions[:, 1:].T * np.sqrt(weights)
    z, strengths = contrasts @ estimates, np.append(0.0, tuning.DRIFT_STRENGTHS)[:, None] / sizes.sum()
    totals = 1 + strengths * sizes
    scales = np.mean(z**2 / totals, axis=1) + TINY**2
    evidence = -0.5 * (np.log(totals).sum(axis=1) + len(z) * np.log(scales))
    evidence[0] += np.log(len(tuning.DRIFT_STRENGTHS) / tuning.DRIFT_ODDS)
    chances = normalised(evidence)
    if chances[0] > 0.5:
        return np.zeros((2, len(x)))
    loadings = contrasts @ prior[1:-1]
    means = (strengths * z / totals) @ loadings
    variances = scales[:, None] * strengths * (prior.diagonal() - (strengths / totals) @ loadings**2)
    return np.array([chances @ means, chances @ (variances + (means - chances @ means) ** 2)])
