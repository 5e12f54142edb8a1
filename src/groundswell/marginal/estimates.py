"""An estimate of a marginal density: a weighted average of smoothed samples, each seen through states."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from groundswell.marginal.convolution.estimator import Component, Dynamics, convolution_part, kernel_part
from groundswell.marginal.convolution.influence import Linearisation
from groundswell.marginal.convolution.longrun import block_bounds, longrun_factor, state_predictors
from groundswell.marginal.convolution.mixtures import Mixture
from groundswell.marginal.irregular import SplitSample, whole
from groundswell.marginal.tables import TabulatedLaw, blend
from groundswell.models.fitted import FittedModel
from groundswell.support.arrays import Indices
from groundswell.support.compiled import Floats
from groundswell.support.kernels import Kernel
from groundswell.support.lazy import cached_property


@dataclass(frozen=True, eq=False)
class DensityEstimate:
    sample: SplitSample
    parts: tuple[Component, ...]
    weights: tuple[float, ...]
    repeat: Callable[[Floats], "DensityEstimate"]
    """The same estimate from another series, with the model refitted."""
    data: Floats
    model: FittedModel | Callable[[], FittedModel] | None = None
    """Of `data`, whether or not the estimate relies on it. It may wait until errors need it."""

    @property
    def fit(self) -> FittedModel | None:
        return self.model() if callable(self.model) else self.model

    @cached_property
    def bulk(self) -> TabulatedLaw:
        return blend([part.table for part in self.parts], self.weights)

    @cached_property
    def table(self) -> TabulatedLaw:
        return self.sample.complete(self.bulk)

    @cached_property
    def _bounds(self) -> Indices:
        """Of the blocks of time."""
        return block_bounds(len(self.sample.values))

    @cached_property
    def linearisations(self) -> list[Linearisation]:
        return [Linearisation(part, self._bounds) for part in self.parts]

    @cached_property
    def predictors(self) -> Floats:
        """Of the influence, from the model's state at the start of each block of time."""
        starts = self._bounds[:-1]
        if not (fit := self.fit):
            return np.empty((len(starts), 0))
        return state_predictors(*(state[self.sample.rows][starts] for state in (fit.mean, fit.scale)))

    @cached_property
    def tail_visits(self) -> float:
        """The effective count, judged by the error in the share of values that fall in the outer tenths."""
        values, count = self.sample.values, len(self.sample.values)
        bounds, (low, high) = self._bounds, self.sample.ordered[[count // 10, -1 - count // 10]]
        outside = [
            np.add.reduceat(hits, bounds[:-1], dtype=np.float64) for hits in (values <= low, values >= high)
        ]
        share = (count // 10 + 1) / count
        rows = longrun_factor(
            np.transpose(outside) - share * np.diff(bounds)[:, None], self.predictors, count
        )[0]
        return 1 / max(float(np.sum(rows**2)) / (2 * share * (1 - share)), 1 / count)

    def pdf(self, at: Floats) -> Floats:
        curve = self.parts[0].curve
        # The published formula is summed at the points themselves, which spares tabulating it.
        return (curve if isinstance(curve, Mixture) else self.table).pdf(at)

    @property
    def modelled(self) -> Component | None:
        """The part that rests on a model."""
        return next((part for part in self.parts if part.dynamics), None)

    @property
    def reliance(self) -> float:
        return float(
            sum(weight for part, weight in zip(self.parts, self.weights, strict=True) if part.dynamics)
        )

    @property
    def main_part(self) -> Component:
        return (
            self.modelled
            if self.modelled and self.reliance >= 0.5
            else self.parts[int(np.argmax(self.weights))]
        )


def kernel_estimate(
    x: Floats, bandwidth: str | float, kernel: Kernel, fit: Callable[[], FittedModel] | None = None
) -> DensityEstimate:
    """The kernel estimate. A model serves only to size its errors."""
    sample = whole(x)
    part = kernel_part(sample, bandwidth, kernel)
    return DensityEstimate(
        sample,
        (part,),
        (1.0,),
        partial(kernel_estimate, bandwidth=part.law.half_width, kernel=kernel),
        x,
        fit,
    )


def convolution_estimate(
    fit: FittedModel, bandwidth: str | float, kernel: Kernel, *, log_squares: bool = False
) -> DensityEstimate:
    """The mean over times i of f((v - m_i) / σ_i) / σ_i, where f is the kernel estimate of the shocks.

    With `log_squares` it is the density of log x² = log σ² + log ε², for a model of zero mean. Exact zeros
    are left out of that.
    """
    sample = whole(2 * np.log(np.where(fit.data == 0, np.nan, np.abs(fit.data))) if log_squares else fit.data)
    part = convolution_part(sample, Dynamics(fit, sample.rows, log_squares), bandwidth, kernel)
    repeat = partial(_refitted, fit, part.law.half_width, kernel, log_squares)
    return DensityEstimate(sample, (part,), (1.0,), repeat, fit.data, fit)


def _refitted(
    fit: FittedModel, half_width: float, kernel: Kernel, log_squares: bool, x: Floats
) -> DensityEstimate:
    return convolution_estimate(fit.refit(x), half_width, kernel, log_squares=log_squares)
