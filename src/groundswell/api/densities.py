"""`density` and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from groundswell.api.distributions import Distribution
from groundswell.api.fits import Fit, Model, fit, resolve_model
from groundswell.api.results import DEFAULT_SEED, HypothesisTest, Seed
from groundswell.data.observations import Observations, observe
from groundswell.marginal.convolution.estimator import Dynamics
from groundswell.marginal.distribution import EstimatedLaw
from groundswell.marginal.estimates import convolution_estimate
from groundswell.marginal.inference.adequacy import adequacy
from groundswell.marginal.irregular import LEAST_VALUES
from groundswell.marginal.methods import METHODS, checked_bandwidth, estimate_density
from groundswell.marginal.offsets import Offset
from groundswell.models.fitted import FittedModel
from groundswell.models.specification import NamedModel
from groundswell.presentation import density_wording as wording
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_choice, check_positive
from groundswell.support.kernels import kernel_named
from groundswell.support.lazy import cached_property
from groundswell.support.text import number, percent
from groundswell.workflows.wandering import wanders


@dataclass(frozen=True, eq=False)
class _Modelling:
    """A model that is fitted when first needed, since a kernel estimate may never need it."""

    observations: Observations
    model: Model

    @cached_property
    def fit(self) -> Fit:
        return fit(self.observations, self.model)

    def core(self) -> FittedModel:
        return self.fit._core


@dataclass(frozen=True, eq=False, repr=False)
class Density(Distribution):
    """The marginal distribution of a stationary series: where its values lie in the long run."""

    _modelling: _Modelling
    _method: str
    _kernel: str
    _requested_bandwidth: str | float | None

    @property
    def fit(self) -> Fit:
        return self._modelling.fit

    @property
    def bandwidth(self) -> float:
        """The kernel's half-width, in units of the shocks where a model is relied on and else of the data.

        For a log-spline it is that of a biweight kernel which smooths as much at the centre.
        """
        if isinstance(self._requested_bandwidth, float):
            return self._requested_bandwidth
        return self._core.noise.main_part.law.half_width

    @property
    def reliance(self) -> float:
        """The weight of the model's density in the estimate, from 0 to 1. The rest uses no model."""
        return self._core.noise.reliance

    def test_model(self, *, rng: Seed = DEFAULT_SEED) -> HypothesisTest:
        """Whether the model's marginal density fits the data, by a residual bootstrap with refits."""
        hypothesis = f"the marginal density of {self.fit.model} fits the data"
        return HypothesisTest(hypothesis, *adequacy(self.fit._core, np.random.default_rng(rng)))

    def log_squares(self, bandwidth: str | float = "rate") -> "Density":
        """The density of log x² = log σ² + log ε², by the published estimator.

        The volatility model is refitted with zero mean. Exact zeros are left out, and counted in `notes`.
        """
        model = self.fit._core.model
        if not isinstance(model, NamedModel) or model.has_moving_mean:
            raise InputError(
                f"The density of log x² needs a model of volatility alone, and this one is {model.name!r}: "
                "call density(x, 'garch(1,1)') first."
            )
        centred = fit(self.fit._observations, model.name, mean=False, shocks=model.law.name)
        if (count := np.count_nonzero(without_missing(centred._core.data))) < LEAST_VALUES:
            raise InputError(
                f"The density of log x² needs {LEAST_VALUES} values that are not zero, and has {count}."
            )
        width = checked_bandwidth(bandwidth, "convolution", centred._core.data) or "rate"
        estimate = convolution_estimate(centred._core, width, kernel_named(self._kernel), log_squares=True)
        title = f"Density of log x², from {count:,} values"
        modelling = _Modelling(centred._observations, centred)
        return Density(EstimatedLaw(estimate), "log x²", title, modelling, "convolution", self._kernel, width)

    def shifted(
        self,
        offset: Any,
        *,
        exponentiate: bool = False,
        std_error: float = 0.0,
        floor: float = -np.inf,
        title: str = "Distribution of the shifted series",
        name: str | None = None,
    ) -> Distribution:
        """The distribution of x + offset, or of its exponential.

        An array of offsets, such as a trend, is pooled. The offset's `std_error` widens bands and intervals.
        A sum under `floor` counts as `floor`.
        """
        offsets = without_missing(observe(np.atleast_1d(offset)).values)
        std_error = check_positive("std_error", std_error) if std_error else 0.0
        noise = self._core.noise
        pooled = Offset.pooled(
            noise, offsets, np.ones(len(offsets)), (std_error, 0.0), exponentiate=exponentiate, floor=floor
        )
        return Distribution(EstimatedLaw(noise, pooled), name or self._name, title)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._model_notes, *self._value_notes)

    @property
    def _model_notes(self) -> tuple[str, ...]:
        sample = self._core.noise.sample
        if self._method != "auto" or sample.is_discrete or Dynamics(self.fit._core, sample.rows).is_white:
            return ()
        return tuple(wording.model_notes(self.fit.model, self.reliance))

    @property
    def _value_notes(self) -> tuple[str, ...]:
        sample = self._core.noise.sample
        zeros = self.fit._observations.count - sample.count
        notes = wording.sample_notes(
            sample.atoms, sample.atom_masses, sample.rounding, sample.strays, sample.ordered[0], zeros
        )
        return (*notes, *super().notes)

    def _facts(self) -> list[tuple[str, str]]:
        facts = wording.method_facts(self._method, self.fit.model)
        if self._method == "auto":
            return [*facts, ("reliance on it", percent(round(self.reliance, 2)))]
        return [*facts, ("half-width", f"{number(self.bandwidth)} ({self._kernel})")]

    def to_dict(self) -> dict[str, Any]:
        own = {"method": self._method, "model": self.fit.model, "kernel": self._kernel}
        return own | {"bandwidth": self.bandwidth, "reliance": self.reliance} | super().to_dict()

    def _histogram_values(self) -> Floats:
        sample = self._core.noise.sample
        # Values outside the bulk count in the total and fall in no bar.
        return np.append(sample.ordered, np.full(sample.count - len(sample.ordered), np.inf))


