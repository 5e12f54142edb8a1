"""When a trend counts for nothing."""

import numpy as np

from groundswell.support.compiled import Floats

_TEST_LEVEL = 0.05
# A trend this small beside the noise leaves zero as the line between gains and losses.
_SLIGHT_SHARE = 0.3
_LEAST_SIDE = 0.1


def is_taken_as_flat(flat_pvalue: float) -> bool:
    """The pre-test: a trend that cannot be told from a constant gives way to one."""
    return flat_pvalue > _TEST_LEVEL


def are_gains_and_losses(values: Floats, trend: Floats, residuals: Floats) -> bool:
    """Whether the values lie on both sides of zero, about a trend that hardly moves."""
    values = values[~np.isnan(values)]
    is_mixed = np.mean(values > 0) > _LEAST_SIDE and np.mean(values < 0) > _LEAST_SIDE
    return bool(is_mixed and np.std(trend) < _SLIGHT_SHARE * np.nanstd(residuals))
