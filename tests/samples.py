"""Seeded series of the kinds that users bring."""

import numpy as np
import pandas as pd

import groundswell as gs


def returns(seed=0, n=1500):
    values = gs.simulate("garch(1,1)", dict(omega=5e-6, alpha1=0.1, beta1=0.85), n, df=7, rng=seed)
    return pd.Series(values, pd.bdate_range("2015-01-01", periods=n, name="date"), name="return")


def prices(seed=0, n=1500):
    return (100 * np.exp(returns(seed, n).cumsum())).rename("close")


def warming(seed=0):
    """Fifty years of months: a rise from 10 to 13, a yearly cycle that peaks in April, and red noise."""
    months = np.arange(600)
    noise = gs.simulate("ar(1)", dict(ar1=0.4, omega=0.05), 600, rng=seed)
    values = 10 + 3 * (months / 600) ** 2 + 2 * np.sin(2 * np.pi * months / 12) + noise
    return pd.Series(
        values, pd.date_range("1970-01-01", periods=600, freq="MS", name="month"), name="temperature"
    )


def winter(days):
    """1 at the new year, and -1 in midsummer."""
    return np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 1) / 365.25)


def weather(seed=0, years=12):
    """Daily temperatures of mean 10 - 8 winter, and standard deviation 3 + 1.5 winter."""
    days = pd.date_range("2001-01-01", f"{2000 + years}-12-31")
    noise = gs.simulate("ar(1)", dict(ar1=0.5, omega=0.75), len(days), rng=seed)
    return pd.Series(10 - 8 * winter(days) + (3 + 1.5 * winter(days)) * noise, days, name="temperature")


def rain(seed=0, years=12):
    """A day is wet with probability 0.35 + 0.25 winter, and then has an exponential amount of mean 5."""
    days, rng = pd.date_range("2001-01-01", f"{2000 + years}-12-31"), np.random.default_rng(seed)
    is_wet = rng.random(len(days)) < 0.35 + 0.25 * winter(days)
    return pd.Series(is_wet * rng.exponential(5, len(days)), days, name="rain")