def density(
    x: Any,
    model: Model = "auto",
    *,
    method: str = "auto",
    bandwidth: str | float = "auto",
    kernel: str = "biweight",
) -> Density:
    """Estimate the marginal distribution of the stationary series `x`, where NaN is missing.

    Parameters
    ----------
    model
        The model of the conditional mean and volatility, as in `fit`.
    method : {"auto", "convolution", "kde"}
        "auto" averages the model's density and log-splines [2]_ of the values, by Akaike weights [3]_.
        "convolution" is the estimator of [1]_ with no corrections, and "kde" a kernel estimate.
    bandwidth : str or float
        "auto", a half-width, or a rule: "rate", "rate-cv" or "rate-plain" for the shocks of a model, and
        "sheather-jones", "silverman" or "cv" for "kde".
    kernel : {"biweight", "epanechnikov", "triweight"}

    References
    ----------
    .. [1] L. Truquet, "Root-n consistent estimation of the marginal density in some time series models".
    .. [2] C. Kooperberg and C. J. Stone, "A study of logspline density estimation", 1991.
    .. [3] S. T. Buckland, K. P. Burnham and N. H. Augustin, "Model selection: an integral part of
       inference", 1997.

    Examples
    --------
    >>> import groundswell as gs
    >>> d = gs.density(gs.simulate("ar(1)", {"ar1": 0.6, "omega": 0.64}, 20_000), "ar(1)")
    >>> d.reliance > 0.5, round(d.ppf(0.975))
    (True, 2)
    """
    observations = observe(x)
    if not observations.is_constant and wanders(observations.values):
        raise InputError(
            "The series wanders like a price or follows a trend, so it has no long-run density: pass its "
            "returns or differences, or use analyze, which removes the trend first."
        )
    return stationary_density(observations, model, method=method, bandwidth=bandwidth, kernel=kernel)


def stationary_density(
    x: Any,
    model: Model = "auto",
    *,
    method: str = "auto",
    bandwidth: str | float = "auto",
    kernel: str = "biweight",
) -> Density:
    """`density` for a series that the caller has already made stationary."""
    observations, shape = observe(x), kernel_named(kernel)
    check_choice("method", method, METHODS)
    observations.require(LEAST_VALUES, "A density")
    observations.require_variation("a density")
    width = checked_bandwidth(bandwidth, method, observations.values)
    resolve_model(model)
    modelling = _Modelling(observations, model)
    estimate = estimate_density(observations.values, modelling.core, method, width, shape)
    law = EstimatedLaw(estimate, is_whole=estimate.sample.is_whole)
    subject = f" of {observations.name}" if observations.name else ""
    title = f"Long-run density{subject}, from {observations.count:,} values"
    return Density(law, observations.name, title, modelling, method, kernel, width)
