"""The errors of an estimate at some points, by its influence function or by the bootstrap."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from groundswell.marginal import tuning
from groundswell.marginal.convolution.longrun import longrun_factor
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.inference.resampling import REPLICATES, resampled_series
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

# How much of the gap between the estimated and the observed share of values may be bias.
_DEPARTURE_SHARE = 0.7


class Errors(NamedTuple):
    """Independent sources of error, a row for each, at one standard deviation. Columns are points."""

    noise: Floats
    bias: Floats
    freedom: float
    """The degrees of freedom with which the noise is known."""
    visits: float
    """How many independent values would explore the tails as well as the series does."""

    @property
    def rows(self) -> Floats:
        return np.concatenate([self.noise, self.bias])


def asymptotic_errors(estimate: DensityEstimate, at: Floats, cumulative: bool = False) -> Errors:
    """Of the density, or with `cumulative` of the distribution function."""
    sample = estimate.sample
    count = len(sample.values)
    sums, biases = np.zeros((len(estimate.predictors), len(at))), []
    for part, weight in zip(estimate.linearisations, estimate.weights, strict=True):
        if weight > tuning.LEAST_WEIGHT:
            influence = part.at(at, cumulative)
            sums += weight * influence.sums
            biases.append(weight * influence.bias)
    noise, freedom = longrun_factor(sums, estimate.predictors, count)
    curves = (
        np.array([(part.table.cdf if cumulative else part.table.pdf)(at) for part in estimate.parts])
        if len(estimate.parts) > 1
        else np.zeros((1, len(at)))
    )
    # Where the parts disagree, some of them are biased.
    disagreement = np.sqrt(estimate.weights)[:, None] * (curves - np.array(estimate.weights) @ curves)
    share = min(count / sample.count, 1 - sample.atom_masses.sum())
    noise = np.concatenate([share * noise, _share_error(estimate, at, cumulative)])
    if cumulative:
        observed = np.searchsorted(sample.ordered, at) / count
        biases.append(_DEPARTURE_SHARE * (estimate.bulk.cdf(at) - observed)[None])
    return Errors(noise, share * np.concatenate([*biases, disagreement]), freedom, estimate.tail_visits)


def _share_error(estimate: DensityEstimate, at: Floats, cumulative: bool) -> Floats:
    """The binomial error in the shares of point masses and strays, which is borne by the bulk."""
    sample = estimate.sample
    values = np.concatenate([sample.atoms, sample.strays])
    if not len(values):
        return np.empty((0, len(at)))
    masses = np.concatenate([sample.atom_masses, np.full(len(sample.strays), 1 / sample.count)])
    change = (values[:, None] <= at) - estimate.table.cdf(at) if cumulative else -estimate.pdf(at)
    return np.sqrt(masses / (sample.count * (1 - masses)))[:, None] * change


def bootstrap_errors(
    estimate: DensityEstimate, at: Floats, cumulative: bool, rng: np.random.Generator
) -> Errors:
    """The spread of the estimate over resampled series, refitted each time. It cannot see the bias."""
    curves: dict[bool, list[Floats]] = {True: [], False: []}
    for from_model, series in resampled_series(estimate, rng):
        # A short or heavily tied series can resample to one that has no density.
        with suppress(InputError):
            again = estimate.repeat(series)
            curves[from_model].append(again.table.cdf(at) if cumulative else again.pdf(at))
    deviations = [np.array(group) - np.mean(group, axis=0) for group in curves.values() if group]
    if (count := sum(map(len, deviations))) < REPLICATES / 2:
        raise InputError("Most resampled series were too tied to have a density: use method='asymptotic'.")
    asymptotic = asymptotic_errors(estimate, at, cumulative)
    return asymptotic._replace(noise=np.concatenate(deviations) / np.sqrt(count - len(deviations)))
