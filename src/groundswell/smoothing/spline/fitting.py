"""The default trend: from values to block means, to their posterior, and back to the caller's units."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from groundswell.data.observations import ROUNDING
from groundswell.models.named import FittedNamedModel
from groundswell.models.search.choice import RankedModel, choose_model
from groundswell.models.search.estimation import fit_model
from groundswell.models.search.peaks import ROUGH
from groundswell.models.specification import NamedModel
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.gaussians import LINE_COLUMNS, Gaussians
from groundswell.smoothing.spline.noises import nearest_noises
from groundswell.smoothing.spline.posterior import Posterior, posterior_of
from groundswell.smoothing.spline.priors import Prior, default_prior, prior_over
from groundswell.smoothing.spline.response import gap_of, weigh
from groundswell.support.arrays import median, spread_runs
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

Columns = Callable[[Blocks], dict[Any, Floats]]
"""Gives the block means of the columns of any other terms of the mean, each under a key of the caller's."""


class Others(NamedTuple):
    """What is solved with the spline."""

    columns: Columns
    steps: tuple[float, ...]
    """The positions from which the level is a new one."""
    known: Floats
    """Of the first columns' coefficients: rows of weights and the sum that they give, to within ± 1."""


class Branch(NamedTuple):
    """The posterior for the series or for its working response, with the probability that it is the one."""

    share: float
    posterior: Posterior
    offset: float = 0.0
    offset_variance: float = 0.0

    def shifted(self, pieces: Floats) -> Floats:
        return pieces + self.offset * self.posterior.blocks.line[0]


@dataclass(frozen=True, eq=False)
class SplineFit:
    """The trend is `centre` + `slope` (x - mean x) + `unit` × the branches. Values on a line have none."""

    blocks: Blocks
    centre: float
    slope: float
    unit: float = 1.0
    keys: tuple[Any, ...] = ()
    """Of the other columns. A step's is its position."""
    pilot: Posterior | None = None
    """A quick first posterior, on the first blocks, in which bursts count for little."""
    branches: tuple[Branch, ...] = ()
    noise: FittedNamedModel | None = None
    """The model of the noise from one value to the next, in the standard unit."""
    ranking: tuple[RankedModel, ...] = ()

    @cached_property
    def _mean(self) -> Floats | float:
        return sum(branch.share * branch.shifted(branch.posterior.mean) for branch in self.branches)

    def at(self, x: Floats, derivative: int = 0) -> Floats:
        return self._evaluate(self._mean, x, derivative)

    def _evaluate(self, standard: Floats | float, x: Floats, derivative: int = 0) -> Floats:
        pieces = self.slope * self.blocks.line[1] + self.unit * standard
        values = self.blocks.evaluate(pieces @ self.blocks.differentiation(derivative).T, x)
        if derivative:
            return values
        return np.add(values, self.centre + self.stepped(x), out=values)

    def stepped(self, x: Floats) -> Floats | float:
        """What the steps add to the trend."""
        return sum((np.where(x >= step, self.coefficients[step], 0.0) for step in self.steps), 0.0)

    @property
    def steps(self) -> tuple[float, ...]:
        return self.pilot.steps if self.pilot else ()

    @cached_property
    def _covariance(self) -> Floats:
        total = np.zeros((self.blocks.count, 4, 4))
        for branch in self.branches:
            departure = branch.shifted(branch.posterior.mean) - self._mean
            for step, lift, size in zip(
                self.steps, branch.posterior.lifts, branch.posterior.coefficients, strict=False
            ):
                departure += lift * (size - self.coefficients[step] / self.unit)
            total += branch.share * (branch.posterior.covariance + departure[:, :, None] * departure[:, None])
            total[:, 0, 0] += branch.share * branch.offset_variance
        return self.unit**2 * total

    def covariance(self, x: Floats, first: int, second: int) -> Floats:
        """Of two derivatives of the trend at the same points."""
        left, right = map(self.blocks.differentiation, (first, second))
        pieces = np.zeros((self.blocks.count, 7))
        for power, row in enumerate((left @ self._covariance @ right.T).swapaxes(0, 1)):
            pieces[:, power : power + 4] += row
        return self.blocks.evaluate(pieces, x)

    @cached_property
    def coefficients(self) -> dict[Any, float]:
        """Of the other columns."""
        if not self.keys:
            return {}
        means = sum(branch.share * branch.posterior.coefficients for branch in self.branches)
        return dict(zip(self.keys, self.unit * np.asarray(means), strict=True))

    @property
    def freedoms(self) -> Floats:
        """The degrees of freedom that the curve spends in each block, beyond its line."""
        return sum((branch.share * branch.posterior.freedoms for branch in self.branches), np.zeros(1))

    @property
    def freedom(self) -> float:
        """Behind the scale of the noise."""
        return max(self.branches[0].posterior.components.freedom, 1) if self.branches else math.inf

    def draws(self, count: int, rng: np.random.Generator) -> Iterable[Callable[..., Floats]]:
        """Trends from the posterior, each a function of x and a derivative."""
        if not self.branches:
            yield from [self.at] * count
            return
        counts = rng.multinomial(count, [branch.share for branch in self.branches])
        for branch, own in zip(self.branches, counts, strict=True):
            for pieces in branch.posterior.draws(own, rng) if own else ():
                pieces[:, 0] += rng.normal(branch.offset, math.sqrt(branch.offset_variance))
                yield partial(self._evaluate, pieces)


