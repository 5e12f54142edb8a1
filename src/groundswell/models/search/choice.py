"""Choosing a model: the orders of ARMA-GARCH a step at a time, and then that or the model for returns.

Models are fitted by Gaussian quasi-likelihood and compared by BIC under Student t shocks.
The Gaussian likelihood itself would take a few large, independent values for changing volatility.
"""

import math
from collections.abc import Iterator
from functools import cache
from operator import le
from typing import NamedTuple

import numpy as np

from groundswell.models.blocks import sum_of_logs
from groundswell.models.mean.arma import Arma
from groundswell.models.named import FittedNamedModel, conditional_paths
from groundswell.models.search.estimation import is_often_zero, least_length
from groundswell.models.search.peaks import FINE, LARGE_MODEL, ROUGH, Peak, Search
from groundswell.models.shocks.normal import NORMAL
from groundswell.models.shocks.skewed import SkewedStudent
from groundswell.models.shocks.student import profile_loglik
from groundswell.models.specification import NamedModel, model_of
from groundswell.models.volatility.garch import Garch, Gjr
from groundswell.models.volatility.two_speed import TwoSpeed
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

# Enough to rank models, whose scores differ by log n for each parameter.
_RANKING_TOLERANCE = 0.02
# For each value. The model for returns is slow to climb, and its margin grows with the length.
_RETURNS_TOLERANCE = 1e-4
# A long series of unknown kind must first show it on so many of its last values.
_TRIAL = 5000
# A step is tried if its first scoring step promises this share of the penalty that it must repay.
_PROMISE = 0.6


class Orders(NamedTuple):
    """A place in the walk, or its limit. A limit does not rule out asymmetry."""

    ar: int = 0
    ma: int = 0
    shocks: int = 0
    variances: int = 0
    asymmetric: bool = False


LARGEST = Orders(ar=5, ma=2, shocks=2, variances=2)


class RankedModel(NamedTuple):
    model: str
    parameters: int
    loglik: float
    bic: float
    loglik_shocks: str = "normal"
    bic_shocks: str = "t"


class Choice(NamedTuple):
    best: FittedNamedModel
    ranking: tuple[RankedModel, ...]
    """The models that were fitted, best first."""


# The prior odds on the model for returns. A calm year of them cannot be told from white noise, and is
# followed by wild ones; for any other series the evidence must be decisive, since BIC overcharges its rivals.
_ODDS_IF_RETURNS, _ODDS_IF_UNKNOWN = 1e3, 1e-5


def choose_model(
    x: Floats,
    mean: bool = True,
    largest: Orders = LARGEST,
    *,
    rough: bool = False,
    like_returns: bool | None = None,
) -> Choice:
    """From white noise, add or drop lags while that lowers the criterion. No model is tried twice.

    A `rough` choice stops within a twentieth of a standard error of the winner's peak. `like_returns` says
    whether the series may be returns. With None, the model for those is not tried.
    """
    walk = _Walk(Search(x, mean), largest)
    while True:
        before = walk.best
        while walk.step(_mean_steps(walk.orders)) or walk.step(_longer_mean_steps(walk.orders)):
            pass
        while walk.step(_volatility_steps(walk.orders)):
            pass
        walk.step(walk.doubtful_steps())
        if walk.best is before:
            break
    ranks = list(walk.ranks.values())
    search, best = walk.search, walk.best
    for rival, rank in () if like_returns is None else walk.returns_models(like_returns):
        best = rival if rank.bic < min(other.bic for other in ranks) else best
        ranks.append(rank)
    # The walk has already met the nested models that matter, and a large model has very many.
    if rough or best.model.size > LARGE_MODEL:
        best = search.climb(best.model, best.point, ROUGH if rough else FINE)
    else:
        best = search.best(best.model, best.point)
    fitted = search.fitted(best)
    ranked = sorted(ranks, key=lambda rank: rank.bic)
    return Choice(fitted, (ranked[0]._replace(loglik=fitted.loglik), *ranked[1:]))


