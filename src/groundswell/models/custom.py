"""A user's own location-scale model, fitted by the same likelihood and climb as the named ones."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from groundswell.models.blocks import GAP, MEAN, PAST, SHOCK, Layout, variance_row, workspace
from groundswell.models.correlation import sample_autocorrelation
from groundswell.models.fitted import CONVERGED_GAIN, FittedModel, Slopes
from groundswell.models.names import MAX_PARAMETERS
from groundswell.models.parts import Parts
from groundswell.models.scoring import interpreted_climb
from groundswell.models.shocks.base import ShockLaw
from groundswell.models.shocks.normal import NORMAL
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_count, suggestion

MAX_LAGS = 1000
_RELATIVE_STEP = 1e-6
_TOLERANCE = 1e-3 * CONVERGED_GAIN


@dataclass(frozen=True, eq=False)
class LocationScale:
    """Your own model, x = mean + scale × shock, for `fit`, `density` and `analyze`.

    `function(params, past)` gets a dict of parameters, and an array with a row for each time and
    `lags` columns, of which `past[:, 0]` is the previous value. It returns the mean and the scale,
    each one number or one for each row, and must be smooth in the parameters. `start` names the
    parameters and gives first guesses; `bounds` gives (low, high) for any that have limits.
    Before the sample, past values equal the sample's mean; a missing value takes its conditional mean.

    References
    ----------
    Tong (1990), Non-linear Time Series: A Dynamical System Approach, Oxford University Press.

    Examples
    --------
    >>> import groundswell as gs
    >>> def autoregression(params, past):
    ...     return params["slope"] * past[:, 0], params["scale"]
    >>> model = gs.LocationScale(autoregression, {"slope": 0, "scale": 1}, bounds={"scale": (1e-9, None)})
    >>> x = gs.simulate(model, {"slope": 0.5, "scale": 2}, 5000)
    >>> round(gs.fit(x, model).params["slope"], 1)
    0.5
    """

    function: Callable[[dict[str, float], Floats], tuple[Any, Any]]
    start: Mapping[str, float]
    lags: int = 1
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    name: str = "custom"

    def __post_init__(self) -> None:
        check_count("lags", self.lags, MAX_LAGS)
        if not isinstance(self.start, Mapping) or not 1 <= len(self.start) <= MAX_PARAMETERS:
            raise InputError(f"start must map 1 to {MAX_PARAMETERS} parameter names to first guesses.")
        for name in self.bounds.keys() - self.start.keys():
            raise InputError(f"bounds names {name!r}, which is not in start.{suggestion(name, self.start)}")
        for (name, value), (low, high) in zip(self.start.items(), self._box.T, strict=True):
            if not (low <= value <= high and math.isfinite(value)):
                raise InputError(f"The start of {name!r} is {value}, and must lie within ({low}, {high}).")

    @property
    def _box(self) -> Floats:
        limits = np.array([self.bounds.get(name, (None, None)) for name in self.start], dtype=np.float64)
        return np.where(np.isnan(limits), [-np.inf, np.inf], limits).T.copy()


@dataclass(frozen=True, eq=False)
class CustomModel:
    """A user's model with a law of shocks, whose shape ends the parameters."""

    user: LocationScale
    law: ShockLaw = NORMAL

    def __post_init__(self) -> None:
        for name in self.user.start.keys() & self.law.parameter_names:
            raise InputError(f"{name!r} is a parameter of {self.law.name} shocks: rename it in `start`.")

    @property
    def name(self) -> str:
        return self.user.name

    @property
    def lags(self) -> int:
        return self.user.lags

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return (*self.user.start, *self.law.parameter_names)

    @property
    def size(self) -> int:
        return len(self.parameter_names)

    @property
    def layout(self) -> Layout:
        return Layout(len(self.user.start), len(self.law.parameter_names))

    @property
    def box(self) -> Floats:
        return np.array([*self.user._box.T, *self.law.bounds]).T.copy()

    def changed(self, law: ShockLaw) -> "CustomModel":
        return CustomModel(self.user, law)

    def coordinates(self, params: Floats) -> Floats:
        return np.array([*params[: self.layout.means], *self.law.coordinates(params[self.layout.means :])])

    def requirements(self, params: Floats) -> dict[str, bool]:
        return self.law.requirements(params[self.layout.means :])

    def step(self, params: Floats, past: Floats) -> Floats:
        """The mean and the scale that follow each row of `past`."""
        with np.errstate(all="ignore"):
            returned = self.user.function(dict(zip(self.user.start, params.tolist(), strict=False)), past)
        result = np.empty((2, len(past)))
        try:
            result[0], result[1] = returned
        except (TypeError, ValueError):
            raise InputError(
                f"The function of model {self.name!r} must return (mean, scale), each one number or an "
                f"array of {len(past):,}, one for each row of `past`."
            ) from None
        return result

    def paths(self, params: Floats, data: Floats, presample: float) -> Floats:
        filled = np.concatenate((np.full(self.lags, presample), data))
        past = sliding_window_view(filled[:-1], self.lags)[:, ::-1]
        unfilled = np.flatnonzero(np.isnan(data))
        while len(unfilled):
            is_ready = np.diff(unfilled, prepend=-self.lags - 1) > self.lags
            filled[self.lags + unfilled[is_ready]] = self.step(params, past[unfilled[is_ready]])[0]
            unfilled = unfilled[~is_ready]
        return self.step(params, past)

    def run(self, params: Floats, shocks: Floats, history: Floats) -> Floats:
        """A series for each row of shocks, after the `lags` values of `history`."""
        values = np.empty((self.lags + shocks.shape[1], len(shocks)))
        values[: self.lags] = history[:, None]
        with np.errstate(all="ignore"):
            for t, draws in enumerate(shocks.T):
                mean, scale = self.step(params, values[t : t + self.lags][::-1].T)
                values[t + self.lags] = mean + scale * draws
        return values[self.lags :].T.copy()


