"""The default estimate: the model's density, relied on as far as it agrees with the data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from groundswell.compiled import Floats
from groundswell.kernels import Kernel
from groundswell.marginal.estimates import Dynamics, Estimate, Part
from groundswell.marginal.grid import Grid
from groundswell.marginal.irregular import Sample, take_apart
from groundswell.marginal.logspline import fit_logspline
from groundswell.marginal.mixtures import Mixture, compress
from groundswell.marginal.ordinary import MISFIT_RANGE, negligible_tail, ordinary_parts, reserve_half_width
from groundswell.marginal.published import convolution_part
from groundswell.marginal.shapes import P, closest_start
from groundswell.marginal.tables import Table, blend
from groundswell.models.fitted import FittedModel

Fitter = Callable[[Floats], FittedModel]
_TINY = 1e-300
# An average with the ordinary estimate costs little, and steadies tails that a few wild scales dominate.
_MOST_RELIANCE = 0.9
_MOST_RELIANCE_ON_VOLATILITY = 0.65
# The laws are compared at these quantiles, which reach to one value in 400 at each end.
_CHECKPOINTS = 1 / (1 + np.exp(-np.linspace(-6, 6, 25)))
# Reliance falls to nothing over these ranges: of the model's lag behind the ordinary estimate in following
# the data, in standard errors, and of the distance between the two, on the scale of a chi-square.
_LAG_RANGE = (0.7, 1.9)
_DISTANCE_RANGE = (15.0, 40.0)


def guarded_estimate(
    fit: FittedModel, kernel: Kernel, bandwidth: str | float | None = None, fit_logs: Fitter | None = None
) -> Estimate:
    """Blend the model's density with the ordinary one.

    A `bandwidth` smooths the shocks with the kernel instead of a log-spline. `fit_logs` fits a model to the
    logarithms, and is called for positive data that look better on that scale.
    """
    sample = take_apart(fit.data)
    parts, weights = ordinary_parts(sample, kernel)
    candidates = [_modelled(sample, fit, kernel, bandwidth)]
    log_fit = None
    if (
        fit_logs
        and not len(sample.atoms)
        and any(part.of_logs and weight > 0.25 for part, weight in zip(parts, weights, strict=True))
    ):
        log_fit = fit_logs(np.log(fit.data))
        candidates.append(_modelled(sample, log_fit, kernel, bandwidth, of_logs=True))
    part = max(candidates, key=lambda candidate: candidate[1])[0]
    if part and (dynamics := part.dynamics):
        ordinary = blend([part.table for part in parts], weights)
        most = _MOST_RELIANCE_ON_VOLATILITY if np.ptp(dynamics.scales) else _MOST_RELIANCE
        reliance = most * _agreement(part.table, ordinary, sample.ordered)
        parts, weights = [*parts, part], [*(weight * (1 - reliance) for weight in weights), reliance]
    kept = [(part, weight) for part, weight in zip(parts, weights, strict=True) if weight > 0]
    repeat = partial(_refitted, fit, kernel, bandwidth, log_fit and log_fit.refit)
    return Estimate(sample, *zip(*kept, strict=True), repeat, fit.data, fit)


def _refitted(
    fit: FittedModel, kernel: Kernel, bandwidth: str | float | None, fit_logs: Fitter | None, x: Floats
) -> Estimate:
    return guarded_estimate(fit.refit(x), kernel, bandwidth, fit_logs)


def _modelled(
    sample: Sample, fit: FittedModel, kernel: Kernel, bandwidth: str | float | None, *, of_logs: bool = False
) -> tuple[Part | None, float]:
    """The model's density and the log evidence for it. White noise adds nothing to the ordinary one."""
    seen = (
        replace(sample, values=np.log(sample.values), ordered=np.log(sample.ordered)) if of_logs else sample
    )
    dynamics = Dynamics(fit, sample.rows)
    means, scales, count = dynamics.means, dynamics.scales, len(seen.values)
    if bandwidth is None and means.min() == means.max() and scales.min() == scales.max():
        return None, -np.inf
    shocks = (seen.values - means) / scales
    ordered = np.sort(shocks)
    law = fit_logspline(ordered, least_degrees=P["least"] * of_logs)
    evidence = (
        law.evidence
        - np.log(scales).sum()
        - len(fit.params) * np.log(count) / 2
        - of_logs * seen.values.sum()
    )
    if bandwidth is None and law.misfit < MISFIT_RANGE[1]:
        resolution = law.grid.scale * min(0.2, count**-0.25)
        mixture = Mixture(compress(means, scales, resolution), law.table)
        grid = closest_start(seen.ordered)[0]
        part = Part(law, shocks, partial(_on_grid, mixture, grid), dynamics)
    else:
        part = convolution_part(
            seen, dynamics, bandwidth or reserve_half_width(ordered, kernel, law.misfit), kernel
        )[0]
    if of_logs:
        return replace(
            part, tabulate=partial(part.table.exponentiated, negligible_tail(sample)), of_logs=True
        ), evidence
    if part.table.knots[0] < sample.floor:
        part = replace(part, tabulate=partial(part.table.between, sample.floor))
    return part, evidence


def _on_grid(mixture: Mixture, grid: Grid) -> Table:
    return grid.table(np.log(mixture.pdf(grid.centres) + _TINY))


def _agreement(model: Table, ordinary: Table, ordered: Floats) -> float:
    """1 where the model follows the data as well as the ordinary estimate does, and 0 where it plainly fails."""
    count, points = len(ordered), ordinary.ppf(_CHECKPOINTS)
    shares = np.array([np.searchsorted(ordered, points) / count, model.cdf(points), _CHECKPOINTS])
    # On these scales a share has the same noise in the tails as in the centre.
    observed, modelled, smoothed = 2 * np.sqrt(count) * np.arcsin(np.sqrt(shares))
    lag = (np.abs(modelled - observed) - np.abs(smoothed - observed))[2:-2].max()
    cells = np.sqrt(np.abs(np.diff(shares[1:], prepend=0.0, append=1.0)))
    distance = 4 * count * np.sum((cells[0] - cells[1]) ** 2)
    return float(np.interp(lag, _LAG_RANGE, (1.0, 0.0)) * np.interp(distance, _DISTANCE_RANGE, (1.0, 0.0)))
