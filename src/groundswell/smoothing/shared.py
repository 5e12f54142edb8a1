"""The default trend of many series with the same times, which share all but a few matrix products.

Under Gaussian noise and an even stiffness, each pair of the prior has an evidence that is a quadratic form in
the block means, and a slope that is a linear one. A series that shows more than that is left to the full fit.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logsumexp, softmax

from groundswell.data.cycles import cycles_of
from groundswell.data.timeline import Timeline
from groundswell.smoothing.curves import TrendProblem
from groundswell.smoothing.decomposition import walk_odds
from groundswell.smoothing.mixtures import StudentMixtures
from groundswell.smoothing.outliers import wild_rows
from groundswell.smoothing.significance import Claims, polynomial_weights
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.gaussians import LINE_COLUMNS, Gaussians
from groundswell.smoothing.spline.priors import Prior, default_prior, walk_prior
from groundswell.smoothing.spline.response import has_ties
from groundswell.smoothing.spline.scores import fit_score, is_skewed, thinned
from groundswell.smoothing.terms.base import INDEPENDENT, Rows, slow_columns
from groundswell.smoothing.terms.breaks import step_evidence
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.smoothing.terms.whitening import SMALL, TINY
from groundswell.support.compiled import Floats

Flags = NDArray[np.bool_]

# The cycles are fitted beside a polynomial of this degree, which stands for the trend.
_DEGREE = 3
# A season is taken off if it has so many times the variance that chance would give it.
_CLEAR_CYCLE = 3.0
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


class _Series(NamedTuple):
    """A row for each series."""

    values: Floats
    seasons: Floats
    levels: Floats
    """The values less their centres and seasons."""
    residuals: Floats
    """The levels less a polynomial."""
    centres: Floats
    slopes: Floats
    units: Floats
    means: Floats
    """Of each filled block, less the line, in those units."""
    products: Floats
    """Of each pair of means, as the upper triangle of a matrix."""


class _Kind(NamedTuple):
    """One kind of trend under each noise, for block means m with covariance V and columns X."""

    precision: Floats
    """V⁻¹."""
    whitened: Floats
    """V⁻¹ X."""
    doubt: Floats
    """(X' V⁻¹ X)⁻¹."""
    form: Floats
    """Q, where m' Q m is the whitened residuals' sum of squares."""
    constants: Floats
    """The log of each pair's share, and its evidence but for the term in m."""


class _Pairs(NamedTuple):
    """A prior's pairs, as operators on the means of the filled blocks. The first axis counts them."""

    forms: Floats
    """The upper triangle of each Q, doubled off the diagonal."""
    constants: Floats
    weights: Floats
    """On the means, of the slope and of the trend's two ends."""
    variances: Floats
    """Of the slope, at scale 1."""

    def posterior(self, series: _Series, freedom: int) -> "_Weighed":
        squares = np.maximum(series.products @ self.forms.T, TINY)
        estimates, scales = np.tensordot(series.means, self.weights, (1, 2)), squares / freedom
        joint = self.constants - freedom / 2 * np.log(squares)
        return _Weighed(joint, scales, estimates[..., 0], scales * self.variances, estimates[..., 1:])


class _Weighed(NamedTuple):
    """A row for each series, and a column for each pair."""

    joint: Floats
    """The log of the pair's share times its evidence."""
    scales: Floats
    """The noise's variance."""
    slopes: Floats
    variances: Floats
    ends: Floats


class SharedPosterior:
    """For series with values at these `rows` of the timeline."""

    def __init__(self, timeline: Timeline, rows: Rows, period: Any) -> None:
        x, terms = timeline.positions[rows], []
        for cycle in cycles_of(timeline, period, len(x)):
            zeros = np.zeros(2 * cycle.harmonics)
            terms.append(CycleTerm(cycle.name, zeros, timeline, cycle, zeros, is_doubtful=False))
        blocks = Blocks.of(x, tuning.BLOCKS)
        columns = np.array([*blocks.means_of(blocks.line), *slow_columns(terms, blocks, rows).values()])
        self.timeline, self.rows, self.terms = timeline, rows, tuple(terms)
        self.blocks, self.sizes = blocks, blocks.sizes[blocks.sizes > 0]
        self.columns, self.freedom = columns.T[blocks.sizes > 0], blocks.filled - len(columns)
        self.is_usable = self.freedom >= _FEWEST_BLOCKS and blocks.filled <= _MOST_BLOCKS
        if not self.is_usable:
            return
        waves = [column[rows] for term in terms for column in term.columns()]
        self.basis = np.array([*np.polynomial.legendre.legvander(2 * x - 1, _DEGREE).T, *waves])
        self.solver = np.linalg.pinv(self.basis, INDEPENDENT)
        self.prior = default_prior(blocks.filled, blocks.rows)
        self.curves, self.walks = self._pairs(self.prior), self._pairs(walk_prior(blocks.filled))
        # The quick fit's pairs are some of the same, with other shares.
        quick = default_prior(blocks.filled, blocks.rows, coarse=True)
        is_quick = self.prior.is_cubic & np.isclose(self.prior.cutoff[:, None], quick.cutoff).any(axis=1)
        self.quick = np.flatnonzero(is_quick | (self.prior.cutoff == 0))
        self.quick_shares = quick.log_shares - self.prior.log_shares[self.quick]
        steps = zip(*map(self._steps, self._kinds(quick)), strict=True)
        self.step_weights, self.step_information = map(np.concatenate, steps)

    def _kinds(self, prior: Prior) -> Iterator[_Kind]:
        """The line comes first. A unit column for each block makes the filter invert V."""
        blocks, count = self.blocks, len(prior.noises.shares)
        units = np.eye(blocks.count).compress(blocks.sizes > 0, axis=1)
        for start in range(0, len(prior.noise), count):
            pairs = slice(start, start + count)
            gram, log_determinant = Gaussians(blocks.design(), units, prior.models[:, pairs]).sums
            precision = np.ascontiguousarray(gram.T)
            whitened = precision @ self.columns
            doubt = np.linalg.inv(self.columns.T @ whitened).astype(np.float64)
            constants = (np.linalg.slogdet(doubt)[1] - log_determinant) / 2 + prior.log_shares[pairs]
            yield _Kind(precision, whitened, doubt, precision - whitened @ doubt @ whitened.mT, constants)

    def _pairs(self, prior: Prior) -> _Pairs:
        size, parts = len(self.columns), list[tuple[Floats, ...]]()
        for kind in self._kinds(prior):
            if not parts:
                # With a line for a trend, V is the noise's own.
                noise = np.linalg.inv(kind.precision).astype(np.float64)
            packed = (kind.form * (2 - np.eye(size)))[:, *np.triu_indices(size)]
            parts.append((packed, kind.constants, *self._slope_and_ends(kind, noise)))
        return _Pairs(*map(np.concatenate, zip(*parts, strict=True)))

    def _slope_and_ends(self, kind: _Kind, noise: Floats) -> tuple[Floats, Floats]:
        """The trend's least-squares slope, and each of its ends from the two blocks beside that."""
        line = self.columns[:, :LINE_COLUMNS]
        middles, wanted = line[:, 1], np.zeros((len(line), 3))
        wanted[:, 0] = middles * self.sizes / (middles**2 @ self.sizes)
        for end, beside in enumerate(([0, 1], [-2, -1])):
            wanted[beside, 1 + end] = np.linalg.solve(line[beside].T, [1, end - self.blocks.x.mean()])
        # The spline's covariance is V less the noise's, and the cycles are no part of the trend.
        of_noise = noise @ wanted
        gains = wanted - kind.precision @ of_noise
        left = -self.columns.T @ gains
        left[:, :LINE_COLUMNS] += line.T @ wanted
        variances = (of_noise * gains).sum(axis=1) + (left * (kind.doubt @ left)).sum(axis=1)
        return (gains + kind.whitened @ kind.doubt @ left).mT, variances[:, 0]

    def _steps(self, kind: _Kind) -> tuple[NDArray[np.float32], Floats]:
        """At each open edge: the weights of a step's size over its error, and its information."""
        blocks = np.arange(len(self.columns))
        steps = np.less_equal.outer(blocks[tuning.SHORTEST_LEVEL : 1 - tuning.SHORTEST_LEVEL], blocks)
        scores = steps.astype(np.float64) @ kind.form
        information = (scores * steps).sum(axis=2)
        return (scores / np.sqrt(information)[..., None]).astype(np.float32), information

    def figures(self, values: Floats) -> tuple[Figures, Flags]:
        """For the series in each row, and whether it is plain enough for them to stand."""
        series = self._split(values)
        curves, walks = (pairs.posterior(series, self.freedom) for pairs in (self.curves, self.walks))
        quick, shares = curves.joint[:, self.quick] + self.quick_shares, _shares(curves.joint)
        is_plain = self._step_odds(series, quick, curves.scales[:, self.quick]) < tuning.SHARED_STEP_ODDS
        is_plain &= _has_plain_values(series, self.blocks)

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

    def _split(self, values: Floats) -> _Series:
        x, centres = self.blocks.x, values.mean(axis=1, keepdims=True)
        fitted = (values - centres) @ self.solver
        curves = fitted[:, : _DEGREE + 1] @ self.basis[: _DEGREE + 1]
        seasons = fitted[:, _DEGREE + 1 :] @ self.basis[_DEGREE + 1 :]
        # By chance, each wave takes one value's share of the variance.
        by_chance = (len(self.basis) - _DEGREE - 1) / len(x) * (values - curves - seasons).var(axis=1)
        seasons[seasons.var(axis=1) < _CLEAR_CYCLE * by_chance] = 0.0
        levels = values - centres - seasons
        slopes = levels @ polynomial_weights(x, 1)[:, None]
        departures = levels - slopes * (x - x.mean())
        units = departures.std(axis=1, keepdims=True)
        means = np.add.reduceat(departures / units, np.cumsum(self.sizes) - self.sizes, axis=1) / self.sizes
        products = np.hstack([means[:, [block]] * means[:, block:] for block in range(len(self.sizes))])
        return _Series(values, seasons, levels, levels - curves, centres, slopes, units, means, products)

    def _by_noise(self, shares: Floats, curves: _Weighed) -> StudentMixtures:
        """The slope's law, in which the pairs that share a noise count as one."""
        shape = len(shares), -1, len(self.prior.noises.shares)
        moments = 1, curves.slopes, curves.variances + curves.slopes**2
        mass, first, second = ((shares * moment).reshape(shape).sum(axis=1) for moment in moments)
        spreads = np.sqrt(np.abs(second / mass - (first / mass) ** 2))
        return StudentMixtures(mass, first / mass, spreads, self.freedom)

    def _walk_chances(self, series: _Series, log_factors: Floats) -> Floats:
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

    def _step_odds(self, series: _Series, joint: Floats, scales: Floats) -> Floats:
        """Under the quick fit's pairs, from the best edge of each, which leaves out the few beside it."""
        sizes = np.tensordot(series.means.astype(np.float32), self.step_weights, (1, 2))
        edges, pairs = np.abs(sizes, out=sizes).argmax(axis=2), np.arange(len(self.quick))
        information = self.step_information[pairs, edges]
        scores = np.take_along_axis(sizes, edges[..., None], 2)[..., 0] * np.sqrt(information)
        factors = np.exp(
            step_evidence(scores, information, scales, self.freedom) + log_softmax(joint, axis=1)
        )
        return factors @ np.where(self.prior.cutoff[self.quick] == 0, *tuning.STEP_ODDS) / sizes.shape[2]


def _shares(joint: Floats) -> Floats:
    """None is quite zero, so that every noise has a mean."""
    return softmax(joint, axis=1) + TINY**2


def _has_plain_values(series: _Series, blocks: Blocks) -> Flags:
    """Whether they have noise, and show nothing that block means hide and the full fit would use."""
    values, residuals = series.values, series.residuals
    is_plain = residuals.std(axis=1) > SMALL * np.abs(values).max(axis=1)
    is_plain &= ~_has_lone_jump(series.levels)
    is_plain &= ~_has_growing_cycle(residuals, series.seasons * (blocks.x - blocks.x.mean()))
    for row in np.flatnonzero(is_plain & _looks_skewed_or_heavy(residuals)):
        is_plain[row] = _suits_least_squares(values[row], residuals[row], blocks.rows)
    return is_plain


def _has_lone_jump(levels: Floats) -> Flags:
    second, largest = np.partition(np.abs(np.diff(levels, axis=1)), -2, axis=1)[:, -2:].T
    return largest > tuning.SHARED_JUMP * second


def _has_growing_cycle(residuals: Floats, growth: Floats) -> Flags:
    """By the changes from value to value, so that slow noise does not pass for growth."""
    terms = np.diff(residuals, axis=1) * np.diff(growth, axis=1)
    return np.square(terms.sum(axis=1)) > tuning.SHARED_GROWTH**2 * np.square(terms).sum(axis=1)


def _looks_skewed_or_heavy(residuals: Floats) -> Flags:
    """A quick screen. Edgeworth's expansion gives Fisher's information from the third and fourth moments."""
    z = residuals / residuals.std(axis=1, keepdims=True)
    skew, kurtosis = np.mean(z * z * z, axis=1), np.mean(np.square(z * z), axis=1) - 3
    return 1 + skew**2 / 2 + np.maximum(kurtosis, 0) ** 2 / 6 > tuning.SHARED_INFORMATION


def _suits_least_squares(values: Floats, residuals: Floats, rows: int) -> bool:
    """Whether the full fit would set no value aside, and gain little from a working response."""
    if len(wild_rows(values)):
        return False
    memory = residuals[1:] @ residuals[:-1] / (residuals @ residuals)
    if abs(memory) ** rows > 1 / np.e or has_ties(values):
        return True
    shocks = thinned(residuals[1:] - memory * residuals[:-1])
    shocks = (shocks - shocks.mean()) / shocks.std()
    return fit_score(shocks, symmetric=not is_skewed(shocks)).information < tuning.SHARED_INFORMATION
