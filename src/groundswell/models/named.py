"""A fitted named model: its paths, their derivatives, and what it expects next."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from groundswell.models.blocks import BLOCK, room_for, workspace
from groundswell.models.fitted import CONVERGED_GAIN, DIFFERENCE_STEP, FittedModel, Slopes
from groundswell.models.likelihood import sweep
from groundswell.models.mean.arma import ArmaCoefficients
from groundswell.models.simulation import simulate_paths, simulate_scales
from groundswell.models.specification import NamedModel
from groundswell.support.arrays import writable
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

_NO_MATRIX = np.empty((0, 0))
# As a share of a standard error: wide enough that no single corner passes for curvature.
_STEP_OVER_CORNERS = 0.5
_UNIT_STEP = 1e-6
# Derivatives for so many values fit the processor's cache.
_STRETCH = 16 * BLOCK


@dataclass(frozen=True, eq=False)
class FittedNamedModel(FittedModel):
    model: NamedModel
    _point: Floats
    """The estimates in the search's coordinates, from which a refit starts."""
    _refitter: Callable[[NamedModel, Floats, Floats, float], "FittedNamedModel"]
    _prior_information: Floats
    """Of each parameter. It counts as so much further data, in every error."""

    @property
    def _theta(self) -> Floats:
        return self.model.theta(self.params)

    @property
    def arma(self) -> ArmaCoefficients:
        return self.model.mean.coefficients(self._theta)

    @property
    def volatility_params(self) -> Floats:
        return self.model.split(self._theta)[1]

    @property
    def has_moving_mean(self) -> bool:
        return self.model.has_moving_mean

    @property
    def has_moving_volatility(self) -> bool:
        return self.model.has_moving_volatility

    def _paths(self) -> tuple[Floats, Floats]:
        return conditional_paths(self.data, self.model, self._theta, self.sample)

    def sensitivities(self) -> Iterator[Slopes]:
        for rows, of_mean, of_scale in self._slopes(len(self.model.theta_names), _STRETCH):
            yield Slopes(rows, of_mean[self.model.estimated], of_scale[self.model.estimated])

    def level_sensitivities(self) -> tuple[Floats, Floats]:
        _, of_mean, of_scale = next(self._slopes(1, len(self.data)))
        return of_mean[0], of_scale[0]

    def _slopes(self, count: int, length: int) -> Iterator[Slopes]:
        for rows, paths in _filtered(self.data, self.model, self._theta, self.sample, count, length):
            of_mean, of_scale = paths[1 : 1 + count], paths[2 + count :]
            of_scale *= np.divide(0.5, self.scale[rows], out=paths[0])
            yield Slopes(rows, of_mean, of_scale)

    def _likelihood(self, shift: Floats) -> tuple[float, Floats, Floats]:
        model, theta = self.model, self._theta
        # Centred first, so that a small shift is not lost beside a large mean.
        centred, theta[0] = self.data - theta[0], 0.0
        theta[model.estimated] += shift
        score, information = np.empty(len(theta)), np.empty((len(theta), len(theta)))
        room = room_for(model.layout, len(theta))
        loglik = sweep(
            model.parts, centred, theta, model.layout, self.sample, *room, 0, score, information, _NO_MATRIX
        )
        return loglik, score[model.estimated], information[model.estimated, model.estimated]

    @cached_property
    def _curvature(self) -> Floats:
        """Taken in standard units. In others, what little is left of the score may pass for curvature."""
        model, kept, centre = self.model, self.model.estimated, self.arma.mean
        unit = float(np.mean(self.scale))
        theta = model.rescaled(self._theta, -centre / unit, 1 / unit)
        steps = np.full(len(theta), DIFFERENCE_STEP)
        if model.volatility.has_corners:
            steps[: model.layout.means] = _STEP_OVER_CORNERS
        if self._prior_information.any():
            # Off the likelihood's own peak, its Hessian need not be definite.
            return self._outer_product
        standard = replace(self, data=(self.data - centre) / unit, params=theta[kept])
        slopes = [
            model.rescaled(theta + shift, 0.0, unit) - model.rescaled(theta - shift, 0.0, unit)
            for shift in _UNIT_STEP * np.eye(len(theta))
        ]
        inverse = np.linalg.inv(np.array(slopes)[kept, kept] / (2 * _UNIT_STEP))
        return inverse @ standard._differenced_curvature(steps[kept]) @ inverse.T

    @cached_property
    def _outer_product(self) -> Floats:
        return self._score_products() + np.diag(self._prior_information)

    @cached_property
    def _presample(self) -> float:
        model, variance = self.model, np.zeros(1)
        model.volatility.presample(
            model.parts.mean,
            writable(self.data[: self.sample]),
            self._theta,
            model.layout,
            workspace(model.layout, 0),
            variance,
        )
        return float(variance[0])

    def simulate(self, shocks: Floats, *, onward: bool = False) -> Floats:
        past = (np.where(np.isnan(self.data), self.mean, self.data), self.residuals) if onward else ()
        return simulate_paths(self.model, self._theta, shocks, self._presample, *past)

    def expected(self, steps: int) -> tuple[Floats, Floats] | None:
        return self._across_gap(steps) if steps == 1 or self.model.volatility.is_linear else None

    def moments_of_paths(self, shocks: Floats, paths: Floats) -> tuple[Floats, Floats]:
        scales = simulate_scales(self.model, self._theta, shocks, self._presample, self.residuals)
        return self._across_gap(shocks.shape[1])[0], np.sqrt(np.mean(scales**2, axis=0))

    def _across_gap(self, steps: int) -> tuple[Floats, Floats]:
        """The recursions take expectations across missing values."""
        mean, scale = self.extended(np.full(steps, np.nan))._paths()
        return mean[-steps:].copy(), scale[-steps:].copy()

    def refit(self, data: Floats, tolerance: float = CONVERGED_GAIN) -> "FittedNamedModel":
        return self._refitter(self.model, self._point, data, tolerance)

    def autocorrelation(self, lags: int) -> Floats:
        return self.arma.autocorrelation(lags)


def conditional_paths(data: Floats, model: NamedModel, theta: Floats, sample: int) -> tuple[Floats, Floats]:
    """The conditional mean and scale at the parameters `theta`."""
    ((_, (mean, variance)),) = _filtered(data, model, theta, sample, 0, len(data))
    mean += theta[0]
    return mean, np.sqrt(variance, out=variance)


def _filtered(
    data: Floats, model: NamedModel, theta: Floats, sample: int, slopes: int, length: int
) -> Iterator[tuple[slice, Floats]]:
    """The paths of `sweep`, so many values at a time."""
    x, room = writable(data), room_for(model.layout, slopes)
    for first in range(0, len(x), length):
        paths = np.zeros((2 + 2 * slopes, min(length, len(x) - first)))
        sweep(model.parts, x, theta, model.layout, sample, *room, first, np.empty(slopes), _NO_MATRIX, paths)
        yield slice(first, first + paths.shape[1]), paths
