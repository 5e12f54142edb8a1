"""`fit` and its result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api.diagnostics import Diagnostics, diagnose
from groundswell.api.forecasts import Forecast
from groundswell.api.results import DEFAULT_SEED, Result, Seed, Summary
from groundswell.data import markets
from groundswell.data.observations import Observations, observe
from groundswell.data.values import MAX_LENGTH
from groundswell.models.custom import CustomModel, LocationScale
from groundswell.models.fitted import COVARIANCE_KINDS, FittedModel
from groundswell.models.forecasting import MAX_HORIZON, at_last_value
from groundswell.models.names import laws, parse_model
from groundswell.models.parameters import Specification, checked_params, implied_model
from groundswell.models.search.choice import RankedModel, choose_model
from groundswell.models.search.estimation import FEWEST_VALUES, fit_model
from groundswell.models.shocks.normal import NORMAL
from groundswell.models.simulation import BURN_IN, settled
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_choice, check_count
from groundswell.support.lazy import cached_property
from groundswell.support.text import number

if TYPE_CHECKING:
    import pandas as pd

_CANDIDATES_SHOWN = 3


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """A fitted model of the mean, the volatility and the law of the shocks."""

    _core: FittedModel
    _observations: Observations
    _ranking: tuple[RankedModel, ...] = ()

    @property
    def model(self) -> str:
        """The model's name, such as "ar(1)-garch(1,1)"."""
        return self._core.model.name

    @property
    def shocks(self) -> str:
        """The law in the likelihood: "normal", "t" or "skew-t"."""
        return self._core.model.law.name

    @property
    def params(self) -> dict[str, float]:
        return self._named(self._core.params)

    @property
    def loglik(self) -> float:
        return self._core.loglik

    @property
    def aic(self) -> float:
        """2 k - 2 loglik, for k parameters."""
        return self._core.aic

    @property
    def bic(self) -> float:
        """k log n - 2 loglik, for k parameters fitted to n values."""
        return self._core.bic

    @property
    def converged(self) -> bool:
        """Whether the first-order conditions hold at the estimates."""
        return self._core.converged

    @property
    def at_bound(self) -> tuple[str, ...]:
        """The parameters that lie on a limit of their range."""
        return tuple(name for name, flag in self._named(self._core.at_bound).items() if flag)

    @property
    def conditional_mean(self) -> Any:
        return self._observations.restore(self._core.mean, "conditional_mean")

    @property
    def volatility(self) -> Any:
        """The conditional standard deviation."""
        return self._observations.restore(self._core.scale, "volatility")

    @property
    def residuals(self) -> Any:
        return self._observations.restore(self._core.residuals, "residuals")

    @property
    def standardized_residuals(self) -> Any:
        return self._observations.restore(self._core.standardized, "standardized_residuals", same_units=False)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnose(self._core)

    @property
    def candidates(self) -> "pd.DataFrame":
        """The models that `model="auto"` fitted, best first. It is empty for a named model.

        `loglik_shocks` and `bic_shocks` name the law in the likelihood behind those two columns.
        """
        import pandas as pd

        return pd.DataFrame(list(self._ranking), columns=RankedModel._fields)

    def std_errors(self, kind: str = "robust") -> dict[str, float]:
        """By the "robust" sandwich, the "hessian", or the outer product of scores, "opg"."""
        covariance = self._core.covariance(check_choice("kind", kind, COVARIANCE_KINDS))
        return self._named(np.sqrt(np.abs(covariance.diagonal())))

    def simulate(self, n: int, *, shocks: str = "residuals", rng: Seed = DEFAULT_SEED) -> Floats:
        """A new series of `n` values, driven by resampled "residuals", "normal" shocks or the fitted law."""
        size = (1, BURN_IN + check_count("n", n, MAX_LENGTH))
        law = check_choice("shocks", shocks, tuple(dict.fromkeys(("residuals", NORMAL.name, self.shocks))))
        draws = self._core.draw(law, size, np.random.default_rng(rng))
        return settled(self._core.simulate(draws), self.model)

    def forecast(self, horizon: int = 1, *, rng: Seed = DEFAULT_SEED) -> Forecast:
        """The next `horizon` steps after the latest observed value."""
        seed = int(np.random.default_rng(rng).integers(2**63))
        return Forecast(at_last_value(self._core), check_count("horizon", horizon, MAX_HORIZON), seed)

    def extend(self, new: Any) -> "Fit":
        """The same estimates run on through later values. Nothing about earlier rows changes."""
        observations = self._observations.followed_by([new] if np.isscalar(new) else new)
        earlier = len(self._core.data)
        markets.check_continuation(observations, earlier, float(self._core.scale[-1]))
        values = np.where(markets.stale_rows(observations.values, earlier), np.nan, observations.values)
        return Fit(self._core.extended(values[earlier:]), observations, self._ranking)

    def _named(self, values: Any) -> dict[str, Any]:
        return dict(zip(self._core.names, values.tolist(), strict=True))

    def summary(self) -> Summary:
        errors, diagnostics = self.std_errors(), self.diagnostics.summary()
        facts = [("log-likelihood", f"{self.loglik:,.3f}{'' if self.converged else ' (not converged)'}")]
        if rivals := self._ranking[1 : 1 + _CANDIDATES_SHOWN]:
            margins = (f"{rival.model} by {rival.bic - self._ranking[0].bic:,.1f}" for rival in rivals)
            facts.append(("chosen by BIC", f"ahead of {', '.join(margins)}"))
        rows = [
            (name, number(value, 5), "on its bound" if name in self.at_bound else number(errors[name], 3))
            for name, value in self.params.items()
        ]
        law = "" if self.shocks == NORMAL.name else f" with {self.shocks} shocks"
        return Summary(
            f"Model {self.model}{law}, fitted to {self._observations.count:,} values",
            [*facts, *diagnostics.facts],
            [("parameter", "estimate", "robust s.e."), *rows],
            diagnostics.notes,
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "shocks": self.shocks,
            "n": self._observations.count,
            "params": self.params,
            "std_errors": self.std_errors(),
            "loglik": self.loglik,
            "aic": self.aic,
            "bic": self.bic,
            "converged": self.converged,
            "at_bound": list(self.at_bound),
            "candidates": [candidate._asdict() for candidate in self._ranking],
            "diagnostics": self.diagnostics.to_dict(),
        }

    def to_frame(self) -> "pd.DataFrame":
        """A row for each of the caller's rows."""
        core = self._core
        names = ("value", "conditional_mean", "volatility", "residuals", "standardized_residuals")
        columns = (core.data, core.mean, core.scale, core.residuals, core.standardized)
        return self._observations.frame(dict(zip(names, columns, strict=True)))

    def plot(self, ax: Any = None) -> Any:
        """The residuals, inside twice their conditional volatility."""
        from groundswell.presentation.plots.model import draw_volatility

        series, core = self._observations, self._core
        return draw_volatility(ax, series.time, core.residuals, core.scale, series.name)


