"""The options of a risk figure, and its confidence interval."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from groundswell.models.fitted import FittedModel
from groundswell.models.forecasting import path_count, relative_error
from groundswell.models.names import parse_model
from groundswell.models.search.estimation import fit_model, least_length
from groundswell.models.volatility.two_speed import TwoSpeed
from groundswell.support.errors import InputError, check_choice, check_level

_FEWEST_PATHS_BEYOND, _RAREST_LEVEL = 10, 1e-6
_RIVAL, _RIVAL_ROWS = "gjr(1,1)", 4000


def sign_of(tail: str) -> float:
    """What turns a value into a loss."""
    return -1.0 if check_choice("tail", tail, ("lower", "upper")) == "lower" else 1.0


def checked_level(option: str, value: object, horizon: int = 1, *, is_simulated: bool = False) -> float:
    least = _FEWEST_PATHS_BEYOND / path_count(horizon) if is_simulated or horizon > 1 else _RAREST_LEVEL
    if (level := check_level(option, value)) > 1 - least * (1 - 1e-9):
        raise InputError(f"{option}={value!r} lies too far out for this forecast: the most is {1 - least:g}.")
    return level


def paired_levels(
    level: Any, es_level: Any, horizon: int, *, is_simulated: bool
) -> list[tuple[float, float]]:
    """One level serves for all of the other list."""
    first, second = (
        [checked_level(option, one, horizon, is_simulated=is_simulated) for one in np.ravel(given).tolist()]
        for option, given in (("level", level), ("es_level", es_level))
    )
    if not (first and second) or (len(first) != len(second) and 1 not in (len(first), len(second))):
        raise InputError(f"level={level!r} and es_level={es_level!r} must be single, or lists of one length.")
    return [(first[i % len(first)], second[i % len(second)]) for i in range(max(len(first), len(second)))]


def error_factor(
    fitted: FittedModel, risk: str, p: float, sign: float, steps: int = 1, confidence: float = 0.95
) -> float:
    """The figure's distance from the mean, times and over this, gives its confidence interval."""
    # In an exponential tail, the shortfall is the quantile that is e times as rare.
    share = (1 - p) / (math.e if risk == "expected_shortfall" else 1)
    error = math.hypot(relative_error(fitted, 1 - share, sign, steps), _model_error(fitted, steps))
    return math.exp(NormalDist().inv_cdf((1 + confidence) / 2) * error)


def _model_error(fitted: FittedModel, steps: int) -> float:
    """No market follows the model for returns exactly. Its usual rival is taken to be as likely right."""
    latest, rival = fitted.data[-_RIVAL_ROWS:], parse_model(_RIVAL)
    if TwoSpeed.form not in fitted.model.name or np.count_nonzero(np.nan_to_num(latest)) < least_length(
        rival
    ):
        return 0.0
    onward = np.full(steps, np.nan)
    own, other = (one.extended(onward).scale[-steps:] for one in (fitted, fit_model(latest, rival)))
    return min(abs(math.log(own @ own / (other @ other))) / 2, 1.0) / math.sqrt(2)


def interval(value: float, centre: float, factor: float) -> tuple[float, float]:
    low, high = sorted((centre + (value - centre) / factor, centre + (value - centre) * factor))
    return float(low), float(high)
