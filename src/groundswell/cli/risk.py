"""The risk and backtest commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import groundswell as gs
from groundswell.cli import options as o
from groundswell.cli.running import check_outputs, deliver, reading_options, targets
from groundswell.cli.terminal import compilation_notice, progress_bar
from groundswell.files import read_series
from groundswell.support.errors import InputError

Files = Annotated[
    list[str], Argument(help="Prices or returns. Several files make a portfolio.", metavar="FILE...")
]
Weights = Annotated[
    str | None,
    o.text("A portfolio: shares of columns, as in a=0.6,b=0.4, or of files, as in 0.6,0.4.", "LIST"),
]
Tail = Annotated[str, o.text("lower, or upper for a short position.")]
Kind = Annotated[str, o.text("auto, prices, returns, percent or amounts.")]


def risk(
    context: Context,
    files: Files,
    position: Annotated[float | None, Option(help="The money held.", metavar="AMOUNT")] = None,
    level: Annotated[str, o.text("Of the value at risk; several with commas.", "LIST")] = "0.99",
    es_level: Annotated[str, o.text("Of the expected shortfall.", "LIST")] = "0.975",
    horizon: Annotated[str, o.text("Numbers of steps.", "LIST")] = "1,10",
    tail: Tail = "lower",
    weights: Weights = None,
    as_of: Annotated[str | None, o.text("Use nothing later than this.", "DATE")] = None,
    model: o.Model = "auto",
    kind: Kind = "auto",
    json: o.Json = False,
    output: o.Output = None,
    report: o.Report = None,
) -> None:
    """Value at risk and expected shortfall, for tomorrow and beyond.

    \b
    Examples:
      groundswell risk prices.csv --position 1000000 --report risk.html
      groundswell risk rates.csv --weights USD=0.6,GBP=0.4 --as-of 2020-03-13
    """
    data, shares, source = _read(context, files, weights)
    settings: dict[str, Any] = {
        "level": o.numbers("level", level),
        "es_level": o.numbers("es_level", es_level),
        "horizon": o.numbers("horizon", horizon, int),
    }
    with compilation_notice():
        result = gs.risk(
            data,
            weights=shares,
            position=position,
            tail=tail,
            model=model,
            as_of=as_of,
            kind=kind,
            **settings,
        )
        deliver(context, files, source, result)


def backtest(
    context: Context,
    files: Files,
    model: Annotated[
        list[str] | None, o.text("auto, or a model. Repeat it to compare them.", "MODEL")
    ] = None,
    window: Annotated[int, Option(help="The values in each fit.", metavar="COUNT")] = 1000,
    refit: Annotated[int, Option(help="The steps from one fit to the next.", metavar="COUNT")] = 20,
    level: Annotated[float, Option(help="Of the value at risk and the shortfall.", metavar="LEVEL")] = 0.99,
    tail: Tail = "lower",
    forecasts: Annotated[str | None, o.text("Columns of your own value at risk[,shortfall].", "LIST")] = None,
    weights: Weights = None,
    kind: Kind = "auto",
    json: o.Json = False,
    output: o.Output = None,
    report: o.Report = None,
) -> None:
    """How often the value at risk would have been breached, and by how much.

    \b
    Examples:
      groundswell backtest prices.csv --report backtest.html
      groundswell backtest prices.csv --model auto --model ewma --window 250
      groundswell backtest desk.csv --column pnl --forecasts var,es
    """
    data, shares, source = _read(context, files, weights)
    own = None
    if forecasts:
        named = zip(("value_at_risk", "expected_shortfall"), forecasts.split(",", 1), strict=False)
        own = {risk: _column(context, files[0], name) for risk, name in named}
    models: Any = model if model and len(model) + bool(own) > 1 else (model or ["auto"])[0]
    settings: dict[str, Any] = {"window": window, "refit": refit, "level": level, "tail": tail, "kind": kind}
    with compilation_notice(), progress_bar("Backtesting") as bar:
        result = gs.backtest(data, model=models, forecasts=own, weights=shares, on_progress=bar, **settings)
    deliver(context, files, source, result)


def _column(context: Context, file: str, name: str) -> Any:
    if file == "-":
        raise InputError("Standard input gives one column only: save it to a file.")
    options: dict[str, Any] = {**reading_options(context), "column": name.strip()}
    return read_series(file, **options)


def _read(context: Context, files: list[str], weights: str | None) -> tuple[Any, Any, Any]:
    """The asset or the assets, their weights, and what was read first."""
    check_outputs(files, *targets(context))
    names, _, amounts = zip(*(item.rpartition("=") for item in (weights or "").split(",")), strict=True)
    shares = o.numbers("weights", ",".join(amounts)) if weights else None
    if len(files) == 1 and all(names):
        assets = {name.strip(): _column(context, files[0], name) for name in names}
    elif any(names):
        raise InputError(f"weights={weights!r} must name every column of one file, or be one number a file.")
    else:
        stems = [Path(file).stem for file in files]
        labels = stems if len(set(stems)) == len(files) else files
        assets = {
            label: read_series(file, **reading_options(context))
            for label, file in zip(labels, files, strict=True)
        }
    first = next(iter(assets.values()))
    if len(assets) == 1 and not shares:
        return first, None, first.attrs["source"]
    return assets, shares, None
