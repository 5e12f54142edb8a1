"""The default trend: a spline and a model of the noise, each refined by the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from groundswell.compiled import Floats
from groundswell.models.arma_garch import FittedArmaGarch
from groundswell.models.choice import choose_model
from groundswell.models.estimation import fit_model
from groundswell.models.orders import Orders
from groundswell.series import ROUNDING
from groundswell.smoothing.pilot import Pilot, first_look
from groundswell.smoothing.posterior import Posterior, curve_posterior, offset_posterior
from groundswell.smoothing.screening import calm, wild_rows
from groundswell.smoothing.shocks import GAUSSIAN, fit_score, thinned
from groundswell.smoothing.splines import BAND, DEGREE, Moments, Response, evaluate, moments_of
from groundswell.smoothing.working import Whitening, led

K = dict(rounds=2, rechoose=0, mixed=0.5, gain=1.0, first=64)
LEAST_VALUES = 3
_FIRST_CELLS, _LEAST_CELLS, _MOST_CELLS = 64, 8, 16384
_CELLS_PER_CUTOFF = 4
# The orders of the noise are chosen on a few stretches of a long series.
_STRETCHES, _STRETCH = 4, 1024
# Noise below this share of the curve is lost in the rounding of the evidence.
_LEAST_NOISE = 1e-6
# With fewer distinct values, a score fitted to their law would lock on to the rounding.
_LEAST_LEVELS, _MOST_TIED = 20, 0.2


@dataclass(frozen=True, eq=False)
class Estimate:
    """The trend is `centre` + `unit` × a spline. The fields that follow are in those standard units."""

    x: Floats
    """The positions of the values that were used."""
    wild: NDArray[np.intp]
    """The rows that were not."""
    centre: float
    unit: float
    line: tuple[float, float]
    """The intercept and slope of the least-squares line, from which the posterior's curve departs."""
    posterior: Posterior | None = None
    """None where the values lie on the line."""
    offset: Posterior | None = None
    whitening: Whitening | None = None
    """None where there is no noise to speak of."""

    @cached_property
    def coefficients(self) -> Floats:
        departures = [part.coefficients for part in (self.posterior, self.offset) if part]
        cells = self.posterior.moments.cells if self.posterior else 1
        return sum(departures, self.line[0] + self.line[1] / cells * np.arange(-1, cells + DEGREE - 1))

    @cached_property
    def covariance(self) -> Floats:
        none = np.zeros((len(self.coefficients), BAND))
        return sum((part.covariance for part in (self.posterior, self.offset) if part), none)

    @property
    def spent(self) -> float:
        """The degrees of freedom in the curve."""
        return self.posterior.freedom if self.posterior else 2.0

    @property
    def freedom(self) -> float:
        """The degrees of freedom for the noise's long-run variance."""
        return self.whitening.freedom_left if self.whitening else math.inf


def estimate_trend(x: Floats, y: Floats, orders: Orders | None = None) -> Estimate:
    """For at least LEAST_VALUES values at ascending x in [0, 1], not all tied. `orders` fix the noise model."""
    wild = wild_rows(y)
    if len(wild):
        x, y = np.delete(x, wild), np.delete(y, wild)
    centre = float(y[0] + np.mean(y - y[0]))
    departures, middle = y - centre, float(x.mean())
    slope = float(departures @ (x - middle)) / (float(np.square(x - middle).sum()) or 1.0)
    level = float(departures.mean()) - slope * middle
    departures -= level + slope * x
    unit = math.sqrt(departures @ departures / len(y))
    if unit <= ROUNDING * (abs(centre) + abs(slope)):
        return Estimate(x, wild, centre, 1.0, (level, slope))
    departures /= unit
    rounds = _Rounds(x, departures, orders, _is_continuous(y))
    return Estimate(x, wild, centre, unit, (level / unit, slope / unit), *rounds.run())


def _is_continuous(y: Floats) -> bool:
    sample = np.sort(thinned(y))
    run = math.ceil(_MOST_TIED * len(sample))
    return np.count_nonzero(sample[1:] > sample[:-1]) >= _LEAST_LEVELS and not (sample[run:] == sample[:-run]).any()


@dataclass(frozen=True)
class _Rounds:
    x: Floats
    values: Floats
    orders: Orders | None
    is_continuous: bool

    def run(self) -> tuple[Posterior, Posterior | None, Whitening | None]:
        pilot = first_look(self.values, correlated=self.orders is None or any(self.orders[:2]))
        cells = max(K["first"], 2 ** math.ceil(math.log2(_CELLS_PER_CUTOFF * pilot.cutoff)))
        posterior = self._smooth(self._pilot_response(pilot), cells)
        whitening = None
        for _ in range(K["rounds"]):
            curve = evaluate(posterior.coefficients, self.x)
            residuals = self.values - curve
            if residuals @ residuals < len(residuals) * _LEAST_NOISE**2:
                return posterior, None, None
            noise = whitening.noise.refit(residuals) if whitening and not K["rechoose"] else self._noise(residuals, pilot)
            whitening = Whitening(curve, noise, posterior.freedom)
            score = fit_score(noise.standardized) if self.is_continuous else GAUSSIAN
            is_linear = not self.is_continuous or (score is GAUSSIAN and not noise.model.shocks)
            terms, weights = whitening.linear() if is_linear else whitening.efficient(score)
            posterior = self._smooth(whitening.response(terms, weights), posterior.moments.cells)
        assert whitening
        if is_linear:
            return posterior, None, whitening
        discord = moments_of(self.x, whitening.discord(terms, weights), posterior.moments.cells)
        return posterior, offset_posterior(discord), whitening

    def _pilot_response(self, pilot: Pilot) -> Response:
        precision = 1 / max(pilot.long_run_variance, _LEAST_NOISE**2)
        weights = precision * calm(self.values)
        return Response(
            led(self.values, pilot.lead), weights, pilot.lead, self.values, (1 + 2 * pilot.lead) * precision
        )

    def _smooth(self, response: Response, cells: int) -> Posterior:
        """The posterior, on finer cells for as long as the data make use of them."""
        # A value must not skip a cell, or it would lose its predecessor.
        most = min(max(len(self.x) * 9 // 10, 1), _MOST_CELLS)
        best = curve_posterior(moments_of(self.x, response, min(cells, most)))
        while best.is_cramped and best.moments.cells < most:
            finer = curve_posterior(moments_of(self.x, response, min(2 * best.moments.cells, most)))
            if finer.evidence < best.evidence + K["gain"]:
                break
            best = finer
        return best

    def _noise(self, residuals: Floats, pilot: Pilot) -> FittedArmaGarch:
        if self.orders is not None:
            fitted = fit_model(residuals, self.orders)
            assert isinstance(fitted, FittedArmaGarch)
            return fitted
        # Roots that nearly cancel can mimic whatever the curve has missed, so the first look must back them.
        largest = Orders(ar=3, ma=int(pilot.mixed > K["mixed"]), shocks=1, variances=1)
        if len(residuals) <= _STRETCHES * _STRETCH:
            return choose_model(residuals, largest=largest).best
        starts = np.linspace(0, len(residuals) - _STRETCH, _STRETCHES).astype(np.intp)
        sample = residuals[starts[:, None] + np.arange(_STRETCH)].ravel()
        return choose_model(sample, largest=largest).best.refit(residuals)
