"""How the default risk holds on real prices, and how its intervals cover on simulated ones.

    python benchmarks/accuracy_risk.py [FILE ...]

Each file holds daily prices. Fits use 1,000 returns and are renewed every 250. Without files, only the
intervals are checked.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from timing import print_header, print_row

import groundswell as gs
from groundswell.models import forecasting

WINDOW, REFIT, DAYS = 1000, 250, 10
LEVELS = (0.975, 0.99, 0.999, 0.9997)
GARCH = dict(omega=0.02, alpha1=0.04, gamma1=0.09, beta1=0.9, nu=6.0)
PORTFOLIOS, ASSETS = 12, 5


def print_breaches(label, level, breaches):
    passes = [binomtest(int(np.sum(one)), len(one), 1 - level).pvalue > 0.05 for one in breaches]
    pooled = np.concatenate(breaches)
    print_row(label, f"{level:.2%}", f"{len(pooled):,}", f"{pooled.mean():.3%}", f"{np.mean(passes):.0%}")


def ten_day_breaches(x):
    """Over spans that do not overlap: a row for each, with the lower and the upper tail."""
    for start in range(WINDOW, len(x) - REFIT, REFIT):
        fit = gs.fit(x[start - WINDOW : start])
        for day in range(start, start + REFIT, DAYS):
            low, high = fit.forecast(DAYS).quantile([0.01, 0.99], cumulative=True)[:, -1]
            yield x[day : day + DAYS].sum() < low, x[day : day + DAYS].sum() > high
            fit = fit.extend(x[day : day + DAYS])


def single_assets(prices):
    print_header("forecast", "level", "cases", "breached", "series that pass Kupiec's test")
    for tail in ("lower", "upper"):
        for level in LEVELS:
            tests = [gs.backtest(one, refit=REFIT, level=level, tail=tail) for one in prices.values()]
            print_breaches(f"1 day, {tail}", level, [test.to_frame()["breach"] for test in tests])
    # A tenth of the usual paths, for 17,000 forecasts.
    forecasting._MOST_PATHS = 10_000
    spans = [
        np.array([*ten_day_breaches(np.log(one).diff()[-3502 - WINDOW :][1:])]) for one in prices.values()
    ]
    for column, tail in enumerate(("lower", "upper")):
        print_breaches(f"{DAYS} days, {tail}", 0.99, [one[:, column] for one in spans])


def portfolios(prices):
    """Of assets drawn at random from those with a long record."""
    table = pd.DataFrame({name: one for name, one in prices.items() if len(one) > 4 * WINDOW})
    rng, tests = np.random.default_rng(0), []
    for _ in range(PORTFOLIOS if len(table.columns) > ASSETS else 0):
        assets = table[rng.choice(table.columns, ASSETS, replace=False)].dropna()
        if len(assets) > 2 * WINDOW:
            tests.append(gs.backtest(assets, refit=REFIT).to_frame()["breach"])
    if tests:
        print_breaches(f"{len(tests)} equal-weight portfolios of {ASSETS}", 0.99, tests)


def intervals():
    print_header("n", "horizon", "level", "95% intervals that cover the true value at risk")
    past = gs.simulate("gjr(1,1)", GARCH, 50_000, rng=999)
    for n in (250, 1000, 4000):
        covered = []
        for seed in range(100):
            x = gs.simulate("gjr(1,1)", GARCH, n, rng=seed)
            table = gs.risk(x, level=[0.99, 0.9997], kind="percent").to_frame()
            known = gs.fit(np.r_[past, x], "gjr(1,1)", params=GARCH).forecast(DAYS)
            truth = known.value_at_risk([0.99, 0.9997], cumulative=True)[:, [0, -1]].T.ravel()
            covered.append((table["value_at_risk_low"] < truth) & (truth < table["value_at_risk_high"]))
        for (horizon, level), share in pd.concat(covered, axis=1).mean(axis=1).items():
            print_row(n, horizon, f"{level:.2%}", f"{share:.0%}")


if __name__ == "__main__":
    intervals()
    if sys.argv[1:]:
        series = {Path(path).stem: gs.read_series(path).dropna() for path in sys.argv[1:]}
        single_assets(series)
        portfolios(series)
