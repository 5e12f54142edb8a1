"""The default trend of many series with the same times, which share all but a few matrix products.

Under Gaussian noise and an even stiffness, each pair of the prior has an evidence that is a quadratic form in
the block means, and a slope that is a linear one. A series that shows more than that is left to the full fit.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from groundswell.data.cycles import cycles_of
from groundswell.data.timeline import Timeline
from groundswell.smoothing.decomposition import walk_odds
from groundswell.smoothing.significance import polynomial_weights
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.gaussians import Gaussians
from groundswell.smoothing.spline.kalman import CUBIC
from groundswell.smoothing.spline.priors import default_prior, walk_prior
from groundswell.smoothing.terms.base import INDEPENDENT, slow_columns
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.support.compiled import Floats

# Signs for the full fit: what an efficient score would gain, the odds on a walk, and a jump in deviations.
_GAIN, _WALK, _JUMP = 0.25, 0.3, 4.2


class SharedPosterior:
    """For series with values at these `rows` of the timeline."""

    def __init__(self, timeline: Timeline, rows: Any, period: Any) -> None:
        x, terms = timeline.positions[rows], []
        for cycle in cycles_of(timeline, period, len(x)):
            zeros = np.zeros(2 * cycle.harmonics)
            terms.append(CycleTerm(cycle.name, zeros, timeline, cycle, zeros, False))
        waves = (column[rows] for term in terms for column in term.columns())
        self.basis = np.array([*np.polynomial.legendre.legvander(2 * x - 1, CUBIC - 1).T, *waves])
        self.solver, self.timeline = np.linalg.pinv(self.basis, INDEPENDENT), timeline
        self.blocks = blocks = Blocks.of(x, tuning.BLOCKS)
        slow = slow_columns(terms, blocks, rows).values()
        columns = np.array([*blocks.means_of(blocks.line), *slow]).T[blocks.sizes > 0]
        self.freedom, self.prior = len(columns) - columns.shape[1], default_prior(blocks.filled, blocks.rows)
        self.is_usable = 2 * tuning.STEP_RUN < self.freedom < 2 * tuning.BLOCKS
        if self.is_usable:
            parts = zip(*self._operators(columns), strict=True)
            self.forms, self.weights, self.variances, self.constants = map(np.concatenate, parts)

    def _operators(self, columns: Floats) -> Iterator[tuple[Floats, ...]]:
        """For each kind of trend, then the walks. A unit column for each block makes the filter invert V."""
        blocks, prior, walks = self.blocks, self.prior, walk_prior(self.blocks.filled)
        middles, sizes, size = columns[:, 1], blocks.sizes[blocks.sizes > 0], blocks.filled
        # The slope, and each end from the two blocks beside it, as weights on the trend's block means.
        wanted = np.zeros((size, 3))
        wanted[:, 0] = middles * sizes / (middles**2 @ sizes)
        for end, pair in enumerate(([0, 1], [-2, -1])):
            wanted[pair, 1 + end] = np.linalg.solve(columns[pair, :2].T, [1, end - blocks.x.mean()])
        of_line = columns.T @ wanted * (np.arange(columns.shape[1]) < 2)[:, None]
        unit, count = np.eye(blocks.count).compress(blocks.sizes > 0, axis=1), len(prior.noises.shares)
        kinds = [(prior, slice(start, start + count)) for start in range(0, len(prior.noise), count)]
        for own, pairs in (*kinds, (walks, slice(None))):
            gram, log_determinant = Gaussians(blocks.design(), unit, own.models[:, pairs]).sums
            precision = np.ascontiguousarray(gram.T)
            if not pairs.start:
                # With a line for a trend, V is the noise's own.
                noise = np.linalg.solve(precision, wanted[None])
            whitened, gains = precision @ columns, wanted - precision @ noise
            doubt, left = np.linalg.inv(columns.T @ whitened), of_line - columns.T @ gains
            forms = (precision - whitened @ doubt @ whitened.mT) * (2 - np.eye(size))
            variances = (noise * gains).sum(axis=1) + (left * (doubt @ left)).sum(axis=1)
            constants = (np.linalg.slogdet(doubt)[1] - log_determinant) / 2 + own.log_shares[pairs]
            weights = (gains + whitened @ doubt @ left).mT
            yield forms[:, *np.triu_indices(size)], weights, variances[:, 0], constants

    def figures(self, values: Floats) -> Floats:
        """For each row: the slope over the span, its 95% interval and p-value, and both ends; or else NaN."""
        x, sizes, count = self.blocks.x, self.blocks.sizes[self.blocks.sizes > 0], len(self.prior.noise)
        centre, lowest = values.mean(axis=1, keepdims=True), values.min(axis=1, keepdims=True)
        fitted = (values - centre) @ self.solver
        level = values - centre - fitted[:, CUBIC:] @ self.basis[CUBIC:]
        slope = level @ polynomial_weights(x, 1)[:, None]
        means = np.add.reduceat(level - slope * (x - x.mean()), np.cumsum(sizes) - sizes, axis=1) / sizes
        squares = np.hstack([means[:, [at]] * means[:, at:] for at in range(len(sizes))]) @ self.forms.T
        joint = self.constants - self.freedom / 2 * np.log(squares)
        odds = np.exp(joint - joint[:, :count].max(axis=1, keepdims=True))
        shares, walks = np.hsplit(odds / odds[:, :count].sum(axis=1, keepdims=True), [count])
        sums = np.tensordot(means, self.weights[:count], (1, 2))
        ends = np.einsum("sk,ske->se", shares, sums[..., 1:]) + centre + slope * ([0, 1] - x.mean())
        # The pairs that share a noise count as one.
        slopes, variances = sums[..., 0], (self.variances * squares)[:, :count] / self.freedom
        shape = len(values), -1, len(self.prior.noises.shares)
        mass, first, second = (
            (shares * part + 1e-300).reshape(shape).sum(axis=1) for part in (1, slopes, variances + slopes**2)
        )
        scales = np.sqrt(np.abs(second / mass - (first / mass) ** 2)) + 1e-100
        table = np.column_stack(
            (
                *_summaries(mass, slope + first / mass, scales, self.freedom),
                np.where(lowest < 0, ends, np.maximum(ends, 0)),
            )
        )
        walks = walks.sum(axis=1)
        for row in np.flatnonzero(walks > _WALK * tuning.WALK_ODDS):
            walks[row] *= walk_odds(
                self.timeline, level[row], is_positive=lowest[row, 0] > 0, has_cycles=False
            )
        is_plain = _is_plain(level - fitted[:, :CUBIC] @ self.basis[:CUBIC], means[:, 2:] - means[:, :-2])
        return np.where((is_plain & (walks < _WALK))[:, None], table, np.nan)


def _is_plain(residuals: Floats, jumps: Floats) -> Any:
    """Skew and heavy tails add this gain to Fisher's information, by Edgeworth's expansion."""
    z = residuals / residuals.std(axis=1, keepdims=True)
    gain = np.mean(z * z * z, axis=1) ** 2 / 2 + np.maximum(np.mean((z * z) ** 2, axis=1) - 3, 0) ** 2 / 6
    return (gain < _GAIN) & (np.abs(jumps).max(axis=1) < _JUMP * jumps.std(axis=1))


def _summaries(shares: Floats, centres: Floats, scales: Floats, freedom: int) -> list[Floats]:
    """The mean, 95% interval and p-value of each row's mixture of Student's laws."""
    from scipy.special import stdtr, stdtrit

    def under(value: Any) -> Floats:
        return (shares * stdtr(freedom, (np.reshape(value, (-1, 1)) - centres) / scales)).sum(axis=1)

    mean = (shares * centres).sum(axis=1)
    spread, ends = np.sqrt((shares * (scales**2 + (centres - mean[:, None]) ** 2)).sum(axis=1)), []
    for share in (0.025, 0.975):
        # On the scale of Student's quantiles the law is nearly straight, so a few secants find it.
        target = reach = stdtrit(freedom, share)
        for _ in range(4):
            reach = reach * target / stdtrit(freedom, under(mean + reach * spread))
        ends.append(mean + reach * spread)
    tail = (shares * stdtr(freedom, -np.sign(mean)[:, None] * centres / scales)).sum(axis=1)
    return [mean, *ends, 2 * np.minimum(tail, 1 - tail)]
