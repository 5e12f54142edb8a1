"""What a distribution that follows the season is worth, on real series.

    python benchmarks/seasons.py hidden FILE...     daily records: quantiles of years that were hidden
    python benchmarks/seasons.py model FILE...      daily records: is the noise's model used, to what gain?
    python benchmarks/seasons.py opening FILE...    prices as bars: how often does the first one breach?

Each file is a CSV of `date` and `value`.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import groundswell as gs
from groundswell.api.densities import stationary_density

FOLDS, NEAR_DAYS = 4, 15
WINDOW, MOST_WINDOWS = 730, 12
LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
# Bars in a day, and how many times larger the night makes the first.
DAYS = ((13, 1), (13, 3), (78, 1), (78, 3))
MOST_BARS, REFIT, TRADING_MINUTES = 6000, 250, 390


def read(path):
    table = pd.read_csv(path)
    return pd.Series(table["value"].to_numpy(float), np.array(table["date"], "datetime64[s]"))


def by_convention(seen):
    """For each day of the year, the quantiles of all values within 15 days of it."""
    apart = np.abs((seen.index.day_of_year.to_numpy() - np.arange(367)[:, None] + 183) % 366 - 183)
    return np.array([np.nanquantile(seen[near], LEVELS) for near in apart <= NEAR_DAYS])


def hidden(paths):
    """Every fourth year is hidden in turn. Prints the convention's quantile loss over ours, and our tails."""
    rows = {}
    for path in paths:
        y, ours, theirs = read(path), [], []
        years = y.index.year
        for fold in range(FOLDS):
            is_hidden = (years % FOLDS == fold) & (years > years[0]) & (years < years[-1])
            seen, truth = y.mask(is_hidden), y[is_hidden].dropna()
            values = truth.to_numpy()[:, None]
            ours.append(values - gs.analyze(seen).quantiles(LEVELS).loc[truth.index].to_numpy())
            theirs.append(values - by_convention(seen)[truth.index.day_of_year])
        ours, theirs = np.concatenate(ours), np.concatenate(theirs)
        losses = [np.mean(excess * (LEVELS - (excess < 0))) for excess in (theirs, ours)]
        rows[Path(path).stem] = (
            np.divide(*losses),
            100 * np.mean(ours[:, 0] < 0),
            100 * np.mean(ours[:, -1] > 0),
        )
    print(pd.DataFrame(rows, ["gain", "% under 1%", "% over 99%"]).T.round(3).to_string())


def model(paths):
    """The gain is the squared error of quantiles from two years with no model, over that with one.

    The truth is the rest of the record's steady noise.
    """
    rows = {}
    for path in paths:
        analysis = gs.analyze(read(path))
        noise, reliances, errors = analysis.fit._core.data, [], []
        for start in range(0, len(noise) - WINDOW, WINDOW)[-MOST_WINDOWS:]:
            seen = noise[start : start + WINDOW]
            if np.count_nonzero(~np.isnan(seen)) > WINDOW / 10:
                truth = np.nanquantile(np.delete(noise, slice(start, start + WINDOW)), LEVELS)
                plain, modelled = stationary_density(seen, "white"), stationary_density(seen)
                reliances.append(modelled.reliance)
                errors.append([np.sum((one.ppf(LEVELS) - truth) ** 2) for one in (plain, modelled)])
        gain = np.divide(*np.sum(errors, axis=0))
        rows[Path(path).stem] = analysis.density.reliance, np.mean(reliances), gain
    table = pd.DataFrame(rows, ["reliance", "in two years", "gain there"]).T
    table.loc["all"] = *table.iloc[:, :2].mean(), np.exp(np.log(table.iloc[:, 2]).mean())
    print(table.round(2).to_string())


def as_bars(returns, count, night):
    days = len(returns) // count
    minutes = np.tile(570 + np.arange(count) * TRADING_MINUTES // count, days)
    times = pd.bdate_range("2015-01-05", periods=days).repeat(count) + pd.to_timedelta(minutes, "min")
    sizes = 1 + 4 * np.linspace(-0.5, 0.5, count) ** 2
    sizes[0] *= night
    return pd.Series(returns[-days * count :] * np.tile(sizes, days), times)


def opening(paths):
    """Shares of breaches of the 99% value at risk: within an analysis's own sample, and in a backtest."""
    rows = {}
    for count, night in DAYS:
        within, later = [], []
        for path in paths:
            bars = as_bars(np.diff(np.log(read(path).dropna()))[-MOST_BARS:], count, night)
            analysis = gs.analyze(bars)
            core = analysis.fit._core
            limits = analysis.to_frame()["scale"] * (core.mean + core.scale * core.shock_quantiles.at(0.01))
            within.append(bars < limits)
            later.append(gs.backtest(bars, refit=REFIT).to_frame()["breach"])
        rows[f"{count} bars, night {night}"] = [
            breaches[(breaches.index.strftime("%H:%M") == "09:30") == is_first].mean()
            for breaches in (pd.concat(within), pd.concat(later))
            for is_first in (True, False)
        ]
    columns = [f"{call}, {bar}" for call in ("analyze", "backtest") for bar in ("first", "others")]
    print((100 * pd.DataFrame(rows, columns).T).round(2).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"hidden": hidden, "model": model, "opening": opening}[sys.argv[1]](sys.argv[2:])
