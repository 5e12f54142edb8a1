"""The posterior of one number, as a mixture of Student's laws, and q-values for many such numbers."""

import math
from typing import NamedTuple

import numpy as np

from groundswell.support.compiled import Floats

_NEGLIGIBLE, _SECANTS = 1e-6, 5


class StudentMixture(NamedTuple):
    """A component of scale 0 is certain of its centre, as a line is that it does not accelerate."""

    weights: Floats
    centres: Floats
    scales: Floats
    freedom: float

    def mixed(self, other: "StudentMixture", share: float) -> "StudentMixture":
        """With that share of the other."""
        weights = np.append((1 - share) * self.weights, share * other.weights)
        centres, scales = np.append(self.centres, other.centres), np.append(self.scales, other.scales)
        return StudentMixture(weights, centres, scales, self.freedom)

    @property
    def mean(self) -> float:
        return float(self.weights @ self.centres)

    @property
    def std(self) -> float:
        """Of the normal mixture with these scales."""
        return math.sqrt(self.weights @ (self.scales**2 + (self.centres - self.mean) ** 2))

    def tail(self, value: float, side: int = 1) -> float:
        """The probability at or under `value`, or at or over it for a `side` of -1."""
        from scipy.special import stdtr

        distances = side * (value - self.centres)
        ratios = np.where(distances < 0, -np.inf, np.inf)
        np.divide(distances, self.scales, out=ratios, where=self.scales > 0)
        return float(self.weights @ stdtr(self.freedom, ratios))

    @property
    def statistic(self) -> float:
        return (self.mean / self.std) ** 2 if self.std else 0.0

    @property
    def pvalue(self) -> float:
        """Twice the smaller tail at zero."""
        return min(2 * self.tail(0.0), 2 * self.tail(0.0, -1), 1.0)

    def interval(self, level: float) -> tuple[float, float]:
        if not self.std:
            return self.mean, self.mean
        return self._end((1 - level) / 2, 1), self._end((1 - level) / 2, -1)

    def _end(self, share: float, side: int) -> float:
        """The value with this share of the law beyond it."""
        from scipy.optimize import brentq
        from scipy.special import stdtrit

        reach = self.std - 2 * stdtrit(self.freedom, min(share, 0.25)) * self.scales
        bracket, tolerance = ((self.centres - reach).min(), (self.centres + reach).max()), 1e-12 * self.std
        end = brentq(lambda value: self.tail(value, side) - share, *bracket, xtol=tolerance)
        # The search stops just to one side of a certain value, and might leave it out.
        certain = self.centres[(self.scales == 0) & (np.abs(self.centres - end) <= 4 * tolerance)]
        return float(certain[0]) if len(certain) else end


class StudentMixtures(NamedTuple):
    """Many at once, with a row for each. Every scale is positive."""

    weights: Floats
    centres: Floats
    scales: Floats
    freedom: float

    def mixed(self, others: "StudentMixtures", shares: Floats) -> "StudentMixtures":
        """Each with that share of the other in its row."""
        weights = np.hstack(((1 - shares[:, None]) * self.weights, shares[:, None] * others.weights))
        centres, scales = np.hstack((self.centres, others.centres)), np.hstack((self.scales, others.scales))
        return StudentMixtures(weights, centres, scales, self.freedom)

    def scaled(self, shifts: Floats, factors: Floats) -> "StudentMixtures":
        """Of a column of shifts, plus a column of factors times these."""
        return self._replace(centres=shifts + factors * self.centres, scales=factors * self.scales)

    @property
    def mean(self) -> Floats:
        return (self.weights * self.centres).sum(axis=1)

    def _tail(self, values: Floats, sides: Floats | int) -> Floats:
        from scipy.special import stdtr

        ratios = sides * (values[:, None] - self.centres) / self.scales
        # Student's law is slow to evaluate, and most components have next to no weight.
        matters = self.weights > _NEGLIGIBLE
        tails = np.zeros(ratios.shape)
        tails[matters] = stdtr(self.freedom, ratios[matters])
        return (self.weights * tails).sum(axis=1)

    @property
    def pvalue(self) -> Floats:
        tail = self._tail(np.zeros(len(self.weights)), np.where(self.mean < 0, -1.0, 1.0)[:, None])
        return 2 * np.minimum(tail, 1 - tail)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        return self._end((1 - level) / 2, 1), self._end((1 - level) / 2, -1)

    def _end(self, share: float, side: int) -> Floats:
        """On the scale of Student's quantiles a mixture is nearly straight, so a few secants find it."""
        from scipy.special import stdtrit

        mean, target = self.mean, stdtrit(self.freedom, share)
        squares = self.scales**2 + (self.centres - mean[:, None]) ** 2
        reach = side * target * np.sqrt((self.weights * squares).sum(axis=1))
        last_reach, last_quantile = np.zeros((2, len(mean)))
        for _ in range(_SECANTS):
            quantile = stdtrit(self.freedom, self._tail(mean + reach, side))
            moved, rise = reach - last_reach, quantile - last_quantile
            step = np.divide(moved * (target - quantile), rise, out=np.zeros(len(mean)), where=rise != 0)
            last_reach, last_quantile = reach, quantile
            reach = reach + np.clip(step, -np.abs(reach) / 2, np.abs(reach) / 2)
        return mean + reach


def qvalues(pvalues: Floats) -> Floats:
    """Benjamini and Hochberg's, among the p-values that are not NaN."""
    from scipy.stats import false_discovery_control

    found, is_tested = np.array(pvalues, np.float64), ~np.isnan(pvalues)
    found[is_tested] = false_discovery_control(found[is_tested])
    return found
