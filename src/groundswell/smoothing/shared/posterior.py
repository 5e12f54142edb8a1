"""The slope and the ends of many series' trends, from one set of matrices."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax

from groundswell.data.cycles import cycles_of
from groundswell.data.timeline import Timeline
from groundswell.smoothing.decomposition import walk_odds
from groundswell.smoothing.mixtures import StudentMixtures
from groundswell.smoothing.problem import TrendProblem
from groundswell.smoothing.shared.operators import Design, Weighed
from groundswell.smoothing.shared.series import Split, Splitter, has_plain_values
from groundswell.smoothing.significance import Claims
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.priors import default_prior, walk_prior
from groundswell.smoothing.terms.base import slow_columns
from groundswell.smoothing.terms.breaks import step_evidence
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.smoothing.terms.whitening import TINY
from groundswell.support.arrays import Flags, Rows
from groundswell.support.compiled import Floats

# With fewer blocks the full fit is quick, and with more, the matrices are too large.
_FEWEST_BLOCKS, _MOST_BLOCKS = 32, 2 * tuning.BLOCKS
# A series with less than this chance of a walk, before the signs for or against one, is not asked for them.
_NO_WALK = 0.02


class Figures(NamedTuple):
    """An entry for each series. Slopes are over the whole span, and the interval is at 95%."""

    slope: Floats
    low: Floats
    high: Floats
    pvalue: Floats
    first: Floats
    last: Floats


class SharedPosterior:
    """For series with values at these `rows` of the timeline."""

    def __init__(self, timeline: Timeline, rows: Rows, period: Any) -> None:
        x, terms = timeline.positions[rows], []
        for cycle in cycles_of(timeline, period, len(x)):
            zeros = np.zeros(2 * cycle.harmonics)
            terms.append(CycleTerm(cycle.name, zeros, timeline, cycle, zeros, is_doubtful=False))
        blocks = Blocks.of(x, tuning.BLOCKS)
        columns = np.array([*blocks.means_of(blocks.line), *slow_columns(terms, blocks, rows).values()])
        self.timeline, self.rows, self.terms, self.blocks = timeline, rows, tuple(terms), blocks
        self.freedom = blocks.filled - len(columns)
        self.is_usable = self.freedom >= _FEWEST_BLOCKS and blocks.filled <= _MOST_BLOCKS
        if not self.is_usable:
            return
        design = Design(blocks, columns.T[blocks.sizes > 0])
        self.splitter, self.prior = Splitter(blocks, terms, rows), default_prior(blocks.filled, blocks.rows)
        self.curves, self.walks = design.pairs(self.prior), design.pairs(walk_prior(blocks.filled))
        # The quick fit's pairs are some of the same, with other shares.
        quick = default_prior(blocks.filled, blocks.rows, coarse=True)
        is_quick = self.prior.is_cubic & np.isclose(self.prior.cutoff[:, None], quick.cutoff).any(axis=1)
        self.quick = np.flatnonzero(is_quick | (self.prior.cutoff == 0))
        self.quick_shares = quick.log_shares - self.prior.log_shares[self.quick]
        self.steps = design.steps(quick)

    def figures(self, values: Floats) -> tuple[Figures, Flags]:
        """For the series in each row, and whether it is plain enough for them to stand."""
        series = self.splitter.split(values)
        curves, walks = (pairs.posterior(series, self.freedom) for pairs in (self.curves, self.walks))
        quick, shares = curves.joint[:, self.quick] + self.quick_shares, _shares(curves.joint)
        is_plain = self._step_odds(series, quick, curves.scales[:, self.quick]) < tuning.SHARED_STEP_ODDS
        is_plain &= has_plain_values(series, self.blocks)

        drifts = StudentMixtures(_shares(walks.joint), walks.slopes, np.sqrt(walks.variances), self.freedom)
        chances = self._walk_chances(series, logsumexp(walks.joint, axis=1) - logsumexp(quick, axis=1))
        slopes, drifts = (
            law.scaled(series.slopes, series.units) for law in (self._by_noise(shares, curves), drifts)
        )
        law = slopes.mixed(drifts, np.where(chances > 0.5, chances, 0.0))
        slope, (low, high) = slopes.mean, law.interval(0.95)

        ends = series.centres + series.slopes * ([0, 1] - self.blocks.x.mean())
        ends += series.units * (shares[:, None] @ curves.ends)[:, 0]
        first, last = np.where(values.min(axis=1, keepdims=True) < 0, ends, np.maximum(ends, 0.0)).T
        low, high = np.minimum(low, slope), np.maximum(high, slope)
        return Figures(slope, low, high, law.pvalue, first, last), is_plain

    def _by_noise(self, shares: Floats, curves: Weighed) -> StudentMixtures:
        """The slope's law, in which the pairs that share a noise count as one."""
        shape = len(shares), -1, len(self.prior.noises.shares)
        moments = 1, curves.slopes, curves.variances + curves.slopes**2
        mass, first, second = ((shares * moment).reshape(shape).sum(axis=1) for moment in moments)
        spreads = np.sqrt(np.abs(second / mass - (first / mass) ** 2))
        return StudentMixtures(mass, first / mass, spreads, self.freedom)

    def _walk_chances(self, series: Split, log_factors: Floats) -> Floats:
        """Where a walk is in doubt, the series' own quick fit decides, since that weighs its blocks."""
        chances = np.zeros(len(log_factors))
        for row in np.flatnonzero(expit(log_factors) > _NO_WALK):
            levels, terms = series.levels[row], self.terms if series.seasons[row].any() else ()
            odds = walk_odds(
                self.timeline, levels, is_positive=series.values[row].min() > 0, has_cycles=bool(terms)
            )
            chances[row] = expit(log_factors[row] + np.log(odds))
            if abs(chances[row] - 0.5) < tuning.SHARED_WALK_MARGIN:
                own = TrendProblem(self.blocks.x, levels, terms, self.rows, None, None, odds, -np.inf)
                chances[row] = Claims(own.first, odds).walk_probability
        return chances

    def _step_odds(self, series: Split, joint: Floats, scales: Floats) -> Floats:
        """Under the quick fit's pairs, from the best edge of each, which leaves out the few beside it."""
        factors = step_evidence(*self.steps.best(series), scales, self.freedom) + log_softmax(joint, axis=1)
        odds = np.where(self.prior.cutoff[self.quick] == 0, *tuning.STEP_ODDS)
        return np.exp(factors) @ odds / self.steps.information.shape[1]


def _shares(joint: Floats) -> Floats:
    """None is quite zero, so that every noise has a mean."""
    return softmax(joint, axis=1) + TINY**2
