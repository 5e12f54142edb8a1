"""The ARMA-GARCH recursions and likelihood, one time at a time, as the formulas are written."""

import numpy as np


def lags(params, stem):
    return [value for name, value in params.items() if name.rstrip("0123456789") == stem]


def paths(x, params, sample=None):
    """The conditional mean and variance. Complex parameters pass through, for exact derivatives."""
    mean = params.get("mean", 0.0)
    centred, shock, level = {}, {}, []
    for t, value in enumerate(x):
        m = sum(a * centred.get(t - j, 0) for j, a in enumerate(lags(params, "ar"), 1))
        m += sum(a * shock.get(t - j, 0) for j, a in enumerate(lags(params, "ma"), 1))
        centred[t] = m if np.isnan(value) else value - mean
        shock[t] = centred[t] - m
        level.append(mean + m)
    start = np.mean([shock[t] ** 2 for t in range(sample or len(x)) if not np.isnan(x[t])])
    square, falls, variance = {}, {}, {}
    for t, value in enumerate(x):
        h = params["omega"]
        h += sum(a * square.get(t - j, start) for j, a in enumerate(lags(params, "alpha"), 1))
        for j, g in enumerate(lags(params, "gamma"), 1):
            h += g * falls.get(t - j, 0.5) * square.get(t - j, start)
        h += sum(b * variance.get(t - j, start) for j, b in enumerate(lags(params, "beta"), 1))
        variance[t] = h
        square[t] = h if np.isnan(value) else shock[t] ** 2
        falls[t] = 0.5 if np.isnan(value) else float(np.real(shock[t]) < 0)
    return np.array(level), np.array(list(variance.values()))


def loglik_terms(x, params):
    mean, variance = paths(x, params)
    seen = ~np.isnan(x)
    return -0.5 * (np.log(2 * np.pi * variance[seen]) + (x[seen] - mean[seen]) ** 2 / variance[seen])


def scores(x, params):
    """Each observed time's score, by complex steps."""
    return np.array([loglik_terms(x, params | {name: params[name] + 1e-30j}).imag * 1e30 for name in params])
