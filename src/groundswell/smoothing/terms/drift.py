"""A cycle whose size and shape drift, and the error of a cycle.

The residuals of each run of whole turns give one estimate of each of a few waves. Along the runs, those
estimates are a constant, a line plus a random walk of unknown strength, and white noise of unknown size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.data.cycles import next_turn
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.posterior import normalised
from groundswell.smoothing.terms.base import Term
from groundswell.smoothing.terms.cycles import CycleTerm, runs_of
from groundswell.smoothing.terms.whitening import TINY
from groundswell.support.compiled import Floats


def _waves(cycle: CycleTerm, turns: Floats) -> Iterator[Floats]:
    """The whole shape, whose drift is one of size, and then its first harmonics."""
    yield cycle.combined(cycle.columns_at(turns))
    yield from islice(cycle.columns_at(turns), 2 * tuning.DRIFTING_HARMONICS)


@dataclass(frozen=True, eq=False)
class DriftTerm(Term):
    """One column: what the drift adds to the cycle. Past either end, the cycle keeps its shape there."""

    cycle: CycleTerm
    knots: Floats
    """In turns."""
    means: Floats
    variances: Floats
    """A row for each wave, as in `means`, and a column for each knot."""

    def _sum(self, turns: Floats, table: Floats, power: int = 1) -> Floats:
        pairs = zip(table, _waves(self.cycle, turns), strict=True)
        return np.asarray(sum(np.interp(turns, self.knots, row) * wave**power for row, wave in pairs))

    def columns(self, times: Any = None) -> Iterator[Floats]:
        yield self._sum(self.cycle.turns(times), self.means)

    def next_columns(self) -> Iterator[Floats]:
        yield self._sum(np.array([next_turn(self.cycle.timeline, self.cycle.cycle)]), self.means)

    def variance(self) -> Floats:
        return self._sum(self.cycle.turns(), self.variances, 2)


def fit_drift(cycle: CycleTerm, rows: Any, residuals: Floats) -> DriftTerm | None:
    """Of those waves that are likelier to drift than not."""
    turns = cycle.turns()[rows]
    starts = runs_of(turns)
    if len(starts) < tuning.FEWEST_RUNS:
        return None
    middles = np.add.reduceat(turns, starts) / np.diff(starts, append=len(turns))
    knots, found = np.concatenate(([turns[0]], middles, [turns[-1]])), []
    for wave in _waves(cycle, turns):
        found.append(_smoothed((knots - knots[0]) / np.ptp(knots), starts, wave, residuals))
        if found[-1].any():
            residuals = residuals - np.interp(turns, knots, found[-1][0]) * wave
    means, variances = np.swapaxes(found, 0, 1)
    return DriftTerm(cycle.name, np.ones(1), cycle, knots, means, variances) if means.any() else None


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
    chances = normalised(
        evidence
        + np.append(np.log(len(tuning.DRIFT_STRENGTHS) / tuning.DRIFT_ODDS), np.zeros(len(totals) - 1))
    )
    if chances[0] > 0.5:
        return np.zeros((2, len(x)))
    loadings = contrasts @ prior[1:-1]
    means = (strengths * z / totals) @ loadings
    variances = scales[:, None] * strengths * (prior.diagonal() - (strengths / totals) @ loadings**2)
    return np.array([chances @ means, chances @ (variances + (means - chances @ means) ** 2)])
