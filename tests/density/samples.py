"""Seeded series for the density tests."""

import numpy as np

import groundswell as gs

GARCH = {"omega": 0.1, "alpha1": 0.1, "beta1": 0.8}
PARAMS = {
    "ar(1)": {"ar1": 0.5, "omega": 1.0},
    "garch(1,1)": GARCH,
    "ar(1)-garch(1,1)": {"ar1": 0.5, **GARCH},
}


def simulated(model, n, seed=0, df=None):
    return gs.simulate(model, PARAMS[model], n, df=df, rng=seed)


def normal(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def two_regimes(n, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(np.logical_xor.accumulate(rng.random(n) < 0.05), 1.2, -1.2) + rng.normal(0, 0.5, n)
