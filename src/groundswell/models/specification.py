"""A named model: a mean, a volatility process and a law of shocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from groundswell.models import likelihood, parts
from groundswell.models.blocks import Layout
from groundswell.models.mean.arma import Arma
from groundswell.models.mean.recursion import mean_block
from groundswell.models.shocks.base import ShockLaw
from groundswell.models.shocks.normal import NORMAL
from groundswell.models.volatility.base import Volatility
from groundswell.models.volatility.garch import CONSTANT
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property


@dataclass(frozen=True, eq=False)
class NamedModel:
    """Made by `model_of`. Its `theta` always has a place for the mean, where its `params` may not."""

    mean: Arma
    volatility: Volatility
    law: ShockLaw

    def __reduce__(self) -> tuple[Any, ...]:
        return model_of, (self.mean, self.volatility, self.law)

    @cached_property
    def name(self) -> str:
        return "-".join(filter(None, (self.mean.name, self.volatility.name))) or "white"

    @property
    def has_moving_mean(self) -> bool:
        return self.mean.moves

    @property
    def has_moving_volatility(self) -> bool:
        return self.volatility.moves

    @cached_property
    def theta_names(self) -> tuple[str, ...]:
        return (*self.mean.parameter_names, *self.volatility.parameter_names, *self.law.parameter_names)

    @property
    def estimated(self) -> slice:
        """Where `params` lie in `theta`."""
        return slice(0 if self.mean.has_constant else 1, None)

    @cached_property
    def parameter_names(self) -> tuple[str, ...]:
        return self.theta_names[self.estimated]

    @property
    def size(self) -> int:
        return len(self.parameter_names)

    @cached_property
    def layout(self) -> Layout:
        mean, volatility = self.mean, self.volatility
        sizes = len(mean.parameter_names), len(self.law.parameter_names)
        return Layout(*sizes, int(volatility.moves), volatility.states, mean.ar, mean.ma, *volatility.lags)

    @cached_property
    def box(self) -> Floats:
        """The lower and the upper corner of the admissible coordinates."""
        return np.array([*self.mean.bounds, *self.volatility.bounds, *self.law.bounds]).T.copy()

    @cached_property
    def last_lags(self) -> list[set[str]]:
        groups = (*self.mean.last_lags, *self.volatility.last_lags)
        return [names for group in groups if (names := set(group) & set(self.theta_names))]

    def theta(self, params: Floats) -> Floats:
        """A copy that compiled code can take."""
        return np.concatenate((np.zeros(self.estimated.start), params))

    def split(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of what belongs to the mean, to the volatility and to the law."""
        first, last = self.layout.means, len(theta) - self.layout.shapes
        return theta[:first], theta[first:last], theta[last:]

    def rescaled(self, theta: Floats, centre: float, unit: float) -> Floats:
        """The parameters for centre + unit × the series."""
        mean, volatility, shape = self.split(theta)
        scaled = self.volatility.rescaled(volatility, unit)
        return np.concatenate(([centre + unit * mean[0]], mean[1:], scaled, shape))

    def coordinates(self, theta: Floats) -> Floats:
        _, volatility, shape = self.split(theta)
        mean = self.mean.coefficients(theta).coordinates()
        return np.array([*mean, *self.volatility.coordinates(volatility), *self.law.coordinates(shape)])

    def requirements(self, params: Floats) -> dict[str, bool]:
        theta = self.theta(params)
        mean, (_, volatility, shape) = self.mean.coefficients(theta), self.split(theta)
        roots = {"be stationary, with ar roots inside the unit circle": mean.persistence < 1}
        return roots | self.volatility.requirements(volatility) | self.law.requirements(shape)

    def changed(
        self, mean: Arma | None = None, volatility: Volatility | None = None, law: ShockLaw | None = None
    ) -> "NamedModel":
        return model_of(mean or self.mean, volatility or self.volatility, law or self.law)

    def nested(self) -> Iterator["NamedModel"]:
        """The models that are one step simpler, under the same law."""
        yield from (self.changed(mean=mean) for mean in self.mean.nested())
        # With its last alpha at zero, a process that has no other lag to lose is constant.
        simpler = list(self.volatility.nested()) or [CONSTANT] * self.layout.alphas
        yield from (self.changed(volatility=volatility) for volatility in simpler)

    @cached_property
    def parts(self) -> parts.Parts:
        volatility, law = self.volatility, self.law
        return parts.Parts(
            parts.call_sweep.address(likelihood.sweep),
            parts.call_to_parameters.address(likelihood.to_parameters),
            parts.call_mean.address(mean_block),
            parts.call_presample.address(volatility.presample),
            parts.call_variance.address(volatility.variance_block),
            parts.call_likelihood.address(law.likelihood_block),
            law.density_address,
            parts.call_to_own.address(volatility.to_parameters),
            parts.call_to_own.address(law.to_parameters),
        )


def model_of(mean: Arma, volatility: Volatility = CONSTANT, law: ShockLaw = NORMAL) -> NamedModel:
    """Equal parts give the same object, so that what follows from them is worked out once."""
    return _model(mean, volatility, law)


_model = cache(NamedModel)
