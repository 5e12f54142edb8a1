"""The trend and the distribution of a noisy time series, with honest error bands."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from groundswell.api.analysis import Analysis as Analysis
    from groundswell.api.analysis import analyze as analyze
    from groundswell.api.backtests import Backtest as Backtest
    from groundswell.api.backtests import Comparison as Comparison
    from groundswell.api.backtests import backtest as backtest
    from groundswell.api.densities import Density as Density
    from groundswell.api.densities import density as density
    from groundswell.api.diagnostics import Diagnostics as Diagnostics
    from groundswell.api.distributions import Distribution as Distribution
    from groundswell.api.fits import Fit as Fit
    from groundswell.api.fits import fit as fit
    from groundswell.api.forecasts import Forecast as Forecast
    from groundswell.api.results import Band as Band
    from groundswell.api.results import Estimate as Estimate
    from groundswell.api.results import HypothesisTest as HypothesisTest
    from groundswell.api.results import Interval as Interval
    from groundswell.api.risks import Risk as Risk
    from groundswell.api.risks import risk as risk
    from groundswell.api.selections import BandwidthSelection as BandwidthSelection
    from groundswell.api.simulations import simulate as simulate
    from groundswell.api.slopes import Slope as Slope
    from groundswell.api.trends import Trend as Trend
    from groundswell.api.trends import trend as trend
    from groundswell.batch.many import analyze_many as analyze_many
    from groundswell.files import read_series as read_series
    from groundswell.models.custom import LocationScale as LocationScale
    from groundswell.support.errors import InputError as InputError

# Names load on first use, so that `groundswell --help` need not wait for Numba and pandas.
_HOMES = {
    "Analysis": "api.analysis",
    "analyze": "api.analysis",
    "Density": "api.densities",
    "density": "api.densities",
    "Distribution": "api.distributions",
    "Fit": "api.fits",
    "fit": "api.fits",
    "Diagnostics": "api.diagnostics",
    "Forecast": "api.forecasts",
    "Risk": "api.risks",
    "risk": "api.risks",
    "Backtest": "api.backtests",
    "Comparison": "api.backtests",
    "backtest": "api.backtests",
    "simulate": "api.simulations",
    "LocationScale": "models.custom",
    "Band": "api.results",
    "Estimate": "api.results",
    "HypothesisTest": "api.results",
    "Interval": "api.results",
    "Trend": "api.trends",
    "trend": "api.trends",
    "Slope": "api.slopes",
    "BandwidthSelection": "api.selections",
    "InputError": "support.errors",
    "analyze_many": "batch.many",
    "read_series": "files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'groundswell' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"groundswell.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
