"""What the posterior lets one claim: whether the series wanders or bends, and weighted sums of its trend."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from groundswell.smoothing.spline.blocks import POWERS
from groundswell.smoothing.spline.fitting import SplineFit
from groundswell.smoothing.spline.gaussians import Gaussians
from groundswell.smoothing.spline.posterior import normalised
from groundswell.smoothing.spline.priors import walk_prior
from groundswell.smoothing.terms.breaks import Break
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property


class StudentMixture(NamedTuple):
    weights: Floats
    centres: Floats
    scales: Floats
    freedom: float

    @property
    def mean(self) -> float:
        return float(self.weights @ self.centres)

    @property
    def std(self) -> float:
        """Of the normal mixture with these scales."""
        return math.sqrt(self.weights @ (self.scales**2 + (self.centres - self.mean) ** 2))

    def tail(self, value: float, side: int = 1) -> float:
        """The probability under `value`, or over it for a `side` of -1."""
        from scipy.special import stdtr

        return float(self.weights @ stdtr(self.freedom, side * (value - self.centres) / self.scales))

    @property
    def statistic(self) -> float:
        return (self.mean / self.std) ** 2 if self.std else 0.0

    @property
    def pvalue(self) -> float:
        """Twice the smaller tail at zero."""
        if not self.scales.all():
            return float(not self.mean)
        return min(2 * self.tail(0.0), 2 * self.tail(0.0, -1), 1.0)

    def interval(self, level: float) -> tuple[float, float]:
        from scipy.optimize import brentq
        from scipy.special import stdtrit

        if not self.scales.all():
            return self.mean, self.mean
        share = (1 - level) / 2
        reach = -2 * stdtrit(self.freedom, min(share, 0.25)) * self.scales
        bracket = (self.centres - reach).min(), (self.centres + reach).max()
        low, high = (
            brentq(lambda value, side=side: self.tail(value, side) - share, *bracket, xtol=1e-12 * self.std)
            for side in (1, -1)
        )
        return low, high


def qvalues(pvalues: Floats) -> Floats:
    """Benjamini and Hochberg's, among the p-values that are not NaN."""
    from scipy.stats import false_discovery_control

    found, is_tested = np.array(pvalues, np.float64), ~np.isnan(pvalues)
    found[is_tested] = false_discovery_control(found[is_tested])
    return found


def polynomial_weights(x: Floats, degree: int) -> Floats:
    """Those whose sum over a curve at x is that derivative of its least-squares polynomial of that degree."""
    run = x - x.mean()
    if degree == 2:
        square = run**2 - np.mean(run**2)
        run = square - run * (square @ run) / (run @ run)
    return degree * run / (run @ run) if degree else np.full(len(x), 1 / len(x))