@dataclass(frozen=True, eq=False)
class FittedCustom(FittedModel):
    model: CustomModel
    presample: float

    @property
    def has_moving_mean(self) -> bool:
        return bool(np.ptp(self.mean))

    @property
    def has_moving_volatility(self) -> bool:
        return bool(np.ptp(self.scale))

    def _paths(self) -> tuple[Floats, Floats]:
        mean, scale = self.model.paths(self.params, self.data, self.presample)
        return mean, scale

    def sensitivities(self) -> Iterator[Slopes]:
        box, slopes = self.model.user._box, np.zeros((2, len(self.params), len(self.data)))
        start = np.abs(list(self.model.user.start.values()))
        own = self.params[: len(start)]
        # A start of zero says nothing of the size of a parameter, which may be in the data's units.
        typical = np.where(start > 0, start, min(1.0, float(np.mean(self.scale))))
        for i, shift in enumerate(np.diag(_RELATIVE_STEP * np.maximum(np.abs(own), 0.1 * typical))):
            below, above = np.clip([own - shift, own + shift], *box)
            if above[i] > below[i]:
                low, high = (self.model.paths(point, self.data, self.presample) for point in (below, above))
                slopes[:, i] = (high - low) / (above[i] - below[i])
        yield Slopes(slice(0, len(self.data)), slopes[0], slopes[1])

    def level_sensitivities(self) -> tuple[Floats, Floats]:
        shift = _RELATIVE_STEP * max(float(np.mean(self.scale)), 1e-3 * abs(self.presample))
        # Raising the level lowers the values that the function sees, and raises the mean that it returns.
        low, high = (self.model.paths(self.params, self.data - by, self.presample) for by in (-shift, shift))
        of_mean, of_scale = (high - low) / (2 * shift)
        return 1 + of_mean, of_scale

    def _likelihood(self, shift: Floats) -> tuple[float, Floats, Floats]:
        moved = replace(self, params=self.params + shift) if shift.any() else self
        size, layout = len(shift), self.model.layout
        score, information = np.zeros(size), np.zeros((size, size))
        if not (np.isfinite(moved._mean_and_scale).all() and moved.scale.min() > 0):
            return math.nan, score + math.nan, information
        work, base = workspace(layout, size, len(self.data)), variance_row(layout)
        rows, (_, of_mean, of_scale) = work[:, PAST:], next(moved.sensitivities())
        rows[GAP], rows[SHOCK] = np.isnan(self.data), np.nan_to_num(moved.residuals)
        rows[MEAN + 1 : base] = of_mean[: layout.means]
        rows[base], rows[base + 1 :] = moved.scale**2, 2 * moved.scale * of_scale
        loglik = self.model.law.likelihood_block(
            self.model.law.density_address, moved.shape, layout, work, len(self.data), score, information
        )
        return loglik, score, information

    def simulate(self, shocks: Floats, *, onward: bool = False) -> Floats:
        history = np.full(self.model.lags, self.presample)
        if onward:
            history = np.concatenate((history, np.where(np.isnan(self.data), self.mean, self.data)))
        return self.model.run(self.params, shocks, history[-self.model.lags :])

    def expected(self, steps: int) -> None:
        return None

    def moments_of_paths(self, shocks: Floats, paths: Floats) -> tuple[Floats, Floats]:
        # The scale is independent of its shock, so the slope on the shock measures it.
        centred = shocks - shocks.mean(axis=0)
        volatility = (centred * (paths - paths.mean(axis=0))).sum(axis=0) / (centred**2).sum(axis=0)
        return paths.mean(axis=0) - volatility * shocks.mean(axis=0), volatility

    def refit(self, data: Floats) -> "FittedCustom":
        return fit_custom(data, self.model, self.params)

    def autocorrelation(self, lags: int) -> Floats:
        # An arbitrary model has no formula for them.
        return sample_autocorrelation(self.data, lags)