Model = str | LocationScale | Fit


def fit(
    x: Any,
    model: Model = "auto",
    *,
    mean: bool = True,
    shocks: str = "auto",
    params: Mapping[str, float] | None = None,
) -> Fit:
    """Fit a model of the conditional mean and volatility to a series.

    Parameters
    ----------
    x : array_like or Series
        The values, where NaN is missing.
    model : str, LocationScale or Fit
        "auto", a name such as "ar(1)-garch(1,1)", "egarch(1,1)" or "two-speed", or your own model. A `Fit`
        is reused if it was fitted to these values, and fitted anew if not.
    mean : bool
        False fixes the mean at zero.
    shocks : {"auto", "normal", "t", "skew-t"}
        The law in the likelihood. "auto" is "normal", whose estimates hold under other laws too, unless
        the model, a `Fit` or `params` bring their own.
    params : dict, optional
        Every parameter, to be used in place of estimates. The mean is zero if it is left out.

    References
    ----------
    Bollerslev and Wooldridge (1992), Quasi-maximum likelihood estimation and inference in dynamic models
    with time-varying covariances, Econometric Reviews 11.
    Hansen (1994), Autoregressive conditional density estimation, International Economic Review 35.

    Examples
    --------
    >>> import groundswell as gs
    >>> x = gs.simulate("garch(1,1)", {"omega": 0.1, "alpha1": 0.1, "beta1": 0.8, "nu": 5}, 20_000)
    >>> fit = gs.fit(x, "garch(1,1)", shocks="t")
    >>> round(fit.params["beta1"], 1), round(fit.params["nu"])
    (0.8, 5)
    >>> gs.fit(x, fit.model, params=fit.params).shocks
    't'
    """
    observations, specification = observe(x), resolve_model(model, mean)
    if observations is not x and observations.low < 0 < observations.high:
        observations = markets.blanked(observations)
    law = None if shocks == "auto" else laws()[check_choice("shocks", shocks, ("auto", *laws()))]
    if (
        isinstance(model, Fit)
        and params is None
        and shocks in ("auto", model.shocks)
        and np.array_equal(model._core.data, observations.values, equal_nan=True)
    ):
        return replace(model, _observations=observations)
    observations.require(FEWEST_VALUES, "A model")
    observations.require_variation("a model")
    ranking: tuple[RankedModel, ...] = ()
    if specification is None:
        if params is not None:
            raise InputError("params= needs the model that they belong to: give model= too.")
        like_returns = markets.may_be_returns(observations)
        best, ranking = choose_model(observations.values, bool(mean), like_returns=like_returns)
        if law in (None, best.model.law):
            return Fit(best, observations, ranking)
        specification = best.model
    if params is not None:
        specification = implied_model(specification, params, bool(mean))
    if law:
        specification = specification.changed(law=law)
    fixed = None if params is None else checked_params(specification, params)
    return Fit(fit_model(observations.values, specification, fixed), observations, ranking)


def resolve_model(model: Model, mean: bool = True) -> Specification | None:
    """What a `model` option asks for, or None for the automatic choice."""
    if isinstance(model, str):
        return None if model.strip().lower() == "auto" else parse_model(model, bool(mean))
    if isinstance(model, Fit):
        return model._core.model
    if isinstance(model, LocationScale):
        return CustomModel(model)
    raise InputError(
        f"model={model!r} must be a name such as 'garch(1,1)', a Fit, or a LocationScale, "
        "which wraps your own function with first guesses at its parameters."
    )