@dataclass(frozen=True, eq=False)
class Claims:
    """A random walk has no level, so it has no part in the curve or its band.

    Where it is likelier than not, it takes its place among the noises behind every claim.
    """

    fit: SplineFit
    walk_odds: float
    breaks: tuple[Break, ...] = ()

    @cached_property
    def _walks(self) -> tuple[Gaussians, Floats] | None:
        """The kinds of walk, with the evidence for each times its odds."""
        pilot = self.fit.pilot
        if not (pilot and self.walk_odds):
            return None
        prior, own = walk_prior(pilot.blocks.filled), pilot.components
        walks = Gaussians(own.design, own.data, prior.models, known=own.known)
        return walks, walks.regression.evidence + prior.log_shares + math.log(self.walk_odds)

    @property
    def walk_evidence(self) -> float:
        return float(np.logaddexp.reduce(self._walks[1])) if self._walks else -math.inf

    @property
    def walk_probability(self) -> float:
        """Against the pilot's trends and noises."""
        pilot = self.fit.pilot
        return float(normalised(np.array([self.walk_evidence, pilot.evidence]))[0]) if pilot else 0.0

    @property
    def wanders(self) -> bool:
        return self.walk_probability > 0.5

    @property
    def _walk_share(self) -> float:
        return self.walk_probability * self.wanders

    def _mixture(self, parts: list[tuple[Any, ...]], first: float, extra: float = 0.0) -> StudentMixture:
        """From shares, centres and variances in the standard unit, of what is added to a first estimate."""
        shares, centres, variances = map(np.hstack, zip(*parts or [(1.0, 0.0, 0.0)], strict=True))
        scales = np.sqrt(self.fit.unit**2 * variances + extra)
        return StudentMixture(
            shares / shares.sum(), first + self.fit.unit * centres, scales, self.fit.freedom
        )

    def weighted_sum(self, x: Floats, weights: Floats, *, may_wander: bool = True) -> StudentMixture:
        """The posterior of Σ weights × the trend at the ascending x."""
        fit, walk_share = self.fit, self._walk_share * may_wander
        of_line = np.array([weights.sum(), weights @ (x - fit.blocks.x.mean())])
        # Weights that cancel leave a rounding, which a large level would multiply.
        level, slope = of_line = of_line * (np.abs(of_line) > 1e-13 * np.abs(weights).sum())
        later = level - np.append(0.0, np.cumsum(weights))
        of_columns = [
            *of_line,
            *later[np.searchsorted(x, fit.steps)],
            *np.zeros(len(fit.keys) - len(fit.steps)),
        ]
        tilt, parts, misdating = fit.blocks.moments(x, weights) @ POWERS, [], 0.0
        for share, own, offset, offset_variance in fit.branches:
            centres, variances = own.components.linear_function(tilt, np.array(of_columns))
            shares = (1 - walk_share) * share * own.weights
            parts.append((shares, centres + offset * level, variances + offset_variance * level**2))
        if walk_share and self._walks:
            # Of a walk, the line is its drift. What the sum adds to that is a sum of the walk's steps.
            (walks, evidence), grid = self._walks, fit.blocks.x
            overall, span = polynomial_weights(grid, 1), np.diff(grid)
            beyond = later[np.searchsorted(x, grid[1:])] + slope * np.cumsum(overall)[:-1]
            bend = (weights @ fit.at(x) - slope * overall @ fit.at(grid)) / fit.unit
            drifts = walks.regression
            variances = drifts.covariance[1, 1] * drifts.variance * (slope**2 + beyond**2 @ span)
            parts.append(
                (walk_share * normalised(evidence), slope * drifts.coefficients[1] + bend, variances)
            )
        for one in self.breaks:
            moved = later[np.searchsorted(x, one.places)] - later[np.searchsorted(x, one.place)]
            misdating += fit.coefficients.get(one.place, 0.0) ** 2 * (one.chances @ moved**2)
        return self._mixture(parts, level * fit.centre + slope * fit.slope, misdating)

    def coefficient(self, key: Any, first: float = 0.0) -> StudentMixture:
        """The posterior of a step's size, or of a column's coefficient given its first estimate."""
        parts = []
        for share, own, *_ in self.fit.branches if key in self.fit.keys else ():
            fit, column = own.components.regression, 2 + self.fit.keys.index(key)
            variances = fit.covariance[column, column] * fit.variance
            parts.append((share * own.weights, fit.coefficients[column], variances))
        return self._mixture(parts, first)

    @cached_property
    def slope(self) -> StudentMixture:
        """Of the trend's least-squares line, over the span."""
        return self.weighted_sum(self.fit.blocks.x, polynomial_weights(self.fit.blocks.x, 1))

    @cached_property
    def level_error(self) -> float:
        """The standard error of the trend's mean over the observed times."""
        x = self.fit.blocks.x
        return self.weighted_sum(x, polynomial_weights(x, 0), may_wander=False).std

    @cached_property
    def _bend(self) -> tuple[float, float]:
        """Twice the log likelihood ratio of the best cubic spline to a line, and its p-value.

        Each is worked out under each noise, and averaged over the posterior. A line lies on the edge of the
        splines, so the ratio's root is compared with one tail of Student's law (Self and Liang 1987).
        """
        from scipy.special import stdtr

        # Under a walk there is no curve to test.
        statistic, pvalue = 0.0, self._walk_share if self.fit.branches else 1.0
        for branch_share, posterior, *_ in self.fit.branches:
            share = branch_share * (1 - self._walk_share)
            prior, count = posterior.prior, len(posterior.noise_weights)
            best = np.where(prior.is_cubic, posterior.likelihoods, -np.inf).reshape(-1, count).max(axis=0)
            ratios = 2 * (best - posterior.likelihoods[:count])
            statistic += share * posterior.noise_weights @ np.maximum(ratios, 0)
            roots = np.sign(ratios) * np.sqrt(np.abs(ratios))
            pvalue += share * posterior.noise_weights @ stdtr(self.fit.freedom, -roots)
        # A step is one more chance to find a bend, and no surer than the search that found it.
        tests = [(statistic, pvalue)]
        for one in self.breaks:
            size = self.coefficient(one.place)
            tests.append((size.statistic, max(size.pvalue, one.doubted)))
        statistic, pvalue = min(tests, key=lambda test: test[1])
        return float(statistic), min(float(pvalue) * len(tests), 1.0)

    @cached_property
    def test_flat(self) -> tuple[float, float]:
        """Rejected if the overall slope's interval leaves out zero, or by a bend at half the level."""
        fit = self.fit
        if not fit.branches:
            return (math.inf, 0.0) if fit.slope else (0.0, 1.0)
        tilted = self.slope.statistic, self.slope.pvalue
        return min(tilted, (self._bend[0], 2 * self._bend[1]), key=lambda test: test[1])

    @property
    def test_linear(self) -> tuple[float, float]:
        """A flat trend is a line, so a line is rejected only where flat is too."""
        return self._bend[0], max(self._bend[1], self.test_flat[1])
