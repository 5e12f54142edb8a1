"""What can be asked of an estimated law: quantiles, tail risk and the density, each with its uncertainty."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy.special import ndtr, ndtri

from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.inference import bands
from groundswell.marginal.inference.uncertainty import Errors, asymptotic_errors, bootstrap_errors
from groundswell.marginal.tables import TabulatedLaw
from groundswell.models.quantiles import RISKS
from groundswell.support.arrays import even_shares, inner_shares
from groundswell.support.compiled import Floats

RISK_LEVELS = (0.99, 0.95, 0.9)
_QUANTILES_SHOWN = (0.01, 0.05, 0.5, 0.95, 0.99)
_USUAL_LEVEL = 0.95
_GRID_POINTS = 256
_GRID_TAIL = 0.001
_WITHIN_TAIL = even_shares(2000)
# A level needs this many values expected beyond it, or the far end of its interval is unbounded.
_VALUES_BEYOND = 2.0


class Derived(Protocol):
    """A law that is made from the noise's, as an `Offset` is."""

    @property
    def table(self) -> TabulatedLaw: ...

    def errors(self, noise_errors: bands.ErrorsAt, at: Floats, cumulative: bool) -> Errors:
        """What the errors of the noise's law do to this one."""

    def neighbours(self, multiple: float) -> list[tuple[TabulatedLaw, TabulatedLaw]]:
        """For each other estimate behind it, the law with that so many standard errors lower, and higher."""


