"""Autoregressive errors, under which a term is estimated from what block means cannot show."""

import numpy as np

from groundswell.support.compiled import Floats

_MOST_LAGS, _VALUES_PER_LAG = 6, 15
# The variance of an exact fit, in standard units.
TINY = 1e-24
# What rounding leaves of a sum of squares near 1.
SMALL = 1e-12


def autoregression(residuals: Floats, fitted: int = 0) -> Floats:
    """Yule-Walker's filter, which is always stable, with the present value last. Rows are stretches."""
    lags = min(max(residuals.size - fitted, 0) // _VALUES_PER_LAG, _MOST_LAGS)
    products = np.array(
        [np.vdot(residuals[:, lag:], residuals[:, : residuals.shape[1] - lag]) for lag in range(lags + 1)]
    )
    distances = np.abs(np.subtract.outer(np.arange(lags), np.arange(lags)))
    products[0] = products[0] * (1 + 1e-6) + TINY
    return np.append(-np.linalg.solve(products[distances], products[1:])[::-1], 1.0)


def whitened(table: Floats, taps: Floats) -> Floats:
    # One convolution of all the rows end to end, less the places where it straddles two.
    filtered = np.correlate(table.ravel(), taps, "full")[len(taps) - 1 :]
    return filtered.reshape(table.shape)[..., : table.shape[-1] - len(taps) + 1]
