"""The default density of a sample: a Student t or a skewed law, reshaped as far as the data support.

Binned counts are fitted by penalised Poisson regression under priors that run from the plain start,
through a change of skew, to ever rougher shapes. The fits are averaged by their marginal likelihood.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import softmax

from groundswell.marginal import tuning
from groundswell.marginal.laws import LinearResponse
from groundswell.marginal.logspline.grid import CENTRES, EDGES, Grid
from groundswell.marginal.logspline.starts import MAX_WAVES, Start, closest_start
from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.arrays import Indices
from groundswell.support.compiled import Floats
from groundswell.support.kernels import KERNELS

# Past the data by this many normal scores a tail keeps the shape of the start, which spares most cells.
_MARGIN = 1.0
_MAX_NEWTON_STEPS = 40
_NEWTON_TOLERANCE = 0.05
_MAX_LOG_COUNT = 50.0
_MAX_RUNGS = 10
# The precisions of the terms for mass, place and scale, which only keep the fit finite.
_FREE_TERMS = (1e-4, 1.0, 1.0)


@lru_cache(maxsize=256)
def _precisions(prior: tuning.Prior, count: int, rung: int) -> Floats:
    """One for each term that the prior uses."""
    spreads = [prior.tail, prior.skew] if prior.skew else [prior.tail]
    if prior.departure == "cusp":
        spreads.append(prior.amplitude)
    elif prior.amplitude:
        orders = np.arange(1, min(int(8 * count**0.18), MAX_WAVES) + 1)
        longest = prior.amplitude * tuning.RUNG_RATIO**rung / np.sqrt(count)
        spreads.extend(longest / np.hypot(1, orders / prior.knee) ** prior.decay)
    return np.append(_FREE_TERMS, np.array(spreads) ** -2)


class _Mode(NamedTuple):
    prior: tuning.Prior
    rung: int
    coefficients: Floats
    correction: Floats
    evidence: float
    """The log marginal likelihood by Laplace's method."""


@dataclass(frozen=True, eq=False)
class _Regression:
    """The counts of the cells near the data, and what the start expects in them."""

    start: Start
    cells: slice
    size: int
    counts: Floats
    log_expected: Floats

    @property
    def nearest(self) -> Indices:
        """For each cell of the grid, the nearest one of the regression."""
        return np.clip(np.arange(len(CENTRES)) - self.cells.start, 0, len(self.counts) - 1)

    def design(self, prior: tuning.Prior, columns: int) -> Floats:
        return np.ascontiguousarray(self.start.terms[prior.departure][self.cells, :columns])

    def expected(self, correction: Floats) -> Floats:
        return np.exp(np.minimum(self.log_expected + correction, _MAX_LOG_COUNT))

    def maximise(self, prior: tuning.Prior, rung: int, guess: Floats) -> _Mode:
        """Newton's method on the posterior, which is concave."""
        precision = _precisions(prior, self.size, rung)
        design, penalty = self.design(prior, len(precision)), np.diag(precision)
        observed = self.counts @ design
        beta, step, best = np.zeros(len(precision)), np.zeros(len(precision)), -np.inf
        beta[: len(guess)] = guess
        for _ in range(_MAX_NEWTON_STEPS):
            trial = beta + step
            expected, pull = self.expected(design @ trial), precision * trial
            value = (observed - pull / 2) @ trial - expected.sum()
            if value < best:
                step /= 4
                continue
            beta, best = trial, value
            gradient = observed - expected @ design - pull
            factor, step, failed = dposv((design.T * expected) @ design + penalty, gradient)
            if failed:
                return _Mode(prior, rung, beta, design @ beta, -np.inf)
            if (gain := gradient @ step / 2) < _NEWTON_TOLERANCE:
                beta, best = beta + step, best + gain
                break
        occam = np.log(np.sqrt(precision) / factor.diagonal()).sum()
        return _Mode(prior, rung, beta, design @ beta, best + occam)

    def posterior(self, prior: tuning.Prior, rung: int, correction: Floats) -> tuple[Floats, Floats, Floats]:
        """The design, the prior's precisions, and the posterior's precision matrix at this fit."""
        precision = _precisions(prior, self.size, rung)
        design = self.design(prior, len(precision))
        return design, precision, (design.T * self.expected(correction)) @ design + np.diag(precision)

    def modes(self) -> list[_Mode]:
        """Each smooth prior's fit, and each wavy one's up its rungs for as long as that pays."""
        symmetric = self.maximise(tuning.SYMMETRIC, 0, np.zeros(1))
        skewed = self.maximise(tuning.SKEWED, 0, symmetric.coefficients)
        modes = [symmetric, skewed]
        modes += [self.maximise(prior, 0, skewed.coefficients) for prior in tuning.SMOOTH.values()]
        for prior in tuning.WAVY.values():
            last = skewed
            for rung in range(_MAX_RUNGS):
                modes.append(mode := self.maximise(prior, rung, last.coefficients))
                if mode.evidence < last.evidence:
                    break
                last = mode
        return modes


