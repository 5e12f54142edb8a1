"""Block means under many Gaussian models, with the unknown coefficients and the scale integrated out."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.spline import kalman
from groundswell.smoothing.spline.kalman import CUBIC
from groundswell.support.compiled import Floats, compiled
from groundswell.support.lanes import LANES, branchless_log, scratch
from groundswell.support.lazy import cached_property

_NOTHING = np.empty((0, 0))
_ROUNDING = 1e-15
# The filter's outputs in their order, with no rows.
_UNWANTED = {
    name: np.empty((0,) * axes)
    for name, axes in dict(gram=3, log_determinant=1, scores=3, means=4, covariances=4, variances=1).items()
}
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

    def _run(
        self, *wanted: str, data: Floats | None = None, shocked: int = 0, tilt: Floats = _NOTHING
    ) -> list[Floats]:
        """The filter's two sums, then the outputs that are `wanted`."""
        models, flexibility, count = np.ascontiguousarray(self.models), self.flexibility, self.models.shape[1]
        data = self.data[:, :, None] if data is None else data
        if count % LANES:
            padded = np.minimum(np.arange(count + -count % LANES), count - 1)
            models, flexibility, data = (
                part.take(padded, -1) if part.size and part.shape[-1] == count else part
                for part in (models, flexibility, data)
            )
        (blocks, columns, _), lanes = data.shape, models.shape[1]
        shapes = {
            "gram": (columns, columns, lanes),
            "log_determinant": (lanes,),
            "scores": (columns + 1, blocks, lanes),
            "means": (columns, blocks, CUBIC, lanes),
            "covariances": (blocks, CUBIC, CUBIC, lanes),
            "variances": (lanes,),
        }
        states, history = (
            scratch(columns, kalman.STATES, LANES),
            scratch(blocks, kalman.INNOVATIONS + columns, LANES),
        )
        kept = scratch(blocks, CUBIC * kalman.STATES, LANES) if set(wanted) - {"scores"} else history[:0]
        wanted = ("gram", "log_determinant", *wanted)
        out = _UNWANTED | {name: np.empty(shapes[name]) for name in wanted}
        kalman.run(
            models, flexibility, self.design, data, states, history, kept, shocked, tilt, *out.values()
        )
        return [out[name][..., :count] for name in wanted]

    @cached_property
    def sums(self) -> list[Floats]:
        """The Gram matrix of the whitened columns, and the log determinant of the covariance."""
        return self._run()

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
        *sums, scores = self._run("scores", shocked=shocked)
        fit, out = self._regress(*sums), np.empty((2, *scores.shape[1:]))
        _project(np.ascontiguousarray(scores), fit.coefficients, fit.covariance, out)
        return out[0], np.maximum(out[1], 0.0), fit

    def smoothed(self, *parts: str, data: Floats | None = None) -> list[Floats]:
        """The smoother's "means" or "covariances". Other `data` has an axis for the models."""
        return self._run(*parts, data=data)[2:]

    def linear_function(self, tilt: Floats, of_columns: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of Σ tilt × spline states + of_columns · coefficients."""
        fit, (*_, means, variances) = self.regression, self._run("means", "variances", tilt=tilt)
        sums = tilt.ravel() @ means.reshape(len(means), tilt.size, -1)
        left = of_columns[:, None] - sums[:-1]
        spread = np.einsum("ik,ijk,jk->k", left, fit.covariance, left)
        return sums[-1] + (left * fit.coefficients).sum(axis=0), fit.variance * np.abs(variances + spread)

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


@compiled
def _project(scores: Floats, coefficients: Floats, covariance: Floats, out: Floats) -> None:
    """The series' score and its information, once the other columns have explained what they can."""
    columns = len(coefficients)
    for block in range(scores.shape[1]):
        score, information = out[0, block], out[1, block]
        for k in range(len(score)):
            score[k], information[k] = scores[columns, block, k], scores[columns + 1, block, k]
        for i in range(columns):
            for k in range(len(score)):
                score[k] -= scores[i, block, k] * coefficients[i, k]
            for j in range(columns):
                for k in range(len(score)):
                    information[k] -= scores[i, block, k] * covariance[i, j, k] * scores[j, block, k]


def regress(
    gram: Floats, log_determinant: Floats, *, freedom: int, slope_prior: float = np.inf
) -> Regression:
    """Under flat priors on the coefficients and the log of the scale, by the sweep operator.

    A finite `slope_prior` is the variance of a normal prior on the line's slope, in squared standard errors.
    """
    swept, log_determinant = gram.copy(), log_determinant.copy()
    _sweep(swept, log_determinant, slope_prior)
    squares = np.maximum(swept[-1, -1], _ROUNDING * gram[-1, -1] + _ROUNDING**2)
    # With nothing left to measure it, the noise is taken to be as large as the series' whole spread.
    variance = squares / freedom if freedom else np.ones_like(squares)
    evidence = -0.5 * (log_determinant + freedom * np.log(squares))
    return Regression(swept[-1, :-1], -swept[:-1, :-1], variance, evidence)


@compiled
def _sweep(gram: Floats, log_determinant: Floats, slope_prior: float) -> None:
    size, count = len(gram), len(log_determinant)
    for column in range(size - 1):
        pivot, is_proper = gram[column, column], column == 1 and slope_prior < np.inf
        for k in range(count):
            log_determinant[k] += branchless_log(1 + slope_prior if is_proper else pivot[k])
            pivot[k] = -1 / (pivot[k] + pivot[k] / slope_prior if is_proper else pivot[k])
        for i in range(size):
            for j in range(size if i != column else 0):
                for k in range(count if j != column else 0):
                    gram[i, j, k] += gram[column, i, k] * gram[column, j, k] * pivot[k]
        for i in range(size):
            for k in range(count if i != column else 0):
                gram[i, column, k] = gram[column, i, k] = -gram[column, i, k] * pivot[k]
