"""The models' recursions and likelihoods, one time at a time, as the formulas are written.

Complex parameters pass through everything, so that complex steps give exact derivatives.
"""

import numpy as np
from scipy.special import gamma, loggamma


def lags(params, stem):
    return [value for name, value in params.items() if name.rstrip("0123456789") == stem]


def size(z):
    return z * np.sign(np.real(z))


def shocks(x, params):
    """The conditional means, and the shocks of the observed times."""
    mean, centred, shock, level = params.get("mean", 0.0), {}, {}, []
    for t, value in enumerate(x):
        m = sum(a * centred.get(t - j, 0) for j, a in enumerate(lags(params, "ar"), 1))
        m += sum(a * shock.get(t - j, 0) for j, a in enumerate(lags(params, "ma"), 1))
        centred[t] = m if np.isnan(value) else value - mean
        if not np.isnan(value):
            shock[t] = centred[t] - m
        level.append(mean + m)
    return np.array(level), shock


# Each takes the past as (shock, variance) at lags 1, 2, ..., where a missing shock is None.
def garch(params, past):
    h = params["omega"] + sum(b * v for b, (_, v) in zip(lags(params, "beta"), past, strict=False))
    for a, (z, v) in zip(lags(params, "alpha"), past, strict=False):
        h += a * (v if z is None else z**2)
    for g, (z, v) in zip(lags(params, "gamma"), past, strict=False):
        h += g * (v / 2 if z is None else z**2 * (np.real(z) < 0))
    return h


def egarch(params, past):
    h = params["omega"] + sum(b * np.log(v) for b, (_, v) in zip(lags(params, "beta"), past, strict=False))
    for a, g, (z, v) in zip(lags(params, "alpha"), lags(params, "gamma"), past, strict=False):
        if z is not None:
            h += a * (size(z) / np.sqrt(v) - np.sqrt(2 / np.pi)) + g * z / np.sqrt(v)
    return np.exp(h)


def mean_news(g, d):
    return ((1 + g) ** d + (1 - g) ** d) / 2 * 2 ** (d / 2) * gamma((d + 1) / 2) / np.sqrt(np.pi)


def aparch(params, past):
    d = params["delta"]
    h = params["omega"] + sum(b * v ** (d / 2) for b, (_, v) in zip(lags(params, "beta"), past, strict=False))
    for a, g, (z, v) in zip(lags(params, "alpha"), lags(params, "gamma"), past, strict=False):
        h += a * (mean_news(g, d) * v ** (d / 2) if z is None else (size(z) - g * z) ** d)
    return h ** (2 / d)


def ewma(params, past):
    z, v = past[0]
    return params["decay"] * v + (1 - params["decay"]) * (v if z is None else z**2)


def two_speed(params, shocks):
    """The whole path, from shocks that are None where missing."""
    usual = 0.93 * (params["nu"] - 2) / (params["nu"] - 1.69) if "nu" in params else 0.93
    a = b = 0
    for z in shocks:
        sigma = params["sigma"] * np.exp(a + b)
        yield sigma**2
        e = 0 if z is None else z / sigma
        u, v = 0 if z is None else 30 * e**2 / (30 + e**2) - usual, -e / np.sqrt(1 + e**2 / 14)
        a = params["phi1"] * a + params["kappa1"] * u + params["gamma1"] * v
        b = params["phi2"] * b + params["kappa2"] * u + params["gamma2"] * v


def paths(x, params, model="garch"):
    """The conditional mean and variance."""
    if "two-speed" in model:
        level, shock = shocks(x, params)
        return level, np.array([*two_speed(params, map(shock.get, range(len(x))))])
    step = next((step for step in (egarch, aparch, ewma) if step.__name__ in model), garch)
    (level, shock), power = shocks(x, params), params.get("delta", 2)
    past = [(None, np.mean([size(z) ** power for z in shock.values()]) ** (2 / power))] * 5
    variance = []
    for t in range(len(x)):
        variance.append(step(params, past))
        past = [(shock.get(t), variance[-1]), *past[:-1]]
    return level, np.array(variance)


def log_density(e, params):
    if "nu" not in params:
        return -0.5 * (np.log(2 * np.pi) + e**2)
    nu, skew = params["nu"], params.get("skew", 0.0)
    c = np.exp(loggamma((nu + 1) / 2) - loggamma(nu / 2)) / np.sqrt(np.pi * (nu - 2))
    a = 4 * skew * c * (nu - 2) / (nu - 1)
    b = np.sqrt(1 + 3 * skew**2 - a**2)
    side = np.where(np.real(b * e + a) < 0, 1 - skew, 1 + skew)
    return np.log(b * c) - (nu + 1) / 2 * np.log(1 + ((b * e + a) / side) ** 2 / (nu - 2))


def loglik_terms(x, params, model="garch"):
    mean, variance = paths(x, params, model)
    seen = ~np.isnan(x)
    scale = np.sqrt(variance[seen])
    return log_density((x[seen] - mean[seen]) / scale, params) - np.log(scale)


def scores(x, params, model="garch"):
    """Each observed time's score, by complex steps."""
    moved = (params | {name: params[name] + 1e-30j} for name in params)
    return np.array([loglik_terms(x, point, model).imag * 1e30 for point in moved])
