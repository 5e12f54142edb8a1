"""The posterior over trend and noise, given one series of block means."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import POWERS, Blocks
from groundswell.smoothing.spline.gaussians import LINE_COLUMNS, Gaussians, Regression
from groundswell.smoothing.spline.kalman import CUBIC
from groundswell.smoothing.spline.priors import Prior
from groundswell.smoothing.spline.stiffness import shock_scores, vary_stiffness
from groundswell.support.arrays import even_shares
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _resampled(weights: Floats, rates: Floats, draws: int) -> tuple[NDArray[np.intp], Floats]:
    """Systematic sampling at the given relative rates: those drawn, with weights that stand for all."""
    ends = np.cumsum(rates)
    counts = np.bincount(np.searchsorted(ends, even_shares(draws) * ends[-1]))
    drawn = np.flatnonzero(counts)
    return drawn, weights[drawn] * counts[drawn] * ends[-1] / (draws * rates[drawn])


@dataclass(frozen=True, eq=False)
class Posterior:
    """A mixture, of which `components` are a weighted sample. A curve is a cubic for each block."""

    blocks: Blocks
    prior: Prior
    likelihoods: Floats
    """The evidence for each of the prior's pairs, all of which have an even stiffness."""
    evidence: float
    noise_weights: Floats
    components: Gaussians
    weights: Floats
    steps: tuple[float, ...] = ()
    """Where the level steps. Their columns follow the line's. `mean` is without them; its error is not."""

    @cached_property
    def lifts(self) -> Floats:
        """Each step as the cubic of each block, moved to the nearest edge."""
        middles = self.blocks.origin + self.blocks.width * (np.arange(self.blocks.count) + 0.5)
        return np.less_equal.outer(self.steps, middles)[..., None] * self.blocks.line[0]

    def _curves(self, states: Floats, fit: Regression) -> tuple[Floats, Floats]:
        """Each component's mean, and how it moves with each coefficient."""
        smooth = POWERS @ states
        slopes = -smooth[:-1]
        slopes[:2] += self.blocks.line[..., None]
        curves = smooth[-1] + np.einsum("cbik,ck->bik", slopes, fit.coefficients)
        for column, lift in enumerate(self.lifts[..., None], LINE_COLUMNS):
            slopes[column] += lift
            curves += lift * (fit.coefficients[column] - self.coefficients[column - LINE_COLUMNS])
        return curves, slopes

    @cached_property
    def mean(self) -> Floats:
        (states,), coefficients = self.components.smoothed("means"), self.components.regression.coefficients
        factors = np.vstack((-coefficients * self.weights, self.weights))
        smooth = (states.reshape(len(states), -1, len(self.weights)) @ factors[..., None]).sum(axis=0)
        level, slope = coefficients[:LINE_COLUMNS] @ self.weights
        return (
            smooth.reshape(-1, CUBIC) @ POWERS.T + level * self.blocks.line[0] + slope * self.blocks.line[1]
        )

    @cached_property
    def covariance(self) -> Floats:
        """Of each block's cubic, with the disagreement between the components."""
        (states, covariances), fit = (
            self.components.smoothed("means", "covariances"),
            self.components.regression,
        )
        (curves, slopes), variances = self._curves(states, fit), self.weights * fit.variance
        within = POWERS @ (covariances @ variances) @ POWERS.T
        moved = np.einsum("cbik,cdk->dbik", slopes, fit.covariance * variances)
        departures = curves - self.mean[..., None]
        between = (departures * self.weights) @ departures.swapaxes(1, 2)
        return within + (moved @ slopes.swapaxes(2, 3)).sum(axis=0) + between

    @property
    def coefficients(self) -> Floats:
        """Of the columns after the level and the line."""
        return self.components.regression.coefficients[LINE_COLUMNS:] @ self.weights

    @cached_property
    def coefficient_covariance(self) -> Floats:
        fit = self.components.regression
        departures = fit.coefficients[LINE_COLUMNS:] - self.coefficients[:, None]
        within = fit.covariance[LINE_COLUMNS:, LINE_COLUMNS:] @ (self.weights * fit.variance)
        return within + (departures * self.weights) @ departures.T

    def coefficient_laws(self, place: int) -> tuple[Floats, Floats]:
        """Each component's centre and variance for one of those coefficients."""
        fit, column = self.components.regression, LINE_COLUMNS + place
        return fit.coefficients[column], fit.covariance[column, column] * fit.variance

    @cached_property
    def freedoms(self) -> Floats:
        """The degrees of freedom that the curve spends in each block, beyond its line."""
        return shock_scores(self.components)[1] @ self.weights

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Curves from the posterior, by the simulation smoother of Durbin and Koopman (2002)."""
        drawn = self.components.take(rng.choice(len(self.weights), count, p=self.weights))
        (states,), fit = drawn.smoothed("means"), drawn.regression
        true_states, means = drawn.simulate(rng)
        data = np.repeat(drawn.data[:, :, None], count, axis=2)
        data[:, -1] = means
        curves, slopes = self._curves(states, fit)
        roots = np.linalg.cholesky(np.moveaxis(fit.covariance, -1, 0))
        errors = POWERS @ (true_states - drawn.smoothed("means", data=data)[0][-1])
        errors += np.einsum(
            "cbik,kc->bik", slopes, (roots @ rng.standard_normal((count, len(slopes), 1)))[..., 0]
        )
        freedom = max(drawn.freedom, 1)
        scales = np.sqrt(fit.variance * freedom / rng.chisquare(freedom, count))
        return np.moveaxis(curves + scales * errors, -1, 0)


def posterior_of(blocks: Blocks, series: Gaussians, prior: Prior, steps: tuple[float, ...] = ()) -> Posterior:
    """The prior's models take the place of any that `series` has."""
    even = series.under(prior.models)
    likelihoods = even.regression.evidence
    joint, models, noises = likelihoods + prior.log_shares, prior.models, prior.noise
    flexibility = np.ones((blocks.count, 1))
    if prior.may_vary:
        starts, varied, evidence = _varying(even, prior, joint)
        joint, noises = np.append(joint, evidence), np.append(noises, noises[starts])
        models, flexibility = np.hstack((models, varied.models)), np.hstack((flexibility, varied.flexibility))
    weights = normalised(joint)
    # Unlikely components are drawn more often than their weight, since they matter to the band.
    kept, shares = _resampled(weights, weights ** (2 / 3), tuning.COMPONENTS)
    profiles = flexibility.take(np.maximum(kept - len(likelihoods) + 1, 0), axis=1)
    components = replace(even, models=models.take(kept, axis=1), flexibility=profiles)
    total = float(np.logaddexp.reduce(joint))
    by_noise = np.bincount(noises, weights).astype(np.float64)
    return Posterior(blocks, prior, likelihoods, total, by_noise, components, shares / shares.sum(), steps)