def fit_custom(data: Floats, model: CustomModel, start: Floats | None = None) -> FittedCustom:
    """The named models' climb, run by the interpreter on numerical derivatives."""
    guesses = [*model.user.start.values(), *model.law.start]
    point = np.array(guesses, dtype=np.float64) if start is None else model.coordinates(start)
    fitted, own, found = _at(data, model, point), model.layout.means, np.zeros((model.size + 1, model.size))

    def to_parameters(parts: Parts, point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
        theta[:], jacobian[:] = point, np.eye(len(point))
        if layout.shapes:
            model.law.to_parameters(point[own:], layout, theta[own:], jacobian[own:, own:])

    def sweep(parts: Parts, x: Floats, theta: Floats, *others: Any) -> float:
        score, information = others[-3:-1]
        loglik, score[:], information[:] = replace(fitted, params=theta)._likelihood(np.zeros(len(theta)))
        return loglik

    parts, flat = Parts(sweep, to_parameters), np.zeros((2, model.size))
    loglik, _, left, _ = interpreted_climb(
        parts, data, model.layout, model.box, flat, _TOLERANCE, False, None, point, found
    )
    if loglik == -math.inf:
        option = "start" if start is None else "params"
        raise InputError(
            f"At its {option}, model {model.name!r} gives a mean that is not finite or a scale that is not "
            f"positive: change `{option}`."
        )
    return replace(_at(data, model, point), params=found[-1], loglik=loglik, converged=left < CONVERGED_GAIN)


def fix_custom(data: Floats, model: CustomModel, params: Floats) -> FittedCustom:
    here = replace(_at(data, model, model.coordinates(params)), params=params)
    return here.compared_with(fit_custom(data, model, params))


def _at(data: Floats, model: CustomModel, point: Floats) -> FittedCustom:
    """A model whose parameters and likelihood are yet to be put in."""
    at_bound = np.logical_or(*np.isclose(point, model.box, rtol=1e-12, atol=0))
    return FittedCustom(data, point, math.nan, False, at_bound, len(data), model, float(np.nanmean(data)))
