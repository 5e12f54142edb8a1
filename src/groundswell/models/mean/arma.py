"""The ARMA mean: x - mean = Σ ar (past x - mean) + z + Σ ma (past z).

Its coordinates are partial autocorrelations, in which the causal and invertible region is a box. A
trailing zero drops a lag in either system.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from groundswell.models.blocks import NEARLY_ONE, PAST
from groundswell.models.mean.recursion import run
from groundswell.support.compiled import Floats

NO_PAST = np.empty(0)


class ArmaCoefficients(NamedTuple):
    mean: float
    ar: Floats
    ma: Floats

    @property
    def persistence(self) -> float:
        """The largest autoregressive root."""
        return float(np.abs(_roots(-self.ar)).max(initial=0.0))

    @property
    def root_distance(self) -> float:
        """How near an ar root comes to cancelling an ma root."""
        return float(np.abs(_roots(-self.ar)[:, None] - _roots(self.ma)).min(initial=math.inf))

    def with_common_root(self, root: float) -> "ArmaCoefficients":
        """The same process, with one more factor (1 - root B) on both sides."""
        ar, ma = (np.convolve([1.0, *terms], [1.0, -root])[1:] for terms in (-self.ar, self.ma))
        return ArmaCoefficients(self.mean, -ar, ma)

    def coordinates(self, limit: float = NEARLY_ONE) -> Floats:
        return np.array([self.mean, *-_partials(-self.ar, limit), *_partials(self.ma, limit)])

    def drive(self, paths: Floats, values: Floats = NO_PAST, shocks: Floats = NO_PAST) -> Floats:
        """Overwrite each row of shocks with its series, which follows past `values` and their `shocks`."""
        if len(self.ar) or len(self.ma):
            past, values, shocks = np.zeros((2, PAST)), values[-PAST:], np.nan_to_num(shocks[-PAST:])
            past[:, PAST - len(values) :] = values - self.mean, shocks
            run(self.ar, self.ma, past, paths)
        paths += self.mean
        return paths

    def impulse_response(self, steps: int) -> Floats:
        """The weights of past shocks in the present value, from lag 0."""
        return self._replace(mean=0.0).drive(np.eye(1, steps))[0]

    def autocorrelation(self, lags: int) -> Floats:
        ar, ma = self.ar, np.concatenate(([1.0], self.ma))
        size = max(len(ar), len(ma) - 1) + 1
        response = self.impulse_response(size)
        forcing = np.zeros(max(size, lags + 1))
        forcing[: len(ma)] = np.correlate(ma, response[: len(ma)], "full")[len(ma) - 1 :]
        system, rows = np.eye(size), np.arange(size)
        for lag, coefficient in enumerate(ar, start=1):
            system[rows, np.abs(rows - lag)] -= coefficient
        first = np.linalg.lstsq(system, forcing[:size], rcond=1e-15)[0]
        # Later lags follow the ar recursion, which is fed what reproduces the first ones.
        forcing[:size] = np.convolve(first, np.concatenate(([1.0], -ar)))[:size]
        return ArmaCoefficients(0.0, ar, ma[:0]).drive(forcing[None])[0, : lags + 1] / first[0]


@dataclass(frozen=True)
class Arma:
    ar: int = 0
    ma: int = 0
    has_constant: bool = True
    """If not, the constant keeps its place among the parameters, and is held at zero."""

    @property
    def name(self) -> str:
        if self.ar and self.ma:
            return f"arma({self.ar},{self.ma})"
        return f"ar({self.ar})" if self.ar else f"ma({self.ma})" if self.ma else ""

    @property
    def moves(self) -> bool:
        return bool(self.ar or self.ma)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        ar, ma = ([f"{stem}{lag + 1}" for lag in range(getattr(self, stem))] for stem in ("ar", "ma"))
        return ("mean", *ar, *ma)

    @property
    def last_lags(self) -> tuple[tuple[str, ...], ...]:
        return (f"ar{self.ar}",), (f"ma{self.ma}",)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        reach = math.inf if self.has_constant else 0.0
        return [(-reach, reach), *[(-NEARLY_ONE, NEARLY_ONE)] * (self.ar + self.ma)]

    def coefficients(self, theta: Floats) -> ArmaCoefficients:
        return ArmaCoefficients(float(theta[0]), theta[1:][: self.ar], theta[1 + self.ar :][: self.ma])

    def embed(self, point: Floats, source: "Arma") -> list[float]:
        """A point of another mean in these coordinates: lags are added as zeros, or cut."""
        mean, ar, ma = source.coefficients(point)
        return [
            mean,
            *(ar.tolist() + [0.0] * self.ar)[: self.ar],
            *(ma.tolist() + [0.0] * self.ma)[: self.ma],
        ]

    def nested(self) -> Iterator["Arma"]:
        if self.ar:
            yield replace(self, ar=self.ar - 1)
        if self.ma:
            yield replace(self, ma=self.ma - 1)


def _roots(terms: Floats) -> Any:
    return np.roots([1.0, *terms]) if len(terms) > 1 else -terms


def _partials(polynomial: Floats, limit: float) -> Floats:
    """The Durbin-Levinson recursion backwards, for 1 + Σ polynomial_j B^j."""
    partials = np.empty(len(polynomial))
    for lag in reversed(range(len(partials))):
        partial = partials[lag] = min(max(polynomial[lag], -limit), limit)
        polynomial = (polynomial[:lag] - partial * polynomial[:lag][::-1]) / (1 - partial**2)
    return partials
