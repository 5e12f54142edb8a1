"""The options that commands share, and the reading of their values."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from groundswell.support.errors import InputError

_FILE_HELP = "CSV or a relative, xlsx or Parquet; - for standard input."


def text(description: str, metavar: str = "NAME") -> Any:
    return Option(help=description, metavar=metavar)


File = Annotated[str, Argument(help=_FILE_HELP, metavar="FILE")]
Files = Annotated[
    list[str], Argument(help=f"{_FILE_HELP} Several give a table, a row for each.", metavar="FILE...")
]
READING = {
    "column": Annotated[str | None, text("The values: a header, or a position from 1.")],
    "time": Annotated[str | None, text("The times: a column, several as in year,month, or none.")],
    "missing": Annotated[
        list[str] | None, text("A mark or code of a missing value. May be repeated.", "MARK")
    ],
    "sheet": Annotated[str | None, text("A workbook's sheet: a name, or a position from 1.")],
    "dayfirst": Annotated[bool | None, Option(help="Whether 01/02/2024 is in February.")],
    "decimal": Annotated[str | None, text("The decimal mark: . or ,", "MARK")],
    "encoding": Annotated[str | None, text("Of a text file, such as cp1250.")],
}
Transform = Annotated[str, text("auto, none, log, diff or log-returns.")]
Timescale = Annotated[str | None, text("Faster swings are noise, as in '20 years'.", "LENGTH")]
Regressor = Annotated[list[str] | None, text("A column that moves the mean. May be repeated.")]
Breaks = Annotated[str, text("auto, none, or the times of steps, with commas between.", "TIMES")]
Period = Annotated[str, text("auto, none, or the length of a seasonal cycle.", "LENGTH")]
Model = Annotated[str, text("auto, or a model such as 'ar(1)-garch(1,1)'.", "MODEL")]
Kernel = Annotated[str, text("biweight, epanechnikov or triweight.")]
TrendMethod = Annotated[str, text("auto, local-linear, local-cubic or priestley-chao.")]
TrendBandwidth = Annotated[
    str, text("auto, mallows, gcv, shibata, aic, fpe, rice, cv, or a fraction of the span.", "RULE")
]
DensityMethod = Annotated[str, text("auto, convolution (as published) or kde.")]
DensityBandwidth = Annotated[
    str,
    text("auto, rate, rate-cv, rate-plain, a half-width; for kde, sheather-jones, silverman or cv.", "RULE"),
]
Json = Annotated[bool, Option("--json", help="Print JSON in place of the summary.")]
Output = Annotated[Path | None, Option(help="Write a table to this .csv or .parquet file.", metavar="FILE")]
Report = Annotated[Path | None, Option(help="Write a report to this HTML file.", metavar="FILE")]
Scheduler = Annotated[str | None, text("Run on the Dask cluster with this scheduler.", "ADDRESS")]


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """They follow the command's context and file, and it finds their values in that context."""

    @wraps(command)
    def extended(**options: Any) -> None:
        command(**{name: value for name, value in options.items() if name not in READING})

    context, file, *own = signature(command).parameters.values()
    added = [Parameter(name, file.kind, default=None, annotation=kind) for name, kind in READING.items()]
    extended.__signature__ = Signature([context, file, *added, *own])  # type: ignore[attr-defined]
    return extended


def number_or_name(value: str | None) -> Any:
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return value


def break_times(listed: str) -> Any:
    times = [number_or_name(time.strip()) for time in listed.split(",")]
    return times if len(times) > 1 else times[0]


def numbers(option: str, listed: str, kind: type = float) -> list[Any]:
    try:
        return [kind(item) for item in listed.split(",")]
    except ValueError:
        raise InputError(f"{option}={listed!r} must be numbers with commas between them.") from None
