"""A cycle whose size and shape drift.

The residuals of each run of whole turns give one estimate of each of a few waves. Along the runs, those
estimates are a constant, a line plus a random walk of unknown strength, and white noise of unknown size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.posterior import normalised
from groundswell.smoothing.terms.cycles import CycleTerm, runs_of
from groundswell.smoothing.terms.whitening import SMALL, TINY
from groundswell.support.arrays import Rows
from groundswell.support.compiled import Floats

# The drift's column follows the first harmonic's two, since the slowest must come first.
_DRIFT_COLUMN = 2


class Drift(NamedTuple):
    """Of the waves of a cycle, with a row for each. Past either end, the cycle keeps its shape there."""

    cycle: CycleTerm
    knots: Floats
    """In turns."""
    means: Floats
    """Zero for a wave that is likelier to hold still."""
    squared_errors: Floats

    def at(self, turns: Floats) -> Floats:
        pairs = zip(self.means, _waves(self.cycle, turns), strict=True)
        return np.asarray(sum(np.interp(turns, self.knots, mean) * wave for mean, wave in pairs))

    def variance(self, turns: Floats) -> Floats:
        pairs = zip(self.squared_errors, _waves(self.cycle, turns), strict=True)
        return np.asarray(sum(np.interp(turns, self.knots, error) * wave**2 for error, wave in pairs))


def _waves(cycle: CycleTerm, turns: Floats) -> Iterator[Floats]:
    """The whole shape, whose drift is one of size, and then its first harmonics."""
    yield cycle.combined(cycle.columns_at(turns))
    yield from islice(cycle.columns_at(turns), 2 * tuning.DRIFTING_HARMONICS)


@dataclass(frozen=True, eq=False)
class DriftingCycle(CycleTerm):
    """What the drift adds is one more column."""

    drift: Drift

    def columns_at(self, turns: Floats) -> Iterator[Floats]:
        harmonics = self.drift.cycle.columns_at(turns)
        yield from islice(harmonics, _DRIFT_COLUMN)
        yield self.drift.at(turns)
        yield from harmonics

    def variance(self, rows: Rows, residuals: Floats, solved: Floats) -> Floats:
        still = self.drift.cycle.variance(rows, residuals, np.delete(solved, _DRIFT_COLUMN))
        return still + self.drift.variance(self.turns())


def with_drift(cycle: CycleTerm, rows: Rows, residuals: Floats) -> CycleTerm:
    """The cycle, with the drift of those waves that are likelier to have one than not."""
    drift = drift_of(cycle, rows, residuals)
    if drift is None or not drift.means.any():
        return cycle
    coefficients = np.insert(cycle.coefficients, _DRIFT_COLUMN, 1.0)
    return DriftingCycle(
        cycle.name, coefficients, cycle.timeline, cycle.cycle, cycle.centres, cycle.is_doubtful, drift
    )


def drift_of(cycle: CycleTerm, rows: Rows, residuals: Floats) -> Drift | None:
    """From the residuals at these rows. None where there are too few turns to tell."""
    turns = cycle.turns()[rows]
    starts = runs_of(turns)
    if len(starts) < tuning.FEWEST_RUNS:
        return None
    middles = np.add.reduceat(turns, starts) / np.diff(starts, append=len(turns))
    knots = np.concatenate(([turns[0]], middles, [turns[-1]]))
    means, errors = [], []
    for wave in _waves(cycle, turns):
        mean, error = _smoothed((knots - knots[0]) / np.ptp(knots), starts, wave, residuals)
        if mean.any():
            residuals = residuals - np.interp(turns, knots, mean) * wave
        means.append(mean)
        errors.append(error)
    return Drift(cycle, knots, np.array(means), np.array(errors))


def _smoothed(x: Floats, starts: NDArray[np.intp], wave: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """A wave's drift and its mean squared error at x: the two ends, and between them each run."""
    weights, nothing = np.add.reduceat(wave**2, starts), np.zeros(len(x))
    if weights.min() <= SMALL * (np.abs(wave).max() ** 2 + SMALL):
        return nothing, nothing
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
    chances, loadings = normalised(evidence), contrasts @ prior[1:-1]
    means = (strengths * z / totals) @ loadings
    variances = scales[:, None] * strengths * (prior.diagonal() - (strengths / totals) @ loadings**2)
    estimate = nothing if chances[0] > 0.5 else chances @ means
    return estimate, chances @ (variances + (means - estimate) ** 2)
