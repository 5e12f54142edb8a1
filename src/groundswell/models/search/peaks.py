"""The search for a named model's highest likelihood: starts, restarts and nested models."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.models.blocks import workspace
from groundswell.models.fitted import CONVERGED_GAIN
from groundswell.models.halves import climber
from groundswell.models.likelihood import to_parameters
from groundswell.models.mean.arma import Arma
from groundswell.models.named import FittedNamedModel
from groundswell.models.scoring import PRIOR_FREEDOM, log_prior
from groundswell.models.shocks.normal import NORMAL
from groundswell.models.specification import NamedModel, model_of
from groundswell.support.compiled import Floats

# Gains in log-likelihood. The fine one leaves each estimate within 1e-5 of a standard error.
FINE, ROUGH = 2e-11, 1e-3
# A peak on a corner is neared only slowly.
_FINE_WITH_CORNERS = 1e-7
# A search that has made this many passes over the series tries no further start.
MOST_PASSES = 20_000
# A long climb may end where the recursion is chaotic, so that rounding the parameters changes the whole path.
# Such a peak, whose parameters are known to twelve digits, counts for nothing.
_SHORT_CLIMB, _MOST_FRAGILE = 20, 1e24
# Where every last lag is this many standard errors from zero, the peak is taken to be the only one.
_DECISIVE = 5.0
# A nested model this close in log-likelihood may lead to a higher peak.
_WITHIN_REACH = 1.0
# One whose first climb ends this far behind the larger model's is not searched further.
_OUT_OF_REACH = 25.0
# Past both of these, a model inherits the restarts of the models nested in it and makes none of its own.
_LONG_SERIES, LARGE_MODEL = 2000, 6
# An ar root and an ma root this close make a ridge, along which standard errors mislead.
_CANCELLING = 0.25
# Starts, as the alpha and beta of a GARCH(1,1).
_USUAL_VOLATILITY, _WITHOUT_MEMORY = (0.1, 0.8), (0.3, 0.0)
_OTHER_VOLATILITIES = ((0.02, 0.97), (0.5, 0.3))
_COMMON_ROOTS = (0.9, -0.9)


class Peak(NamedTuple):
    model: NamedModel
    point: Floats
    theta: Floats
    information: Floats
    loglik: float
    height: float
    """The log-likelihood plus the log prior, if the model has one."""
    gain_left: float

    @property
    def at_bound(self) -> NDArray[np.bool_]:
        low, high = self.model.box
        return (self.point <= low) | (self.point >= high)

    def are_significant(self, groups: list[set[str]]) -> Iterator[bool]:
        """Whether each group of parameters lies decisively far from zero, by Wald's statistic."""
        ridge = np.diag(1e-12 * self.information.diagonal() + 1e-100)
        covariance = np.linalg.inv(self.information + ridge)
        for names in groups:
            rows = sorted(map(self.model.theta_names.index, names))
            wald = max(self.theta[i] ** 2 / (abs(covariance[i, i]) + 1e-100) for i in rows)
            if wald < _DECISIVE**2 and len(rows) > 1:
                wald = self.theta[rows] @ np.linalg.lstsq(covariance[np.ix_(rows, rows)], self.theta[rows])[0]
            yield wald > _DECISIVE**2

    def embedded(self, target: NamedModel) -> Floats:
        """In the coordinates of a model with the same law: lags are added as zeros, or cut."""
        source, volatility = self.model, target.volatility
        _, own, shape = source.split(self.point)
        if volatility != source.volatility:
            values = dict(zip(source.theta_names, self.theta.tolist(), strict=True))
            theta = np.array([values.get(name, 0.0) for name in volatility.parameter_names])
            is_fresh = not source.volatility.moves
            own = np.array(volatility.coordinates(volatility.start(own[0], 0, 0) if is_fresh else theta))
        return np.concatenate((target.mean.embed(self.point, source.mean), own, shape))


