"""Return levels from 30 years of simulated days, beside SciPy's GEV fit to the annual maxima.

    python benchmarks/return_levels.py [REPLICATES [SEED]]

The true levels are those of 20,000 simulated years. Prints the GEV fit's root mean squared error over ours,
and how often our 95% interval holds the truth.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import signal, special, stats

import groundswell as gs

YEARS, TRUE_YEARS, PERIODS = 30, 20_000, np.array([10, 100])
DAYS = pd.date_range("1991-01-01", periods=round(365.25 * YEARS))


def red(rng, count, memory):
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(count + 200))[200:]


def heat(rng, wave):
    return 15 + 10 * wave + (3 - wave) * red(rng, len(wave), 0.75)


def bounded_heat(rng, wave):
    """A tail that ends."""
    return 25 + 10 * wave - (2 - 0.6 * wave) * (0.5 * red(rng, len(wave), 0.7) + 2) ** 2


def wind(rng, wave):
    return (7 + 2 * wave) * np.sqrt(-special.log_ndtr(red(rng, len(wave), 0.6)))


def rain(rng, wave):
    is_wet = special.ndtr(red(rng, len(wave), 0.5)) < 0.3 + 0.15 * wave
    return is_wet * (7 + 2 * wave) * rng.gamma(0.7, size=len(wave))


def heavy_rain(rng, wave):
    """A Pareto tail of shape 0.2, in which large values come together."""
    tail, wet = special.ndtr(red(rng, len(wave), 0.4)), 0.3 + 0.15 * wave
    return (5 + wave) * (np.minimum(tail / wet, 1) ** -0.2 - 1) / 0.2


def river(rng, wave):
    """Storms that drain away."""
    storms = (rng.random(len(wave)) < 0.12 + 0.06 * wave) * rng.lognormal(3, 0.8, len(wave))
    return (5 + signal.lfilter([1], [1, -0.85], storms)) * np.exp(0.05 * rng.standard_normal(len(wave)))


def wet_years(rng, wave):
    """Whole years that run high or low, under a log-normal tail."""
    return np.exp(3 + 0.6 * wave + 0.6 * red(rng, len(wave), 0.8) + 0.3 * red(rng, len(wave), 0.997))


def rare_storms(rng, wave):
    """A second population, which comes once in three years and makes the rare extremes."""
    storms = (rng.random(len(wave)) < (1 + wave) / 1100) * rng.exponential(3, len(wave))
    return 10 + wave + red(rng, len(wave), 0.6) + storms


def waves(count):
    return -np.cos(2 * np.pi * np.arange(count) / 365.25)


def true_levels(process):
    rng, years = np.random.default_rng(0), 500
    starts = (365.25 * np.arange(years)).astype(int)
    runs = (process(rng, waves(int(365.25 * years))) for _ in range(TRUE_YEARS // years))
    return np.quantile([np.maximum.reduceat(run, starts) for run in runs], 1 - 1 / PERIODS)


def trial(process, truth, rng):
    y = pd.Series(process(rng, waves(len(DAYS))), DAYS)
    maxima, analysis = y.groupby(DAYS.year).max(), gs.analyze(y)
    # From SciPy's own start the search often ends far from the peak, which would flatter us.
    gev = stats.genextreme.fit(maxima, 0.0, loc=maxima.median(), scale=maxima.std())
    ours = [analysis.return_level(years) for years in PERIODS]
    covers = [one.low <= level <= one.high for one, level in zip(ours, truth, strict=True)]
    return stats.genextreme.isf(1 / PERIODS, *gev) - truth, [one.value for one in ours] - truth, covers


def main(replicates=40, seed=1):
    rows = {}
    for process in (heat, bounded_heat, wind, rain, heavy_rain, river, wet_years, rare_storms):
        truth, rng = true_levels(process), np.random.default_rng(seed)
        theirs, ours, covers = np.swapaxes([trial(process, truth, rng) for _ in range(replicates)], 0, 1)
        rows[process.__name__] = [*np.sqrt((theirs**2).mean(0) / (ours**2).mean(0)), *covers.mean(0)]
    table = pd.DataFrame(rows, [f"{kind} {years}" for kind in ("gain", "covers") for years in PERIODS]).T
    table.loc["all"] = [*stats.gmean(table.iloc[:, :2]), *table.iloc[:, 2:].mean()]
    print(table.round(2).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*map(int, sys.argv[1:]))