def log_cauchy(size: Floats, variance: Floats, scale: float, freedom: int) -> Floats:
    """Takes the evidence with one more column, from a flat prior to Cauchy's. `freedom` is without it."""
    constant = math.lgamma((freedom - 1) / 2) - math.lgamma(freedom / 2) - math.log(math.pi) / 2
    return constant + np.log(np.sqrt(scale**2 + variance) / (scale**2 + variance + size**2))


def log_odds_on(before: Posterior, columns: list[Floats], scale: float, odds: tuple[float, float]) -> float:
    """On more columns, given their block means, and their prior `odds` beside a line and beside a curve."""
    own, places = before.components, [LINE_COLUMNS] * len(columns)
    data = np.insert(own.data, places, np.transpose(columns), axis=1)
    known = np.insert(own.known, places, 0.0, axis=1) if len(own.known) else own.known
    after = posterior_of(before.blocks, replace(own, data=data, known=known), before.prior)
    logs = np.log(np.where(after.components.is_line, *odds) * after.weights)
    for place in range(len(columns)):
        logs += log_cauchy(*after.coefficient_laws(place), scale, own.freedom - place)
    return after.evidence - before.evidence + float(np.logaddexp.reduce(logs))


def _varying(even: Gaussians, prior: Prior, joint: Floats) -> tuple[NDArray[np.intp], Gaussians, Floats]:
    """For a sample of the noises, from the best supple cubic spline of each.

    An even stiffness can mistake a sharp feature for noise, so half the sample is drawn from the prior.
    """
    shares = prior.noises.shares
    rates = np.bincount(prior.noise, normalised(joint)) + shares
    noises, weights = _resampled(np.ones(len(shares)), rates, tuning.VARIED_NOISES)
    # A start that is too stiff sees nothing of a narrow peak.
    is_supple = prior.cutoff >= min(np.pi * tuning.USUAL_WIGGLES / len(even.design), prior.cutoff.max())
    starts = np.where(prior.is_cubic & is_supple & (prior.noise == noises[:, None]), joint, -np.inf).argmax(
        axis=1
    )
    varied, evidence = vary_stiffness(even.take(starts), prior.cutoff[starts])
    return starts, varied, evidence + prior.log_shares[starts] + np.log(weights)