@dataclass(frozen=True, eq=False)
class LogSpline:
    table: TabulatedLaw
    grid: Grid
    node_widths: Floats
    _regression: _Regression
    _correction: Floats
    _best: _Mode

    @property
    def parameters(self) -> float:
        """The effective number: the trace of the likeliest fit's hat matrix, less one for the total mass."""
        best = self._best
        _, precision, curvature = self._regression.posterior(best.prior, best.rung, best.correction)
        return len(precision) - float(np.linalg.inv(curvature).diagonal() @ precision) - 1

    @property
    def is_skewed(self) -> bool:
        return self._regression.start.is_skewed

    @property
    def nodes(self) -> Floats:
        return self.grid.centres

    @property
    def half_width(self) -> float:
        middle = len(CENTRES) // 2
        return float(
            KERNELS["biweight"].peak / self.respond(np.eye(1, len(CENTRES), middle)).by_bin[middle, 0]
        )

    def bins(self, values: Floats) -> Indices:
        return np.searchsorted(self.grid.edges[1:-1], values)

    def respond(self, weights: Floats) -> LinearResponse:
        """The response of a somewhat rougher fit, which is what the data might have called for."""
        regression, best = self._regression, self._best
        prior, rung = best.prior, best.rung + 1
        if prior not in tuning.WAVY.values():
            prior, rung = tuning.WAVY["rolling"], int(prior != tuning.SYMMETRIC)
        design, precision, curvature = regression.posterior(prior, rung, self._correction)
        terms = design[regression.nearest]
        heights = (
            np.exp(regression.start.log_density + self._correction[regression.nearest]) / self.grid.scale
        )
        slopes = np.linalg.solve(curvature, terms.T @ (weights * heights).T)
        return LinearResponse(regression.size * terms @ slopes, np.sqrt(precision)[:, None] * slopes)


def fit_logspline(
    ordered: Floats, floor: float = -np.inf, ceiling: float = np.inf, *, symmetric: bool = False
) -> LogSpline:
    """Fit sorted values, which cannot lie outside `floor` and `ceiling`."""
    count = len(ordered)
    grid, start = closest_start(ordered, symmetric)
    counts = grid.count(ordered)
    edges = np.clip(EDGES, (floor - grid.centre) / grid.scale, (ceiling - grid.centre) / grid.scale)
    widths = edges[1:] - edges[:-1]
    lowest, highest = start.score[np.flatnonzero(counts)[[0, -1]]]
    near = np.flatnonzero(
        (start.score >= lowest - _MARGIN) & (start.score <= highest + _MARGIN) & (widths > 0)
    )
    cells = slice(near[0], near[-1] + 1)
    regression = _Regression(
        start, cells, count, counts[cells], start.log_density[cells] + np.log(count * widths[cells])
    )
    modes = regression.modes()
    evidences = np.array([mode.evidence for mode in modes])
    evidences[0] += np.log(tuning.SYMMETRIC_ODDS)
    weights = softmax(evidences)
    best, correction = modes[int(np.argmax(weights))], weights @ np.array([mode.correction for mode in modes])
    table = grid.table(start.log_density + correction[regression.nearest])
    table = table.between(floor, ceiling)
    return LogSpline(table, grid, widths * grid.scale, regression, correction, best)
