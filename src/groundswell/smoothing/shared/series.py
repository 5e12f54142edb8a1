"""Many series taken apart at once, and the signs that one of them needs the full fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from groundswell.smoothing.outliers import wild_rows
from groundswell.smoothing.significance import polynomial_weights
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.response import has_ties
from groundswell.smoothing.spline.scores import fit_score, is_skewed, thinned
from groundswell.smoothing.terms.base import INDEPENDENT
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.smoothing.terms.whitening import SMALL
from groundswell.support.arrays import Flags, Rows
from groundswell.support.compiled import Floats

# The cycles are fitted beside a polynomial of this degree, which stands for the trend.
_DEGREE = 3
# A season is taken off if it has so many times the variance that chance would give it.
_CLEAR_CYCLE = 3.0


class Split(NamedTuple):
    """A row for each series."""

    values: Floats
    seasons: Floats
    levels: Floats
    """The values less their centres and seasons."""
    residuals: Floats
    """The levels less a polynomial."""
    centres: Floats
    slopes: Floats
    units: Floats
    means: Floats
    """Of each filled block, less the line, in those units."""
    products: Floats
    """Of each pair of means, as the upper triangle of a matrix."""


class Splitter:
    """For series with values at these `rows` of the terms."""

    def __init__(self, blocks: Blocks, terms: Sequence[CycleTerm], rows: Rows) -> None:
        powers = np.polynomial.legendre.legvander(2 * blocks.x - 1, _DEGREE).T
        waves = [column[rows] for term in terms for column in term.columns()]
        self.blocks, self.basis = blocks, np.array([*powers, *waves])
        self.solver = np.linalg.pinv(self.basis, INDEPENDENT)

    def split(self, values: Floats) -> Split:
        sizes = self.blocks.sizes[self.blocks.sizes > 0]
        x, centres = self.blocks.x, values.mean(axis=1, keepdims=True)
        fitted = (values - centres) @ self.solver
        curves = fitted[:, : _DEGREE + 1] @ self.basis[: _DEGREE + 1]
        seasons = fitted[:, _DEGREE + 1 :] @ self.basis[_DEGREE + 1 :]
        # By chance, each wave takes one value's share of the variance.
        by_chance = (len(self.basis) - _DEGREE - 1) / len(x) * (values - curves - seasons).var(axis=1)
        seasons[seasons.var(axis=1) < _CLEAR_CYCLE * by_chance] = 0.0
        levels = values - centres - seasons
        slopes = levels @ polynomial_weights(x, 1)[:, None]
        departures = levels - slopes * (x - x.mean())
        units = departures.std(axis=1, keepdims=True)
        means = np.add.reduceat(departures / units, np.cumsum(sizes) - sizes, axis=1) / sizes
        products = np.hstack([means[:, [block]] * means[:, block:] for block in range(len(sizes))])
        return Split(values, seasons, levels, levels - curves, centres, slopes, units, means, products)


def has_plain_values(series: Split, blocks: Blocks) -> Flags:
    """Whether they have noise, and show nothing that block means hide and the full fit would use."""
    values, residuals = series.values, series.residuals
    is_plain = residuals.std(axis=1) > SMALL * np.abs(values).max(axis=1)
    is_plain &= ~_has_lone_jump(series.levels)
    is_plain &= ~_has_growing_cycle(residuals, series.seasons * (blocks.x - blocks.x.mean()))
    for row in np.flatnonzero(is_plain & _looks_skewed_or_heavy(residuals)):
        is_plain[row] = _suits_least_squares(values[row], residuals[row], blocks.rows)
    return is_plain


def _has_lone_jump(levels: Floats) -> Flags:
    second, largest = np.partition(np.abs(np.diff(levels, axis=1)), -2, axis=1)[:, -2:].T
    return largest > tuning.SHARED_JUMP * second


def _has_growing_cycle(residuals: Floats, growth: Floats) -> Flags:
    """By the changes from value to value, so that slow noise does not pass for growth."""
    terms = np.diff(residuals, axis=1) * np.diff(growth, axis=1)
    return np.square(terms.sum(axis=1)) > tuning.SHARED_GROWTH**2 * np.square(terms).sum(axis=1)


def _looks_skewed_or_heavy(residuals: Floats) -> Flags:
    """A quick screen. Edgeworth's expansion gives Fisher's information from the third and fourth moments."""
    z = residuals / residuals.std(axis=1, keepdims=True)
    skew, kurtosis = np.mean(z * z * z, axis=1), np.mean(np.square(z * z), axis=1) - 3
    return 1 + skew**2 / 2 + np.maximum(kurtosis, 0) ** 2 / 6 > tuning.SHARED_INFORMATION


def _suits_least_squares(values: Floats, residuals: Floats, rows: int) -> bool:
    """Whether the full fit would set no value aside, and gain little from a working response."""
    if len(wild_rows(values)):
        return False
    memory = residuals[1:] @ residuals[:-1] / (residuals @ residuals)
    if abs(memory) ** rows > 1 / np.e or has_ties(values):
        return True
    shocks = thinned(residuals[1:] - memory * residuals[:-1])
    shocks = (shocks - shocks.mean()) / shocks.std()
    return fit_score(shocks, symmetric=not is_skewed(shocks)).information < tuning.SHARED_INFORMATION
