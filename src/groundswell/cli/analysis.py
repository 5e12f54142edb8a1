"""The analyze command, for one series or many."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import groundswell as gs
from groundswell.cli import options as o
from groundswell.cli.many import analyze_files
from groundswell.cli.options import number_or_name
from groundswell.cli.running import check_outputs, reading_options, run
from groundswell.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from groundswell.api.analysis import Analysis
    from groundswell.api.analysis.outlooks import SeriesForecast


@dataclass(frozen=True, repr=False)
class _WithForecast:
    """An analysis and its forecast as one result, whose table is the forecast's."""

    analysis: "Analysis"
    forecast: "SeriesForecast"

    def to_frame(self) -> "pd.DataFrame":
        return self.forecast.to_frame()

    def _report_page(self, source: Mapping[str, Any] | None, call: str) -> str:
        return self.analysis._report_page(source, call)

    def to_dict(self) -> dict[str, Any]:
        return self.analysis.to_dict() | {"forecast": self.forecast.to_dict()}

    def __repr__(self) -> str:
        return f"{self.analysis}\n{self.forecast}"


def _analysed(y: Any, horizon: str | None, **settings: Any) -> "Analysis | _WithForecast":
    analysis = gs.analyze(y, **settings)
    if horizon is None:
        return analysis
    return _WithForecast(analysis, analysis.forecast(int(horizon) if horizon.isdecimal() else horizon))


def analyze(
    context: Context,
    files: o.Files,
    transform: o.Transform = "auto",
    period: o.Period = "auto",
    timescale: o.Timescale = None,
    regressor: o.Regressor = None,
    breaks: o.Breaks = "auto",
    model: o.Model = "auto",
    trend_method: o.TrendMethod = "auto",
    trend_bandwidth: o.TrendBandwidth = "auto",
    density_method: o.DensityMethod = "auto",
    density_bandwidth: o.DensityBandwidth = "auto",
    horizon: Annotated[str | None, o.text("Forecast so many steps, or as in '3 years'.", "LENGTH")] = None,
    all_columns: Annotated[bool, Option("--all-columns", help="Analyse every numeric column.")] = False,
    by: Annotated[
        str | None, o.text("Analyse each group of these columns of a long table, as in a,b.")
    ] = None,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
    output: o.Output = None,
    report: o.Report = None,
) -> None:
    """Trend, noise model and distribution, with nothing to choose.

    \b
    Examples:
      groundswell analyze prices.csv --report report.html
      groundswell analyze sales.csv --horizon '1 year' --output forecast.csv
      groundswell analyze co2.txt --column 4 --time 1,2 --json
      groundswell analyze rates.csv --all-columns --output table.csv
    """
    settings: dict[str, Any] = {
        "transform": transform,
        "period": number_or_name(period),
        "timescale": number_or_name(timescale),
        "breaks": o.break_times(breaks),
        "model": model,
        "trend_method": trend_method,
        "trend_bandwidth": number_or_name(trend_bandwidth),
        "density_method": density_method,
        "density_bandwidth": number_or_name(density_bandwidth),
    }
    if len(files) == 1 and not (all_columns or by or scheduler):
        return run(context, files[0], partial(_analysed, horizon=horizon, **settings))
    if report or horizon or regressor:
        option = "--report" if report else "--horizon" if horizon else "--regressor"
        raise InputError(f"{option} is for one series. For many, write their table with --output.")
    check_outputs(files, output)
    settings |= reading_options(context) | {"by": by, "all_columns": all_columns}
    return analyze_files(files, settings, scheduler, json, output)
