"""A fitted location-scale model, x = mean + scale × shock, and the inference common to all kinds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from groundswell.models.quantiles import Quantiles, shock_quantiles
from groundswell.models.shocks.normal import NORMAL
from groundswell.support.arrays import read_only, without_missing
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property

# The first-order conditions hold where a scoring step would add less log-likelihood than this.
CONVERGED_GAIN = 1e-6
_SAME_PEAK = 1e-4
COVARIANCE_KINDS = ("robust", "hessian", "opg")
# As a share of each parameter's standard error.
DIFFERENCE_STEP = 1e-3
_SINGULAR = 1e-12


class Slopes(NamedTuple):
    """The derivatives of the mean and of the scale: a row for each parameter, and a column for each time."""

    rows: slice
    of_mean: Floats
    of_scale: Floats


@dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """The arrays that it keeps are read-only, so compiled code is given copies of them."""

    data: Floats
    params: Floats
    loglik: float
    converged: bool
    at_bound: NDArray[np.bool_]
    sample: int
    """How many of the data the parameters were estimated from; the rest came later."""
    model: Any
    """Has a `name`, `parameter_names`, and a `law` whose shape ends the parameters."""

    def __post_init__(self) -> None:
        for name in ("data", "params", "at_bound"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writable until they pass through the constructor.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    @abstractmethod
    def has_moving_mean(self) -> bool: ...

    @property
    @abstractmethod
    def has_moving_volatility(self) -> bool: ...

    @abstractmethod
    def _paths(self) -> tuple[Floats, Floats]:
        """The conditional mean and scale."""

    @abstractmethod
    def sensitivities(self) -> Iterator[Slopes]:
        """A stretch of the series at a time, since all of them would take many times its memory."""

    @abstractmethod
    def level_sensitivities(self) -> tuple[Floats, Floats]:
        """The derivatives of the mean and of the scale in the level around which the series moves."""

    @abstractmethod
    def _likelihood(self, shift: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, its gradient and the information at `params + shift`."""

    @abstractmethod
    def simulate(self, shocks: Floats, *, onward: bool = False) -> Floats:
        """Series driven by shocks of shape (paths, steps), from a neutral start or onward from the data."""

    @abstractmethod
    def expected(self, steps: int) -> tuple[Floats, Floats] | None:
        """The mean and the volatility expected at the coming steps, where they have a closed form."""

    @abstractmethod
    def moments_of_paths(self, shocks: Floats, paths: Floats) -> tuple[Floats, Floats]:
        """The same where they have none, from paths simulated onward."""

    @abstractmethod
    def refit(self, data: Floats) -> "FittedModel":
        """The same model fitted to like data, starting from these estimates."""

    @abstractmethod
    def autocorrelation(self, lags: int) -> Floats:
        """The model's autocorrelations at lags 0 to `lags`."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.model.parameter_names

    @property
    def shape(self) -> Floats:
        """The parameters of the law of shocks."""
        return self.params[len(self.params) - len(self.model.law.parameter_names) :].copy()

    @property
    def aic(self) -> float:
        return 2 * len(self.params) - 2 * self.loglik

    @property
    def bic(self) -> float:
        count = np.count_nonzero(~np.isnan(self.data[: self.sample]))
        return len(self.params) * math.log(count) - 2 * self.loglik

    @cached_property
    def _mean_and_scale(self) -> tuple[Floats, Floats]:
        mean, scale = self._paths()
        return read_only(mean), read_only(scale)

    @property
    def mean(self) -> Floats:
        return self._mean_and_scale[0]

    @property
    def scale(self) -> Floats:
        return self._mean_and_scale[1]

    @property
    def residuals(self) -> Floats:
        return self.data - self.mean

    @cached_property
    def standardized(self) -> Floats:
        return read_only(self.residuals / self.scale)

    @cached_property
    def shocks(self) -> Floats:
        """The standardised residuals of the observed values."""
        return read_only(without_missing(self.standardized))

    @cached_property
    def shock_quantiles(self) -> Quantiles:
        """The law of coming shocks. Like the parameters, it is not estimated again from later values."""
        return shock_quantiles(without_missing(self.standardized[: self.sample]), self.model.law, self.shape)

    def until(self, stop: int) -> Self:
        if stop == len(self.data):
            return self
        return replace(self, data=self.data[:stop], sample=min(self.sample, stop))

    def extended(self, new: Floats) -> Self:
        return replace(self, data=np.concatenate((self.data, new)))

    def compared_with(self, climbed: "FittedModel") -> Self:
        """With the likelihood of its own parameters, and converged if a climb from them got no higher."""
        with np.errstate(all="ignore"):
            loglik = self._likelihood(np.zeros(len(self.params)))[0]
        if not math.isfinite(loglik):
            raise InputError(
                f"With these params, model {self.model.name!r} has no finite likelihood on this series: "
                "check them, and that they are in its units."
            )
        return replace(
            self, loglik=loglik, converged=climbed.converged and abs(climbed.loglik - loglik) < _SAME_PEAK
        )

    def draw(self, law: str, size: tuple[int, int], rng: np.random.Generator) -> Floats:
        """Shocks of mean 0 and variance 1: resampled "residuals", "normal" ones, or from the fitted law."""
        if law == "residuals":
            pool = self.shocks - self.shocks.mean()
            return rng.choice(pool / pool.std(), size)
        return (NORMAL if law == NORMAL.name else self.model.law).draw(self.shape, size, rng)

    def scores(self) -> Iterator[tuple[slice, Floats]]:
        """Each time's term in the score, by stretches. It is zero where the value is missing."""
        shape = self.shape
        for rows, of_mean, of_scale in self.sensitivities():
            shocks = (self.data[rows] - self.mean[rows]) / self.scale[rows]
            density = self.model.law.log_densities(shape, shocks)
            terms = (of_mean * density[1] + of_scale * (1 + density[1] * shocks)) / -self.scale[rows]
            terms[len(terms) - len(shape) :] += density[2:]
            terms[:, np.isnan(shocks)] = 0.0
            yield rows, terms

    def _score_products(self) -> Floats:
        return np.sum([terms @ terms.T for _, terms in self.scores()], axis=0)

    @cached_property
    def _information(self) -> Floats:
        return self._likelihood(np.zeros(len(self.params)))[2]

    @property
    def influence(self) -> Floats:
        """What turns a sum of scores into an error in the parameters. Those on a bound stay there."""
        # Only the Gaussian information is the curvature whatever the true law.
        curvature = self._information if self.model.law == NORMAL else self._curvature
        free, inverse = np.ix_(~self.at_bound, ~self.at_bound), np.zeros_like(curvature)
        inverse[free] = _inverse(curvature[free], unidentified=0.0)
        return inverse

    def covariance(self, kind: str) -> Floats:
        """The covariance of the estimates. It is huge along directions that the data do not identify."""
        if self.sample < len(self.data):
            return self.until(self.sample).covariance(kind)
        if kind == "opg":
            return _inverse(self._outer_product)
        bread = _inverse(self._curvature)
        return bread if kind == "hessian" else bread @ self._outer_product @ bread

    @cached_property
    def _outer_product(self) -> Floats:
        return self._score_products()

    @cached_property
    def _curvature(self) -> Floats:
        return self._differenced_curvature(np.full(len(self.params), DIFFERENCE_STEP))

    def _differenced_curvature(self, steps: Floats) -> Floats:
        """Minus the Hessian. Off an interior peak it need not be definite, and the information serves."""
        spreads = 1 / np.sqrt(self._information.diagonal() + 1e-300)
        if self.at_bound.any() or not np.all(spreads < 1e140):
            return self._information
        columns = [
            (self._likelihood(-shift)[1] - self._likelihood(shift)[1]) / (2 * shift.sum())
            for shift in np.diag(steps * spreads)
        ]
        curvature = (np.array(columns) + np.transpose(columns)) / 2
        scaled = curvature * np.outer(spreads, spreads)
        is_definite = np.isfinite(scaled).all() and np.linalg.eigvalsh(scaled)[0] > _SINGULAR
        return curvature if is_definite else self._information


def _inverse(matrix: Floats, unidentified: float = 1 / _SINGULAR) -> Floats:
    """The inverse of a semi-definite matrix, whatever the units of its rows."""
    diagonal = matrix.diagonal()
    spreads = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    units = np.outer(spreads, spreads)
    values, vectors = np.linalg.eigh(matrix * units)
    inverted = np.where(values > _SINGULAR, 1 / np.maximum(values, _SINGULAR), unidentified)
    return (vectors * inverted) @ vectors.T * units
