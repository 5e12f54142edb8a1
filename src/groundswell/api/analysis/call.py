"""`analyze` and its options."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from groundswell.api import densities
from groundswell.api.analysis.result import Analysis
from groundswell.api.fits import Fit, Model, resolve_model
from groundswell.api.results import source_of
from groundswell.api.trends import Trend, trend
from groundswell.data.observations import Observations, observe
from groundswell.marginal.convolution.bandwidths import RULES
from groundswell.marginal.convolution.estimator import RATE_RULES
from groundswell.marginal.irregular import LEAST_VALUES
from groundswell.smoothing import options as trend_options
from groundswell.smoothing.kernel.criteria import CRITERIA
from groundswell.support.errors import InputError, check_choice
from groundswell.workflows.flatness import gives_way
from groundswell.workflows.moving.course import Course
from groundswell.workflows.moving.fitting import Options, fit_series
from groundswell.workflows.returns import tidied
from groundswell.workflows.transforms import CHANGES, TRANSFORMS, transform_series


def analyze(
    y: Any,
    *,
    time: Any = None,
    transform: str = "auto",
    period: Any = "auto",
    timescale: Any = None,
    regressors: Any = None,
    breaks: Any = "auto",
    model: Model = "auto",
    trend_method: str = "auto",
    trend_bandwidth: str | float = "auto",
    density_method: str = "auto",
    density_bandwidth: str | float = "auto",
) -> Analysis:
    """Find the trend of the series `y`, a model of its noise, and its distribution.

    A default trend that is no different from flat at the 5% level is taken as a constant.

    Parameters
    ----------
    y : array_like, Series or DataArray
        The values, where NaN is missing.
    transform : {"auto", "none", "log", "diff", "log-returns"}
        "auto" takes changes of a level that wanders like a price, and logs of skewed positive values.
    time, period, timescale, trend_method, trend_bandwidth
        As in `trend`.
    regressors, breaks
        As in `trend`. They act on the level, so with regressors or given times "auto" takes no changes.
    model
        The model of the noise, as in `fit`.
    density_method, density_bandwidth
        As in `density`.

    References
    ----------
    .. [1] K. Benhenni, D. Girard and S. Louhichi, "On bandwidth selection problems in nonparametric trend
       estimation under martingale difference errors".
    .. [2] L. Truquet, "Root-n consistent estimation of the marginal density in some time series models".

    Examples
    --------
    >>> import numpy as np
    >>> import groundswell as gs
    >>> y = np.linspace(10, 20, 500) + np.random.default_rng(0).standard_normal(500)
    >>> analysis = gs.analyze(y)
    >>> analysis.transform, analysis.is_flat
    ('none', False)
    >>> round(analysis.distribution(at=499).ppf(0.5))
    20
    """
    options = {name: value for name, value in locals().items() if name not in ("y", "time")}
    check_options(**options)
    observations, keeps_level = observe(y, time), _acts_on_level(regressors, breaks)
    observations.require(LEAST_VALUES, "An analysis")
    observations.require_variation("an analysis")
    series, chosen = transform_series(observations, transform, period, keeps_level=keeps_level)
    if chosen.name == "none" and not keeps_level:
        series = tidied(series)
    # What looks like a step in a price's changes is a calm or a wild spell.
    for_trend = options | {"breaks": None} if chosen.name in CHANGES else options
    smooth, final = _trends(series, for_trend)

    def course_of(values: Observations) -> Course:
        return _course(_trends(values, for_trend)[1])

    whole = fit_series(
        observations if chosen.name == "log" else series,
        _course(final),
        Options(chosen.name, transform == "auto", period, resolve_model(model), course_of),
    )
    noise = Fit(whole.noise.fitted, whole.noise.series, whole.noise.ranking)
    density = densities.stationary_density(
        whole.noise.series, noise, method=density_method, bandwidth=density_bandwidth
    )
    return Analysis(observations, chosen, final, smooth, density, whole, options, source_of(y))


def _trends(series: Observations, options: Mapping[str, Any]) -> tuple[Trend, Trend]:
    """The trend as estimated, and as taken."""
    smooth = trend(
        series,
        method=options["trend_method"],
        bandwidth=options["trend_bandwidth"],
        noise=options["model"],
        **{name: options[name] for name in ("period", "timescale", "regressors", "breaks")},
    )
    final = smooth.flattened() if gives_way(smooth._curve) else smooth
    if not final.has_noise:
        raise InputError(
            "The trend passes through every value, which leaves no noise to describe: use trend."
        )
    return smooth, final


def _course(mean: Trend) -> Course:
    effects = mean._effects if mean._curve.problem.regressors else None
    return Course(mean._curve, mean._timeline, mean._residuals, effects)


def _acts_on_level(regressors: Any, breaks: Any) -> bool:
    """Whether the caller has given regressors, or the times of steps."""
    is_word = breaks is None or isinstance(breaks, bool) or str(breaks).lower() in ("auto", "none")
    return regressors is not None or (not is_word and np.size(breaks) > 0)


def check_options(
    transform: str = "auto",
    model: Model = "auto",
    trend_method: str = "auto",
    trend_bandwidth: str | float = "auto",
    density_method: str = "auto",
    density_bandwidth: str | float = "auto",
    period: Any = "auto",
    timescale: Any = None,
    regressors: Any = None,
    breaks: Any = "auto",
) -> None:
    """Refuse, before any work, the options that no series could make right."""
    check_choice("transform", transform, TRANSFORMS)
    check_choice("trend_method", trend_method, trend_options.METHODS)
    check_choice("density_method", density_method, densities.METHODS)
    resolve_model(model)
    if transform in CHANGES and _acts_on_level(regressors, breaks):
        raise InputError(
            f"regressors and breaks act on the level, which transform={transform!r} removes: choose "
            "'none' or 'log', or take the changes yourself and pass those."
        )
    if isinstance(trend_bandwidth, str):
        check_choice("trend_bandwidth", trend_bandwidth, ("auto", *CRITERIA))
    if isinstance(density_bandwidth, str):
        rules = RULES if density_method == "kde" else RATE_RULES
        check_choice("density_bandwidth", density_bandwidth, ("auto", *rules))