class Search:
    """Fits models to one series, in standard units, and remembers what it found."""

    def __init__(self, data: Floats, mean: bool) -> None:
        missing = np.isnan(data)
        observed = data[~missing] if missing.any() else data
        self.data, self.count, self.passes = data, len(observed), 0
        self.centre = float(observed.sum()) / self.count if mean else 0.0
        self.x = data - self.centre
        deviations = self.x if observed is data else observed - self.centre
        self.unit = math.sqrt(np.einsum("i,i", deviations, deviations) / self.count)
        self.x *= 1 / self.unit
        loglik, point = -0.5 * self.count * math.log(2 * math.pi * math.e), np.array([0.0, 1.0])
        information = np.array([[self.count, 0], [0, self.count / 2]])
        self.white = Peak(model_of(Arma(0, 0, mean)), point, point, information, loglik, loglik, 0.0)
        self._best = {self.white.model: self.white}
        self._first = self._best.copy()
        self._priors: dict[NamedModel, Floats] = {}

    def prior(self, model: NamedModel) -> Floats:
        """As `log_prior` takes it."""
        if model not in self._priors:
            prior = self._priors[model] = np.zeros((2, len(model.theta_names)))
            for name, (centre, spread) in model.volatility.prior(self.x, -self.centre / self.unit).items():
                if name in model.parameter_names:
                    prior[:, model.theta_names.index(name)] = centre, 1 / spread
        return self._priors[model]

    def log_evidence(self, peak: Peak) -> float:
        """By Laplace's approximation. Each parameter with no prior is charged as BIC charges it."""
        precisions = self.prior(peak.model)[1]
        held, (slopes, curvature) = np.flatnonzero(precisions), self._prior_curvature(peak)
        posterior = (slopes.T @ peak.information @ slopes + np.diag(curvature))[np.ix_(held, held)]
        constant = math.lgamma((PRIOR_FREEDOM + 1) / 2) - math.lgamma(PRIOR_FREEDOM / 2)
        volume = np.sum(np.log(precisions[held] * math.sqrt(2 / PRIOR_FREEDOM)) + constant)
        charge = (peak.model.size - len(held)) * math.log(self.count)
        return float(peak.height + volume - (np.linalg.slogdet(posterior)[1] + charge) / 2)

    def _prior_curvature(self, peak: Peak) -> tuple[Floats, Floats]:
        """The derivatives of the parameters in the coordinates, and the prior's curvature in those."""
        size = len(peak.point)
        slopes, (spare, curvature) = np.empty((size, size)), np.empty((2, size))
        to_parameters(peak.model.parts, peak.point, peak.model.layout, spare, slopes)
        log_prior(self.prior(peak.model), peak.point, spare, curvature)
        return slopes, curvature

    def _prior_information(self, peak: Peak) -> Floats:
        """What the prior says of each parameter, in the caller's units."""
        model = peak.model
        if not self.prior(model).any():
            return np.zeros(model.size)
        slopes, curvature = self._prior_curvature(peak)
        units = model.rescaled(slopes.diagonal(), 0.0, self.unit)
        return (curvature / np.where(curvature, units, 1.0) ** 2)[model.estimated]

    def climb(self, model: NamedModel, start: Floats, tolerance: float) -> Peak:
        point, found = start.copy(), np.zeros((len(start) + 1, len(start)))
        has_corners, climb = model.volatility.has_corners, climber(model.parts, len(self.x))
        # In a long series, rounding in the sums hides the finest gains.
        tolerance = max(tolerance, 1e-14 * self.count, _FINE_WITH_CORNERS * has_corners)
        work = workspace(model.layout, len(point))
        loglik, height, left, passes = climb(
            self.x, model.layout, model.box, self.prior(model), tolerance, has_corners, work, point, found
        )
        self.passes += passes
        if passes > _SHORT_CLIMB and found.diagonal() @ np.square(found[-1]) > _MOST_FRAGILE:
            return self.climb(model, start, math.inf)
        return Peak(model, point, found[-1], found[:-1], loglik, height, left)

    def best(self, model: NamedModel, start: Floats | None = None) -> Peak:
        """The highest peak found, which is no lower than that of any nested model."""
        if model in self._best:
            return self._best[model]
        first = peak = self._first_peak(model) if start is None else self.climb(model, start, FINE)
        if not self._is_decisive(peak):
            for other in self._other_starts(model):
                peak = max(peak, self.climb(model, other, ROUGH), key=lambda found: found.height)
            for simpler in model.nested():
                if (
                    self.passes > MOST_PASSES
                    or self._first_peak(simpler).loglik < first.loglik - _OUT_OF_REACH
                ):
                    continue
                nested = self.best(simpler)
                if nested.loglik > peak.loglik - _WITHIN_REACH:
                    rival = self.climb(model, nested.embedded(model), ROUGH)
                    # On a tie the simpler solution wins: it has no arbitrary, unidentified values.
                    peak = rival if rival.height > peak.height - 1e-9 else peak
            if peak.gain_left > FINE:
                peak = self.climb(model, peak.point, FINE)
        self._best[model] = peak
        return peak

    def start(self, level: Peak, model: NamedModel, like: tuple[float, float] | None = None) -> Floats:
        """From a peak of the same mean with a constant variance."""
        volatility, (mean, variance, _) = model.volatility, level.model.split(level.point)
        usual = _USUAL_VOLATILITY if _has_memory(model) else _WITHOUT_MEMORY if volatility.moves else (0, 0)
        own = volatility.coordinates(volatility.start(float(variance[0]), *(like or usual)))
        point, (centres, precisions) = np.concatenate((mean, own, model.law.start)), self.prior(model)
        # The level alone starts from the data, since it may lie very far from its prior.
        return np.concatenate((point[:1], np.where(precisions, centres, point)[1:]))

    def _first_peak(self, model: NamedModel) -> Peak:
        if model not in self._first:
            is_level = model.law == NORMAL and not model.volatility.moves
            start = self.white.embedded(model) if is_level else self.start(self._level(model), model)
            self._first[model] = self.climb(model, start, FINE)
        return self._first[model]

    def _level(self, model: NamedModel) -> Peak:
        return self.best(model_of(model.mean))

    def _other_starts(self, model: NamedModel) -> Iterator[Floats]:
        if self.passes > MOST_PASSES or (
            self.count > _LONG_SERIES and model.size - model.layout.shapes > LARGE_MODEL
        ):
            return
        if _has_memory(model):
            for like in _OTHER_VOLATILITIES:
                yield self.start(self._level(model), model, like)
        if model.mean.ar and model.mean.ma:
            # Nearly cancelling roots make peaks near both ends of the ridge on which they cancel.
            mean = replace(model.mean, ar=model.mean.ar - 1, ma=model.mean.ma - 1)
            shorter = self.best(model.changed(mean=mean))
            for root in _COMMON_ROOTS:
                longer = mean.coefficients(shorter.theta).with_common_root(root).coordinates(0.999)
                yield np.concatenate((longer, shorter.point[shorter.model.layout.means :]))

    def _is_decisive(self, peak: Peak) -> bool:
        model = peak.model
        if not (model.mean.ma or model.volatility.moves or model.law != NORMAL):
            # A pure autoregression is least squares, with one peak.
            return True
        if self.prior(model).any():
            # The prior has no second peak, and rules where the likelihood is flat enough to have one.
            return True
        if peak.gain_left > ROUGH or peak.loglik < self.white.loglik + _OUT_OF_REACH:
            return False
        # Of the volatility's bounds only the first matters: the others are met by well-defined peaks.
        if peak.at_bound[1 : model.layout.means + 1].any():
            return False
        if model.mean.coefficients(peak.theta).root_distance < _CANCELLING:
            return False
        return all(peak.are_significant(model.last_lags))

    def in_units(self, loglik: float) -> float:
        return loglik - self.count * math.log(self.unit)

    def fitted(self, peak: Peak) -> FittedNamedModel:
        """A peak as a fitted model in the caller's units."""
        model = peak.model
        return FittedNamedModel(
            data=self.data,
            params=model.rescaled(peak.theta, self.centre, self.unit)[model.estimated],
            loglik=self.in_units(peak.loglik),
            converged=peak.gain_left < CONVERGED_GAIN,
            at_bound=peak.at_bound[model.estimated],
            sample=len(self.data),
            model=model,
            _point=peak.point,
            _refitter=_refit,
            _prior_information=self._prior_information(peak),
        )

    def fixed(self, model: NamedModel, params: Floats) -> FittedNamedModel:
        """The model at a caller's parameters. It has converged if no climb from there gains anything."""
        point = model.coordinates(
            model.rescaled(model.theta(params), -self.centre / self.unit, 1 / self.unit)
        )
        here = self.fitted(self.climb(model, point, math.inf))
        return replace(here, params=params).compared_with(
            self.fitted(self.climb(model, point, CONVERGED_GAIN))
        )


def _has_memory(model: NamedModel) -> bool:
    """Whether the variance depends on its own past."""
    alphas, _, betas = model.volatility.lags
    return model.volatility.moves and (betas > 0 or not alphas)


def _refit(model: NamedModel, point: Floats, data: Floats, tolerance: float) -> FittedNamedModel:
    search = Search(data, model.mean.has_constant)
    return search.fitted(search.climb(model, point, tolerance))
