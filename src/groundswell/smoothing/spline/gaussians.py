"""Block means under many Gaussian models, with the unknown coefficients and the scale integrated out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.spline import kalman
from groundswell.smoothing.spline.kalman import CUBIC, LANES
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

_NOTHING = np.empty((0, 0))
_ROUNDING = 1e-15
LINE_COLUMNS = 2
"""The level and the line come first."""


class Regression(NamedTuple):
    """The last axis of each field counts the models."""

    coefficients: Floats
    covariance: Floats
    """Of the coefficients, for noise of scale 1."""
    variance: Floats
    """The square of the noise's scale."""
    evidence: Floats
    """The log of the marginal likelihood, but for a constant."""


@dataclass(frozen=True, eq=False)
class Gaussians:
    """The last axis of `models`, of `flexibility` and of every result counts the models."""

    design: Floats
    data: Floats
    """A row for each block: the level, the line and any other columns, then the standardised series."""
    models: Floats
    flexibility: Floats = field(default_factory=lambda: _NOTHING)
    known: Floats = field(default_factory=lambda: _NOTHING)
    """More rows of `data`, with independent errors of variance 1: what is known of the coefficients."""

    @property
    def freedom(self) -> int:
        """Behind the scale of the noise."""
        return int(np.count_nonzero(self.design[:, -1])) - (self.data.shape[1] - 1)

    @property
    def is_line(self) -> NDArray[np.bool_]:
        return self.models[kalman.SPLINE_SHOCK] == 0

    def under(self, models: Floats) -> "Gaussians":
        """The same data under other models, of an even stiffness."""
        return Gaussians(self.design, self.data, models, known=self.known)

    def take(self, chosen: NDArray[np.intp]) -> "Gaussians":
        flexibility = self.flexibility.take(chosen, axis=1) if len(self.flexibility) else _NOTHING
        return replace(self, models=self.models.take(chosen, axis=1), flexibility=flexibility)

    def _passes(
        self, data: Floats, tilt: Floats = _NOTHING, history: Floats = _NOTHING
    ) -> Iterator[tuple[Floats, Floats]]:
        count, columns = self.models.shape[1], data.shape[1]
        for lanes in np.minimum(np.arange(count + -count % LANES), count - 1).reshape(-1, LANES):
            sums = np.empty((columns, columns, LANES)), np.empty(LANES)
            flexibility = self.flexibility.take(lanes, axis=1) if len(self.flexibility) else _NOTHING
            own = data.take(lanes, axis=2) if data.shape[2] > 1 else data
            kalman.run_filter(
                self.models.take(lanes, axis=1), flexibility, self.design, own, tilt, history, *sums
            )
            yield sums

    def _joined(self, passes: Iterable[tuple[Floats, ...]]) -> list[Floats]:
        count = self.models.shape[1]
        return [np.concatenate(parts, axis=-1)[..., :count] for parts in zip(*passes, strict=True)]

    @cached_property
    def sums(self) -> list[Floats]:
        """The Gram matrix of the whitened columns, and the log determinant of the covariance."""
        return self._joined(self._passes(self.data[:, :, None]))

    @cached_property
    def regression(self) -> Regression:
        return self._regress(*self.sums)

    def _regress(self, gram: Floats, log_determinant: Floats) -> Regression:
        if not len(self.known):
            return regress(gram, log_determinant, freedom=self.freedom)
        # Those rows' errors do not scale with the noise, so they are weighed by a first estimate of it.
        # A ridge keeps that solvable where the blocks see nothing of a column.
        rows, is_known = len(self.known), np.append(self.known[:, :-1].any(axis=0), False)
        solvable = gram + _ROUNDING**0.5 * np.diag(is_known)[..., None]
        variance = regress(solvable, log_determinant, freedom=self.freedom).variance
        gram = gram + (self.known.T @ self.known)[..., None] * variance
        return regress(gram, log_determinant - rows * np.log(variance), freedom=self.freedom + rows)

    def scores(self, shocked: int) -> tuple[Floats, Floats, Regression]:
        """For a shock to that state after each block: its score and its information, at scale 1."""
        (*others, own, information), fit = self.smoothed("scores", shocked=shocked)
        columns = np.array(others)
        explained = (np.einsum("cbk,cdk->dbk", columns, fit.covariance) * columns).sum(axis=0)
        score = own - np.einsum("cbk,ck->bk", columns, fit.coefficients)
        return score, np.maximum(information - explained, 0.0), fit

    def smoothed(self, part: str, data: Floats | None = None, shocked: int = 0) -> tuple[Floats, Regression]:
        """The smoother's "scores", "means" or "covariances". Other `data` has an axis for the models."""
        data = self.data[:, :, None] if data is None else data
        blocks, columns = data.shape[:2]
        shapes = {
            "scores": (columns + 1, blocks),
            "means": (columns, blocks, CUBIC),
            "covariances": (blocks, CUBIC, CUBIC),
        }
        history, passes = kalman.history_for(blocks, columns), []
        for sums in self._passes(data, history=history):
            out = {
                name: np.empty((rows * (name == part), *rest, LANES))
                for name, (rows, *rest) in shapes.items()
            }
            kalman.run_smoother(self.design, history, shocked, *out.values())
            passes.append((out[part], *sums))
        found, gram, log_determinant = self._joined(passes)
        return found, self._regress(gram, log_determinant)

    def linear_function(self, tilt: Floats, of_columns: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of Σ tilt × spline states + of_columns · coefficients."""
        data = np.column_stack((self.data, np.zeros(len(self.data))))[:, :, None]
        gram, log_determinant = self._joined(self._passes(data, tilt))
        fit, row = self._regress(gram[:-1, :-1], log_determinant), -gram[-1]
        left = of_columns[:, None] - row[:-2]
        spread = np.einsum("ik,ijk,jk->k", left, fit.covariance, left)
        return row[-2] + (left * fit.coefficients).sum(axis=0), fit.variance * np.abs(row[-1] + spread)

    def simulate(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """From each model's prior, at scale 1 and with no line: the spline's states, and the block means."""
        models, count = self.models, self.models.shape[1]

        def pair(row: int) -> Floats:
            variance, covariance, other = models[row : row + 3]
            slope, (first, second) = covariance / (variance + 1e-300), rng.standard_normal((2, count))
            first = np.sqrt(np.abs(variance)) * first
            return np.array([first, slope * first + np.sqrt(np.abs(other - slope * covariance)) * second])

        state = np.vstack((np.zeros((2, count)), pair(kalman.SPLINE_START), pair(kalman.NOISE_START)))
        states, means = np.empty((len(self.design), CUBIC, count)), np.empty((len(self.design), count))
        flexibility = self.flexibility if len(self.flexibility) else np.ones(len(self.design))
        t0, t1, t2, t3 = models[kalman.TRANSITION :][:4]
        for block, (*loadings, relative, white) in enumerate(self.design):
            state[CUBIC:] += np.sqrt(relative) * pair(kalman.NOISE_SHOCK)
            (a, b, c, d, s, t), (error, shock) = state, rng.standard_normal((2, count))
            states[block] = state[:CUBIC]
            means[block] = loadings @ states[block] + s + np.sqrt(white * models[kalman.WHITE]) * error
            shock *= np.sqrt(flexibility[block] * models[kalman.SPLINE_SHOCK])
            state = np.array([a + b, b + c, c + d, t0 * c + t1 * d + shock, t2 * s + t, t3 * s])
        return states, means


def regress(
    gram: Floats, log_determinant: Floats, *, freedom: int, slope_prior: float = np.inf
) -> Regression:
    """Under flat priors on the coefficients and the log of the scale, by the sweep operator.

    A finite `slope_prior` is the variance of a normal prior on the line's slope, in squared standard errors.
    """
    swept, log_determinant = gram.copy(), log_determinant.copy()
    for column in range(len(gram) - 1):
        pivot = swept[column, column].copy()
        is_proper = column == 1 and slope_prior < np.inf
        log_determinant += np.log1p(slope_prior) if is_proper else np.log(pivot)
        pivot *= 1 + 1 / slope_prior if is_proper else 1
        row = swept[column] / pivot
        swept -= swept[column][:, None] * row
        swept[column], swept[:, column], swept[column, column] = row, row, -1 / pivot
    squares = np.maximum(swept[-1, -1], _ROUNDING * gram[-1, -1] + _ROUNDING**2)
    # With nothing left to measure it, the noise is taken to be as large as the series' whole spread.
    variance = squares / freedom if freedom else np.ones_like(squares)
    evidence = -0.5 * (log_determinant + freedom * np.log(squares))
    return Regression(swept[:-1, -1], -swept[:-1, :-1], variance, evidence)