def fit_spline(
    x: Floats,
    y: Floats,
    others: Others,
    model: NamedModel | None,
    timescale: float | None,
    first: SplineFit | None = None,
    *,
    is_tied: bool = False,
) -> SplineFit:
    """For three or more values at ascending x in [0, 1], not all tied.

    `model` names the noise, and `timescale` is a share of the span. One call gives a quick fit, of the pilot
    alone, and a second, given that as `first`, the whole one. `is_tied` says that one value was common
    before any other terms were taken off.
    """
    widest = timescale / tuning.BLOCKS_PER_TIMESCALE if timescale else 1.0
    blocks = first.blocks if first else Blocks.of(x, tuning.BLOCKS, widest)
    centre, run = float(y[0] + np.mean(y - y[0])), x - x.mean()
    departures = y - centre
    slope = float(departures @ run / (run @ run))
    departures -= np.multiply(run, slope, out=run)
    unit = math.sqrt(departures @ departures / len(y))
    if unit <= ROUNDING * (abs(centre) + abs(slope)):
        return SplineFit(blocks, centre, slope)
    departures /= unit
    known = others.known * np.append(np.full(others.known.shape[1] - 1, unit), 1.0)
    pilot = first.pilot if first else None
    while True:
        columns = {step: blocks.step(step) for step in others.steps} | others.columns(blocks)
        in_blocks = timescale and timescale / blocks.width
        series = _Series(blocks, departures, [*columns.values()], others.steps, known, model, in_blocks)
        own = pilot if pilot and pilot.blocks is blocks else series.pilot()
        fit = SplineFit(blocks, centre, slope, unit, (*columns,), pilot or own, (Branch(1.0, own),))
        if not first:
            return fit
        branches, noise, ranking = series.fitted(own, is_efficient=not is_tied)
        fit = replace(fit, branches=branches, noise=noise, ranking=ranking)
        finer = Blocks.of(x, 4 * blocks.filled)
        if timescale or finer.width >= blocks.width or fit.freedoms.max() < tuning.CROWDED:
            return fit
        blocks = finer


