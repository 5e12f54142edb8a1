"""What the posterior lets one claim: whether the series wanders or bends, and weighted sums of its trend."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from groundswell.smoothing.mixtures import StudentMixture
from groundswell.smoothing.spline.blocks import POWERS
from groundswell.smoothing.spline.fitting import SplineFit
from groundswell.smoothing.spline.gaussians import Gaussians
from groundswell.smoothing.spline.posterior import normalised
from groundswell.smoothing.spline.priors import walk_prior
from groundswell.smoothing.terms.breaks import Breaks, greatest_doubt
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

# Of the sizes of the weights. Those that cancel leave a rounding, which a large level would multiply.
_CANCELLED = 1e-13


def polynomial_weights(x: Floats, degree: int) -> Floats:
    """Those whose sum over a curve at x is that derivative of its least-squares polynomial of that degree."""
    if degree == 0:
        return np.full(len(x), 1 / len(x))
    column = x - x.mean()
    if degree == 2:
        square = column**2 - np.mean(column**2)
        column = square - column * (square @ column) / (column @ column)
    return degree * column / (column @ column)


class _Sum(NamedTuple):
    """Σ weights × a curve at the ascending x."""

    x: Floats
    weights: Floats

    def of(self, values: Floats) -> float:
        total = float(self.weights @ values)
        return total if abs(total) > _CANCELLED * np.abs(self.weights).sum() else 0.0

    def of_steps(self, places: Any) -> Floats:
        """Of a unit step at each place."""
        from_each = np.append(np.cumsum(self.weights[::-1])[::-1], 0.0)
        return from_each[np.searchsorted(self.x, places)]


class _Part(NamedTuple):
    """Some components of a mixture, in the standard unit."""

    shares: Floats
    centres: Floats
    variances: Floats


@dataclass(frozen=True, eq=False)
class Claims:
    """A random walk has no level, so it has no part in the curve or its band.

    Where it is likelier than not, it takes its place among the noises behind every claim.
    """

    fit: SplineFit
    walk_odds: float
    breaks: Breaks = ()
    steadier: "Claims | None" = None
    """Those without the most doubtful step, which share in every sum."""

    @cached_property
    def _walks(self) -> tuple[Gaussians, Floats] | None:
        """The kinds of walk, with the evidence for each times its odds."""
        pilot = self.fit.pilot
        if not (pilot and self.walk_odds):
            return None
        prior = walk_prior(pilot.blocks.filled)
        walks = pilot.components.under(prior.models)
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

    @property
    def _doubt(self) -> float:
        return greatest_doubt(self.breaks)

    def _mixture(self, parts: list[_Part], first: float, extra_variance: float = 0.0) -> StudentMixture:
        """Of a first estimate plus the parts. An exact fit has none."""
        parts = parts or [_Part(np.ones(1), np.zeros(1), np.zeros(1))]
        shares, centres, variances = map(np.concatenate, zip(*parts, strict=True))
        unit = self.fit.unit
        scales = np.sqrt(unit**2 * variances + extra_variance)
        return StudentMixture(shares / shares.sum(), first + unit * centres, scales, self.fit.freedom)

    def weighted_sum(self, x: Floats, weights: Floats, *, may_wander: bool = True) -> StudentMixture:
        """The posterior of Σ weights × the trend at the ascending x."""
        fit, wanted = self.fit, _Sum(x, weights)
        level, slope = wanted.of(np.ones(len(x))), wanted.of(x - fit.blocks.x.mean())
        parts = self._under_curves(wanted, level, slope)
        if may_wander and self.wanders:
            parts = [part._replace(shares=(1 - self.walk_probability) * part.shares) for part in parts]
            parts.append(self._under_walks(wanted, slope))
        law = self._mixture(parts, level * fit.centre + slope * fit.slope, self._misdating(wanted))
        if self.steadier is None:
            return law
        return law.mixed(self.steadier.weighted_sum(x, weights, may_wander=may_wander), self._doubt)

    def _under_curves(self, wanted: _Sum, level: float, slope: float) -> list[_Part]:
        """`level` and `slope` are the sum's values for the two columns of the line."""
        fit, parts = self.fit, []
        not_in_trend = np.zeros(len(fit.keys) - len(fit.steps))
        of_columns = np.concatenate(([level, slope], wanted.of_steps(fit.steps), not_in_trend))
        tilt = fit.blocks.moments(*wanted) @ POWERS
        for share, posterior, offset, offset_variance in fit.branches:
            centres, variances = posterior.components.linear_function(tilt, of_columns)
            shifted = centres + offset * level, variances + offset_variance * level**2
            parts.append(_Part(share * posterior.weights, *shifted))
        return parts

    def _under_walks(self, wanted: _Sum, slope: float) -> _Part:
        """A walk's line is its drift. What the sum adds to that is as unsure as a sum of the walk's steps."""
        assert self._walks is not None
        (walks, evidence), fit, x = self._walks, self.fit, self.fit.blocks.x
        overall = _Sum(x, polynomial_weights(x, 1))
        beyond_line = wanted.of_steps(x[1:]) - slope * overall.of_steps(x[1:])
        bend = (wanted.weights @ fit.at(wanted.x) - slope * overall.weights @ fit.at(x)) / fit.unit
        drift = walks.regression
        variances = drift.covariance[1, 1] * drift.variance * (slope**2 + beyond_line**2 @ np.diff(x))
        return _Part(
            self.walk_probability * normalised(evidence), slope * drift.coefficients[1] + bend, variances
        )

    def _misdating(self, wanted: _Sum) -> float:
        """The mean squared change in the sum, as each step moves to its other possible dates."""
        total = 0.0
        for step in self.breaks:
            moves = wanted.of_steps(step.places) - wanted.of_steps(step.place)
            total += self.fit.coefficients.get(step.place, 0.0) ** 2 * float(step.chances @ moves**2)
        return total

    def coefficient(self, key: Any, first: float = 0.0) -> StudentMixture:
        """The posterior of a step's size, or of a column's coefficient given its first estimate."""
        if key not in self.fit.keys:
            return self._mixture([], first)
        place = self.fit.keys.index(key)
        parts = [
            _Part(share * posterior.weights, *posterior.coefficient_laws(place))
            for share, posterior, *_ in self.fit.branches
        ]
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
    def _smooth_bend(self) -> tuple[float, float]:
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
        return float(statistic), min(float(pvalue), 1.0)

    @cached_property
    def _bend(self) -> tuple[float, float]:
        """Each step is one more chance to find a bend, as far as it is there."""
        sizes = [self.coefficient(step.place) for step in self.breaks]
        tests = [self._smooth_bend, *((size.statistic, size.pvalue) for size in sizes)]
        statistic, pvalue = min(tests, key=lambda test: test[1])
        without = self.steadier._bend[1] if self.steadier else 1.0
        return statistic, (1 - self._doubt) * min(pvalue * len(tests), 1.0) + self._doubt * without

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
