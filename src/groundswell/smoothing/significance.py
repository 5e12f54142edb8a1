"""What the posterior lets one claim: whether the series wanders or bends, and any weighted sum of its trend."""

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

    def weighted_sum(self, x: Floats, weights: Floats, *, may_wander: bool = True) -> StudentMixture:
        """The posterior of Σ weights × the trend at the ascending x."""
        fit, run = self.fit, x - self.fit.blocks.x.mean()
        of_line = np.array([weights.sum(), weights @ run])
        # Weights that cancel leave a rounding, which a large level would multiply.
        of_line *= np.abs(of_line) > 1e-13 * np.abs(weights).sum()
        line = float(of_line @ [fit.centre, fit.slope])
        if not (fit.branches and fit.pilot):
            return StudentMixture(np.ones(1), np.array([line]), np.zeros(1), fit.freedom)
        later = np.append(np.cumsum(weights[::-1])[::-1], 0.0) if fit.steps else weights
        of_columns = np.append(of_line, later[np.searchsorted(x, fit.steps)])
        tilt, walk_share = fit.blocks.moments(x, weights) @ POWERS, self._walk_share * may_wander
        parts = []
        for share, own, offset, offset_variance in fit.branches:
            padded = np.pad(of_columns, (0, len(fit.keys) - len(fit.steps)))
            centres, variances = own.components.linear_function(tilt, padded)
            shares = (1 - walk_share) * share * own.weights
            parts.append(
                (shares, centres + offset * of_line[0], variances + offset_variance * of_line[0] ** 2)
            )
        if walk_share and self._walks:
            # The sum is then one of the walk's steps, whose variance over the span is that of its drift.
            walks, later = self._walks[0].regression, np.cumsum(weights)[:-1]
            centre = np.average(
                np.concatenate([part[1] for part in parts]),
                weights=np.concatenate([part[0] for part in parts]) + 1e-300,
            )
            spreads = walks.covariance[1, 1] * walks.variance * (later**2 @ np.diff(x))
            parts.append((walk_share * normalised(self._walks[1]), np.full(len(spreads), centre), spreads))
        shares, centres, variances = map(np.concatenate, zip(*parts, strict=True))
        for one in self.breaks:
            moved = np.append(0.0, np.cumsum(weights))[np.searchsorted(x, [*one.places, one.place])]
            variances += (fit.coefficients[one.place] / fit.unit) ** 2 * (
                one.chances @ (moved[:-1] - moved[-1]) ** 2
            )
        return StudentMixture(
            shares / shares.sum(), line + fit.unit * centres, fit.unit * np.sqrt(variances), fit.freedom
        )

    def coefficient(self, key: Any, first: float = 0.0) -> StudentMixture:
        """The posterior of a step's size, or of a column's coefficient given its first estimate."""
        fit = self.fit
        if key not in fit.keys:
            return StudentMixture(np.ones(1), np.array([first]), np.zeros(1), fit.freedom)
        column = 2 + fit.keys.index(key)
        fits = [(share * own.weights, own.components.regression) for share, own, *_ in fit.branches]
        if self._walk_share and self._walks and fit.pilot and fit.pilot.blocks is fit.blocks:
            fits = [((1 - self._walk_share) * shares, own) for shares, own in fits]
            fits.append((self._walk_share * normalised(self._walks[1]), self._walks[0].regression))
        parts = [
            (shares, own.coefficients[column], own.covariance[column, column] * own.variance)
            for shares, own in fits
        ]
        shares, centres, variances = map(np.concatenate, zip(*parts, strict=True))
        return StudentMixture(shares, first + fit.unit * centres, fit.unit * np.sqrt(variances), fit.freedom)

    def step_pvalue(self, one: Break) -> float:
        """A step that was searched for is no surer than the search."""
        return max(self.coefficient(one.place).pvalue, 1 - one.probability)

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
        # A step is a bend too, and each is one more chance to find one.
        tests = [(statistic, pvalue)]
        for one in self.breaks:
            size = self.coefficient(one.place)
            tests.append(((size.mean / size.std) ** 2 if size.std else 0.0, self.step_pvalue(one)))
        statistic, pvalue = min(tests, key=lambda test: test[1])
        return float(statistic), min(float(pvalue) * len(tests), 1.0)

    @cached_property
    def test_flat(self) -> tuple[float, float]:
        """Rejected if the overall slope's interval leaves out zero, or by a bend at half the level."""
        fit = self.fit
        if not fit.branches:
            return (math.inf, 0.0) if fit.slope else (0.0, 1.0)
        tilted = (self.slope.mean / self.slope.std) ** 2, self.slope.pvalue
        return min(tilted, (self._bend[0], 2 * self._bend[1]), key=lambda test: test[1])

    @property
    def test_linear(self) -> tuple[float, float]:
        """A flat trend is a line, so a line is rejected only where flat is too."""
        return self._bend[0], max(self._bend[1], self.test_flat[1])
