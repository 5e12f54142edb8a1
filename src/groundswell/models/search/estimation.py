"""Fitting a named model, or a user's own, to a series."""

import numpy as np

from groundswell.models.custom import CustomModel, fit_custom, fix_custom
from groundswell.models.fitted import FittedModel
from groundswell.models.parameters import Specification
from groundswell.models.search.peaks import Search
from groundswell.models.specification import NamedModel
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

FEWEST_VALUES = 3
_VALUES_PER_PARAMETER = 5
# Volatility is measured through squares, which say far less than the values do.
_VALUES_FOR_VOLATILITY = 30


def least_length(model: Specification) -> int:
    """The fewest observed values from which a model is fitted."""
    if isinstance(model, NamedModel) and model.has_moving_volatility:
        return max(_VALUES_PER_PARAMETER * model.size, _VALUES_FOR_VOLATILITY)
    is_white = isinstance(model, NamedModel) and not (model.has_moving_mean or model.layout.shapes)
    return FEWEST_VALUES if is_white else _VALUES_PER_PARAMETER * model.size


def is_often_zero(x: Floats) -> bool:
    """So many zeros, as under coarse ticks, that a t law gains without end by shrinking onto them."""
    return bool(np.count_nonzero(x == 0) > np.count_nonzero(~np.isnan(x)) / 3)


def fit_model(x: Floats, model: Specification, params: Floats | None = None) -> FittedModel:
    """Estimates for a series that varies, or the model run through it at `params`. NaN is missing."""
    count = len(x) - np.count_nonzero(np.isnan(x))
    if count < least_length(model):
        raise InputError(
            f"Model {model.name!r} needs at least {least_length(model)} observed values, and the series has "
            f"{count}: use a simpler model, or 'auto'."
        )
    if isinstance(model, CustomModel):
        return fit_custom(x, model) if params is None else fix_custom(x, model, params)
    if params is None and model.has_moving_volatility and model.layout.shapes and is_often_zero(x):
        raise InputError(
            f"Over a third of the values are zero, so {model.law.name} shocks would shrink the volatility "
            "to nothing: use shocks='normal', or model='auto'."
        )
    search = Search(x, model.mean.has_constant)
    return search.fitted(search.best(model)) if params is None else search.fixed(model, params)