@dataclass(frozen=True, eq=False)
class _Series:
    """Standardised values, less their line, seen in one set of blocks."""

    blocks: Blocks
    values: Floats
    columns: list[Floats]
    steps: tuple[float, ...]
    known: Floats
    model: NamedModel | None
    timescale: float | None
    """In blocks."""

    @cached_property
    def _data(self) -> Floats:
        blocks = self.blocks
        return np.column_stack((*blocks.means_of(blocks.line), *self.columns, blocks.means(self.values)))

    def _prior(self, noise: FittedNamedModel | None, coarse: bool) -> Prior:
        filled = self.blocks.filled
        if not (self.model and noise):
            return default_prior(filled, self.blocks.rows, self.timescale, coarse=coarse)
        noises = nearest_noises(noise.autocorrelation(len(self.values) - 1), filled)
        return prior_over(noises, filled, self.timescale, coarse=coarse)

    def posterior(
        self,
        noise: FittedNamedModel | None = None,
        gap: Floats | float = 0.0,
        variances: Floats | None = None,
        *,
        coarse: bool = False,
    ) -> Posterior:
        data = self._data.copy()
        data[:, -1] -= gap
        # The columns of which something is known follow the steps.
        known, start = np.zeros((len(self.known), data.shape[1])), LINE_COLUMNS + len(self.steps)
        weights, sums = self.known[:, :-1], self.known[:, -1]
        known[:, start : start + weights.shape[1]], known[:, -1] = weights, sums
        prior = self._prior(noise, coarse)
        series = Gaussians(self.blocks.design(variances), data, prior.models, known=known)
        return posterior_of(self.blocks, series, prior, self.steps)

    def pilot(self) -> Posterior:
        """The size of the changes in each block weighs it, which needs no model of the noise."""
        blocks, changes = self.blocks, np.diff(self.values, prepend=self.values[1])
        changes[np.searchsorted(blocks.x, self.steps)] = 0.0
        squares = blocks.means(np.square(changes, out=changes))
        squares = blocks.smoothed(squares, tuning.STEP_RUN // blocks.rows)
        variances = squares + median(squares[blocks.sizes > 0]) + ROUNDING
        return self.posterior(variances=variances, coarse=True)

    def _residuals(self, pilot: Posterior) -> Floats:
        residuals = self.values - self.blocks.evaluate(pilot.mean, self.blocks.x)
        for step, size in zip(self.steps, pilot.coefficients, strict=False):
            residuals -= size * (self.blocks.x >= step)
        return residuals

    def fitted(
        self, pilot: Posterior, *, is_efficient: bool
    ) -> tuple[tuple[Branch, ...], FittedNamedModel | None, tuple[RankedModel, ...]]:
        residuals = self._residuals(pilot)
        if np.ptp(residuals) <= ROUNDING:
            return (Branch(1.0, self.posterior()),), None, ()
        noise, ranking = self._noise(residuals)
        gap = gap_of(self.blocks, noise) if is_efficient else None
        if gap or self.model:
            # A first curve errs in bursts, and under a noise that is not the one named.
            better = self.posterior(noise, *(gap[:2] if gap else ()), coarse=True)
            noise = noise.refit(self._residuals(better), ROUGH)
            gap = gap and gap_of(self.blocks, noise)
        variances = None
        if noise.has_moving_volatility:
            # Weights that moved faster than the longest memory would favour calm spells over the mean.
            reach = math.ceil(2 * tuning.LONGEST_MEMORY * self.blocks.count)
            variances = self.blocks.smoothed(self.blocks.means(noise.scale**2), reach)
        share, chance, variance = weigh(self.blocks, self.blocks.design(variances), gap) if gap else (0, 0, 0)
        # A branch this unlikely is not worth its time.
        share = round(share) if abs(share - 0.5) > 0.5 - tuning.RARE else share
        branches = []
        if gap and share:
            efficient = self.posterior(noise, gap.means, gap.variances)
            means = (
                self.blocks.means_of(efficient.mean) + self._data[:, LINE_COLUMNS:-1] @ efficient.coefficients
            )
            offset = float(np.average(self._data[:, -1] - means, weights=self.blocks.sizes))
            branches.append(
                Branch(share, efficient, chance * offset, chance * (variance + (1 - chance) * offset**2))
            )
        if share < 1:
            branches.append(Branch(1 - share, self.posterior(noise, variances=variances)))
        # A copy leaves behind the paths that were worked out.
        return tuple(branches), replace(noise), ranking

    def _noise(self, residuals: Floats) -> tuple[FittedNamedModel, tuple[RankedModel, ...]]:
        if self.model:
            fitted = fit_model(residuals, self.model)
            assert isinstance(fitted, FittedNamedModel)
            return fitted, ()
        if len(residuals) <= tuning.SAMPLE:
            return choose_model(residuals, rough=True)
        best, ranking = choose_model(
            residuals[spread_runs(len(residuals), 8, tuning.SAMPLE // 8).ravel()], rough=True
        )
        return best.refit(residuals, ROUGH), ranking