@dataclass(frozen=True, eq=False)
class EstimatedLaw:
    """The law of the noise, or with an `offset` that of their sum."""

    noise: DensityEstimate
    offset: Derived | None = None
    is_whole: bool = False
    """Whether the values are counts. The table then spreads each over the unit around it."""
    _known_neighbours: dict[float, list[tuple[TabulatedLaw, TabulatedLaw]]] = field(
        default_factory=dict, init=False
    )

    @property
    def table(self) -> TabulatedLaw:
        return (self.offset or self.noise).table

    def pdf(self, at: Floats) -> Floats:
        return self.offset.table.pdf(at) if self.offset else self.noise.pdf(at)

    def ppf(self, p: Floats) -> Floats:
        return self._rounded(np.where(p <= 0.5, self.table.ppf(p), -self.table.mirrored.ppf(1 - p)))

    def _rounded(self, values: Floats) -> Floats:
        return np.maximum(np.ceil(values - 0.5), 0.0) + 0.0 if self.is_whole else values

    def _edges(self, at: Floats) -> Floats:
        return np.floor(at) + 0.5 if self.is_whole else at

    def share(self, quantity: str, at: Floats) -> Floats:
        return (self.table.cdf if quantity == "cdf" else self.table.sf)(self._edges(at))

    def risk(self, quantity: str, p: Floats, tail: str) -> Floats:
        table = self.table.mirrored if tail == "upper" else self.table
        if not self.is_whole:
            return 0.0 - (table.ppf if quantity == "value_at_risk" else table.lower_mean)(1 - p)
        # Rounding moves a tail's mean, so that is taken over its quantiles.
        tails = np.multiply.outer(1 - p, _WITHIN_TAIL if quantity == "expected_shortfall" else [1.0])
        return self.ppf(1 - tails).mean(axis=-1) if tail == "upper" else 0.0 - self.ppf(tails).mean(axis=-1)

    @property
    def _thinnest_tail(self) -> float:
        return _VALUES_BEYOND / self.noise.sample.count

    def supports(self, p: float) -> bool:
        return min(p, 1 - p) >= self._thinnest_tail - 1e-12

    def errors(self, bootstrap: np.random.Generator | None = None) -> bands.ErrorsAt:
        errors_at: bands.ErrorsAt = partial(asymptotic_errors, self.noise)
        if bootstrap:
            errors_at = partial(bootstrap_errors, self.noise, rng=bootstrap)
        return partial(_derived_errors, self.offset, errors_at) if self.offset else errors_at

    def _neighbours(self, level: float) -> list[tuple[TabulatedLaw, TabulatedLaw]]:
        """A summary's many intervals share them."""
        if self.offset and level not in self._known_neighbours:
            self._known_neighbours[level] = self.offset.neighbours(float(ndtri((1 + level) / 2)))
        return self._known_neighbours.get(level, [])

    def _range(self, level: float) -> tuple[float, float]:
        """Of the values that this law or any neighbour can take."""
        tables = [self.table, *(table for pair in self._neighbours(level) for table in pair)]
        return float(min(one.knots[0] for one in tables)), float(max(one.knots[-1] for one in tables))

    def _widened(
        self, ends: Sequence[float], level: float, figure: Callable[[TabulatedLaw], float]
    ) -> tuple[float, float]:
        """An interval for the noise's errors, with the offset's added in quadrature on each side.

        They are taken at their full size, since a tail's probability is far from linear in them.
        """
        if not (pairs := self._neighbours(level)):
            return ends[0], ends[1]
        estimate = figure(self.table)
        moves = np.array([[figure(table) - estimate for table in pair] for pair in pairs])
        down, up = moves.min(axis=1).clip(max=0), moves.max(axis=1).clip(min=0)
        return estimate - math.hypot(estimate - ends[0], *down), estimate + math.hypot(
            ends[1] - estimate, *up
        )

    def std_errors(self, at: Floats) -> Floats:
        grid = bands.error_points(self.table, at)
        spreads = np.linalg.norm(self.errors()(grid, False).noise, axis=0)
        return np.where(np.isnan(at), np.nan, np.interp(at, grid, spreads))

    def interval(
        self, quantity: str, p: float, tail: str, level: float, errors_at: bands.ErrorsAt
    ) -> tuple[float, float]:
        """Every case is a lower tail, of the law or of its mirror image."""
        table, is_mirrored = self.table, p > 0.5 if quantity == "ppf" else tail == "upper"
        share = p if quantity == "ppf" and not is_mirrored else 1 - p
        if is_mirrored:
            table, errors_at = table.mirrored, partial(_at_mirrored, errors_at)
        interval_of = (
            bands.lower_mean_interval if quantity == "expected_shortfall" else bands.quantile_interval
        )
        low, high = interval_of(table, share, errors_at, level)
        if not self.supports(p):
            # The near end is no further out than that of the last level which the data reach.
            low, high = -math.inf, max(high, interval_of(table, self._thinnest_tail, errors_at, level)[1])

        def figure(law: TabulatedLaw) -> float:
            law = law.mirrored if is_mirrored else law
            return float((law.lower_mean if quantity == "expected_shortfall" else law.ppf)(np.array(share)))

        low, high = self._widened((low, high), level, figure)
        # Errors added in quadrature could pass a floor or a ceiling.
        least, most = self._range(level)
        least, most = (-most, -least) if is_mirrored else (least, most)
        low, high = max(low, least) if math.isfinite(low) else low, min(high, most)
        if self.is_whole and quantity != "expected_shortfall":
            low, high = np.rint([low, high]).tolist()
        return (0.0 - high, 0.0 - low) if is_mirrored or quantity != "ppf" else (low + 0.0, high + 0.0)

    def share_interval(self, quantity: str, at: float, level: float, errors_at: bands.ErrorsAt) -> Floats:
        """For "cdf" or "sf". Past the data, a share is known as well as counting would tell."""
        points = np.array([at])
        share, errors = self.share(quantity, points)[0], errors_at(self._edges(points), True)
        if self.supports(share):
            ends = bands.share_interval(share, errors, level)
        else:
            ends = bands.counted_interval(share, errors.visits, errors.freedom, level)

        def score(law: TabulatedLaw) -> float:
            return float(_normal_scores((law.cdf if quantity == "cdf" else law.sf)(self._edges(points)))[0])

        low, high = ndtr(self._widened(_normal_scores(ends).tolist(), level, score))
        return np.array([min(low, ends[0]), max(high, ends[1])])

    def grid(self) -> Floats:
        """Even points over all but the far tails, of the part that has a density."""
        table = self.table.continuous
        low, high = table.ppf(np.array([_GRID_TAIL, 1 - _GRID_TAIL]))
        centre, spread = table.centre_and_spread
        return np.linspace(max(low, centre - 8 * spread), min(high, centre + 8 * spread), _GRID_POINTS)

    def figures(self) -> dict[str, Any]:
        """The quantiles, and the risk at the highest usual level that the data support, with intervals."""
        level, last = next(filter(self.supports, RISK_LEVELS), RISK_LEVELS[-1]), self._thinnest_tail
        quantiles = self.ppf(np.array([*_QUANTILES_SHOWN, last, 1 - last]))
        points = np.concatenate([quantiles, bands.tail_points(self.table, max(1 - level, last))])
        errors_at = bands.looked_up(self.errors(), points)

        def figure(quantity: str, p: float, estimate: Floats) -> dict[str, float]:
            low, high = self.interval(quantity, p, "lower", _USUAL_LEVEL, errors_at)
            return {"p": p, "estimate": float(estimate), "low": low, "high": high}

        shown = [figure("ppf", p, value) for p, value in zip(_QUANTILES_SHOWN, quantiles, strict=False)]
        risks = {risk: figure(risk, level, self.risk(risk, np.array(level), "lower")) for risk in RISKS}
        return {"quantiles": shown, **risks}


def _normal_scores(shares: Floats) -> Floats:
    return ndtri(inner_shares(shares))


def _derived_errors(law: Derived, noise_errors: bands.ErrorsAt, at: Floats, cumulative: bool) -> Errors:
    """A density's errors take in the neighbours. To second order, since a shift hardly moves a peak."""
    errors = law.errors(noise_errors, at, cumulative)
    if cumulative:
        return errors
    rows, middle = [errors.noise], law.table.pdf(at)
    for pair in law.neighbours(1.0):
        lower, higher = (table.pdf(at) for table in pair)
        rows.append(np.array([(higher - lower) / 2, (higher + lower - 2 * middle) / math.sqrt(2)]))
    return errors._replace(noise=np.concatenate(rows))


def _at_mirrored(errors_at: bands.ErrorsAt, at: Floats, cumulative: bool) -> Errors:
    return errors_at(-at, cumulative)
