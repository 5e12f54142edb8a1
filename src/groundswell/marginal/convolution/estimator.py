"""Truquet's estimator: the kernel estimate of the shocks, averaged over the fitted means and scales."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from groundswell.marginal.convolution.bandwidths import RULES, cross_validated, silverman
from groundswell.marginal.convolution.kernel_law import KernelLaw
from groundswell.marginal.convolution.mixtures import Mixture, compress
from groundswell.marginal.irregular import SplitSample
from groundswell.marginal.laws import Law
from groundswell.marginal.tables import TabulatedLaw
from groundswell.models.fitted import FittedModel, Slopes
from groundswell.support.compiled import Floats
from groundswell.support.kernels import Kernel
from groundswell.support.lazy import cached_property

RATE_RULES = {"rate": silverman, "rate-cv": cross_validated, "rate-plain": None}
# The paper keeps the constant of a usual bandwidth, and changes its rate from n^(-1/5) to n^(-2/7).
_RATE_EXPONENT = 1 / 5 - 2 / 7
# Merging states this close, in half-widths and quartile ranges of the shocks, costs under 1e-4 of the peak.
_STATES_PER_HALF_WIDTH, _STATES_PER_RIPPLE = 40, 70
_STATES_PER_QUARTILE_RANGE = 90


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The conditional means and scales of the sample's times, and the fit that they came from."""

    fit: FittedModel
    rows: np.ndarray | slice
    log_squares: bool = False
    """Whether the subject is log x², whose mean state is log σ² and whose scale is constant."""

    @cached_property
    def means(self) -> Floats:
        return 2 * np.log(self.fit.scale[self.rows]) if self.log_squares else self.fit.mean[self.rows]

    @cached_property
    def scales(self) -> Floats:
        return np.ones(len(self.means)) if self.log_squares else self.fit.scale[self.rows]

    @property
    def is_white(self) -> bool:
        return not (np.ptp(self.scales) or np.ptp(self.means))

    def sensitivities(self) -> Iterator[Slopes]:
        """Of the means and the scales, at all of the fit's times."""
        for rows, of_mean, of_scale in self.fit.sensitivities():
            if self.log_squares:
                of_mean, of_scale = 2 * of_scale / self.fit.scale[rows], np.zeros_like(of_scale)
            yield Slopes(rows, of_mean, of_scale)


@dataclass(frozen=True, eq=False)
class Component:
    """The smoothed law of `values`. With `dynamics` they are shocks, and the law is averaged over states."""

    law: Law
    values: Floats
    curve: TabulatedLaw | Mixture
    """The part's density, in the units of the series."""
    dynamics: Dynamics | None = None
    of_logs: bool = False
    """Whether the law describes the logarithm of the series."""
    parameters: float = 0.0
    """The effective number, for which it is charged among other candidates."""

    @cached_property
    def table(self) -> TabulatedLaw:
        return self.curve.tabulate() if isinstance(self.curve, Mixture) else self.curve

    def exponentiated(self) -> "Component":
        """The part for a series, from this one for its logarithm."""
        return replace(self, curve=self.table.exponentiated(len(self.values)), of_logs=True)


def kernel_part(sample: SplitSample, bandwidth: str | float, kernel: Kernel) -> Component:
    """`bandwidth` names one of RULES, or is a half-width in the units of the data."""
    if isinstance(bandwidth, str):
        bandwidth = RULES[bandwidth](sample.ordered) / np.sqrt(kernel.variance)
    law = KernelLaw(sample.ordered, float(bandwidth), kernel)
    return Component(law, sample.values, law.table, parameters=law.parameters)


def convolution_part(
    sample: SplitSample, dynamics: Dynamics, bandwidth: str | float, kernel: Kernel
) -> Component:
    """`bandwidth` names one of RATE_RULES, or is a half-width in the units of the shocks."""
    residuals = sample.values - dynamics.means
    shocks = residuals / dynamics.scales
    if isinstance(bandwidth, str):
        rule, count = RATE_RULES[bandwidth], len(shocks)
        unit = 1.0 if dynamics.log_squares else np.std(residuals, ddof=1)
        base = rule(sample.ordered) / unit if rule else count**-0.2
        bandwidth = base * count**_RATE_EXPONENT / np.sqrt(kernel.variance)
    law = KernelLaw(np.sort(shocks), float(bandwidth), kernel)
    spread = law.table.centre_and_spread[1]
    # Merging costs its squared step times the kernel estimate's ripple, which falls as the root of this.
    under_kernel = len(shocks) * law.half_width / spread
    per_half_width = min(_STATES_PER_HALF_WIDTH, _STATES_PER_RIPPLE / under_kernel**0.25)
    resolution = min(law.half_width / per_half_width, spread / _STATES_PER_QUARTILE_RANGE)
    mixture = Mixture(compress(dynamics.means, dynamics.scales, resolution)[0], law.table)
    return Component(law, shocks, mixture, dynamics)
