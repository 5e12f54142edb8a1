"""Time everything that users call, on one core, at lengths that are awkward on purpose.

    python benchmarks/surface.py [WORD] [LENGTH ...]
    python benchmarks/surface.py FILE.csv ...

WORD keeps the jobs whose names hold it. Each time, in milliseconds, starts from the raw series. Given
files, it prints the median and the slowest of each main call on them.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import xarray as xr
from timing import print_header, print_row, series, timed, use_one_core

import groundswell as gs

LENGTHS = (101, 2503, 49_999, 1_000_003)
POINTS = np.linspace(-6, 6, 512)
# Hundreds of refits, or a file format's own limit.
SLOW_ABOVE = 10_000
THRESHOLD = gs.LocationScale(
    lambda p, past: (np.where(past[:, 0] > 0, p["above"], p["below"]) * past[:, 0], p["scale"]),
    dict(above=0, below=0, scale=1),
)


def trend_jobs(n):
    rng, white, y = np.random.default_rng(1), series("trend", n), series("trend, AR-GARCH noise", n)
    hours = pd.date_range("1900-01-01", periods=n, freq="h", unit="s")
    daily = pd.Series(y + np.sin(2 * np.pi * hours.hour / 24), hours)
    gappy, uneven = np.where(rng.random(n) < 0.2, np.nan, y), rng.exponential(size=n).cumsum()
    other = rng.standard_normal(n)

    def named(method="local-linear", bandwidth="gcv", noise="white", **options):
        return lambda: gs.trend(white, method=method, bandwidth=bandwidth, noise=noise, **options).values

    return {
        "trend": lambda: gs.trend(y).values,
        "trend, Polars input": lambda: gs.trend(pl.Series(y)).values,
        "trend, pandas input": lambda: gs.trend(pd.Series(y)).values,
        "trend, xarray input": lambda: gs.trend(xr.DataArray(y, dims="time")).values,
        "trend, a regressor": lambda: gs.trend(y, regressors=other).coefficients,
        "trend, a step": lambda: gs.trend(y + 3 * (np.arange(n) > n // 3)).breaks,
        "trend and a rate": lambda: gs.trend(y).rate(n // 2),
        "trend, a fifth missing": lambda: gs.trend(gappy).values,
        "trend, uneven times": lambda: gs.trend(y, time=uneven).values,
        "trend, hourly with a cycle": lambda: gs.trend(daily).values,
        "trend and band": lambda: gs.trend(y).band(simultaneous=True),
        "trend and summary": lambda: repr(gs.trend(y)),
        **{f"trend, {method}": named(method) for method in ("priestley-chao", "local-linear", "local-cubic")},
        **{f"trend, {rule}": named(bandwidth=rule) for rule in ("mallows", "aic", "rice", "cv")},
        **{f"trend, {kernel}": named(kernel=kernel) for kernel in ("epanechnikov", "triweight")},
        "trend, gcv, uneven times": named(time=uneven),
        "trend, gcv, noise chosen": named(noise="auto"),
        "trend, gcv and band": lambda: gs.trend(y, bandwidth="gcv").band(),
        "trend, gcv and its interval": lambda: gs.trend(
            white, bandwidth="gcv", noise="white"
        ).selection.interval(),
        "trend and bootstrap band": n < SLOW_ABOVE and (lambda: gs.trend(y).band(method="bootstrap")),
    }


def model_jobs(n):
    x = series("arma-garch", n)
    gappy = np.where(np.random.default_rng(1).random(n) < 0.2, np.nan, x)
    usual = "arma(1,1)-garch(1,1)"
    return {
        **{f"fit, {model}": lambda model=model: gs.fit(x, model) for model in ("auto", usual, "ar(10)")},
        "fit, arma(2,2)-gjr(2,2), too large for the data": n < SLOW_ABOVE
        and (lambda: gs.fit(x, "arma(2,2)-gjr(2,2)")),
        "fit, a fifth missing": lambda: gs.fit(gappy, usual),
        "fit, own model": lambda: gs.fit(x, THRESHOLD),
        "fit and standard errors": lambda: gs.fit(x, usual).std_errors(),
        "fit and diagnostics": lambda: gs.fit(x, usual).diagnostics,
        "fit and 10-step risk": lambda: gs.fit(x, usual).forecast(10).value_at_risk(0.95),
        "density": lambda: gs.density(x).pdf(POINTS),
        "density, published": lambda: gs.density(x, usual, method="convolution").pdf(POINTS),
        "density, published quantile": lambda: gs.density(x, usual, method="convolution").ppf(0.01),
        **{
            f"density, {rule}": lambda rule=rule: gs.density(x, method="kde", bandwidth=rule).pdf(POINTS)
            for rule in ("sheather-jones", "cv")
        },
        "density and band": lambda: gs.density(x).band(POINTS, simultaneous=True),
        "density and summary": lambda: repr(gs.density(x)),
        "density and band, own model": lambda: gs.density(x, THRESHOLD).band(POINTS),
        "density and test_model": n < SLOW_ABOVE and (lambda: gs.density(x).test_model()),
        "density and bootstrap band": n < SLOW_ABOVE and (lambda: gs.density(x).band(method="bootstrap")),
    }


def file_jobs(n, folder):
    hours = pd.date_range("1900-01-01", periods=n, freq="h", unit="s", name="date")
    prices = pd.Series(100 * np.exp(series("garch", n).cumsum() / 1000), hours, name="close")
    levels = pd.Series(series("trend, AR-GARCH noise", n) + np.sin(2 * np.pi * hours.hour / 24), hours)
    prices.to_csv(folder / "prices.csv")
    prices.to_frame().to_parquet(folder / "prices.parquet")
    if n < SLOW_ABOVE:
        prices.to_excel(folder / "prices.xlsx")
    return {
        "read CSV": lambda: gs.read_series(folder / "prices.csv"),
        "read Parquet": lambda: gs.read_series(folder / "prices.parquet"),
        "read xlsx": n < SLOW_ABOVE and (lambda: gs.read_series(folder / "prices.xlsx")),
        "analyze": lambda: gs.analyze(prices),
        "analyze and summary": lambda: repr(gs.analyze(prices)),
        "analyze and forecast": lambda: gs.analyze(levels).forecast(48).to_frame(),
        "analyze and quantiles": lambda: gs.analyze(levels).quantiles([0.05, 0.95]),
        "analyze and return level": n > 20_000 and (lambda: gs.analyze(levels).return_level(50)),
        "risk": lambda: gs.risk(prices).to_frame(),
        "risk and summary": lambda: repr(gs.risk(prices)),
        "backtest": 1000 < n < 100_000 and (lambda: gs.backtest(prices)),
        "analyze and report": lambda: gs.analyze(prices).report(folder / "report.html"),
    }


def on_files(paths):
    calls = {"trend": gs.trend, "analyze": gs.analyze, "analyze and summary": lambda y: repr(gs.analyze(y))}
    records = {Path(path).stem: gs.read_series(path) for path in paths}
    print_header("job", "median, ms", "slowest, ms", "on", "of length")
    for job, call in calls.items():
        times = pd.Series({name: 1e3 * timed(partial(call, y), 0.02)[0] for name, y in records.items()})
        worst = times.idxmax()
        print_row(job, f"{times.median():.0f}", f"{times.max():.0f}", worst, f"{len(records[worst]):,}")


def on_simulations():
    word = "".join(argument for argument in sys.argv[1:] if not argument.isdigit())
    lengths, table = [int(argument) for argument in sys.argv[1:] if argument.isdigit()] or LENGTHS, {}
    for n in lengths:
        with tempfile.TemporaryDirectory() as folder:
            for name, job in (trend_jobs(n) | model_jobs(n) | file_jobs(n, Path(folder))).items():
                if word in name:
                    milliseconds = job and 1e3 * timed(job, 0.05)[0]
                    table.setdefault(name, []).append(f"{float(f'{milliseconds:.2g}'):,g}" if job else "")
    print_header("job", *(f"n = {n:,}" for n in lengths))
    for name, cells in table.items():
        print_row(name, *cells)


if __name__ == "__main__":
    use_one_core()
    files = [argument for argument in sys.argv[1:] if argument.endswith(".csv")]
    on_files(files) if files else on_simulations()