class _Walk:
    def __init__(self, search: Search, largest: Orders) -> None:
        self.search, self.largest, self.penalty = search, largest, math.log(search.count)
        self.best, self.orders = search.white, Orders()
        self.tried = {self.orders}
        self.ranks = {self.orders: self._rank(self.best)}

    def step(self, options: Iterator[Orders]) -> bool:
        """Move to the best of the options, if it beats the present model."""
        origin = self.best
        for orders in options:
            if orders not in self.tried and (peak := self._fit(orders, origin)):
                self.ranks[orders] = self._rank(peak)
                if self.ranks[orders].bic < self.ranks[self.orders].bic:
                    self.best, self.orders = peak, orders
        return self.best is not origin

    def doubtful_steps(self) -> Iterator[Orders]:
        """Drop what is not decisively far from zero."""
        model, orders = self.best.model, self.orders
        untried = [nested for nested in model.nested() if _orders(nested) not in self.tried]
        dropped = [set(model.theta_names) - set(nested.theta_names) for nested in untried]
        for nested, is_needed in zip(untried, self.best.are_significant(dropped), strict=False):
            if not is_needed:
                yield _orders(nested)
        if model.has_moving_mean and model.has_moving_volatility:
            yield Orders(orders.ar, orders.ma)

    def returns_models(self, like_returns: bool) -> Iterator[tuple[Peak, RankedModel]]:
        """With the walk's mean, then with none if that is in doubt. Ranked by their evidence and odds."""
        search, odds = self.search, _ODDS_IF_RETURNS if like_returns else _ODDS_IF_UNKNOWN
        if is_often_zero(search.data) or not (like_returns or self.best.model.has_moving_volatility):
            return
        if not like_returns and search.count > 2 * _TRIAL:
            latest = without_missing(search.data)[-_TRIAL:]
            if (
                np.ptp(latest)
                and choose_model(latest, rough=True, like_returns=False).best.model.law == NORMAL
            ):
                return
        for origin in (self.best, search.white):
            model = model_of(origin.model.mean, TwoSpeed(), SkewedStudent())
            if search.count < least_length(model):
                continue
            peak = search.climb(model, search.start(origin, model), _RETURNS_TOLERANCE * search.count)
            if not math.isfinite(peak.gain_left):
                continue
            # Its rivals are charged nothing for their tails, and it gains nothing by its skew.
            yield peak, self._rank(peak, 2 * (peak.loglik - search.log_evidence(peak) - math.log(odds)))
            if all(peak.are_significant(model.last_lags)):
                return

    def _fit(self, orders: Orders, origin: Peak) -> Peak | None:
        self.tried.add(orders)
        model, search = _model(orders, origin.model.mean.has_constant), self.search
        is_within = all(map(le, orders[:4], self.largest[:4]))
        if not is_within or search.count < least_length(model):
            return None
        if model.has_moving_volatility and not origin.model.has_moving_volatility:
            return search.climb(model, search.start(origin, model), _RANKING_TOLERANCE)
        start, added = origin.embedded(model), model.size - origin.model.size
        if added > 0 and 2 * search.climb(model, start, math.inf).gain_left < _PROMISE * added * self.penalty:
            return None
        return search.climb(model, start, _RANKING_TOLERANCE)

    def _rank(self, peak: Peak, charge: float | None = None) -> RankedModel:
        search, size = self.search, peak.model.size
        mean, scale = conditional_paths(search.x, peak.model, peak.theta, len(search.x))
        shocks = (search.x - mean) / scale
        if search.count < len(shocks):
            shocks, scale = shocks[~np.isnan(search.x)], scale[~np.isnan(search.x)]
        loglik = search.in_units(profile_loglik(shocks) - sum_of_logs(scale))
        bic = (size * self.penalty if charge is None else charge) - 2 * loglik
        return RankedModel(peak.model.name, size, search.in_units(peak.loglik), bic, peak.model.law.name)


@cache
def _model(orders: Orders, mean: bool) -> NamedModel:
    kind = Gjr if orders.asymmetric else Garch
    return model_of(Arma(orders.ar, orders.ma, mean), kind(orders.shocks, orders.variances))


def _orders(model: NamedModel) -> Orders:
    layout = model.layout
    return Orders(layout.ar, layout.ma, layout.alphas, layout.betas, layout.gammas > 0)


def _mean_steps(orders: Orders) -> Iterator[Orders]:
    yield orders._replace(ar=orders.ar + 1)
    yield orders._replace(ma=orders.ma + 1)


def _longer_mean_steps(orders: Orders) -> Iterator[Orders]:
    yield orders._replace(ar=orders.ar + 2)
    if orders.ar > 1:
        # A long autoregression may be standing in for a moving average.
        yield orders._replace(ar=orders.ar - 1, ma=orders.ma + 1)
    elif orders.ma > 1:
        yield orders._replace(ar=orders.ar + 1, ma=orders.ma - 1)


def _volatility_steps(orders: Orders) -> Iterator[Orders]:
    if not orders.shocks:
        yield orders._replace(shocks=1)
        yield orders._replace(shocks=1, variances=1)
        return
    yield orders._replace(asymmetric=True)
    yield orders._replace(shocks=orders.shocks + 1)
    yield orders._replace(variances=orders.variances + 1)
