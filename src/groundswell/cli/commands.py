"""The commands for one part of an analysis: trend, fit and density."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

import groundswell as gs
from groundswell.cli import maps
from groundswell.cli import options as o
from groundswell.cli.options import number_or_name
from groundswell.cli.running import run
from groundswell.support.errors import InputError

_FOR_GRIDS = {"per", "exact", "scheduler"}
_FOR_TABLES = {"missing", "sheet", "dayfirst", "decimal", "encoding", "transform", "regressor"}


def trend(
    context: Context,
    file: o.File,
    transform: o.Transform = "none",
    method: o.TrendMethod = "auto",
    bandwidth: o.TrendBandwidth = "auto",
    window: Annotated[str | None, o.text("A fixed half-width, such as '10 years'.", "LENGTH")] = None,
    kernel: o.Kernel = "biweight",
    noise: Annotated[str, o.text("auto, white, or a model of the noise.", "MODEL")] = "auto",
    variance: Annotated[float | None, Option(help="The noise's known variance, for mallows.")] = None,
    search: Annotated[str | None, o.text("The range of bandwidths to choose from.", "LOW,HIGH")] = None,
    period: o.Period = "auto",
    timescale: o.Timescale = None,
    regressor: o.Regressor = None,
    breaks: o.Breaks = "auto",
    per: Annotated[
        str | None, o.text("For a map, the slope's unit of time, such as decade.", "LENGTH")
    ] = None,
    exact: Annotated[bool, Option("--exact", help="For a map, fit each cell alone.")] = False,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
    output: Annotated[
        Path | None, o.text("Write a table to .csv or .parquet, or a map to .nc.", "FILE")
    ] = None,
    report: o.Report = None,
) -> None:
    """The trend, with its band, slope, steps and seasonal cycle. A NetCDF grid gives a map.

    \b
    Examples:
      groundswell trend temperature.csv --output trend.csv
      groundswell trend flow.csv --method priestley-chao --bandwidth gcv --noise white
      groundswell trend sst.nc --column sst --per decade --output map.nc --report map.html
    """
    settings: dict[str, Any] = {
        "method": method,
        "bandwidth": number_or_name(bandwidth),
        "window": number_or_name(window),
        "kernel": kernel,
        "noise": noise,
        "variance": variance,
        "search": None if search is None else o.numbers("search", search),
        "period": number_or_name(period),
        "timescale": number_or_name(timescale),
        "breaks": o.break_times(breaks),
    }
    given = {name for name, value in context.params.items() if value not in (_default(context, name), (), [])}
    if not file.lower().endswith(maps.SUFFIXES):
        _refuse(given & _FOR_GRIDS, "is only for a NetCDF grid")
        return run(context, file, partial(gs.trend, **settings), transform)
    _refuse(given & _FOR_TABLES, "is not for a NetCDF grid")
    chosen = {name: value for name, value in settings.items() if name in given}
    return maps.map_file(context, file, chosen | {"per": number_or_name(per), "exact": exact})


def _default(context: Context, name: str) -> Any:
    return next(option.default for option in context.command.params if option.name == name)


def _refuse(options: set[str], reason: str) -> None:
    if options:
        raise InputError(f"--{min(options)} {reason}: leave it out.")


def fit(
    context: Context,
    file: o.File,
    transform: o.Transform = "none",
    model: o.Model = "auto",
    mean: Annotated[bool, Option(help="Estimate the mean, or fix it at zero.")] = True,
    shocks: Annotated[str, o.text("auto, normal, t or skew-t.", "LAW")] = "auto",
    json: o.Json = False,
    output: o.Output = None,
    report: o.Report = None,
) -> None:
    """A model of the mean and the volatility.

    \b
    Examples:
      groundswell fit returns.csv --model 'ar(1)-garch(1,1)'
      groundswell fit prices.csv --transform log-returns --output volatility.csv
    """
    run(context, file, lambda series: gs.fit(series, model, mean=mean, shocks=shocks), transform)


def density(
    context: Context,
    file: o.File,
    transform: o.Transform = "none",
    model: o.Model = "auto",
    method: o.DensityMethod = "auto",
    bandwidth: o.DensityBandwidth = "auto",
    kernel: o.Kernel = "biweight",
    json: o.Json = False,
    output: o.Output = None,
    report: o.Report = None,
) -> None:
    """The long-run distribution, with quantiles and tail risk.

    \b
    Examples:
      groundswell density returns.csv --output density.csv
      groundswell density prices.csv --transform log-returns --json
    """
    settings = {"method": method, "bandwidth": number_or_name(bandwidth), "kernel": kernel}
    run(context, file, lambda series: gs.density(series, model, **settings), transform)
